//! Tests of programs that use threads, stacks and the C library in unusual ways.

use std::os::unix::process::ExitStatusExt;

use aqltap_testbed::{Outcome, Rocm, Run};
use aqltap_trace::model::Ending;

use super::{Kernels, library, scenario, source, traced_whole};
use crate::support::{BED, Traced, assert_trace_equals_gpu_log};

fn unusual_program(name: &str) -> Run {
    scenario("unusual_programs.cpp", name).on(Rocm::newest().or_installed())
}

/// Runs a program untraced and then with every kind of tracing on, and checks that it succeeds and
/// prints the same both times. Returns the traced run.
#[track_caller]
fn fully_traced(run: Run) -> Outcome {
    let untraced = run.success();
    let traced = run.launched(&["--sys-trace", "--args"]).success();
    assert_eq!(traced.stdout, untraced.stdout);
    traced
}

#[test]
fn a_fibre_with_a_small_stack_can_open_the_trace_and_run_kernels() {
    let run = unusual_program("small_stack").arg("48");
    traced_whole(&run, Kernels::Repeatable, 3, |_, _| {});
    assert_trace_equals_gpu_log(&fully_traced(run));
}

#[test]
fn tracing_adds_no_cancellation_point() {
    let outcome = fully_traced(unusual_program("cancelled_in_roctx"));
    assert_eq!(Traced::of(&outcome).records.marks.len(), 2);
    traced_whole(
        &unusual_program("cancelled_in_hsa"),
        Kernels::Repeatable,
        10_000,
        |_, _| {},
    );
}

#[test]
fn a_program_that_only_marks_keeps_to_its_own_threads_and_loses_nothing() {
    // 100,000 marks are more than aqltap's shared memory segment holds, so the larger count needs
    // the thread that writes the trace file.
    for count in [1, 100_000] {
        let trace = Traced::of(&fully_traced(
            unusual_program("only_roctx").arg(count.to_string()),
        ));
        assert_eq!(trace.records.marks.len(), count);
        assert_eq!(trace.summary.ending, Ending::Exited);
    }
}

fn with_bad_threads(run: Run, failure: &str) -> Outcome {
    let run = run.preload(library("bad_threads.c"));
    let run = run.env("BAD_THREADS", failure);
    run.launched(&["--marker-trace"]).success()
}

#[test]
fn a_signal_handler_may_exit_while_a_mark_starts_the_log_thread() {
    let trace = Traced::of(&with_bad_threads(
        unusual_program("exit_in_handler"),
        "signal",
    ));
    assert_eq!(trace.summary.ending, Ending::Exited);
}

#[test]
fn a_log_thread_that_fails_to_start_is_reported_and_tried_again() {
    let outcome = with_bad_threads(unusual_program("only_roctx").arg("20000"), "fail");
    assert_eq!(outcome.stderr.matches("cannot start a thread").count(), 1);
    assert_eq!(Traced::of(&outcome).records.marks.len(), 20_000);
}

#[test]
fn tracing_raises_no_floating_point_exception() {
    assert_trace_equals_gpu_log(&fully_traced(unusual_program("trapping_floats")));
}

#[test]
fn errno_and_dlerror_survive_the_first_traced_hsa_call_and_the_doorbell() {
    assert_trace_equals_gpu_log(&fully_traced(unusual_program("last_errors")));
}

#[test]
fn a_warning_goes_neither_into_a_file_of_the_programs_nor_into_a_full_pipe() {
    for name in ["file_in_place_of_stderr", "full_stderr"] {
        let notes = Traced::of(&fully_traced(unusual_program(name)))
            .summary
            .definitions
            .notes;
        assert!(
            notes
                .iter()
                .any(|note| note.as_str().contains("no open range")),
            "{notes:?}"
        );
    }
}

#[test]
fn a_daemon_is_traced() {
    assert_trace_equals_gpu_log(&fully_traced(unusual_program("daemonise")));
}

#[test]
fn a_malloc_may_call_roctx() {
    let run = unusual_program("marks_and_kernels").preload(library("marking_malloc.c"));
    assert_trace_equals_gpu_log(&fully_traced(run));
}

#[test]
fn the_thread_sanitizer_finds_no_race_in_our_recording() {
    let program = source("unusual_programs.cpp").flags(["-fsanitize=thread"]);
    // The program runs with address randomisation off, because GCC 12's ThreadSanitizer fails to
    // start on kernels that randomise many address bits.
    let run = BED.run(program).arg("two_markers").under(["setarch", "-R"]);
    let outcome = fully_traced(run.on(&Rocm::installed()[0]));
    assert_eq!(Traced::of(&outcome).records.marks.len(), 40_000);
}

#[test]
fn a_forked_childs_trace_says_that_kernel_tracing_was_off() {
    let run = unusual_program("forked_worker").launched(&["--marker-trace", "--kernel-trace=no"]);
    let traces = Traced::all(&run.success().trace_dir());
    assert_eq!(traces.len(), 2);
    for trace in traces {
        assert_eq!(
            trace.summary.definitions.notes,
            [aqltap_trace::model::Note::KernelTracingOff]
        );
    }
}

/// Runs a shell script under `aqltap run`. The launcher is itself started by a shell that first
/// runs the commands in `setup`, so that it inherits their effects.
fn launched_after(setup: &str, script: &str) -> Outcome {
    let outer = format!("{setup}; exec \"$@\"");
    let run = BED.run("sh").args(["-c", script]);
    run.under(["sh", "-c", &outer, "sh"]).launched(&[]).output()
}

#[test]
fn a_standard_stream_that_is_closed_stays_closed_for_the_program() {
    let script = "for n in 0 1 2; do test -e /proc/self/fd/$n && exit 3; done; exit 7";
    let outcome = launched_after("exec <&- >&- 2>&-", script);
    assert_eq!(outcome.status.code(), Some(7));
}

#[test]
fn the_file_size_limit_kills_the_program_but_never_the_launcher() {
    let setup = "truncate -s 1G log; ulimit -c 0; ulimit -f 1000000; exec 2>> log";
    assert_eq!(launched_after(setup, "exit 7").status.code(), Some(7));
    let writer = launched_after(setup, "echo more >&2");
    assert_eq!(writer.status.signal(), Some(libc::SIGXFSZ));
}
