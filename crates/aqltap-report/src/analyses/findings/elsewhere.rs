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
    let draft = draft.says(what, "doing that work while kernels run", "idle");
    Some(draft.lacking(case.flags_for_the_host()))
}
