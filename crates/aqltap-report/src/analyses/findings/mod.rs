//! The conclusions that lead a summary. Each file here looks for one kind of fault.

mod allocation;
mod copies;
mod draft;
mod elsewhere;
mod launching;
mod outlier_kernel;
mod outlier_step;
mod small_grids;
mod straggler;
mod synchronizing;

use serde::Serialize;

use super::losses::Losses;
use super::ranks::Latest;
use super::words::Words;
use crate::gather::flow::LaneTotals;
use crate::gather::grids::Grids;
use crate::gather::machines::rank_or_pid;
use crate::summary::Report;
use draft::{Case, Draft};

/// The most findings in a report.
const MOST: usize = 5;
/// A process's work on a GPU is judged if it has this share of the kernel time of the largest such
/// work. A helper that seldom uses the GPU is meant to leave it idle.
const MAIN_SHARE: f64 = 0.2;
/// Idle time is judged if at most this share of the dispatches has no times.
const UNSEEN_SHARE: f64 = 0.001;

/// What is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// The host cannot launch kernels as fast as they run.
    LaunchBound,
    /// The host was doing something else.
    HostElsewhere,
    /// The host waits until the queue is empty, and only then launches more.
    Synchronization,
    /// Kernels wait for copies.
    BlockingCopy,
    /// Memory is allocated or freed in steady steps.
    Allocation,
    /// Code is loaded in steady steps.
    CodeLoading,
    /// A few steps are far slower than the rest.
    OutlierStep,
    /// A few calls of a kernel are far slower than the rest.
    OutlierKernel,
    /// Kernels have too few workgroups to fill the GPU.
    SmallKernels,
    /// The other ranks wait for one.
    Straggler,
}

/// One conclusion.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// What is wrong.
    pub kind: Kind,
    /// A sentence that says what happened and where, what a fix could save, and how to see more.
    pub text: String,
    /// The most time that a fix could save.
    pub cost_ns: u64,
    /// That time as a share of the part of the run that was judged.
    pub percent: f64,
    /// The command that shows the evidence.
    pub command: String,
    /// The flags of `aqltap run` that would add the evidence which the trace lacks.
    pub flags: Vec<&'static str>,
    /// The index of the process in the report.
    pub process: usize,
    /// If it happened at one time: when, counted from the start of the first trace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_ns: Option<u64>,
    /// For how long the step or the kernel that began then lasted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub length_ns: Option<u64>,
    /// The kernel that is to blame, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<String>,
    /// The topic that its command shows.
    #[serde(skip)]
    pub(crate) topic: &'static str,
    /// The rank that is the straggler, or the latest of several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<u32>,
}

/// The analyses of idle time, which hold only if every kernel that ran is in the trace.
const OF_IDLE_TIME: [fn(&Case<'_>) -> Option<Draft>; 6] = [
    launching::find,
    elsewhere::find,
    synchronizing::find,
    copies::find,
    allocation::find,
    allocation::find_loading,
];

/// Fills in a report's findings. `latest` is the rank that arrives latest at collectives.
pub(crate) fn conclude(
    report: &mut Report,
    lanes: &[Losses<'_>],
    grids: &Grids,
    latest: Option<Latest>,
    words: &Words<'_>,
) {
    let straggler = latest
        .as_ref()
        .and_then(|latest| straggler::find(latest, &lanes[latest.lane]));
    let has_straggler = straggler.is_some();
    let late_ranks = latest
        .filter(|_| has_straggler)
        .map_or(Vec::new(), |l| l.late_ranks);
    let most_ns = lanes.iter().map(|losses| losses.lane.kernel_ns).max();
    let is_main = |losses: &&Losses<'_>| {
        losses.lane.kernel_ns as f64 >= MAIN_SHARE * most_ns.unwrap_or(0) as f64
    };
    // The stragglers' own losses are what their finding is about.
    let main = lanes.iter().filter(is_main);
    let main: Vec<_> = main
        .filter(|l| late_ranks.iter().all(|&(_, late)| late != l.lane.process))
        .collect();

    let (mut drafts, mut is_blind, mut doubt) = (Vec::new(), false, None);
    for &losses in &main {
        let mut case = Case {
            losses: losses.clone(),
            words,
        };
        let sees_all = sees_every_kernel(report, losses.lane.process);
        is_blind |= !sees_all;
        let mut found = Vec::new();
        if sees_all {
            found.extend(outlier_step::find(&mut case, has_straggler));
            found.extend(OF_IDLE_TIME.iter().filter_map(|find| find(&case)));
            doubt = doubt.or_else(|| copies::doubt(&case));
        }
        found.extend(small_grids::find(&case));
        if lanes.len() > 1 {
            let name = whose(report, losses.lane);
            (found.iter_mut()).for_each(|draft| draft.whose = Some(name.clone()));
        }
        drafts.extend(found);
    }
    report.not_judged.extend(doubt);
    if is_blind {
        let why =
            "idle time is not judged, because some kernels were filtered out, untimed or lost";
        report.not_judged.push(why.to_owned());
    }

    // Processes and GPUs work side by side, so their costs do not add up. The costliest of each kind
    // stands for the others.
    drafts.sort_by(|a, b| b.cost_ns.total_cmp(&a.cost_ns));
    let mut chosen = Vec::from_iter(straggler);
    for draft in drafts {
        match chosen.iter_mut().find(|other| other.kind == draft.kind) {
            Some(costlier) => costlier.alike += 1,
            None => chosen.push(draft),
        }
    }
    let kernel = outlier_kernel::find(grids, &main, words);
    let is_told = |kernel: &Draft| {
        let mut steps = chosen.iter().filter(|one| one.kind == Kind::OutlierStep);
        steps.any(|step| step.kernel == kernel.kernel)
    };
    let kernel = kernel.filter(|kernel| !is_told(kernel));
    chosen.extend(kernel);
    chosen.sort_by(|a, b| b.cost_ns.total_cmp(&a.cost_ns));
    chosen.truncate(MOST);
    if !chosen.is_empty() {
        let path = words.path();
        report.findings = chosen.into_iter().map(|d| d.finish(&path, words)).collect();
    }
}

/// Whether a gap between a process's recorded kernels is surely a time when none of its kernels ran.
fn sees_every_kernel(report: &Report, process: usize) -> bool {
    let process = &report.processes[process];
    let untimed =
        (report.untimed + report.suspect_times) as f64 / report.ledger.recorded.max(1) as f64;
    let missing = process.ledger.really_lost();
    process.ledger.filtered == 0 && missing == 0 && untimed <= UNSEEN_SHARE
}

/// Names a lane among several: by its process, or by its GPU, or by both if it takes both.
fn whose(report: &Report, lane: &LaneTotals) -> String {
    let process = &report.processes[lane.process];
    let name = rank_or_pid(process.rank, process.pid);
    let busy = process.gpus.iter().filter(|used| used.busy_ns > 0).count();
    let used = process
        .gpus
        .iter()
        .find(|used| used.index == lane.gpu_index);
    match used.map(|used| &report.gpus[used.gpu].label) {
        Some(gpu) if report.processes.len() == 1 => gpu.clone(),
        Some(gpu) if busy > 1 => format!("{name} on {gpu}"),
        _ => name,
    }
}
