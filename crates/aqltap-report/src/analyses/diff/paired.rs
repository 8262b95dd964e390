//! Compares each stretch of one run with the same stretch of the other.
//!
//! What a program does in both runs, such as growing or saving every tenth step, cancels out. The
//! noise is measured in ways that a slower second run does not enlarge.

use super::estimate::{Estimate, Shift};
use crate::gather::series::Series;

/// With fewer pairs than this, they say too little about the noise.
const FEWEST: usize = 6;
/// The time by which a stretch exceeds the median one is taken to vary by this share in each run. Such
/// stretches are often too few to measure that.
const RARE_NOISE: f64 = 0.1;

/// How the stretches that both runs have changed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Paired {
    pub change_percent: f64,
    pub margin_percent: f64,
    /// The change without the stretch that rose most, since any machine stalls once in a while.
    pub lasting_percent: f64,
    /// The chance that noise alone gives that change.
    pub chance: f64,
    /// The pairs cover all of both runs.
    pub is_whole: bool,
}

/// Returns `None` if the runs have too few stretches in common.
pub(super) fn compare(series @ [a, b]: [&Series; 2]) -> Option<Paired> {
    let (stretch, is_whole) = (a.stretch.max(b.stretch), a.count == b.count);
    let common = match is_whole {
        true => usize::MAX,
        false => a.count.min(b.count).checked_div(stretch)? as usize,
    };
    let [before, after] = series.map(|own| {
        let merged = stretch.checked_div(own.stretch)? as usize;
        let sum = |sums: &[u64]| sums.iter().map(|&ns| ns as f64).sum::<f64>().max(1.0);
        Some(own.sums_ns.chunks(merged).take(common).map(sum))
    });
    let mut pairs = Vec::from_iter(before?.zip(after?));
    if pairs.len() < FEWEST {
        return None;
    }
    pairs.sort_by(|(a, b), (c, d)| (b - a).total_cmp(&(d - c)));
    let noise = noise(&pairs);
    let (all, lasting) = (
        shift(&pairs, noise),
        shift(&pairs[..pairs.len() - 1], noise),
    );
    Some(Paired {
        change_percent: all.change_percent,
        margin_percent: all.margin_percent,
        lasting_percent: lasting.change_percent,
        chance: lasting.chance,
        is_whole,
    })
}

/// The deviation of the pairs' ratios, by Rousseeuw and Croux's Qn. That looks only at the ratios
/// which lie close together, so it holds however many of the stretches got slower.
fn noise(pairs: &[(f64, f64)]) -> f64 {
    const NORMAL: f64 = 2.22;
    let ratios = Vec::from_iter(pairs.iter().map(|(a, b)| (b / a).ln()));
    let mut distances = Vec::new();
    for (n, ratio) in ratios.iter().enumerate() {
        distances.extend(ratios[..n].iter().map(|other| (ratio - other).abs()));
    }
    let half = ratios.len() / 2 + 1;
    let place = half * (half - 1) / 2 - 1;
    NORMAL * *distances.select_nth_unstable_by(place, f64::total_cmp).1
}

fn shift(pairs: &[(f64, f64)], noise: f64) -> Shift {
    let usual = median(pairs.iter().map(|&(a, _)| a));
    let speed_up = median(pairs.iter().map(|(a, b)| b / a)).min(1.0);
    let sum = |term: &dyn Fn(f64, f64) -> f64| pairs.iter().map(|&(a, b)| term(a, b)).sum::<f64>();
    let steady = sum(&|a, _| (noise * a).powi(2));
    // The first run's own stalls show how much chance can add to the second.
    let stalls = 2.0 * sum(&|a, b| (a * speed_up - b).max(0.0).powi(2));
    let rare = 2.0 * sum(&|a, _| (RARE_NOISE * (a - usual).max(0.0)).powi(2));
    let estimate = |ns, variance| Estimate {
        ns,
        variance,
        freedom: pairs.len() as f64 - 1.0,
    };
    Shift::between(
        estimate(sum(&|a, _| a), steady.max(stalls) + rare),
        estimate(sum(&|_, b| b), 0.0),
    )
}

fn median(all: impl Iterator<Item = f64>) -> f64 {
    let mut all = Vec::from_iter(all);
    let middle = all.len() / 2;
    *all.select_nth_unstable_by(middle, f64::total_cmp).1
}
