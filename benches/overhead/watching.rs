//! The section that measures a dispatch while capture is paused, and while `aqltap top` watches.

use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use aqltap_testbed::{Outcome, Run};

use crate::bench::{Bench, Contender, DEFAULT, cost, interleave, load};
use crate::figures::ratio;

const AQLTAP: &str = env!("CARGO_BIN_EXE_aqltap");

/// A running `aqltap top`, in a tmux terminal of its own. It redraws every 100 ms, which is ten
/// times as often as by default.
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

/// Traces `workload` into a folder that `aqltap top` is watching.
pub fn run_under_top(workload: Run) -> Outcome {
    let traces = tempfile::tempdir().expect("there is a temporary folder");
    let top = Top::start(traces.path());
    let outcome = DEFAULT.run(&workload.env("AQLTAP_OUTPUT", traces.path()));
    top.await_text("1 ended");
    outcome
}

pub fn watching(bench: &Bench) {
    use Contender::{Baseline, Paused, UnderTop, Untraced};
    let contenders = [Untraced, Baseline, Paused, DEFAULT, UnderTop];
    let workloads = [load("bursts", bench.sized(1000))];
    // The target for `top` allows 5%, and two runs of the same thing differ by more than that, so
    // this section takes three times the usual number of rounds.
    let [[mean, p99]] = interleave(&contenders, 3 * bench.rounds, &workloads, |outcome| {
        cost(outcome, "thread")
    });
    mean.print_with_p99("The submitting thread: ns a dispatch", &p99);
    bench.target(
        "added when paused, over the baseline's",
        ratio(mean.added(&Paused), mean.added(&Baseline)),
        1.0,
    );
    bench.target(
        "added under top, over that without",
        ratio(mean.added(&UnderTop), mean.added(&DEFAULT)),
        1.05,
    );
}
