//! The two operations on Unix signals that `nix` cannot do for a real-time signal, which its
//! `Signal` type has no name for.

use libc::c_int;
use nix::unistd::Pid;

/// Makes this process ignore `signal`, or gives the signal its default action. Returns whether
/// the signal was ignored before.
pub fn set_ignored(signal: c_int, ignored: bool) -> bool {
    let action = match ignored {
        true => libc::SIG_IGN,
        false => libc::SIG_DFL,
    };
    // SAFETY: neither ignoring a signal nor its default action runs any code in this process.
    unsafe { libc::signal(signal, action) == libc::SIG_IGN }
}

/// Sends `signal` to a process. Nothing happens if that process has ended.
pub fn send(process: Pid, signal: c_int) {
    // SAFETY: `kill` takes two integers, and touches none of this process's memory.
    unsafe { libc::kill(process.as_raw(), signal) };
}
