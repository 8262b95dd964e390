//! Tests of the summary's findings and steps, on the programs of `planted.hip`.
//!
//! A busy machine lengthens any wait, so the expected costs come from the GPU's log or from the
//! program's own clock.

use aqltap_softgpu::log::Packet;
use aqltap_testbed::Program;

use super::*;
use crate::support::Traced;

const MS: u64 = 1_000_000;

fn planted(scenario: &str, is_faulty: bool, options: &[&str]) -> Run {
    let code = Program::new("kernels.cl").code_object("gfx90a");
    let run = BED.run("planted.hip").arg(scenario);
    let run = run.arg(u8::from(is_faulty).to_string());
    let run = run
        .env("PLANTED_CODE", code)
        .env("AQLTAP_SOFTGPU_SDMA", "1");
    run.launched(options).gpu_log(true)
}

/// The kernels of a loop, as the GPU ran them.
fn kernels(outcome: &Outcome) -> Vec<Packet> {
    let log = outcome.gpu_log();
    let kernels = log.application_dispatches();
    Vec::from_iter(kernels.filter(|k| k.name.ends_with("spin_ns")).cloned())
}

/// For each kernel of a loop of `planted.hip` after its first step: for how long the GPU waited for the
/// host to submit it, and for how long it was idle. A busy machine can keep the software GPU from
/// starting a kernel for longer than the host took, and that time is left out.
fn gaps_ns(outcome: &Outcome) -> Vec<(u64, u64)> {
    let (kernels, trace) = (kernels(outcome), Traced::of(outcome));
    let launches = trace.named("spin_ns");
    let pairs = kernels.windows(2).zip(&launches[1..]);
    let gaps = pairs.skip(kernels.len() / 20 - 1).map(|(two, launch)| {
        let host_ns = launch.submit_ns.saturating_sub(two[0].end_ns);
        let idle_ns = two[1].start_ns - two[0].end_ns;
        let was_held_up = host_ns > 0 && idle_ns.saturating_sub(host_ns) > host_ns.max(MS);
        (host_ns, if was_held_up { host_ns } else { idle_ns })
    });
    gaps.collect()
}

/// The time for which the GPU was idle in a loop, whose 20 steps are alike. It is measured after the
/// first step, and scaled to all.
fn idle_ns(outcome: &Outcome) -> u64 {
    gaps_ns(outcome).iter().map(|gap| gap.1).sum::<u64>() * 20 / 19
}

#[track_caller]
fn assert_finding(finding: &Value, kind: &str, cost_ns: u64, words: &[&str]) {
    let (found_ns, text) = (finding["cost_ns"].as_u64(), finding["text"].as_str());
    assert_eq!(finding["kind"], kind, "{finding:#}");
    println!("{kind}: {} ns for {cost_ns}", found_ns.unwrap());
    assert!(
        found_ns.unwrap().abs_diff(cost_ns) <= cost_ns / 10,
        "not {cost_ns} ns: {finding:#}"
    );
    assert!(
        words.iter().all(|word| text.unwrap().contains(word)),
        "{finding:#}"
    );
}

/// Checks that a scenario's healthy twin has no finding. Returns the run with the fault, and its
/// findings.
#[track_caller]
fn twins(scenario: &str, options: &[&str]) -> (Outcome, Value) {
    let [healthy, faulty] =
        [false, true].map(|is_faulty| planted(scenario, is_faulty, options).success());
    let report = json(&["report"], &healthy.trace_dir());
    assert_eq!(report["findings"], Value::Array(Vec::new()));
    let findings = json(&["report"], &faulty.trace_dir())["findings"].take();
    (faulty, findings)
}

/// Checks a scenario whose fault is to blame for all the idle time in its loop.
#[track_caller]
fn check_idling(scenario: &str, options: &[&str], kind: &str, words: &[&str]) -> (Outcome, Value) {
    let (outcome, findings) = twins(scenario, options);
    assert_finding(&findings[0], kind, idle_ns(&outcome), words);
    (outcome, findings)
}

#[test]
fn slow_launches_are_found() {
    let (outcome, findings) = twins("slow_launches", &["-r"]);
    // If the machine kept the thread waiting for a millisecond, the host really was elsewhere.
    let (mut launching_ns, mut elsewhere_ns) = (0, 0);
    for (host_ns, idle_ns) in gaps_ns(&outcome) {
        match host_ns {
            0 => {}
            1..MS => launching_ns += idle_ns,
            _ => elsewhere_ns += idle_ns,
        }
    }
    let mut all = findings.as_array().unwrap().iter();
    let found = match elsewhere_ns < launching_ns / 2 {
        true => all.next(),
        false => all.find(|finding| finding["kind"] == "launch_bound"),
    };
    match found {
        Some(found) => assert_finding(
            found,
            "launch_bound",
            launching_ns * 20 / 19,
            &["as a graph"],
        ),
        None => assert!(elsewhere_ns > 4 * launching_ns, "{findings:#}"),
    }
}

#[test]
fn a_host_that_is_elsewhere_is_found_and_the_command_shows_the_evidence() {
    let (outcome, findings) = check_idling(
        "host_elsewhere",
        &["-r"],
        "host_elsewhere",
        &["\"load data\""],
    );
    let command = findings[0]["command"].as_str().unwrap();
    let evidence = BED.aqltap(command.split(' ').skip(1)).success().stdout;
    assert!(evidence.contains("GPU 0  load data"), "{evidence}");
    let report = json(&["report"], &outcome.trace_dir());
    let gaps = report["gpus"][0]["idle"]["largest"].as_array().unwrap();
    assert!(gaps.iter().any(|gap| gap["during"]["range"] == "load data"));
}

#[test]
fn synchronisations_are_found() {
    check_idling(
        "synchronizing",
        &["-r"],
        "synchronization",
        &["hipStreamSynchronize"],
    );
}

#[test]
fn blocking_copies_are_found() {
    check_idling(
        "blocking_copies",
        &["-r"],
        "blocking_copy",
        &["hipMemcpyWithStream"],
    );
}

#[test]
fn allocations_in_steps_are_found() {
    check_idling("allocating", &["-r"], "allocation", &["steady steps"]);
    // Without calls, only the part of that time which the runtime below HIP took can be seen.
    let outcome = planted("allocating", true, &[]).success();
    let findings = json(&["report"], &outcome.trace_dir())["findings"].take();
    let mut all = findings.as_array().unwrap().iter();
    assert!(
        all.any(|finding| finding["kind"] == "allocation"),
        "{findings:#}"
    );
}

#[test]
fn loading_code_in_steps_is_found() {
    let (outcome, _) = check_idling("loading_code", &["-r"], "code_loading", &["hipModule"]);
    // The trace also has the time at which each module was loaded and then frozen.
    let trace = Traced::of(&outcome);
    let definitions = &trace.summary.definitions;
    let calls = trace.records.calls.iter().map(|(call, _)| call);
    let calls = calls.filter(|c| definitions.api_name(c.domain, c.api) == Some("hipModuleLoad"));
    let inside = calls.map(|call| {
        let loads = definitions
            .code_loads
            .iter()
            .filter(|load| load.thread == call.thread);
        loads
            .filter(|load| call.start_ns < load.start_ns && load.end_ns < call.end_ns)
            .count()
    });
    assert_eq!(inside.min(), Some(2));
}

#[test]
fn an_outlier_step_is_found() {
    let (_, findings) = twins("outlier_step", &["--marker-trace"]);
    assert_finding(&findings[0], "outlier_step", 80 * MS, &["\"step 13\""]);
}

#[test]
fn an_outlier_kernel_is_found() {
    let (_, findings) = twins("outlier_kernel", &[]);
    assert_finding(&findings[0], "outlier_kernel", 80 * MS, &["mix_spin_ns"]);
}

#[test]
fn small_grids_are_found() {
    let (_, findings) = twins("small_grids", &[]);
    assert_finding(
        &findings[0],
        "small_kernels",
        20 * 4 * MS,
        &["attend_spin_ns"],
    );
}

#[test]
fn a_straggler_is_found() {
    let job = |is_faulty| {
        let folder = tempfile::tempdir().unwrap();
        let meeting = folder.path().join("meeting");
        fs::write(&meeting, [0; 4096]).unwrap();
        let options = ["-r", "-d", folder.path().to_str().unwrap()];
        let ranks = ["0", "1", "2"].map(|rank| {
            let run = planted("rank", is_faulty, &options).args([rank, "3"]);
            run.env("RANK", rank)
                .env("PLANTED_MEETING", &meeting)
                .spawn()
        });
        let loading_ns = ranks.map(|rank| {
            let outcome = rank.wait();
            assert!(outcome.status.success(), "{}", outcome.stderr);
            outcome.values::<u64>("loading_ns").iter().sum::<u64>()
        });
        (
            json(&["report"], folder.path())["findings"].take(),
            loading_ns,
        )
    };
    assert_eq!(job(false).0, Value::Array(Vec::new()));
    let (findings, [first, second, slow]) = job(true);
    let cost_ns = slow - (first + second) / 2;
    assert_finding(
        &findings[0],
        "straggler",
        cost_ns,
        &["Rank 2", "\"load data\""],
    );
    assert_eq!(findings[0]["rank"], 2);
}

#[test]
fn a_decode_loop_has_its_steps_whether_eager_graph_or_marked() {
    for (uses_graphs, options, found_by) in [
        (false, &[][..], "kernels"),
        (true, &[], "kernels"),
        (true, &["--hip-trace"], "graphs"),
        (false, &["--marker-trace"], "ranges"),
    ] {
        let outcome = planted("decoding", uses_graphs, options).success();
        let steps = &json(&["report"], &outcome.trace_dir())["steps"];
        assert!(
            steps["count"] == 40 && steps["found_by"] == found_by,
            "{steps:#}"
        );
    }
}
