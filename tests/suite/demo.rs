//! Tests of `aqltap demo`.

use std::fs;

use aqltap_testbed::{Rocm, repository};

use crate::support::{BED, assert_trace_equals_gpu_log, json};

#[test]
fn the_demo_traces_its_workload_on_every_release() {
    for rocm in Rocm::all() {
        for target in ["gfx900", "gfx90a", "gfx1030"] {
            let demo = match rocm.loader {
                // `aqltap demo` starts its own executable again to run the workload, which fails
                // under a release's own dynamic loader. On such a release the test launches the
                // workload directly.
                Some(_) => BED.run(BED.aqltap).arg("demo-workload").launched(&[]),
                None => BED.aqltap(["demo", "--software-gpu"]),
            };
            let demo = demo.on(rocm).target(target);
            let outcome = demo.kernel_ns(1000).success();
            let trace = assert_trace_equals_gpu_log(&outcome);
            for (name, count) in [
                ("heat_edge", 2),
                ("diffuse", 400),
                ("residual", 10),
                ("matrix_product", 10),
            ] {
                assert_eq!(trace.named(name).len(), count, "{name}");
                assert!(outcome.stderr.contains(name), "the summary lacks {name}");
            }
            assert!(trace.summary.definitions.process.modelled_times);
        }
    }
}

#[test]
fn the_demo_finds_its_planted_problem_at_the_line_that_it_shows() {
    let source = fs::read_to_string(repository().join("demo/heat.rs")).unwrap();
    let mut lines = (1..).zip(source.lines().map(str::trim));
    let (number, line) = (lines.find(|(_, line)| line.contains(", read_next_job()"))).unwrap();
    let demo = BED.aqltap(["demo", "--software-gpu"]);
    let outcome = demo.on(&Rocm::installed()[0]).success();
    let shown = format!("demo/heat.rs:{number}\n    {line}\n");
    assert!(outcome.stderr.contains(&shown));
    let report = json(&["report"], &outcome.trace_dir());
    let mut findings = report["findings"].as_array().unwrap().iter();
    let finding = findings.find(|finding| finding["kind"] == "host_elsewhere");
    let text = finding.expect("it is found")["text"].as_str().unwrap();
    assert!(text.contains(&format!("solve (demo/heat.rs:{number})")));
}

#[test]
fn the_demo_never_takes_the_software_gpu_silently() {
    let outcome = BED
        .aqltap(["demo"])
        .on(&Rocm::installed()[0])
        .kernel_ns(1000)
        .success();
    let said_so = outcome
        .stderr
        .contains("so the demo runs on the software GPU");
    assert_eq!(said_so, !outcome.gpu_logs().is_empty());
    assert!(outcome.stderr.contains("diffuse"));
}
