//! The times when no kernel ran on a GPU, and why.
//!
//! A gap is put down to whatever held back the kernel that ended it.

mod gaps;
mod waits;

use std::cmp::Reverse;

use serde::Serialize;

pub(crate) use gaps::Gaps;
pub(crate) use waits::Waits;

/// How many of a GPU's gaps are listed.
const LARGEST: usize = 10;

/// Why a GPU was idle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// The host had not submitted the next kernel yet.
    Host,
    /// A barrier ahead of it was waiting for a signal.
    Barrier,
    /// A GPU-time limit held it back.
    Throttled,
    /// It was in the queue, and nothing that we can see was in its way.
    Queued,
}

impl Cause {
    /// All of them, in the order of [`Causes::parts`].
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

/// Idle time, by [`Cause`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[allow(missing_docs)]
pub struct Causes {
    pub host_ns: u64,
    pub barrier_ns: u64,
    pub throttled_ns: u64,
    pub queued_ns: u64,
}

impl Causes {
    /// The times, in the order of [`Cause::ALL`].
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

    /// Gaps on one GPU are disjoint, so their sums cannot overflow.
    #[inline]
    fn add(&mut self, other: Self) {
        self.host_ns += other.host_ns;
        self.barrier_ns += other.barrier_ns;
        self.throttled_ns += other.throttled_ns;
        self.queued_ns += other.queued_ns;
    }

    fn main(&self) -> Cause {
        let causes = Cause::ALL.into_iter().zip(self.parts());
        let longest = causes.min_by_key(|&(_, ns)| Reverse(ns));
        longest.map_or(Cause::Queued, |(cause, _)| cause)
    }
}

/// One GPU's idle time, between its first kernel and its last.
#[derive(Debug, Default, Serialize)]
pub struct Idle {
    /// All of it.
    pub total_ns: u64,
    /// Its parts.
    #[serde(flatten)]
    pub causes: Causes,
    /// The longest gaps, longest first.
    pub largest: Vec<LargeGap>,
}

/// One stretch of idle time.
#[derive(Debug, Serialize)]
pub struct LargeGap {
    /// When it began, on its host's clock.
    pub start_ns: u64,
    /// How long it lasted.
    pub length_ns: u64,
    /// The cause of its largest part.
    pub cause: Cause,
    /// Its parts.
    #[serde(flatten)]
    pub causes: Causes,
    /// The kernel that ended as it began.
    pub before: String,
    /// The kernel that started as it ended.
    pub after: String,
    /// That kernel's process, by its place in the report.
    pub process: usize,
    /// That kernel's queue.
    pub queue: u32,
}

/// Which kernel of which process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct KernelId {
    pub process: u32,
    pub kernel: u32,
}

/// What a kernel went through before it started.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Approach {
    kernel: KernelId,
    queue: u32,
    throttled: bool,
    submit: u64,
    /// The latest wait ahead of it in its queue.
    wait: waits::Wait,
}

/// A kernel's time on the GPU.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Run {
    pub start: u64,
    pub end: u64,
    approach: Approach,
}

#[derive(Clone, Copy, Debug)]
struct Gap {
    start: u64,
    end: u64,
    before: KernelId,
    after: Approach,
}

impl Gap {
    fn length(&self) -> u64 {
        self.end - self.start
    }

    #[inline]
    fn causes(&self) -> Causes {
        let Approach { submit, wait, .. } = self.after;
        let submitted = submit.clamp(self.start, self.end);
        let waited = (wait.end.min(self.end)).saturating_sub(wait.start.max(submitted));
        let rest = self.end - submitted - waited;
        let only_if = |condition, ns| if condition { ns } else { 0 };
        Causes {
            host_ns: submitted - self.start,
            barrier_ns: only_if(!wait.throttled, waited),
            throttled_ns: only_if(wait.throttled, waited) + only_if(self.after.throttled, rest),
            queued_ns: only_if(!self.after.throttled, rest),
        }
    }
}

/// Where a stretch of work begins and ends.
#[derive(Clone, Copy, Debug)]
struct Ends {
    /// The run that starts first.
    first: Run,
    /// The end and the kernel of the run that ends last.
    end: u64,
    last: KernelId,
}

/// The idle time within one stretch of a GPU's work.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stretch {
    ends: Option<Ends>,
    causes: Causes,
    largest: Vec<Gap>,
}

impl Stretch {
    /// Adds a stretch that begins after this one has ended, and the gap between the two.
    pub fn append(&mut self, later: &Self) {
        let Some(Ends {
            first: next,
            end,
            last,
        }) = later.ends
        else {
            return;
        };
        if let Some(Ends {
            end: start,
            last: before,
            ..
        }) = self.ends
            && start < next.start
        {
            let gap = Gap {
                start,
                end: next.start,
                before,
                after: next.approach,
            };
            self.causes.add(gap.causes());
            self.largest.push(gap);
        }
        let first = self.ends.map_or(next, |ends| ends.first);
        self.ends = Some(Ends { first, end, last });
        self.causes.add(later.causes);
        self.largest.extend(&later.largest);
        keep_largest(&mut self.largest);
    }

    /// The result, with kernels named by `name`.
    pub fn describe(&self, name: impl Fn(KernelId) -> String) -> Idle {
        let describe = |gap: &Gap| LargeGap {
            start_ns: gap.start,
            length_ns: gap.length(),
            cause: gap.causes().main(),
            causes: gap.causes(),
            before: name(gap.before),
            after: name(gap.after.kernel),
            process: gap.after.kernel.process as usize,
            queue: gap.after.queue,
        };
        Idle {
            total_ns: self.causes.parts().iter().sum(),
            causes: self.causes,
            largest: self.largest.iter().map(describe).collect(),
        }
    }
}

fn keep_largest(gaps: &mut Vec<Gap>) {
    gaps.sort_unstable_by_key(|gap| (Reverse(gap.length()), gap.start));
    gaps.truncate(LARGEST);
    gaps.shrink_to_fit();
}
