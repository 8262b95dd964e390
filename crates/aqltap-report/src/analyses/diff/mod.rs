//! How two runs differ, and whether the second is a regression. The fields are those of
//! `aqltap diff --json`.

mod chosen;
mod estimate;
mod gate;
mod groups;
mod pace;
mod paired;
mod run;
mod totals;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::groups::Key;
use crate::summary::Timed;
use estimate::Estimate;
pub use estimate::Shift;
pub use gate::{Outcome, Verdict};
pub use groups::Group;
use pace::Pace;
pub use run::Run;
pub use totals::Total;

/// Two runs side by side.
#[derive(Debug, Serialize)]
pub struct Diff {
    /// Whether the second run passes, and why.
    pub verdict: Verdict,
    /// The sum of all kernels' times in the first run.
    pub before_ns: u64,
    /// The sum of all kernels' times in the second run.
    pub after_ns: u64,
    /// How many steps each run has, if they are compared step for step.
    pub steps: Option<[u64; 2]>,
    /// The figures of the whole runs, with the kernel time first.
    pub totals: Vec<Total>,
    /// The names of the keys that the user chose to compare by, if any.
    pub by: Vec<&'static str>,
    /// The like calls, sorted by how much their total time changed in either direction, largest first.
    pub groups: Vec<Group>,
    /// The kernels, each with all its grids together, sorted in the same way.
    pub kernels: Vec<Change>,
    /// What makes the comparison doubtful.
    pub warnings: Vec<String>,
}

/// One kernel in both runs.
#[derive(Debug, Serialize)]
pub struct Change {
    /// Its name.
    pub name: String,
    /// Its statistics in the first run, if it ran there.
    pub before: Option<Timed>,
    /// Its statistics in the second run, if it ran there.
    pub after: Option<Timed>,
    /// The change in its mean time, as a share of the first mean, if it was timed in both runs.
    pub change_percent: Option<f64>,
    /// Half the width of that change's 95% confidence interval. It takes two calls in each run.
    pub margin_percent: Option<f64>,
}

impl Change {
    fn new(before: Option<Timed>, after: Option<Timed>) -> Self {
        let name = after.as_ref().or(before.as_ref()).map(|t| t.name.clone());
        let both = before.as_ref().zip(after.as_ref());
        let fewest = both.map_or(0, |(a, b)| a.timed_calls().min(b.timed_calls()));
        let mean = |timed: &Timed| Estimate::of_mean(timed.sample(), 0.0);
        let shift = both.map(|(a, b)| Shift::between(mean(a), mean(b)));
        Self {
            name: name.unwrap_or_default(),
            change_percent: shift.filter(|_| fewest > 0).map(|s| s.change_percent),
            margin_percent: shift.filter(|_| fewest > 1).map(|s| s.margin_percent),
            before,
            after,
        }
    }

    fn total_change_ns(&self) -> f64 {
        let total = |side: &Option<Timed>| side.as_ref().map_or(0.0, |t| t.total_ns as f64);
        total(&self.after) - total(&self.before)
    }
}

/// Compares two runs. The second fails if something got slower by more than `limit` percent, and by
/// more than noise.
///
/// With `keys`, it compares the total times of the groups that they make. Each run must then
/// [know](Run::knows) them, or have been [divided](Run::divide) by them.
pub fn compare(before: Run, after: Run, keys: &[Key], limit: Option<f64>) -> Diff {
    let runs = [&before, &after];
    let pairs = groups::pair(runs);
    let noise = groups::noise(&pairs);
    let pace = Pace::find(runs, &pairs);
    let totals = totals::compare(runs, pace, &pairs, noise);
    let steps = pace.map(|pace| pace.counts());
    let (length, step_size) = pace.map_or((1.0, 1.0), |pace| (pace.length(), pace.size));
    let mut groups = match keys {
        [] => Vec::from_iter(pairs.into_iter().map(|pair| pair.compare(noise, pace))),
        _ => chosen::compare(runs, keys, noise, length),
    };
    let weight = |group: &Group| (group.after_ns - group.before_ns).abs();
    groups.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    let mut diff = Diff {
        verdict: Verdict {
            outcome: Outcome::Pass,
            reason: String::new(),
        },
        before_ns: before.kernel_ns(),
        after_ns: after.kernel_ns(),
        steps,
        totals,
        by: keys.iter().map(|key| key.name()).collect(),
        groups,
        warnings: warnings(runs, steps.is_some()),
        kernels: kernels([before, after]),
    };
    diff.verdict = gate::judge(&diff, limit, step_size);
    diff
}

fn warnings(runs: [&Run; 2], by_step: bool) -> Vec<String> {
    let either = |test: fn(&Run) -> bool| runs.into_iter().any(test);
    let all = [
        (
            runs[0].modelled_times != runs[1].modelled_times,
            "only one of the runs has modelled times",
        ),
        (
            either(Run::lost_anything),
            "records were lost, so calls and totals are too low",
        ),
        (
            either(|run| run.untimed > 0),
            "some dispatches were not timed, so totals are too low",
        ),
        (
            either(Run::is_unfinished),
            "a process is still running, or was cut short",
        ),
        (
            !by_step && either(|run| run.steps.is_some()),
            "the same steps were not found in both runs, so they are compared whole",
        ),
    ];
    let own = all
        .into_iter()
        .filter(|&(is, _)| is)
        .map(|(_, text)| text.to_owned());
    let of_keys = BTreeSet::from_iter(runs.into_iter().flat_map(Run::warnings).cloned());
    own.chain(of_keys).collect()
}

fn kernels(runs: [Run; 2]) -> Vec<Change> {
    let mut pairs = BTreeMap::<_, [Option<Timed>; 2]>::new();
    for (side, run) in runs.into_iter().enumerate() {
        for kernel in run.kernels {
            let key = kernel.key();
            pairs.entry(key).or_default()[side] = Some(kernel.timed);
        }
    }
    let changes = pairs.into_values().map(|[a, b]| Change::new(a, b));
    let mut kernels: Vec<_> = changes.collect();
    kernels.sort_by(|a, b| (b.total_change_ns().abs()).total_cmp(&a.total_change_ns().abs()));
    kernels
}
