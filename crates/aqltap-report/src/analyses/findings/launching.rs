//! The host cannot launch kernels as fast as the GPU runs them.

use super::Kind;
use super::draft::{Case, Draft, SIGNIFICANT};
use crate::gather::flow::Cause::Launching;
use crate::text::duration;

pub fn find(case: &Case<'_>) -> Option<Draft> {
    let draft = case.draft(Kind::LaunchBound, Launching, SIGNIFICANT)?;
    let what = format!(
        "the host cannot launch kernels fast enough{}: the GPU ran out of them {}, for {} each time",
        case.place(Launching),
        case.how_often(Launching),
        duration(case.losses.each_ns(Launching)),
    );
    let is_graph = (case.losses.steps).is_some_and(|steps| steps.cutter.is_graph);
    let fix = match is_graph {
        true => "a larger graph or fewer, larger kernels",
        false => "launching them as a graph",
    };
    Some(
        draft
            .says(what, fix, "idle")
            .lacking(case.flags_for_the_host()),
    )
}
