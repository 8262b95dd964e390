//! Tests that aqltap harms no child: not one that is forked at an awkward moment, nor one that
//! cannot load its libraries.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use aqltap_testbed::{Outcome, Program, Rocm, Run};

use super::{library, scenario, source};
use crate::support::{BED, Traced};

const MARKERS: &[&str] = &["--marker-trace"];

/// A stand-in for AMD's roctx library, under that library's name.
fn real_roctx() -> PathBuf {
    let built = Program::new("stand_in_roctx.c").library();
    let named = built.with_file_name("libroctx64.so.4");
    // The link stays in the cache of test programs, so it may be there already.
    _ = symlink(built, &named);
    named
}

/// Checks that `count` children each left a trace with one mark, which owes nothing to the parent.
#[track_caller]
fn assert_children_marked(outcome: &Outcome, count: usize) {
    let traces = Traced::all(&outcome.trace_dir());
    let is_childs = |trace: &&Traced| trace.records.marks.iter().any(|m| m.text == b"child");
    assert_eq!(traces.iter().filter(is_childs).count(), count);
    for trace in traces.iter().filter(is_childs) {
        let pid = trace.summary.definitions.process.pid;
        let marks = Vec::from_iter(trace.records.marks.iter().map(|m| (m.thread, m.range)));
        assert_eq!(marks, [(pid, 0)]);
    }
}

#[test]
fn a_child_has_its_own_trace_before_any_fork_handler_runs_and_if_none_does() {
    for rocm in Rocm::all() {
        for with_runtime in ["0", "1"] {
            let run = scenario("children.cpp", "before_handlers").arg(with_runtime);
            assert_children_marked(&run.on(rocm).launched(MARKERS).success(), 3);
        }
    }
}

#[test]
fn a_child_ends_although_a_thread_of_its_parent_held_a_lock_of_the_dynamic_linker() {
    for rocm in Rocm::all() {
        for name in ["beside_dl_iterate_phdr", "beside_a_constructor"] {
            let run = scenario("children.cpp", name).on(rocm);
            let run = run.env("WAITING_LIBRARY", library("raises.c"));
            run.clone().launched(&[]).success();
            assert_children_marked(&run.clone().launched(MARKERS).success(), 4);
            assert_children_marked(&run.launched(&["--sys-trace", "--args"]).success(), 4);
        }
    }
}

#[test]
fn a_childs_calls_reach_the_roctx_library_that_its_parent_was_linked_with() {
    let roctx = real_roctx();
    let link = ["-Wl,--no-as-needed".into(), roctx.display().to_string()];
    let run = BED.run(source("children.cpp").flags(link));
    let outcome = run
        .arg("beside_dl_iterate_phdr")
        .launched(MARKERS)
        .success();
    assert_children_marked(&outcome, 4);
    // Only the child that calls `exit` writes out what the library has printed.
    assert_eq!(outcome.stdout, "real mark=child\n");
}

#[test]
fn a_child_that_closes_the_roctx_library_can_go_on_marking() {
    let roctx = real_roctx();
    let run = scenario("children.cpp", "child_closes_roctx").env("ROCTX_LIBRARY", roctx);
    let outcome = run.launched(MARKERS).success();
    assert_eq!(
        outcome.stdout,
        "real mark=open\nreal mark=closed\n".repeat(2)
    );
}

/// `AQLTAP_TEST_FORKS` sets the number of forks.
#[test]
fn forks_beside_a_thread_that_opens_libraries_neither_hang_nor_crash() {
    let forks: usize = env::var("AQLTAP_TEST_FORKS").map_or(200, |forks| forks.parse().unwrap());
    // Each child that marks leaves a trace, so a long test is made of many runs.
    let each = (forks / 4).min(500);
    for number in 0..forks.div_ceil(each) {
        let (with_runtime, children_exit) = (number % 2, number / 2 % 2);
        let run = scenario("children.cpp", "beside_dlopen")
            .args([each, with_runtime, children_exit].map(|number| number.to_string()))
            .env("OPENED_LIBRARY", Program::new("stand_in_roctx.c").library())
            .timeout(Duration::from_secs(300));
        run.clone().launched(&[]).success();
        assert_children_marked(&run.launched(MARKERS).success(), each);
    }
}

/// Runs `command` as the child of a traced shell, with every library of aqltap's preloaded.
fn as_child(command: &str) -> Outcome {
    let run: Run = BED
        .run("sh")
        .args(["-c", &format!("{command} 2>&1; echo $?")]);
    run.launched(&["--sys-trace", "--hip-tables"]).success()
}

#[test]
fn a_child_that_is_linked_with_musl_starts_in_silence() {
    let folder = tempfile::tempdir().unwrap();
    let hello = folder.path().join("hello");
    let mut compiler = Command::new("musl-gcc");
    compiler.arg(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/programs/faults/hello.c"
    ));
    assert!(compiler.arg("-o").arg(&hello).status().unwrap().success());
    let is_dynamic = |bytes: Vec<u8>| bytes.windows(8).any(|text| text == b"ld-musl-");
    assert!(fs::read(&hello).is_ok_and(is_dynamic));
    assert_eq!(as_child(hello.to_str().unwrap()).stdout, "hello\n0\n");
}

#[test]
fn a_32_bit_child_starts_in_silence() {
    // The C library is also a program, which prints its version.
    const PROGRAM: &str = "/lib32/libc.so.6";
    let untraced = Command::new(PROGRAM).output().unwrap().stdout;
    assert_eq!(
        as_child(PROGRAM).stdout.as_bytes(),
        [&untraced[..], b"0\n"].concat()
    );
}

#[test]
fn a_script_that_expands_the_preload_list_still_passes_aqltap_on() {
    let script = r#"eval "LD_PRELOAD=$LD_PRELOAD grep -c libaqltap.so /proc/self/maps -m1""#;
    assert_eq!(as_child(script).stdout, "1\n0\n");
}
