//! Gathers the gaps between the kernels on a GPU, and divides each gap among its causes.
//!
//! A gap is blamed on whatever held back the kernel that ended the gap.

mod gaps;
mod revisit;
mod waits;

use std::cmp::Reverse;
use std::ops::Range;

use serde::Serialize;

pub use gaps::Gaps;
pub use revisit::revisit;
pub use waits::Waits;

/// How many of each GPU's longest gaps are listed in a report.
const LARGEST: usize = 10;

/// Why a GPU was idle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IdleCause {
    /// The host had not submitted the next kernel yet.
    Host,
    /// A barrier ahead of the next kernel was waiting for a signal.
    Barrier,
    /// A GPU-time limit held the next kernel back.
    Throttled,
    /// The next kernel was in its queue, and nothing that the trace shows was in its way.
    Queued,
}

impl IdleCause {
    /// All the causes, in the order of [`IdleCauses::parts`].
    pub const ALL: [Self; 4] = [Self::Host, Self::Barrier, Self::Throttled, Self::Queued];

    /// Its name in text and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::Barrier => "barrier",
            Self::Throttled => "throttled",
            Self::Queued => "queued",
        }
    }
}

/// Idle time, by [`IdleCause`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[allow(missing_docs)]
pub struct IdleCauses {
    pub host_ns: u64,
    pub barrier_ns: u64,
    pub throttled_ns: u64,
    pub queued_ns: u64,
}

impl IdleCauses {
    /// The times, in the order of [`IdleCause::ALL`].
    pub fn parts(&self) -> [u64; 4] {
        [
            self.host_ns,
            self.barrier_ns,
            self.throttled_ns,
            self.queued_ns,
        ]
    }

    #[inline]
    fn parts_mut(&mut self) -> [&mut u64; 4] {
        [
            &mut self.host_ns,
            &mut self.barrier_ns,
            &mut self.throttled_ns,
            &mut self.queued_ns,
        ]
    }

    /// Adds the times of `other`. The gaps on one GPU never overlap, so their sums cannot overflow.
    #[inline]
    fn add(&mut self, other: Self) {
        self.host_ns += other.host_ns;
        self.barrier_ns += other.barrier_ns;
        self.throttled_ns += other.throttled_ns;
        self.queued_ns += other.queued_ns;
    }
}

/// Identifies a kernel by its process's index in the report and its id within that process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct KernelId {
    pub process: u32,
    pub kernel: u32,
}

/// What happened to a kernel between its submission and its start, from which the cause of the gap
/// before it is worked out.
#[derive(Clone, Copy, Debug, Default)]
pub struct BeforeStart {
    pub kernel: KernelId,
    pub queue: u32,
    pub thread: u32,
    pub stack: u32,
    throttled: bool,
    /// When it was submitted, on the GPU's clock like every other time here.
    submit: u64,
    /// The last wait at a barrier that began on the kernel's queue before the kernel started.
    wait: waits::Wait,
}

/// One dispatch's start and end on the GPU, with what led up to its start.
#[derive(Clone, Copy, Debug, Default)]
pub struct KernelRun {
    pub start: u64,
    pub end: u64,
    before_start: BeforeStart,
}

impl KernelRun {
    /// When the last wait at one of the program's own barriers began and ended before this kernel.
    #[inline]
    pub fn wait(&self) -> [u64; 2] {
        let wait = self.before_start.wait;
        if wait.throttled {
            [0; 2]
        } else {
            [wait.start, wait.end]
        }
    }

    /// Whether a limit or another interceptor held the kernel back.
    #[inline]
    pub fn was_throttled(&self) -> bool {
        let BeforeStart { submit, wait, .. } = self.before_start;
        self.before_start.throttled || wait.throttled && wait.end > submit
    }
}

/// A time during which no kernel ran on a GPU, with the kernels that ran before and after it.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    pub start: u64,
    pub end: u64,
    pub before: KernelId,
    pub after: BeforeStart,
}

impl Gap {
    pub fn length(&self) -> u64 {
        self.end - self.start
    }

    #[inline]
    pub fn causes(&self) -> IdleCauses {
        let BeforeStart { submit, wait, .. } = self.after;
        let submitted = submit.clamp(self.start, self.end);
        let waited = (wait.end.min(self.end)).saturating_sub(wait.start.max(submitted));
        let rest = self.end - submitted - waited;
        let only_if = |condition, ns| if condition { ns } else { 0 };
        IdleCauses {
            host_ns: submitted - self.start,
            barrier_ns: only_if(!wait.throttled, waited),
            throttled_ns: only_if(wait.throttled, waited) + only_if(self.after.throttled, rest),
            queued_ns: only_if(!self.after.throttled, rest),
        }
    }
}

/// The first and the last kernel of a period of work on one GPU.
#[derive(Clone, Copy, Debug)]
struct WorkBounds {
    /// The kernel that started first in the period.
    first: KernelRun,
    /// When the last kernel of the period ended. `last` says which kernel that was.
    end: u64,
    last: KernelId,
}

/// The idle time within one period of a GPU's work: its total for each cause, and its longest gaps.
#[derive(Clone, Debug, Default)]
pub struct IdleTotals {
    bounds: Option<WorkBounds>,
    /// The time between one run of a program and the next, which is neither busy nor idle.
    between_runs_ns: u64,
    pub causes: IdleCauses,
    pub largest: Vec<Gap>,
}

impl IdleTotals {
    /// The time from the start of the period's first kernel to the end of its last.
    pub fn span(&self) -> Range<u64> {
        self.bounds
            .map_or(0..0, |bounds| bounds.first.start..bounds.end)
    }

    /// The length of the span, without the time between runs.
    pub fn span_ns(&self) -> u64 {
        let span = self.span();
        span.end - span.start - self.between_runs_ns
    }

    /// The time during which at least one kernel ran, which is the part of the span that is no gap.
    pub fn busy_ns(&self) -> u64 {
        self.span_ns() - self.causes.parts().iter().sum::<u64>()
    }

    /// Adds a period that begins after this one has ended. The time between the two counts as a gap
    /// if they belong to the same run.
    pub fn append(&mut self, later: &Self, is_same_run: bool) {
        let Some(WorkBounds {
            first: next,
            end,
            last,
        }) = later.bounds
        else {
            return;
        };
        if let Some(WorkBounds {
            end: start,
            last: before,
            ..
        }) = self.bounds
            && start < next.start
        {
            let gap = Gap {
                start,
                end: next.start,
                before,
                after: next.before_start,
            };
            if is_same_run {
                self.causes.add(gap.causes());
                self.largest.push(gap);
            } else {
                self.between_runs_ns += gap.length();
            }
        }
        let first = self.bounds.map_or(next, |bounds| bounds.first);
        self.bounds = Some(WorkBounds { first, end, last });
        self.causes.add(later.causes);
        self.largest.extend(&later.largest);
        keep_largest(&mut self.largest);
    }
}

fn keep_largest(gaps: &mut Vec<Gap>) {
    gaps.sort_unstable_by_key(|gap| (Reverse(gap.length()), gap.start));
    gaps.truncate(LARGEST);
    gaps.shrink_to_fit();
}
