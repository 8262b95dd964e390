//! Shows how far a long export has come, and stops it tidily on Ctrl-C.

use std::sync::atomic::{AtomicI32, Ordering};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use nix::sys::signal::{self, SigHandler, Signal};
use nix::unistd::getpid;

use crate::signals;

/// The signal that asked the export to stop, or 0 if none has. Its accesses are relaxed, because
/// no other data is passed along with it.
static CAUGHT: AtomicI32 = AtomicI32::new(0);

extern "C" fn catch(signal: libc::c_int) {
    CAUGHT.store(signal, Ordering::Relaxed);
}

/// Runs `work` under a progress bar. `work` is given a function to which it reports the bytes
/// done and the bytes in all.
///
/// After Ctrl-C or another signal to stop, the reporting function returns an error, so that `work`
/// can remove its unfinished files. The process then dies by that signal.
pub fn show<T>(work: impl FnOnce(&mut dyn FnMut(u64, u64) -> Result<()>) -> T) -> T {
    let actions = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP].map(|signal| {
        let was_ignored = signals::set_ignored(signal as i32, true);
        if !was_ignored {
            // SAFETY: the handler only stores to an atomic, which is async-signal-safe.
            let _ = unsafe { signal::signal(signal, SigHandler::Handler(catch)) };
        }
        (signal, was_ignored)
    });

    // `indicatif` draws the progress bar only if stderr is a terminal.
    let bar = ProgressBar::no_length();
    let style = ProgressStyle::with_template("exporting {wide_bar} {percent:>3}%, {eta} left");
    bar.set_style(style.expect("the template is valid"));
    let result = work(&mut |done, total| {
        bar.set_length(total);
        bar.set_position(done);
        ensure!(CAUGHT.load(Ordering::Relaxed) == 0, "interrupted");
        Ok(())
    });
    bar.finish_and_clear();

    for (signal, was_ignored) in actions {
        signals::set_ignored(signal as i32, was_ignored);
    }
    if let signal @ 1.. = CAUGHT.load(Ordering::Relaxed) {
        signals::send(getpid(), signal);
    }
    result
}
