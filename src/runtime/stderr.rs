//! Writing to the stderr of a program that might never have written to it.

use std::sync::OnceLock;
use std::{mem, ptr};

use aqltap_trace::os::threads::uncancelled;

/// How long to wait for room in a pipe, which nobody may read until the program has ended.
const PATIENCE_MS: i32 = 200;

/// A device and an inode.
type Identity = (u64, u64);

/// The file that stderr was when the library was loaded, if it was open.
static ORIGINAL: OnceLock<Option<Identity>> = OnceLock::new();

fn identity() -> Option<Identity> {
    // SAFETY: all zero is a valid `stat`, and the call writes only to that.
    unsafe {
        let mut file: libc::stat = mem::zeroed();
        (libc::fstat(libc::STDERR_FILENO, &mut file) == 0).then_some((file.st_dev, file.st_ino))
    }
}

/// From now on, no other file is written to. Once the program has closed its stderr, the next file
/// or socket that it opens takes that number.
pub(super) fn remember() {
    ORIGINAL.get_or_init(identity);
}

/// Writes `bytes` if that harms nothing, and returns whether it did. It leaves `errno` alone.
pub(super) fn write(bytes: &[u8]) -> bool {
    // SAFETY: the thread's `errno` is valid for as long as the thread.
    let (errno, saved) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    let is_original = ORIGINAL.get().is_none_or(|&file| file == identity());
    let written = is_original && uncancelled(|| has_room() && write_without_signal(bytes));
    // SAFETY: as above.
    unsafe { errno.write(saved) };
    written
}

fn has_room() -> bool {
    let mut stderr = libc::pollfd {
        fd: libc::STDERR_FILENO,
        events: libc::POLLOUT,
        revents: 0,
    };
    // SAFETY: it is one valid entry.
    unsafe { libc::poll(&mut stderr, 1, PATIENCE_MS) == 1 }
}

/// A closed pipe, or a file at its size limit, must not kill the program.
fn write_without_signal(bytes: &[u8]) -> bool {
    // SAFETY: the sets are initialised before use, and `bytes` is valid for its length.
    unsafe {
        let (mut fatal, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigemptyset(&mut fatal);
        libc::sigaddset(&mut fatal, libc::SIGPIPE);
        libc::sigaddset(&mut fatal, libc::SIGXFSZ);
        libc::pthread_sigmask(libc::SIG_BLOCK, &fatal, &mut before);
        let written = libc::write(libc::STDERR_FILENO, bytes.as_ptr().cast(), bytes.len());
        if written < 0 && matches!(*libc::__errno_location(), libc::EPIPE | libc::EFBIG) {
            let at_once: libc::timespec = mem::zeroed();
            libc::sigtimedwait(&fatal, ptr::null_mut(), &at_once);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        written >= 0
    }
}
