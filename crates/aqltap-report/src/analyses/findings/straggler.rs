//! One rank or a few keep arriving last at collectives, and the others wait.

use super::Kind;
use super::draft::Draft;
use crate::analyses::losses::Losses;
use crate::analyses::ranks::{Latest, Spent};
use crate::text::{count, duration};

/// The share of the run that the rank's lateness must have.
const SHARE: f64 = 0.05;
/// The lateness must be this many times what chance would give, unless it has `PLAIN` of the run.
const CERTAIN: f64 = 4.5;
const PLAIN: f64 = 0.25;
/// The most ranks that are named.
const NAMED: usize = 8;

/// `losses` are those of the latest rank.
pub fn find(latest: &Latest, losses: &Losses<'_>) -> Option<Draft> {
    let share = if latest.certainty >= CERTAIN {
        SHARE
    } else {
        PLAIN
    };
    let mut draft = Draft::new(Kind::Straggler, latest.cost_ns, losses, share)?;
    draft.rank = Some(latest.rank);
    let extra = latest.extra.as_ref();
    let is_alone = latest.late_ranks.len() == 1;
    let why = match extra.filter(|(_, ns)| *ns >= latest.cost_ns / 4.0) {
        Some((spent, ns)) => {
            let place = match spent {
                Spent::Kernel(name) => format!("in the kernel {name}"),
                Spent::Idle(Some(inside)) => format!("on the host, {inside}"),
                Spent::Idle(None) => "on the host".to_owned(),
            };
            let who = match is_alone {
                true => ", having".to_owned(),
                false => format!(", and rank {}", latest.rank),
            };
            format!("{who} spent {} more than the others {place}", duration(*ns))
        }
        None => String::new(),
    };
    let (who, fix) = match is_alone {
        true => (
            format!("rank {} is the straggler: it", latest.rank),
            "bringing it level",
        ),
        false => (
            format!("ranks {} are the stragglers: one of them", list(latest)),
            "bringing them level",
        ),
    };
    let all = count(latest.matched as u64, "collective");
    let what = format!("{who} arrived last at {} of {all}{why}", latest.last);
    let flags = match extra {
        Some((Spent::Idle(None), _)) if !losses.lane.evidence.ranges => vec!["--marker-trace"],
        _ => Vec::new(),
    };
    Some(draft.says(what, fix, "ranks").lacking(flags))
}

/// Lists the late ranks, as in `2, 3 and 7`.
fn list(latest: &Latest) -> String {
    let ranks = latest.late_ranks.iter().take(NAMED);
    let mut names = Vec::from_iter(ranks.map(|(rank, _)| rank.to_string()));
    let last = match latest.late_ranks.len() - names.len() {
        0 => names.pop().unwrap_or_default(),
        more => format!("{more} more"),
    };
    format!("{} and {last}", names.join(", "))
}
