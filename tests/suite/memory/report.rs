//! What the summary says of peaks and failed allocations, however the trace was cut.

use aqltap_testbed::{Outcome, Program, Rocm};

use super::{MIB, by_range, memory, scenario};
use crate::support::{BED, Traced, json, only_trace};

const AT_PEAK: [(&str, u64); 2] = [("weights", 32 * MIB), ("activations", 16 * MIB)];

#[track_caller]
fn assert_peak_and_failure(outcome: &Outcome) {
    let memory = memory(outcome, 0);
    assert_eq!(memory["peak_bytes"], 48 * MIB);
    assert_eq!(by_range(&memory["at_peak"]), AT_PEAK);
    let [failure] = &memory["failures"].as_array().unwrap()[..] else {
        panic!("{memory}");
    };
    assert_eq!(failure["bytes"], 60 * MIB);
    assert_eq!(failure["range"], "one too many");
    let holders = [("weights", 32 * MIB), ("cache", 4 * MIB)];
    assert_eq!(by_range(&failure["holders"]), holders);
}

#[test]
fn a_failed_allocation_leads_the_summary_however_the_process_ends() {
    for (rocm, ending) in Rocm::all().iter().cycle().zip(["0", "1", "2"]) {
        let run = scenario(&["out_of_memory", "0", ending]).on(rocm);
        let outcome = run.launched(&["--marker-trace"]).output();
        assert_peak_and_failure(&outcome);
        let report = BED.aqltap(["report"]).arg(outcome.trace_dir()).success();
        let lead = Vec::from_iter(report.stdout.lines().take(3));
        assert!(
            lead[0].starts_with("Out of memory: a request for 60.00 MiB"),
            "{lead:?}"
        );
        assert!(lead[0].ends_with("failed while the process held 36.00 MiB."));
        assert!(lead[2].contains("32.00 MiB") && lead[2].contains("weights"));
        assert!(outcome.stderr.contains(lead[0]), "{}", outcome.stderr);
        assert!(report.stdout.contains("peak memory: 48.00 MiB"));
    }
}

#[test]
fn a_limit_that_refuses_is_named_as_the_cause() {
    let run = scenario(&["out_of_memory"]);
    let outcome = run
        .launched(&["--marker-trace", "--memory-limit", "64M"])
        .success();
    assert_peak_and_failure(&outcome);
    assert!(outcome.stderr.contains("was refused by a limit"));
    let page = outcome.dir().join("page.html");
    let report = BED.aqltap(["report", "--html"]).arg(&page);
    report.arg(outcome.trace_dir()).success();
    let page = std::fs::read_to_string(page).unwrap();
    assert!(page.contains("was refused by a limit"));
}

#[test]
fn a_size_limit_costs_neither_the_peak_nor_its_holders() {
    for ending in ["0", "2"] {
        let run = scenario(&["out_of_memory", "5000", ending]);
        let outcome = run
            .launched(&["--marker-trace", "--max-size", "64K"])
            .output();
        assert!(only_trace(&outcome.trace_dir()).size() <= 64 << 10);
        let first = &Traced::of(&outcome).records.memory[0];
        assert!(first.number > 1000, "the start is not overwritten");
        let memory = memory(&outcome, 0);
        // A kill may come while more records wait than the file can hold.
        if ending == "2" && memory["peak_ns"].is_null() {
            assert_eq!(by_range(&memory["at_peak"]), [("?", 48 * MIB)]);
        } else {
            assert_peak_and_failure(&outcome);
        }
    }
}

#[test]
fn memory_that_was_allocated_while_capture_was_off_counts() {
    for resumes in ["0", "1"] {
        let run = scenario(&["paused", resumes]);
        let outcome = run.launched(&["--selected-regions"]).success();
        let memory = memory(&outcome, 0);
        assert_eq!(by_range(&memory["at_peak"]), [("", 48 * MIB)]);
        assert_eq!(memory["allocations"], u64::from(resumes == "1"));
        if resumes == "1" {
            let holders = [("", 32 * MIB), ("cache", 4 * MIB)];
            assert_eq!(by_range(&memory["failures"][0]["holders"]), holders);
        }
    }
}

#[test]
fn a_restarted_runtime_and_a_forked_child_begin_with_nothing() {
    for rocm in Rocm::all() {
        let outcome = scenario(&["restarts"])
            .on(rocm)
            .launched(&["--marker-trace"])
            .success();
        let report = json(&["report"], &outcome.trace_dir());
        assert_eq!(by_range(&report["gpus"][0]["memory"]["at_peak"]), AT_PEAK);
        let peaks = Traced::all(&outcome.trace_dir()).into_iter();
        let peaks = peaks.flat_map(|trace| trace.summary.memory.into_values().map(|it| it.peak));
        assert_eq!(Vec::from_iter(peaks), [48 * MIB, 20 * MIB]);
    }
}

#[test]
fn hips_allocations_and_its_failure_are_seen() {
    for rocm in Rocm::all() {
        let run = BED.run("limits/app.hip").arg("memory").on(rocm);
        let memory = memory(&run.launched(&["--memory-limit", "256M"]).success(), 0);
        assert!((160 * MIB..256 * MIB).contains(&memory["peak_bytes"].as_u64().unwrap()));
        assert_eq!(memory["failures"][0]["bytes"], 160 * MIB);
    }
}

#[test]
fn with_stacks_each_holder_is_a_line_and_a_failure_counts_once_even_if_hip_itself_refuses() {
    let caller = |of: &serde_json::Value| of["caller"].as_str().unwrap_or_default().to_owned();
    let program = Program::new("memory/app.hip").flags(["-g"]);
    let cases = (Rocm::all().iter()).flat_map(|rocm| [(rocm, 100, 1), (rocm, 5000, 1)]);
    for (rocm, mib, gpus) in cases.chain([(Rocm::newest(), 5000, 2)]) {
        let run = BED
            .run(program.clone())
            .args(["too_much", &mib.to_string()]);
        let run = run
            .on(rocm)
            .gpus(gpus)
            .env("AQLTAP_SOFTGPU_VRAM_MIB", "256");
        let outcome = run.launched(&["--stacks"]).success();
        assert!(outcome.stderr.contains("Out of memory: "));
        let report = json(&["report"], &outcome.trace_dir());
        let mut failed_in = &report["gpus"][0]["memory"];
        let holders = [
            (128, "load_weights", "app.hip:14)"),
            (64, "fill_cache", "app.hip:17)"),
        ];
        for (place, (mib, function, line)) in holders.into_iter().enumerate() {
            let holder = &failed_in["at_peak"][place];
            assert_eq!(holder["bytes"], mib * MIB, "{failed_in}");
            assert!(
                caller(holder).contains(function) && caller(holder).ends_with(line),
                "{holder}"
            );
        }
        if gpus > 1 {
            failed_in = &report["unknown_gpu_memory"];
        }
        assert_eq!(failed_in["failure_count"], 1, "{failed_in}");
        assert_eq!(failed_in["failures"][0]["bytes"], mib * MIB);
        assert!(
            caller(&failed_in["failures"][0]).ends_with("app.hip:24)"),
            "{failed_in}"
        );
    }
}
