//! Tests that a GPU whose clock is off the host's loses no kernel's or copy's duration, and that the
//! offset is found and reported.

use aqltap_testbed::{Backend, Program, Rocm, Run};
use serde_json::Value;

use super::{report, scenario};
use crate::support::{BED, Traced};

const OFFSET: &str = "AQLTAP_SOFTGPU_CLOCK_OFFSET_NS";
const KERNELS: usize = 2000;
/// By how much the conversion of a stamp, or our reading of the host's clock, may be wrong.
const TOLERANCE_NS: i64 = 1000;

fn one_at_a_time(kernels: usize, offset_ns: i64) -> Run {
    scenario("clocks.cpp", "one_at_a_time")
        .arg(kernels.to_string())
        .env(OFFSET, offset_ns.to_string())
}

/// Checks that a GPU's reported range holds its true offset, and that its estimate lies between 0 and
/// that offset. Returns the estimate.
#[track_caller]
fn assert_offset_found(gpu: &Value, offset_ns: i64) -> i64 {
    let range = &gpu["clock_offset_range_ns"];
    println!("set {offset_ns}, found {range}");
    let [low, high, estimate] =
        [&range[0], &range[1], &gpu["clock_offset_ns"]].map(|ns| ns.as_i64().unwrap());
    let lies_between =
        |ns, a: i64, b: i64| (a.min(b) - TOLERANCE_NS..=a.max(b) + TOLERANCE_NS).contains(&ns);
    assert!(lies_between(offset_ns, low, high) && lies_between(estimate, 0, offset_ns));
    estimate
}

#[test]
fn a_clock_offset_leaves_every_kernel_in_the_statistics_and_is_reported() {
    for rocm in Rocm::all() {
        for offset_ns in [-200_000, -10_000, 0, 10_000, 200_000] {
            let outcome = one_at_a_time(KERNELS, offset_ns)
                .on(rocm)
                .launched(&[])
                .success();
            let report = report(&outcome.trace_dir());
            assert_eq!(report["suspect_times"], 0);
            assert_eq!(report["kernels"][0]["calls"], KERNELS);
            for extreme in ["min_ns", "max_ns"] {
                let ns = report["kernels"][0][extreme].as_i64().unwrap();
                assert!((ns - 100_000).abs() <= TOLERANCE_NS, "{extreme} is {ns}");
            }
            let estimate = assert_offset_found(&report["gpus"][0], offset_ns);
            let said = |words| outcome.stderr.contains(words);
            assert_eq!(said("ahead of the host"), estimate >= 1000);
            assert_eq!(said("behind the host"), estimate <= -1000);

            // The stored times are the runtime's, offset and all.
            let (trace, log) = (Traced::of(&outcome), outcome.gpu_log());
            for (ours, truth) in trace.dispatches().iter().zip(log.application_dispatches()) {
                let late_ns = ours.start_ns.wrapping_sub(truth.start_ns) as i64;
                assert!(
                    (late_ns - offset_ns).abs() <= TOLERANCE_NS,
                    "{ours:?}\n{truth:?}"
                );
            }
        }
    }
}

#[test]
fn each_gpu_has_its_own_clock_offset_on_either_back_end() {
    for backend in Backend::ALL {
        // These offsets are so large that even a busy machine sees some kernel's end sooner.
        let run = one_at_a_time(200, 0)
            .gpus(2)
            .env(OFFSET, "50000000,-40000000");
        let report = report(&run.traced(backend).success().trace_dir());
        assert!(assert_offset_found(&report["gpus"][0], 50_000_000) > 0);
        assert!(assert_offset_found(&report["gpus"][1], -40_000_000) < 0);
    }
}

#[test]
fn interceptors_and_the_time_limit_get_the_times_of_a_gpu_with_a_clock_offset() {
    let tool = Program::new("examples/slowest.c").library();
    for offset_ns in [-200_000, 200_000] {
        let options = ["--tool", tool.to_str().unwrap(), "--gpu-time", "25"];
        let outcome = one_at_a_time(KERNELS, offset_ns)
            .launched(&options)
            .success();
        let (_, slowest) = outcome.stderr.split_once("slowest: ").unwrap();
        let longest_ns: i64 = slowest.split(' ').next().unwrap().parse().unwrap();
        assert!((longest_ns - 100_000).abs() <= TOLERANCE_NS);

        // A busy machine only makes the kernels span more time, so it cannot fail this check.
        let trace = Traced::of(&outcome);
        let all = trace.dispatches();
        let span_ns = all[KERNELS - 1].end_ns - all[0].start_ns;
        assert!(span_ns > 3 * 100_000 * KERNELS as u64, "{span_ns} ns");
    }
}

#[test]
fn a_clock_offset_does_not_cut_a_delay_short() {
    let run = one_at_a_time(3, -50_000_000).env("AQLTAP_DELAY", "spin_ns=20ms");
    let outcome = run.traced(Backend::OwnRing).success();
    let (trace, log) = (Traced::of(&outcome), outcome.gpu_log());
    assert_eq!(trace.dispatches().len(), 3);
    for (ours, truth) in trace.dispatches().iter().zip(log.application_dispatches()) {
        assert!(
            truth.start_ns - ours.submit_ns > 19_000_000,
            "{ours:?}\n{truth:?}"
        );
    }
}

#[test]
fn a_clock_offset_leaves_every_copy_in_the_statistics() {
    for rocm in Rocm::all() {
        for (offset_ns, engines) in [
            ("-200000", "0"),
            ("200000", "0"),
            ("-200000", "1"),
            ("200000", "1"),
        ] {
            let run = BED.run("hsa_calls.cpp").arg("reused").on(rocm);
            let run = run
                .env(OFFSET, offset_ns)
                .env("AQLTAP_SOFTGPU_SDMA", engines);
            let outcome = run.launched(&["--memory-copy-trace"]).success();
            let report = report(&outcome.trace_dir());
            assert_eq!(report["suspect_copies"], 0);
            let rows = report["copies"].as_array().unwrap();
            let sum = |field| {
                rows.iter()
                    .map(|row| row[field].as_u64().unwrap())
                    .sum::<u64>()
            };
            let took: u64 = outcome.values::<u64>("took").iter().sum();
            assert_eq!(sum("calls"), 60);
            assert!(sum("total_ns").abs_diff(took) <= 60 * 100);
        }
    }
}

#[test]
fn the_doctor_passes_a_gpu_with_a_clock_offset_and_names_it() {
    for offset_us in [-5000.0, 5000.0] {
        let doctor = BED.aqltap(["doctor", "--software-gpu"]).gpu_log(false);
        let doctor = doctor.on(Rocm::newest().or_installed());
        let outcome = doctor
            .env(OFFSET, (offset_us * 1e3f64).to_string())
            .success();
        assert_eq!(outcome.stdout.matches("exports misplace").count(), 2);
        let (_, range) = outcome.stdout.split_once("the GPU's clock is ").unwrap();
        let mut numbers = range.split(' ').filter_map(|word| word.parse::<f64>().ok());
        let (low, high) = (numbers.next().unwrap(), numbers.next().unwrap());
        assert!(
            low - 1.0 <= offset_us && offset_us <= high + 1.0,
            "{low} to {high}"
        );
    }
}
