//! The report as one page that needs no network, and stays under 10 MB.
//!
//! Users' text reaches the page only as JSON, and its script only ever sets `textContent`.

mod timeline;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use aqltap_trace::model::{Definitions, Dispatch, Ending, Range};
use aqltap_trace::read::{TraceSet, Visitor, Wants};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::durations::Durations;
use crate::files::Staging;
use crate::machines::{Clocks, describe};
use crate::names::{Names, Naming, entry};
use crate::ranges::Ranges;
use crate::summary::Report;
use crate::text::{count, printable, shorten};
use timeline::Timeline;

/// Further queues share one lane.
const MAX_LANES: usize = 512;
/// The kernels with the most time that are listed, and the GPUs.
const MAX_KERNELS: usize = 2000;
const MAX_GPUS: usize = 512;
const MAX_GAPS: usize = 20;
/// The bytes that kernels' names may take in the page, and that any other text may.
const NAME_BYTES: usize = 1_500_000;
const TEXT_BYTES: usize = 400;
const BINS: usize = 32;

/// Writes the page for `set`, which `report` summarises. The file appears only once it is whole.
pub fn write(path: &Path, set: &TraceSet, report: &Report, naming: Naming) -> Result<()> {
    // This reads the traces again. Ctrl-C meanwhile must find no hidden file to leave behind.
    let data = embed(&data(set, report, naming));
    let staging = Staging::making_folders();
    let mut file = staging.create(path)?;
    write!(
        file,
        include_str!("page.html"),
        style = include_str!("page.css"),
        data = data,
        script = include_str!("page.js"),
    )?;
    file.flush()?;
    staging.commit().map(drop)
}

/// JSON that cannot end the `script` element around it, or open a comment there.
fn embed(value: &Value) -> String {
    value.to_string().replace('<', r"\u003c")
}

/// Cuts text so that it takes about `bytes` at most in the page.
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

struct Gatherer {
    clocks: Clocks,
    shift: u64,
    names: Names,
    ranges: Ranges,
    kernels: Vec<Durations>,
    timeline: Timeline,
    lane_names: Vec<String>,
    /// By the current process's queues.
    lanes: FxHashMap<u32, usize>,
}

impl Gatherer {
    #[cold]
    fn new_lane(&mut self, definitions: &Definitions, queue: u32) -> usize {
        let process = &definitions.process;
        let node = definitions.agent_of_queue(queue).map(|agent| agent.node);
        let node = node.map(|node| format!(" on node {node}"));
        let who = describe(process.rank, process.pid, &process.host);
        match self.lane_names.len() {
            ..MAX_LANES => {
                let name = format!("queue {queue}{}, {who}", node.unwrap_or_default());
                self.lane_names.push(fit(&name, TEXT_BYTES));
            }
            MAX_LANES => self.lane_names.push("all other queues".into()),
            _ => {}
        }
        self.lanes.insert(queue, self.lane_names.len() - 1);
        self.lane_names.len() - 1
    }
}

impl Visitor for Gatherer {
    fn wants(&self) -> Wants {
        Wants::DISPATCHES
    }

    fn begin(&mut self, definitions: &Definitions) {
        self.shift = self.clocks.shift(&definitions.process);
        self.names.next_process();
        self.ranges.next_process();
        self.lanes.clear();
    }

    fn dispatch(&mut self, definitions: &Definitions, d: &Dispatch) {
        if d.suspect() {
            return;
        }
        let name = self.names.of(definitions, &self.ranges, d).index;
        entry(&mut self.kernels, name).add(d.duration_ns());
        let lane = self.lanes.get(&d.queue).copied();
        let lane = lane.unwrap_or_else(|| self.new_lane(definitions, d.queue));
        let start = d.start_ns.saturating_add(self.shift);
        self.timeline.add(lane, start, d.duration_ns(), name);
    }

    fn range_opened(&mut self, _: &Definitions, range: &Range) {
        self.ranges.open(range);
    }
}

/// What `page.js` calls `Data`.
fn data(set: &TraceSet, report: &Report, naming: Naming) -> Value {
    let mut all = Gatherer {
        clocks: Clocks::new(&set.traces),
        shift: 0,
        names: Names::new(naming),
        ranges: Ranges::default(),
        kernels: Vec::new(),
        timeline: Timeline::default(),
        lane_names: Vec::new(),
        lanes: FxHashMap::default(),
    };
    let mut shifts = HashMap::new();
    for trace in &set.traces {
        // The report names those that cannot be read.
        let _ = trace.read(&mut all);
        let shift = all.clocks.shift(trace.process());
        shifts.insert(trace.path().display().to_string(), shift);
    }
    all.timeline.sort();
    let firsts = all.timeline.lanes.iter().filter_map(|lane| lane.first());
    let origin = firsts.map(|bar| bar.start).min().unwrap_or(0);

    let mut listed: Vec<_> = all.kernels.iter().enumerate().collect();
    listed.retain(|(_, durations)| durations.count() > 0);
    listed.sort_by_key(|(_, durations)| Reverse(durations.total()));
    let whole: f64 = listed.iter().map(|(_, d)| d.total() as f64).sum();
    listed.truncate(MAX_KERNELS);
    let places: FxHashMap<_, _> = listed.iter().map(|&(name, _)| name).zip(0..).collect();
    let name_bytes = (NAME_BYTES / listed.len().max(1)).min(4000);
    let kernels = listed.iter().map(|&(name, durations)| {
        json!({
            "name": fit(&all.names.all()[name].shown, name_bytes),
            "calls": durations.count(),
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
        let (mut numbers, mut previous) = (Vec::new(), origin);
        for bar in bars {
            let place = places.get(&bar.longest.1).copied();
            let kernel = place.unwrap_or(MAX_KERNELS as u64);
            let length = bar.end - bar.start;
            let step = bar.start - std::mem::replace(&mut previous, bar.start);
            // A damaged trace may hold times of twenty digits.
            let times = [step, length, bar.kernel_ns].map(|ns| ns.min(MAX_NS));
            numbers.extend(times.into_iter().chain([bar.count, kernel]));
        }
        json!({ "name": name, "bars": numbers })
    });

    let gpu_name = |gpu: &crate::summary::Gpu| {
        let name = format!("{} node {} on {}", gpu.name, gpu.node, gpu.host);
        fit(&name, TEXT_BYTES)
    };
    let gpus = report.gpus.iter().take(MAX_GPUS).map(|gpu| {
        json!({ "name": gpu_name(gpu), "busy": gpu.busy_ns, "idle": gpu.idle.causes.parts() })
    });
    let gaps = report.largest_gaps().take(MAX_GAPS).map(|(gpu, gap)| {
        let shift = shifts.get(&report.processes[gap.process].file);
        let start = gap.start_ns.saturating_add(shift.copied().unwrap_or(0));
        json!({
            "start": start.saturating_sub(origin),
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

/// Over eleven days.
const MAX_NS: u64 = 999_999_999_999_999;

/// How many durations fall in each of [`BINS`] equal ratios from the shortest to the longest.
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
    remarks.extend(report.caveats());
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
        (
            ending(Ending::CutShort),
            "A process was killed or crashed.".into(),
        ),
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
