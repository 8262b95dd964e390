use aqltap_testbed::{Program, Rocm};

use super::*;
use crate::support::test_releases;

fn doctor() -> Run {
    BED.aqltap(["doctor", "--software-gpu"])
        .gpu_log(false)
        .on(Rocm::newest().or_installed())
}

/// Returns the names of the checks that `aqltap doctor` printed with this verdict, such as `ok` or
/// `FAIL`.
fn checks<'a>(outcome: &'a Outcome, verdict: &str) -> Vec<&'a str> {
    let rest = |line: &'a str| line.strip_prefix("  ")?.strip_prefix(verdict);
    let lines = outcome.stdout.lines().filter_map(rest);
    lines
        .filter_map(|line| line.split_whitespace().next())
        .collect()
}

test_releases!(
    the_self_test_passes_through_both_back_ends,
    unless: |rocm| rocm.loader.is_some(),
    because: "started through a release's own dynamic loader, the command cannot start itself again",
);
fn the_self_test_passes_through_both_back_ends(rocm: &Rocm) {
    // `doctor` must mention that the user has set `AQLTAP_PAUSED`, and must not pass that variable
    // on to its self-test, which would then record nothing.
    let outcome = doctor().on(rocm).env("AQLTAP_PAUSED", "1").success();
    let first = ["trace", "order", "signals", "times", "clock", "scratch"];
    let last = ["overlap", "memory"];
    let all = [&first[..], &["index", "doorbell"], &last, &first, &last];
    assert!(checks(&outcome, "ok").ends_with(&all.concat()));
    assert!(outcome.stdout.contains("by the host and by a kernel"));
    assert_eq!(outcome.stdout.matches(" added to the ").count(), 2);
    assert!(outcome.stdout.contains("libhsa-runtime64.so.1."));
    assert!(outcome.stdout.contains("until `aqltap start`"));
}

#[test]
fn the_self_test_fails_on_a_gpu_that_misbehaves() {
    for (setting, fault, failed) in [
        ("INJECT", "zero@5", &["times", "times"][..]),
        ("INJECT", "fault@5", &["run"]),
    ] {
        // Without a large BAR, device memory must be readable all the same.
        let run = doctor().env("AQLTAP_SOFTGPU_LARGE_BAR", "0");
        let outcome = run
            .env(&format!("AQLTAP_SOFTGPU_{setting}"), fault)
            .output();
        assert_eq!(checks(&outcome, "FAIL"), failed);
        assert_eq!(outcome.status.code(), Some(1));
    }
}

#[test]
fn the_self_test_fails_on_a_queue_that_breaks_its_promises() {
    // The doctor leaves other tools out of its run without aqltap.
    let meddler = Program::new("faults/meddler.c").library();
    let outcome = doctor().tool(meddler).output();
    let failed = checks(&outcome, "FAIL");
    assert_eq!(failed, ["index", "doorbell", "overlap", "memory"]);
    assert_eq!(outcome.status.code(), Some(1));
}

#[test]
fn what_would_keep_aqltap_from_loading_is_named_with_its_fix() {
    let outcome = BED
        .aqltap(["doctor"])
        .env("AQLTAP_CACHE_DIR", "/dev/null/cache")
        .env("HSA_TOOLS_LIB", "/nowhere/tool.so")
        .env("ROCP_TOOL_LIBRARIES", "\x1b[2J")
        .env("UNRELATED_SETTING", "private")
        .output();
    assert_eq!(outcome.status.code(), Some(1));
    let (failed, text) = (checks(&outcome, "FAIL"), &outcome.stdout);
    assert!(failed.contains(&"library") && text.contains("Set AQLTAP_CACHE_DIR"));
    if !Path::new("/dev/kfd").exists() {
        assert!(failed.contains(&"GPU") && text.contains("--device /dev/kfd"));
    }
    assert!(text.contains("a file that does not exist"));
    assert!(text.contains("HSA_TOOLS_ROCPROFILER_V1_TOOLS=1"));
    assert!(!text.contains('\x1b') && !text.contains("private"));
}
