//! Tests of `run --snapshot-on` and `aqltap snapshot`.

use std::fs;
use std::path::{Path, PathBuf};

use aqltap_testbed::{Program, Running};
use serde_json::json;

use crate::formats::synthetic::columns;
use crate::support::{BED, Traced, json};

/// The snapshots of a folder of traces, oldest first.
fn snapshots(traces: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(traces.join("snapshots")).into_iter().flatten();
    let mut all = Vec::from_iter(
        entries
            .map(|it| it.unwrap().path())
            .filter(|it| it.is_dir()),
    );
    all.sort();
    all
}

fn reason(snapshot: &Path) -> String {
    fs::read_to_string(snapshot.join("reason.txt")).unwrap()
}

/// The grids of a snapshot's dispatches of one kernel, over all its processes.
fn grids(traces: &[Traced], kernel: &str) -> Vec<u32> {
    Vec::from_iter(
        traces
            .iter()
            .flat_map(|it| it.named(kernel))
            .map(|it| it.grid[0]),
    )
}

fn spikes(count: u32, options: &str) -> aqltap_testbed::Outcome {
    let options = Vec::from_iter(
        ["--snapshot-on", "kernel>10ms"]
            .into_iter()
            .chain(options.split(' ')),
    );
    let run = BED.run("spikes.cpp").args(["spikes", &count.to_string()]);
    run.kernel_ns(2000)
        .gpu_log(false)
        .launched(&options)
        .success()
}

#[test]
fn each_of_fifty_spikes_is_saved_with_what_came_before_it_in_every_process() {
    let outcome = spikes(
        50,
        "--max-size=64K --strict --snapshot-interval=100ms --snapshot-before=400ms",
    );
    let (folder, all) = (outcome.trace_dir(), snapshots(&outcome.trace_dir()));
    assert_eq!(
        (all.len(), outcome.stderr.matches("aqltap: saved").count()),
        (50, 50)
    );
    for (spike, snapshot) in (1..).zip(&all) {
        let traces = Traced::all(snapshot);
        assert!(grids(&traces, "spin_ns").contains(&spike), "{snapshot:?}");
        assert_eq!(
            grids(&traces, "alpha")
                .iter()
                .filter(|&&it| it == spike)
                .count(),
            150
        );
        assert!(traces.len() == 2 && !grids(&traces, "beta").is_empty());
        assert!(reason(snapshot).starts_with("the kernel spin_ns took 20.0"));
        for it in traces.iter().map(|it| &it.summary) {
            assert!(
                it.ledger.balances()
                    && it.ledger.lost == 0
                    && !it.was_cut_short()
                    && !it.lacks_its_end()
            );
        }
    }
    let report = json(&["report"], &folder);
    assert_eq!(report["processes"].as_array().unwrap().len(), 2);
    assert!(
        !grids(&Traced::all(&folder), "spin_ns").contains(&1),
        "the ring has not turned"
    );
    for folder in [&all[3], &folder.join("snapshots")] {
        let said = BED.aqltap(["report"]).arg(folder).success();
        let text = format!("{}{}", said.stdout, said.stderr);
        assert!(
            text.contains("snapshot") && !text.contains("warning") && !text.contains("note"),
            "{text}"
        );
    }
}

#[test]
fn snapshots_are_limited_in_rate_and_in_number() {
    assert_eq!(
        snapshots(&spikes(4, "--snapshot-interval=1h").trace_dir()).len(),
        1
    );
    let outcome = spikes(
        5,
        "--snapshot-interval=100ms --snapshot-before=1ms --max-snapshots=2",
    );
    let kept = snapshots(&outcome.trace_dir());
    let kept = kept.iter().map(|it| grids(&Traced::all(it), "spin_ns"));
    assert_eq!(Vec::from_iter(kept), [[4], [5]]);
}

fn tell(job: &mut Running, line: &str) {
    job.send_line(line);
    job.wait_for_output(&format!("done {line}\n"));
}

#[test]
fn a_slow_range_a_failed_allocation_and_a_hang_are_each_saved_with_their_reason() {
    let events = [
        "--snapshot-on",
        "Range:^slow > 10ms,oom",
        "--snapshot-on=hang>1s",
    ];
    let run = BED.run("spikes.cpp").arg("obey").kernel_ns(2000);
    let mut job = run.launched(&events).spawn();
    for line in ["work", "another", "slow \x1b[1m one", "oom", "hang"] {
        tell(&mut job, line);
    }
    job.wait_until("three snapshots", || {
        job.stderr().matches("aqltap: saved").count() == 3
    });
    let by_hand = BED
        .aqltap(["snapshot", "--reason", "a user's complaint"])
        .arg(job.trace_dir());
    let by_hand = PathBuf::from(by_hand.success().stdout.trim());
    job.send_line("");
    let outcome = job.wait();
    assert!(outcome.status.success() && !outcome.stderr.contains('\x1b'));

    let all = snapshots(&outcome.trace_dir());
    let [range, oom, hang, last] = &all[..] else {
        panic!("{all:?}");
    };
    assert!(reason(range).starts_with("the range \"slow \x1b[1m one\" took 2"));
    assert!(
        reason(oom).starts_with("an allocation of 16"),
        "{}",
        reason(oom)
    );
    assert!(reason(hang).starts_with("a process finished no packet for 1.00 s"));
    assert!(*last == by_hand && reason(last).starts_with("a user's complaint, at 2"));
    assert_eq!(
        json(&["report"], oom)["gpus"][0]["memory"]["failures"][0]["bytes"],
        1u64 << 44
    );
    for snapshot in [hang, last] {
        let explanation = json(&["explain"], snapshot);
        assert_eq!(explanation["state"], "hung");
        assert_eq!(
            explanation["processes"][0]["queues"][0]["oldest"]["kernel"]["name"],
            "wait_word"
        );
        let report = json(&["report"], snapshot);
        assert_eq!(
            columns(&report["processes"], &["ending", "how_ended"]),
            json!([["running", null]])
        );
        assert_eq!(report["ledger"]["recorded"], 152);
    }
}

#[test]
fn a_fault_that_ends_the_program_is_saved_and_explained() {
    let kernels = Program::new("faults/suspects.cl").flags(["-cl-kernel-arg-info"]);
    let run = BED
        .run("faults/gpu_faults.cpp")
        .args(["overflow", "100"])
        .gpus(2);
    let run = run.env("TEST_KERNELS", kernels.code_object("gfx90a"));
    let outcome = run.launched(&["--snapshot-on", "fault"]).output();
    let [snapshot] = &snapshots(&outcome.trace_dir())[..] else {
        panic!("{}", outcome.stderr);
    };
    assert!(reason(snapshot).starts_with("Memory fault at 0x"));
    let findings = |folder: &Path| json(&["explain"], folder)["findings"][0].take();
    assert_eq!(findings(snapshot), findings(&outcome.trace_dir()));
    assert_eq!(findings(snapshot)["cause"], "fault");
}

#[test]
fn an_event_that_is_mistyped_is_refused_before_the_program_starts() {
    for (event, cause) in [
        ("kernel", "The quotes keep the shell"),
        ("kernel>50", "with a unit"),
        ("spike>1s", "expected 'kernel>TIME'"),
        ("fault>1s", "takes no time"),
        ("idle:x>1s", "only kernel and range"),
        ("kernel:(>1s", "not a regular expression"),
    ] {
        BED.aqltap(["run", "--snapshot-on", event, "--", "true"])
            .refused(cause);
    }
}

#[test]
fn ranks_with_folders_of_their_own_share_snapshots_and_a_limit_that_counts_from_the_last_saved() {
    let top = tempfile::tempdir().unwrap();
    let pattern = top.path().join("rank%rank%");
    let options = [
        "-d",
        pattern.to_str().unwrap(),
        "--snapshot-on=range>10ms",
        "--snapshot-interval=3s",
    ];
    let mut ranks = ["0", "1"].map(|rank| {
        let run = BED
            .run("spikes.cpp")
            .arg("obey")
            .env("RANK", rank)
            .env("WORLD_SIZE", "2");
        let mut job = run.launched(&options).spawn();
        tell(&mut job, "work");
        job
    });
    let saved = |job: &Running| job.stderr().contains("aqltap: saved");
    tell(&mut ranks[0], "first");
    ranks[0].wait_until("a snapshot", || saved(&ranks[0]));
    // The first of these comes too soon, and must not put off the second, which does not.
    for line in ["too soon", "due"] {
        std::thread::sleep(std::time::Duration::from_millis(1100));
        tell(&mut ranks[1], line);
    }
    ranks[1].wait_until("another", || saved(&ranks[1]));
    let all = snapshots(&top.path().join("rank0"));
    assert_eq!(
        Vec::from_iter(all.iter().map(|it| Traced::all(it).len())),
        [2, 2]
    );
    ranks.iter_mut().for_each(|job| job.send_line(""));
    assert!(
        ranks
            .map(Running::wait)
            .iter()
            .all(|it| it.status.success())
    );
}
