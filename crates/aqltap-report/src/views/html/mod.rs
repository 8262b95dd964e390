//! Shows the report as one HTML page that needs no network and stays under 10 MB.
//!
//! Text from the traces reaches the page only as JSON, and the page's scripts never treat it as
//! markup.

mod embed;
mod flames;
mod places;
mod tables;

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use aqltap_trace::read::TraceSet;
use serde_json::{Value, json};

use crate::files::PendingFiles;
use crate::gather::detail::{Detail, MAX_LANES};
use crate::gather::durations::Durations;
use crate::gather::machines::{Clocks, describe};
use crate::gather::names::Naming;
use crate::gather::timeline::{Bar, MAX_PARTS};
use crate::summary::{Ending, Report};
use crate::text::count;
use embed::{embed, fit, sentence, text};
use places::Place;

/// The most bytes of data. The timeline gets what the rest leaves, which is over a quarter.
const DATA_BYTES: usize = 9_800_000;
/// The most kernels that the page names. Those with the most time are chosen.
const MAX_KERNELS: usize = 2000;
/// The most bytes that all kernels' names together may take in the page, and that one may take.
const NAME_BYTES: usize = 1_500_000;
const LONGEST_NAME_BYTES: usize = 4000;
/// The most GPUs whose clocks are remarked on.
const MAX_CLOCKS: usize = 16;
/// How many bars the histogram of a kernel's durations has.
const BINS: usize = 32;

/// The scripts, each of which needs only those before it.
const SCRIPTS: [&str; 6] = [
    include_str!("scripts/data.js"),
    include_str!("scripts/view.js"),
    include_str!("scripts/timeline.js"),
    include_str!("scripts/tables.js"),
    include_str!("scripts/flames.js"),
    include_str!("scripts/page.js"),
];

/// Writes the page for `set`, which `report` summarises. The file appears only once it is whole.
pub fn write(path: &Path, set: &TraceSet, report: &Report, naming: Naming) -> Result<()> {
    // The data is gathered before the file is created. Gathering reads the traces again, which
    // takes a while, and Ctrl-C during it would leave a hidden file behind.
    let data = data(set, report, naming);
    let pending = PendingFiles::making_folders();
    let mut file = pending.create(path)?;
    write!(
        file,
        include_str!("page.html"),
        style = include_str!("page.css"),
        data = data,
        script = SCRIPTS.concat(),
    )?;
    file.flush()?;
    pending.commit().map(drop)
}

/// All that the page shows, in the shape of `Data` in `data.js`.
fn data(set: &TraceSet, report: &Report, naming: Naming) -> String {
    let clocks = Clocks::new(&set.traces);
    let origin_ns = clocks.first_start_ns();
    let named = report.kernels.iter().take(MAX_KERNELS);
    let mut detail = Detail::new(
        named.map(|kernel| (kernel.mangled_name.as_deref(), &*kernel.timed.name)),
        Vec::from_iter(Place::all(report).map(|place| place.surroundings(origin_ns))),
        naming,
    );
    let files = report.processes.iter().map(|process| &process.file);
    let processes: HashMap<_, _> = files.zip(0..).collect();
    for trace in &set.traces {
        if let Some(&process) = processes.get(&trace.path().display().to_string()) {
            detail.read(trace, process, clocks.shift(trace.process()));
        }
    }

    let (tables, is_cut) = tables::all(report, &detail.origins.by_range());
    let mut data = json!({
        "title": report.headline(),
        "alerts": Vec::from_iter(alerts(report).map(|it| sentence(&it))),
        "findings": findings(report),
        "notJudged": report.not_judged,
        "kernels": kernels(report, &detail.kernels),
        "tables": tables,
        "flames": flames::fit(&detail.origins.flames()),
    });
    let mut parts = MAX_PARTS;
    loop {
        detail.timeline.shrink_to(parts);
        data["remarks"] = remarks(report, &detail, is_cut).into();
        data["named"] = detail.timeline.named.into();
        data["lanes"] = lanes(report, &detail, origin_ns);
        let text = embed(&data);
        if text.len() <= DATA_BYTES || parts == 0 {
            return text;
        }
        parts = parts * 3 / 4;
    }
}

fn findings(report: &Report) -> Value {
    let findings = report.findings.iter().map(|finding| {
        let mut names = report.kernels.iter().take(MAX_KERNELS);
        json!({
            "text": sentence(&finding.text),
            "section": finding.topic,
            "place": Place::of_finding(report, finding),
            "kernel": names.position(|it| Some(&it.timed.name) == finding.kernel.as_ref()),
        })
    });
    findings.collect()
}

fn kernels(report: &Report, durations: &[Durations]) -> Value {
    let named = &report.kernels[..report.kernels.len().min(MAX_KERNELS)];
    let name_bytes = (NAME_BYTES / named.len().max(1)).min(LONGEST_NAME_BYTES);
    let kernels = named.iter().zip(durations).map(|(kernel, durations)| {
        let it = &kernel.timed;
        let times = [
            it.total_ns,
            it.mean_ns as u64,
            it.min_ns,
            it.p50_ns,
            it.p99_ns,
            it.max_ns,
        ];
        json!({
            "name": fit(&it.name, name_bytes),
            "calls": it.calls,
            "share": (it.percent * 100.0).round() / 100.0,
            "times": (it.timed_calls() > 0).then_some(times),
            "bins": bins(durations),
        })
    });
    kernels.collect()
}

fn lanes(report: &Report, detail: &Detail<'_>, origin_ns: u64) -> Value {
    let lanes = detail
        .timeline
        .lanes
        .iter()
        .enumerate()
        .map(|(lane, bars)| {
            let bars = pack(bars, origin_ns);
            let Some(queue) = detail.queues.get(lane) else {
                return json!({ "name": "all other queues", "bars": bars });
            };
            let process = &report.processes[queue.process];
            let used = process.gpus.iter().find(|it| it.index == queue.gpu_index);
            let gpu = used.map(|used| format!(" on {}", report.gpus[used.gpu].label));
            let who = describe(process.rank, process.pid, &process.host);
            json!({
                "name": text(&format!("queue {}{}, {who}", queue.id, gpu.unwrap_or_default())),
                "process": queue.process,
                "gpu": used.map(|used| used.gpu),
                "bars": bars,
            })
        });
    lanes.collect()
}

/// Each bar has the time since the start of the one before, and its length. One kernel's then has
/// that kernel. A merged one has minus its number of parts, and each part's kernel, calls and time.
fn pack(bars: &[Bar], origin_ns: u64) -> Vec<i64> {
    // The page's numbers are exact up to this. It is over a hundred days.
    let exact = |number: u64| number.min(1 << 53) as i64;
    let (mut numbers, mut previous) = (Vec::new(), origin_ns);
    for bar in bars {
        let step = exact(bar.start.abs_diff(previous));
        numbers.push(if bar.start < previous { -step } else { step });
        numbers.push(exact(bar.end - bar.start));
        previous = bar.start;
        match bar.parts[..] {
            [(kernel, sum)] if sum.count == 1 => numbers.push(kernel.into()),
            _ => {
                numbers.push(-(bar.parts.len() as i64));
                for &(kernel, sum) in &bar.parts {
                    numbers.extend([kernel.into(), exact(sum.count), exact(sum.ns)]);
                }
            }
        }
    }
    numbers
}

/// Returns a histogram of the durations, with [`BINS`] bins on a logarithmic scale from the
/// shortest duration to the longest.
fn bins(durations: &Durations) -> Vec<u64> {
    let log = |ns: u64| (ns.max(1) as f64).ln();
    let (low, high) = (log(durations.min()), log(durations.max()));
    if low == high {
        return vec![durations.count()];
    }
    let mut bins = vec![0; BINS];
    for (ns, n) in durations.histogram() {
        let bin = (log(ns) - low) / (high - low) * BINS as f64;
        bins[(bin as usize).min(BINS - 1)] += n;
    }
    bins
}

/// What must be read before any figure.
fn alerts(report: &Report) -> impl Iterator<Item = String> {
    (report.about_failed_allocation().into_iter()).chain(report.caveats())
}

/// What the page lacks. `is_cut` says that the ranges lack some kernels' shares.
fn remarks(report: &Report, detail: &Detail<'_>, is_cut: bool) -> Vec<String> {
    let ending = |how| report.processes.iter().any(|p| p.ending == how);
    let mut remarks = vec![format!("{}.", report.balance())];
    remarks.extend(report.about_untimed());
    remarks.extend(
        report
            .about_clocks()
            .take(MAX_CLOCKS)
            .map(|it| sentence(&it)),
    );
    let (suspect, named) = (
        count(report.suspect_times, "dispatch"),
        detail.timeline.named,
    );
    let others = [
        (
            report.suspect_times > 0,
            format!("Left out for suspect times: {suspect}."),
        ),
        (
            report.lost_anything(),
            "Some records were lost; `aqltap report` says which.".into(),
        ),
        (
            ending(Ending::Running),
            "A process was still running.".into(),
        ),
        (ending(Ending::CutShort), "A process was cut short.".into()),
        (
            report.kernels.len() > MAX_KERNELS,
            format!("Only the {MAX_KERNELS} kernels with the most time are named."),
        ),
        (
            (named as usize) < report.kernels.len().min(MAX_KERNELS),
            format!("The timeline and the queues tell only the first {named} kernels apart."),
        ),
        (
            is_cut || detail.origins.is_cut,
            "The flame graph, and the ranges under a filter, lack some launches' places.".into(),
        ),
        (
            detail.timeline.lanes.len() > MAX_LANES,
            format!("Queues past the first {MAX_LANES} share a lane."),
        ),
    ];
    let others = others.into_iter();
    remarks.extend(others.filter_map(|(is, text)| is.then_some(text)));
    remarks
}
