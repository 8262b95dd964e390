//! Tests that turnover under `--max-size` is no loss, and leaves the totals and `top` right.

use std::fs;

use serde_json::{Value, json};

use crate::formats::synthetic::columns;
use crate::support::{BED, json};

const KERNEL_NS: u64 = 20_000;

#[test]
fn a_ring_that_turns_within_a_frame_leaves_top_the_totals_and_strict_right() {
    let folder = tempfile::tempdir().unwrap();
    let stop = folder.path().join("stop");
    let run = BED.run("spikes.cpp").arg("busy").env("STOP", &stop);
    let job = (run
        .kernel_ns(KERNEL_NS)
        .launched(&["--max-size=64K", "--strict"]))
    .spawn();
    job.wait_for_output("ready=1");

    let seen = || json(&["report"], &job.trace_dir())["ledger"].take();
    let number = |value: &Value| value.as_u64().unwrap();
    // On a busy machine the GPU may do too little in a frame for the ring to turn.
    job.wait_until("a frame that holds several turns", || {
        let before = seen();
        let frame = json(&["top", "--interval", "700ms"], &job.trace_dir());
        let (gpu, kernels) = (&frame["gpus"][0], frame["kernels"].as_array().unwrap());
        let calls: u64 = kernels.iter().map(|it| number(&it["calls"])).sum();
        let rate = calls as f64 * 1e9 / number(&gpu["interval_ns"]) as f64;
        assert_eq!(frame["lost"], 0);
        assert!(calls <= number(&seen()["seen"]) - number(&before["seen"]) + 4096);
        assert!((gpu["calls_per_second"].as_f64().unwrap() - rate).abs() < 1.0);
        calls > 2 * number(&before["recorded"])
            && kernels.iter().all(|it| it["mean_ns"] == KERNEL_NS)
            && number(&gpu["busy_ns"]).abs_diff(calls * KERNEL_NS) < calls * KERNEL_NS / 10
    });

    fs::write(stop, "").unwrap();
    let outcome = job.wait();
    assert!(outcome.status.success(), "{}", outcome.stderr);
    let (said, count) = (&outcome.stderr, outcome.value::<u64>("dispatches"));
    assert!(said.contains("--max-size has kept") && said.contains(" overwritten + "));
    assert!(
        said.contains(" + 0 lost") && !said.contains("warning"),
        "{said}"
    );

    let report = json(&["report"], &outcome.trace_dir());
    let (ledger, all) = (&report["ledger"], &report["since_start"]);
    assert_eq!(number(&ledger["lost"]), count - number(&ledger["recorded"]));
    assert_eq!(ledger["overwritten"], ledger["lost"]);
    let log = outcome.gpu_log();
    let truth = ["alpha", "beta"].map(|name| {
        let ran = || log.application_dispatches().filter(|it| it.name == name);
        let ns: u64 = ran().map(|it| it.end_ns - it.start_ns).sum();
        json!([name, ran().count(), ns])
    });
    assert_eq!(
        columns(&all["kernels"], &["name", "calls", "total_ns"]),
        json!(truth)
    );
    let kept_ns = number(&report["kept"]["to_ns"]) - number(&report["kept"]["from_ns"]);
    assert!(kept_ns >= (number(&ledger["recorded"]) - 1) * KERNEL_NS);
    assert!(number(&report["kept"]["from_ns"]) >= number(&ledger["lost"]) * KERNEL_NS);
}
