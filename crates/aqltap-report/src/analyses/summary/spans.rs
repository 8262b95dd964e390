//! Says which part of a run a summary covers, and gives the totals of the whole where a size limit
//! has kept only its end.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use aqltap_trace::model::Summary;
use aqltap_trace::read::Trace;
use serde::Serialize;

use super::Report;
use crate::gather::machines::Clocks;
use crate::gather::names::Naming;

/// A span of time, counted from the start of the first trace.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs)]
pub struct Span {
    pub from_ns: u64,
    pub to_ns: u64,
}

/// The totals of all dispatches, whether or not their records are left.
#[derive(Debug, Default, Serialize)]
#[allow(missing_docs)]
pub struct SinceStart {
    pub dispatches: u64,
    pub kernel_ns: u64,
    /// The kernels, sorted by total time, largest first.
    pub kernels: Vec<KernelSinceStart>,
}

/// One kernel's totals.
#[derive(Debug, Default, Serialize)]
#[allow(missing_docs)]
pub struct KernelSinceStart {
    pub name: String,
    pub calls: u64,
    pub total_ns: u64,
}

/// Takes one process into the report's window and kept span.
pub fn include(report: &mut Report, summary: &Summary, clocks: &Clocks) {
    let at = |ns| clocks.since_start(&summary.definitions.process, ns);
    let asked = summary.window.as_ref();
    let end_ns = at(asked.map_or(u64::MAX, |it| *it.end()).min(summary.as_of_ns));
    let starts = [asked.map(|it| *it.start()), summary.kept_from_ns];
    for (span, from_ns) in [&mut report.window, &mut report.kept]
        .into_iter()
        .zip(starts)
    {
        if let Some(from_ns) = from_ns.map(at) {
            let (from_ns, to_ns) = span.map_or((from_ns, end_ns), |it| {
                (it.from_ns.max(from_ns), it.to_ns.max(end_ns))
            });
            let to_ns = to_ns.max(from_ns);
            *span = Some(Span { from_ns, to_ns });
        }
    }
}

/// It is `None` if nothing was overwritten, or if a trace is too old to have totals.
pub fn since_start(report: &Report, traces: &[Trace], naming: Naming) -> Option<SinceStart> {
    if report.ledger.overwritten == 0 {
        return None;
    }
    let (mut all, mut kernels) = (SinceStart::default(), BTreeMap::new());
    for totals in traces.iter().filter_map(|trace| trace.totals().ok()) {
        for it in totals
            .kernels
            .iter()
            .chain([&totals.other])
            .filter(|it| it.calls > 0)
        {
            let sum = kernels.entry((it.name.clone(), it.tool_use.clone()));
            let sum = sum.or_insert_with(|| KernelSinceStart {
                name: naming.of_totals(it),
                ..KernelSinceStart::default()
            });
            sum.calls = sum.calls.saturating_add(it.calls);
            sum.total_ns = sum.total_ns.saturating_add(it.total_ns);
            all.dispatches = all.dispatches.saturating_add(it.calls);
            all.kernel_ns = all.kernel_ns.saturating_add(it.total_ns);
        }
    }
    all.kernels.extend(kernels.into_values());
    all.kernels.sort_by_key(|it| Reverse(it.total_ns));
    (all.dispatches > report.ledger.recorded).then_some(all)
}
