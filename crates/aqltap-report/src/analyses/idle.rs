//! The times when no kernel ran on a GPU, and why.
//!
//! A gap is blamed on whatever held back the kernel that ended the gap.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::words::Words;
use crate::gather::flow::{LaneTotals, Tally};
use crate::gather::host::Inside;
use crate::gather::idle::{Gap, IdleTotals};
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
    /// The time spent waiting for the host, by the call that the submitting thread was in. Like the
    /// next two it is sorted by time, and on a shared GPU it adds up each process's own waits.
    pub by_call: Vec<Share>,
    /// The same by the innermost range. Numbered ranges count as one.
    pub by_range: Vec<Share>,
    /// The same by the caller that launched the kernel which ended the wait.
    pub by_caller: Vec<Share>,
}

/// The part of the waits for the host that one call, range or caller has.
#[derive(Debug, Serialize)]
pub struct Share {
    /// It is `None` for the time that was in none.
    pub name: Option<String>,
    /// The time.
    pub total_ns: u64,
}

/// What the thread that ended a gap was doing.
#[derive(Debug, Default, Serialize)]
pub struct During {
    /// The innermost call that it was in for most of the gap.
    pub call: Option<String>,
    /// The innermost range that it was in for most of the gap.
    pub range: Option<String>,
    /// The code that launched the kernel which ended the gap.
    pub caller: Option<String>,
}

/// One of the longest times for which a GPU was idle.
#[derive(Debug, Serialize)]
pub struct LargeGap {
    /// When it began, as the GPU reported the end of the kernel before it.
    pub start_ns: u64,
    /// When it began, counted from the start of the first trace.
    pub at_ns: u64,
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
    /// What the host was doing.
    pub during: During,
}

impl Idle {
    /// Describes the idle time that was gathered for one GPU. `inside` has what the host was in for
    /// each of the largest gaps, and `lanes` the work of each process on the GPU.
    pub(crate) fn new(
        totals: &IdleTotals,
        inside: &[Inside],
        lanes: &[&LaneTotals],
        words: &Words<'_>,
    ) -> Self {
        let describe = |(gap, inside): (&Gap, &Inside)| {
            let process = gap.after.kernel.process as usize;
            LargeGap {
                start_ns: gap.start,
                at_ns: words.since_start(process, gap.start),
                length_ns: gap.length(),
                cause: main_cause(gap.causes()),
                causes: gap.causes(),
                before: words.kernel_with_id(gap.before),
                after: words.kernel_with_id(gap.after.kernel),
                process,
                queue: gap.after.queue,
                during: During {
                    call: inside.call.map(|call| words.function(call).to_owned()),
                    range: inside.range.map(|range| words.text(range).to_owned()),
                    caller: words.caller(process, gap.after.stack),
                },
            }
        };
        let call = |_, call| Some(words.function(call).to_owned());
        let range = |_, label| words.range(label);
        let caller = |process, stack| words.caller(process, stack);
        Self {
            total_ns: totals.causes.parts().iter().sum(),
            causes: totals.causes,
            largest: totals.largest.iter().zip(inside).map(describe).collect(),
            by_call: shares(lanes, |lane| &lane.host_time.by_call, call),
            by_range: shares(lanes, |lane| &lane.host_time.by_range, range),
            by_caller: shares(lanes, |lane| &lane.host_time.by_stack, caller),
        }
    }
}

/// Adds up one tally of each lane by name. `name` gets the index of the lane's process and a key.
fn shares<K: Copy + Eq + std::hash::Hash>(
    lanes: &[&LaneTotals],
    tally: impl Fn(&LaneTotals) -> &Tally<K>,
    name: impl Fn(usize, K) -> Option<String>,
) -> Vec<Share> {
    let mut sums = BTreeMap::<_, u64>::new();
    for lane in lanes {
        let mut rest_ns = lane.host_time.total_ns;
        for &(key, sum) in tally(lane).rows().iter().filter(|(_, sum)| sum.ns > 0) {
            let total = sums.entry(name(lane.process, key)).or_default();
            *total = total.saturating_add(sum.ns);
            rest_ns = rest_ns.saturating_sub(sum.ns);
        }
        if rest_ns > 0 {
            let total = sums.entry(None).or_default();
            *total = total.saturating_add(rest_ns);
        }
    }
    let share = |(name, total_ns)| Share { name, total_ns };
    let mut shares: Vec<_> = sums.into_iter().map(share).collect();
    shares.sort_by_key(|share| Reverse(share.total_ns));
    shares
}

/// Returns the cause that accounts for the largest part of a gap.
fn main_cause(parts: IdleCauses) -> IdleCause {
    let causes = IdleCause::ALL.into_iter().zip(parts.parts());
    let longest = causes.min_by_key(|&(_, ns)| Reverse(ns));
    longest.map_or(IdleCause::Queued, |(cause, _)| cause)
}
