//! Tests that a traced process ends just as it would untraced, whatever ends it, and that it leaves
//! a readable trace.

use std::os::unix::process::ExitStatusExt;

use aqltap_testbed::{Backend, Outcome, Program, Rocm, Run, Running};
use aqltap_trace::fold::fold;
use aqltap_trace::model::Ending;
use libc::{SIGABRT, SIGINT, SIGKILL, SIGTERM};

use super::{Kernels, library, scenario, traced_whole, unfinished, unharmed, wait_until_finished};
use crate::support::{Traced, each_setup};

fn process_scenario(name: &str) -> Run {
    scenario("processes.cpp", name).kernel_ns(0)
}

/// Checks how the trace says that the process ended, how many kernels finished, and which were
/// still running. It checks twice: first as the process left the trace, with some of it in shared
/// memory, and again after that part has been moved into the file.
#[track_caller]
fn assert_left(outcome: &Outcome, ending: Ending, finished: u64, running: &[&str]) {
    for _ in 0..2 {
        let Traced { records, summary } = Traced::of(outcome);
        assert_eq!(summary.ending, ending);
        assert_eq!(records.dispatches.len() as u64, finished);
        assert_eq!(unfinished(&summary), running);
        let ledger = summary.ledger;
        assert_eq!(
            (ledger.recorded, ledger.in_flight),
            (finished, running.len() as u64)
        );
        assert!(ledger.balances() && ledger.lost == 0 && summary.damage.is_empty());
        assert!(fold(&outcome.trace_dir()).is_empty());
    }
}

fn exits_with_7(run: Run, finished: u64) {
    unharmed(&run, Kernels::Repeatable, |outcome| {
        assert_eq!(outcome.status.code(), Some(7));
        assert_left(outcome, Ending::Exited, finished, &["meet_word"]);
    });
}

#[test]
fn exit_does_not_wait_for_a_running_kernel() {
    for name in [
        "exit_while_running",
        "exit_after_shut_down",
        "exit_from_a_thread",
    ] {
        exits_with_7(process_scenario(name), 100);
    }
}

#[test]
fn a_late_exit_handler_may_use_the_gpu_and_is_traced() {
    for shut_down in ["0", "1"] {
        exits_with_7(
            process_scenario("exit_with_a_late_handler").arg(shut_down),
            101,
        );
    }
}

#[test]
fn exit_is_safe_while_kernels_keep_finishing() {
    unharmed(
        &process_scenario("exit_while_kernels_finish"),
        Kernels::Varying,
        |outcome| {
            assert_eq!(outcome.status.code(), Some(7));
            let summary = Traced::of(outcome).summary;
            let ledger = summary.ledger;
            assert_eq!(
                (ledger.seen, ledger.recorded + ledger.in_flight),
                (4000, 4000)
            );
            assert_eq!((summary.ending, summary.damage.len()), (Ending::Exited, 0));
            fold(&outcome.trace_dir());
        },
    );
}

#[test]
fn exit_from_a_signal_handler_that_interrupted_the_doorbell_does_not_hang() {
    let run = process_scenario("exit_from_a_signal_handler").tool(library("other_tool.c"));
    unharmed(
        &run.env("OTHER_TOOL_RAISES", "1"),
        Kernels::Varying,
        |outcome| {
            assert_eq!(outcome.status.code(), Some(7));
            assert_eq!(outcome.gpu_log().application_dispatches().count(), 0);
            assert_eq!(Traced::of(outcome).summary.ending, Ending::Exited);
        },
    );
}

#[test]
fn no_thread_of_ours_keeps_a_process_alive_after_the_runtime_has_shut_down() {
    traced_whole(
        &process_scenario("threads_after_shut_down").env("AQLTAP_COLLECTION_PERIOD", "0:1000:0"),
        Kernels::Repeatable,
        2,
        |_, trace| {
            assert_eq!(trace.summary.ending, Ending::Exited);
        },
    );
}

#[test]
fn nor_does_the_thread_of_a_delay_or_one_that_started_on_an_unknown_rocm() {
    let run = process_scenario("threads_after_shut_down");
    run.clone().launched(&["--delay", "alpha=20ms"]).success();

    let false_version = Program::new("probe.c").flags(["-DPROBE_FIRST"]).library();
    let run = run.tool(false_version).env("PROBE_FAKE", "0:0:9");
    let run = run.env("AQLTAP_COLLECTION_PERIOD", "0:1000:0");
    let outcome = run.traced(Backend::OwnRing).success();
    assert!(outcome.stderr.contains("nothing is patched"));
}

#[test]
fn no_signal_is_caught_blocked_ignored_or_taken_by_us() {
    traced_whole(
        &process_scenario("signal_dispositions"),
        Kernels::Repeatable,
        1,
        |outcome, _| {
            assert!(outcome.stdout.contains("SigCgt"));
        },
    );
}

/// Prepares a program that finishes `count` kernels, leaves one more running, and then raises
/// `signal`. With 0 it calls `_exit` instead, and with -1 it runs a kernel for the GPU to fault on.
fn death(count: u64, signal: i32) -> Run {
    process_scenario("death").args([count.to_string(), signal.to_string()])
}

/// Starts a program that `death` prepared, and has it wait for a line on stdin before it dies.
/// Returns once the trace holds the program's `count` finished kernels.
fn start_until_about_to_die(run: Run, count: u64) -> Running {
    let running = run.arg("1").spawn();
    running.wait_for_output("ready=");
    wait_until_finished(&running, count);
    running
}

#[test]
fn any_death_leaves_the_finished_work_and_names_the_running_kernel() {
    for (signal, count) in [
        (SIGKILL, 10_000),
        (SIGTERM, 500),
        (SIGINT, 500),
        (SIGABRT, 500),
        (0, 500),
    ] {
        let run = death(count, signal).gpu_log(false);
        for rocm in Rocm::all() {
            let untraced = run.clone().on(rocm).output().status;
            for backend in Backend::ALL {
                let mut running =
                    start_until_about_to_die(run.clone().on(rocm).traced(backend), count);
                running.send_line("go");
                let outcome = running.wait();
                assert_eq!(outcome.status, untraced);
                assert_left(&outcome, Ending::CutShort, count, &["meet_word"]);
            }
        }
    }
}

#[test]
fn what_the_reaper_had_not_yet_seen_at_a_kill_is_in_flight_and_not_lost() {
    unharmed(&death(3000, SIGKILL), Kernels::Varying, |outcome| {
        let Traced { records, summary } = Traced::of(outcome);
        let names = unfinished(&summary);
        assert_eq!(records.dispatches.len() + names.len(), 3001);
        assert_eq!(names.last().unwrap(), "meet_word");
        let names = Vec::from_iter(names.iter().map(String::as_str));
        assert_left(
            outcome,
            Ending::CutShort,
            records.dispatches.len() as u64,
            &names,
        );
    });
}

#[test]
fn a_gpu_fault_ends_the_process_as_it_would_and_the_trace_names_the_kernel() {
    let run = death(100, -1).env("AQLTAP_SOFTGPU_INJECT", "fault@101");
    each_setup(|rocm, backend| {
        let untraced = run.clone().on(rocm).output().status;
        let mut running = start_until_about_to_die(run.clone().on(rocm).traced(backend), 100);
        running.send_line("go");
        let outcome = running.wait();
        assert_eq!(
            (outcome.status, untraced.signal()),
            (untraced, Some(SIGABRT))
        );
        assert!(outcome.stderr.contains("Memory access fault"));
        assert_left(&outcome, Ending::CutShort, 100, &["meet_word", "gamma"]);
    });
}

#[test]
fn the_launcher_passes_a_signal_on_reports_and_dies_by_it() {
    for signal in [SIGTERM, SIGINT] {
        let running = start_until_about_to_die(death(100, 0).launched(&[]), 100);
        running.signal(signal);
        let outcome = running.wait();
        assert_eq!(outcome.status.signal(), Some(signal));
        assert!(outcome.stderr.contains("meet_word"));
        assert_left(&outcome, Ending::Killed(signal as u8), 100, &["meet_word"]);
    }
    let exited = process_scenario("exit_while_running")
        .launched(&["--strict"])
        .output();
    assert_eq!(exited.status.code(), Some(7));
}

#[test]
fn killing_the_launcher_or_its_whole_group_leaves_the_trace() {
    for kill in [Running::signal, Running::signal_group] {
        let running = start_until_about_to_die(death(1000, 0).launched(&[]), 1000);
        let trace = super::only_trace(&running.trace_dir());
        kill(&running, SIGKILL);
        // The program is the launcher's child and not the test's, so the test cannot wait for it.
        // It polls the trace, which shows when the program has gone.
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(90);
        while trace.summary().unwrap().ending == Ending::Running {
            assert!(
                std::time::Instant::now() < deadline,
                "the program outlived its launcher"
            );
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        let outcome = running.wait();
        assert_eq!(outcome.status.signal(), Some(SIGKILL));
        assert_left(&outcome, Ending::CutShort, 1000, &["meet_word"]);
    }
}
