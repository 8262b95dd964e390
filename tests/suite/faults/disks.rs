//! Tests that a small, full, slow or vanished disk never harms the program, and that any records
//! which it costs are counted as lost.

use std::fs;
use std::path::{Path, PathBuf};

use aqltap_testbed::{Backend, Outcome, Rocm, Run, Running};
use aqltap_trace::model::Ending;
use tempfile::TempDir;

use super::{library, only_trace, report, scenario, wait_until_finished};
use crate::support::{
    Traced, aborts_on_a_full_ring, assert_trace_equals_gpu_log, each_setup, test_with_a_full_ring,
};

const LIMIT: u64 = 64 << 10;

/// Prepares the `in_steps` scenario, with a queue of `slots` packets.
fn in_steps_with_slots(slots: u32, rocm: &Rocm, backend: Backend) -> Run {
    let run = scenario("submissions.cpp", "in_steps").arg(slots.to_string());
    run.on(rocm).backend(backend).kernel_ns(0).gpu_log(false)
}

/// Prepares the `in_steps` scenario for a test that is about the disk alone. The program's queue is
/// small enough to fill, except in a set-up where a full ring would end the program.
fn in_steps(rocm: &Rocm, backend: Backend) -> Run {
    let slots = if aborts_on_a_full_ring(rocm, backend) {
        8192
    } else {
        64
    };
    in_steps_with_slots(slots, rocm, backend)
}

fn launched(options: &[&str]) -> Run {
    in_steps(Rocm::newest(), Backend::OwnRing).launched(options)
}

/// A running `in_steps` scenario, which runs kernels whenever the test tells it to. The program
/// itself checks that every kernel ran.
struct Steps {
    running: Running,
    done: u64,
}

impl Steps {
    fn start(run: &Run) -> Self {
        let running = run.spawn();
        running.wait_for_output("done=0\n");
        Self { running, done: 0 }
    }

    fn run(&mut self, count: u64) {
        self.done += count;
        self.running.send_line(&count.to_string());
        self.running
            .wait_for_output(&format!("done={}\n", self.done));
    }

    fn end(mut self) -> Outcome {
        self.running.send_line("0");
        self.running.wait()
    }
}

fn in_one_step(run: &Run, count: u64) -> Outcome {
    let mut steps = Steps::start(run);
    steps.run(count);
    steps.end()
}

/// A disk that the test can break and mend. The preloaded `bad_disk.c` makes aqltap's writes go
/// wrong for as long as the file `switch` exists.
struct Disk {
    _folder: TempDir,
    switch: PathBuf,
}

impl Disk {
    /// Makes `run` write its trace to a disk that can be broken. While the disk is broken, writes
    /// fail with the error number `error`, or block if `error` is 0.
    fn under(run: Run, error: i32) -> (Self, Run) {
        let folder = tempfile::tempdir().unwrap();
        let switch = folder.path().join("broken");
        let run = run
            .preload(library("bad_disk.c"))
            .env("BAD_DISK_FILE", &switch);
        (
            Self {
                _folder: folder,
                switch,
            },
            run.env("BAD_DISK_ERROR", error.to_string()),
        )
    }

    /// Breaks the disk, has the program run `count` kernels, and waits until one of aqltap's writes
    /// has been affected.
    fn break_for(&self, steps: &mut Steps, count: u64) {
        fs::write(&self.switch, "").unwrap();
        steps.run(count);
        let was_hit = || fs::metadata(&self.switch).unwrap().len() > 0;
        steps
            .running
            .wait_until("a write to the broken disk", was_hit);
    }

    fn mend(&self) {
        fs::remove_file(&self.switch).unwrap();
    }
}

/// Checks that each of the program's `count` dispatches is either in the trace or counted as lost.
/// Returns the numbers of the dispatches that are in the trace.
#[track_caller]
fn recorded_numbers(dir: &Path, count: u64) -> Vec<u64> {
    let trace = Traced::all(dir).remove(0);
    let ledger = trace.summary.ledger;
    let numbers = Vec::from_iter(trace.dispatches().iter().map(|d| u64::from(d.grid[0])));
    assert_eq!(
        (ledger.seen, ledger.recorded),
        (count, numbers.len() as u64)
    );
    assert_eq!(ledger.lost, count - ledger.recorded);
    assert!(numbers.is_sorted_by(|a, b| a < b));
    assert!(
        trace
            .dispatches()
            .iter()
            .all(|d| trace.name(d) == "add_word")
    );
    assert_eq!(trace.summary.ending, Ending::Exited);
    numbers
}

#[test]
fn a_size_limit_keeps_the_newest_records_and_counts_the_rest() {
    const COUNT: u64 = 20_000;
    each_setup(|rocm, backend| {
        // The output folder is given as a relative path, and the program changes its working folder
        // after starting. The trace must stay in the folder that the path first meant.
        let run = in_steps(rocm, backend)
            .traced(backend)
            .env("AQLTAP_OUTPUT", "aqltap-out");
        let outcome = in_one_step(&run.env("AQLTAP_MAX_SIZE", LIMIT.to_string()), COUNT);
        assert!(outcome.status.success());
        let kept = recorded_numbers(&outcome.trace_dir(), COUNT);
        assert!((1000..COUNT as usize).contains(&kept.len()));
        assert_eq!(kept, Vec::from_iter(COUNT + 1 - kept.len() as u64..=COUNT));
        assert!(only_trace(&outcome.trace_dir()).size() <= LIMIT);
    });
}

#[test]
fn turnover_is_counted_and_passes_strict() {
    for count in [100, 20_000] {
        let outcome = in_one_step(&launched(&["--strict", "--max-size=64K"]), count);
        assert!(outcome.status.success());
        let lost = count - recorded_numbers(&outcome.trace_dir(), count).len() as u64;
        let ledger = &report(&outcome.trace_dir())["ledger"];
        assert_eq!([&ledger["lost"], &ledger["overwritten"]], [lost; 2]);
        assert_eq!(lost > 0, count > 100);
    }
}

#[test]
fn a_full_disk_costs_counted_records_and_recording_resumes_after_it() {
    each_setup(|rocm, backend| {
        let (disk, run) = Disk::under(in_steps(rocm, backend).traced(backend), libc::ENOSPC);
        let mut steps = Steps::start(&run);
        disk.break_for(&mut steps, 5000);
        let live = only_trace(&steps.running.trace_dir());
        steps
            .running
            .wait_until("a loss", || live.summary().unwrap().ledger.lost > 0);
        disk.mend();
        steps.run(1000);
        let outcome = steps.end();
        assert!(outcome.status.success());
        assert!(outcome.stderr.contains("No space left on device"));
        let kept = recorded_numbers(&outcome.trace_dir(), 6000);
        assert!(kept.len() < 6000 && kept.last() == Some(&6000));
    });
}

#[test]
fn a_disk_that_stays_full_fails_a_strict_run_and_the_loss_is_counted() {
    let (disk, run) = Disk::under(launched(&["--strict"]), libc::ENOSPC);
    let mut steps = Steps::start(&run);
    disk.break_for(&mut steps, 5000);
    let outcome = steps.end();
    assert_eq!(outcome.status.code(), Some(1));
    assert!(recorded_numbers(&outcome.trace_dir(), 5000).len() < 5000);
}

test_with_a_full_ring!(a_blocked_log_and_a_full_ring_together_hold_nothing_up);
fn a_blocked_log_and_a_full_ring_together_hold_nothing_up(rocm: &Rocm, backend: Backend) {
    let (disk, run) = Disk::under(in_steps_with_slots(64, rocm, backend).traced(backend), 0);
    let mut steps = Steps::start(&run.gpu_log(true));
    disk.break_for(&mut steps, 100);
    steps.run(6000);
    wait_until_finished(&steps.running, 6100);
    disk.mend();
    let outcome = steps.end();
    assert!(outcome.status.success());
    assert_eq!(
        assert_trace_equals_gpu_log(&outcome).dispatches().len(),
        6100
    );
}

#[test]
fn a_log_that_stays_blocked_neither_holds_up_the_exit_nor_loses_the_newest_records() {
    // A size limit also makes aqltap's buffers in memory small, so this many dispatches overflow
    // them while the disk is blocked.
    const COUNT: u64 = 100_000;
    let (disk, run) = Disk::under(launched(&["--max-size=64K"]), 0);
    let mut steps = Steps::start(&run);
    disk.break_for(&mut steps, 100);
    steps.run(COUNT - 100);
    let outcome = steps.end();
    assert!(outcome.status.success());
    assert_eq!(
        recorded_numbers(&outcome.trace_dir(), COUNT).last(),
        Some(&COUNT)
    );
}

#[test]
fn a_program_that_only_marks_can_end_its_last_thread_while_the_disk_is_blocked() {
    let run = scenario("unusual_programs.cpp", "marks_then_leaves").arg("20000");
    let (disk, run) = Disk::under(run.on(Rocm::newest().or_installed()), 0);
    fs::write(&disk.switch, "").unwrap();
    let running = run.launched(&["--marker-trace"]).spawn();
    running.wait_for_output("marked\n");
    let was_hit = || fs::metadata(&disk.switch).unwrap().len() > 0;
    running.wait_until("a write to the broken disk", was_hit);
    let stdout = running.stdout();
    let pid = stdout.lines().find_map(|line| line.strip_prefix("pid="));
    let stat = format!("/proc/{}/stat", pid.unwrap());
    let has_left = || fs::read_to_string(&stat).unwrap().contains(") Z ");
    running.wait_until("the end of the main thread", has_left);
    disk.mend();
    let outcome = running.wait();
    assert!(outcome.status.success());
    assert!(outcome.stdout.ends_with("buffered\n"));
    assert!(!outcome.stderr.contains("the disk is slow"));
    assert_eq!(Traced::of(&outcome).records.marks.len(), 20_000);
}

#[test]
fn a_vanished_folder_is_reported_and_the_program_carries_on() {
    each_setup(|rocm, backend| {
        let mut steps = Steps::start(&in_steps(rocm, backend).traced(backend));
        steps.run(100);
        let segments = super::files::segments_of(steps.running.pid());
        fs::remove_dir_all(steps.running.trace_dir()).unwrap();
        steps.run(1000);
        let outcome = steps.end();
        assert!(outcome.status.success());
        assert!(outcome.stderr.contains("records were lost"));
        segments
            .iter()
            .for_each(|segment| _ = fs::remove_file(segment));
    });
}

#[test]
fn a_warning_that_passes_the_file_size_limit_does_not_kill_the_program() {
    let past_the_limit = "head -c 2M /dev/zero > log; ulimit -f 2048; exec \"$@\" 2>> log";
    let run = in_steps(Rocm::newest(), Backend::OwnRing).env("AQLTAP_OUTPUT", "stdout/traces");
    let run = run.under(["sh", "-c", past_the_limit, "sh"]);
    // The exit status is compared with an untraced run's, and not with 0, because some of Debian's
    // runtimes write to stderr themselves and are killed by the file size limit.
    let untraced = in_one_step(&run, 300).status;
    assert_eq!(
        in_one_step(&run.traced(Backend::OwnRing), 300).status,
        untraced
    );
}

#[test]
fn a_folder_that_cannot_be_made_leaves_the_program_untraced_and_says_so() {
    each_setup(|rocm, backend| {
        let run = in_steps(rocm, backend).traced(backend);
        let outcome = in_one_step(&run.env("AQLTAP_OUTPUT", "stdout/traces"), 300);
        assert!(outcome.status.success());
        assert!(
            outcome
                .stderr
                .contains("cannot write a trace in stdout/traces")
        );
    });
}
