//! Measures the busy and idle time of a GPU that several processes used.
//!
//! Their kernels interleave, so each process's own totals are not enough. The traces are read again
//! side by side, each on a thread, and their kernels are merged by time. Only the traces of
//! processes that used the GPU at the same time are open together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::{mem, thread};

use aqltap_trace::model::{Definitions, Dispatch};
use aqltap_trace::read::{Trace, Visitor, Wants};

use super::busy::BusyTime;
use super::idle::{Gaps, IdleTotals, KernelRun, Waits};

/// How many kernels a reading thread sends to the merging thread at a time.
const BATCH: usize = 1024;

/// One process's use of the GPU.
pub struct ProcessOnGpu<'a> {
    pub trace: &'a Trace,
    /// The logical node that the process knew the GPU by.
    pub node: u32,
    pub busy_ns: u64,
    pub span: Range<u64>,
    /// The process's index in the report's list of processes.
    pub process: usize,
    pub idle: IdleTotals,
}

/// Returns three things about a GPU: the time during which any kernel ran on it, the time from the
/// first kernel's start to the last one's end, and the idle time within that.
pub fn busy_and_idle(users: &mut [ProcessOnGpu<'_>]) -> (u64, u64, IdleTotals) {
    let mut idle = IdleTotals::default();
    users.sort_by_key(|user| user.span.start);
    let start = users.first().map_or(0, |user| user.span.start);
    let (mut busy, mut end, mut rest) = (0, start, &*users);
    while let Some(first) = rest.first() {
        end = first.span.end;
        let apart = rest.iter().position(|user| {
            let apart = user.span.start >= end;
            end = if apart { end } else { end.max(user.span.end) };
            apart
        });
        let (together, later) = rest.split_at(apart.unwrap_or(rest.len()));
        let (busy_ns, totals) = match together {
            [alone] => (alone.busy_ns, alone.idle.clone()),
            _ => merge(together),
        };
        busy += busy_ns;
        idle.append(&totals);
        rest = later;
    }
    (busy, end - start, idle)
}

fn merge(users: &[ProcessOnGpu<'_>]) -> (u64, IdleTotals) {
    let (mut busy, mut gaps) = (BusyTime::default(), Gaps::default());
    thread::scope(|scope| {
        let mut readers: Vec<_> = users.iter().map(|_| None).collect();
        // Each process starts in the heap with an empty run at the time of its first kernel. Its
        // trace is opened only when the merge reaches that time.
        let mut runs = vec![KernelRun::default(); users.len()];
        let mut next: BinaryHeap<_> = (users.iter().enumerate())
            .map(|(index, user)| Reverse((user.span.start, index)))
            .collect();
        while let Some(Reverse((_, index))) = next.pop() {
            busy.add(runs[index].start, runs[index].end);
            gaps.add(&runs[index]);
            let reader = readers[index].get_or_insert_with(|| {
                let (sender, batches) = sync_channel(1);
                let user = &users[index];
                scope.spawn(move || RunSender::send_all(user, sender));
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
    // A trace may have been deleted since its first reading. The GPU was still busy for at least as
    // long as any one process showed then.
    let least = users.iter().map(|user| user.busy_ns).max();
    (busy.total().max(least.unwrap_or(0)), gaps.finish())
}

/// Reads one process's trace, and sends the kernels that it ran on the GPU to the merging thread.
struct RunSender<'a> {
    user: &'a ProcessOnGpu<'a>,
    waits: Waits,
    batch: Vec<KernelRun>,
    sender: SyncSender<Vec<KernelRun>>,
}

impl<'a> RunSender<'a> {
    fn send_all(user: &'a ProcessOnGpu<'a>, sender: SyncSender<Vec<KernelRun>>) {
        let batch = Vec::new();
        let mut intervals = Self {
            user,
            waits: Waits::read(user.trace, user.process),
            batch,
            sender,
        };
        let _ = user.trace.read(&mut intervals);
        intervals.send();
    }

    fn send(&mut self) {
        let _ = self.sender.send(mem::take(&mut self.batch));
    }
}

impl Visitor for RunSender<'_> {
    fn wants(&self) -> Wants {
        Wants::DISPATCHES
    }

    fn dispatch(&mut self, definitions: &Definitions, d: &Dispatch) {
        let ProcessOnGpu { node, span, .. } = self.user;
        let queue = definitions.queues.get(&d.queue);
        // A running process may have recorded more kernels since the first reading of its trace.
        // Those are left out, so that the figures agree with the rest of the report.
        let counted = span.start <= d.start_ns && d.end_ns <= span.end;
        if counted && !d.suspect() && queue.is_some_and(|queue| queue.agent == *node) {
            self.batch.push(self.waits.run(d));
            if self.batch.len() == BATCH {
                self.send();
            }
        }
    }
}
