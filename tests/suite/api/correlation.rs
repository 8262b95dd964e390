//! Tests that each recorded kernel names the API call, thread, stream and roctx range that launched
//! it.

use std::collections::{BTreeMap, BTreeSet};

use aqltap_testbed::Rocm;

use super::{call, name, range};
use crate::support::{BED, Traced, assert_trace_equals_gpu_log, run_on_each_setup};

#[test]
fn eight_threads_on_two_queues_each_keep_their_own_calls_and_ranges() {
    let run = BED.run("api_calls.hip").args(["threads", "100"]);
    let run = run
        .env("GPU_MAX_HW_QUEUES", "2")
        .launched(&["--hip-trace", "--marker-trace"]);
    run_on_each_setup(run, |outcome| {
        let trace = assert_trace_equals_gpu_log(&outcome);
        let kernels: Vec<_> = trace
            .named("add_word")
            .into_iter()
            .filter(|d| d.grid[0] <= 8)
            .collect();
        assert_eq!(kernels.len(), 800);
        assert_eq!(
            BTreeSet::from_iter(kernels.iter().map(|d| d.queue)).len(),
            2
        );
        assert_eq!(
            BTreeSet::from_iter(kernels.iter().map(|d| d.correlation)).len(),
            800
        );

        let mut streams = BTreeMap::new();
        for kernel in kernels {
            let (worker, round) = (
                format!("worker{}", kernel.grid[0]),
                kernel.grid[1].to_string(),
            );
            let (launch, inner) = (
                call(&trace, kernel.correlation),
                range(&trace, kernel.range),
            );
            let thread: u32 = outcome.value(&worker);
            assert_eq!([kernel.thread, launch.thread, inner.thread], [thread; 3]);
            assert_eq!(
                (name(&trace, launch), launch.range),
                ("hipLaunchKernel", inner.id)
            );
            assert_eq!(inner.text, round.as_bytes());
            assert_eq!(range(&trace, inner.parent).text, worker.as_bytes());
            assert!(inner.start_ns <= launch.start_ns && launch.end_ns <= inner.end_ns);
            assert_eq!(
                *streams.entry(thread).or_insert(kernel.stream),
                kernel.stream
            );
        }
        assert_eq!(
            BTreeSet::from_iter(streams.into_values()),
            (1..=8).collect()
        );
    });
}

#[test]
fn each_kernel_of_a_graph_belongs_to_the_graphs_launch() {
    for rocm in Rocm::all() {
        let outcome = BED
            .run("api_calls.hip")
            .arg("graph")
            .on(rocm)
            .launched(&["--sys-trace"])
            .success();
        let trace = assert_trace_equals_gpu_log(&outcome);
        let kernels = trace.named("add_word");
        assert_eq!(kernels.len(), 12);
        for (n, kernel) in kernels.into_iter().enumerate() {
            let launch = call(&trace, kernel.correlation);
            assert_eq!((name(&trace, launch), kernel.stream), ("hipGraphLaunch", 1));
            assert_eq!(
                range(&trace, kernel.range).text,
                (n / 4).to_string().as_bytes()
            );
            assert_eq!(launch.range, kernel.range);
        }
    }
}

#[test]
fn the_user_is_told_when_hip_submits_from_its_own_threads() {
    let run = BED
        .run("api_calls.hip")
        .arg("sequence")
        .env("AMD_DIRECT_DISPATCH", "0");
    let outcome = run.launched(&["--hip-trace"]).success();
    assert!(outcome.stderr.contains("will not be linked to calls"));
    assert_eq!(Traced::of(&outcome).named("add_word")[0].correlation, 0);
}
