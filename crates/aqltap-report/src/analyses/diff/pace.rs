//! Decides whether two runs can be compared step for step, and how their steps correspond.

use super::groups::{Calls, Pair};
use super::run::Run;
use crate::steps::{FoundBy, Steps};

/// Where kernels alone cannot tell a longer run from more launches, up to this many times the
/// launches are taken for a longer run.
const MOST_TIMES: f64 = 4.0;
/// The share of the steps' time that the kernels must have which show that steps differ in size.
const MAIN_SHARE: f64 = 0.9;

/// The steps of both runs.
#[derive(Clone, Copy)]
pub(super) struct Pace<'a> {
    pub steps: [&'a Steps; 2],
    /// How many of the first run's steps one of the second's stands for.
    pub size: f64,
}

impl<'a> Pace<'a> {
    /// Returns `None` unless both runs have steps, and a step is the same thing in both.
    pub fn find(runs: [&'a Run; 2], pairs: &[Pair]) -> Option<Self> {
        let steps = [runs[0].steps.as_ref()?, runs[1].steps.as_ref()?];
        let is_marked = steps.iter().all(|steps| steps.found_by == FoundBy::Ranges);
        let size = match is_marked {
            true => 1.0,
            false => size(steps, pairs).unwrap_or(1.0),
        };
        let pace = Self { steps, size };
        let is_doubtful = pace.lengths_differ()
            && (pace.has_same_outer_loop()
                || pace.has_same_work(pairs)
                || pace.is_more_launches(pairs));
        (!is_doubtful).then_some(pace)
    }

    /// The length of the second run, over that of the first.
    pub fn length(&self) -> f64 {
        let [a, b] = self.steps.map(|steps| steps.count.max(1) as f64);
        b * self.size / a
    }

    /// How many steps each run has, in steps of the first.
    pub fn counts(&self) -> [u64; 2] {
        let [a, b] = self.steps.map(|steps| steps.count);
        [a, (b as f64 * self.size).round() as u64]
    }

    /// How many steps the second run lacks to be as long as the first. It is negative if it is longer.
    pub fn added_steps(&self) -> f64 {
        self.steps[0].count as f64 - self.steps[1].count as f64 * self.size
    }

    /// How many steady steps a run has, in steps of the first.
    pub fn steady_steps(&self, side: usize) -> f64 {
        self.steps[side].time.calls.max(1) as f64 * [1.0, self.size][side]
    }

    /// What is called equally often in runs of different lengths does not grow with their steps.
    pub fn is_one_off(&self, pair: &Pair) -> bool {
        let is_equal = |[a, b]: [&Calls; 2]| a.all.calls == b.all.calls;
        self.size == 1.0 && self.lengths_differ() && pair.both().is_some_and(is_equal)
    }

    /// The same run may be found to have one step more or fewer.
    fn lengths_differ(&self) -> bool {
        self.added_steps().abs() > self.size.max(1.0)
    }

    /// If something comes equally often all through both runs, that is the step, and what was found
    /// are its parts.
    fn has_same_outer_loop(&self) -> bool {
        let [a, b] = self.steps.map(|steps| steps.rounds);
        a == b && a.is_some_and(|rounds| rounds as f64 * (self.length() - 1.0).abs() >= 2.0)
    }

    /// If the runs did mostly the same work in different numbers of steps, then an outer loop was
    /// found in one and an inner loop in the other.
    fn has_same_work(&self, pairs: &[Pair]) -> bool {
        let fewest = self.steps[0].time.calls.min(self.steps[1].time.calls);
        let (mut same_ns, mut all_ns) = (0.0, 0.0);
        for pair in pairs {
            let frequent = pair.sides[0]
                .as_ref()
                .filter(|a| 2 * a.steady.calls >= fewest);
            let ns = frequent.map_or(0.0, |calls| calls.steady.total_ns());
            all_ns += ns;
            same_ns += if self.is_one_off(pair) { ns } else { 0.0 };
        }
        same_ns > all_ns / 2.0
    }

    /// A loop with no loop inside it may just as well be the layers of a single step.
    fn is_more_launches(&self, pairs: &[Pair]) -> bool {
        let before = self.steps[0];
        let kinds = pairs.iter().filter_map(|pair| pair.sides[0].as_ref());
        let kinds = kinds.filter(|calls| 2 * calls.steady.calls >= before.time.calls);
        before.found_by == FoundBy::Kernels
            && self.length() > MOST_TIMES
            && before.dispatches < kinds.count() as f64 + 0.5
    }
}

/// Notices that a step of one run is several of the other's. That happens if a small kernel which
/// marks the steps comes only every few iterations. All other kernels then differ by one factor.
fn size(steps: [&Steps; 2], pairs: &[Pair]) -> Option<f64> {
    let rates = |pair: &Pair| {
        let both = pair.both()?;
        let rate = |side: usize| both[side].steady.calls as f64 / steps[side].time.calls as f64;
        let rates = [0, 1].map(rate);
        (rates.iter().all(|&rate| rate >= 0.5)).then(|| (rates, both[0].steady.total_ns()))
    };
    let all = Vec::from_iter(pairs.iter().filter_map(rates));
    let &([a, b], _) = all.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let times = (a.max(b) / a.min(b)).round();
    let size = if b > a { times } else { 1.0 / times };
    let (alike, others): (Vec<_>, Vec<_>) =
        (all.iter()).partition(|([a, b], _)| (b / a / size - 1.0).abs() < 0.1);
    // If each of them comes several times even in the smaller step, they are layers.
    let rarest = alike.iter().map(|([a, b], _)| a.min(*b)).reduce(f64::min)?;
    let [alike_ns, others_ns] = [&alike, &others].map(|part| part.iter().map(|p| p.1).sum::<f64>());
    let is_resized = (2.0..=MOST_TIMES).contains(&times)
        && alike.len() >= 2
        && others.len() <= 1
        && rarest < 1.5 * all.iter().map(|([a, b], _)| a.min(*b)).reduce(f64::min)?
        && alike_ns >= MAIN_SHARE * (alike_ns + others_ns);
    is_resized.then_some(size)
}
