//! Tests that aqltap does no harm, in the situations where tracers tend to hang a job, crash it or
//! lose its trace.
//!
//! The programs are in `tests/programs/faults`, and `docs/safety.md` states what is promised.

mod children;
mod clocks;
mod disks;
mod doorbells;
mod endings;
mod files;
mod hidden_costs;
mod last_sight;
mod other_tools;
mod overlap;
mod processes;
mod profilers;
mod read_index;
mod real_programs;
mod releases;
mod size_limit;
mod starts;
mod submissions;
mod times;
mod trees;
mod unusual_programs;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use aqltap_testbed::{Backend, Outcome, Program, Rocm, Run, Running};
use aqltap_trace::model::{Packet, Summary};

use crate::support::{BED, Traced, assert_trace_equals_gpu_log, only_trace};

fn source(name: &str) -> Program {
    Program::new(format!("faults/{name}"))
}

fn scenario(program: &str, name: &str) -> Run {
    BED.run(source(program)).arg(name)
}

fn library(name: &str) -> PathBuf {
    source(name).library()
}

/// Whether two runs of a program can be expected to run the same kernels.
#[derive(Clone, Copy, PartialEq)]
enum Kernels {
    /// Every run has the same kernels in the same order on each queue.
    Repeatable,
    /// Which kernels run, or their order, varies from run to run. A traced and an untraced run are
    /// then compared only by their exit status and their output.
    Varying,
}

/// Returns the name and grid of each kernel that the software GPU ran, in order, with one list for
/// each queue of each process. The lists are sorted, so that two runs can be compared.
fn kernels_run(outcome: &Outcome) -> Vec<Vec<(String, [u32; 3])>> {
    let mut queues = BTreeMap::<_, Vec<_>>::new();
    for (process, log) in outcome.gpu_logs().iter().enumerate() {
        assert!(log.queues.iter().all(|queue| queue.error.is_none()));
        for packet in log.application_dispatches() {
            let queue = queues.entry((process, packet.queue)).or_default();
            queue.push((packet.name.clone(), packet.grid));
        }
    }
    let mut queues: Vec<_> = queues.into_values().collect();
    queues.sort();
    queues
}

/// Checks that tracing makes no difference to a program, on every release and with each back end:
/// the program must end the same way, print the same and run the same kernels as it does untraced.
/// Each traced run is then passed to `check`.
fn unharmed(run: &Run, kernels: Kernels, check: impl Fn(&Outcome)) {
    for rocm in Rocm::all() {
        unharmed_with(&Backend::ALL, &run.clone().on(rocm), kernels, &check);
    }
}

/// Makes the checks of [`unharmed`] with only these back ends, on the release that `run` names.
fn unharmed_with(backends: &[Backend], run: &Run, kernels: Kernels, check: impl Fn(&Outcome)) {
    let untraced = run.output();
    assert_ne!(untraced.status.code(), Some(1), "it fails untraced");
    for &backend in backends {
        let traced = run.clone().traced(backend).output();
        assert_eq!(traced.status, untraced.status);
        assert_eq!(traced.stdout, untraced.stdout);
        if kernels == Kernels::Repeatable {
            let same = kernels_run(&traced) == kernels_run(&untraced);
            assert!(same, "the GPU ran something else");
        }
        check(&traced);
    }
}

/// Checks that a run succeeded, and left a trace of `count` dispatches that equals what the GPU
/// ran. Returns that trace.
#[track_caller]
fn assert_whole_trace(outcome: &Outcome, count: usize) -> Traced {
    assert!(outcome.status.success());
    let trace = assert_trace_equals_gpu_log(outcome);
    assert_eq!(trace.dispatches().len(), count);
    trace
}

/// Checks that tracing makes no difference to a program, as [`unharmed`] does, and also that each
/// traced run succeeds and records exactly the `count` dispatches that the GPU ran.
fn traced_whole(run: &Run, kernels: Kernels, count: usize, check: impl Fn(&Outcome, &Traced)) {
    unharmed(run, kernels, |outcome| {
        check(outcome, &assert_whole_trace(outcome, count))
    });
}

/// Waits until the trace of a running program has seen the end of `count` dispatches.
fn wait_until_finished(running: &Running, count: u64) {
    let trace = only_trace(&running.trace_dir());
    running.wait_until("the trace to catch up", || {
        let ledger = trace.summary().expect("the trace is readable").ledger;
        ledger.seen - ledger.in_flight >= count
    });
}

/// Returns the names of the kernels that the trace shows as submitted but not finished.
fn unfinished(summary: &Summary) -> Vec<String> {
    let name = |packet: &Packet| match packet {
        Packet::Dispatch(dispatch) => {
            let name = &summary.definitions.kernels[&dispatch.kernel].name;
            Some(String::from_utf8_lossy(name).into_owned())
        }
        Packet::Barrier(_) => None,
    };
    summary.in_flight.packets.iter().filter_map(name).collect()
}

/// What `aqltap report --json` says of the traces in `dir`.
fn report(dir: &Path) -> serde_json::Value {
    crate::support::json(&["report"], dir)
}
