//! Measures the idle time of a GPU that several processes used.
//!
//! Their kernels interleave, so each process's own gaps are not enough. The traces are read again
//! side by side, each on a thread, and their kernels are merged by time. Only the traces of
//! processes that used the GPU at the same time are open together.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::{mem, thread};

use aqltap_trace::model::{Definitions, Dispatch};
use aqltap_trace::read::{Trace, Visitor, Wants};

use super::idle::{Gaps, IdleTotals, KernelRun, Waits};

/// How many kernels a reading thread sends to the merging thread at a time.
const BATCH: usize = 1024;

/// One process's use of a GPU, with the gaps that the first reading of its trace found.
pub struct ProcessOnGpu<'a> {
    pub trace: &'a Trace,
    /// The logical node that the process knew the GPU by.
    pub node: u32,
    /// The process's index in the report's list of processes.
    pub process: usize,
    /// When the process was last known to be alive.
    pub alive_until_ns: u64,
    pub idle: IdleTotals,
}

/// Returns the idle time of a GPU, over all the processes that used it.
pub fn idle_time(users: &mut [ProcessOnGpu<'_>]) -> IdleTotals {
    let mut idle = IdleTotals::default();
    users.sort_by_key(|user| user.idle.span().start);
    let mut end = 0;
    let overlaps_earlier = |earlier: &ProcessOnGpu<'_>, user: &ProcessOnGpu<'_>| {
        end = earlier.idle.span().end.max(end);
        user.idle.span().start < end
    };
    let (mut alive_until_ns, mut runs) = (0, HashSet::new());
    for together in users.chunk_by(overlaps_earlier) {
        // A folder may hold several runs. Processes belong to one if they had the same launcher, or
        // were alive at the same time.
        let mut processes = together.iter().map(|user| user.trace.process());
        let is_same_run = processes.any(|p| p.start_ns < alive_until_ns || runs.contains(&p.run));
        match together {
            [alone] => idle.append(&alone.idle, is_same_run),
            _ => idle.append(&merge(together), is_same_run),
        }
        for user in together {
            alive_until_ns = user.alive_until_ns.max(alive_until_ns);
            runs.extend(Some(&user.trace.process().run).filter(|run| !run.is_empty()));
        }
    }
    idle
}

/// Reads the traces of processes that were on the GPU at the same time, and finds the gaps that
/// remain between all their kernels.
fn merge(users: &[ProcessOnGpu<'_>]) -> IdleTotals {
    let mut gaps = Gaps::default();
    thread::scope(|scope| {
        let mut readers: Vec<_> = users.iter().map(|_| None).collect();
        // Each process starts in the heap with an empty run at the time of its first kernel. Its
        // trace is opened only when the merge reaches that time.
        let mut runs = vec![KernelRun::default(); users.len()];
        let mut next: BinaryHeap<_> = (users.iter().enumerate())
            .map(|(index, user)| Reverse((user.idle.span().start, index)))
            .collect();
        while let Some(Reverse((_, index))) = next.pop() {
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
    let each = users.iter().map(|user| user.idle.clone());
    let busiest = each.chain([gaps.finish()]).max_by_key(IdleTotals::busy_ns);
    busiest.unwrap_or_default()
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
        let (node, span) = (self.user.node, self.user.idle.span());
        let queue = definitions.queues.get(&d.queue);
        // A running process may have recorded more kernels since the first reading of its trace.
        // Those are left out, so that the figures agree with the rest of the report.
        let counted = span.start <= d.start_ns && d.end_ns <= span.end;
        if counted && d.has_times() && queue.is_some_and(|queue| queue.agent == node) {
            let offset_ns = definitions.clock_offset_ns(node);
            self.batch.push(self.waits.run(d, offset_ns));
            if self.batch.len() == BATCH {
                self.send();
            }
        }
    }
}
