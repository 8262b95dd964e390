//! Finding functions and lines: stripped, in separate files, and after a binary has gone.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use aqltap_testbed::{Program, Rocm};
use tempfile::TempDir;

use super::{STACKS, planted, unusual};
use crate::support::{BED, Traced, json};

/// A copy of the planted program in a folder of its own.
fn copy_of_program() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("program");
    // A child makes the copy. A file that this process had open for writing could not be run while
    // another test's child still had the descriptor.
    run("cp", &[&planted().executable(Rocm::newest()), &copy]);
    (folder, copy)
}

pub(super) fn run(command: &str, paths: &[&Path]) {
    let mut words = command.split(' ');
    let mut command = Command::new(words.next().unwrap());
    assert!(command.args(words).args(paths).status().unwrap().success());
}

/// The callers that `report --by caller` gives, with how many calls each has.
fn callers(traces: &Path) -> BTreeMap<String, u64> {
    let report = json(&["report", "--by", "caller"], traces);
    let groups = report["groups"].as_array().unwrap().iter();
    let pair = |it: &serde_json::Value| {
        Some((it["key"]["caller"].as_str()?.into(), it["calls"].as_u64()?))
    };
    groups.map(|it| pair(it).unwrap()).collect()
}

#[test]
fn a_stripped_program_gives_its_name_and_an_offset_for_each_site() {
    let (_folder, program) = copy_of_program();
    run("strip", &[&program]);
    let outcome = BED.run(&program).arg("lines").launched(STACKS).success();
    let callers = callers(&outcome.trace_dir());
    assert!(
        callers.keys().all(|it| it.starts_with("program+0x")),
        "{callers:?}"
    );

    // Each offset stands for one line, and the inlined line has two offsets.
    let trace = Traced::of(&outcome);
    let mut sites = BTreeMap::<_, usize>::new();
    for dispatch in trace.planted() {
        *sites
            .entry((dispatch.lds, trace.caller(dispatch.stack).offset))
            .or_default() += 1;
    }
    assert_eq!(
        Vec::from_iter(sites.into_values()),
        [7, 7, 7, 7, 7, 7, 7, 1]
    );
    assert_eq!(callers.len(), 8);
}

#[test]
fn a_trace_keeps_its_lines_after_the_program_is_deleted() {
    let (folder, program) = copy_of_program();
    let outcome = BED.run(&program).arg("lines").launched(STACKS).success();
    drop(folder);
    let callers = callers(&outcome.trace_dir());
    assert!(
        callers.keys().all(|it| it.contains("lines.hip:")),
        "{callers:?}"
    );
    assert_eq!((callers.len(), callers.values().sum()), (7, 50));
}

#[test]
fn without_a_launcher_a_reader_finds_the_lines_but_never_in_another_build() {
    let (_folder, program) = copy_of_program();
    let traced = BED.run(&program).arg("lines").tool(BED.tool);
    let outcome = traced.env("AQLTAP_STACKS", "1").success();
    let found = callers(&outcome.trace_dir());
    assert!(
        found.keys().all(|it| it.contains("lines.hip:")),
        "{found:?}"
    );

    run(
        "cp",
        &[&Program::new("stacks/plugin.c").library(), &program],
    );
    let found = callers(&outcome.trace_dir());
    assert!(
        found.keys().all(|it| it.starts_with("program+0x")),
        "{found:?}"
    );
}

#[test]
fn a_separate_debug_file_is_found_by_its_link_or_by_its_build_id() {
    let (folder, program) = copy_of_program();
    let debug = folder.path().join("program.debug");
    run(
        "objcopy --only-keep-debug --compress-debug-sections",
        &[&program, &debug],
    );
    run(
        "objcopy --strip-all --add-gnu-debuglink",
        &[&debug, &program],
    );
    let launched = BED.run(&program).arg("lines").launched(STACKS);
    let check = |outcome| {
        let callers = callers(&aqltap_testbed::Outcome::trace_dir(&outcome));
        assert!(
            callers.keys().all(|it| it.contains("lines.hip:")),
            "{callers:?}"
        );
    };
    check(launched.success());

    let notes = Command::new("readelf").arg("-n").arg(&program).output();
    let notes = String::from_utf8(notes.unwrap().stdout).unwrap();
    let id = notes
        .split("Build ID: ")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap();
    let store = folder.path().join("store");
    let by_id = store.join(format!(".build-id/{}/{}.debug", &id[..2], &id[2..]));
    fs::create_dir_all(by_id.parent().unwrap()).unwrap();
    fs::rename(&debug, by_id).unwrap();
    check(launched.env("AQLTAP_DEBUG_DIRS", store).success());
}

#[test]
fn libraries_that_were_unloaded_and_deleted_keep_their_own_lines() {
    for build_id in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let folder = tempfile::tempdir().unwrap();
        let libraries = ["-DFIRST", "-DSECOND"].map(|which| {
            let library = Program::new("stacks/plugin.c").flags([which, build_id]);
            let copy = folder.path().join(&which[2..]);
            run("cp -p", &[&library.library(), &copy]);
            copy
        });
        let outcome = unusual("plugins")
            .args(libraries)
            .launched(STACKS)
            .success();
        let trace = Traced::of(&outcome);
        let lines = trace.dispatches().iter().map(|dispatch| {
            let mut frames = trace.stacks().frames(dispatch.stack).into_iter();
            let frame = frames.find(|it| it.binary.ends_with("/plugin.so")).unwrap();
            (frame.function, frame.line, dispatch.lds)
        });
        let expected = [6, 4].map(|line| ("launch_from_plugin".to_owned(), line, line));
        assert_eq!(Vec::from_iter(lines), expected, "{build_id}");
    }
}
