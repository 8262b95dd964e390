//! The times when no kernel ran on a GPU, and why.
//!
//! A gap is blamed on whatever held back the kernel that ended the gap.

use std::cmp::Reverse;

use serde::Serialize;

use crate::gather::idle::{Gap, IdleTotals, KernelId};
pub use crate::gather::idle::{IdleCause, IdleCauses};

/// One GPU's idle time, between its first kernel and its last.
#[derive(Debug, Default, Serialize)]
pub struct Idle {
    /// The whole idle time.
    pub total_ns: u64,
    /// The idle time for each cause.
    #[serde(flatten)]
    pub causes: IdleCauses,
    /// The longest gaps, longest first.
    pub largest: Vec<LargeGap>,
}

/// One of the longest times for which a GPU was idle.
#[derive(Debug, Serialize)]
pub struct LargeGap {
    /// When it began, as the GPU reported the end of the kernel before it.
    pub start_ns: u64,
    /// How long it lasted.
    pub length_ns: u64,
    /// The cause of its largest part.
    pub cause: IdleCause,
    /// The gap's length, divided among its causes.
    #[serde(flatten)]
    pub causes: IdleCauses,
    /// The kernel that ended as it began.
    pub before: String,
    /// The kernel that started as it ended.
    pub after: String,
    /// The index in the report of the process whose kernel ended the gap.
    pub process: usize,
    /// The queue of the kernel that ended the gap.
    pub queue: u32,
}

impl Idle {
    /// Describes the idle time that was gathered for one GPU. `name` gives a kernel's name.
    pub(crate) fn new(totals: &IdleTotals, name: impl Fn(KernelId) -> String) -> Self {
        let describe = |gap: &Gap| LargeGap {
            start_ns: gap.start,
            length_ns: gap.length(),
            cause: main_cause(gap.causes()),
            causes: gap.causes(),
            before: name(gap.before),
            after: name(gap.after.kernel),
            process: gap.after.kernel.process as usize,
            queue: gap.after.queue,
        };
        Self {
            total_ns: totals.causes.parts().iter().sum(),
            causes: totals.causes,
            largest: totals.largest.iter().map(describe).collect(),
        }
    }
}

/// Returns the cause that accounts for the largest part of a gap.
fn main_cause(parts: IdleCauses) -> IdleCause {
    let causes = IdleCause::ALL.into_iter().zip(parts.parts());
    let longest = causes.min_by_key(|&(_, ns)| Reverse(ns));
    longest.map_or(IdleCause::Queued, |(cause, _)| cause)
}
