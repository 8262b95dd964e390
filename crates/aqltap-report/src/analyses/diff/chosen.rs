//! Pairs two runs by the keys that the user has chosen.
//!
//! A group such as a range holds many kernels, and gets slower by more launches as well as by longer
//! ones. So its total time is compared. That is added up from its *parts*, each one kernel with one
//! grid, so that the differences between its kernels are not taken for noise.

use std::collections::BTreeMap;

use super::estimate::{Estimate, Shift, narrowed};
use super::groups::Group;
use super::run::Run;
use crate::groups::Key;
use crate::summary::Sample;

/// The text of each key, by the key's name.
pub(super) type Texts = BTreeMap<&'static str, String>;

/// `length` is that of the second run, over that of the first. A single call is taken to vary by the
/// share `noise` of its time.
pub(super) fn compare(runs: [&Run; 2], keys: &[Key], noise: f64, length: f64) -> Vec<Group> {
    let mut parts = BTreeMap::<Texts, [Vec<Sample>; 2]>::new();
    for (side, run) in runs.into_iter().enumerate() {
        for (texts, sample) in run.parts() {
            parts.entry(texts).or_default()[side].push(sample);
        }
    }
    // For each group and run: its calls, and the estimates of its parts' total times.
    let mut groups = BTreeMap::<Texts, [(Sample, Vec<Estimate>); 2]>::new();
    for (mut texts, mut sides) in parts {
        if let [[before], [after]] = sides.each_mut().map(Vec::as_mut_slice) {
            *after = narrowed(*after, *before, noise);
        }
        texts.retain(|name, _| keys.iter().any(|key| key.name() == *name));
        let group = groups.entry(texts).or_default();
        // What is called equally often in runs of different lengths is no part of their steps.
        let [a, b] = sides
            .each_ref()
            .map(|all| all.iter().map(|s| s.calls).sum::<u64>());
        let scales = [1.0, if a == b { 1.0 } else { 1.0 / length }];
        for (((calls, totals), samples), scale) in group.iter_mut().zip(sides).zip(scales) {
            for sample in samples.into_iter().filter(|sample| sample.calls > 0) {
                *calls = calls.and(sample);
                totals.push(Estimate::of_mean(sample, noise).times(sample.calls as f64 * scale));
            }
        }
    }
    let group = |(key, sides): (_, [(Sample, Vec<Estimate>); 2])| {
        let [before, after] = sides
            .each_ref()
            .map(|side| Some(side.0).filter(|s| s.calls > 0));
        let [a, b] = sides.map(|(_, totals)| Estimate::sum(totals));
        Group {
            key,
            before,
            after,
            shift: before.and(after).map(|_| Shift::between(a, b)),
            before_ns: a.ns,
            after_ns: b.ns,
        }
    };
    groups.into_iter().map(group).collect()
}
