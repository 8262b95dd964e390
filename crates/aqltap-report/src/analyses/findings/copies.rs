//! Kernels wait for copies, which could run beside them.

use super::Kind;
use super::draft::{Case, Draft, SIGNIFICANT};
use crate::gather::flow::Cause::{Barrier, Copying};
use crate::text::duration;

pub fn find(case: &Case<'_>) -> Option<Draft> {
    let draft = case.draft(Kind::BlockingCopy, Copying, SIGNIFICANT)?;
    let kernel = |kernel| case.words.brief_kernel(kernel);
    let kernel = case.mostly(Copying, |place| place.kernel.map(kernel));
    let by = kernel.or_else(|| case.call(Copying));
    let what = format!(
        "kernels had to wait for a memory copy{}{}",
        by.map(|by| format!(" by {by}")).unwrap_or_default(),
        case.place(Copying),
    );
    let fix = "copying from pinned memory on another stream, while kernels run,";
    let mut flags = case.flags_for_the_host();
    flags.extend((!case.losses.lane.evidence.copies).then_some("--memory-copy-trace"));
    Some(draft.says(what, fix, "copies").lacking(flags))
}

/// If the trace has no copies, and much time was spent at barriers, says what would explain that.
pub fn doubt(case: &Case<'_>) -> Option<String> {
    let draft = case.draft(Kind::BlockingCopy, Barrier, SIGNIFICANT)?;
    (!case.losses.lane.evidence.copies).then(|| {
        format!(
            "kernels waited behind barriers for {}; `--memory-copy-trace` shows whether for copies",
            duration(draft.cost_ns)
        )
    })
}
