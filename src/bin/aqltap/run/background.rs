//! Runs a thread beside the traced program.

use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use aqltap_trace::os::threads::without_signals;

/// Tells a thread when the program has ended.
pub struct Program(Receiver<()>);

impl Program {
    /// Waits for `time`, or until the program ends. Returns whether it still runs.
    pub fn runs_after(&self, time: Duration) -> bool {
        self.0.recv_timeout(time) == Err(RecvTimeoutError::Timeout)
    }
}

/// Calls `job`, and meanwhile `work` on a thread of its own, which it then waits for. `option` is what
/// asked for the thread.
pub fn beside<T>(
    option: &str,
    work: impl FnOnce(Program) + Send,
    job: impl FnOnce() -> Result<T>,
) -> Result<T> {
    thread::scope(|scope| {
        let (_running, ended) = channel();
        // The thread inherits a mask that blocks every signal, so that all signals reach the main
        // thread, which passes them on to the program.
        let started =
            without_signals(|| thread::Builder::new().spawn_scoped(scope, || work(Program(ended))));
        started.with_context(|| format!("cannot start the thread for {option}"))?;
        job()
    })
}
