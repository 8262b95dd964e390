//! `--gpu-time`. A busy machine can only lower the GPU's share, so the lower bounds here are loose;
//! the benchmark and the schedule's own tests hold both sides to three points.

use std::thread;

use aqltap_testbed::{Backend, Launches, Rocm, Run};
use aqltap_trace::model::Flags;

use crate::support::{BED, assert_trace_equals_gpu_log};

const SHORT: u64 = 10_000;
const LONG: u64 = 10_000_000;

fn limited(scenario: &str, share: &str, rocm: &Rocm) -> Run {
    let run = BED.run("limits/queues.cpp").arg(scenario).on(rocm);
    run.env("AQLTAP_GPU_TIME", share).traced(Backend::OwnRing)
}

/// These runs mostly sleep, so they go side by side.
fn concurrently<T: Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    thread::scope(|scope| {
        for case in cases {
            scope.spawn(|| test(case));
        }
    });
}

fn on_each_release(scenarios: &[&str], test: impl Fn(&str, &Rocm) + Sync) {
    let releases = |&scenario| Rocm::all().iter().map(move |rocm| (scenario, rocm));
    let cases = scenarios.iter().flat_map(releases);
    concurrently(cases, |(scenario, rocm)| test(scenario, rocm));
}

#[test]
fn the_gpu_is_busy_for_its_share_of_five_seconds() {
    let (oldest, newest) = (&Rocm::all()[0], Rocm::newest());
    let cases = [
        (25, LONG, Launches::Queues(1), oldest),
        (50, LONG, Launches::Queues(1), newest),
        (75, LONG, Launches::Queues(1), newest),
        (50, LONG, Launches::Queues(3), newest),
        (25, LONG, Launches::Graphs, newest),
        (75, LONG, Launches::Graphs, oldest),
        (25, SHORT, Launches::Queues(1), newest),
        (5, SHORT, Launches::Graphs, newest),
    ];
    concurrently(cases, |(percent, kernel_ns, launches, rocm)| {
        let run = BED.duty_cycle(percent, kernel_ns, launches).on(rocm);
        let (busy, percent) = (run.success().busy_percent(), percent as f64);
        let case = format!("{percent}%, {kernel_ns} ns, {launches:?} on {rocm}: {busy:.1}%");
        println!("{case}");
        assert!(busy <= percent + 3.0, "{case}");
        assert!(kernel_ns == SHORT || busy >= percent / 2.0, "{case}");
    });
}

#[test]
fn dependencies_neither_hang_nor_reorder_and_held_packets_are_marked() {
    let scenarios = ["barriers", "spinning", "meeting", "host"];
    on_each_release(&scenarios, |scenario, rocm| {
        let traced = assert_trace_equals_gpu_log(&limited(scenario, "20", rocm).success());
        let mut flags = traced.dispatches().iter().map(|dispatch| dispatch.flags);
        assert!(
            flags.any(|flags| flags.contains(Flags::DEFERRED)),
            "{scenario}"
        );
        let mut flags = traced.barriers().iter().map(|barrier| barrier.flags);
        assert!(
            flags.all(|flags| !flags.contains(Flags::DEFERRED)),
            "{scenario}"
        );
    });
}

#[test]
fn no_way_of_ending_waits_for_the_limit() {
    let scenarios = ["destroy", "shut_down", "leave", "finish_at_exit"];
    on_each_release(&scenarios, |scenario, rocm| {
        limited(scenario, "0.1%", rocm).success();
    });
}

#[test]
fn a_limit_that_is_not_reached_holds_nothing_back_once_the_kernel_is_known() {
    let run = limited("busy", "90", Rocm::newest()).args(["10", "3000"]);
    let traced = assert_trace_equals_gpu_log(&run.success());
    let mut later = traced.dispatches().iter().skip(500);
    assert!(later.all(|dispatch| !dispatch.flags.contains(Flags::DEFERRED)));
}
