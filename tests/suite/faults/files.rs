//! Tests that a growing, truncated or corrupt trace yields whatever can be read from it, and that
//! no other user can replace the files which aqltap creates.

use std::collections::HashMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use aqltap_testbed::{Backend, Run};
use aqltap_trace::model::Ending;
use aqltap_trace::read::Trace;

use super::{only_trace, scenario};
use crate::support::{BED, Traced};

/// Returns the paths of aqltap's shared memory segments that a running process has mapped.
pub fn segments_of(pid: u32) -> Vec<PathBuf> {
    let maps = fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
    let paths = maps
        .split_whitespace()
        .filter(|word| word.starts_with("/dev/shm/aqltap-"));
    let mut paths: Vec<_> = paths.map(PathBuf::from).collect();
    paths.dedup();
    paths
}

fn in_steps() -> Run {
    scenario("submissions.cpp", "in_steps")
        .kernel_ns(0)
        .gpu_log(false)
}

fn mode(path: &Path) -> u32 {
    fs::symlink_metadata(path).unwrap().mode() & 0o777
}

#[test]
fn a_growing_trace_always_reads_as_a_beginning_of_the_final_one() {
    let mut running = in_steps().traced(Backend::OwnRing).spawn();
    running.wait_for_output("done=0");
    let trace = only_trace(&running.trace_dir());
    running.send_line("30000");
    let mut most = 0;
    running.wait_until("all to be recorded", || {
        let (records, summary) = trace.load().unwrap();
        let count = records.dispatches.len();
        assert!(count >= std::mem::replace(&mut most, count));
        assert!(
            (1..)
                .zip(&records.dispatches)
                .all(|(number, d)| d.grid[0] == number)
        );
        assert!(
            summary.ledger.balances() && summary.ledger.lost == 0,
            "{:?}",
            summary.ledger
        );
        assert_eq!(
            (summary.ending, summary.damage),
            (Ending::Running, Vec::new())
        );
        count == 30_000
    });
    running.send_line("0");
    assert!(running.wait().status.success());
}

#[test]
fn a_cut_or_corrupted_trace_gives_only_true_records_and_says_what_is_missing() {
    let mut running = in_steps().traced(Backend::OwnRing).spawn();
    running.send_line("15000\n0");
    let outcome = running.wait();
    let whole = Traced::of(&outcome);
    let truth: HashMap<_, _> = whole.dispatches().iter().map(|d| (d.id, d)).collect();
    let bytes = fs::read(only_trace(&outcome.trace_dir()).path()).unwrap();

    let damaged = outcome.dir().join("damaged.aqltap");
    let mut partly_read = 0;
    for tenth in 0..10 {
        let at = bytes.len() * tenth / 10 + 3;
        let mut corrupted = bytes.clone();
        corrupted[at..at + 64]
            .iter_mut()
            .for_each(|byte| *byte ^= 0x55);
        for bytes in [&bytes[..at], &corrupted] {
            fs::write(&damaged, bytes).unwrap();
            let shown = BED.aqltap(["report"]).arg(&damaged).output();
            let Ok((records, summary)) = Trace::open(&damaged).and_then(|trace| trace.load())
            else {
                assert_eq!((tenth, shown.status.code()), (0, Some(1)));
                assert!(shown.stderr.contains("damaged.aqltap"));
                continue;
            };
            assert!(records.dispatches.iter().all(|d| d == truth[&d.id]));
            assert!(summary.ledger.balances() && shown.status.success());
            if records.dispatches.len() < truth.len() {
                partly_read += usize::from(!records.dispatches.is_empty());
                assert!(shown.stdout.contains(&summary.damage[0].to_string()));
            }
        }
    }
    assert!(partly_read >= 8);
}

#[test]
fn nothing_that_a_run_creates_is_writable_by_others_whatever_the_umask() {
    let cache = tempfile::tempdir().unwrap();
    let run = in_steps().under(["sh", "-c", "umask 0; exec \"$@\"", "sh"]);
    let mut running = run
        .launched(&[])
        .env("AQLTAP_CACHE_DIR", cache.path().join("new"))
        .spawn();
    running.wait_for_output("done=0");
    let trace = only_trace(&running.trace_dir());
    let [segment] = &segments_of(trace.process().pid)[..] else {
        panic!("not one segment")
    };
    assert_eq!(mode(segment), 0o600);
    assert_eq!(mode(trace.path()) & 0o022, 0);
    assert_eq!(mode(&running.trace_dir()) & 0o002, 0, "the folder");

    let mut unpacked = vec![cache.path().join("new")];
    while let Some(path) = unpacked.pop() {
        // A link's own mode means nothing: only its folder's decides who can replace it.
        if path.is_symlink() {
            continue;
        }
        assert_eq!(mode(&path) & 0o022, 0, "{path:?}");
        unpacked.extend(
            fs::read_dir(path)
                .into_iter()
                .flatten()
                .map(|entry| entry.unwrap().path()),
        );
    }
    running.send_line("0");
    assert!(running.wait().status.success());
    assert!(!segment.exists());
}

#[test]
fn a_link_put_in_the_place_of_a_trace_is_not_followed() {
    let mut running = in_steps().launched(&[]).spawn();
    running.wait_for_output("done=0");
    let trace = only_trace(&running.trace_dir());
    let segments = segments_of(trace.process().pid);
    let elsewhere = tempfile::NamedTempFile::new().unwrap();
    fs::write(&elsewhere, "precious").unwrap();
    fs::remove_file(trace.path()).unwrap();
    symlink(&elsewhere, trace.path()).unwrap();
    running.send_line("1000\n0");
    let outcome = running.wait();
    assert!(outcome.stdout.contains("done=1000") && outcome.stderr.contains("records were lost"));
    assert_eq!(fs::read(&elsewhere).unwrap(), b"precious");
    segments
        .iter()
        .for_each(|segment| _ = fs::remove_file(segment));
}

#[test]
fn folders_that_anyone_can_change_are_refused_for_libraries_and_named_for_traces() {
    let open = tempfile::tempdir().unwrap();
    fs::set_permissions(&open, Permissions::from_mode(0o777)).unwrap();
    let run = scenario("processes.cpp", "worker").launched(&[]);

    let refused = run
        .clone()
        .env("AQLTAP_CACHE_DIR", open.path().join("cache"))
        .output();
    assert!(!refused.status.success() && refused.stderr.contains("other users can write"));
    assert!(refused.gpu_logs().is_empty());

    let warned = run.env("AQLTAP_OUTPUT", open.path()).success();
    assert!(warned.stderr.contains("any user can replace the traces"));
}
