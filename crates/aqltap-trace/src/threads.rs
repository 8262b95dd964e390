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
