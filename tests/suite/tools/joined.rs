//! Tests of tools in the chain and the trace of `aqltap run`.

use std::fs;

use serde_json::{Value, json};

use super::stops::{own_code, words};
use super::*;
use crate::formats::readers::{ALL_FORMATS, query};
use crate::support::{Traced, json};

const KEY: &str = "=depth, \"in\"";

fn launched(run: Run, tool: &Path, options: &[&str]) -> Run {
    run.launched(&[&["--tool", tool.to_str().unwrap()], options].concat())
}

fn steering_tools() -> [PathBuf; 2] {
    let in_c = Program::new("stops/steering.cpp").library();
    [rust_tool("steering"), in_c]
}

fn fields(rows: &Value, names: &[&str]) -> Value {
    let row = |row: &Value| Value::from_iter(names.iter().map(|&name| row[name].clone()));
    rows.as_array().unwrap().iter().map(row).collect()
}

/// Checks the summary of the scenario `no_signals` under the exercise `records`.
#[track_caller]
fn assert_recorded_apart(run: Run) {
    let outcome = run.env("EXERCISE", "records").success();
    assert_eq!(outline(&outcome), rounds("store_order alpha alpha |"));
    let ledger = Traced::of(&outcome).summary.ledger;
    assert_eq!((ledger.seen, ledger.recorded, ledger.lost), (400, 300, 0));
    let report = json(&["report"], &outcome.trace_dir());
    let mut kernels = fields(&report["kernels"], &["name", "calls"]);
    (kernels.as_array_mut().unwrap()).sort_by_key(Value::to_string);
    let expected = json!([
        ["alpha [injected by a tool]", 100],
        ["alpha", 100],
        ["store_order", 100]
    ]);
    assert_eq!(kernels, expected);
    assert_eq!(
        fields(&report["tool_actions"], &["action", "kernel", "packets"]),
        json!([
            ["injected", "alpha [injected by a tool]", 100],
            ["skipped", "beta", 100]
        ])
    );
    let annotations = ["key", "kernel", "count", "min", "max"];
    assert_eq!(
        fields(&report["annotations"], &annotations),
        json!([[KEY, "alpha", 100, -298, -1]])
    );
    assert_eq!(report["labels"], json!({"looked at": 100}));
    let counters = fields(&report["processes"][0]["counters"], &["name", "value"]);
    assert!((counters.as_array().unwrap()).contains(&json!(["alphas", 200])));
    let text = BED.aqltap(["report"]).arg(outcome.trace_dir()).success();
    for wanted in ["the first alpha", "skipped", KEY, "looked at"] {
        assert!(text.stdout.contains(wanted), "{wanted}\n{}", text.stdout);
    }
}

#[test]
fn what_a_tool_does_is_in_the_one_trace_apart_from_the_programs_work() {
    each_setup(|rocm, backend| {
        for tool in steering_tools() {
            let run = scenario("no_signals").on(rocm).backend(backend);
            assert_recorded_apart(launched(run, &tool, &[]));
        }
    });
}

/// The compiler is told to lay out every type afresh, as another version of it may.
#[test]
fn a_tool_whose_types_have_another_layout_joins_too() {
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR")).join("shuffled");
    let variables = [
        ("RUSTC_BOOTSTRAP", Path::new("1")),
        ("RUSTFLAGS", Path::new("-Zrandomize-layout")),
    ];
    OutsideCrate::new(&scratch, false).cargo(&["build", "--example=steering"], &variables);
    let tool = scratch.join("outside/target/debug/examples/libsteering.so");
    assert_recorded_apart(launched(scenario("no_signals"), &tool, &[]));
}

#[test]
fn every_export_has_what_a_tool_did() {
    let options = ["-o", "t", "-f", ALL_FORMATS];
    let run = launched(scenario("no_signals"), &rust_tool("steering"), &options);
    let folder = run.env("EXERCISE", "records").success();
    let counts = |from: &str| format!("SELECT action, count(*) FROM {from} GROUP BY 1 ORDER BY 1");
    let in_json = r#"(SELECT unnest("rocprofiler-sdk-tool"[1].tool_actions, recursive := true)
        FROM read_json($1))"#;
    let slices = counts("(SELECT name AS action FROM slice WHERE category = 'tool')");
    let last = "SELECT detail, min(value) FROM tool_actions WHERE action = 'annotated'";
    let mut answers = query(
        &folder.trace_dir(),
        &[
            ("duckdb", "t_tool_actions.csv", &counts("read_csv($1)")),
            ("duckdb", "t_results.json", &counts(in_json)),
            (
                "duckdb",
                "t_tool_actions.parquet",
                &counts("read_parquet($1)"),
            ),
            ("sqlite", "t_results.db", &counts("tool_actions")),
            ("perfetto", "t_results.pftrace", &slices),
            ("perfetto", "t_chrome.json", &slices),
            ("sqlite", "t_results.db", last),
        ],
    );
    assert_eq!(answers.pop(), Some(json!([[KEY, -298]])));
    let expected = ["annotated", "injected", "labelled", "skipped"].map(|action| (action, 100));
    assert_eq!(answers, vec![json!(expected); 6]);
    let page = folder.trace_dir().join("page.html");
    let report = BED.aqltap(["report", "--html"]).arg(&page);
    report.arg(folder.trace_dir()).success();
    let page = fs::read_to_string(page).unwrap();
    assert!(page.contains("looked at") && page.contains("alpha [injected by a tool]"));
}

#[test]
fn a_swapped_kernel_keeps_the_name_of_the_one_that_it_replaced() {
    let data = tempfile::NamedTempFile::new().unwrap();
    fs::write(&data, [9; 256]).unwrap();
    let run = launched(BED.run(words()).arg("idle"), &rust_tool("swap"), &[]);
    let run = (run.env("SWAP_KERNEL", "untouched")).env("SWAP_CODE", own_code("gfx90a"));
    let outcome = run.env("SWAP_DATA", data.path()).success();
    assert_eq!(outcome.values::<u32>("word"), [0x0909_0909; 3]);
    let report = json(&["report"], &outcome.trace_dir());
    let name = "own_copy_words [in place of untouched(unsigned int*)]";
    assert_eq!(
        fields(&report["tool_actions"], &["action", "kernel", "packets"]),
        json!([["replaced", name, 3]])
    );
}

#[test]
fn a_tool_sees_the_stream_and_the_range_that_the_trace_has() {
    for tool in steering_tools() {
        let options = ["--hip-trace", "--marker-trace"];
        let run = launched(BED.run(words()).arg("ranges"), &tool, &options);
        let outcome = run.env("EXERCISE", "origin").success();
        let trace = Traced::of(&outcome);
        let origin = |it: &aqltap_trace::model::Dispatch| {
            let range = trace
                .records
                .ranges
                .iter()
                .find(|range| range.id == it.range);
            format!(
                "{} {}",
                it.stream,
                range.map_or("-", |range| str::from_utf8(&range.text).unwrap())
            )
        };
        let mut expected = Vec::from_iter(trace.dispatches().iter().map(origin));
        let mut seen = outcome.values::<String>("origin");
        expected.sort();
        seen.sort();
        assert_eq!(seen, expected);
        assert!(seen.iter().any(|it| !it.starts_with('0')));
        assert!(seen.iter().any(|it| !it.ends_with('-')));
    }
}
