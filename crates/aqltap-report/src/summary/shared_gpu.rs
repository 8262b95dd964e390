//! The busy and idle time of a GPU that several processes used.
//!
//! Their kernels interleave, so the traces are read again side by side, each on a thread, and merged
//! by time. Only processes that were on the GPU at the same time are open together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::{mem, thread};

use aqltap_trace::model::{Definitions, Dispatch};
use aqltap_trace::read::{Trace, Visitor, Wants};

use crate::busy::Busy;
use crate::idle::{Gaps, Run, Stretch, Waits};

const BATCH: usize = 1024;

/// One process's use of the GPU.
pub struct Share<'a> {
    pub trace: &'a Trace,
    /// The logical node that the process knew the GPU by.
    pub node: u32,
    pub busy_ns: u64,
    pub span: Range<u64>,
    /// The process's place in the report.
    pub process: usize,
    pub idle: Stretch,
}

/// The time during which any kernel ran, that from the first's start to the last's end, and the rest.
pub fn busy_and_idle(shares: &mut [Share<'_>]) -> (u64, u64, Stretch) {
    let mut idle = Stretch::default();
    shares.sort_by_key(|share| share.span.start);
    let start = shares.first().map_or(0, |share| share.span.start);
    let (mut busy, mut end, mut rest) = (0, start, &*shares);
    while let Some(first) = rest.first() {
        end = first.span.end;
        let apart = rest.iter().position(|share| {
            let apart = share.span.start >= end;
            end = if apart { end } else { end.max(share.span.end) };
            apart
        });
        let (together, later) = rest.split_at(apart.unwrap_or(rest.len()));
        let (busy_ns, stretch) = match together {
            [alone] => (alone.busy_ns, alone.idle.clone()),
            _ => merge(together),
        };
        busy += busy_ns;
        idle.append(&stretch);
        rest = later;
    }
    (busy, end - start, idle)
}

fn merge(shares: &[Share<'_>]) -> (u64, Stretch) {
    let (mut busy, mut gaps) = (Busy::default(), Gaps::default());
    thread::scope(|scope| {
        let mut readers: Vec<_> = shares.iter().map(|_| None).collect();
        // An empty interval stands for each process until its turn comes.
        let mut runs = vec![Run::default(); shares.len()];
        let mut next: BinaryHeap<_> = (shares.iter().enumerate())
            .map(|(index, share)| Reverse((share.span.start, index)))
            .collect();
        while let Some(Reverse((_, index))) = next.pop() {
            busy.add(runs[index].start, runs[index].end);
            gaps.add(&runs[index]);
            let reader = readers[index].get_or_insert_with(|| {
                let (sender, batches) = sync_channel(1);
                let share = &shares[index];
                scope.spawn(move || Intervals::send_all(share, sender));
                batches.into_iter().flatten()
            });
            match reader.next() {
                Some(run) => {
                    runs[index] = run;
                    next.push(Reverse((run.end, index)));
                }
                None => readers[index] = None,
            }
        }
    });
    // A trace that has gone since the first reading still counts for what it showed then.
    let least = shares.iter().map(|share| share.busy_ns).max();
    (busy.total().max(least.unwrap_or(0)), gaps.finish())
}

struct Intervals<'a> {
    share: &'a Share<'a>,
    waits: Waits,
    batch: Vec<Run>,
    sender: SyncSender<Vec<Run>>,
}

impl<'a> Intervals<'a> {
    fn send_all(share: &'a Share<'a>, sender: SyncSender<Vec<Run>>) {
        let batch = Vec::new();
        let mut intervals = Self {
            share,
            waits: Waits::read(share.trace, share.process),
            batch,
            sender,
        };
        let _ = share.trace.read(&mut intervals);
        intervals.send();
    }

    fn send(&mut self) {
        let _ = self.sender.send(mem::take(&mut self.batch));
    }
}

impl Visitor for Intervals<'_> {
    fn wants(&self) -> Wants {
        Wants::DISPATCHES
    }

    fn dispatch(&mut self, definitions: &Definitions, d: &Dispatch) {
        let Share { node, span, .. } = self.share;
        let queue = definitions.queues.get(&d.queue);
        // A running process may have recorded more since the first reading.
        let counted = span.start <= d.start_ns && d.end_ns <= span.end;
        if counted && !d.suspect() && queue.is_some_and(|queue| queue.agent == *node) {
            self.batch.push(self.waits.run(d));
            if self.batch.len() == BATCH {
                self.send();
            }
        }
    }
}
