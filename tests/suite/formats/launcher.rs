//! Tests that `aqltap run` passes on the program's status, signals and environment unchanged, and
//! that it explains any run which yields no trace.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use aqltap_testbed::{Program, Rocm, Run};

use super::synthetic::report;
use crate::support::BED;

fn shell(script: &str) -> Run {
    BED.run("sh").args(["-c", script])
}

#[test]
fn the_launcher_ends_as_its_program_did() {
    let exited = shell("echo out; exit 7").launched(&[]).output();
    assert_eq!((exited.status.code(), &*exited.stdout), (Some(7), "out\n"));
    assert!(exited.stderr.contains("runtime never started"));
    let killed = shell("kill -USR1 $$").launched(&[]).output();
    assert_eq!(killed.status.signal(), Some(libc::SIGUSR1));
}

#[test]
fn signals_reach_the_program() {
    let script = "trap 'exit 9' TERM; echo ready $$; while :; do sleep 0.01; done";
    let running = shell(script).launched(&[]).spawn();
    running.wait_for_output("ready");
    running.signal(libc::SIGTERM);
    assert_eq!(running.wait().status.code(), Some(9));

    // The program takes a file lock and then kills the launcher. The outer shell gets that lock
    // only once the program has died too, so the test hangs if the program outlives the launcher.
    let script = format!(
        "{} run --software-gpu -- sh -c 'exec 3>lock; flock 3; kill -KILL $PPID; exec sleep 600'; \
         flock lock true",
        BED.aqltap
    );
    shell(&script).without_gpu().success();
}

#[test]
fn the_program_inherits_the_callers_signal_settings() {
    let show = BED
        .run("grep")
        .args(["-E", "^Sig(Blk|Ign)", "/proc/self/status"]);
    for settings in [
        "--default-signal",
        "--ignore-signal=PIPE,HUP,CHLD",
        "--block-signal=TERM",
    ] {
        let show = show.clone().under(["env", settings]);
        assert_eq!(
            show.clone().launched(&[]).success().stdout,
            show.success().stdout
        );
    }
}

#[test]
fn what_keeps_a_run_from_starting_is_named() {
    let run = |args: &[&str]| BED.aqltap(["run", "--software-gpu"]).args(args);
    for (args, status, complaint) in [
        (
            &["--", "no-such-program"][..],
            127,
            "cannot run `no-such-program`",
        ),
        (&["--", "/etc/passwd"], 126, "Permission denied"),
        (
            &["-d", "/proc/x", "--", "echo"],
            1,
            "cannot write to the output folder /proc/x",
        ),
        (&["--max-size", "1K", "--", "echo"], 2, "at least 64K"),
        (
            &["--pmc", "SQ_WAVES", "--", "echo"],
            1,
            "--pmc is for hardware counters",
        ),
        (&["--att", "--", "echo"], 1, "use rocprofv3"),
        (
            &["--pc-sampling-interval=1", "--", "echo"],
            1,
            "PC sampling",
        ),
        (
            &["-f", "csv", "otf2", "--", "echo"],
            2,
            "does not write otf2; use rocprofv3",
        ),
    ] {
        let outcome = run(args).refused(complaint);
        assert_eq!(outcome.status.code(), Some(status));
    }
}

#[test]
fn a_machine_without_a_gpu_gets_an_error_and_the_fix() {
    let outcome = BED.aqltap(["run", "--", "true"]).output();
    // On a machine that has a real GPU the launcher runs the program, and reports instead that it
    // never started the runtime.
    if fs::File::open("/dev/kfd").is_ok() {
        assert!(outcome.stderr.contains("runtime never started"));
    } else {
        assert_eq!(outcome.status.code(), Some(1));
        assert!(outcome.stderr.contains("/dev/kfd"));
    }
}

#[test]
fn a_run_summarises_only_its_own_processes_and_a_nested_one_records_once() {
    let program = Program::new("dispatch.cpp").executable(Rocm::newest());
    let run = format!("{} run -- {} shut_down", BED.aqltap, program.display());
    let outcome = shell(&format!("{run} && {run}")).launched(&[]).success();
    let ledgers = outcome
        .stderr
        .lines()
        .filter_map(|line| line.strip_prefix("ledger: "));
    let seen: Vec<_> = ledgers.filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(seen, ["10", "10", "20"]);
    assert_eq!(report(&outcome.trace_dir(), &[])["ledger"]["recorded"], 20);
    assert!(outcome.stderr.contains("The times are modelled"));
}

#[test]
fn a_missing_trace_is_news_if_any_kind_was_asked_for() {
    for (other, news) in [("--hip-trace", true), ("--args", true), ("-S", false)] {
        let outcome = shell("true")
            .launched(&["--kernel-trace=no", other])
            .success();
        assert_eq!(outcome.stderr.contains("nothing was traced"), news);
    }
}

#[test]
fn only_a_switch_escapes_refusal_by_being_zero() {
    shell("true")
        .launched(&["--att", "0", "--rccl-trace=no"])
        .success();
    let run = shell("true").launched(&["--att-target-cu", "0"]);
    let outcome = run.refused("--att-target-cu is for thread trace");
    assert_eq!(outcome.status.code(), Some(1));
}
