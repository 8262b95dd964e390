//! Tests that every command that reads a trace takes a window of time.

use std::fs;
use std::path::Path;

use aqltap_trace::make;
use aqltap_trace::model::{Call, Domain, Ending, Process};
use serde_json::json;

use crate::formats::synthetic::{SyntheticTrace, T0, columns, export, process, report};
use crate::support::{BED, json};

const SECOND: u64 = 1_000_000_000;

/// A job that began at 08:00:00 UTC on 15 January 2027. Its first process was killed at once. Its second,
/// on a host that booted later, began after 20 s, and ran a kernel and a call named after each of the
/// next ten seconds. The last of those kernels ends 29.5 s after the job began.
fn job(folder: &Path) {
    let mut first = SyntheticTrace::new(folder, &process("old", 1, None), &[1]);
    first.ran("early", 10, 20);
    first.end(Ending::Killed(9));
    let start = process("new", 2, None);
    let start_unix_ns = start.start_unix_ns + 20 * SECOND;
    let mut second = SyntheticTrace::new(
        folder,
        &make!(Process {
            start_unix_ns,
            ..start
        }),
        &[1],
    );
    for api in 0..10 {
        let (name, at) = (format!("at{}", 20 + api), u64::from(api) * SECOND);
        second.hip_function(api, &name);
        second.builder.call(&make!(Call {
            domain: Domain::HIP_RUNTIME,
            api,
            start_ns: T0 + at + SECOND / 5,
            end_ns: T0 + at + SECOND / 4,
        }));
        second.ran(name, at + SECOND / 4, at + SECOND / 2);
    }
    second.exit();
}

#[test]
fn offsets_and_wall_clock_times_choose_the_same_window() {
    let folder = tempfile::tempdir().unwrap();
    job(folder.path());
    for window in [
        &["--last", "1.9s"][..],
        &["--from", "27.6s"],
        &["--from", "-1900ms"],
        &["--from", "9:00:28", "--to", "9:01 am"],
        &["--from=2027-01-15T08:00:28Z"],
        &["--to", "30s", "--last", "2s"],
    ] {
        let run = BED
            .aqltap(["report", "--json"])
            .args(window)
            .arg(folder.path());
        let said = run.env("TZ", "CET-1").success();
        let report: serde_json::Value = serde_json::from_str(&said.stdout).unwrap();
        assert_eq!(
            columns(&report["kernels"], &["name"]),
            json!([["at28"], ["at29"]]),
            "{window:?}"
        );
        assert_eq!(
            columns(&report["processes"], &["pid", "ending"]),
            json!([[2, "exited"]])
        );
        assert_eq!(
            [&report["ledger"]["seen"], &report["ledger"]["recorded"]],
            [2, 2]
        );
        assert_eq!(
            report["gpus"][0]["idle"]["largest"][0]["at_ns"],
            28 * SECOND + SECOND / 2
        );
    }
}

#[test]
fn every_reader_sees_only_the_window() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    job(folder);
    let window = ["--from", "23s", "--to", "25s"];
    let with = |words: &[&'static str]| [words, &window].concat();
    let names = |text: &str| Vec::from_iter((20..30).filter(|n| text.contains(&format!("at{n}"))));
    let page = folder.join("page.html");
    let path = folder.to_str().unwrap();
    for command in [
        &["report"][..],
        &["report", "--by", "kernel"],
        &["log"],
        &["top"],
        &["metrics"],
        &["diff", path],
    ] {
        let said = BED.aqltap(command).arg(folder).args(window).success();
        assert_eq!(
            names(&said.stdout),
            [23, 24],
            "{command:?}: {}",
            said.stdout
        );
    }
    BED.aqltap(["report", "--html"])
        .arg(&page)
        .arg(folder)
        .args(window)
        .success();
    assert_eq!(names(&fs::read_to_string(page).unwrap()), [23, 24]);
    assert_eq!(
        json(&with(&["explain"]), folder)["processes"][0]["last_kernel"],
        "at24"
    );
    assert_eq!(
        json(&with(&["top"]), folder)["gpus"][0]["busy_percent"],
        25.0
    );
    assert_eq!(
        report(folder, &window)["window"],
        json!({"from_ns": 23 * SECOND, "to_ns": 25 * SECOND})
    );

    // The timestamps are those of an export of everything, although the host that sets them is left out.
    export(folder, &with(&["-f", "csv"]));
    let csv = fs::read_to_string(folder.join("t_kernel_trace.csv")).unwrap();
    assert_eq!(names(&csv), [23, 24]);
    assert!(
        csv.contains(&(T0 + 23 * SECOND + SECOND / 4).to_string()),
        "{csv}"
    );

    let saved = BED.aqltap(with(&["snapshot"])).arg(folder).success();
    let snapshot = report(Path::new(saved.stdout.trim()), &[]);
    assert_eq!(
        columns(&snapshot["kernels"], &["name"]),
        json!([["at23"], ["at24"]])
    );
}

#[test]
fn a_window_that_is_empty_or_mistyped_is_named_as_such() {
    let folder = tempfile::tempdir().unwrap();
    job(folder.path());
    let run = |window: &[&str]| {
        BED.aqltap(["report"])
            .args(window)
            .arg(folder.path())
            .env("TZ", "UTC")
    };
    let late = run(&["--from", "1h"]).success();
    assert!(
        late.stdout
            .contains("No kernel was recorded: the window holds none")
    );
    let span = "The records span 29.50 s, from 2027-01-15 08:00:00.000+00:00 to";
    assert!(late.stderr.contains(span), "{}", late.stderr);
    run(&["--from", "5s", "--to", "4s"]).refused("--to lies before --from");
    run(&["--last", "30"]).refused("with a unit");
    run(&["--from", "noon"]).refused("expected a time such as");
}

#[test]
fn a_window_before_a_death_shows_what_was_running_then_and_no_death() {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = SyntheticTrace::plain(folder.path());
    trace.ran("stuck", SECOND, 6 * SECOND);
    trace.ran("later", 7 * SECOND, 8 * SECOND);
    trace.end(Ending::Killed(9));
    let saved = BED
        .aqltap(["snapshot", "--from=3s", "--to=4s"])
        .arg(folder.path())
        .success();
    let explanations = [
        json(&["explain", "--from=3s", "--to=4s"], folder.path()),
        json(&["explain"], Path::new(saved.stdout.trim())),
    ];
    for explanation in explanations {
        let process = &explanation["processes"][0];
        assert_eq!(
            (&explanation["state"], &process["how_ended"]),
            (&json!("hung"), &json!(null))
        );
        assert_eq!(process["queues"][0]["oldest"]["kernel"]["name"], "stuck");
        assert_eq!(process["stalled_ns"], 3 * SECOND + 1);
    }
    assert_eq!(
        json(&["explain", "--last=1s"], folder.path())["state"],
        "cut_short"
    );
}
