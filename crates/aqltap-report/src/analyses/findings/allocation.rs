//! Steady steps allocate memory or load code, which belongs before them.

use super::Kind;
use super::draft::{Case, Draft, SIGNIFICANT};
use crate::gather::flow::Cause;

/// The share of the steady steps' time that is worth a finding. It is small, since the fix is easy.
const IN_STEPS: f64 = 0.02;
/// In a run without steps, this many times show that it is not just set-up.
const OFTEN: u64 = 16;

pub fn find(case: &Case<'_>) -> Option<Draft> {
    let (doing, fix) = ("allocated or freed memory", "reusing the memory");
    find_cause(case, Kind::Allocation, Cause::Allocating, doing, fix)
}

pub fn find_loading(case: &Case<'_>) -> Option<Draft> {
    let (doing, fix) = ("loaded code", "loading it beforehand");
    find_cause(case, Kind::CodeLoading, Cause::Loading, doing, fix)
}

fn find_cause(
    case: &Case<'_>,
    kind: Kind,
    cause: Cause,
    doing: &str,
    fix: &'static str,
) -> Option<Draft> {
    let (share, when) = match case.losses.steps {
        Some(_) => (IN_STEPS, " in steady steps"),
        None if case.losses.count(cause) >= OFTEN => (SIGNIFICANT, ""),
        None => return None,
    };
    let draft = case.draft(kind, cause, share)?;
    let what = format!(
        "the GPU stood idle{when} while the host {doing}{}{}",
        case.call(cause)
            .map(|call| format!(" in {call}"))
            .unwrap_or_default(),
        case.place(cause),
    );
    Some(
        draft
            .says(what, fix, "idle")
            .lacking(case.flags_for_the_host()),
    )
}
