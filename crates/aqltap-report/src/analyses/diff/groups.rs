//! Pairs like with like in two runs: the calls of one kernel with one grid.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::estimate::Shift;
use super::pace::Pace;
use super::run::Run;
use crate::gather::series::Series;
use crate::summary::Sample;

/// The like calls of both runs.
#[derive(Debug, Serialize)]
pub struct Group {
    /// What its calls have in common: a text for each of the keys of the comparison.
    pub key: BTreeMap<&'static str, String>,
    /// Its calls in the first run. If both runs have some in steady steps, only those count.
    pub before: Option<Sample>,
    /// Its calls in the second run.
    pub after: Option<Sample>,
    /// If it is in both runs: how its mean time changed, or its total if the user chose the keys.
    #[serde(flatten)]
    pub shift: Option<Shift>,
    /// Its total time in the first run.
    pub before_ns: f64,
    /// Its total time in the second, had that as many steps as the first.
    pub after_ns: f64,
}

/// One group's calls in one run.
#[derive(Clone, Debug, Default)]
pub(super) struct Calls {
    series: Series,
    pub all: Sample,
    pub steady: Sample,
}

/// The calls of one kernel with one grid, in each run that has them.
pub(super) struct Pair {
    name: String,
    grid: String,
    pub sides: [Option<Calls>; 2],
}

/// Pairs the grids of two runs, or their whole kernels if one run knows no grids.
pub(super) fn pair(runs: [&Run; 2]) -> Vec<Pair> {
    let has_grids = runs.iter().all(|run| !run.grids.is_empty());
    let mut pairs = BTreeMap::new();
    for (side, run) in runs.into_iter().enumerate() {
        let mut add = |kernel: usize, grid: String, calls| {
            let kernel = &run.kernels[kernel];
            let pair = pairs.entry((kernel.key(), grid.clone())).or_insert(Pair {
                name: String::new(),
                grid,
                sides: [None, None],
            });
            (pair.name, pair.sides[side]) = (kernel.timed.name.clone(), Some(calls));
        };
        if has_grids {
            for grid in &run.grids {
                let (all, steady, series) = (grid.all, grid.steady, grid.series.clone());
                add(
                    grid.kernel,
                    grid.label(),
                    Calls {
                        series,
                        all,
                        steady,
                    },
                );
            }
            continue;
        }
        let kernels = run.kernels.iter().map(|kernel| kernel.timed.sample());
        for (index, all) in kernels.enumerate().filter(|(_, all)| all.calls > 0) {
            add(
                index,
                "any".to_owned(),
                Calls {
                    all,
                    ..Calls::default()
                },
            );
        }
    }
    // A kernel that ran untimed in one run is neither new nor gone.
    let kernels = runs.into_iter().flat_map(|run| &run.kernels);
    let untimed = kernels.filter(|kernel| kernel.timed.timed_calls() == 0);
    let untimed = BTreeSet::from_iter(untimed.map(|kernel| kernel.key()));
    pairs.retain(|(kernel, _), _| !untimed.contains(kernel));
    pairs.into_values().collect()
}

/// How much a call usually varies, as a share of its time: the median over all that have several.
pub(super) fn noise(pairs: &[Pair]) -> f64 {
    let calls = pairs.iter().flat_map(|pair| &pair.sides).flatten();
    let samples = calls.map(|calls| {
        if calls.steady.calls > 1 {
            calls.steady
        } else {
            calls.all
        }
    });
    let samples = samples.filter(|sample| sample.calls > 1);
    let mut shares = Vec::from_iter(samples.map(|s| s.stddev_ns / s.mean_ns.max(1.0)));
    shares.sort_by(f64::total_cmp);
    shares.get(shares.len() / 2).copied().unwrap_or(0.0)
}

impl Pair {
    /// Its calls, if both runs have some.
    pub(super) fn both(&self) -> Option<[&Calls; 2]> {
        Some([self.sides[0].as_ref()?, self.sides[1].as_ref()?])
    }

    /// Compares the mean time of a call.
    pub(super) fn compare(self, noise: f64, pace: Option<Pace<'_>>) -> Group {
        let is_steady = (self.both()).is_some_and(|both| both.iter().all(|c| c.steady.calls > 0));
        let chosen = |calls: &Calls| if is_steady { calls.steady } else { calls.all };
        let shift = self
            .both()
            .map(|both| Shift::of_means(both.map(chosen), Some(both.map(|c| &c.series)), noise));
        let [before, after] = self.sides.each_ref().map(|side| side.as_ref().map(chosen));
        let growing = pace.filter(|pace| !pace.is_one_off(&self));
        let added = growing.map_or(0.0, |pace| pace.added_steps() / pace.steady_steps(1));
        let [a, b] = self.sides.map(Option::unwrap_or_default);
        Group {
            key: [("kernel", self.name), ("grid", self.grid)].into(),
            before,
            after,
            shift,
            before_ns: a.all.total_ns(),
            after_ns: (b.all.total_ns() + added * b.steady.total_ns()).max(0.0),
        }
    }
}

impl Group {
    /// Names it in a few words, as in `gemm, grid 1024x1x1`.
    pub fn name(&self) -> String {
        let kernel = self.key.get("kernel").cloned();
        let others = self.key.iter().filter(|(key, _)| **key != "kernel");
        let others = others.map(|(key, text)| format!("{key} {text}"));
        Vec::from_iter(kernel.into_iter().chain(others)).join(", ")
    }
}
