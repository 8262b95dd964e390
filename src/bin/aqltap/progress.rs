//! Shows how far a long export has come, and stops it tidily on Ctrl-C.

use std::sync::atomic::{AtomicI32, Ordering};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};

/// The signal that asked us to stop, or 0. Relaxed: it publishes nothing but itself.
static CAUGHT: AtomicI32 = AtomicI32::new(0);

extern "C" fn catch(signal: libc::c_int) {
    CAUGHT.store(signal, Ordering::Relaxed);
}

fn set_action(signal: libc::c_int, action: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: the only handler ever given is `catch`, which is async-signal-safe.
    unsafe { libc::signal(signal, action) }
}

/// Runs `work`, which reports bytes done and bytes in all to the function that it is given.
///
/// After a signal that function fails, so that `work` removes its unfinished files. The process
/// then dies by that signal.
pub fn watch<T>(work: impl FnOnce(&mut dyn FnMut(u64, u64) -> Result<()>) -> T) -> T {
    let actions = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP].map(|signal| {
        let old = set_action(signal, libc::SIG_IGN);
        if old != libc::SIG_IGN {
            set_action(signal, catch as *const () as libc::sighandler_t);
        }
        (signal, old)
    });
    // A limit on file sizes then gives an error, as a full disk does.
    set_action(libc::SIGXFSZ, libc::SIG_IGN);

    // It draws only on a terminal.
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

    for (signal, old) in actions {
        set_action(signal, old);
    }
    if let signal @ 1.. = CAUGHT.load(Ordering::Relaxed) {
        // SAFETY: the call takes no pointers.
        unsafe { libc::raise(signal) };
    }
    result
}
