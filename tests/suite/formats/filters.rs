//! Tests of the options that choose which dispatches are recorded.

use aqltap_testbed::{Backend, Outcome, Rocm, Running};
use aqltap_trace::model::Ledger;
use serde_json::json;

use super::synthetic::{columns, report};
use crate::support::{BED, Traced, only_trace, test_with_a_full_ring};

/// Returns a run's trace, after checking that it counts every dispatch that the GPU ran as either
/// recorded or filtered out.
#[track_caller]
fn balanced(outcome: &Outcome) -> Traced {
    let traced = Traced::of(outcome);
    let ran = outcome.gpu_log().application_dispatches().count() as u64;
    let ledger = traced.summary.ledger;
    assert_eq!((ledger.seen, ledger.recorded + ledger.filtered), (ran, ran));
    assert_eq!(ledger.recorded, traced.dispatches().len() as u64);
    traced
}

#[test]
fn kernel_regexes_filter_the_trace_by_demangled_name() {
    let options = [
        "--kernel-include-regex=^void scale<|^add_word\\(",
        "--kernel-exclude-regex=<int, ",
    ];
    let outcome = BED.run("streams.hip").launched(&options).success();
    let traced = balanced(&outcome);
    let counts = ["scaleIf", "add_word", ""].map(|name| traced.named(name).len());
    assert_eq!(counts, [5, 12, 17]);
}

test_with_a_full_ring!(sampling_leaves_the_other_dispatches_untouched);
fn sampling_leaves_the_other_dispatches_untouched(rocm: &Rocm, backend: Backend) {
    let run = BED.run("selection.cpp").arg("many").on(rocm).kernel_ns(0);
    let outcome = run.traced(backend).env("AQLTAP_SAMPLE", "8").success();
    let sampled = balanced(&outcome).dispatches().len();
    // Sampling one in 8 of 4,000 dispatches records 500 on average. The range allows seven standard
    // deviations on each side.
    assert!((350..650).contains(&sampled), "{sampled}");
    let log = outcome.gpu_log();
    let signalled = log
        .application_dispatches()
        .filter(|p| p.completion_signal != 0);
    // aqltap adds a completion signal only to the dispatches that it samples. The last dispatch has
    // the program's own signal, whether or not it was sampled.
    assert!((sampled..=sampled + 1).contains(&signalled.count()));
}

#[test]
fn ranges_and_regions_select_what_is_launched_in_them() {
    let phases = BED.run("selection.cpp").arg("phases");
    let selected = |option| balanced(&phases.clone().launched(&[option]).success()).widths();
    assert_eq!(selected("--range=^train"), [2, 3, 4]);
    assert_eq!(selected("--range=layer"), [3]);
    assert_eq!(selected("--selected-regions"), [3, 4]);

    let unpaused = phases.clone().arg("1");
    let traced = balanced(&unpaused.clone().launched(&["--range=eval"]).success());
    assert_eq!(traced.widths(), [6]);

    let renamed = unpaused.launched(&["--kernel-rename"]).success();
    let kernels = &report(&renamed.trace_dir(), &["--kernel-rename"])["kernels"];
    let rows = columns(kernels, &["name", "calls"]);
    for row in [
        json!(["train step", 2]),
        json!(["layer", 1]),
        json!(["alpha", 4]),
    ] {
        assert!(rows.as_array().unwrap().contains(&row), "{rows}");
    }
    assert!(renamed.stderr.contains("%  train step"));
}

#[test]
fn counted_regions_switch_only_at_the_outermost_pair() {
    let widths = |argument, options: &[&str]| {
        let run = BED.run("selection.cpp").args(["nested_regions", argument]);
        balanced(&run.launched(options).success()).widths()
    };
    let (regions, counted) = ("--selected-regions", "--selected-regions-ref-count");
    assert_eq!(widths("1", &[regions]), [2, 3, 7]);
    assert_eq!(widths("1", &[regions, counted]), [2, 3, 4, 7]);
    assert_eq!(widths("0", &[counted]), [1, 5, 6]);
}

#[test]
fn iterations_are_counted_for_each_kernel() {
    let run = BED.run("streams.hip");
    let outcome = run
        .launched(&["--kernel-iteration-range", "[2, [4-9]]"])
        .success();
    let traced = balanced(&outcome);
    let grids = |name| Vec::from_iter(traced.named(name).iter().map(|it| it.grid[0]));
    assert_eq!(grids("scaleIf"), [2, 4, 5].map(|blocks| blocks * 256));
    assert_eq!(grids("scaleIi"), [2, 4, 5].map(|blocks| blocks * 32));
}

#[test]
fn what_waits_behind_a_limit_is_selected_and_dated_as_it_was_submitted() {
    for (option, argument) in [("--range=middle", "0"), ("--selected-regions", "1")] {
        let run = BED.run("selection.cpp").args(["up_front", argument]);
        let outcome = run.launched(&[option, "--gpu-time=50"]).success();
        let traced = balanced(&outcome);
        assert_eq!(traced.widths(), Vec::from_iter(11..=20), "{option}");
        assert!(traced.dispatches()[9].submit_ns <= outcome.value("stopped_ns"));
    }
}

/// Runs a program that keeps dispatching under these collection periods, until the trace's ledger
/// satisfies `enough`. Returns the trace. Each dispatch has its number, from 1, as its grid.
fn dispatch_until(periods_ms: &str, enough: impl Fn(Ledger) -> bool) -> Traced {
    let options = ["-P", periods_ms, "--collection-period-unit", "msec"];
    let run = BED.run("selection.cpp").arg("steady");
    let job = run.launched(&options).spawn();
    job.wait_for_output("started=1");
    let trace = only_trace(&job.trace_dir());
    job.wait_until("enough dispatches", || {
        enough(trace.summary().unwrap().ledger)
    });
    ended(job)
}

fn recorded_numbers(traced: &Traced) -> impl Iterator<Item = u64> {
    traced.dispatches().iter().map(|d| d.grid[0].into())
}

#[test]
fn a_collection_period_records_nothing_before_its_delay_and_everything_after_it() {
    let traced = dispatch_until("300:3600000:1", |ledger| ledger.recorded >= 10);
    let started_ns = traced.summary.definitions.process.start_ns;
    assert!(traced.dispatches()[0].submit_ns - started_ns >= 300_000_000);
    let ledger = traced.summary.ledger;
    assert!(recorded_numbers(&traced).eq(ledger.filtered + 1..=ledger.seen));
}

#[test]
fn a_collection_period_records_nothing_after_its_end() {
    let traced = dispatch_until("0:300:1", |ledger| ledger.filtered >= 10);
    assert!(recorded_numbers(&traced).eq(1..=traced.summary.ledger.recorded));
}

/// Starts a program under these collection periods. The program shuts its runtime down for at least
/// `pause_ms` and starts it again. Returns once that has happened.
fn restarted(periods_ms: &str, pause_ms: &str) -> Running {
    let run = BED.run("selection.cpp").args(["restart", pause_ms]);
    let options = ["-P", periods_ms, "--collection-period-unit", "msec"];
    let job = run.launched(&options).spawn();
    job.wait_for_output("restarted=1");
    job
}

fn ended(mut job: Running) -> Traced {
    job.send_line("");
    let outcome = job.wait();
    assert!(outcome.status.success());
    balanced(&outcome)
}

#[test]
fn collection_periods_count_on_while_the_runtime_is_down() {
    for (periods, recorded) in [("1000:3600000:1", 1), ("0:1000:1", 0)] {
        let traced = ended(restarted(periods, "1000"));
        assert_eq!(traced.named("beta").len(), recorded, "{periods}");
    }
}

#[test]
fn collection_periods_go_on_switching_after_a_restart() {
    let job = restarted("20:20:0", "0");
    let trace = only_trace(&job.trace_dir());
    for on in [true, false, true] {
        job.wait_until("a switch", || trace.summary().unwrap().capturing == on);
    }
    ended(job);
}

#[test]
fn a_malformed_filter_stops_the_run_before_it_starts() {
    for (option, complaint) in [
        ("--kernel-include-regex=(", "not a regular expression"),
        ("--sample=0", "--sample"),
        ("--collection-period=1:2", "DELAY:LENGTH:REPEAT"),
        ("--collection-period-unit=day", "msec"),
    ] {
        let outcome = BED.run("echo").launched(&[option]).refused(complaint);
        assert_eq!(outcome.status.code(), Some(2));
    }
}
