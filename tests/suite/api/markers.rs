//! Tests of the tracing of roctx marks and ranges.

use aqltap_testbed::{Outcome, Program, Rocm};

use super::{assert_lines, install, log, range};
use crate::support::{BED, Traced};

fn traced(scenario: &str, library: impl AsRef<std::ffi::OsStr>) -> Outcome {
    let run = BED
        .run("markers.cpp")
        .arg(scenario)
        .on(Rocm::newest().or_installed())
        .env("ROCTX_LIBRARY", library);
    run.launched(&["--marker-trace", "--args"]).success()
}

fn ours() -> String {
    crate::support::embedded_library("--roctx")
}

fn assert_nested(outcome: &Outcome) {
    let expected = r#"
        --- range "outer" opens ---
        --- range "detached" opens ---
        --- range "inner" opens ---
        --- mark "here" ---
        --- range "inner" closes ---
        --- range "outer" closes ---
        --- range "detached" closes ---
    "#;
    assert_lines(&log(outcome), expected);
    let trace = Traced::of(outcome);
    let inner = range(&trace, trace.records.marks[0].range);
    assert_eq!(
        [&inner.text, &range(&trace, inner.parent).text],
        [b"inner", b"outer"]
    );
    assert!(
        trace
            .records
            .ranges
            .iter()
            .all(|range| range.detached == (range.text == b"detached"))
    );
}

#[test]
fn either_roctx_library_is_traced_and_still_gets_its_calls() {
    for name in ["libroctx64.so.4", "librocprofiler-sdk-roctx.so.1"] {
        let folder = tempfile::tempdir().unwrap();
        let outcome = traced(
            "nested",
            install(Program::new("stand_in_roctx.c"), folder.path(), name),
        );
        assert_nested(&outcome);
        assert_eq!(
            ["id", "stopped"].map(|key| outcome.value::<u64>(key)),
            [500; 2]
        );
        assert!(outcome.stdout.contains("real mark=here"));
    }
}

#[test]
fn a_program_that_finds_no_roctx_library_gets_ours() {
    for name in [
        "libroctx64.so",
        "libroctx64.so.4",
        "librocprofiler-sdk-roctx.so",
    ] {
        assert_nested(&traced("nested", name));
    }
    // aqltap's roctx library must also work in a program into which aqltap itself is not loaded.
    BED.run("markers.cpp")
        .arg("abuse")
        .env("ROCTX_LIBRARY", ours())
        .success();
}

#[test]
fn nothing_is_recorded_between_a_pause_and_a_resume_and_ranges_still_balance() {
    let outcome = traced("paused", ours());
    let expected = r#"
        --- range "kept" opens ---
        roctxProfilerPause(tid=0) = 0
        roctxProfilerResume(tid=0) = 0
        --- mark "inside" ---
        --- mark "still inside" ---
        --- range "kept" closes ---
        --- mark "outside" ---
    "#;
    assert_lines(&log(&outcome), expected);
    let marks = Traced::of(&outcome).records.marks;
    assert_eq!(
        Vec::from_iter(marks.iter().map(|mark| mark.range)),
        [1, 1, 0]
    );
}

#[test]
fn bad_pointers_and_unbalanced_ranges_harm_nothing() {
    let outcome = traced("abuse", ours());
    let mut traces = Traced::all(&outcome.trace_dir());
    traces.sort_by_key(|trace| trace.records.marks.len());
    // The program forks, so there are two traces. The child's is the one with fewer marks.
    let [child, parent] = &traces[..] else {
        panic!("{} traces", traces.len())
    };
    assert_eq!(child.records.marks[0].text, b"child");
    let records = &parent.records;
    let texts = records
        .marks
        .iter()
        .map(|mark| String::from_utf8_lossy(&mark.text).into_owned());
    let expected = [
        "<unreadable 0x0>".into(),
        format!("<unreadable {:#x}>", outcome.value::<u64>("dangling")),
        "xxxxx...".into(),
        "x".repeat(128 << 10) + "...",
        "in the first".into(),
    ];
    assert_eq!(Vec::from_iter(texts), expected);
    assert_eq!((records.marks[4].range, records.ranges.len()), (1, 127));
    for warning in ["nested more than 128 deep", "no open range"] {
        assert!(outcome.stderr.contains(warning));
    }
}

#[test]
fn text_is_cut_at_a_protected_page_among_constants_and_statics_and_on_the_stack_and_heap() {
    let outcome = traced("protected_pages", ours());
    let marks = Traced::of(&outcome).records.marks;
    let texts = marks.iter().map(|mark| String::from_utf8_lossy(&mark.text));
    let texts = Vec::from_iter(texts.map(|text| text.split(' ').next().unwrap().to_owned()));
    let (cut, unreadable) = (
        |length| "x".repeat(length) + "...",
        || "<unreadable".to_owned(),
    );
    let each = vec!["xxx".into(), cut(5), cut(4096), unreadable(), cut(512)];
    assert_eq!(
        texts,
        [vec![each; 4].concat(), vec![unreadable(); 2]].concat()
    );
    let is_cut = |line: &&String| line.contains(r#"roctxNameOsThread(name="xxxxx"#);
    assert_eq!(log(&outcome).iter().filter(is_cut).count(), 4);
}

#[test]
fn a_sanitizer_finds_no_fault_in_our_reading_of_the_programs_text() {
    let program = Program::new("markers.cpp").flags(["-fsanitize=address", "-g"]);
    let run = BED.run(program).arg("poisoned");
    let run = run.on(Rocm::newest().or_installed());
    let outcome = (run.env("ROCTX_LIBRARY", ours()))
        .launched(&["--marker-trace", "--args"])
        .success();
    assert!(log(&outcome).join("\n").contains(r#"(name="short") = 0"#));
    let marks = Traced::of(&outcome).records.marks;
    assert_eq!((marks.len(), &*marks[0].text), (2, &b"ok"[..]));
}
