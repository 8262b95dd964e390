//! Compares two runs as wholes: their kernel time, and the time of their steps.

use serde::Serialize;

use super::estimate::{Estimate, Shift};
use super::groups::Pair;
use super::run::Run;
use crate::steps::{FoundBy, Steps};

/// One figure of each whole run.
#[derive(Debug, Serialize)]
pub struct Total {
    /// What it is, such as `kernel time` or `median step time`.
    pub name: &'static str,
    /// Its value in the first run.
    pub before_ns: f64,
    /// Its value in the second. The kernel time is that of a run with as many steps as the first.
    pub after_ns: f64,
    /// How it changed.
    #[serde(flatten)]
    pub shift: Shift,
}

impl Total {
    fn new(name: &'static str, [before, after]: [Estimate; 2]) -> Self {
        Self {
            name,
            before_ns: before.ns,
            after_ns: after.ns,
            shift: Shift::between(before, after),
        }
    }
}

/// Returns the steps of both runs, if both have steps and a step is the same thing in both.
pub(super) fn common_steps<'a>(runs: [&'a Run; 2], pairs: &[Pair]) -> Option<[&'a Steps; 2]> {
    let steps @ [a, b] = [runs[0].steps.as_ref()?, runs[1].steps.as_ref()?];
    let is_marked = steps.iter().all(|steps| steps.found_by == FoundBy::Ranges);
    // If the runs did mostly the same work, in very different numbers of steps, then an outer loop
    // was found in one and an inner loop in the other.
    let unchanged = pairs.iter().filter_map(|pair| match pair.sides {
        [Some(a), Some(b)] if a.all.calls == b.all.calls => Some(a.steady.total_ns()),
        _ => None,
    });
    let steady = pairs.iter().filter_map(|pair| pair.sides[0]);
    let steady_ns: f64 = steady.map(|calls| calls.steady.total_ns()).sum();
    let is_same_work = unchanged.sum::<f64>() > steady_ns / 2.0;
    let is_confused = is_same_work && a.count.abs_diff(b.count) > 1;
    (is_marked || !is_confused).then_some(steps)
}

pub(super) fn compare(
    runs: [&Run; 2],
    steps: Option<[&Steps; 2]>,
    pairs: &[Pair],
    noise: f64,
) -> Vec<Total> {
    let kernel_time = |side: usize| {
        let calls = pairs.iter().filter_map(|pair| pair.sides[side]);
        let loose = calls.filter(|calls| steps.is_none() || calls.steady.calls == 0);
        let loose = loose.map(|c| Estimate::of_mean(c.all, noise).times(c.all.calls as f64));
        let whole_ns = runs[side].kernel_ns() as f64;
        let Some(steps) = steps else {
            return Estimate {
                ns: whole_ns,
                ..Estimate::sum(loose)
            };
        };
        // The steps are those of one process on one GPU, and the others are taken to keep pace.
        let (own, count) = (steps[side], steps[0].count as f64);
        let all_gpus = whole_ns / own.run_kernel_ns.max(1) as f64;
        let step = Estimate::of_mean(own.kernel_time, noise).times(all_gpus);
        Estimate {
            ns: whole_ns + (count - own.count as f64) * step.ns,
            ..Estimate::sum(loose.chain([step.times(count)]))
        }
    };
    let mut totals = vec![Total::new("kernel time", [0, 1].map(kernel_time))];
    if let Some(steps) = steps {
        let mean = |sample| Estimate::of_mean(sample, noise);
        let median = |s: &Steps| Estimate::of_median([s.p25_ns, s.p50_ns, s.p75_ns], s.time.calls);
        totals.extend([
            Total::new("kernel time in a step", steps.map(|s| mean(s.kernel_time))),
            Total::new("mean step time", steps.map(|steps| mean(steps.time))),
            Total::new("median step time", steps.map(median)),
        ]);
    }
    totals
}
