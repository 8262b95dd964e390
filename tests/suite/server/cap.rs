//! Tests of `--max-folder-size`, and of what a bounded run exports.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use aqltap_testbed::Outcome;
use aqltap_trace::model::Ending;
use aqltap_trace::read::TraceSet;

use super::{job, made, tell};
use crate::support::BED;

fn date(path: &Path, minutes_ago: u64) {
    let then = SystemTime::now() - Duration::from_secs(60 * minutes_ago);
    File::open(path).unwrap().set_modified(then).unwrap();
}

/// Writes a trace of a little under 100 KiB.
fn trace(folder: &Path, pid: u32, ending: Ending, minutes_ago: u64) -> PathBuf {
    let (path, mut builder) = made(folder, "far", pid);
    builder.note(&"x".repeat(90 << 10));
    builder.finish(ending, 1).unwrap();
    date(&path, minutes_ago);
    path
}

/// Writes a snapshot of two such traces, and returns its folder.
fn snapshot(folder: &Path, name: &str, minutes_ago: u64) -> PathBuf {
    let name = format!("snapshots/20260102T030405.000000Z-{name}-far");
    let folder = folder.join(name);
    for pid in [1, 2] {
        trace(&folder, pid, Ending::Running, minutes_ago);
    }
    fs::write(folder.join("reason.txt"), "asked for").unwrap();
    date(&folder.join("reason.txt"), minutes_ago);
    folder
}

fn run_in(folder: &Path, options: &[&str]) -> Outcome {
    let run = BED.aqltap(["run", "--software-gpu", "-d"]).arg(folder);
    run.args(options).args(["--", "true"]).success()
}

#[test]
fn the_oldest_traces_and_snapshots_go_first_and_only_when_asked() {
    let folder = tempfile::tempdir().unwrap();
    let oldest_first = [
        trace(folder.path(), 9, Ending::Exited, 50),
        snapshot(folder.path(), "z", 40),
        trace(folder.path(), 3, Ending::Killed(9), 30),
        snapshot(folder.path(), "a", 20),
        trace(folder.path(), 5, Ending::Exited, 10),
    ];
    for (option, removed) in [
        ("--max-size=64K", 0),
        ("--max-folder-size=700K", 0),
        ("--max-folder-size=600K", 1),
        ("--max-folder-size=500K", 2),
        ("--max-folder-size=200K", 4),
    ] {
        let said = run_in(folder.path(), &[option]).stderr;
        let left = oldest_first.each_ref().map(|path| path.exists());
        assert_eq!(left, std::array::from_fn(|n| n >= removed), "{option}");
        assert_eq!(said.contains("removed the oldest"), removed > 0);
        assert!(!said.contains("is over"));
    }
}

#[test]
fn what_is_not_ours_is_neither_removed_nor_counted() {
    let [folder, outside] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (folder, outside) = (folder.path(), outside.path());
    let ours = snapshot(folder, "ours", 20);
    let newer = trace(folder, 1, Ending::Exited, 10);
    let mut kept = vec![trace(&folder.join("below"), 2, Ending::Exited, 90)];
    let added_to = ["a", "b", "e"].map(|name| snapshot(folder, name, 90));
    kept.extend(added_to.iter().map(|it| it.join("reason.txt")));
    fs::copy(&newer, added_to[2].join("baseline.aqltap")).unwrap();
    let marked = trace(folder, 6, Ending::Exited, 90);
    let keep = format!("KEEP-{}", marked.file_name().unwrap().display());
    for path in [
        folder.join("far-3-0.aqltap"),
        folder.join("kernel_trace.csv"),
        added_to[0].join("notes.txt"),
        added_to[1].join("notes.aqltap"),
    ] {
        fs::write(&path, vec![b'x'; 200 << 10]).unwrap();
        date(&path, 90);
        kept.push(path);
    }
    for (item, name) in [
        (trace(folder, 4, Ending::Exited, 90), "baseline.aqltap"),
        (marked, &keep),
        (snapshot(folder, "c", 90), "snapshots/the-bad-one"),
        (
            snapshot(folder, "f", 90),
            "snapshots/20260102T030405.000000Z-f-far-KEEP",
        ),
    ] {
        fs::rename(item, folder.join(name)).unwrap();
        kept.push(folder.join(name));
    }
    for target in [
        trace(outside, 5, Ending::Exited, 90),
        snapshot(outside, "d", 90),
    ] {
        let link = folder.join(target.strip_prefix(outside).unwrap());
        symlink(&target, &link).unwrap();
        kept.push(link);
    }
    kept.push(kept[kept.len() - 1].join("reason.txt"));

    run_in(folder, &["--max-folder-size=100K"]);
    assert!(!ours.exists());
    kept.push(newer);
    kept.retain(|path| !path.exists());
    assert_eq!(kept, [] as [PathBuf; 0]);
}

#[test]
fn what_another_host_may_still_write_stays_until_it_has_been_silent_for_an_hour() {
    let folder = tempfile::tempdir().unwrap();
    let abandoned = trace(folder.path(), 1, Ending::Running, 70);
    let silent = trace(folder.path(), 2, Ending::Running, 50);
    let unfinished = snapshot(folder.path(), "a", 1);
    fs::write(unfinished.join("far-3-0.aqltap-partial"), "").unwrap();
    let said = run_in(folder.path(), &["--max-folder-size=64K"]).stderr;
    assert!(!abandoned.exists() && silent.exists() && unfinished.exists());
    assert_eq!(said.matches("living processes alone take").count(), 1);
}

#[test]
fn ended_workers_make_room_and_that_is_no_loss_but_a_living_one_stays() {
    let folder = tempfile::tempdir().unwrap();
    let dir = folder.path().to_str().unwrap();
    let options = ["-d", dir, "--max-folder-size=64K", "--strict"];
    let traces = || TraceSet::directly_in(folder.path()).traces;
    let mut server = job(&options).gpu_log(false).spawn();
    for ending in ["restart", "crash"] {
        tell(&mut server, "serve 1");
        tell(&mut server, ending);
    }
    tell(&mut server, "serve 200");
    server.wait_until("the warning", || {
        server.stderr().contains("living processes alone take")
    });
    server.wait_until("the removal", || traces().len() == 1);
    let living = traces().remove(0);

    // Another launcher leaves it alone too, however old it looks.
    date(living.path(), 600);
    run_in(folder.path(), &["--max-folder-size=64K"]);
    server.send_line("quit");
    let outcome = server.wait();
    assert!(outcome.status.success());
    assert!(outcome.stderr.contains("leave out 2 traces"));
    assert_eq!(living.summary().unwrap().ledger.recorded, 20_000);

    BED.aqltap(["snapshot", dir]).success();
    let snapshots = fs::read_dir(folder.path().join("snapshots")).unwrap();
    let snapshot = snapshots
        .flatten()
        .map(|it| it.path())
        .find(|it| it.is_dir());
    let snapshot = snapshot.unwrap();
    run_in(folder.path(), &["--max-folder-size=64K"]);
    assert!(traces().is_empty() && !snapshot.exists());
}

#[test]
fn a_trace_that_is_deleted_while_it_is_written_is_still_a_loss() {
    let mut server = job(&["--max-folder-size=1G", "--strict"]).spawn();
    tell(&mut server, "serve 1");
    let traces = TraceSet::directly_in(&server.trace_dir()).traces;
    fs::remove_file(traces[0].path()).unwrap();
    tell(&mut server, "serve 1");
    server.send_line("quit");
    let outcome = server.wait();
    assert!(!outcome.status.success() && outcome.stderr.contains("--strict is set"));
}

#[test]
fn a_bounded_run_exports_only_what_is_named_and_none_exports_nothing() {
    for (options, exports) in [
        (&["--kernel-trace"][..], true),
        (&["--kernel-trace", "-f", "none"], false),
        (&["--kernel-trace", "--max-size=1M"], false),
        (&["--stats", "--max-size=1M"], false),
        (&["-f", "csv", "--max-size=1M"], true),
    ] {
        let mut server = job(options).spawn();
        tell(&mut server, "serve 1");
        server.send_line("quit");
        let outcome = server.wait();
        assert!(outcome.status.success());
        let files = fs::read_dir(outcome.trace_dir()).unwrap().count();
        assert_eq!(files > 1, exports, "{options:?}");
        let is_noted = outcome.stderr.contains("only if -f names a format");
        assert_eq!(is_noted, options[0] == "--stats");
    }
}

#[test]
fn options_that_contradict_each_other_are_refused() {
    for (options, cause) in [
        ("-f none csv", "cannot go with a format"),
        ("-f csv,none", "cannot go with a format"),
        ("--max-folder-size=0", "at least 64K"),
        ("--max-folder-size=1M --max-size=2M", "not even one trace"),
    ] {
        let run = BED.aqltap(["run"]).args(options.split(' '));
        run.args(["--", "true"]).refused(cause);
    }
}
