//! Turns the summary's rows into the page's tables, in the shape of `Table` in `data.js`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::embed::{sentence, text};
use super::places::{MAX_GAPS, Place};
use crate::gather::machines::{describe, rank_or_pid};
use crate::gather::tools::NO_KERNEL;
use crate::gather::totals::Sum;
use crate::idle::{Idle, Share};
use crate::memory::Holding;
use crate::summary::{Report, Timed};

/// The most rows of a table, and the most kernels' shares that all the ranges have together.
const MAX_ROWS: usize = 200;
const MAX_SHARES: usize = 30_000;

/// A table of one of the page's sections. Each of `columns` is a heading, a colon and a unit.
fn table(id: (&str, &str), title: &str, columns: &str, rows: impl Iterator<Item = Value>) -> Value {
    let mut rows = rows.fuse();
    let shown = Vec::from_iter(rows.by_ref().take(MAX_ROWS));
    let columns = columns.split(", ").filter_map(|it| it.split_once(':'));
    json!({
        "section": id.0,
        "id": id.1,
        "title": title,
        "columns": Vec::from_iter(columns),
        "rows": shown,
        "omitted": rows.count(),
    })
}

fn cells(cells: Value) -> Value {
    json!({ "cells": cells })
}

fn maybe(name: &Option<String>) -> String {
    text(name.as_deref().unwrap_or_default())
}

/// All tables but those of the kernels and the queues, which the page makes itself. `by_range` has each
/// kernel's calls in each range. The second result says whether any of those had to be left out.
pub fn all(report: &Report, by_range: &BTreeMap<String, BTreeMap<u32, Sum>>) -> (Vec<Value>, bool) {
    let (ranges, is_cut) = ranges(report, by_range);
    let mut all = vec![grids(report), gpus(report), gaps(report), ranges];
    all.extend(steps(report).into_iter().flatten());
    all.extend(waits(report));
    all.extend(calls_and_copies(report));
    all.extend(memory(report));
    all.extend(ranks(report));
    all.extend(tools(report));
    (all, is_cut)
}

fn steps(report: &Report) -> Option<[Value; 2]> {
    let it = report.steps.as_ref()?;
    let usual = cells(json!([
        it.count,
        it.p50_ns,
        it.p99_ns,
        it.max_ns,
        it.time.mean_ns,
        it.busy_ns,
        it.idle_ns,
        it.dispatches
    ]));
    let slowest = it.slowest.iter().map(|step| {
        let how = step.difference.as_deref().unwrap_or_default();
        json!({
            "cells": [
                step.length_ns, step.idle_ns, step.dispatches, step.length_ns - step.idle_ns,
                step.at_ns, text(&step.name(it.count)), sentence(how),
            ],
            "place": Place::of_step(step),
            "process": it.process,
        })
    });
    Some([
        table(
            ("steps", "usual"),
            &sentence(&report.title_of(it)),
            "steps:count, p50:ns, p99:ns, max:ns, mean:ns, busy:ns, idle:ns, kernels:count",
            [usual].into_iter(),
        ),
        table(
            ("steps", "slowest"),
            "Slowest steps",
            "time:ns, idle:ns, kernels:calls, busy:kernelNs, at:instant, step:word, how it differs:prose",
            slowest,
        ),
    ])
}

fn grids(report: &Report) -> Value {
    let rows = report.grids.iter().map(|grid| {
        let (all, name) = (grid.all, &report.kernels[grid.kernel].timed.name);
        json!({
            "cells": [all.calls, all.total_ns().round(), all.mean_ns.round(), grid.workgroups, grid.label(), text(name)],
            "kernels": [grid.kernel],
        })
    });
    let columns =
        "calls:count, total:ns, mean:ns, workgroups:count, grid in work-items:word, kernel:text";
    table(("grids", "grids"), "", columns, rows)
}

fn gpus(report: &Report) -> Value {
    let rows = report.gpus.iter().enumerate().map(|(index, gpu)| {
        let [host, barrier, throttled, queued] = gpu.idle.causes.parts();
        let name = text(&format!("{}: {} at {}", gpu.label, gpu.name, gpu.pci));
        json!({
            "cells": [
                gpu.dispatches, gpu.busy_ns, host, barrier, throttled, queued,
                [gpu.busy_ns, host, barrier, throttled, queued], name,
            ],
            "gpu": index,
        })
    });
    let columns = "dispatches:calls, busy:kernelNs, host:ns, barrier:ns, throttled:ns, queued:ns, \
        shares:states, GPU:text";
    table(("idle", "gpus"), "", columns, rows)
}

fn gaps(report: &Report) -> Value {
    let names = report.kernels.iter().map(|kernel| &*kernel.timed.name);
    let numbers: HashMap<_, _> = names.enumerate().rev().map(|(n, it)| (it, n)).collect();
    let rows = report.largest_gaps().take(MAX_GAPS).map(|(gpu, gap)| {
        let around = [&gap.before, &gap.after];
        let kernels = around.iter().filter_map(|name| numbers.get(name.as_str()));
        json!({
            "cells": [
                gap.length_ns, gap.at_ns, gap.cause, text(&gpu.label), text(&gap.before), text(&gap.after),
                maybe(&gap.during.call), maybe(&gap.during.range), maybe(&gap.during.caller),
            ],
            "place": Place::of_gap(gap),
            "kernels": Vec::from_iter(kernels),
        })
    });
    let columns = "length:ns, at:instant, cause:word, GPU:word, kernel before:text, \
        kernel after:text, in call:text, in range:text, next caller:text";
    table(("idle", "gaps"), "Largest gaps", columns, rows)
}

fn waits(report: &Report) -> [Value; 3] {
    let by = |topic: &str, shares: fn(&Idle) -> &Vec<Share>| {
        let rows = report.waits(shares).into_iter().map(|(gpu, share)| {
            let name = text(share.name.as_deref().unwrap_or("(none)"));
            cells(json!([share.total_ns, text(&gpu.label), name]))
        });
        let title = format!("Waits for the host, by {topic}");
        let columns = format!("time:ns, GPU:word, {topic}:text");
        table(("idle", topic), &title, &columns, rows)
    };
    [
        by("call", |idle| &idle.by_call),
        by("range", |idle| &idle.by_range),
        by("caller", |idle| &idle.by_caller),
    ]
}

fn ranges(report: &Report, by_range: &BTreeMap<String, BTreeMap<u32, Sum>>) -> (Value, bool) {
    let (mut room, mut is_cut) = (MAX_SHARES, false);
    let rows = report.range_groups.iter().enumerate().map(|(row, group)| {
        let range = &group.totals;
        let kernels = by_range.get(&range.name).filter(|_| row < MAX_ROWS);
        let kernels = Vec::from_iter(kernels.into_iter().flatten());
        is_cut |= kernels.len() > room;
        let shares = kernels.into_iter().take(room);
        let shares = Vec::from_iter(shares.map(|(&kernel, sum)| (kernel, sum.count, sum.ns)));
        room -= shares.len();
        json!({
            "cells": [
                range.calls, range.host_ns, group.p50_ns, group.p99_ns, group.max_ns,
                range.dispatches, range.gpu_ns, text(&range.name),
            ],
            "shares": shares,
        })
    });
    let columns = "calls:count, host time:ns, p50:ns, p99:ns, max:ns, dispatches:calls, \
        GPU time:kernelNs, range:text";
    (table(("ranges", "ranges"), "", columns, rows), is_cut)
}

fn calls_and_copies(report: &Report) -> [Value; 2] {
    const TIMED: &str = "calls:count, total:ns, mean:ns, p50:ns, p99:ns, max:ns, share:percent";
    let timed = |it: &Timed, more: Option<u64>| {
        let times = [it.total_ns, it.mean_ns as u64, it.p50_ns, it.p99_ns];
        let numbers = [it.calls].into_iter().chain(times).chain([it.max_ns]);
        let figures = numbers.map(Value::from).chain([it.percent.into()]);
        let figures = figures.chain(more.map(Value::from));
        cells(figures.chain([text(&it.name).into()]).collect())
    };
    let calls = report.apis.iter().map(|it| timed(it, None));
    let copies = (report.copies.iter()).map(|it| timed(&it.timed, Some(it.bytes)));
    let columns = ["function:text", "size:bytes, copy:text"].map(|end| format!("{TIMED}, {end}"));
    [
        table(("calls", "calls"), "", &columns[0], calls),
        table(("copies", "copies"), "", &columns[1], copies),
    ]
}

fn memory(report: &Report) -> [Value; 4] {
    let who = |process: usize| {
        let process = &report.processes[process];
        rank_or_pid(process.rank, process.pid)
    };
    let used = || (report.memories()).filter(|(_, it)| it.peak_bytes > 0 || it.failure_count > 0);
    let holder = |name: &str, it: &Holding| {
        let (range, caller) = match it.unknown {
            true => ("(not known)".into(), String::new()),
            false => (maybe(&it.range), maybe(&it.caller)),
        };
        let buffers = Some(it.buffers).filter(|_| !it.unknown);
        let who = who(it.process);
        cells(json!([it.bytes, buffers, text(name), who, range, caller]))
    };
    let peaks = used().map(|(name, it)| {
        let name = name
            + if it.peak_is_lower_bound {
                " (at least)"
            } else {
                ""
            };
        cells(json!([
            it.peak_bytes,
            it.allocations,
            it.failure_count,
            text(&name)
        ]))
    });
    let at_peak = used().flat_map(|(name, it)| it.at_peak.iter().map(move |h| (name.clone(), h)));
    let mut at_peak = Vec::from_iter(at_peak);
    at_peak.sort_by_key(|(_, holding)| Reverse(holding.bytes));
    let failures = used().flat_map(|(name, it)| {
        it.failures.iter().rev().map(move |it| {
            let (range, caller, who) = (maybe(&it.range), maybe(&it.caller), who(it.process));
            cells(json!([
                it.bytes,
                it.held_bytes,
                text(&name),
                who,
                range,
                caller
            ]))
        })
    });
    let last = report.last_failure();
    let at_failure =
        (last.iter()).flat_map(|(name, it)| it.holders.iter().map(|h| holder(name, h)));
    const WHERE: &str = "memory:word, process:word, range:text, caller:text";
    let held = format!("held:bytes, buffers:count, {WHERE}");
    [
        table(
            ("memory", "peaks"),
            "",
            "peak:bytes, allocations:count, failed:count, memory:text",
            peaks,
        ),
        table(
            ("memory", "failures"),
            "Failed allocations",
            &format!("asked:bytes, held then:bytes, {WHERE}"),
            failures,
        ),
        table(
            ("memory", "at-failure"),
            "Largest holders at the last failure",
            &held,
            at_failure,
        ),
        table(
            ("memory", "at-peak"),
            "Holders at the peak",
            &held,
            at_peak.iter().map(|(name, holding)| holder(name, holding)),
        ),
    ]
}

fn ranks(report: &Report) -> [Value; 2] {
    let arrivals = report.ranks.iter().filter_map(|rank| {
        let (it, name) = (rank.collectives.as_ref()?, format!("rank {}", rank.rank));
        let late_ns = it.late_ns.round();
        Some(cells(json!([
            it.matched,
            it.last,
            late_ns,
            it.waited_ns,
            name
        ])))
    });
    let processes = report.processes.iter().enumerate();
    let processes = processes.filter(|_| report.processes.len() > 1);
    let processes = processes.map(|(index, it)| {
        let name = text(&describe(it.rank, it.pid, &it.host));
        json!({ "cells": [it.ledger.recorded, it.kernel_ns, name], "process": index })
    });
    [
        table(
            ("ranks", "collectives"),
            "Collectives",
            "matched:count, arrived last:count, later than others:ns, waited:ns, rank:text",
            arrivals,
        ),
        table(
            ("ranks", "processes"),
            "Processes",
            "dispatches:calls, kernel time:kernelNs, process:text",
            processes,
        ),
    ]
}

fn tools(report: &Report) -> [Value; 3] {
    let name = |kernel: &Option<String>| text(kernel.as_deref().unwrap_or(NO_KERNEL));
    let actions = (report.tool_actions.iter()).map(|it| {
        cells(json!([
            it.packets,
            it.total_ns,
            it.action,
            name(&it.kernel)
        ]))
    });
    let annotations = report.annotations.iter().map(|it| {
        cells(json!([
            it.count,
            it.min,
            it.mean,
            it.max,
            text(&it.key),
            name(&it.kernel)
        ]))
    });
    let labels =
        (report.labels.iter()).map(|(label, packets)| cells(json!([packets, text(label)])));
    [
        table(
            ("tools", "actions"),
            "",
            "packets:count, time:ns, action:word, kernel:text",
            actions,
        ),
        table(
            ("tools", "annotations"),
            "Annotations",
            "count:count, min:count, mean:count, max:count, key:text, kernel:text",
            annotations,
        ),
        table(
            ("tools", "labels"),
            "Labels",
            "packets:count, label:text",
            labels,
        ),
    ]
}
