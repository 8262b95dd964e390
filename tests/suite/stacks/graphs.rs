//! Kernels that graphs replay.

use std::collections::BTreeMap;

use aqltap_testbed::{Outcome, Rocm};

use super::{STACKS, planted};
use crate::support::{BED, Traced, json};

/// Runs a scenario, and checks that each kernel has the line that captured it and one that replayed it.
/// `counts` is how often each capturing line occurs in the graph, which is launched three times.
#[track_caller]
fn replayed(scenario: &str, rocm: &Rocm, counts: &[usize]) -> (Outcome, Traced) {
    let run = BED.run(planted()).arg(scenario).on(rocm);
    let outcome = run.launched(STACKS).success();
    let trace = Traced::of(&outcome);
    let launched = Vec::from_iter(counts.iter().map(|count| 3 * count));
    assert_eq!(trace.assert_lines("lines.hip"), launched, "on {rocm}");

    let mut dispatches = trace.planted();
    dispatches.sort_by_key(|d| d.correlation);
    let launches = dispatches.chunks(counts.iter().sum());
    for (launch, line) in launches.zip(outcome.values::<u32>("replay")) {
        for dispatch in launch {
            let replay = trace.stacks().replayed_by(dispatch.stack);
            assert_eq!(trace.caller(replay.expect("it was replayed")).line, line);
        }
    }
    (outcome, trace)
}

#[test]
fn a_replayed_kernel_belongs_to_the_line_and_range_that_captured_it() {
    for rocm in Rocm::all() {
        let (outcome, trace) = replayed("chain", rocm, &[2, 2, 2, 1]);
        let fills = trace.named("fillBuffer");
        let line = outcome.values::<u32>("fill")[0];
        let lines = fills.iter().map(|d| trace.caller(d.stack).line);
        assert_eq!(lines.filter(|&it| it == line).count(), 6);

        let report = json(&["report", "--by", "range,kernel"], &outcome.trace_dir());
        let groups = report["groups"].as_array().unwrap().iter();
        let calls = BTreeMap::from_iter(groups.filter_map(|group| {
            let text = |key| group["key"][key].as_str().unwrap();
            let is_own = !text("kernel").starts_with("__amd");
            is_own.then(|| ((text("range"), text("kernel")), group["calls"].as_u64()))
        }));
        let expected = [
            (("attention", "alpha(int)"), Some(12)),
            (("mlp", "beta(int)"), Some(6)),
            // This one was captured outside any range.
            (("replay", "alpha(int)"), Some(3)),
        ];
        assert_eq!(calls, expected.into());

        let report = json(&["report"], &outcome.trace_dir());
        let mut ranges = report["ranges"].as_array().unwrap().iter();
        let attention = ranges.find(|range| range["name"] == "attention").unwrap();
        assert_eq!(attention["dispatches"], 12);

        let report = json(&["report", "--by", "caller"], &outcome.trace_dir());
        let replayed_at = report["groups"][0]["replayed_at"].as_array();
        assert_eq!(replayed_at.unwrap().len(), 2);
    }
}

#[test]
fn kernels_on_parallel_branches_keep_their_lines() {
    for rocm in Rocm::all() {
        replayed("branches", rocm, &[1; 8]);
    }
}

#[test]
fn a_graph_that_is_built_by_hand_or_cloned_keeps_its_lines() {
    for rocm in Rocm::all() {
        replayed("built", rocm, &[2, 2, 2, 1, 1, 1]);
        replayed("cloned", rocm, &[2, 2, 2, 1]);
    }
}

#[test]
fn the_graph_calls_of_hip_6_are_followed_and_a_node_that_is_off_is_passed_over() {
    let run = BED.run(planted()).arg("newer_calls").on(Rocm::newest());
    let trace = Traced::of(&run.launched(STACKS).success());
    assert_eq!(trace.assert_lines("lines.hip"), [3, 2, 3]);
}
