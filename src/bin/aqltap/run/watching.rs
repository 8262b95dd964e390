//! Options for a job that is looked after while it runs: `--paused` and `--hang-timeout`.

use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;
use std::{mem, ptr, thread};

use anyhow::{Context, Result};
use aqltap_report::Naming;
use aqltap_report::explain::{Options, State, Watch, explain};
use aqltap_report::text::Layout;
use aqltap_trace::read::TraceSet;

use super::{Environment, Topic, outcome};
use crate::{say, units};

/// The least and the most time between two looks.
const SHORTEST_NAP: Duration = Duration::from_millis(50);
const LONGEST_NAP: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(next_help_heading = "While it runs")]
pub struct Watching {
    /// Start with capture off, until `aqltap start DIR`
    #[arg(long, env = "AQLTAP_PAUSED")]
    paused: bool,

    /// Explain the hang when a process finishes no packet for TIME, as in 30s. It runs on
    #[arg(long, env = "AQLTAP_HANG_TIMEOUT", value_name = "TIME", value_parser = timeout)]
    hang_timeout: Option<Duration>,
}

fn timeout(text: &str) -> Result<Duration, String> {
    let time = units::duration(text)?;
    (time >= 2 * SHORTEST_NAP)
        .then_some(time)
        .ok_or_else(|| format!("it must be at least {:?}", 2 * SHORTEST_NAP))
}

impl Topic for Watching {
    fn configure(&self, environment: &mut Environment) -> Result<()> {
        environment.switch("AQLTAP_PAUSED", self.paused);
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
        thread::scope(|scope| {
            let (_running, ended) = channel();
            let watcher = move || watch(folder, id, options, &ended);
            without_signals(|| thread::Builder::new().spawn_scoped(scope, watcher))
                .context("cannot start the thread for --hang-timeout")?;
            job()
        })
    }
}

/// A thread that is started in `start` leaves every signal to the one that passes them on.
fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    // SAFETY: a signal set is plain bits, and the calls touch only the two sets.
    let before = unsafe {
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
        before
    };
    let started = start();
    // SAFETY: it only reads the set.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut()) };
    started
}

fn watch(folder: &Path, id: &str, options: Options, ended: &Receiver<()>) {
    let nap = (options.hang_timeout / 8).clamp(SHORTEST_NAP, LONGEST_NAP);
    let mut watch = Watch::new(options.hang_timeout);
    while ended.recv_timeout(nap) == Err(RecvTimeoutError::Timeout) {
        let ours = outcome::of_run(&TraceSet::directly_in(folder).traces, id);
        if !watch.poll(&ours.traces) {
            continue;
        }
        let explanation = explain(&ours, options);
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
