//! Kernel time by whatever keys the user has chosen.

use std::collections::BTreeMap;

use aqltap_trace::read::TraceSet;
use serde::Serialize;

pub use crate::gather::groups::Key;
use crate::gather::groups::{GroupTotals, Grouper, NOT_RECORDED};
use crate::gather::names::Naming;
use crate::text::count;

/// The dispatches of some traces, in groups.
#[derive(Debug, Serialize)]
pub struct Groups {
    /// The names of the keys, in the order in which they were given.
    pub by: Vec<&'static str>,
    /// The groups, with the most time first.
    pub groups: Vec<Group>,
    /// What the groups lack, in sentences.
    pub warnings: Vec<String>,
}

/// The dispatches that have the same text for each key.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Group {
    /// The text for each key, by the key's name.
    pub key: BTreeMap<&'static str, String>,
    /// How many there were, with those that were left untimed.
    pub calls: u64,
    pub timed_calls: u64,
    pub total_ns: u64,
    pub mean_ns: f64,
    pub stddev_ns: f64,
    pub p50_ns: u64,
    pub p99_ns: u64,
    pub max_ns: u64,
    /// By caller: the callers of the graph launches that replayed them.
    pub replayed_at: Vec<String>,
}

/// Groups the dispatches of `set`. A trace that cannot be read draws a warning, and the rest still
/// count.
pub fn group(set: &TraceSet, keys: &[Key], naming: Naming) -> Groups {
    let is_first = |&(place, key): &(usize, &Key)| !keys[..place].contains(key);
    let keys = Vec::from_iter(keys.iter().enumerate().filter(is_first).map(|it| *it.1));
    let mut grouper = Grouper::new(&keys, naming);
    let mut warnings = Vec::from_iter(set.unreadable.iter().map(ToString::to_string));
    let (mut recorded, mut missing) = (0, 0);
    for trace in &set.traces {
        match grouper.read(trace) {
            Ok(summary) => {
                recorded += summary.ledger.recorded;
                missing += summary.ledger.really_lost() + summary.ledger.in_flight;
            }
            Err(error) => warnings.push(error.to_string()),
        }
    }
    let by = Vec::from_iter(keys.iter().map(|key| key.name()));
    let row = |GroupTotals {
                   texts,
                   durations,
                   replayers,
               }| Group {
        key: by.iter().copied().zip(texts).collect(),
        calls: durations.calls(),
        timed_calls: durations.count(),
        total_ns: durations.total(),
        mean_ns: durations.mean(),
        stddev_ns: durations.deviation(),
        p50_ns: durations.percentile(50),
        p99_ns: durations.percentile(99),
        max_ns: durations.max(),
        replayed_at: replayers.into_iter().collect(),
    };
    let mut groups = Vec::from_iter(grouper.finish().into_iter().map(row));
    groups.sort_by(|a, b| (b.total_ns, &a.key).cmp(&(a.total_ns, &b.key)));

    let suspect = recorded.saturating_sub(groups.iter().map(|group| group.calls).sum());
    for (dispatches, why) in [
        (missing, "lost or in flight"),
        (suspect, "with suspect times"),
    ] {
        if dispatches > 0 {
            warnings.push(format!(
                "no group has the {} {why}",
                count(dispatches, "dispatch")
            ));
        }
    }
    for (key, flag) in [(Key::Caller, "--stacks"), (Key::Stream, "--kernel-trace")] {
        let lacks = |group: &Group| {
            group
                .key
                .get(key.name())
                .is_some_and(|it| it == NOT_RECORDED)
        };
        if !groups.is_empty() && groups.iter().all(lacks) {
            let key = key.name();
            warnings.push(format!(
                "no {key} was recorded; `aqltap run {flag}` does that"
            ));
        }
    }
    Groups {
        by,
        groups,
        warnings,
    }
}
