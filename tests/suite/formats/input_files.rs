//! Tests of `aqltap run -i`.

use std::fs;

use aqltap_testbed::Run;
use tempfile::TempDir;

use super::flags::{exports_in, rows, ten_kernels};
use crate::support::BED;

/// Has `run` started with `-i` and a file of this name and text. The folder holds that file.
fn with_file(run: Run, name: &str, text: impl AsRef<[u8]>, typed: &[&str]) -> (Run, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(name);
    fs::write(&file, text).unwrap();
    let options = [&["-i", file.to_str().unwrap()], typed].concat();
    (run.launched(&options), folder)
}

const YAML: &str = "\
# The first three.
jobs:
  - kernel_trace: True
    stats: no
    output_directory: out
    output_file: 007
    output_format: [csv, PFTRACE]
    kernel_iteration_range: [1, [2-3]]
    pmc: []
    att: false
";

#[test]
fn a_job_is_obeyed_however_its_file_was_saved() {
    let json = r#"{"jobs": [{"kernel_trace": true, "output_directory": "out", "output_file": "007",
        "output_format": ["csv", "pftrace"], "kernel_iteration_range": "[1-3]", "pmc": null}]}"#;
    let windows = format!("\u{feff}{}", YAML.replace('\n', "\r\n"));
    let utf16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    for (name, text) in [
        ("job.yaml", YAML.as_bytes()),
        ("job.json", json.as_bytes()),
        ("job.yml", windows.as_bytes()),
        ("job.yml", &utf16),
    ] {
        let (run, _folder) = with_file(ten_kernels(), name, text, &[]);
        let outcome = run.success();
        let out = outcome.dir().join("out");
        let files = ["agent_info.csv", "kernel_trace.csv", "results.pftrace"];
        assert_eq!(exports_in(&out), files.map(|name| format!("007_{name}")));
        assert_eq!(rows(&out.join("007_kernel_trace.csv")), 3);
    }
}

#[test]
fn the_command_line_wins_over_the_file_and_the_file_over_variables() {
    let program = ten_kernels().env("AQLTAP_OUTPUT_FILE", "variable");
    let (run, _folder) = with_file(program, "job.yaml", YAML, &["-f", "json"]);
    assert_eq!(
        exports_in(&run.success().dir().join("out")),
        ["007_results.json"]
    );
}

#[test]
fn each_job_runs_the_program_into_a_folder_of_its_own() {
    let jobs = "jobs:\n- &first {output_file: x}\n- {<<: *first, kernel_iteration_range: 4}";
    let (run, _folder) = with_file(ten_kernels(), "job.yaml", jobs, &["-d", "out"]);
    let outcome = run.success();
    let rows_of = |n| {
        rows(
            &outcome
                .dir()
                .join(format!("out/pass_{n}/x_kernel_trace.csv")),
        )
    };
    assert_eq!([1, 2].map(rows_of), [10, 1]);
}

#[test]
fn the_written_configuration_repeats_the_run() {
    let options = [
        "-d",
        "out",
        "-o",
        "x",
        "--kernel-iteration-range",
        "2",
        "5-6",
        "--output-config",
    ];
    let first = ten_kernels().launched(&options).success();
    let config = first.dir().join("out/x_config.json");
    let second = ten_kernels()
        .launched(&["-i", config.to_str().unwrap()])
        .success();
    assert_eq!(rows(&second.dir().join("out/x_kernel_trace.csv")), 3);
}

#[test]
fn a_bad_file_stops_the_run_before_any_job() {
    let deep = format!("jobs: {}{}", "[".repeat(50), "]".repeat(50));
    let huge = "#".repeat((1 << 20) + 1);
    for (name, text, cause) in [
        ("a.txt", "pmc: SQ_WAVES", "hardware counters"),
        ("a.yaml", "jobs: [{}, {pmc: [SQ_WAVES]}]", "job 2 of"),
        (
            "a.yaml",
            "jobs: [{kernel_trase: true}]",
            "`kernel_trase` is not an option",
        ),
        ("a.yaml", "jobs: [{stats: maybe}]", "expected yes or no"),
        ("a.yaml", "jobs: [{output_file: [a, b]}]", "takes one value"),
        (
            "a.yaml",
            "jobs: [{output_file: {a: b}}]",
            "cannot take a mapping",
        ),
        ("a.yaml", "jobs: [{stats: 1, stats: 0}]", "duplicate"),
        (
            "a.yaml",
            "jobs:\n- stats: true\nhip_trace: true",
            "beside `jobs`",
        ),
        ("a.yaml", "jobs:\n  stats: true", "no list named `jobs`"),
        ("a.yaml", "jobs: []", "empty"),
        ("a.json", "{\"jobs\":\n[{\"stats\": true}", "line 2"),
        ("a.yaml", &deep, "epth"),
        ("a.yaml", &huge, "larger than 1 MiB"),
    ] {
        let (run, _folder) = with_file(BED.run("echo"), name, text, &[]);
        run.refused(cause);
    }
}

fn run_jobs(jobs: &str, script: &str) -> aqltap_testbed::Outcome {
    let file = tempfile::Builder::new().suffix(".yaml").tempfile().unwrap();
    std::fs::write(&file, format!("jobs: {jobs}")).unwrap();
    let run = BED.aqltap(["run", "-i"]).arg(file.path());
    run.args(["--", "sh", "-c", script]).output()
}

#[test]
fn a_name_that_looks_like_a_number_stays_as_it_was_typed() {
    for name in ["1.10", "1e3", "0x10"] {
        let outcome = run_jobs(
            &format!("[{{output_directory: {name}}}]"),
            "echo $AQLTAP_OUTPUT",
        );
        assert!(
            outcome.stdout.ends_with(&format!("/{name}\n")),
            "{}",
            outcome.stdout
        );
    }
}

#[test]
fn no_job_starts_if_one_is_wrong_or_after_a_request_to_end() {
    for wrong in [
        "{rccl_trace: true, kernel_trace: false}",
        "{output_file: /x}",
    ] {
        let outcome = run_jobs(&format!("[{{}}, {wrong}]"), "echo started");
        assert!(
            outcome.stdout.is_empty() && outcome.stderr.contains("job 2"),
            "{}",
            outcome.stderr
        );
    }
    let outcome = run_jobs("[{}, {}]", "echo started; kill -TERM $PPID");
    assert_eq!(outcome.stdout, "started\n");
}
