//! Tests of those parts of the testbed in which a fault would make other tests hang or pass
//! wrongly.

use std::panic::catch_unwind;
use std::time::Duration;
use std::{fs, thread};

use aqltap_testbed::{Program, Rocm};

use crate::support::BED;

#[test]
fn a_hung_program_fails_its_test_and_takes_its_children_along() {
    let run = BED.run("sh").without_gpu();
    let run = run.args(["-c", "sleep 600 & echo $! started; wait"]);
    let running = run.timeout(Duration::from_secs(60)).spawn();
    running.wait_for_output("started");
    let child: u32 = running.stdout().split(' ').next().unwrap().parse().unwrap();
    drop(running);
    let alive = || fs::read(format!("/proc/{child}/cmdline")).is_ok_and(|line| !line.is_empty());
    for _ in 0..3000 {
        if alive() {
            thread::sleep(Duration::from_millis(10));
        }
    }
    assert!(!alive());

    let hung = BED.run("sleep").arg("600").without_gpu();
    let running = hung.timeout(Duration::from_millis(50)).spawn();
    let folder = running.trace_dir().parent().unwrap().to_owned();
    assert!(catch_unwind(|| running.wait()).is_err());
    fs::remove_dir_all(folder).expect("a failed run keeps its folder");
}

#[test]
fn a_program_is_rebuilt_when_a_header_changes() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("status.c");
    fs::write(
        &source,
        "#include \"status.h\"\nint main(void) { return STATUS; }\n",
    )
    .unwrap();
    for status in [3, 4] {
        fs::write(
            folder.path().join("status.h"),
            format!("#define STATUS {status}\n"),
        )
        .unwrap();
        let outcome = BED.run(&source).without_gpu().output();
        assert_eq!(outcome.status.code(), Some(status));
        let built = Program::new(&source).executable(Rocm::newest());
        fs::remove_dir_all(built.parent().unwrap()).unwrap();
    }
}

#[test]
fn each_release_runs_on_its_own_runtime() {
    for rocm in Rocm::all() {
        for program in ["dispatch.cpp", "queues.cpp", "streams.hip"] {
            let run = BED.run(program).on(rocm).without_gpu();
            let loaded = run.env("LD_TRACE_LOADED_OBJECTS", "1").success().stdout;
            let runtime = loaded
                .split_whitespace()
                .find(|word| word.ends_with("/libhsa-runtime64.so.1"))
                .unwrap_or_else(|| panic!("{program} loads no runtime:\n{loaded}"));
            assert_eq!(
                fs::canonicalize(runtime).unwrap(),
                rocm.runtime().canonicalize().unwrap()
            );
        }
    }
}
