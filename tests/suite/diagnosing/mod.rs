//! Tests of the commands that diagnose a job: `explain`, `top`, `start`, `stop`, `diff` and
//! `doctor`, and the findings, idle gaps and HTML page of `report`.

mod analysis;
mod capture;
mod doctor;
mod explain;
mod findings;
mod gpu_faults;
mod page;
mod top;

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use aqltap_testbed::{Backend, Outcome, Run, Running};
use serde_json::Value;

use crate::support::{BED, json};

/// Prepares to run a scenario of `diagnosing.cpp`, with no tool loaded.
fn scenario(name: &str) -> Run {
    BED.run("diagnosing.cpp").arg(name)
}

/// Prepares to run a scenario of `diagnosing.cpp` with aqltap loaded.
fn traced(name: &str) -> Run {
    scenario(name).traced(Backend::OwnRing)
}

/// Starts a scenario, and waits until it prints that it has reached the state which the test is to
/// examine.
#[track_caller]
fn start(run: Run) -> Running {
    let job = run.spawn();
    job.wait_for_output("ready=1");
    job
}

/// Tells a waiting scenario to carry on, and checks that it then exits with status 0.
#[track_caller]
fn finish(mut job: Running) -> Outcome {
    job.send_line("");
    let outcome = job.wait();
    assert!(outcome.status.success(), "{}", outcome.status);
    outcome
}

/// A wrapper command that runs a program as the user `nobody`. It works only for root.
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
