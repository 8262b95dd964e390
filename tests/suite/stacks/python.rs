//! Python's frames, on each version of CPython, compared with what its own `traceback` gives.

use std::path::Path;

use aqltap_testbed::{PYTHONS, Program, Rocm, Run, python_prefix, repository};
use aqltap_trace::model::Frame;

use crate::support::{BED, Traced};

fn script(version: &str) -> Run {
    script_on(&python_prefix(version).join("bin/python"))
}

fn script_on(interpreter: &Path) -> Run {
    let rocm = Rocm::newest().or_installed();
    let run = BED.run(interpreter).on(rocm);
    run.arg(repository().join("tests/programs/stacks/lines.py"))
        .arg(rocm.lib_dir.join("libamdhip64.so"))
        .arg(Program::new("stacks/plugin.c").library())
        .launched(&["--stacks"])
}

fn is_python(frame: &Frame) -> bool {
    frame.binary.is_empty()
}

#[test]
fn each_supported_version_gives_the_frames_of_its_own_traceback() {
    for (version, _) in &PYTHONS[1..] {
        println!("Python {version}");
        let outcome = script(version).success();
        let truth: Vec<Vec<String>> = serde_json::from_str(&outcome.stdout).unwrap();
        let trace = Traced::of(&outcome);
        assert_eq!((truth.len(), trace.planted().len()), (241, 241));
        for dispatch in trace.planted() {
            let frames = trace.stacks().frames(dispatch.stack);
            let found = frames.iter().filter(|it| is_python(it));
            let expected = &truth[dispatch.lds as usize - 1];
            assert_eq!(&Vec::from_iter(found.map(Frame::to_string)), expected);
            assert_eq!(trace.caller(dispatch.stack).to_string(), expected[0]);
        }

        // The last launch went from Python to C and back.
        let last = trace.planted().into_iter().max_by_key(|d| d.lds).unwrap();
        let frames = trace.stacks().frames(last.stack);
        let wanted = |it: &&Frame| is_python(it) || it.function.ends_with("plugin");
        let order = frames.iter().filter(wanted).map(|it| &it.function);
        let expected = [
            "launch",
            "called_back",
            "launch_from_plugin",
            "lines",
            "<module>",
        ];
        assert_eq!(Vec::from_iter(order), expected);
    }
}

#[test]
fn an_unknown_version_gives_native_frames_and_says_so() {
    let outcome = script(PYTHONS[0].0).success();
    assert!(outcome.stderr.contains("cannot read those of Python 3.8"));
    let trace = Traced::of(&outcome);
    let stack = trace.planted()[0].stack;
    assert!(!trace.stacks().frames(stack).iter().any(is_python));
    let caller = trace.stacks().caller(stack).unwrap().to_string();
    assert!(
        caller.contains("libffi") && caller.ends_with("[no user frame]"),
        "{caller}"
    );
}

#[test]
fn an_interpreter_under_another_name_is_not_taken_for_the_users_code() {
    let (version, folder) = ("3.12", tempfile::tempdir().unwrap());
    let (prefix, server) = (python_prefix(version), folder.path().join("server"));
    super::symbols::run("cp", &[&prefix.join("bin/python"), &server]);
    let outcome = script_on(&server).env("PYTHONHOME", &prefix);
    let outcome = outcome.env("LD_LIBRARY_PATH", prefix.join("lib")).success();
    let truth: Vec<Vec<String>> = serde_json::from_str(&outcome.stdout).unwrap();
    let trace = Traced::of(&outcome);
    assert_eq!(trace.planted().len(), 241);
    for dispatch in trace.planted() {
        let expected = &truth[dispatch.lds as usize - 1][0];
        assert_eq!(&trace.caller(dispatch.stack).to_string(), expected);
    }
}
