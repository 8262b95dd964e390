//! The unit that repeats in a run. Its fields are those of `steps` in `aqltap report --json`.

use serde::{Deserialize, Serialize};

use super::words::{Words, quoted};
use crate::gather::flow::{Cause, LaneTotals};
pub use crate::gather::series::Series;
use crate::gather::steps::{Phase, Rule, Step};
use crate::summary::Sample;
use crate::text::ns;

/// What showed where the steps begin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FoundBy {
    /// Marker ranges.
    Ranges,
    /// The launches of graphs.
    Graphs,
    /// The sequence of kernels.
    Kernels,
}

/// The steps of one process on one GPU. All figures after `warm_up_ns` leave the warm-up out.
#[derive(Debug, Serialize, Deserialize)]
pub struct Steps {
    /// How they were found.
    pub found_by: FoundBy,
    /// The range or the kernel that marks each step.
    pub marker: Option<String>,
    /// The index of their process in the report.
    pub process: usize,
    /// How many there are, warm-up included.
    pub count: u64,
    /// How many of the first are warm-up.
    pub warm_up: u64,
    /// The time that the warm-up took.
    pub warm_up_ns: u64,
    /// How long a step takes.
    pub time: Sample,
    /// The shortest step.
    pub min_ns: u64,
    /// The lower quartile.
    pub p25_ns: u64,
    /// The median.
    pub p50_ns: u64,
    /// The upper quartile.
    pub p75_ns: u64,
    /// The 99th percentile.
    pub p99_ns: u64,
    /// The longest step.
    pub max_ns: u64,
    /// The time for which a kernel ran in a step, on average.
    pub busy_ns: f64,
    /// The time for which none did, on average.
    pub idle_ns: f64,
    /// How many kernels a step has, on average.
    pub dispatches: f64,
    /// The sum of the times of a step's kernels.
    pub kernel_time: Sample,
    /// The sum of the times of all the process's kernels on this GPU, in a step or not.
    pub run_kernel_ns: u64,
    /// The times of the steps, in their order.
    #[serde(default)]
    pub time_series: Series,
    /// The times of their kernels, in the same order.
    #[serde(default)]
    pub kernel_time_series: Series,
    /// If a kernel comes every few steps all through the run: in how many it does.
    pub rounds: Option<u64>,
    /// The slowest steps, slowest first.
    pub slowest: Vec<SlowStep>,
}

/// One of the slowest steps.
#[derive(Debug, Serialize, Deserialize)]
pub struct SlowStep {
    /// Its place among all steps, from 1.
    pub number: u64,
    /// The text of its range.
    pub range: Option<String>,
    /// When it began, counted from the start of the first trace.
    pub at_ns: u64,
    /// How long it took.
    pub length_ns: u64,
    /// The time for which no kernel ran in it.
    pub idle_ns: u64,
    /// How many kernels it had.
    pub dispatches: u64,
    /// How it differs from a usual step, as part of a sentence. It is `None` if it is not slower.
    pub difference: Option<String>,
}

impl SlowStep {
    /// Names it for a sentence, as in `step 18 of 30` or `"step 17"`.
    pub(crate) fn name(&self, count: u64) -> String {
        match &self.range {
            Some(text) if text.bytes().any(|byte| byte.is_ascii_digit()) => quoted(text),
            _ => format!("step {} of {count}", self.number),
        }
    }
}

/// Describes the steps of the lane that has the most kernel time, of those that have steps.
pub(crate) fn main(lanes: &[LaneTotals], words: &Words<'_>) -> Option<Steps> {
    let stepping = lanes.iter().filter_map(|l| Some((l, l.steps.as_ref()?)));
    let (lane, phase) = stepping.max_by_key(|(lane, _)| lane.kernel_ns)?;
    let (found_by, marker) = match phase.cutter.rule {
        Rule::Range { family, .. } => (FoundBy::Ranges, words.range(family)),
        Rule::Kernel {
            anchor, by_grid, ..
        } if !phase.cutter.is_graph => {
            let kernel = match by_grid {
                true => words.kernel_of_grid(anchor.kernel),
                false => anchor.kernel,
            };
            (FoundBy::Kernels, Some(words.brief_kernel(kernel)))
        }
        _ => (FoundBy::Graphs, None),
    };
    let lengths = &phase.lengths;
    let idle_ns = phase.idle_ns as f64 / lengths.count() as f64;
    let slowest = phase.slowest.iter();
    Some(Steps {
        found_by,
        marker,
        process: lane.process,
        count: phase.count,
        warm_up: phase.warm_up,
        warm_up_ns: phase.warm_up_ns,
        time: Sample {
            calls: lengths.count(),
            mean_ns: lengths.mean(),
            stddev_ns: lengths.deviation(),
        },
        min_ns: lengths.min(),
        p25_ns: lengths.percentile(25),
        p50_ns: lengths.percentile(50),
        p75_ns: lengths.percentile(75),
        p99_ns: lengths.percentile(99),
        max_ns: lengths.max(),
        busy_ns: lengths.mean() - idle_ns,
        idle_ns,
        dispatches: phase.dispatches as f64 / lengths.count() as f64,
        kernel_time: phase.kernel_time.sample(),
        run_kernel_ns: lane.kernel_ns,
        time_series: phase.length_series.clone(),
        kernel_time_series: phase.kernel_series.clone(),
        rounds: phase.rounds,
        slowest: Vec::from_iter(slowest.map(|step| describe(lane, phase, step, words))),
    })
}

pub(crate) fn describe(
    lane: &LaneTotals,
    phase: &Phase,
    step: &Step,
    words: &Words<'_>,
) -> SlowStep {
    SlowStep {
        number: step.number,
        range: (step.name != 0).then(|| words.text(step.name).to_owned()),
        at_ns: words.since_start(lane.process, step.start),
        length_ns: step.length(),
        idle_ns: step.idle_ns,
        dispatches: step.dispatches,
        difference: difference(phase, step, words),
    }
}

/// Whether most of the time by which a step is slower than the median is idle time.
pub(crate) fn is_slow_by_idling(phase: &Phase, step: &Step) -> bool {
    let extra = step.length().saturating_sub(phase.lengths.percentile(50));
    step.idle_ns.saturating_sub(phase.idle.percentile(50)) > extra / 2
}

/// Whether much of that time is in longer kernels, or in more of them. With several queues
/// a step can also be slow because one of its kernels was overtaken by those of later steps.
pub(crate) fn is_slow_by_kernels(phase: &Phase, step: &Step) -> bool {
    let extra = step.length().saturating_sub(phase.lengths.percentile(50));
    step.kernel_ns as f64 - phase.usual_kernel_ns as f64 >= extra as f64 / 3.0
}

fn difference(phase: &Phase, step: &Step, words: &Words<'_>) -> Option<String> {
    let extra = step.length().saturating_sub(phase.lengths.percentile(50));
    if extra == 0 {
        return None;
    }
    if is_slow_by_idling(phase, step) {
        let idle = ns(step.idle_ns - phase.idle.percentile(50));
        let (mut place, stalled) = step.stall;
        // That the host was in the step's own range says nothing.
        if matches!(phase.cutter.rule, Rule::Range { family, .. } if place.range.family() == family)
        {
            place.range = Default::default();
        }
        let why = match (place.cause, words.inside(place)) {
            _ if stalled < extra / 4 => String::new(),
            (Cause::Barrier, _) => ", behind a barrier".to_owned(),
            (_, Some(inside)) => format!(", while the host was {inside}"),
            (Cause::Copying, None) => ", waiting for a copy".to_owned(),
            (Cause::Allocating, None) => ", while the host allocated memory".to_owned(),
            (Cause::Loading, None) => ", while the host loaded code".to_owned(),
            (_, None) => ", waiting for the host".to_owned(),
        };
        return Some(format!("the GPU was idle for {idle} more{why}"));
    }
    if !is_slow_by_kernels(phase, step) {
        return Some("it ended late, though its kernels ran no longer than usual".to_owned());
    }
    let busy = format!("its kernels ran for {} more", ns(extra));
    let Some(kernel) = phase
        .slow_kernel
        .filter(|_| step.number == phase.slowest[0].number)
    else {
        return Some(busy);
    };
    let (name, calls) = (words.brief_kernel(kernel.kernel), kernel.here.count);
    let (took, usual) = (ns(kernel.here.ns), ns(kernel.usual.ns));
    let detail = match kernel.usual.count {
        0 => format!("it also ran {name}, for {took}"),
        usual if 4 * calls > 5 * usual => {
            format!("{name} ran {calls} times against the usual {usual}")
        }
        _ => format!("{name} took {took} against the usual {usual}"),
    };
    Some(match kernel.extra_ns() > extra / 2 {
        true => detail,
        false => format!("{busy}, and above all {detail}"),
    })
}
