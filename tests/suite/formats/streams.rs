//! Tests of the stream and correlation ids that kernels have without API tracing.

use std::collections::BTreeSet;

use aqltap_testbed::{Outcome, Rocm};
use serde_json::json;

use super::readers::query;
use crate::support::{BED, Traced};

fn launched(scenario: &str, rocm: &Rocm, options: &[&str]) -> Outcome {
    let run = BED.run("stream_ids.hip").arg(scenario).on(rocm);
    run.launched(options).success()
}

/// The grid and the stream of each kernel, sorted.
fn streams(trace: &Traced) -> Vec<(u32, Option<u32>)> {
    let definitions = &trace.summary.definitions;
    let all = trace.dispatches().iter();
    let mut all =
        Vec::from_iter(all.map(|it| (it.grid[0], definitions.stream(it.correlation, it.stream))));
    all.sort();
    all
}

#[test]
fn kernel_tracing_or_any_export_gives_streams_and_ids_and_no_calls() {
    for rocm in Rocm::all() {
        for options in [&["--kernel-trace"][..], &["-f", "json"], &["--stacks"]] {
            let trace = Traced::of(&launched("eight", rocm, options));
            let expected = Vec::from_iter((1..=8).flat_map(|n| [(n, Some(n)); 2]));
            assert_eq!(streams(&trace), expected, "{options:?}");
            let ids = BTreeSet::from_iter(trace.dispatches().iter().map(|it| it.correlation));
            assert!(
                ids.len() == 16 && !ids.contains(&0) && trace.summary.definitions.apis.is_empty()
            );
        }
    }
}

#[test]
fn a_stream_that_was_not_recorded_is_not_taken_for_the_default_one() {
    for rocm in Rocm::all() {
        for options in [&[][..], &["--kernel-trace"]] {
            let trace = Traced::of(&launched("configured", rocm, options));
            let first = (!options.is_empty()).then_some(0);
            assert_eq!(streams(&trace), [(1, first), (2, None)]);
        }
    }
    let plain = Traced::of(
        &BED.run("dispatch.cpp")
            .arg("signal_each")
            .launched(&[])
            .success(),
    );
    assert!(streams(&plain).iter().all(|it| it.1 == Some(0)));
}

#[test]
fn exports_have_the_streams_that_are_known() {
    let tracks = "SELECT count(DISTINCT track_id) FROM slice WHERE category GLOB 'kernel*'";
    let cells = "SELECT count(Stream_Id), count(DISTINCT Stream_Id) FROM read_csv($1)";
    let options = ["-o", "t", "-f", "csv,pftrace"];
    let ask = |outcome: Outcome| {
        let queries = [
            ("duckdb", "t_kernel_trace.csv", cells),
            ("perfetto", "t_results.pftrace", tracks),
        ];
        query(&outcome.trace_dir(), &queries)
    };
    let rocm = Rocm::newest();
    assert_eq!(
        ask(launched("eight", rocm, &options)),
        [json!([[16, 8]]), json!([[8]])]
    );
    assert_eq!(
        ask(launched("configured", rocm, &options))[0],
        json!([[1, 1]])
    );
    let by_queue = [&options[..], &["--group-by-queue"]].concat();
    assert_eq!(ask(launched("eight", rocm, &by_queue))[1], json!([[4]]));

    let plain = launched("eight", rocm, &[]);
    BED.aqltap(["export"])
        .arg(plain.trace_dir())
        .args(options)
        .success();
    assert_eq!(ask(plain), [json!([[0, 0]]), json!([[4]])]);
}

#[test]
fn a_call_to_hsa_gives_a_kernel_of_hips_no_stream() {
    let run = BED
        .run("stream_ids.hip")
        .arg("eight")
        .env("AMD_DIRECT_DISPATCH", "0");
    let outcome = run.launched(&["--hsa-trace"]).success();
    assert!(
        streams(&Traced::of(&outcome))
            .iter()
            .all(|it| it.1.is_none())
    );
}

#[test]
fn streams_can_be_switched_off_with_the_library_that_they_need() {
    let run = BED
        .run("printenv")
        .arg("LD_PRELOAD")
        .env("AQLTAP_STREAMS", "0");
    let preloaded = run.launched(&["--kernel-trace"]).output().stdout.clone();
    assert!(preloaded.contains("libaqltap.so") && !preloaded.contains("shim"));
}
