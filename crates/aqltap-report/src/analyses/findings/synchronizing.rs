//! The host waits until the queue is empty, so the GPU has nothing to do until the next launch.

use super::Kind;
use super::draft::{Case, Draft, SIGNIFICANT};
use crate::gather::flow::Cause::Synchronizing;

pub fn find(case: &Case<'_>) -> Option<Draft> {
    let draft = case.draft(Kind::Synchronization, Synchronizing, SIGNIFICANT)?;
    let (place, how_often) = (case.place(Synchronizing), case.how_often(Synchronizing));
    let what = match case.call(Synchronizing) {
        Some(call) => format!("synchronising by {call}{place} drained the queue {how_often}"),
        None => format!(
            "the queue ran empty {how_often}{place}, just before a launch, so the host \
             probably synchronises with it or else launches too slowly"
        ),
    };
    let draft = draft.says(what, "launching ahead without waiting", "idle");
    Some(draft.lacking(case.flags_for_the_host()))
}
