//! A few steps take far longer than the rest.

use super::Kind;
use super::draft::{Case, Draft, SIGNIFICANT};
use crate::analyses::steps::{describe, is_slow_by_idling, is_slow_by_kernels};
use crate::gather::flow::{Cause, Role};
use crate::text::{count, ns};

/// An outlier takes at least this many times the median.
const TIMES: u64 = 2;
/// It also lies this many interquartile ranges above the upper quartile, so that steps which always
/// vary have none.
const RANGES: u64 = 3;
/// The share of the run that the outliers must cost if their kernels are to blame. Those that idle
/// must cost more, since any busy host stalls now and then.
const BY_KERNELS: f64 = 0.02;
/// With fewer steady steps than this, there is no telling what is usual.
const FEWEST_STEPS: u64 = 6;

/// Takes the time that it blames on the outliers out of `case`, so that no other finding counts it.
pub fn find(case: &mut Case<'_>, has_straggler: bool) -> Option<Draft> {
    let (lane, words) = (case.losses.lane, case.words);
    let phase = case
        .losses
        .steps
        .filter(|p| p.lengths.count() >= FEWEST_STEPS)?;
    let [low, usual, high] = [25, 50, 75].map(|percent| phase.lengths.percentile(percent));
    let fence = high.saturating_add((high - low).saturating_mul(RANGES));
    let limit = fence.max(usual.saturating_mul(TIMES));
    let slowest = phase.slowest.first().filter(|step| step.length() > limit)?;
    let (mut outliers, mut cost_ns) = (0, 0.0);
    for (length, steps) in phase.lengths.histogram() {
        if length > limit {
            outliers += steps;
            cost_ns += steps as f64 * (length - usual) as f64;
        }
    }

    let idles = is_slow_by_idling(phase, slowest);
    if !idles && !is_slow_by_kernels(phase, slowest) {
        return None;
    }
    let kernel = phase.slow_kernel.filter(|_| !idles).map(|slow| slow.kernel);
    let waits_for_ranks = kernel.is_some_and(|kernel| words.role(kernel) == Role::Collective);
    // A stall that keeps coming back, or that has a remedy of its own, is left to the analysis of its
    // cause.
    let has_remedy = matches!(slowest.stall.0.cause, Cause::Allocating | Cause::Loading);
    if idles && (has_remedy || outliers > phase.slowest.len() as u64)
        || waits_for_ranks && has_straggler
    {
        return None;
    }
    let share = if idles { SIGNIFICANT } else { BY_KERNELS };
    let mut draft = Draft::new(Kind::OutlierStep, cost_ns, &case.losses, share)?;
    for step in phase.slowest.iter().filter(|step| step.length() > limit) {
        let (place, stalled) = step.stall;
        case.losses
            .excuse(place, stalled.min(step.length() - usual));
    }

    let described = describe(lane, phase, slowest, words);
    let which = match outliers {
        1 => "one step is an outlier".to_owned(),
        _ => format!("{} are outliers", count(outliers, "step")),
    };
    let what = format!(
        "{which}: {} took {} against the usual {}, because {}",
        described.name(phase.count),
        ns(slowest.length()),
        ns(usual),
        described.difference?,
    );
    (draft.time, draft.kernel) = (Some((described.at_ns, described.length_ns)), kernel);
    let flags = if idles {
        case.flags_for_the_host()
    } else {
        Vec::new()
    };
    Some(draft.says(what, "evening that out", "steps").lacking(flags))
}
