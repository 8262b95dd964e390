//! Messages on stderr. They take no lock, since a forked child may have inherited it held.

use std::fmt::Display;

fn say(level: &str, message: impl Display) {
    let line = format!("softgpu: {level}: {message}\n");
    // SAFETY: the pointer and length are those of `line`.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}

pub fn warn(message: impl Display) {
    say("warning", message);
}

/// Ends the process over something that hardware would not forgive, or that is not modelled.
pub fn stop(message: impl Display) -> ! {
    say("stopped", message);
    std::process::abort()
}

/// Ends the process over a bad setting.
pub fn refuse(message: impl Display) -> ! {
    say("error", message);
    // SAFETY: always sound. Exit handlers must not run: the runtime is halfway through starting.
    unsafe { libc::_exit(2) }
}
