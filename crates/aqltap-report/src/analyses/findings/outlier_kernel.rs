//! A few calls of a kernel take far longer than its other calls with the same grid.

use super::Kind;
use super::draft::Draft;
use crate::analyses::losses::Losses;
use crate::analyses::words::Words;
use crate::gather::flow::Role;
use crate::gather::grids::{GridTotals, Grids, LongCall, Stage};
use crate::text::{count, duration, ns};

/// An outlier takes at least this many times the mean of the other calls, and lies this many of their
/// standard deviations above it.
const TIMES: f64 = 3.0;
const DEVIATIONS: f64 = 6.0;
/// There must be at least this many other calls for each outlier.
const OTHERS: u64 = 8;
/// The share of the run that the outliers must cost.
const SHARE: f64 = 0.02;

pub fn find(grids: &Grids, lanes: &[&Losses<'_>], words: &Words<'_>) -> Option<Draft> {
    // The time of a kernel that meets other ranks is mostly theirs.
    let computes = |grid: &&GridTotals| {
        grid.grid.is_some()
            && !matches!(
                words.role(grid.kernel as u32),
                Role::Collective | Role::Message
            )
    };
    let found = grids.all.iter().filter(computes);
    let found = found.filter_map(|grid| find_in(grid, lanes, words));
    found.max_by(|a, b| a.cost_ns.total_cmp(&b.cost_ns))
}

fn find_in(grid: &GridTotals, lanes: &[&Losses<'_>], words: &Words<'_>) -> Option<Draft> {
    let (outliers, usual_ns) = outliers(grid)?;
    let (longest, kernel) = (outliers[0], grid.kernel as u32);
    let process = longest.process as usize;
    let losses = lanes.iter().find(|losses| losses.lane.process == process)?;
    // A call that is long in every step is part of the step.
    if (losses.steps).is_some_and(|steps| 2 * outliers.len() as u64 > steps.lengths.count()) {
        return None;
    }
    let own = outliers
        .iter()
        .filter(|call| call.process == longest.process);
    let cost_ns = own.clone().map(|call| call.ns as f64 - usual_ns).sum();
    let mut draft = Draft::new(Kind::OutlierKernel, cost_ns, losses, SHARE)?;
    let at_ns = words.since_start(process, longest.start_ns);
    let what = format!(
        "the kernel {} has {}: the call at {} took {} against the usual {} for its grid",
        words.brief_kernel(kernel),
        count(own.count() as u64, "outlier"),
        ns(at_ns),
        ns(longest.ns),
        duration(usual_ns),
    );
    (draft.time, draft.kernel) = (Some((at_ns, longest.ns)), Some(kernel));
    Some(draft.says(what, "evening that out", "grids"))
}

/// Returns as many of a grid's longest calls as stand out from the others, and the others' mean.
fn outliers(grid: &GridTotals) -> Option<(&[LongCall], f64)> {
    let mut others = grid.of(&[Stage::Loose, Stage::Steady]);
    let mut found = None;
    for (count, call) in (1..).zip(grid.longest.iter().take_while(|call| call.ns > 0)) {
        others.remove(call.ns);
        let rest = others.sample();
        let limit = f64::max(
            TIMES * rest.mean_ns,
            rest.mean_ns + DEVIATIONS * rest.stddev_ns,
        );
        if call.ns as f64 > limit && rest.calls >= OTHERS * count as u64 {
            found = Some((&grid.longest[..count], rest.mean_ns));
        }
    }
    // If even the last of the calls that we remember stands out, there may be any number like it.
    found.filter(|(calls, _)| calls.len() < grid.longest.len())
}
