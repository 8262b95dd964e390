//! Tests of the summary that `aqltap report` prints.

use std::fs;
use std::path::Path;

use aqltap_trace::make;
use aqltap_trace::model::Flags;
use aqltap_trace::model::{Call, Counter, Domain, Ending, Mark, Packet, Range};
use serde_json::json;

use super::synthetic::{SyntheticTrace, T0, columns, process, report};
use crate::support::BED;

/// Returns what `aqltap report` prints for a folder, with each run of spaces reduced to one so that
/// column widths do not matter.
fn text(folder: &Path) -> String {
    text_with(folder, &[])
}

fn text_with(folder: &Path, options: &[&str]) -> String {
    let text = BED
        .aqltap(["report"])
        .arg(folder)
        .args(options)
        .success()
        .stdout;
    text.split(' ')
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in\n{text}");
    }
}

#[test]
fn statistics_leave_suspect_times_out_and_busy_time_is_a_union() {
    let folder = tempfile::tempdir().unwrap();
    let mut synthetic = SyntheticTrace::plain(folder.path());
    synthetic.ran("_Z1kIiEvv", 1000, 2000);
    synthetic.ran("_Z1kIfEvv", 1500, 1700);
    synthetic.ran_with("_Z1kIiEvv", 2000, 5000, |d| d.flags |= Flags::SERIALIZED);
    synthetic.ran("_Z1kIfEvv", 5200, 6000);
    synthetic.ran_with("_Z1kIiEvv", 7000, 90_000, |d| d.flags |= Flags::SHARED);
    synthetic.builder.filtered(3);
    synthetic.builder.lost(2);
    synthetic.exit();

    let summary = report(folder.path(), &[]);
    let ledger = json!({"seen": 10, "recorded": 5, "filtered": 3, "in_flight": 0, "lost": 2, "overwritten": 0});
    assert_eq!(
        (&summary["ledger"], &summary["suspect_times"]),
        (&ledger, &json!(1))
    );
    assert_eq!(
        columns(&summary["gpus"], &["busy_ns", "span_ns"]),
        json!([[4800, 5000]])
    );
    assert_says(
        &text(folder.path()),
        &[
            "2 4.00 µs 2.00 µs 1.00 µs 3.00 µs 3.00 µs 80.0% void k<int>()",
            "2 1.00 µs 500 ns 200 ns 800 ns 800 ns 20.0% void k<float>()",
            "5 4.80 µs 96.0% 199 ns 0 ns 0 ns 1 ns GPU 0: gfx90a",
            "10 seen = 5 recorded + 3 filtered + 0 in flight + 2 lost",
            "suspect times: 1 dispatch,",
            "serialised: 1 dispatch ",
        ],
    );
    let names = |option| {
        columns(
            &report(folder.path(), &[option])["kernels"],
            &["name", "calls"],
        )
    };
    assert_eq!(names("-T"), json!([["k", 2], ["k", 2]]));
    assert_eq!(names("-M"), json!([["_Z1kIiEvv", 2], ["_Z1kIfEvv", 2]]));
}

#[test]
fn a_shared_gpu_counts_once_and_the_slowest_rank_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let mut first = SyntheticTrace::new(folder.path(), &process("a", 10, Some(0)), &[4, 2]);
    let mut second = SyntheticTrace::new(folder.path(), &process("a", 11, Some(1)), &[2]);
    let mut elsewhere = SyntheticTrace::new(folder.path(), &process("b", 10, Some(2)), &[2]);
    for start in (1..=50_000).map(|n| n * 100) {
        first.ran_with("k", start, start + 20, |d| d.queue = 2);
        second.ran("k", start + 10, start + 50);
    }
    elsewhere.ran("k", 100, 130);
    [first, second, elsewhere]
        .into_iter()
        .for_each(SyntheticTrace::exit);

    let summary = report(folder.path(), &[]);
    assert_eq!(
        columns(&summary["gpus"], &["host", "node", "dispatches", "busy_ns"]),
        json!([
            ["a", 4, 0, 0],
            ["a", 2, 100_000, 2_500_000],
            ["b", 2, 1, 30]
        ])
    );
    let seen_as = |n: usize| columns(&summary["processes"][n]["gpus"], &["gpu", "index"]);
    assert_eq!(
        [seen_as(0), seen_as(1)],
        [json!([[0, 0], [1, 1]]), json!([[1, 0]])]
    );
    assert_eq!(
        columns(&summary["ranks"], &["rank", "kernel_ns"]),
        json!([[0, 1_000_000], [1, 2_000_000], [2, 30]])
    );
    assert_eq!(
        columns(&summary["gpus"], &["label"]),
        json!([["GPU 0 on a"], ["GPU 1 on a"], ["GPU 0 on b"]])
    );
    assert_says(&text(folder.path()), &["rank 2 (pid 10 on b): GPU 0 on b"]);
    let ranks = text_with(folder.path(), &["--show", "ranks"]);
    assert_says(&ranks, &["rank 1 40 ns rank 0 20 ns k"]);
}

#[test]
fn a_range_counts_the_kernels_of_the_ranges_inside_it() {
    let folder = tempfile::tempdir().unwrap();
    let mut synthetic = SyntheticTrace::plain(folder.path());
    for (id, parent, text) in [(1, 0, "step"), (2, 1, "layer"), (3, 2, "layer")] {
        let (start_ns, end_ns, text) = (T0 + id, T0 + 100 - id, text.into());
        synthetic.builder.range(&make!(Range {
            id,
            parent,
            text,
            start_ns,
            end_ns,
        }));
    }
    for range in 0..4 {
        synthetic.ran_with("k", 1000, 1000 + 10u64.pow(range), |d| {
            d.range = range.into()
        });
    }
    let domain = Domain::HIP_RUNTIME;
    synthetic.hip_function(0, "hipFree");
    synthetic.builder.call(&make!(Call {
        domain,
        start_ns: T0,
        end_ns: T0 + 70,
    }));
    synthetic.exit();

    assert_says(
        &text(folder.path()),
        &[
            "1 98 ns 98 ns 98 ns 98 ns 3 1.11 µs step",
            "2 190 ns 94 ns 96 ns 96 ns 2 1.10 µs layer",
            "70 ns 100.0% hipFree",
        ],
    );
    let renamed = report(folder.path(), &["--kernel-rename"]);
    assert_eq!(
        columns(&renamed["kernels"], &["name", "total_ns"]),
        json!([["layer", 1100], ["step", 10], ["k", 1]])
    );
}

#[test]
fn the_summary_tells_all_that_happened_beside_the_kernels() {
    let folder = tempfile::tempdir().unwrap();
    let mut synthetic = SyntheticTrace::plain(folder.path());
    synthetic.builder.label(0, "--serialize k");
    synthetic.builder.label(1, "--skip nothing");
    synthetic.builder.note("queue 3 was not traced\x1b[2J");
    synthetic.builder.counter(&make!(Counter {
        name: "peak bytes".into(),
        agent: Some(1),
        value: 4096,
    }));
    synthetic.ran_with("k", 10, 20, |d| d.flags |= Flags::label(0));
    let stuck = synthetic.next("stuck", 1_000_000_001, 0);
    synthetic.builder.in_flight(&Packet::Dispatch(stuck));
    synthetic.end(Ending::CutShort);
    assert_says(
        &text(folder.path()),
        &[
            "1 --serialize k",
            "0 --skip nothing",
            r"note: queue 3 was not traced\u{1b}[2J",
            "4096 peak bytes, GPU 0",
            "kernel in flight\n 1 1 9.00 s stuck",
            "the run was cut short",
        ],
    );
}

#[test]
fn an_empty_trace_says_how_far_tracing_got() {
    let why = |nodes: &[u32], filtered| {
        let folder = tempfile::tempdir().unwrap();
        let mut synthetic = SyntheticTrace::new(folder.path(), &process("a", 1, None), nodes);
        synthetic.builder.filtered(filtered);
        synthetic.exit();
        text(folder.path())
    };
    assert_says(&why(&[], 0), &["saw no queue"]);
    assert_says(&why(&[1], 0), &["dispatched no kernel"]);
    assert_says(&why(&[1], 5), &["every dispatch was filtered"]);
}

#[test]
fn a_trace_with_kernel_tracing_off_gets_no_other_reason() {
    let folder = tempfile::tempdir().unwrap();
    let mut synthetic = SyntheticTrace::plain(folder.path());
    synthetic.builder.note("kernel tracing was off");
    synthetic.exit();
    assert_eq!(report(folder.path(), &[])["empty_because"], json!(null));
    assert_says(&text(folder.path()), &["note: kernel tracing was off"]);
    let diff = BED.aqltap(["diff"]).args([folder.path(); 2]).output();
    assert_says(&diff.stderr, &["to compare: kernel tracing was off"]);
}

#[test]
fn every_command_counts_lost_records_that_are_no_dispatches() {
    for (spoilt, loss) in [
        ("a mark", "records of markers were lost: 1"),
        ("a kernel", "records of definitions were lost: 5"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let mut synthetic = SyntheticTrace::plain(folder.path());
        synthetic.ran("a kernel", 10, 20);
        synthetic.builder.mark(&make!(Mark {
            text: "a mark".into(),
        }));
        synthetic.exit();
        let file = folder.path().join("node-10.aqltap");
        let mut bytes = fs::read(&file).unwrap();
        let at = (bytes.windows(spoilt.len())).position(|text| text == spoilt.as_bytes());
        bytes[at.unwrap()] ^= 1;
        fs::write(&file, bytes).unwrap();

        assert_says(&text(folder.path()), &[loss]);
        for words in [&["log"][..], &["export", "--format=csv"]] {
            assert_says(&BED.aqltap(words).arg(&file).success().stderr, &[loss]);
        }
    }
}

#[test]
fn what_is_no_trace_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let (file, missing) = (
        folder.path().join("notes.txt"),
        folder.path().join("missing"),
    );
    fs::write(
        &file,
        "not a trace at all, though it is long enough for a header",
    )
    .unwrap();
    for (path, complaint) in [
        (&*file, "is not an aqltap trace"),
        (&missing, "No such file"),
        (folder.path(), "there is no trace in"),
    ] {
        for command in [
            BED.aqltap(["report"]),
            BED.aqltap(["export", "--format=csv"]),
        ] {
            let outcome = command.arg(path).output();
            assert_eq!(outcome.status.code(), Some(1));
            assert_says(&outcome.stderr, &[complaint, path.to_str().unwrap()]);
        }
    }
}
