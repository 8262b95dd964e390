//! Stacks and groups in reports and exports.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use aqltap_trace::build::Builder;
use aqltap_trace::make;
use aqltap_trace::model::{Agent, Dispatch, Ending, Frame, Kernel, Process, Queue, Range, Stack};
use serde_json::json;

use crate::formats::readers::query;
use crate::support::{self, BED};

/// A name that would break any format which took it for more than text.
const AWKWARD: &str = "a;b \"c\"\n\u{1b}[2J'";

/// Writes the traces of two ranks. Each has a kernel from a line of the user's, another from a worker
/// thread inside a started range, and a third that a graph replayed.
fn two_ranks(folder: &Path) {
    for rank in 0..2 {
        let process = make!(Process {
            pid: 10 + rank,
            rank: Some(rank),
        });
        let mut trace = Builder::create(folder.join(format!("{rank}.aqltap")), &process).unwrap();
        trace.agent(&make!(Agent {
            node: 1 + rank,
            gpu_index: Some(0),
        }));
        trace.queue(&make!(Queue { id: 1 }));
        trace.kernel(&make!(Kernel {
            id: 1,
            name: b"gemm".to_vec(),
        }));
        let frame = |function: &str, file: &str, line| {
            make!(Frame {
                function: function.into(),
                file: file.into(),
                line,
            })
        };
        let (library, main) = (
            frame("linear", "/site-packages/nn.py", 5),
            frame("main", "app.py", 9),
        );
        let own = trace.stack(&[library.clone(), frame(AWKWARD, "app.py", 3), main.clone()]);
        let (worker, launched) = (trace.stack(&[library]), trace.stack(&[main]));
        let replay = trace.stored_stack(&Stack::Replay {
            captured: own,
            launched,
            range: "layer".into(),
        });
        trace.range(&make!(Range {
            id: 1,
            detached: true,
            start_ns: 1500,
            end_ns: 2500,
            text: b"backward".to_vec(),
        }));
        for (n, stack) in (1..).zip([own, worker, replay]) {
            trace.dispatch(&make!(Dispatch {
                id: n,
                queue: 1,
                kernel: 1,
                stack,
                stream: rank,
                correlation: n,
                grid: [64, n as u32 % 2 + 1, 1],
                submit_ns: 1000 * n,
                start_ns: 1000 * n,
                end_ns: 1100 * n,
            }));
        }
        trace.finish(Ending::Exited, 9000).unwrap();
    }
}

/// JAX builds its graph in the first step, and launches it in each.
#[test]
fn a_graph_that_was_captured_in_one_step_belongs_to_each_that_launches_it() {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = Builder::create(folder.path().join("a.aqltap"), &Process::default()).unwrap();
    trace.agent(&make!(Agent { gpu_index: Some(0) }));
    trace.queue(&make!(Queue { id: 1 }));
    let line = trace.stack(&[Frame::default()]);
    let stack = trace.stored_stack(&Stack::Replay {
        captured: line,
        launched: line,
        range: "step 9".into(),
    });
    for n in [9, 10] {
        trace.range(&make!(Range {
            id: n,
            start_ns: 1000 * n,
            text: format!("step {n}").into(),
        }));
        trace.dispatch(&make!(Dispatch {
            id: n,
            queue: 1,
            range: n,
            stack,
            submit_ns: 1000 * n,
            start_ns: 1000 * n,
            end_ns: 1010 * n,
        }));
    }
    trace.finish(Ending::Exited, 20_000).unwrap();
    let report = support::json(&["report", "--by", "range"], folder.path());
    let groups = report["groups"].as_array().unwrap().iter();
    let ranges = Vec::from_iter(groups.map(|group| &group["key"]["range"]));
    assert_eq!(ranges, ["step 10", "step 9"]);
}

fn own_caller() -> String {
    format!("{AWKWARD} (app.py:3)")
}

#[test]
fn each_key_and_several_together_give_their_groups() {
    let folder = tempfile::tempdir().unwrap();
    two_ranks(folder.path());
    let by = |keys: &str| {
        let report = support::json(&["report", "--by", keys], folder.path());
        let row = |group: &serde_json::Value| {
            let texts = keys
                .split(',')
                .map(|key| group["key"][key.to_lowercase()].clone());
            json!([Vec::from_iter(texts), group["calls"], group["total_ns"]])
        };
        json!(Vec::from_iter(
            report["groups"].as_array().unwrap().iter().map(row)
        ))
    };
    let worker = "linear (/site-packages/nn.py:5) [no user frame]";
    assert_eq!(
        by("caller"),
        json!([[[own_caller()], 4, 800], [[worker], 2, 400]])
    );
    assert_eq!(
        by("Range"),
        json!([
            [["layer"], 2, 600],
            [["backward"], 2, 400],
            [["(no range)"], 2, 200]
        ])
    );
    assert_eq!(
        by("kernel,grid"),
        json!([[["gemm", "64x2x1"], 4, 800], [["gemm", "64x1x1"], 2, 400]])
    );
    assert_eq!(
        by("rank,gpu,stream"),
        json!([[["0", "GPU 0", "0"], 3, 600], [["1", "GPU 1", "1"], 3, 600]])
    );

    let report = BED.aqltap(["report"]).arg(folder.path());
    let text = report
        .clone()
        .args(["--by", "caller,grid"])
        .success()
        .stdout;
    assert!(
        text.contains("replayed at main (app.py:9)") && !text.contains('\u{1b}'),
        "{text}"
    );
    report
        .args(["--by", "line"])
        .refused("the keys are kernel, grid");
}

#[test]
fn every_export_that_can_carries_the_stacks() {
    let folder = tempfile::tempdir().unwrap();
    two_ranks(folder.path());
    let export = BED.aqltap(["export"]).arg(folder.path());
    export
        .args(["-o", "t", "-f", "folded,rocpd,parquet,pftrace,chrome"])
        .success();

    let folded = fs::read_to_string(folder.path().join("t_kernels.folded")).unwrap();
    let lines = BTreeMap::from_iter(folded.lines().map(|line| line.rsplit_once(' ').unwrap()));
    let own =
        r#"main (app.py:9);a:b "c"\n\u{1b}[2J' (app.py:3);linear (/site-packages/nn.py:5);gemm"#;
    assert_eq!(
        lines,
        [
            (own, "800"),
            ("linear (/site-packages/nn.py:5);gemm", "400")
        ]
        .into()
    );

    let stacks = folder.path().join("t_call_stacks.parquet");
    let joined = |kernels, stacks| {
        format!(
            "SELECT k.caller, call_stack, replay_stack, region FROM {kernels} k \
             JOIN {stacks} s ON s.id = call_stack_id WHERE duration = 300"
        )
    };
    let parquet = joined("read_parquet($1)", format!("'{}'", stacks.display()));
    let slices = |keys: &[&str]| {
        let values = keys
            .iter()
            .map(|key| format!("extract_arg(arg_set_id, '{key}')"));
        format!(
            "SELECT {} FROM slice WHERE dur = 300",
            Vec::from_iter(values).join(", ")
        )
    };
    let answers = query(
        folder.path(),
        &[
            (
                "sqlite",
                "t_results.db",
                &joined("kernels", "call_stacks".into()),
            ),
            ("duckdb", "t_kernels/*/*.parquet", &parquet),
            (
                "perfetto",
                "t_results.pftrace",
                &slices(&["debug.caller", "debug.stack", "debug.replay_stack"]),
            ),
            (
                "perfetto",
                "t_chrome.json",
                &slices(&["args.caller", "args.replayed_at"]),
            ),
        ],
    );
    let (caller, replay) = (own_caller(), "main (app.py:9)");
    let stack = format!("linear (/site-packages/nn.py:5)\n{caller}\n{replay}");
    let row = json!([caller, stack, replay, "layer"]);
    let expected = [
        row.clone(),
        row,
        json!([caller, stack, replay]),
        json!([caller, replay]),
    ];
    assert_eq!(answers, expected.map(|row| json!([row, row])));
}
