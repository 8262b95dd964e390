//! One rank keeps arriving last at collectives, and the others wait for it.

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
    let why = match extra.filter(|(_, ns)| *ns >= latest.cost_ns / 4.0) {
        Some((spent, ns)) => {
            let place = match spent {
                Spent::Kernel(name) => format!("in the kernel {name}"),
                Spent::Idle(Some(inside)) => format!("on the host, {inside}"),
                Spent::Idle(None) => "on the host".to_owned(),
            };
            format!(
                ", having spent {} more than the others {place}",
                duration(*ns)
            )
        }
        None => String::new(),
    };
    let what = format!(
        "rank {} is the straggler: it arrived last at {} of {}{why}",
        latest.rank,
        latest.arrivals.last,
        count(latest.arrivals.matched, "collective"),
    );
    let flags = match extra {
        Some((Spent::Idle(None), _)) if !losses.lane.evidence.ranges => vec!["--marker-trace"],
        _ => Vec::new(),
    };
    Some(
        draft
            .says(what, "bringing it level", "ranks")
            .lacking(flags),
    )
}
