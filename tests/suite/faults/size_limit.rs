//! Tests that `--max-size` bounds a trace however many kernels and queues it has to describe.

use aqltap_testbed::{Outcome, Rocm, Run};

use super::{scenario, source};
use crate::support::{Traced, only_trace};

fn within_limit(run: Run, kib: u64) -> Outcome {
    let outcome = run.launched(&[&format!("--max-size={kib}K")]).success();
    let size = only_trace(&outcome.trace_dir()).size();
    assert!(size <= kib << 10, "{size} bytes");
    outcome
}

#[test]
fn a_code_object_that_is_loaded_a_hundred_times_fits_the_size_limit_with_every_name() {
    let names = source("long_names.cl").code_object("gfx90a");
    for rocm in Rocm::all() {
        let run = scenario("many_definitions.cpp", "loads").arg("100");
        let trace = Traced::of(&within_limit(run.on(rocm).env("LONG_NAMES", &names), 128));
        let expected = ["a", "b", "c"].map(|letter| letter.repeat(10_000));
        let names = trace.dispatches().iter().map(|d| trace.name(d));
        assert!(names.eq(expected.into_iter().cycle().take(300)));
    }
}

#[test]
fn thousands_of_queues_fit_the_size_limit_and_those_that_gave_way_are_no_loss() {
    let run = scenario("many_definitions.cpp", "queues").arg("2500");
    let outcome = within_limit(run.on(Rocm::newest().or_installed()), 64);
    let trace = Traced::of(&outcome);
    assert_eq!(trace.dispatches().last().unwrap().queue, 2500);
    for dispatch in trace.dispatches() {
        assert_eq!(trace.name(dispatch), "alpha");
        let agent = trace.summary.definitions.agent_of_queue(dispatch.queue);
        assert!(agent.is_some(), "queue {}", dispatch.queue);
    }
    assert!(trace.summary.overwritten.definitions > 0);
    assert!(!outcome.stderr.contains("were lost"));
}
