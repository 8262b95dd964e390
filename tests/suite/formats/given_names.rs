//! Tests of the names that a program gives through roctx.

use aqltap_trace::model::Named;

use crate::support::{BED, Traced};

#[test]
fn the_latest_names_are_in_the_trace_though_capture_was_off() {
    let run = BED.run("selection.cpp").arg("names").gpus(2);
    let run = run.env("HIP_VISIBLE_DEVICES", "1");
    let outcome = run
        .launched(&["--selected-regions", "-f", "chrome", "-o", "x"])
        .success();
    let traced = Traced::of(&outcome);
    let names = traced.summary.definitions.names.iter();
    let thread = traced.dispatches()[0].thread;
    assert_eq!(
        Vec::from_iter(names.map(|(&named, name)| (named, &**name))),
        [
            (Named::Thread(thread), "loader"),
            (Named::Stream(1), "side"),
            (Named::Gpu(0), "left"),
            (Named::Gpu(1), "right"),
        ]
    );
    let timeline = std::fs::read_to_string(outcome.trace_dir().join("x_chrome.json")).unwrap();
    assert!(
        timeline.contains(&format!("thread {thread} (loader)")) && timeline.contains(" (left)")
    );
}

#[test]
fn a_streams_track_has_its_name() {
    let run = BED.run("stream_ids.hip").arg("eight");
    let outcome = run
        .launched(&["--marker-trace", "-f", "chrome", "-o", "x"])
        .success();
    let timeline = std::fs::read_to_string(outcome.trace_dir().join("x_chrome.json")).unwrap();
    assert!(timeline.contains("stream 1 (side)") && !timeline.contains("stream 2 ("));
}
