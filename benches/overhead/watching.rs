//! The section that measures a paused process, a process under `top`, and the HTML page.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use aqltap_testbed::Run;

use crate::bench::{Bench, Contender, DEFAULT, load};
use crate::figures::{number, quartiles, ratio, spread};

const AQLTAP: &str = env!("CARGO_BIN_EXE_aqltap");

/// `aqltap top` in a terminal of its own, at ten times its usual pace.
struct Top(tempfile::TempDir);

impl Top {
    fn start(traces: &Path) -> Self {
        let top = Self(tempfile::tempdir().expect("there is a temporary folder"));
        let session = ["new-session", "-d", AQLTAP, "top", "--interval", "100ms"];
        let started = top.tmux().args(session).arg(traces).status();
        assert!(started.expect("tmux starts").success());
        top.await_text("no process is running");
        top
    }

    fn tmux(&self) -> Command {
        let mut tmux = Command::new("tmux");
        tmux.args(["-f", "/dev/null", "-S"]);
        tmux.arg(self.0.path().join("socket"));
        tmux
    }

    fn await_text(&self, text: &str) {
        let began = Instant::now();
        loop {
            let screen = self.tmux().args(["capture-pane", "-p"]).output();
            if String::from_utf8_lossy(&screen.expect("tmux starts").stdout).contains(text) {
                return;
            }
            assert!(began.elapsed().as_secs() < 60, "top never showed {text:?}");
            sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Top {
    fn drop(&mut self) {
        let _ = self.tmux().arg("kill-server").output();
    }
}

/// The submitting thread's nanoseconds for a dispatch.
fn cost(contender: &Contender, workload: &Run) -> f64 {
    contender.run(workload).value::<f64>("thread_ps") / 1000.0
}

fn cost_under_top(workload: &Run) -> f64 {
    let traces = tempfile::tempdir().expect("there is a temporary folder");
    let top = Top::start(traces.path());
    let ns = cost(
        &DEFAULT,
        &workload.clone().env("AQLTAP_OUTPUT", traces.path()),
    );
    top.await_text("1 ended");
    ns
}

pub fn watching(bench: &Bench) {
    let bursts = load("bursts", bench.sized(1000));
    let paused = bursts.clone().env("AQLTAP_PAUSED", "1");
    let cases: [(&str, &dyn Fn() -> f64); 5] = [
        ("no tool", &|| cost(&Contender::Untraced, &bursts)),
        ("baseline", &|| cost(&Contender::Baseline, &bursts)),
        ("aqltap, paused", &|| cost(&DEFAULT, &paused)),
        ("aqltap", &|| cost(&DEFAULT, &bursts)),
        ("aqltap, under top", &|| cost_under_top(&bursts)),
    ];
    let mut rounds = [const { Vec::new() }; 5];
    // A twentieth is less than two runs differ by, so this takes more of them.
    for round in 0..3 * bench.rounds as usize {
        for case in (0..cases.len()).map(|n| (n + round) % cases.len()) {
            rounds[case].push(cases[case].1());
        }
    }
    println!("\n  The submitting thread: ns a dispatch");
    for ((name, _), values) in cases.iter().zip(&rounds) {
        println!("  {name:24}{}", spread(values));
    }
    let [_, baseline, paused, traced, watched] = rounds.each_ref().map(|values| {
        let added = values
            .iter()
            .zip(&rounds[0])
            .map(|(ns, untraced)| ns - untraced);
        quartiles(&added.collect::<Vec<_>>())[1]
    });
    bench.target(
        "added when paused, over the baseline's",
        ratio(paused, baseline),
        1.0,
    );
    bench.target(
        "added under top, over that without",
        ratio(watched, traced),
        1.05,
    );
}

pub fn page(bench: &Bench) {
    let count = bench.sized(10_000_000);
    let run = DEFAULT.run(&load("flat_out", count).env("LOAD_VARIED", "1"));
    let (file, began) = (run.dir().join("report.html"), Instant::now());
    let mut report = Command::new(AQLTAP);
    report
        .args(["report", "--html"])
        .arg(&file)
        .arg(run.trace_dir());
    assert!(report.status().expect("aqltap starts").success());
    let seconds = number(began.elapsed().as_secs_f64());
    println!("\n  {count} dispatches took {seconds} s");
    let bytes = fs::metadata(&file).expect("the page is there").len();
    bench.target("MB of the page", bytes as f64 / 1e6, 10.0);
}
