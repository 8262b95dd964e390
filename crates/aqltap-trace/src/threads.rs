//! Threads that the application does not notice.

use std::thread::{self, JoinHandle};
use std::{io, mem, ptr};

/// Starts a thread that no signal is delivered to. The application's handlers and `sigwait` calls
/// then get what they would get without us, and `SIGXFSZ` ends in an error, not in a death.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    // SAFETY: both sets are initialised before use, and the caller's mask is put back.
    unsafe {
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let thread = thread::Builder::new().name(name.into()).spawn(body);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        thread
    }
}

/// Gives the calling thread an empty descriptor table of its own, where the application can neither
/// close a file of ours nor have its own take the same number. False before Linux 5.9.
pub fn own_descriptors() -> bool {
    let flags = libc::CLOSE_RANGE_UNSHARE;
    // SAFETY: with this flag the call closes only the new table's copies, or does nothing.
    unsafe { libc::syscall(libc::SYS_close_range, 0_u32, u32::MAX, flags) == 0 }
}

/// Fills the low numbers of such a table. A library that interposes on `open` and `close` takes
/// all threads to share one table, and would mistake our files for the application's.
pub fn skip_low_descriptors() {
    const LOW: i64 = 128;
    // SAFETY: the path ends in a zero, and the calls only add descriptors.
    unsafe {
        let root = libc::syscall(
            libc::SYS_openat,
            libc::AT_FDCWD,
            c"/".as_ptr(),
            libc::O_PATH,
        );
        // Half of what the process may have is left.
        let mut limit: libc::rlimit = mem::zeroed();
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        let last = LOW.min((limit.rlim_cur / 2) as i64);
        while (0..last).contains(&libc::syscall(libc::SYS_dup, root)) {}
    }
}
