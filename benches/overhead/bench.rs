//! The tools that the benchmarks compare, called contenders, and the loop that runs them in turn.

use std::cell::Cell;
use std::path::PathBuf;
use std::time::Duration;

use aqltap_testbed::{Backend, Outcome, Program, Run, Testbed};

use crate::Args;
use crate::chain::{Language, with_forwarders};
use crate::figures::{Figures, number};
use crate::watching::run_under_top;

pub const BED: Testbed = aqltap_testbed::testbed!();

/// One way to run a workload: with no tool, or with some tool loaded into it.
#[derive(Clone, PartialEq)]
pub enum Contender {
    Untraced,
    /// ROCr's intercept queue, with a handler that only forwards.
    Baseline,
    Aqltap(Backend),
    /// aqltap with capture switched off.
    Paused,
    /// aqltap, while `aqltap top` watches the trace.
    UnderTop,
    /// A tool of `count` interceptors that only forward each packet.
    Forwarders {
        language: Language,
        count: u32,
    },
    /// Another project's tracer, given by the path of its tool library.
    Peer(PathBuf),
}

/// aqltap with its default settings, which is the contender that the targets apply to.
pub const DEFAULT: Contender = Contender::Aqltap(Backend::OwnRing);

impl Contender {
    pub fn name(&self) -> String {
        match self {
            Self::Untraced => "no tool".into(),
            Self::Baseline => "baseline".into(),
            Self::Aqltap(Backend::OwnRing) => "aqltap".into(),
            Self::Aqltap(Backend::Runtime) => "aqltap, ROCr's queue".into(),
            Self::Paused => "aqltap, paused".into(),
            Self::UnderTop => "aqltap, under top".into(),
            Self::Forwarders { language, count } => format!("{count} in {language:?}"),
            Self::Peer(path) => path.file_name().unwrap_or_default().display().to_string(),
        }
    }

    /// Runs `workload` with this contender's tool loaded, and panics unless it exits with status 0.
    pub fn run(&self, workload: &Run) -> Outcome {
        let workload = workload.clone();
        let loaded = match self {
            Self::Untraced => workload,
            Self::Baseline => workload.tool(Program::new("benches/programs/forward.c").library()),
            Self::Aqltap(backend) => workload.traced(*backend),
            Self::Paused => workload.traced(Backend::OwnRing).env("AQLTAP_PAUSED", "1"),
            Self::UnderTop => return run_under_top(workload),
            Self::Forwarders { language, count } => with_forwarders(workload, *language, *count),
            Self::Peer(path) => workload.tool(path),
        };
        loaded.success()
    }
}

/// Prepares to run a program from `benches/programs`. The software GPU finishes ordinary kernels at
/// once and keeps no log, so that it slows the program as little as possible.
pub fn workload(source: &str) -> Run {
    let program = Program::new(format!("benches/programs/{source}")).flags(["-O2"]);
    let run = BED.run(program).kernel_ns(0).gpu_log(false);
    run.timeout(Duration::from_secs(600))
}

/// Prepares to run a scenario of `load.cpp`, which repeats its work `count` times.
pub fn load(scenario: &str, count: u64) -> Run {
    workload("load.cpp")
        .arg(scenario)
        .env("LOAD_COUNT", count.to_string())
}

/// Returns how many of the dispatches that the workload reported are missing from aqltap's trace.
pub fn unrecorded(outcome: &Outcome) -> u64 {
    let report = BED.aqltap(["report", "--json"]).arg(outcome.trace_dir());
    let report = report.timeout(Duration::from_secs(600)).success();
    let report: serde_json::Value = serde_json::from_str(&report.stdout).expect("it is JSON");
    let recorded = report["ledger"]["recorded"]
        .as_u64()
        .expect("it has a ledger");
    // The trace may hold more dispatches than the program counted, because HIP launches kernels of
    // its own.
    outcome.value::<u64>("dispatches").saturating_sub(recorded)
}

/// The nanoseconds that one operation cost in a run, as the program's `report_cost` gave them under
/// `key`: first the mean over all operations, then the 99th percentile.
pub fn cost(outcome: &Outcome, key: &str) -> [f64; 2] {
    ["ps", "p99_ps"].map(|suffix| outcome.value::<f64>(&format!("{key}_{suffix}")) / 1000.0)
}

/// Runs every workload under every contender, and repeats that `rounds` times. `read` takes `K`
/// quantities from each run, and the result holds those quantities for each workload. Panics if a
/// trace of aqltap's lacks a dispatch, since losing records would make tracing look cheaper.
pub fn interleave<const W: usize, const K: usize>(
    contenders: &[Contender],
    rounds: u32,
    workloads: &[Run; W],
    read: impl Fn(&Outcome) -> [f64; K],
) -> [[Figures; K]; W] {
    let mut all = [(); W].map(|()| [(); K].map(|()| Figures::new(contenders)));
    let mut order = contenders.to_vec();
    for _ in 0..rounds {
        for (workload, figures) in workloads.iter().zip(&mut all) {
            for contender in &order {
                let outcome = contender.run(workload);
                if matches!(contender, Contender::Aqltap(_)) {
                    assert_eq!(unrecorded(&outcome), 0, "dispatches missing from the trace");
                }
                for (figure, value) in figures.iter_mut().zip(read(&outcome)) {
                    figure.push(contender, value);
                }
            }
        }
        // Change the order for the next round, so that the same contender is not always the first
        // to run.
        order.rotate_left(1);
    }
    all
}

pub struct Bench {
    pub contenders: Vec<Contender>,
    pub rounds: u32,
    pub quick: bool,
    missed: Cell<u32>,
}

impl Bench {
    pub fn new(args: &Args) -> Self {
        let mut contenders = vec![Contender::Untraced, Contender::Baseline];
        contenders.extend(Backend::ALL.map(Contender::Aqltap));
        contenders.extend(args.peers.iter().cloned().map(Contender::Peer));
        Self {
            contenders,
            rounds: if args.quick { 1 } else { args.rounds },
            quick: args.quick,
            missed: Cell::new(0),
        }
    }

    /// Returns how many operations a workload should make: `count`, or a hundredth of it under
    /// `--quick`.
    pub fn sized(&self, count: u64) -> u64 {
        if self.quick {
            count.div_ceil(100)
        } else {
            count
        }
    }

    pub fn peers(&self) -> impl Iterator<Item = &Contender> {
        let is_peer = |contender: &&Contender| matches!(contender, Contender::Peer(_));
        self.contenders.iter().filter(is_peer)
    }

    /// Prints a measured figure beside its target, which is an upper limit, and counts a miss if
    /// the figure is above it.
    pub fn target(&self, what: &str, value: f64, at_most: f64) {
        // The comparison is written this way round so that a figure which is NaN counts as a missed
        // target.
        let met = value <= at_most;
        self.missed.set(self.missed.get() + u32::from(!met));
        let verdict = if met { "met   " } else { "MISSED" };
        println!(
            "  {verdict} {what}: {} (at most {})",
            number(value),
            number(at_most)
        );
    }

    pub fn missed(&self) -> u32 {
        self.missed.get()
    }
}
