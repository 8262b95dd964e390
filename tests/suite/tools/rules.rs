//! Tests of the built-in rules, such as `--serialize` and `--skip`, given as options and as
//! environment variables.

use aqltap_testbed::{Backend, Rocm};
use aqltap_trace::model::Flags;

use super::*;
use crate::support::{Traced, assert_trace_equals_gpu_log, each_setup, run_on_each_setup};

/// Returns a JSON object, from `aqltap report`, that maps each rule to the number of packets it
/// applied to.
fn touched(outcome: &Outcome) -> serde_json::Value {
    crate::support::json(&["report"], &outcome.trace_dir())["labels"].take()
}

#[test]
fn serialize_puts_a_barrier_on_each_side() {
    let run = scenario("no_signals").launched(&["--serialize", "^al"]);
    run_on_each_setup(run, |outcome| {
        assert_eq!(outline(&outcome), rounds("store_order | alpha | beta"));
        assert!(ran(&outcome).iter().all(Packet::barrier_bit));

        let trace = assert_trace_equals_gpu_log(&outcome);
        for dispatch in trace.dispatches() {
            assert_eq!(
                dispatch.flags.labels().map(|n| 1 << n).sum::<u32>(),
                u32::from(trace.name(dispatch) == "alpha")
            );
        }
        assert_eq!(trace.flagged(Flags::INJECTED), [0, 200]);
        assert!(matches!(said(&outcome, "--serialize ^al")[..], [row] if row.contains("100")));
    });
}

#[test]
fn fence_widens_only_the_kernels_that_match_by_either_name() {
    const SYSTEM_FENCES: u16 = 0b1010;
    let fences = |outcome: &Outcome| {
        let mut scales = dispatches(outcome);
        scales.retain(|packet| packet.name.contains("scale"));
        scales
            .iter()
            .map(|packet| packet.header >> 9)
            .collect::<Vec<_>>()
    };
    let run = BED.run("streams.hip").traced(Backend::OwnRing);
    let mut expected = fences(&run.success());
    // The program launches the `float` and `int` versions of `scale` alternately, so the second and
    // third `int` launches are at indices 3 and 5.
    for place in [3, 5] {
        assert_ne!(expected[place], SYSTEM_FENCES);
        expected[place] = SYSTEM_FENCES;
    }
    for rule in [r"^void scale<int, .*>\(int\*\)$@2-3", "^_Z5scaleIi@2-3"] {
        let outcome = run.clone().env("AQLTAP_FENCE", rule).success();
        assert_eq!(fences(&outcome), expected);
        assert_eq!(touched(&outcome)[format!("--fence {rule}")], 2);
    }
}

#[test]
fn skip_drops_dispatches_n_to_m_and_keeps_their_headers() {
    let rules = [
        "--skip",
        "alpha@2-3",
        "--skip",
        "beta@100-",
        "--skip",
        "alpha@50",
    ];
    run_on_each_setup(scenario("no_signals").launched(&rules), |outcome| {
        let ran = ran(&outcome);
        let barriers: Vec<_> = (0..300)
            .filter(|&n| ran[n].kind == Kind::BarrierAnd)
            .collect();
        assert_eq!(barriers, [4, 7, 148, 299]);
        assert!(
            ran.iter()
                .all(|packet| packet.header >> 8 == ran[0].header >> 8)
        );

        let ledger = Traced::of(&outcome).summary.ledger;
        assert_eq!(
            (ledger.seen, ledger.recorded, ledger.filtered),
            (300, 296, 4)
        );
        let expected =
            serde_json::json!({"--skip alpha@2-3": 2, "--skip beta@100-": 1, "--skip alpha@50": 1});
        assert_eq!(touched(&outcome), expected);
    });
}

#[test]
fn a_forked_child_counts_from_one_and_a_restarted_runtime_counts_on() {
    // The program starts the runtime three times, and dispatches ten kernels each time. Skipping
    // from the eleventh on must leave only the first ten.
    let outcome = scenario("restart").launched(&["--skip", ".@11-"]).success();
    assert_eq!(dispatches(&outcome).len(), 10);

    let run = BED.run("selection.cpp").arg("forked");
    let logs = run.launched(&["--skip", "alpha@2"]).success().gpu_logs();
    assert_eq!(logs.len(), 2);
    for log in logs {
        let grids = log.application_dispatches().map(|packet| packet.grid[0]);
        assert_eq!(Vec::from_iter(grids), [1, 3]);
    }
}

#[test]
fn a_skipped_kernel_still_completes_its_signal_once() {
    each_setup(|rocm, backend| {
        for (name, packets) in [("short_lived_signals", 100), ("scratch", 6)] {
            let outcome = scenario(name)
                .on(rocm)
                .traced(backend)
                .env("AQLTAP_SKIP", ".")
                .success();
            assert_eq!(
                (
                    dispatches(&outcome).len(),
                    Traced::of(&outcome).summary.ledger.filtered
                ),
                (0, packets)
            );
        }
    });
}

#[test]
fn a_delay_counts_from_when_the_gpu_reaches_the_kernel() {
    // The three delayed kernels are submitted at almost the same moment. If a delay counted
    // from submission, the three delays would overlap and only the first kernel would be seen
    // to wait.
    let run = scenario("no_signals");
    run_on_each_setup(run.launched(&["--delay", "beta=15ms@4-6"]), |outcome| {
        let dispatches = dispatches(&outcome);
        for beta in [11, 14, 17] {
            assert!(dispatches[beta].start_ns + 1000 >= dispatches[beta - 1].end_ns + 15_000_000);
        }
        assert_eq!(ran(&outcome).len(), 301 + 2 * 3);
        assert_trace_equals_gpu_log(&outcome);
    });
}

#[test]
fn all_rules_at_once_leave_programs_right() {
    for rocm in Rocm::all() {
        for run in [
            scenario("counted_signal"),
            scenario("cross_queue"),
            scenario("full_ring"),
            scenario("restart"),
            BED.run("streams.hip"),
        ] {
            let rules = [
                "--serialize",
                ".",
                "--fence",
                ".",
                "--delay",
                ".@1-20=100us;.=0ns@3",
            ];
            assert_trace_equals_gpu_log(&run.on(rocm).launched(&rules).success());
        }
    }
}

#[test]
fn a_rule_that_matched_nothing_draws_a_warning() {
    let run = scenario("shut_down").traced(Backend::OwnRing);
    let outcome = run
        .env("AQLTAP_SKIP", "beta;alpha@11-12")
        .env("AQLTAP_FENCE", "alpha@10-")
        .success();
    let [name, range] = said(&outcome, "matched nothing")[..] else {
        panic!("not two warnings")
    };
    assert!(name.contains("--skip beta") && range.contains("was number 10"));
    let report = BED.aqltap(["report"]).arg(outcome.trace_dir()).success();
    assert!(report.stdout.contains("`--skip beta` matched nothing"));
}

#[test]
fn a_bad_rule_is_refused_before_the_program_starts() {
    let seventeen = ["k"; 17].join(";");
    for (option, rule, cause) in [
        ("serialize", "gemm(", "regular expression"),
        ("fence", "gemm@7-3", "ends before"),
        ("delay", "gemm=5", "unit"),
        ("skip", "", "empty"),
        ("skip", &seventeen, "16 at most"),
    ] {
        let by_flag = BED.aqltap(["run", &format!("--{option}"), rule]);
        let by_variable = BED
            .aqltap(["run"])
            .env(&format!("AQLTAP_{}", option.to_uppercase()), rule);
        // The empty rule is tried only as an option, because an empty environment variable counts
        // as not set.
        for run in [Some(by_flag), (!rule.is_empty()).then_some(by_variable)]
            .into_iter()
            .flatten()
        {
            run.args(["--", "echo", "started"]).refused(cause);
        }
    }
}

#[test]
fn without_the_launcher_a_bad_rule_is_ignored_and_the_others_apply() {
    let outcome = scenario("shut_down")
        .traced(Backend::OwnRing)
        .env("AQLTAP_SKIP", "(;alpha@1-4")
        .success();
    assert_eq!(
        said(&outcome, "the rule `(` in AQLTAP_SKIP is ignored").len(),
        1
    );
    assert_eq!(dispatches(&outcome).len(), 6);
}
