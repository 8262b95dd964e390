//! Decides whether the second of two runs is a regression.

use serde::Serialize;

use super::Diff;
use super::estimate::Shift;
use crate::text::{duration, shorten};

/// The chance with which noise alone may fail one of the totals, and the chance with which it may
/// fail any of the groups. The totals mostly move together, so equal runs fail about 1 time in 100.
const FALSE_ALARM: f64 = 0.004;
/// A rise that is not certain is still too large to pass if it is twice the threshold and this many
/// percent, and adds this share to the kernel time.
const LARGE_PERCENT: f64 = 10.0;
const LARGE_SHARE: f64 = 0.01;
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
    /// Something may have, by a large amount, but the runs do not prove it.
    Inconclusive,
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

/// A figure that rose by more than the threshold.
struct Rise {
    name: String,
    percent: f64,
    is_total: bool,
    /// Neither noise nor a single stall accounts for it.
    is_certain: bool,
    /// It is that of the first part of the longer run.
    is_partial: bool,
    /// It is in a figure that matters for the whole run.
    matters: bool,
}

impl Rise {
    /// `most` is the chance with which noise alone may make it certain.
    fn find(name: String, shift: Shift, limit: f64, most: f64) -> Option<Self> {
        let is_above = shift.change_percent > limit;
        let paired = (shift.paired).filter(|p| p.lasting_percent > limit && p.chance < most);
        let partial = paired.filter(|_| !is_above);
        (is_above || paired.is_some()).then(|| Self {
            name,
            percent: partial.map_or(shift.change_percent, |paired| paired.change_percent),
            is_total: true,
            is_certain: shift.chance < most || paired.is_some(),
            is_partial: partial.is_some(),
            matters: true,
        })
    }
}

/// The figures that rose by more than `limit` percent, the totals first.
fn rises(diff: &Diff, limit: f64) -> Vec<Rise> {
    let totals = diff.totals.iter();
    let totals = totals.filter_map(|t| Rise::find(t.name.to_owned(), t.shift, limit, FALSE_ALARM));
    // The more groups there are, the more of them noise would fail, so each must be the more certain.
    let shared = diff.groups.iter().filter_map(|g| Some((g, g.shift?)));
    let each = FALSE_ALARM / shared.clone().count().max(1) as f64;
    let groups = shared.filter_map(|(group, shift)| {
        Some(Rise {
            is_total: false,
            matters: group.after_ns - group.before_ns >= LARGE_SHARE * diff.before_ns as f64,
            ..Rise::find(group.name(), shift, limit, each)?
        })
    });
    totals.chain(groups).collect()
}

/// Judges a comparison by the threshold `limit`, in percent. Without one, any two runs pass that can
/// be compared. One of the second run's steps was counted as `step_size` of the first's.
pub(super) fn judge(diff: &Diff, limit: Option<f64>, step_size: f64) -> Verdict {
    if diff.kernels.iter().all(|k| k.change_percent.is_none()) {
        return Verdict {
            outcome: Outcome::Incomparable,
            reason: "the runs have no kernel in common".to_owned(),
        };
    }
    let all = rises(diff, limit.unwrap_or(0.0)).into_iter();
    let (certain, doubtful): (Vec<_>, Vec<_>) = all.partition(|rise| rise.is_certain);
    let is_large =
        |rise: &Rise, limit: f64| rise.matters && rise.percent > LARGE_PERCENT.max(2.0 * limit);
    let (mut outcome, reason) = match (limit, &certain[..], &doubtful[..]) {
        (None, [], rises) if rises.iter().any(|rise| is_large(rise, 0.0)) => (
            Outcome::Pass,
            format!(
                "no threshold was given, but B may be slower: {}",
                list(rises)
            ),
        ),
        (None, [], _) => (
            Outcome::Pass,
            "no threshold was given, and nothing rose by more than noise".to_owned(),
        ),
        (None, rises, _) => (
            Outcome::Pass,
            format!("no threshold was given, but B is slower: {}", list(rises)),
        ),
        (Some(limit), [], []) => (Outcome::Pass, format!("nothing rose by more than {limit}%")),
        (Some(limit), [], rises) => {
            let outcome = match rises.iter().any(|rise| is_large(rise, limit)) {
                true => Outcome::Inconclusive,
                false => Outcome::Pass,
            };
            let why = "noise or a single stall can account for every rise of more than";
            (outcome, format!("{why} {limit}%: {}", list(rises)))
        }
        (Some(limit), rises, _) => {
            let (rises, work) = (list(rises), more_work(diff, limit));
            (
                Outcome::Fail,
                format!("B is slower by more than {limit}%: {rises}{work}"),
            )
        }
    };
    // Kernels alone cannot tell more iterations in a step from more work in an iteration.
    let is_slower = |limit| unscaled_percent(diff) > limit;
    if outcome == Outcome::Pass && step_size > 1.0 && limit.is_some_and(is_slower) {
        outcome = Outcome::Inconclusive;
    }
    Verdict {
        outcome,
        reason: reason + &scaling(diff, step_size),
    }
}

fn unscaled_percent(diff: &Diff) -> f64 {
    100.0 * (diff.after_ns as f64 / diff.before_ns.max(1) as f64 - 1.0)
}

/// Says how the second run was brought to the first's steps, if it was.
fn scaling(diff: &Diff, step_size: f64) -> String {
    let mut text = String::new();
    if step_size != 1.0 {
        let (larger, times, smaller) = match step_size > 1.0 {
            true => ("B", step_size, "A"),
            false => ("A", 1.0 / step_size, "B"),
        };
        text += &format!("; each step of {larger} was counted as {times:.0} of {smaller}'s");
    }
    if let Some([a, b]) = diff.steps.filter(|[a, b]| a != b) {
        text += &format!(
            "; B's {b} steps were scaled to A's {a}, and its unscaled kernel time is {} ({:+.1}%)",
            duration(diff.after_ns as f64),
            unscaled_percent(diff),
        );
    }
    text
}

/// Lists some rises. The totals come first among them, and only the largest of those is named.
fn list(rises: &[Rise]) -> String {
    let (totals, groups) = rises.split_at(rises.partition_point(|rise| rise.is_total));
    let largest = |about_steps: bool| {
        let like = (totals.iter()).filter(|rise| rise.name.ends_with("step time") == about_steps);
        like.min_by(|a, b| b.percent.total_cmp(&a.percent))
    };
    let named = largest(false).into_iter().chain(largest(true));
    let named = named.chain(groups.iter().take(NAMED));
    let mut parts = Vec::from_iter(named.map(|rise| {
        let part = match rise.is_partial {
            true => " in the part that both runs have",
            false => "",
        };
        format!(
            "{:+.1}% {}{part}",
            rise.percent,
            shorten(&rise.name, NAME_WIDTH)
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
        None => ", and no steps show that B is only a longer run",
    };
    match calls {
        0 => format!("; {name} is new"),
        _ => format!(
            "; {name} is launched {} times against {calls}{hint}",
            after.calls
        ),
    }
}
