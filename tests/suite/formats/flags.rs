//! Tests that `aqltap run` accepts rocprofv3's options and names its files as rocprofv3 does, for
//! one process and under MPI.

use std::fs;
use std::path::Path;

use aqltap_testbed::Run;
use serde_json::json;

use super::synthetic::{columns, report};
use crate::support::BED;

pub fn ten_kernels() -> Run {
    BED.run("dispatch.cpp")
        .arg("shut_down")
        .env_remove("AQLTAP_OUTPUT")
}

pub fn exports_in(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
    names.retain(|name| !name.ends_with(".aqltap"));
    names.sort();
    names
}

pub fn rows(file: &Path) -> usize {
    fs::read_to_string(file).unwrap().lines().count() - 1
}

#[test]
fn files_get_the_names_that_rocprofv3_gives_them() {
    let outcome = ten_kernels()
        .launched(&["--kernel-trace", "--stats", "-S", "-d", "out"])
        .success();
    let process = &report(&outcome.dir().join("out"), &[])["processes"][0];
    let folder = outcome
        .dir()
        .join("out")
        .join(process["host"].as_str().unwrap());
    let files = ["agent_info", "domain_stats", "kernel_stats", "kernel_trace"];
    assert_eq!(
        exports_in(&folder),
        files.map(|name| format!("{}_{name}.csv", process["pid"]))
    );

    let options = [
        "--output-format",
        "csv",
        "pftrace",
        "-o",
        "r%rank%",
        "--summary=no",
    ];
    let run = ten_kernels()
        .env("SLURM_PROCID", "5")
        .env("ROCPROF_OUTPUT_PATH", "%env{JOB}%/%pid%");
    let outcome = run.env("JOB", "job").launched(&options).success();
    let pid = &report(&outcome.dir().join("job"), &[])["processes"][0]["pid"];
    assert_eq!(
        exports_in(&outcome.dir().join(format!("job/{pid}"))),
        [
            "r5_agent_info.csv",
            "r5_kernel_trace.csv",
            "r5_results.pftrace"
        ]
    );
    assert!(!outcome.stderr.contains("ledger"));
}

#[test]
fn a_trace_option_alone_asks_for_csv() {
    let outcome = BED
        .run("streams.hip")
        .launched(&["--hip-trace", "yes"])
        .success();
    let process = &report(&outcome.trace_dir(), &[])["processes"][0];
    let folder = outcome.trace_dir().join(process["host"].as_str().unwrap());
    let files = ["agent_info", "hip_api_trace", "kernel_trace"];
    assert_eq!(
        exports_in(&folder),
        files.map(|name| format!("{}_{name}.csv", process["pid"]))
    );
    assert!(outcome.stderr.contains("%  hip"));
}

#[test]
fn a_plain_run_exports_nothing() {
    let outcome = ten_kernels().launched(&[]).success();
    assert_eq!(exports_in(&outcome.dir().join("aqltap-out")), [""; 0]);
}

#[test]
fn ranks_with_one_output_name_share_its_files() {
    let mpirun = [
        "mpirun",
        "--allow-run-as-root",
        "--oversubscribe",
        "--bind-to",
        "none",
    ];
    let run = ten_kernels()
        .under(mpirun)
        .under(["--mca", "plm", "isolated", "-n", "4"]);
    let outcome = run
        .launched(&["--stats", "-d", "out", "-o", "job"])
        .success();
    let folder = outcome.dir().join("out");

    assert_eq!(
        outcome
            .stderr
            .matches("ledger: 10 seen = 10 recorded")
            .count(),
        4
    );
    assert_eq!(rows(&folder.join("job_kernel_trace.csv")), 40);
    assert_eq!(exports_in(&folder).len(), 4);
    let merged = report(&folder, &[]);
    assert_eq!(
        columns(&merged["ranks"], &["rank", "dispatches"]),
        json!([[0, 10], [1, 10], [2, 10], [3, 10]])
    );
    assert_eq!(columns(&merged["gpus"], &["dispatches"]), json!([[40]]));
    assert!(merged["kernels"][0]["slowest"]["rank"].is_u64());
}

#[test]
fn a_second_run_of_a_rank_takes_the_place_of_the_first() {
    // When torchrun or mpirun starts the ranks inside a Slurm job, they all inherit the same
    // `SLURM_PROCID`. The launcher's own rank variable must take precedence over it.
    for variable in ["SLURM_PROCID", "RANK", "OMPI_COMM_WORLD_RANK"] {
        let folder = tempfile::tempdir().unwrap();
        let options = ["-d", folder.path().to_str().unwrap(), "-o", "job"];
        for (rank, expected) in [("0", 10), ("1", 20), ("0", 20), ("2", 30)] {
            let run = ten_kernels().env("SLURM_PROCID", "0").env(variable, rank);
            run.launched(&options).success();
            assert_eq!(rows(&folder.path().join("job_kernel_trace.csv")), expected);
        }
    }
}

#[test]
fn a_report_on_several_runs_says_so() {
    let folder = tempfile::tempdir().unwrap();
    for expected in [false, true] {
        let options = ["-d", folder.path().to_str().unwrap()];
        ten_kernels().launched(&options).success();
        let said = BED.aqltap(["report"]).arg(folder.path()).success();
        assert_eq!(said.stderr.contains("more than one run"), expected);
    }
}

#[test]
fn the_size_limits_variable_takes_units_with_no_launcher() {
    let run = ten_kernels().env("AQLTAP_MAX_SIZE", "1 MiB");
    let outcome = run.traced(aqltap_testbed::Backend::OwnRing).success();
    assert!(!outcome.stderr.contains("is ignored"));
}

#[test]
fn commands_that_cannot_rename_kernels_refuse_to() {
    for command in ["explain", "top"] {
        let run = BED.aqltap([command, "-M", "-T", "--kernel-rename"]);
        let outcome = run.refused("'--kernel-rename'");
        assert_eq!(outcome.status.code(), Some(2));
    }
}

#[test]
fn the_advice_after_a_failed_export_works() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("file"), "").unwrap();
    let out = folder.path().to_str().unwrap();
    let options = ["-d", out, "-o", "file/x", "-f", "csv", "json"];
    let failed = ten_kernels().launched(&options).output();
    let advice = failed.stderr.rsplit('`').nth(1).unwrap();
    assert_eq!(advice, format!("aqltap export {out} -f csv json"));
    BED.aqltap(advice.split(' ').skip(1)).success();
    assert_eq!(rows(&folder.path().join("aqltap_kernel_trace.csv")), 10);
}
