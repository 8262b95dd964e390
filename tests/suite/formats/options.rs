//! Holds the list of rocprofv3's options, and tests what the less common ones do.

use std::fs;

use aqltap_testbed::Run;

use super::flags::{exports_in, ten_kernels};
use crate::support::BED;

/// The options that work, or that change nothing, as of ROCm 10.2. Each has a value if it takes one.
const ACCEPTED: &str = "
    -o x; --output-file x; -d x; --output-directory x; -f csv; --output-format json rocpd pftrace;
    -i job.yaml; --input job.yaml; --output-config; --log-level fatal; --log-level ENV; -r;
    --runtime-trace; -s; --sys-trace; --hip-trace; --marker-trace; --kernel-trace;
    --memory-copy-trace; --memory-allocation-trace; --hsa-trace; --rccl-trace; --hip-runtime-trace;
    --hip-compiler-trace; --hsa-core-trace; --hsa-amd-trace; --stats; -S; --summary; -D;
    --summary-per-domain; --summary-groups .*_API MEMORY_COPY; --summary-output-file x; -u sec;
    --summary-units nsec; -M; --mangled-kernels; -T; --truncate-kernels; --kernel-rename;
    --profile-mpi-ranks 0-3,8; --mpi-world-rank-variable R;
    --mpi-world-size-variable S --mpi-world-rank-variable R; --kernel-include-regex x;
    --kernel-exclude-regex x; --kernel-iteration-range [1-2] 5; -P 1:2:3; -p 1:2:3;
    --collection-period 1:2:3 4:5:0; --collection-period-unit msec; --selected-regions;
    --selected-regions-ref-count; --perfetto-backend inprocess; --perfetto-buffer-size 1024;
    --perfetto-buffer-fill-policy discard; --perfetto-shmem-size-hint 64; --group-by-queue;
    --preload a.so b.so; --rocm-root /usr; --sdk-soversion 1; --sdk-version 1.0.0; --readlink;
    --realpath; -A absolute; --agent-index type-relative; --echo; --disable-signal-handlers;
    --disable-signal-handlers true; --process-sync; --process-sync yes; --minimum-output-data 10;
    -v; --version; -h; --help";

/// The switches that are refused, unless they are off.
const REFUSED_SWITCHES: &str = "
    --attach-children --attach-sync-output --pc-sampling-beta-enabled --hip-graph-trace
    --hip-event-trace --kfd-trace --kfd-page-migration-trace --kfd-page-mapping-trace
    --kfd-queue-trace --kfd-dropped-events-trace --scratch-memory-trace --kokkos-trace
    --rocdecode-trace --rocjpeg-trace --rocshmem-trace --hipfile-trace --ompt-trace --pytorch-trace
    --hsa-image-trace --hsa-finalizer-trace --kernel-replay-beta-enabled --list-avail --list-metrics --att
    --advanced-thread-trace --att-no-intercept --att-perfcounter-target-only --att-serialize-all
    --att-no-detail --spm-beta-enabled --suppress-marker-preload --doctor";

/// The options that are refused with any value.
const REFUSED: &str = "
    --extra-counters --pid --attach --attach-duration-msec --pc-sampling-unit --pc-sampling-method
    --pc-sampling-interval --pmc --replay-mode --att-library-path --att-target-cu --att-simd-select
    --att-consecutive-kernels --att-buffer-size --att-resource-mode --att-shader-engine-mask
    --att-gpu-index --att-perfcounters --att-perfcounter-ctrl --att-activity --spm
    --spm-sample-interval --spm-sample-interval-unit --benchmark-mode";

fn run(options: &str) -> Run {
    BED.aqltap(["run"]).args(options.split_whitespace())
}

#[test]
fn every_option_of_rocprofv3_is_accepted_or_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let job = folder.path().join("job.yaml");
    fs::write(&job, "jobs: [{stats: true}]").unwrap();
    for option in ACCEPTED.split(';') {
        let option = option.replace("job.yaml", job.to_str().unwrap());
        let outcome = run(&format!("--echo {option} -- false")).output();
        assert!(outcome.status.success(), "{option}");
    }
    let is_refused = |line: &str, name: &str| {
        let outcome = run(line).refused(&format!("{name} is for "));
        assert_eq!(outcome.stderr.lines().count(), 2, "{name} lacks advice");
    };
    let switches = REFUSED_SWITCHES.split_whitespace();
    switches.clone().for_each(|name| is_refused(name, name));
    let all_off = String::from_iter(switches.map(|name| format!("{name}=no ")));
    run(&format!("--echo {all_off} -- false")).success();
    for name in REFUSED.split_whitespace() {
        is_refused(&format!("{name} 0 -- true"), name);
    }
    is_refused("-L", "--list-avail");
    is_refused("-E x.yaml -- true", "--extra-counters");
    is_refused(
        "--perfetto-backend system -- true",
        "--perfetto-backend system",
    );
    run("-p 1234").refused("cannot attach");
}

/// The variables that a program starts with.
fn variables(options: &[&str]) -> String {
    BED.run("env").launched(options).success().stdout
}

#[test]
fn one_kind_of_trace_can_be_taken_out_of_a_set() {
    let found = variables(&["-s", "--hip-trace=no", "--hsa-amd-trace", "no"]);
    let kinds = found
        .lines()
        .filter_map(|line| line.strip_prefix("AQLTAP_")?.strip_suffix("_TRACE=1"));
    assert_eq!(Vec::from_iter(kinds), ["HSA_CORE", "MARKER", "MEMORY_COPY"]);
}

#[test]
fn libraries_and_the_log_level_reach_the_program() {
    let found = variables(&[
        "--preload",
        "libm.so.6",
        "libdl.so.2",
        "--rocm-root=/usr",
        "--log-level=warning",
    ]);
    assert!(found.contains("\nLD_PRELOAD=libm.so.6:libdl.so.2:/"));
    assert!(found.contains(":/usr/lib\n") && found.contains("AQLTAP_LOG=warn\n"));
    let said = run("--echo --log-level env --sample 7 -- ./app").success();
    assert!(said.stderr.contains("AQLTAP_SAMPLE=7") && said.stdout.contains("./app"));
}

#[test]
fn rccl_trace_runs_and_says_what_it_leaves_out() {
    let outcome = ten_kernels()
        .launched(&["--rccl-trace", "-d", "out"])
        .success();
    assert!(outcome.stderr.contains("but not the calls to RCCL"));
    assert!(outcome.stderr.contains("_kernel_trace.csv"));
}

#[test]
fn too_little_data_gets_no_files() {
    // Ten dispatches count as 1,280 bytes.
    for (least, files) in [("1", 2), ("2", 0)] {
        let options = ["-d", "out", "-o", "x", "--minimum-output-data", least];
        let outcome = ten_kernels().launched(&options).success();
        assert_eq!(exports_in(&outcome.dir().join("out")).len(), files);
    }
}

#[test]
fn the_summary_goes_where_it_is_sent_in_the_unit_asked_for() {
    let options = [
        "-d",
        "out",
        "-o",
        "x",
        "-u",
        "nsec",
        "--summary-output-file",
    ];
    let with = |name| {
        ten_kernels()
            .kernel_ns(2_000_000)
            .launched(&[&options[..], &[name]].concat())
    };
    let (filed, printed) = (with("sum").success(), with("STDOUT").success());
    let file = fs::read_to_string(filed.dir().join("out/x_sum.txt")).unwrap();
    let again = BED
        .aqltap(["report", "-u", "nsec"])
        .arg(filed.dir().join("out"));
    for text in [&file, &printed.stdout, &again.success().stdout] {
        let row = text
            .lines()
            .skip_while(|line| *line != "Kernels")
            .nth(2)
            .unwrap();
        let words = Vec::from_iter(row.split_whitespace());
        assert_eq!([words[0], words[2], words[4]], ["10", "ns", "ns"]);
        assert!(words[1].parse::<u64>().unwrap() > 19_000_000);
    }
    assert!(!filed.stderr.contains("ledger") && !printed.stderr.contains("ledger"));
}

#[test]
fn a_summary_group_has_the_rows_of_the_domains_that_match() {
    let options = [
        "--hsa-trace",
        "--summary-groups",
        "KERNEL.*|HSA_API",
        "KERNEL",
        "-D",
    ];
    let options = [
        &options[..],
        &["-d", "out", "-o", "x", "--summary-output-file", "sum"],
    ]
    .concat();
    let outcome = ten_kernels().launched(&options).success();
    assert!(outcome.stderr.contains("KERNEL matches none"));
    let text = fs::read_to_string(outcome.dir().join("out/x_sum.txt")).unwrap();
    let has = |title: &str| {
        let table = text
            .split("\n\n")
            .find(|it| it.lines().next() == Some(title));
        ["hsa_queue_create", "alpha"].map(|name| table.unwrap().contains(name))
    };
    assert_eq!(has("HSA_API + KERNEL_DISPATCH"), [true, true]);
    assert_eq!(has("HSA_API"), [true, false]);
    assert_eq!(has("KERNEL_DISPATCH"), [false, true]);
}
