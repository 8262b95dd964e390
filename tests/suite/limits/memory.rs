//! Tests of the limits on GPU memory, `--memory-limit` and `--limit-group`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use aqltap_testbed::{Backend, Rocm, Run, Running};

use crate::support::{BED, Traced, test_releases};

const LIMIT: u64 = 64 << 20;

fn limited(scenario: &str, rocm: &Rocm) -> Run {
    let run = BED.run("limits/memory.cpp").arg(scenario).on(rocm);
    run.traced(Backend::OwnRing)
        .env("AQLTAP_MEMORY_LIMIT", "64 MiB")
}

/// A limit group with a name that no other test uses. Dropping it deletes the group's file in
/// `/dev/shm`.
struct LimitGroup {
    name: String,
    file: PathBuf,
    tally: tempfile::NamedTempFile,
}

impl LimitGroup {
    fn new() -> Self {
        let tally = tempfile::NamedTempFile::new().unwrap();
        let name = format!("test{}", tally.path().file_name().unwrap().display());
        let user = tally.as_file().metadata().unwrap().uid();
        let file = Path::new("/dev/shm").join(format!("aqltap-limit-{user}-{name}.v1"));
        Self { name, file, tally }
    }
}

impl Drop for LimitGroup {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.file);
    }
}

#[test]
fn each_gpu_shows_and_grants_exactly_the_limit() {
    for rocm in Rocm::all() {
        let outcome = limited("sizes", rocm).gpus(2).success();
        let counters = Traced::of(&outcome).summary.counters;
        let of = |name| -> Vec<_> {
            let named = counters.iter().filter(|counter| counter.name == name);
            named.map(|counter| counter.value).collect()
        };
        assert_eq!(of("peak memory in bytes"), [LIMIT, LIMIT]);
        assert_eq!(of("allocations refused"), [2, 1]);
    }
}

#[test]
fn eight_threads_never_hold_more_than_the_limit_and_end_with_nothing_charged() {
    for rocm in Rocm::all() {
        limited("threads", rocm).success();
    }
}

test_releases!(
    virtual_memory_is_charged_until_its_last_reference_and_mapping_go,
    unless: |rocm| rocm.major() < 6,
    because: "ROCm 5 has no virtual memory functions",
);
fn virtual_memory_is_charged_until_its_last_reference_and_mapping_go(rocm: &Rocm) {
    limited("virtual_memory", rocm).success();
}

#[test]
fn shutting_the_runtime_down_gives_everything_back() {
    let group = LimitGroup::new();
    for rocm in Rocm::all() {
        let run = limited("restart", rocm).env("AQLTAP_LIMIT_GROUP", &group.name);
        assert!(!run.success().stderr.contains("aqltap:"));
    }
    assert!(group.file.exists());
}

#[test]
fn three_processes_share_a_budget_and_a_killed_one_gives_its_share_back() {
    let step = |member: &mut Running, reached: &str| {
        member.send_line("");
        member.wait_for_output(reached);
    };
    for rocm in Rocm::all() {
        let group = LimitGroup::new();
        // The three processes all allocate on the same physical GPU, but they do not all see the
        // same set of GPUs.
        let mut members = [("0", "1"), ("1", "1,0"), ("2", "1")].map(|(number, visible)| {
            let run = limited("member", rocm).arg(number).arg(group.tally.path());
            let run = run.gpus(2).env("ROCR_VISIBLE_DEVICES", visible);
            run.env("AQLTAP_LIMIT_GROUP", &group.name).spawn()
        });
        members.iter().for_each(|one| one.wait_for_output("joined"));
        members.iter_mut().for_each(|one| step(one, "measured"));
        members.iter_mut().for_each(|one| one.send_line(""));
        members
            .iter()
            .for_each(|one| one.wait_for_output("allocated"));

        let [mut victim, mut survivors @ ..] = members;
        step(&mut victim, "ready_for_kill");
        victim.signal(libc::SIGKILL);
        survivors.iter_mut().for_each(|one| step(one, "stopped"));
        // Wait until the killed process has given up its threads and memory. The test cannot use
        // `wait` for that yet, because `wait` would also kill the process's child, which must stay
        // alive.
        let threads = format!("/proc/{}/task", victim.pid());
        let maps = format!("/proc/{}/maps", victim.pid());
        survivors[0].wait_until("the killed member's end", || {
            fs::read_dir(&threads).map_or(0, Iterator::count) <= 1
                && fs::read(&maps).unwrap_or_default().is_empty()
        });
        for mut survivor in survivors {
            survivor.send_line("");
            assert!(survivor.wait().status.success());
        }
        victim.signal_group(libc::SIGKILL);
        assert!(!victim.wait().status.success());
    }
}

#[test]
fn hip_sees_hamis_limit_and_runs_out_of_memory_in_the_ordinary_way() {
    for rocm in Rocm::all() {
        let run = BED.run("limits/app.hip").arg("memory").on(rocm);
        let run = run.env("HIP_DEVICE_MEMORY_LIMIT", "256m");
        run.traced(Backend::Runtime).success();
    }
}

#[test]
fn the_summary_shows_the_peak() {
    let run = BED.run("limits/memory.cpp").arg("sizes").gpus(2);
    let run = run.env("HIP_DEVICE_MEMORY_LIMIT", "1m");
    let summary = run.launched(&["--memory-limit", "64M"]).success().stderr;
    let is_peak =
        |line: &str| line.contains("67108864") && line.contains("peak memory in bytes, GPU 1");
    assert!(summary.lines().any(is_peak), "{summary}");
}
