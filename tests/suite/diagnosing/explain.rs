use serde_json::json;

use super::*;
use crate::formats::synthetic::columns;
use crate::support::{Traced, each_setup};

const EXPLAIN: [&str; 3] = ["explain", "--hang-timeout", "200ms"];

/// Runs `aqltap explain` until its findings are the expected ones, and returns that explanation.
/// `expected` lists the cause and the queues of each finding.
#[track_caller]
fn await_findings(job: &Running, folder: &Path, expected: Value) -> Value {
    let mut explanation = Value::Null;
    job.wait_until("the expected findings", || {
        let next = json(&EXPLAIN, folder);
        let found = columns(&next["findings"], &["cause", "queues"]);
        if next["findings"].as_array().map(Vec::len)
            != explanation["findings"].as_array().map(Vec::len)
        {
            println!("{found}");
        }
        explanation = next;
        found == expected
    });
    explanation
}

/// Waits until every trace in `folder` has recorded the end of `count` kernels. Until then, a
/// kernel that has ended on the GPU can still look to `explain` like the one that is stuck.
fn await_recorded(job: &Running, folder: &Path, count: u64) {
    job.wait_until("the trace to catch up", || {
        let traces = Traced::all(folder);
        traces
            .iter()
            .all(|trace| trace.summary.ledger.recorded >= count)
    });
}

#[test]
fn a_kernel_that_never_ends_is_named_with_what_waits_behind_it() {
    each_setup(|rocm, backend| {
        let job = start(scenario("endless_kernel").on(rocm).traced(backend));
        await_recorded(&job, &job.trace_dir(), 1);
        let explanation = await_findings(&job, &job.trace_dir(), json!([["kernel", [1]]]));
        assert_eq!(explanation["state"], "hung");
        let queue = &explanation["processes"][0]["queues"][0];
        assert_eq!(queue["oldest"]["kernel"]["name"], "wait_word");
        assert!(queue["oldest"]["age_ns"].as_u64().unwrap() >= 200_000_000);
        assert_eq!(queue["behind"], json!([{"name": "beta", "count": 2}]));
        let outcome = finish(job);
        assert_eq!(json(&EXPLAIN, &outcome.trace_dir())["state"], "exited");
    });
}

#[test]
fn a_limit_is_blamed_while_it_holds_a_kernel_back() {
    // At this share the program's kernels would take hours, so the limit is still holding some of
    // them back however late `explain` looks.
    let job = start(traced("backlog").env("AQLTAP_GPU_TIME", "0.1%"));
    await_findings(&job, &job.trace_dir(), json!([["throttled", [1]]]));
    finish(job);
}

#[test]
fn a_limit_is_not_blamed_for_a_kernel_that_it_has_let_go() {
    let job = start(traced("endless_after_a_pause").env("AQLTAP_GPU_TIME", "10"));
    await_recorded(&job, &job.trace_dir(), 4);
    await_findings(&job, &job.trace_dir(), json!([["kernel", [1]]]));
    finish(job);
}

#[test]
fn a_signal_that_nobody_sets_is_put_down_to_the_host() {
    let job = start(traced("unset_signal"));
    await_findings(&job, &job.trace_dir(), json!([["host_signal", [1]]]));
    let text = BED.aqltap(EXPLAIN).arg(job.trace_dir()).success();
    let signal: u64 = finish(job).value("signal");
    let line = format!("signal {signal:#x}, which only the host can set");
    assert!(text.stdout.contains(&line));
    assert!(text.stdout.contains("What the trace cannot tell"));
}

#[test]
fn two_queues_that_wait_for_each_other_are_a_cycle() {
    let job = start(traced("cycle"));
    let explanation = await_findings(&job, &job.trace_dir(), json!([["cycle", [1, 2]]]));
    let signal = &explanation["processes"][0]["queues"][0]["oldest"]["waits_for"][0];
    let completer = json!([{"queue": 2, "sequence": 1, "name": "beta"}]);
    assert_eq!(signal["completed_by"], completer);
    aqltap_trace::fold::fold(&finish(job).trace_dir());
}

#[test]
fn the_one_rank_of_four_that_lags_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let ranks = ["0", "1", "2", "3"].map(|rank| {
        let run = traced("rank").arg(if rank == "2" { "1" } else { "0" });
        start(run.env("RANK", rank).env("AQLTAP_OUTPUT", folder.path()))
    });
    await_recorded(&ranks[0], folder.path(), 10);
    let stuck = json!(["kernel", [1]]);
    let expected = json!([["rank_behind", []], stuck, stuck, stuck]);
    let explanation = await_findings(&ranks[0], folder.path(), expected);
    assert_eq!(explanation["behind"]["ranks"], json!([2]));
    let text = explanation["findings"][0]["text"].as_str().unwrap();
    assert!(text.starts_with("Rank 2 is behind") && text.contains("host code"));
    drop(ranks.map(finish));
}

#[test]
fn a_process_killed_mid_kernel_leaves_what_was_in_flight() {
    let job = start(traced("endless_kernel"));
    await_recorded(&job, &job.trace_dir(), 1);
    // A process's last sign of life is at most 400 ms old, so after this it has been seen stuck.
    job.wait_until("a second of hanging", || {
        json(&["explain"], &job.trace_dir())["state"] == "hung"
    });
    job.signal(9);
    let outcome = job.wait();
    // The first pass reads the shared memory segment that the killed process left behind, and then
    // moves its contents into the trace file. The second pass reads the file alone.
    for _ in 0..2 {
        let explanation = json(&["explain", "--hang-timeout", "1ms"], &outcome.trace_dir());
        let causes = columns(&explanation["findings"], &["cause"]);
        assert_eq!(causes, json!([["cut_short"], ["kernel"]]));
        let queue = &explanation["processes"][0]["queues"][0];
        assert_eq!(queue["oldest"]["kernel"]["name"], "wait_word");
        assert_eq!(queue["depth"], 3);
        assert!(aqltap_trace::fold::fold(&outcome.trace_dir()).is_empty());
    }
}

#[test]
fn a_gpu_fault_leaves_the_kernel_that_raised_it() {
    let run = scenario("endless_kernel").env("AQLTAP_SOFTGPU_INJECT", "fault@0");
    let outcome = run.launched(&[]).output();
    let explanation = json(&["explain"], &outcome.trace_dir());
    assert_eq!(explanation["state"], "cut_short");
    let oldest = &explanation["processes"][0]["queues"][0]["oldest"];
    assert_eq!(oldest["kernel"]["name"], "alpha");
}

#[test]
fn a_healthy_busy_job_has_no_hang() {
    // The timeout is far longer than any stall of a loaded machine. That old packets in a moving
    // queue are no hang under a short timeout is tested in `aqltap-report`, with made-up times.
    let job = start(scenario("busy").launched(&["--hang-timeout", "1h"]));
    job.wait_until("a look at the job while it has work pending", || {
        let explanation = json(&["explain", "--hang-timeout", "1h"], &job.trace_dir());
        assert_eq!(explanation["findings"], json!([]));
        explanation["state"] == "busy"
            && explanation["processes"][0]["finished"].as_u64() > Some(100)
    });
    assert!(!finish(job).stderr.contains("Hung"));
}

#[test]
fn run_explains_a_hang_once_and_leaves_the_program_running() {
    let job = start(scenario("unset_signal").launched(&["--hang-timeout", "200ms"]));
    job.wait_until("the explanation", || {
        job.stderr().contains("only the host can")
    });
    // Let the hang last for a second. The launcher checks for hangs many times in that second, and
    // must not report the same hang again.
    job.wait_until("a second of hanging", || {
        json(&["explain", "--hang-timeout", "1s"], &job.trace_dir())["state"] == "hung"
    });
    assert_eq!(job.stderr().matches("aqltap: Hung").count(), 1);
    finish(job);
}

#[test]
fn the_watcher_takes_no_signal_from_the_program() {
    use std::os::unix::process::ExitStatusExt;
    let job = start(scenario("unset_signal").launched(&["--hang-timeout", "1h"]));
    job.signal(15);
    let outcome = job.wait();
    assert_eq!(outcome.status.signal(), Some(15));
    assert!(
        outcome.stderr.contains("ledger:"),
        "the launcher died first"
    );
}
