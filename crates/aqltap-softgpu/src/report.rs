//! The software GPU's messages on stderr. They do not take Rust's lock on stderr, since a forked
//! child may have inherited that lock while it was held.

use std::fmt::Display;

fn say(level: &str, message: impl Display) {
    let line = format!("softgpu: {level}: {message}\n");
    // SAFETY: `write` only reads the bytes of `line`, whose pointer and length it is given.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}

pub fn warn(message: impl Display) {
    say("warning", message);
}

/// Aborts the process because of something that would fault or hang real hardware, or that the
/// software GPU does not model.
pub fn stop(message: impl Display) -> ! {
    say("stopped", message);
    std::process::abort()
}

/// Exits with status 2 because the software GPU cannot start, as when one of its variables has a
/// bad value.
pub fn refuse(message: impl Display) -> ! {
    say("error", message);
    // SAFETY: `_exit` has no preconditions. It is used because exit handlers must not run while the
    // runtime is halfway through starting.
    unsafe { libc::_exit(2) }
}
