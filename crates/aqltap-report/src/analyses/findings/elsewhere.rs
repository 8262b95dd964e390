//! The GPU had nothing to do, because the host was busy with something else.

use super::Kind;
use super::draft::{Case, Draft, SIGNIFICANT};
use crate::gather::flow::Cause::Elsewhere;

pub fn find(case: &Case<'_>) -> Option<Draft> {
    let draft = case.draft(Kind::HostElsewhere, Elsewhere, SIGNIFICANT)?;
    let named = |call| case.words.function(call).to_owned();
    let call = case.mostly(Elsewhere, |place| place.call.map(named));
    let doing = call.map_or("elsewhere".to_owned(), |call| format!("in {call}"));
    let what = format!(
        "the GPU stood idle {} while the host was {doing}{}",
        case.how_often(Elsewhere),
        case.place(Elsewhere),
    );
    // Kernels can hide only as much of the host's work as they take themselves.
    let losses = &case.losses;
    let kernel_ns = (losses.steps).map_or(losses.lane.kernel_ns as f64, |steps| {
        steps.kernel_time.sample().mean_ns * steps.count as f64
    });
    let fix = match draft.cost_ns <= kernel_ns {
        true => "doing that work while kernels run",
        false => "speeding that work up",
    };
    let draft = draft.says(what, fix, "idle");
    Some(draft.lacking(case.flags_for_the_host()))
}
