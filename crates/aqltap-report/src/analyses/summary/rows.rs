//! Makes the summary's rows for grids, marker ranges, ranks and tools.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Action, Annotations, Grid, Range, RangeGroup, Rank, Report, ToolAction};
use crate::gather::grids::{GridTotals, Grids, Stage};
use crate::gather::range_totals::{RangeSums, RangeTotals};
use crate::gather::totals::Totals;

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

pub fn tools(totals: &Totals) -> (Vec<ToolAction>, Vec<Annotations>) {
    let (mut actions, mut annotations) = (Vec::new(), Vec::new());
    for ((action, name, key), figures) in &totals.tools.0 {
        let kernel = name.map(|name| totals.names.all()[name].shown.clone());
        let (min, max) = figures.extremes.unwrap_or_default();
        match *action {
            Action::Annotated => annotations.push(Annotations {
                key: key.clone(),
                kernel,
                count: figures.count,
                min,
                mean: figures.sum as f64 / figures.count as f64,
                max,
            }),
            action => actions.push(ToolAction {
                action,
                kernel,
                packets: figures.count,
                total_ns: figures.sum.try_into().unwrap_or(u64::MAX),
            }),
        }
    }
    actions.sort_by_key(|it| (it.action, Reverse((it.total_ns, it.packets))));
    (actions, annotations)
}
