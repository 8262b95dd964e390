//! When each queue stood at a barrier.
//!
//! A barrier's record may lie well after that of the kernel behind it, so barriers are read first.

use aqltap_trace::model::Flags;
use aqltap_trace::model::{Barrier, Definitions, Dispatch};
use aqltap_trace::read::{Trace, Visitor, Wants};
use rustc_hash::FxHashMap;

use super::{Approach, KernelId, Run};

/// When a process has this many waits, the shorter half is forgotten.
const MOST: usize = 1 << 19;

/// A time for which a queue stood still.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Wait {
    pub start: u64,
    pub end: u64,
    /// It was the doing of a limit, not of the application.
    pub throttled: bool,
}

#[derive(Default)]
struct Queue {
    waits: Vec<Wait>,
    /// The sequence of a barrier that would prolong the last wait.
    adjoining: Option<u64>,
    /// How many waits ended before the kernel last asked about.
    passed: usize,
}

/// One process's waits.
#[derive(Default)]
pub(crate) struct Waits {
    process: u32,
    queues: FxHashMap<u32, Queue>,
    count: usize,
    too_short: u64,
}

impl Waits {
    /// Reads the barriers of a trace, whose process will be known by this number.
    pub fn read(trace: &Trace, process: usize) -> Self {
        let mut waits = Self {
            process: process as u32,
            ..Self::default()
        };
        // The reading of the dispatches meets the same error, and reports it.
        let _ = trace.read(&mut waits);
        waits.queues.retain(|_, queue| !queue.waits.is_empty());
        for queue in waits.queues.values_mut() {
            queue.waits.sort_by_key(|wait| wait.end);
        }
        waits
    }

    /// A dispatch of the process, with what held it back.
    #[inline]
    pub fn run(&mut self, d: &Dispatch) -> Run {
        let queue = self.queues.get_mut(&d.queue);
        let wait = queue.and_then(|queue| queue.last_before(d.start_ns));
        Run {
            start: d.start_ns,
            end: d.end_ns,
            approach: Approach {
                kernel: KernelId {
                    process: self.process,
                    kernel: d.kernel,
                },
                queue: d.queue,
                throttled: d.flags.contains(Flags::DEFERRED),
                submit: d.submit_ns,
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

impl Queue {
    /// The last wait to begin before a kernel's start. Stamps may put its end a little after that.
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
        Wants {
            barriers: true,
            ..Wants::NONE
        }
    }

    fn barrier(&mut self, _: &Definitions, barrier: &Barrier) {
        let depends = barrier.dependencies().next().is_some();
        let deferred = barrier.flags.contains(Flags::DEFERRED);
        let (start, throttled) = match (depends, deferred) {
            (false, false) => return,
            (false, true) => (barrier.submit_ns, true),
            (true, _) => (barrier.start_ns, barrier.flags.contains(Flags::INJECTED)),
        };
        let end = barrier.end_ns;
        if barrier.flags.intersects(Flags::SUSPECT) || end <= start {
            return;
        }
        let queue = self.queues.entry(barrier.queue).or_default();
        match queue.waits.last_mut() {
            // More than five dependencies take several barriers.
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
        if self.count == MOST {
            self.forget_the_shorter_half();
        }
    }
}
