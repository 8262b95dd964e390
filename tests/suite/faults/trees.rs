//! Tests of jobs that are trees of processes: that every process's record is kept or counted, that
//! its end is told truly, and that the dead hold no shared memory.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{env, fs};

use aqltap_testbed::{Backend, Outcome, Rocm, Run, repository};
use aqltap_trace::model::{Ending, Packet};
use libc::{SIGABRT, SIGKILL};
use serde_json::json;

use super::{only_trace, report, scenario};
use crate::formats::synthetic::columns;
use crate::support::{BED, Traced, assert_trace_equals_gpu_log, json, stamp_error_ns};

/// How many kernels an ordinary worker runs.
const KERNELS: u64 = 20;

fn tree(name: &str) -> Run {
    scenario("trees.cpp", name).kernel_ns(0)
}

/// Runs with a tmpfs of this size over `folder`, which only the run itself sees.
fn with_tmpfs(run: Run, folder: &str, size: &str) -> Run {
    let script = format!(
        "mkdir -p {folder} && mount -t tmpfs -o size={size},mode=755 tmpfs {folder} && exec \"$@\""
    );
    let namespace = ["unshare", "--map-root-user", "--mount"];
    run.under(namespace).under(["sh", "-c", &script, "sh"])
}

/// Whether Linux tells the launcher the status of a process that is not its child.
fn kernel_tells_every_status() -> bool {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let numbers = release.split(|c: char| !c.is_ascii_digit()).take(2);
    Vec::from_iter(numbers.map(|number| number.parse::<u32>().unwrap())) >= vec![6, 15]
}

/// Checks that a trace's ending is true of a worker that ended in the way `how`. Unless it
/// `must_know`, it may also say that the way is not known.
#[track_caller]
fn assert_ending(trace: &Traced, how: &str, must_know: bool) {
    let allowed: &[Ending] = match how {
        "exit" => &[Ending::Exited],
        "_exit" => &[Ending::Left(0)],
        "exec" => &[Ending::Replaced, Ending::Left(0)],
        "kill" => &[Ending::Killed(SIGKILL as u8)],
        "abort" => &[Ending::Killed(SIGABRT as u8)],
        _ => &[Ending::Terminated],
    };
    let ending = trace.summary.ending;
    let may_be_unknown = !must_know && how != "exit";
    assert!(
        allowed.contains(&ending) || may_be_unknown && ending == Ending::CutShort,
        "{how}: {ending:?}"
    );
}

#[track_caller]
fn assert_no_alarm(outcome: &Outcome) {
    let folder = outcome.trace_dir();
    let explanation = json(&["explain", "--all"], &folder);
    assert_eq!(explanation["findings"], json!([]));
    assert!(["exited", "ended"].contains(&explanation["state"].as_str().unwrap()));
    let summary = BED.aqltap(["report"]).arg(&folder).success().stdout;
    for text in [&summary, &outcome.stderr] {
        for alarm in ["warning: the", "cut short", "killed"] {
            assert!(!text.contains(alarm), "{text}");
        }
    }
}

#[test]
fn ordinary_workers_raise_no_alarm_and_their_ends_are_told() {
    let lives = ["exit", "_exit", "exec", "term"];
    for rocm in Rocm::all() {
        let run = tree("workers").args(lives).on(rocm);
        for launched in [true, false] {
            let outcome = match launched {
                true => run.clone().launched(&["--strict"]).success(),
                false => run.clone().traced(Backend::OwnRing).success(),
            };
            assert_trace_equals_gpu_log(&outcome);
            assert_no_alarm(&outcome);
            let traces = Traced::all(&outcome.trace_dir());
            assert_eq!(traces.len(), lives.len());
            for (trace, how) in traces.iter().zip(lives) {
                assert_ending(trace, how, launched && kernel_tells_every_status());
            }
        }
    }
}

#[test]
fn as_a_containers_first_process_the_launcher_reaps_orphans_and_takes_none_for_its_program() {
    let run = with_tmpfs(tree("orphan"), "/dev/shm", "64M");
    let run = run.under(["unshare", "--pid", "--fork", "--mount-proc"]);
    let outcome = run.launched(&["--strict"]).success();
    assert_no_alarm(&outcome);
    assert_ending(&Traced::of(&outcome), "term", kernel_tells_every_status());
}

#[test]
fn the_launcher_tells_how_its_program_ended() {
    for (how, ending, text) in [
        (
            "_exit",
            "exited",
            "left by _exit or exec, and ended with status 0",
        ),
        ("kill", "cut_short", "was killed by SIGKILL"),
        ("term", "cut_short", "was killed by SIGTERM"),
    ] {
        let outcome = tree("alone").arg(how).launched(&[]).output();
        assert!(outcome.stderr.contains(text));
        let is_alarm = outcome.stderr.contains("cut short");
        assert_eq!(is_alarm, ending == "cut_short");
        let processes = &report(&outcome.trace_dir())["processes"];
        let said = columns(processes, &["ending", "how_ended"]);
        assert_eq!(said, json!([[ending, text]]));
        assert_eq!(json(&["explain"], &outcome.trace_dir())["state"], ending);
    }
}

#[test]
fn exec_is_told_from_a_death_while_the_new_program_runs() {
    let run = tree("alone").arg("exec_and_stay");
    for run in [run.clone().launched(&[]), run.traced(Backend::OwnRing)] {
        let running = run.spawn();
        running.wait_for_output("replaced");
        let summary = only_trace(&running.trace_dir()).summary().unwrap();
        assert_eq!(
            (summary.ending, summary.ledger.recorded),
            (Ending::Replaced, KERNELS)
        );
        assert_eq!(json(&["explain"], &running.trace_dir())["state"], "exited");
        aqltap_trace::fold::fold(&running.trace_dir());
    }
}

/// The program itself checks that the segments go, while it is still running.
#[test]
fn a_dead_workers_shared_memory_is_freed_by_the_launcher_or_the_next_process() {
    let run = with_tmpfs(tree("short_workers").arg("8"), "/dev/shm", "64M");
    let launched = run.clone().arg("0").launched(&["--strict"]);
    for run in [launched, run.arg("1").traced(Backend::OwnRing)] {
        let outcome = run.success();
        assert_trace_equals_gpu_log(&outcome);
        assert_no_alarm(&outcome);
        assert_eq!(Traced::all(&outcome.trace_dir()).len(), 9);
    }
}

#[test]
fn nothing_is_lost_if_more_workers_live_at_once_than_the_launcher_has_descriptors_for() {
    let run = with_tmpfs(tree("crowd").arg("24"), "/dev/shm", "1M");
    let run = run.under(["prlimit", "--nofile=44:44"]);
    assert_trace_equals_gpu_log(&run.launched(&["--strict"]).success());
}

#[test]
fn living_workers_leave_most_of_a_small_dev_shm_and_count_what_they_cannot_keep() {
    const WORKERS: u64 = 6;
    let ran = (2 * WORKERS + 1) * KERNELS;
    let crowd = |size| with_tmpfs(tree("crowd").arg(WORKERS.to_string()), "/dev/shm", size);

    // The launcher keeps the segments for which there is no room, so nothing is lost.
    for size in ["1M", "12M"] {
        let outcome = crowd(size).launched(&["--strict"]).success();
        assert!(outcome.value::<u64>("percent") < 50);
        assert_trace_equals_gpu_log(&outcome);
        assert_eq!(report(&outcome.trace_dir())["ledger"]["recorded"], ran);
    }

    // With no launcher, there is room here for every worker's counts, but not for all their records.
    let outcome = crowd("2M").traced(Backend::OwnRing).success();
    assert!(outcome.value::<u64>("percent") < 50);
    let mut accounted = 0;
    for trace in Traced::all(&outcome.trace_dir()) {
        let ledger = trace.summary.ledger;
        assert!(ledger.balances() && !trace.summary.lacks_its_end());
        assert_eq!(ledger.recorded, trace.dispatches().len() as u64);
        accounted += ledger.recorded + ledger.lost;
    }
    assert_eq!(accounted, ran);
}

/// Runs workers with these lives, on a disk and with shared memory that they can fill.
fn with_mishaps(lives: &[&str], options: &[&str]) -> Outcome {
    let run = with_tmpfs(tree("workers").args(lives), "aqltap-out", "1M");
    with_tmpfs(run, "/dev/shm", "64M")
        .launched(options)
        .output()
}

/// Checks that the summary gives `cause` in a line that names the last worker.
#[track_caller]
fn assert_blamed(outcome: &Outcome, cause: &str) {
    let pid = outcome.values::<u32>("worker").pop().unwrap();
    let mut lines = outcome.stderr.lines();
    assert!(lines.any(|line| line.contains(cause) && line.contains(&format!("pid {pid} "))));
}

#[test]
fn strict_fails_and_names_the_process_that_lost_its_trace_and_why() {
    let all_lost = "40 seen = 20 recorded + 0 filtered + 0 in flight + 20 lost";
    for (mishap, cause, ledger) in [
        ("deleted", "has been deleted", all_lost),
        (
            "full_from_the_start",
            "could not be made: No space",
            all_lost,
        ),
        ("full", "No space left on device", "3020 seen"),
    ] {
        for how in ["exit", "_exit"] {
            let outcome = with_mishaps(&["exit", &format!("{mishap}:{how}")], &["--strict"]);
            assert_eq!(outcome.status.code(), Some(1));
            assert_blamed(&outcome, cause);
            assert!(outcome.stderr.contains(ledger) && !outcome.stderr.contains(" 0 lost"));
        }
    }
}

#[test]
fn a_disk_that_is_full_from_the_start_is_given_as_the_cause() {
    for (options, status) in [(&["--strict"][..], 1), (&["--summary=no"], 0)] {
        let outcome = with_mishaps(&["full_from_the_start:exit"], options);
        assert_eq!(outcome.status.code(), Some(status));
        assert_blamed(&outcome, "No space left on device");
        assert!(outcome.stderr.contains("20 lost") && !outcome.stderr.contains("never started"));
    }
}

#[test]
fn a_process_with_no_shared_memory_fails_a_strict_run_only_if_that_may_have_cost_records() {
    let outcome = with_mishaps(&["no_shared_memory:_exit"], &["--strict"]);
    assert!(outcome.status.success() && outcome.stderr.contains("20 seen = 20 recorded"));

    for (how, status) in [("exit", 0), ("_exit", 1)] {
        let life = format!("no_launcher_nor_shared_memory:{how}");
        let outcome = with_mishaps(&["exit", &life], &["--strict"]);
        assert_eq!(outcome.status.code(), Some(status));
        assert_blamed(&outcome, "\"/dev/shm\" could not be used");
        let is_warned = outcome.stderr.contains("the last records may be missing");
        assert_eq!(is_warned, status == 1);
    }
}

/// The last value that each process printed in a line `KEY=PID VALUE`.
fn by_pid(outcome: &Outcome, key: &str) -> BTreeMap<u32, String> {
    let split = |line: &String| {
        let (pid, value) = line.split_once(' ').unwrap();
        (pid.parse().unwrap(), value.to_owned())
    };
    outcome.values::<String>(key).iter().map(split).collect()
}

fn size_from(variable: &str, usual: u64) -> u64 {
    env::var(variable).map_or(usual, |size| size.parse().unwrap())
}

#[test]
fn a_random_tree_of_processes_that_end_at_random_is_accounted_for() {
    let mut seen_to_finish = 0;
    for seed in 0..size_from("AQLTAP_TEST_TREES", 12) {
        println!("seed {seed}");
        let rocm = &Rocm::all()[(seed / 4) as usize % Rocm::all().len()];
        let (launched, backend) = (seed % 2 == 0, Backend::ALL[usize::from(seed % 4 == 3)]);
        let run = tree("random_tree").arg(seed.to_string()).on(rocm);
        let outcome = match launched {
            true => run.kernel_ns(20_000).launched(&["--strict"]).success(),
            false => run.kernel_ns(20_000).traced(backend).success(),
        };
        let (ends, saw) = (by_pid(&outcome, "end"), by_pid(&outcome, "saw"));
        aqltap_trace::fold::fold(&outcome.trace_dir());
        let traces = Traced::all(&outcome.trace_dir());
        let pid_of = |trace: &Traced| trace.summary.definitions.process.pid;
        for trace in &traces {
            let summary = &trace.summary;
            assert!(summary.ledger.balances() && summary.ledger.lost == 0);
            assert!(summary.damage.is_empty() && !summary.lacks_its_end());
            // A process that is ended while it opens its trace may not have reached the launcher.
            let must_know = launched && kernel_tells_every_status() && summary.ledger.seen > 0;
            assert_ending(trace, &ends[&pid_of(trace)], must_know);
        }
        for log in outcome.gpu_logs() {
            let trace = traces.iter().find(|trace| pid_of(trace) == log.pid);
            let saw = saw.get(&log.pid).map_or(0, |count| count.parse().unwrap());
            assert!(log.application_dispatches().count() >= saw as usize);
            for ran in log.application_dispatches() {
                let trace = trace.expect("a process that ran a kernel has a trace");
                let mut recorded = trace.dispatches().iter().filter(|d| d.grid == ran.grid);
                let in_flight = trace.summary.in_flight.packets.iter();
                let in_flight =
                    in_flight.filter(|p| matches!(p, Packet::Dispatch(d) if d.grid == ran.grid));
                assert_eq!(recorded.clone().count() + in_flight.count(), 1, "{ran:?}");
                match recorded.next() {
                    Some(ours) => assert!(stamp_error_ns(ran, ours.start_ns, ours.end_ns) <= 1000),
                    None => assert!(ran.grid[0] > saw, "it was seen to finish: {ran:?}"),
                }
            }
            seen_to_finish += saw;
        }
        let explanation = json(&["explain", "--hang-timeout", "1h"], &outcome.trace_dir());
        let mut findings = explanation["findings"].as_array().unwrap().iter();
        assert!(findings.all(|finding| finding["cause"] == "cut_short"));
    }
    assert!(seen_to_finish > 0);
}

fn assert_python_pool_is_recorded_whole(method: &str) {
    let tasks = size_from("AQLTAP_TEST_POOL_TASKS", 30);
    // A release with a dynamic loader of its own cannot be loaded by a Python that is spawned.
    let rocm = Rocm::newest().or_installed();
    let run = BED.run("/usr/bin/python3").on(rocm);
    let run = (run.arg(repository().join("tests/programs/faults/pool.py")))
        .args([method, &tasks.to_string()])
        .arg(rocm.lib_dir.join("libamdhip64.so"))
        .timeout(Duration::from_secs(90 + 3 * tasks));
    let outcome = with_tmpfs(run, "/dev/shm", "64M")
        .launched(&["--strict"])
        .success();
    assert_trace_equals_gpu_log(&outcome);
    assert_no_alarm(&outcome);
    let traces = Traced::all(&outcome.trace_dir());
    let recorded: usize = traces.iter().map(|trace| trace.named("alpha").len()).sum();
    assert_eq!(
        (traces.len() as u64, recorded),
        (tasks, outcome.value("kernels"))
    );
    let most: u64 = outcome.value("most_shared_memory");
    println!("{method}: {recorded} kernels, at most {most} bytes of /dev/shm");
    assert!((1..8 << 20).contains(&most));
}

#[test]
fn a_python_pool_is_recorded_whole_with_fork() {
    assert_python_pool_is_recorded_whole("fork");
}

#[test]
fn a_python_pool_is_recorded_whole_with_spawn() {
    assert_python_pool_is_recorded_whole("spawn");
}

#[test]
fn a_python_pool_is_recorded_whole_with_forkserver() {
    assert_python_pool_is_recorded_whole("forkserver");
}
