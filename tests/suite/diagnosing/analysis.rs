use super::*;
use crate::formats::synthetic::SyntheticTrace;

#[test]
fn planted_gaps_come_back_within_five_percent() {
    let outcome = traced("gaps").success();
    let log = outcome.gpu_log();
    let ran: Vec<_> = log.application_dispatches().collect();
    let [alpha, beta, held, gamma, last] = ran[..] else {
        panic!("{ran:?}");
    };
    // A busy machine can make the program sleep for longer than it asked, so the expected lengths
    // come from the program's clock readings and the GPU's log, and not from the sleeps. It can
    // also interrupt a submission, so the tolerance includes the time that the submissions took.
    let [before, after] =
        ["before_submitting", "after_submitting"].map(|key| outcome.values::<u64>(key));
    let (first, second) = (before[0], before[1]);
    let submitting_ns = (after[0] - first) + (after[1] - second);
    let host = (first - alpha.end_ns) + (second - gamma.end_ns);
    let barrier = gamma.start_ns - held.end_ns;
    let queued = (beta.start_ns - first) + (last.start_ns - second);

    let report = json(&["report"], &outcome.trace_dir());
    let idle = &report["gpus"][0]["idle"];
    let near = |found: &Value, planted: u64| {
        let error = found.as_u64().unwrap().abs_diff(planted);
        println!("{found} for {planted}");
        assert!(error <= planted / 20 + submitting_ns, "{idle:#}");
    };
    for (cause, total, nominal_ms, before, after) in [
        ("host", host, 600, alpha, beta),
        ("barrier", barrier, 400, held, gamma),
        ("queued", queued, 500, gamma, last),
    ] {
        assert!(total >= nominal_ms * 1_000_000);
        near(&idle[format!("{cause}_ns")], total);
        let mut gaps = idle["largest"].as_array().unwrap().iter();
        let gap = gaps.find(|gap| gap["after"] == *after.name).unwrap();
        assert_eq!([&gap["cause"], &gap["before"]], [cause, &before.name]);
        near(&gap["length_ns"], after.start_ns - before.end_ns);
    }
    let text = BED.aqltap(["report"]).arg(outcome.trace_dir()).success();
    assert!(text.stdout.contains("wait_word → gamma"));
}

#[test]
fn the_gate_of_diff_fails_on_a_slower_kernel_and_on_nothing_to_compare() {
    let run = |name: &str, ns: u64, calls: u64| {
        let folder = tempfile::tempdir().unwrap();
        let mut synthetic = SyntheticTrace::plain(folder.path());
        (1..=calls).for_each(|n| synthetic.ran(name, n * 10_000, n * 10_000 + ns + n % 3));
        synthetic.exit();
        folder
    };
    let (before, slower) = (run("step", 1000, 30), run("step", 1200, 30));
    let diff = |a: &Path, b: &Path, limit| {
        let command = BED.aqltap(["diff", "--fail-above", limit]);
        let outcome = command.args([a, b]).output();
        let text = outcome.stdout.clone() + &outcome.stderr;
        let last = text.lines().last().unwrap().to_owned();
        (outcome.status.code().unwrap(), last)
    };
    let (status, last) = diff(before.path(), slower.path(), "10");
    assert!(
        status == 1 && last.starts_with("fail: ") && last.contains("+20.0% step"),
        "{last}"
    );
    let passed = (0, "pass: nothing rose by more than 25%".to_owned());
    assert_eq!(diff(before.path(), slower.path(), "25%"), passed);
    assert_eq!(diff(slower.path(), before.path(), "0").0, 0);
    assert_eq!(
        diff(before.path(), run("step", 1000, 240).path(), "10").0,
        1
    );
    assert_eq!(diff(before.path(), run("other", 1, 1).path(), "10").0, 2);
    assert_eq!(diff(before.path(), run("step", 1, 0).path(), "10").0, 2);
    assert_eq!(
        diff(before.path(), &before.path().join("missing"), "10").0,
        2
    );
    assert_eq!(diff(before.path(), slower.path(), "NaN").0, 2);

    let changes = json(&["diff", before.path().to_str().unwrap()], slower.path());
    assert_eq!(changes["kernels"][0]["after"]["calls"], 30);

    let saved = before.path().join("baseline");
    fs::write(&saved, json(&["report"], before.path()).to_string()).unwrap();
    assert_eq!(diff(&saved, slower.path(), "10"), (status, last));
    let by = |key| {
        BED.aqltap(["diff", "--by", key])
            .args([&saved, slower.path()])
            .output()
    };
    assert!(by("kernel").stdout.contains("total"));
    assert!(
        by("range").status.code() == Some(2)
            && by("range").stderr.contains("give the run's traces")
    );
    fs::write(&saved, changes.to_string()).unwrap();
    let (status, last) = diff(&saved, slower.path(), "10");
    assert!(
        status == 2 && last.contains("is not what `aqltap report --json` prints"),
        "{last}"
    );
}
