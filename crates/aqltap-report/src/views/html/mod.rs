//! Shows the report as one HTML page that needs no network and stays under 10 MB.
//!
//! Text from the traces reaches the page only as JSON, and the page's script never treats it as
//! markup.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use aqltap_trace::read::TraceSet;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::files::PendingFiles;
use crate::gather::durations::Durations;
use crate::gather::names::Naming;
use crate::gather::timeline::{MAX_LANES, TimelineReader};
use crate::summary::{Ending, Gpu, Report};
use crate::text::{count, printable, shorten};

/// The most kernels, GPUs and idle gaps that the page lists. The kernels with the most time are
/// chosen.
const MAX_KERNELS: usize = 2000;
const MAX_GPUS: usize = 512;
const MAX_GAPS: usize = 20;
/// The most bytes that all kernels' names together may take in the page, and the most that any
/// other single text may take.
const NAME_BYTES: usize = 1_500_000;
const TEXT_BYTES: usize = 400;
/// The most bytes that one kernel's name may take in the page, however few kernels there are.
const LONGEST_NAME_BYTES: usize = 4000;
/// How many bars the histogram of a kernel's durations has.
const BINS: usize = 32;

/// Writes the page for `set`, which `report` summarises. The file appears only once it is whole.
pub fn write(path: &Path, set: &TraceSet, report: &Report, naming: Naming) -> Result<()> {
    // The data is gathered before the file is created. Gathering reads the traces again, which
    // takes a while, and Ctrl-C during it would leave a hidden file behind.
    let data = embed(&data(set, report, naming));
    let pending = PendingFiles::making_folders();
    let mut file = pending.create(path)?;
    write!(
        file,
        include_str!("page.html"),
        style = include_str!("page.css"),
        data = data,
        script = include_str!("page.js"),
    )?;
    file.flush()?;
    pending.commit().map(drop)
}

/// Returns `value` as JSON with every `<` escaped, so that no text in it can end the `script`
/// element around it or open an HTML comment.
fn embed(value: &Value) -> String {
    value.to_string().replace('<', r"\u003c")
}

/// Shortens text until it takes at most `bytes` bytes in the page, after all escaping.
fn fit(text: &str, bytes: usize) -> String {
    let mut width = bytes;
    loop {
        let text = printable(&shorten(text, width)).into_owned();
        if embed(&text.as_str().into()).len() <= bytes + 2 {
            return text;
        }
        width = width * 3 / 4;
    }
}

/// Gathers all that the page shows, in the shape of the `Data` type that `page.js` declares.
fn data(set: &TraceSet, report: &Report, naming: Naming) -> Value {
    let mut all = TimelineReader::new(set, naming);
    let mut shifts = HashMap::new();
    for trace in &set.traces {
        // An error is ignored here, because the report already lists the traces that cannot be
        // read.
        let _ = trace.read(&mut all);
        let shift = all.clocks.shift(trace.process());
        shifts.insert(trace.path().display().to_string(), shift);
    }
    all.timeline.sort();
    let firsts = all.timeline.lanes.iter().filter_map(|lane| lane.first());
    let first_start_ns = firsts.map(|bar| bar.start).min().unwrap_or(0);

    let mut listed: Vec<_> = all.kernels.iter().enumerate().collect();
    listed.retain(|(_, durations)| durations.calls() > 0);
    listed.sort_by_key(|(_, durations)| Reverse(durations.total()));
    let whole: f64 = listed.iter().map(|(_, d)| d.total() as f64).sum();
    listed.truncate(MAX_KERNELS);
    let places: FxHashMap<_, _> = listed.iter().map(|&(name, _)| name).zip(0..).collect();
    let name_bytes = (NAME_BYTES / listed.len().max(1)).min(LONGEST_NAME_BYTES);
    let kernels = listed.iter().map(|&(name, durations)| {
        json!({
            "name": fit(&all.names.all()[name].shown, name_bytes),
            "calls": durations.calls(),
            "total": durations.total(),
            "share": 100.0 * durations.total() as f64 / whole.max(1.0),
            "mean": durations.mean().round(),
            "min": durations.min(),
            "p50": durations.percentile(50),
            "p99": durations.percentile(99),
            "max": durations.max(),
            "bins": bins(durations),
        })
    });

    let lanes = (all.lane_names.iter().zip(&all.timeline.lanes)).map(|(name, bars)| {
        let (mut numbers, mut previous) = (Vec::new(), first_start_ns);
        for bar in bars {
            let place = places.get(&bar.longest.1).copied();
            let kernel = place.unwrap_or(MAX_KERNELS as u64);
            let length = bar.end - bar.start;
            let step = bar.start - std::mem::replace(&mut previous, bar.start);
            // A damaged trace may hold times of twenty digits. They are capped, so that the page
            // stays within its size.
            let times = [step, length, bar.kernel_ns].map(|ns| ns.min(MAX_NS));
            numbers.extend(times.into_iter().chain([bar.count, kernel]));
        }
        json!({ "name": fit(name, TEXT_BYTES), "bars": numbers })
    });

    let gpu_name = |gpu: &Gpu| {
        let name = format!("{}: {}", gpu.label, gpu.name);
        fit(&name, TEXT_BYTES)
    };
    let gpus = report.gpus.iter().take(MAX_GPUS).map(|gpu| {
        json!({ "name": gpu_name(gpu), "busy": gpu.busy_ns, "idle": gpu.idle.causes.parts() })
    });
    let gaps = report.largest_gaps().take(MAX_GAPS).map(|(gpu, gap)| {
        let shift = shifts.get(&report.processes[gap.process].file);
        let start = gap.start_ns.saturating_add(shift.copied().unwrap_or(0));
        json!({
            "start": start.saturating_sub(first_start_ns),
            "length": gap.length_ns,
            "cause": gap.cause,
            "gpu": gpu_name(gpu),
            "before": fit(&gap.before, TEXT_BYTES),
            "after": fit(&gap.after, TEXT_BYTES),
        })
    });
    json!({
        "title": report.headline(),
        "remarks": remarks(report, all.lane_names.len()),
        "grain": all.timeline.grain_ns,
        "kernels": kernels.collect::<Value>(),
        "lanes": lanes.collect::<Value>(),
        "gpus": gpus.collect::<Value>(),
        "gaps": gaps.collect::<Value>(),
    })
}

/// The largest time that is written into the page's timeline, in nanoseconds. It is over eleven
/// days.
const MAX_NS: u64 = 999_999_999_999_999;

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

fn remarks(report: &Report, lanes: usize) -> Vec<String> {
    let ending = |how| report.processes.iter().any(|p| p.ending == how);
    let mut remarks = vec![format!("{}.", report.balance())];
    remarks.extend(report.about_failed_allocation());
    remarks.extend(report.caveats());
    remarks.extend(report.about_untimed());
    remarks.extend(
        report
            .about_clocks()
            .take(MAX_GPUS)
            .map(|text| fit(&text, 2 * TEXT_BYTES)),
    );
    let suspect = count(report.suspect_times, "dispatch");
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
            report.gpus.len() > MAX_GPUS,
            format!("Only {MAX_GPUS} GPUs are listed."),
        ),
        (
            lanes > MAX_LANES,
            format!("Queues past the first {MAX_LANES} share a lane."),
        ),
    ];
    remarks.extend(
        others
            .into_iter()
            .filter_map(|(is, text)| is.then_some(text)),
    );
    remarks
}
