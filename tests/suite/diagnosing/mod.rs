//! `explain`, `top`, `start` and `stop`, idle gaps, `diff`, the HTML page and `doctor`.

mod analysis;
mod capture;
mod doctor;
mod explain;
mod page;
mod top;

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use aqltap_testbed::{Backend, Outcome, Run, Running};
use serde_json::Value;

use crate::support::BED;

/// Prepares a scenario of `trouble.cpp`.
fn trouble(scenario: &str) -> Run {
    BED.run("trouble.cpp").arg(scenario)
}

/// Prepares the same, traced.
fn traced(scenario: &str) -> Run {
    trouble(scenario).traced(Backend::OwnRing)
}

/// Starts a scenario, and waits until it is in its trouble.
#[track_caller]
fn start(run: Run) -> Running {
    let job = run.spawn();
    job.wait_for_output("ready=1");
    job
}

/// Lets a scenario go on to a good end.
#[track_caller]
fn finish(mut job: Running) -> Outcome {
    job.send_line("");
    let outcome = job.wait();
    assert!(outcome.status.success(), "{}", outcome.status);
    outcome
}

/// The output of `aqltap WORDS FOLDER --json`.
#[track_caller]
fn json(words: &[&str], folder: &Path) -> Value {
    let outcome = BED.aqltap(words).arg(folder).arg("--json").success();
    serde_json::from_str(&outcome.stdout).expect("it is JSON")
}

/// Starts a program as the user `nobody`. Only root can.
const AS_NOBODY: [&str; 4] = [
    "setpriv",
    "--reuid=65534",
    "--regid=65534",
    "--clear-groups",
];

fn is_root() -> bool {
    fs::metadata("/proc/self").unwrap().uid() == 0
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}
