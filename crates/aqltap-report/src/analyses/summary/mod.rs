//! The summary of a set of traces. Its fields are those of `aqltap report --json`, and its times
//! are nanoseconds.

mod gpus;
mod process;
mod rows;
mod spans;
mod summarize;

use std::collections::BTreeMap;

use aqltap_trace::launcher::Shortfall;
use aqltap_trace::model;
use serde::{Deserialize, Serialize};

use crate::findings::Finding;
use crate::gather::durations::Durations;
pub use crate::gather::grids::Sample;
pub use crate::gather::tools::Action;
use crate::idle::{Idle, LargeGap, Share};
use crate::memory::{HostMemory, Memory};
use crate::ranks::Arrivals;
use crate::steps::Steps;

pub use spans::{KernelSinceStart, SinceStart, Span};
pub use summarize::summarize;

/// What some processes did.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// The conclusions, costliest first. A healthy run has none.
    pub findings: Vec<Finding>,
    /// What the findings could not cover, and why.
    pub not_judged: Vec<String>,
    /// The steps of the process and GPU with the most kernel time, if anything repeats.
    pub steps: Option<Steps>,
    /// What became of every dispatch, over all processes.
    #[serde(with = "LedgerFields")]
    pub ledger: model::Ledger,
    /// The span of time that was asked for.
    pub window: Option<Span>,
    /// If older dispatches have made way under a size limit, the span for which all are left.
    pub kept: Option<Span>,
    /// If they have, the totals that include them.
    pub since_start: Option<SinceStart>,
    /// Recorded dispatches whose times cannot be trusted. They stay out of all statistics.
    pub suspect_times: u64,
    /// Recorded memory copies whose times cannot be trusted. They stay out of all statistics.
    pub suspect_copies: u64,
    /// Recorded dispatches that were left untimed so as to hold no other kernel back. They count as
    /// calls of their kernels, and are in none of the times.
    pub untimed: u64,
    /// Dispatches that later packets had to wait for because they were timed.
    pub serialized: u64,
    /// Some times come from a model of a GPU.
    pub modelled_times: bool,
    /// The kernels, sorted by total time, largest first.
    pub kernels: Vec<Kernel>,
    /// The timed calls of each kernel with each grid, sorted by total time.
    pub grids: Vec<Grid>,
    /// The physical GPUs that had a queue, or whose memory was asked for.
    pub gpus: Vec<Gpu>,
    /// Each process's use of each CPU's memory.
    pub host_memory: Vec<HostMemory>,
    /// The allocations that HIP itself refused in processes with several GPUs. It has only failures.
    pub unknown_gpu_memory: Memory,
    /// The totals of each rank, in order of rank. Empty if no process has a rank.
    pub ranks: Vec<Rank>,
    /// The processes, sorted by rank, host and start time.
    pub processes: Vec<Process>,
    /// Time in API calls, by total time.
    pub apis: Vec<Timed>,
    /// Memory copies by direction, by total time.
    pub copies: Vec<Copies>,
    /// Marker ranges by name, by GPU time.
    pub ranges: Vec<Range>,
    /// The same, with the ranges that differ only in their numbers as one, such as `step #`.
    pub range_groups: Vec<RangeGroup>,
    /// The packets that tools and rules injected, replaced or skipped, by action and kernel.
    pub tool_actions: Vec<ToolAction>,
    /// The numbers that tools recorded with packets, by kernel and key.
    pub annotations: Vec<Annotations>,
    /// How many packets have each label of a rule's or a tool's.
    pub labels: BTreeMap<String, u64>,
    /// Why no dispatch was recorded, if none was and kernel tracing was on.
    pub empty_because: Option<String>,
    /// Files that could not be read at all.
    pub unreadable: Vec<String>,
    /// What the launcher knows of traces that are missing or could not be written.
    #[serde(skip)]
    pub shortfalls: Vec<Shortfall>,
}

impl Report {
    /// Returns the longest idle gaps of all GPUs together, longest first, each with its GPU.
    pub(crate) fn largest_gaps(&self) -> impl Iterator<Item = (&Gpu, &LargeGap)> {
        let gpus = self.gpus.iter();
        let gaps = gpus.flat_map(|gpu| gpu.idle.largest.iter().map(move |gap| (gpu, gap)));
        let mut gaps: Vec<_> = gaps.collect();
        gaps.sort_by_key(|(_, gap)| std::cmp::Reverse(gap.length_ns));
        gaps.into_iter()
    }

    /// Returns one division of the waits for the host over all GPUs, longest first, each share with
    /// its GPU. It is empty if no share has a name.
    pub(crate) fn waits(&self, shares: fn(&Idle) -> &Vec<Share>) -> Vec<(&Gpu, &Share)> {
        let gpus = self.gpus.iter();
        let all = gpus.flat_map(|gpu| shares(&gpu.idle).iter().map(move |one| (gpu, one)));
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|(_, share)| std::cmp::Reverse(share.total_ns));
        if all.iter().all(|(_, share)| share.name.is_none()) {
            all.clear();
        }
        all
    }

    /// Adds what the launcher knows. The dispatches of a process with no trace count as lost.
    pub fn include(&mut self, shortfalls: Vec<Shortfall>) {
        for ledger in shortfalls.iter().filter_map(|shortfall| shortfall.missing) {
            self.ledger += ledger;
            if let Some(reason) = &mut self.empty_because {
                *reason = process::RECORDS_LOST.to_owned();
            }
        }
        self.shortfalls.extend(shortfalls);
    }

    /// How many processes the launcher knew that have no trace.
    pub(crate) fn missing_traces(&self) -> usize {
        let missing = self.shortfalls.iter().filter_map(|one| one.missing);
        missing.count()
    }

    /// Whether any record is missing, or may be without having been counted.
    pub fn lost_anything(&self) -> bool {
        let incomplete = |p: &Process| {
            p.lacks_its_end || !p.damage.is_empty() || p.other_losses.values().any(|&n| n > 0)
        };
        self.ledger.really_lost() > 0
            || self.missing_traces() > 0
            || !self.unreadable.is_empty()
            || self.processes.iter().any(incomplete)
    }
}

#[derive(Serialize)]
#[serde(remote = "model::Ledger")]
struct LedgerFields {
    seen: u64,
    recorded: u64,
    filtered: u64,
    in_flight: u64,
    lost: u64,
    overwritten: u64,
}

/// Whether a process has ended, and whether that is a cause for alarm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// It has not ended, or had not at the end of the window or the snapshot.
    Running,
    /// It left of its own accord, by `exit`, `_exit` or `exec`.
    #[default]
    Exited,
    /// It had no work in flight, and was stopped as a worker or ended in an unknown way.
    Ended,
    /// It was killed, or may have been and had work in flight.
    CutShort,
}

impl Ending {
    pub(crate) fn of(summary: &model::Summary) -> Self {
        use model::Ending::{Exited, Left, Replaced, Running, Snapshot};
        match summary.ending {
            _ if summary.was_cut_short() => Self::CutShort,
            Running | Snapshot => Self::Running,
            Exited | Left(_) | Replaced => Self::Exited,
            _ => Self::Ended,
        }
    }
}

/// The statistics of one row of a table.
#[derive(Debug, Default, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Timed {
    pub name: String,
    pub calls: u64,
    /// How many of the calls were not timed. The figures below are those of the others.
    #[serde(default)]
    pub untimed_calls: u64,
    pub total_ns: u64,
    pub mean_ns: f64,
    pub min_ns: u64,
    pub p50_ns: u64,
    pub p99_ns: u64,
    pub max_ns: u64,
    pub stddev_ns: f64,
    /// Its share of the table's total time.
    pub percent: f64,
}

impl Timed {
    /// How many of the calls have a duration.
    pub fn timed_calls(&self) -> u64 {
        self.calls - self.untimed_calls
    }

    pub(crate) fn sample(&self) -> Sample {
        Sample {
            calls: self.timed_calls(),
            mean_ns: self.mean_ns,
            stddev_ns: self.stddev_ns,
        }
    }

    fn new(name: &str, durations: &Durations, whole_ns: f64) -> Self {
        Self {
            name: name.to_owned(),
            calls: durations.calls(),
            untimed_calls: durations.calls() - durations.count(),
            total_ns: durations.total(),
            mean_ns: durations.mean(),
            min_ns: durations.min(),
            p50_ns: durations.percentile(50),
            p99_ns: durations.percentile(99),
            max_ns: durations.max(),
            stddev_ns: durations.deviation(),
            percent: 100.0 * durations.total() as f64 / whole_ns.max(1.0),
        }
    }
}

/// One kernel, over all processes.
#[derive(Debug, Serialize)]
pub struct Kernel {
    /// Its name and statistics.
    #[serde(flatten)]
    pub timed: Timed,
    /// Its symbol, unless it is named after a range.
    pub mangled_name: Option<String>,
    /// The rank where its mean is longest, if several ran it. A collective has none, and no fastest,
    /// because its time is mostly that of waiting for other ranks.
    pub slowest: Option<Extreme>,
    /// The rank where its mean is shortest, if several ran it.
    pub fastest: Option<Extreme>,
}

/// The timed calls of one kernel with one grid.
#[derive(Debug, Serialize, Deserialize)]
pub struct Grid {
    /// The kernel's index in [`Report::kernels`].
    pub kernel: usize,
    /// The grid, in work-items. It is `None` for the rest of a kernel that has too many grids.
    pub grid: Option<[u32; 3]>,
    /// How many workgroups the grid has.
    pub workgroups: Option<u64>,
    /// All the calls.
    #[serde(flatten)]
    pub all: Sample,
    /// The calls in steps, after the warm-up.
    pub steady: Sample,
    /// The longest call, apart from the kernel's first and the warm-up.
    pub max_ns: u64,
    /// The steady calls in their order. If there are none, it has those that `max_ns` is about.
    #[serde(default)]
    pub series: crate::steps::Series,
}

impl Grid {
    /// The grid as text, such as `1024x1x1`.
    pub(crate) fn label(&self) -> String {
        (self.grid).map_or("others".to_owned(), |[x, y, z]| format!("{x}x{y}x{z}"))
    }
}

/// A kernel on one rank, or in one process that has no rank.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs)]
pub struct Extreme {
    pub rank: Option<u32>,
    /// The process's pid. For a rank that had several processes, it is that of the last.
    pub pid: u32,
    pub calls: u64,
    pub mean_ns: f64,
}

/// One physical GPU.
#[derive(Debug, Default, Serialize)]
#[allow(missing_docs)]
pub struct Gpu {
    /// Its name in all text for people, such as `GPU 1`, or `GPU 1 on a7` if there are several hosts.
    pub label: String,
    pub host: String,
    /// The driver's node id.
    pub node: u32,
    pub pci: String,
    pub uuid: String,
    pub name: String,
    pub product: String,
    pub dispatches: u64,
    /// The time during which at least one kernel ran.
    pub busy_ns: u64,
    /// From its first kernel's start to its last one's end, without the time between runs.
    pub span_ns: u64,
    pub busy_percent: f64,
    /// The part of the span during which no kernel ran, by cause.
    pub idle: Idle,
    /// The use of its memory.
    pub memory: Memory,
    /// How much later its clock is than the host's: the value in `clock_offset_range_ns` that is
    /// nearest to 0.
    pub clock_offset_ns: i64,
    /// The least and the most that the offset can be, if a packet was timed on it.
    pub clock_offset_range_ns: Option<[i64; 2]>,
}

/// The processes of one rank together.
#[derive(Debug, Default, Serialize)]
#[allow(missing_docs)]
pub struct Rank {
    pub rank: u32,
    pub processes: u64,
    pub dispatches: u64,
    pub kernel_ns: u64,
    /// How it arrived at the collectives that could be matched with other ranks'.
    pub collectives: Option<Arrivals>,
}

/// One process.
#[derive(Debug, Default, Serialize)]
pub struct Process {
    /// Its MPI or Slurm rank.
    pub rank: Option<u32>,
    /// Its id.
    pub pid: u32,
    /// Its host's name.
    pub host: String,
    /// Its command line.
    pub command: Vec<String>,
    /// Its trace.
    pub file: String,
    /// Whether it has ended, and whether that is a cause for alarm.
    pub ending: Ending,
    /// How it ended, as the rest of a sentence about it. It is `None` if the process runs, or
    /// exited in the ordinary way.
    pub how_ended: Option<String>,
    /// Its last records may be missing without having been counted.
    pub lacks_its_end: bool,
    /// What became of its dispatches.
    #[serde(with = "LedgerFields")]
    pub ledger: model::Ledger,
    /// Of the dispatches lost, those that made way for newer ones under a size limit.
    pub overwritten: u64,
    /// It ran on past the end of the window or the snapshot, and nothing is known of that.
    #[serde(skip)]
    pub ran_on: bool,
    /// If the trace is a snapshot, why it was taken.
    pub snapshot_reason: Option<String>,
    /// Lost records that are no dispatches, by kind.
    pub other_losses: BTreeMap<&'static str, u64>,
    /// The sum of its kernels' times.
    pub kernel_ns: u64,
    /// The GPUs that it had queues on.
    pub gpus: Vec<GpuUse>,
    /// The dispatches that had not finished; from a checkpoint, only the oldest of each queue.
    pub in_flight: Vec<InFlight>,
    /// What the tool library wants the user to know.
    pub notes: Vec<String>,
    /// What sort of GPU faults it had, and where. `explain` says more.
    pub faults: Vec<String>,
    /// Its named numbers.
    pub counters: Vec<Counter>,
    /// What could not be read.
    pub damage: Vec<String>,
}

/// One process's use of one GPU.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct GpuUse {
    /// The GPU's place in [`Report::gpus`].
    pub gpu: usize,
    /// The GPU's index among those that the process saw.
    pub index: Option<u32>,
    pub dispatches: u64,
    pub busy_ns: u64,
}

/// A dispatch that was not seen to finish.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct InFlight {
    pub name: String,
    pub queue: u32,
    pub dispatch_id: u64,
    /// The time from its submission until the process was last known to be alive.
    pub age_ns: u64,
}

/// A named number.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Counter {
    pub name: String,
    /// The GPU that it is about, among those that the process saw.
    pub gpu_index: Option<u32>,
    pub value: u64,
}

/// The packets of one kernel that tools did one thing to.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct ToolAction {
    pub action: Action,
    /// It is `None` for barriers.
    pub kernel: Option<String>,
    pub packets: u64,
    /// The time that they took on the GPU. Skipped ones take none.
    pub total_ns: u64,
}

/// The values that tools recorded under one key, with the packets of one kernel.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Annotations {
    pub key: String,
    /// It is `None` for barriers.
    pub kernel: Option<String>,
    pub count: u64,
    pub min: i64,
    pub mean: f64,
    pub max: i64,
}

/// The copies in one direction.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Copies {
    #[serde(flatten)]
    pub timed: Timed,
    pub bytes: u64,
}

/// The marker ranges of one name.
#[derive(Debug, Default, Serialize)]
pub struct Range {
    /// Their text.
    pub name: String,
    /// How many were opened.
    pub calls: u64,
    /// The time for which they were open.
    pub host_ns: u64,
    /// The dispatches launched inside them, inner ranges included.
    pub dispatches: u64,
    /// The sum of those kernels' times.
    pub gpu_ns: u64,
}

/// The marker ranges of one name, or of one numbered family.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct RangeGroup {
    #[serde(flatten)]
    pub totals: Range,
    /// The median of the times for which one was open.
    pub p50_ns: u64,
    pub p99_ns: u64,
    pub max_ns: u64,
}
