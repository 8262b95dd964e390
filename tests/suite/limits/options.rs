//! Tests of how the limits' options reach the library, and of which values are refused.

use aqltap_testbed::{Backend, Run};

use crate::support::BED;

#[test]
fn an_ambiguous_or_impossible_value_is_refused_before_the_program_starts() {
    let echo = || BED.run("echo").arg("started");
    for (options, cause) in [
        (&["--memory-limit", "8"][..], "8M or 8G"),
        (&["--gpu-time", "0.5"], "50% or 0.5%"),
        (&["--cu-share", "101"], "at most 100%"),
        (&["--cu-mask", "8"], "0-7 or 8-8"),
        (&["--cu-mask", "0-16"], "are 0-15"),
        (&["--cu-mask", "1:0-3"], "names GPU 1"),
        (&["--cu-mask", "0-3", "--cu-share", "50"], "either"),
        (&["--limit-group", "team"], "needs --memory-limit"),
        (&["--limit-group", "a/b", "--memory-limit", "1G"], "slash"),
    ] {
        echo().launched(options).refused(cause);
    }
    let halves = echo().target("gfx1030").launched(&["--cu-mask", "1-2"]);
    halves.refused("go in pairs");
    let hami = echo().env("HIP_DEVICE_MEMORY_LIMIT", "8192");
    hami.launched(&[]).refused("needs a unit");
}

#[test]
fn a_limit_on_time_is_refused_on_the_runtimes_back_end_with_the_reason() {
    const REASON: &str = "cannot keep packets waiting";
    let echo = BED.run("echo").arg("started").backend(Backend::Runtime);
    echo.launched(&["--gpu-time", "50"]).refused(REASON);
    let run = BED.run("limits/queues.cpp").arg("barriers");
    let outcome = run.env("AQLTAP_GPU_TIME", "50").traced(Backend::Runtime);
    assert_eq!(outcome.success().stderr.matches(REASON).count(), 1);
}

#[test]
fn with_no_launcher_a_bad_value_is_named_and_the_program_runs() {
    let run = BED.run("limits/queues.cpp").arg("busy");
    let run = run.env("AQLTAP_GPU_TIME", "half").traced(Backend::OwnRing);
    let said = run.success().stderr;
    assert!(said.contains("AQLTAP_GPU_TIME=half is ignored: expected a percentage"));
}

#[test]
fn limits_hold_with_no_trace() {
    let untraced = |run: Run, options: &[&str]| {
        let outcome = run.launched(&[options, &["--kernel-trace=no"]].concat());
        let outcome = outcome.success();
        let files = std::fs::read_dir(outcome.trace_dir()).into_iter().flatten();
        assert_eq!(files.count(), 0);
        assert!(!outcome.stderr.contains("never started"));
        outcome
    };
    let memory = BED.run("limits/memory.cpp").arg("sizes").gpus(2);
    untraced(memory, &["--memory-limit", "64M"]);
    let busy = BED.run("limits/queues.cpp").args(["busy", "5000000", "60"]);
    let outcome = untraced(busy, &["--gpu-time", "25", "--cu-share", "50"]);
    super::assert_gpu_mostly_idle(&outcome);
    let queues = outcome.gpu_log().queues;
    assert!(queues.iter().all(|queue| queue.cu_mask == [0xff]));
}
