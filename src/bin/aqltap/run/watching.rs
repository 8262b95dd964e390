//! The options `--paused` and `--hang-timeout`, and the thread that watches the running program for
//! hangs.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use aqltap_report::Naming;
use aqltap_report::explain::{HangDetector, Options, State, explain};
use aqltap_report::text::Layout;
use aqltap_trace::read::TraceSet;

use super::background::{Program, beside};
use super::run_traces::RunTraces;
use super::{Environment, OptionGroup};
use crate::window::at_least;
use crate::{options, say};

/// The bounds on the time between two checks for a hang.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(50);
const LONGEST_INTERVAL: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(next_help_heading = "While it runs")]
pub struct Watching {
    /// Start with capture off, until `aqltap start DIR`
    #[arg(long, env = options::PAUSED.name)]
    paused: bool,

    /// Explain the hang when a process finishes no packet for TIME, as in 30s. It runs on
    #[arg(long, env = "AQLTAP_HANG_TIMEOUT", value_name = "TIME")]
    #[arg(value_parser = at_least(2 * SHORTEST_INTERVAL))]
    hang_timeout: Option<Duration>,
}

impl OptionGroup for Watching {
    fn configure(&self, environment: &mut Environment) -> Result<()> {
        environment.switch(options::PAUSED.name, self.paused);
        Ok(())
    }
}

impl Watching {
    /// Calls `job`, and meanwhile explains each hang among the processes of the run `id`.
    pub fn during<T>(
        &self,
        folder: &Path,
        id: &str,
        naming: Naming,
        job: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let Some(hang_timeout) = self.hang_timeout else {
            return job();
        };
        let options = Options {
            hang_timeout,
            all: true,
            naming,
        };
        beside(
            "--hang-timeout",
            |program| watch(folder, id, options, &program),
            job,
        )
    }
}

fn watch(folder: &Path, id: &str, options: Options, program: &Program) {
    let interval = (options.hang_timeout / 8).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
    let mut watch = HangDetector::new(options.hang_timeout);
    let mut traces = RunTraces::new(folder, id);
    while program.runs_after(interval) {
        let ours = traces.look();
        if !watch.poll(ours) {
            continue;
        }
        let explanation = explain(&TraceSet::of(ours.to_vec()), options);
        if explanation.state == State::Hung {
            let text = explanation.display(Layout {
                width: usize::MAX,
                rows: Layout::ROWS,
            });
            say(format_args!("\naqltap: {text}The program is left running."));
            watch.reported();
        }
    }
}
