//! Gathers the times for which each queue waited at a barrier.
//!
//! A barrier's record may lie much later in the trace than that of the kernel behind it, so the
//! barriers are read in a pass of their own, before the dispatches.

use aqltap_trace::model::{Barrier, Definitions, Dispatch, Flags};
use aqltap_trace::read::{Trace, Visitor, Wants};
use rustc_hash::FxHashMap;

use super::{BeforeStart, KernelId, KernelRun};

/// When a process has this many waits at barriers, the shorter half of them is forgotten, to bound
/// the memory.
const MAX_WAITS: usize = 1 << 19;

/// A time for which a queue waited at a barrier.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Wait {
    pub start: u64,
    pub end: u64,
    /// A GPU-time limit caused the wait, and not a barrier of the program's own.
    pub throttled: bool,
}

#[derive(Default)]
struct QueueWaits {
    waits: Vec<Wait>,
    /// The sequence number that directly follows the last wait's barrier. A barrier with this
    /// number extends that wait instead of starting another.
    adjoining: Option<u64>,
    /// How many of the queue's waits began before the kernel that was last looked up. Kernels come
    /// nearly in order, so the next search starts here.
    passed: usize,
}

/// The waits at barriers of all of one process's queues.
#[derive(Default)]
pub struct Waits {
    process: u32,
    queues: FxHashMap<u32, QueueWaits>,
    count: usize,
    too_short: u64,
}

impl Waits {
    /// `process` is the index in the report of the process whose barriers will be read.
    pub fn new(process: usize) -> Self {
        Self {
            process: process as u32,
            ..Self::default()
        }
    }

    /// Reads the barriers of a trace. `process` is the index of the trace's process in the report.
    pub fn read(trace: &Trace, process: usize) -> Self {
        let mut waits = Self::new(process);
        // An error is ignored here, because the caller reads the same trace again for its
        // dispatches and reports the error then.
        let _ = trace.read(&mut waits);
        waits.sort();
        waits
    }

    /// Makes the waits ready to be looked up, once all barriers have been read.
    pub fn sort(&mut self) {
        self.queues.retain(|_, queue| !queue.waits.is_empty());
        for queue in self.queues.values_mut() {
            queue.waits.sort_by_key(|wait| wait.end);
        }
    }

    /// Describes one of the process's dispatches as a run on the GPU, together with the barrier
    /// wait that may have held it back. Its submission is moved to the GPU's clock, which has this
    /// offset.
    #[inline]
    pub fn run(&mut self, d: &Dispatch, clock_offset_ns: i64) -> KernelRun {
        let queue = self.queues.get_mut(&d.queue);
        let wait = queue.and_then(|queue| queue.last_before(d.start_ns));
        KernelRun {
            start: d.start_ns,
            end: d.end_ns,
            before_start: BeforeStart {
                kernel: KernelId {
                    process: self.process,
                    kernel: d.kernel,
                },
                queue: d.queue,
                thread: d.thread,
                stack: d.stack,
                throttled: d.flags.contains(Flags::DEFERRED),
                submit: d.submit_ns.saturating_add_signed(clock_offset_ns),
                wait: wait.unwrap_or_default(),
            },
        }
    }

    #[cold]
    fn forget_the_shorter_half(&mut self) {
        let all = self.queues.values().flat_map(|queue| &queue.waits);
        let mut lengths: Vec<_> = all.map(|wait| wait.end - wait.start).collect();
        self.too_short = *lengths.select_nth_unstable(self.count / 2).1;
        self.count = 0;
        for queue in self.queues.values_mut() {
            (queue.waits).retain(|wait| wait.end - wait.start > self.too_short);
            queue.waits.shrink_to_fit();
            queue.adjoining = None;
            self.count += queue.waits.len();
        }
    }
}

impl QueueWaits {
    /// Returns the last wait that began before a kernel's `start`. We go by the wait's beginning
    /// because the GPU's timestamps may put its end slightly after the kernel's start.
    #[inline]
    fn last_before(&mut self, start: u64) -> Option<Wait> {
        let began = |wait: &Wait| wait.start < start;
        if self.waits.get(self.passed).is_some_and(began) {
            self.passed += 1;
        }
        let (passed, coming) = self.waits.split_at(self.passed);
        if coming.first().is_some_and(began) || !passed.last().is_none_or(began) {
            self.passed = self.waits.partition_point(began);
        }
        self.waits[..self.passed].last().copied()
    }
}

impl Visitor for Waits {
    fn wants(&self) -> Wants {
        Wants::BARRIERS
    }

    fn barrier(&mut self, definitions: &Definitions, barrier: &Barrier) {
        let depends = barrier.dependencies().next().is_some();
        let deferred = barrier.flags.contains(Flags::DEFERRED);
        let (start, throttled) = match (depends, deferred) {
            (false, false) => return,
            (false, true) => {
                let offset_ns = definitions.clock_offset_of_queue_ns(barrier.queue);
                (barrier.submit_ns.saturating_add_signed(offset_ns), true)
            }
            (true, _) => (barrier.start_ns, barrier.flags.contains(Flags::INJECTED)),
        };
        let end = barrier.end_ns;
        if !barrier.has_times() || end <= start {
            return;
        }
        let queue = self.queues.entry(barrier.queue).or_default();
        match queue.waits.last_mut() {
            // A barrier holds at most five dependencies, so a program that has more submits several
            // barriers in a row. Those count as one wait.
            Some(last)
                if queue.adjoining == Some(barrier.sequence) && last.throttled == throttled =>
            {
                last.end = last.end.max(end);
            }
            _ if end - start <= self.too_short => return,
            _ => {
                queue.waits.push(Wait {
                    start,
                    end,
                    throttled,
                });
                self.count += 1;
            }
        }
        queue.adjoining = barrier.sequence.checked_add(1);
        if self.count == MAX_WAITS {
            self.forget_the_shorter_half();
        }
    }
}
