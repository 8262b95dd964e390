//! Decides whether the second of two runs is a regression.

use serde::Serialize;

use super::Diff;
use super::estimate::Shift;
use crate::text::shorten;

/// The chance with which noise alone may fail one of the totals, and the chance with which it may
/// fail any of the groups. The totals mostly move together, so equal runs fail about 1 time in 100.
const FALSE_ALARM: f64 = 0.004;
/// The most regressions that the reason names.
const NAMED: usize = 3;
/// The most characters of a group's name in the reason.
const NAME_WIDTH: usize = 120;

/// How a comparison ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Nothing got slower by more than the threshold.
    Pass,
    /// Something did.
    Fail,
    /// The runs have nothing in common.
    Incomparable,
}

/// The outcome of a comparison, and the reason for it.
#[derive(Debug, Serialize)]
pub struct Verdict {
    /// The outcome.
    pub outcome: Outcome,
    /// Why, as part of a sentence.
    pub reason: String,
}

/// Judges a comparison by the threshold `limit`, in percent. Without one, any two runs pass that can
/// be compared.
pub(super) fn judge(diff: &Diff, limit: Option<f64>) -> Verdict {
    let verdict = |outcome, reason| Verdict { outcome, reason };
    if diff.kernels.iter().all(|k| k.change_percent.is_none()) {
        let reason = "the runs have no kernel in common".to_owned();
        return verdict(Outcome::Incomparable, reason);
    }
    // The more groups there are, the more of them noise would fail, so each must be the more certain.
    let paired = diff.groups.iter().filter_map(|g| Some((g, g.shift?)));
    let each = FALSE_ALARM / paired.clone().count().max(1) as f64;
    let groups = paired.map(|(group, shift)| (group.name(), shift, each));
    let totals = (diff.totals.iter()).map(|t| (t.name.to_owned(), t.shift, FALSE_ALARM));
    let above = totals
        .chain(groups)
        .filter(|(_, shift, _)| shift.change_percent > limit.unwrap_or(0.0));
    let (certain, doubtful): (Vec<_>, Vec<_>) =
        above.partition(|(_, shift, most)| shift.chance < *most);

    let Some(limit) = limit else {
        let reason = match &certain[..] {
            [] => "no threshold was given, and nothing rose by more than noise".to_owned(),
            rises => format!(
                "no threshold was given, but B is slower: {}",
                list(rises, diff)
            ),
        };
        return verdict(Outcome::Pass, reason);
    };
    match (&certain[..], &doubtful[..]) {
        ([], []) => verdict(Outcome::Pass, format!("nothing rose by more than {limit}%")),
        ([], rises) => {
            let rises = list(rises, diff);
            let reason = format!("noise can account for every rise of more than {limit}%: {rises}");
            verdict(Outcome::Pass, reason)
        }
        (rises, _) => {
            let (rises, work) = (list(rises, diff), more_work(diff, limit));
            verdict(
                Outcome::Fail,
                format!("B is slower by more than {limit}%: {rises}{work}"),
            )
        }
    }
}

/// Lists some rises. The totals come first among them, and only the largest of those is named.
fn list(rises: &[(String, Shift, f64)], diff: &Diff) -> String {
    let is_total = |name: &str| diff.totals.iter().any(|total| total.name == name);
    let (totals, groups) = rises.split_at(rises.partition_point(|(name, ..)| is_total(name)));
    let largest = |about_steps: bool| {
        let like = totals
            .iter()
            .filter(|(name, ..)| name.ends_with("step time") == about_steps);
        like.min_by(|a, b| b.1.change_percent.total_cmp(&a.1.change_percent))
    };
    let named = largest(false).into_iter().chain(largest(true));
    let named = named.chain(groups.iter().take(NAMED));
    let mut parts = Vec::from_iter(named.map(|(name, shift, _)| {
        format!(
            "{:+.1}% {}",
            shift.change_percent,
            shorten(name, NAME_WIDTH)
        )
    }));
    if let more @ 1.. = groups.len().saturating_sub(NAMED) {
        parts.push(format!("and {more} more"));
    }
    parts.join("; ")
}

/// If the kernel time rose mostly because a kernel is new or is launched more often, says so.
fn more_work(diff: &Diff, limit: f64) -> String {
    let total = &diff.totals[0];
    let length = diff.steps.map_or(1.0, |[a, b]| b as f64 / a.max(1) as f64);
    let added = diff.kernels.iter().filter_map(|kernel| {
        let after = kernel.after.as_ref()?;
        let calls = kernel.before.as_ref().map_or(0, |before| before.calls);
        let ns = (after.calls as f64 / length - calls as f64) * after.mean_ns;
        Some((ns, calls, after))
    });
    let most = added.max_by(|a, b| a.0.total_cmp(&b.0));
    let matters =
        |ns| total.shift.change_percent > limit && ns > (total.after_ns - total.before_ns) / 2.0;
    let Some((_, calls, after)) = most.filter(|&(ns, ..)| matters(ns)) else {
        return String::new();
    };
    let name = shorten(&after.name, NAME_WIDTH);
    let hint = match diff.steps {
        Some(_) => "",
        None => ", and no steps were found to allow for a longer run",
    };
    match calls {
        0 => format!("; {name} is new"),
        _ => format!(
            "; {name} is launched {} times against {calls}{hint}",
            after.calls
        ),
    }
}
