//! Tables that put together the times of several kinds of record, which rocprofv3 calls domains.

use std::cmp::Reverse;
use std::fmt;

use super::summary::SummaryWriter;

/// The domains that a summary has, under rocprofv3's names.
pub const SUMMARY_DOMAINS: [&str; 5] = [HSA, HIP, MARKERS, KERNELS, COPIES];
const HSA: &str = "HSA_API";
const HIP: &str = "HIP_API";
const MARKERS: &str = "MARKER_API";
const KERNELS: &str = "KERNEL_DISPATCH";
const COPIES: &str = "MEMORY_COPY";

struct Row<'a> {
    domain: &'static str,
    name: &'a str,
    calls: u64,
    timed_calls: u64,
    total_ns: u64,
    max_ns: u64,
}

fn domain_of_function(name: &str) -> &'static str {
    match name {
        _ if name.starts_with("hsa_") => HSA,
        _ if name.starts_with("roctx") => MARKERS,
        _ => HIP,
    }
}

impl SummaryWriter<'_, '_> {
    /// Writes one table with the rows of all of `domains`, whose shares are of their sum.
    pub fn domains(&mut self, domains: &[&str]) -> fmt::Result {
        let report = self.report;
        let kernels = report.kernels.iter().map(|it| (KERNELS, &it.timed));
        let copies = report.copies.iter().map(|it| (COPIES, &it.timed));
        let calls = (report.apis.iter()).map(|it| (domain_of_function(&it.name), it));
        let timed = kernels.chain(copies).chain(calls).map(|(domain, it)| Row {
            domain,
            name: &it.name,
            calls: it.calls,
            timed_calls: it.timed_calls(),
            total_ns: it.total_ns,
            max_ns: it.max_ns,
        });
        let ranges = report.range_groups.iter().map(|group| Row {
            domain: MARKERS,
            name: &group.totals.name,
            calls: group.totals.calls,
            timed_calls: group.totals.calls,
            total_ns: group.totals.host_ns,
            max_ns: group.max_ns,
        });
        let mut rows = Vec::from_iter(timed.chain(ranges));
        rows.retain(|row| domains.contains(&row.domain));
        rows.sort_by_key(|row| Reverse(row.total_ns));

        let whole: f64 = rows.iter().map(|row| row.total_ns as f64).sum();
        let unit = self.unit;
        let cells = rows.iter().map(|row| {
            let total = row.total_ns as f64;
            let figures = [
                unit.duration(total),
                unit.duration(total / row.timed_calls as f64),
                unit.ns(row.max_ns),
                format!("{:.1}%", 100.0 * total / whole.max(1.0)),
            ];
            let figures = figures.map(|text| match row.timed_calls {
                0 => "-".to_owned(),
                _ => text,
            });
            let cells = [row.calls.to_string()].into_iter().chain(figures);
            cells
                .chain([row.domain, row.name].map(str::to_owned))
                .collect()
        });
        let heading = ["calls", "total", "mean", "max", "share", "domain", "name"];
        self.table(&domains.join(" + "), &heading, cells)
    }
}
