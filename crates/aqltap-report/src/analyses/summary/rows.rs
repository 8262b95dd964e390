//! Makes the summary's rows for grids, marker ranges and ranks.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Grid, Range, RangeGroup, Rank, Report};
use crate::gather::grids::{GridTotals, Grids, Stage};
use crate::gather::range_totals::{RangeSums, RangeTotals};

/// `names` has the index of the name of each of the report's kernels.
pub fn grids(grids: &Grids, names: &[usize]) -> Vec<Grid> {
    let places: FxHashMap<_, _> = names.iter().zip(0..).collect();
    let row = |totals: &GridTotals| {
        Some(Grid {
            kernel: *places.get(&totals.kernel)?,
            grid: totals.grid,
            workgroups: totals.grid.map(|_| totals.workgroups),
            all: (totals.of(&[Stage::Cold, Stage::Loose, Stage::Steady])).sample(),
            steady: totals.of(&[Stage::Steady]).sample(),
            max_ns: totals.longest[0].ns,
            series: totals.series.clone(),
        })
    };
    let mut rows: Vec<_> = grids.all.iter().filter_map(row).collect();
    rows.sort_by(|a, b| b.all.total_ns().total_cmp(&a.all.total_ns()));
    rows
}

pub fn ranges(totals: &RangeTotals) -> (Vec<Range>, Vec<RangeGroup>) {
    let row = |name: String, RangeSums { on_host, on_gpu }| {
        (on_host.count + on_gpu.count > 0).then_some(Range {
            name,
            calls: on_host.count,
            host_ns: on_host.ns,
            dispatches: on_gpu.count,
            gpu_ns: on_gpu.ns,
        })
    };
    let order = |range: &Range| Reverse((range.gpu_ns, range.host_ns));
    let (by_name, by_label) = totals.sums();
    let named = totals.names.names().iter().zip(by_name);
    let mut ranges = Vec::from_iter(named.filter_map(|(name, sums)| row(name.to_string(), sums)));
    ranges.sort_by_key(order);

    let group = |(label, sums)| {
        let lengths = totals.lengths.get(&label)?;
        Some(RangeGroup {
            totals: row(totals.families.name(label)?, sums)?,
            p50_ns: lengths.percentile(50),
            p99_ns: lengths.percentile(99),
            max_ns: lengths.max(),
        })
    };
    let by_label = BTreeMap::from_iter(by_label);
    let mut groups: Vec<_> = by_label.into_iter().filter_map(group).collect();
    groups.sort_by_key(|group| order(&group.totals));
    (ranges, groups)
}

pub fn ranks(report: &Report) -> Vec<Rank> {
    let mut ranks = BTreeMap::<u32, Rank>::new();
    for process in &report.processes {
        if let Some(rank) = process.rank {
            let row = ranks.entry(rank).or_default();
            row.rank = rank;
            row.processes += 1;
            row.dispatches = row.dispatches.saturating_add(process.ledger.recorded);
            row.kernel_ns = row.kernel_ns.saturating_add(process.kernel_ns);
        }
    }
    ranks.into_values().collect()
}
