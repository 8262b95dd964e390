//! Tests that aqltap and another profiler both see each kernel once and get its true times, however
//! that profiler gets at packets and whenever it starts. `profiler.c` stands in for it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use aqltap_testbed::{Backend, Outcome, Rocm, Run};
use aqltap_trace::model::Dispatch;

use super::{assert_whole_trace, library, report, scenario, source};
use crate::support::{BED, Traced, each_setup, test_setups};
use crate::tools::rust_tool;

/// The grids of all the program's kernels, of those that it runs after it has started the profiler,
/// and of those on the queue that it makes after that.
const ALL: RangeInclusive<u32> = 1..=300;
const AFTER_THE_START: RangeInclusive<u32> = 101..=300;
const ON_THE_NEW_QUEUE: RangeInclusive<u32> = 201..=300;

const LOAD_TOOLS: &str = "HSA_TOOLS_ROCPROFILER_V1_TOOLS";
const WARNING: &str = "the times may be a barrier's";

/// The program, with nothing that loads the profiler.
fn program(name: &str, method: &str, rocm: &Rocm) -> Run {
    scenario("profiled.cpp", name)
        .on(rocm)
        .env("PROFILER_LIBRARY", library("profiler.c"))
        .env("PROFILER_METHOD", method)
}

fn offering_library() -> PathBuf {
    let profiler = library("profiler.c").display().to_string();
    let linked = source("offers_table.c").flags([format!("-Wl,{profiler}")]);
    linked.library()
}

/// Has the runtime offer its table to the profiler before it loads its tools.
fn offered(run: Run) -> Run {
    let library = offering_library();
    run.env("OFFERING_LIBRARY", &library).preload(library)
}

fn early(method: &str, rocm: &Rocm) -> Run {
    offered(program("with_barrier_bits", method, rocm))
}

fn late(method: &str, rocm: &Rocm) -> Run {
    early(method, rocm).env("PROFILER_WAITS", "1")
}

/// Loads aqltap through `LD_PRELOAD` alone.
fn preloaded(run: Run, rocm: &Rocm) -> Run {
    match rocm.loader {
        // With a release's own loader, `preload` uses an option that aqltap cannot see.
        Some(_) => run.env("LD_PRELOAD", BED.tool),
        None => run.preload(BED.tool),
    }
}

/// Checks that the profiler saw exactly the kernels with these `grids`, each once and with the times
/// that the GPU gave it.
#[track_caller]
fn assert_profiled(outcome: &Outcome, grids: RangeInclusive<u32>) {
    let log = outcome.gpu_log();
    let ran = BTreeMap::from_iter(log.application_dispatches().map(|d| (d.grid[0], d)));
    let mut seen = Vec::new();
    for line in outcome.stderr.lines() {
        let Some(numbers) = line.strip_prefix("profiled=") else {
            continue;
        };
        let numbers = Vec::from_iter(numbers.split(' ').map(|n| n.parse::<u64>().unwrap()));
        let truth = ran[&(numbers[0] as u32)];
        let error = (numbers[1].abs_diff(truth.start_ns)).max(numbers[2].abs_diff(truth.end_ns));
        assert!(error <= 1000, "{line}\n{truth:?}");
        seen.push(truth.grid[0]);
    }
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(grids));
}

fn lasted_100_us(dispatch: &Dispatch) -> bool {
    dispatch.duration_ns() >= 99_000
}

/// Checks that aqltap saw every kernel and the profiler those with these `grids`, that both have
/// true times, and that aqltap had no cause to warn or to be skipped.
#[track_caller]
fn assert_both_right(run: &Run, grids: RangeInclusive<u32>) -> Outcome {
    let outcome = run.success();
    assert_profiled(&outcome, grids);
    let trace = assert_whole_trace(&outcome, ALL.count());
    assert!(trace.dispatches().iter().all(lasted_100_us));
    assert!(!outcome.stderr.contains(WARNING));
    assert!(!outcome.stderr.contains("tools_skipped"));
    outcome
}

#[test]
fn the_stand_in_profiler_works_without_aqltap() {
    for rocm in Rocm::all() {
        for (run, grids) in [
            (early("moves", rocm), ALL),
            (early("shadows", rocm), ALL),
            (late("moves", rocm), ON_THE_NEW_QUEUE),
            (late("shadows", rocm), AFTER_THE_START),
        ] {
            // The profiler edits packets whose headers are valid already, as the sdk does. The
            // software GPU would take that for a mistake if it read ahead of the doorbell.
            let outcome = run.env("AQLTAP_SOFTGPU_PREFETCH", "0").success();
            assert_eq!(outcome.stderr.contains("tools_skipped"), grids == ALL);
            assert_profiled(&outcome, grids);
        }
    }
}

#[test]
fn a_profiler_that_is_offered_the_table_first_does_not_move_our_signals() {
    each_setup(|rocm, backend| {
        let run = early("moves", rocm).backend(backend);
        assert_both_right(&run.clone().launched(&[]), ALL);
        assert_both_right(&preloaded(run, rocm), ALL);
    });
}

#[test]
fn the_offer_reaches_a_profiler_outside_the_global_scope() {
    for rocm in Rocm::all() {
        let run = program("with_barrier_bits", "moves", rocm)
            .env("OFFERING_LIBRARY", offering_library())
            .preload(library("offers_table.c"));
        assert_both_right(&run.launched(&[]), ALL);
    }
}

#[test]
fn a_profiler_that_moves_signals_may_start_late() {
    each_setup(|rocm, backend| {
        let run = late("moves", rocm).backend(backend);
        assert_both_right(&run.launched(&[]), ON_THE_NEW_QUEUE);
    });
}

fn a_profiler_with_a_shadow_write_index_runs_every_kernel(rocm: &Rocm, backend: Backend) {
    for (run, grids) in [
        (late("shadows", rocm), AFTER_THE_START),
        (early("shadows", rocm), ALL),
    ] {
        assert_both_right(&run.backend(backend).launched(&[]), grids);
    }
}
test_setups!(
    a_profiler_with_a_shadow_write_index_runs_every_kernel,
    unless: |_, backend| backend == Backend::Runtime,
    because: "the doorbell of ROCr's intercept queue does not say which queue it belongs to",
);

#[test]
fn beside_a_profiler_kernels_that_may_overlap_have_true_times_too() {
    for rocm in Rocm::all() {
        for method in ["moves", "shadows"] {
            let run = offered(program("without_barrier_bits", method, rocm));
            assert_both_right(&run.launched(&[]), ALL);
        }
    }
}

#[test]
fn a_listed_profiler_ends_up_above_a_launched_or_preloaded_aqltap() {
    each_setup(|rocm, backend| {
        let run = program("with_barrier_bits", "moves", rocm).backend(backend);
        let run = run.tool(library("profiler.c"));
        assert_both_right(&run.clone().launched(&[]), ALL);
        assert_both_right(&preloaded(run, rocm), ALL);
    });
}

#[test]
fn a_users_tool_lies_between_a_profiler_and_the_tracer() {
    let counter = rust_tool("counter");
    for rocm in Rocm::all() {
        let run = early("moves", rocm).launched(&["--tool", counter.to_str().unwrap()]);
        let outcome = assert_both_right(&run, ALL);
        assert!(outcome.stderr.contains("counter: 300 dispatches"));
    }
}

#[test]
fn a_profiler_that_the_user_put_below_us_is_named_and_no_record_is_suspect() {
    let profiler = library("profiler.c");
    for rocm in Rocm::all() {
        let listed_first = program("with_barrier_bits", "moves", rocm).tool(&profiler);
        let not_preloaded = early("moves", rocm).env(LOAD_TOOLS, "1");
        for run in [listed_first, not_preloaded] {
            let outcome = run.traced(Backend::OwnRing).success();
            assert_profiled(&outcome, ALL);
            let trace = Traced::of(&outcome);
            assert_eq!(trace.dispatches().len(), ALL.count());
            assert!(!trace.dispatches().iter().any(lasted_100_us));
            assert_eq!(report(&outcome.trace_dir())["suspect_times"], 0);
            let summary = BED.aqltap(["report"]).arg(outcome.trace_dir()).success();
            let words = Vec::from_iter(summary.stdout.split_whitespace()).join(" ");
            assert!(words.contains(WARNING) && words.contains(profiler.to_str().unwrap()));
        }
    }
}

#[test]
fn a_variable_that_a_profiler_left_behind_does_not_switch_tracing_off() {
    for rocm in Rocm::all() {
        let run = early("moves", rocm).env(LOAD_TOOLS, "0");
        assert_both_right(&run.clone().launched(&[]), ALL);
        assert_both_right(&preloaded(run, rocm), ALL);
    }
}

#[test]
fn a_runtime_that_offers_its_table_and_never_loads_us_is_traced_to_its_end() {
    for rocm in Rocm::all() {
        let run = early("moves", rocm).preload(library("skip_tools.c"));
        let outcome = assert_both_right(&run.env("SKIP_ALWAYS", "1").launched(&[]), ALL);
        assert!(outcome.stderr.contains("leaves the runtime running"));
    }
}
