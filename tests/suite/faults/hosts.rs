//! Programs that are unusual in how they use threads, stacks and the C library.

use std::os::unix::process::ExitStatusExt;

use aqltap_testbed::{Outcome, Rocm, Run};
use aqltap_trace::model::Ending;

use super::{Kernels, library, scenario, source, traced_whole};
use crate::support::{BED, Traced, assert_trace_equals_gpu_log};

fn host(name: &str) -> Run {
    scenario("hosts.cpp", name).on(Rocm::newest().or_installed())
}

/// The program succeeds and prints the same, untraced and with everything traced.
#[track_caller]
fn fully_traced(run: Run) -> Outcome {
    let untraced = run.success();
    let traced = run.launched(&["--sys-trace", "--args"]).success();
    assert_eq!(traced.stdout, untraced.stdout);
    traced
}

#[test]
fn a_fibre_with_a_small_stack_can_open_the_trace_and_run_kernels() {
    let run = host("small_stack").arg("48");
    traced_whole(&run, Kernels::Repeatable, 3, |_, _| {});
    assert_trace_equals_gpu_log(&fully_traced(run));
}

#[test]
fn tracing_adds_no_cancellation_point() {
    let outcome = fully_traced(host("cancelled_in_roctx"));
    assert_eq!(Traced::of(&outcome).records.marks.len(), 2);
    traced_whole(
        &host("cancelled_in_hsa"),
        Kernels::Repeatable,
        10_000,
        |_, _| {},
    );
}

#[test]
fn a_program_that_only_marks_keeps_to_its_own_threads_and_loses_nothing() {
    // The larger count is more than shared memory holds.
    for count in [1, 100_000] {
        let trace = Traced::of(&fully_traced(host("only_roctx").arg(count.to_string())));
        assert_eq!(trace.records.marks.len(), count);
        assert_eq!(trace.summary.ending, Ending::Exited);
    }
}

fn with_bad_threads(run: Run, trouble: &str) -> Outcome {
    let run = run.preload(library("bad_threads.c"));
    let run = run.env("BAD_THREADS", trouble);
    run.launched(&["--marker-trace"]).success()
}

#[test]
fn a_signal_handler_may_exit_while_a_mark_starts_the_log_thread() {
    let trace = Traced::of(&with_bad_threads(host("exit_in_handler"), "signal"));
    assert_eq!(trace.summary.ending, Ending::Exited);
}

#[test]
fn a_log_thread_that_fails_to_start_is_reported_and_tried_again() {
    let outcome = with_bad_threads(host("only_roctx").arg("20000"), "fail");
    assert_eq!(outcome.stderr.matches("cannot start a thread").count(), 1);
    assert_eq!(Traced::of(&outcome).records.marks.len(), 20_000);
}

#[test]
fn tracing_raises_no_floating_point_exception() {
    assert_trace_equals_gpu_log(&fully_traced(host("trapping_floats")));
}

#[test]
fn errno_and_dlerror_survive_the_first_traced_hsa_call_and_the_doorbell() {
    assert_trace_equals_gpu_log(&fully_traced(host("last_errors")));
}

#[test]
fn a_warning_goes_neither_into_a_file_of_the_programs_nor_into_a_full_pipe() {
    for name in ["file_in_place_of_stderr", "full_stderr"] {
        let notes = Traced::of(&fully_traced(host(name)))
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
    assert_trace_equals_gpu_log(&fully_traced(host("daemonise")));
}

#[test]
fn a_malloc_may_call_roctx() {
    let run = host("marks_and_kernels").preload(library("marking_malloc.c"));
    assert_trace_equals_gpu_log(&fully_traced(run));
}

#[test]
fn the_thread_sanitizer_finds_no_race_in_our_recording() {
    let program = source("hosts.cpp").flags(["-fsanitize=thread"]);
    // GCC 12's TSan cannot start where addresses are very random.
    let run = BED.run(program).arg("two_markers").under(["setarch", "-R"]);
    let outcome = fully_traced(run.on(&Rocm::installed()[0]));
    assert_eq!(Traced::of(&outcome).records.marks.len(), 40_000);
}

#[test]
fn a_forked_childs_trace_says_that_kernel_tracing_was_off() {
    let run = host("forked_worker").launched(&["--marker-trace", "--kernel-trace=no"]);
    let traces = Traced::all(&run.success().trace_dir());
    assert_eq!(traces.len(), 2);
    for trace in traces {
        assert_eq!(
            trace.summary.definitions.notes,
            [aqltap_trace::model::Note::KernelTracingOff]
        );
    }
}

/// A shell's `script`, launched by a shell that has first done `setup`.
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
