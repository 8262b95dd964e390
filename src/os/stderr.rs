//! Writing our messages to the program's stderr. The program may have closed it, or may never have
//! expected output on it, so a write must neither hang the program nor kill it.

use std::sync::OnceLock;
use std::{io, mem, ptr};

use aqltap_trace::names::printable;

use crate::os::threads::uncancelled;

/// How long to wait for room if stderr is a full pipe. The wait needs a limit, because the pipe's
/// reader may not start reading until the program has ended.
const LONGEST_WAIT_MS: i32 = 200;

/// The device number and inode number that together identify an open file.
type Identity = (u64, u64);

/// The file that stderr was when the library was loaded, if it was open.
static ORIGINAL: OnceLock<Option<Identity>> = OnceLock::new();

/// Identifies the file that stderr is now. Returns `None` if stderr is closed.
fn identity() -> Option<Identity> {
    // SAFETY: a `stat` of all zeros is valid, and `fstat` writes only to that struct.
    unsafe {
        let mut file: libc::stat = mem::zeroed();
        (libc::fstat(libc::STDERR_FILENO, &mut file) == 0).then_some((file.st_dev, file.st_ino))
    }
}

/// Notes which file stderr is, so that later messages are written to that file or not at all. If
/// the program closes its stderr, the next file or socket that it opens gets the same descriptor,
/// and our messages must not end up in it.
pub(crate) fn remember() {
    ORIGINAL.get_or_init(identity);
}

/// Writes `aqltap: TEXT` as one line, with control characters and direction marks escaped.
///
/// Returns `false` if the line was not written, because stderr is closed, full or no longer the
/// file that the program started with.
pub(crate) fn say(text: &str) -> bool {
    let line = format!("aqltap: {}\n", printable(text));
    super::keeping_errno(|| {
        ORIGINAL.get().is_none_or(|&file| file == identity())
            && uncancelled(|| has_room() && write_without_signal(line.as_bytes()))
    })
}

/// Waits a short time for stderr to become ready, and returns whether a write would now not block.
fn has_room() -> bool {
    let mut stderr = libc::pollfd {
        fd: libc::STDERR_FILENO,
        events: libc::POLLOUT,
        revents: 0,
    };
    // SAFETY: `poll` is told of one `pollfd`, and gets a pointer to one that outlives the call.
    unsafe { libc::poll(&mut stderr, 1, LONGEST_WAIT_MS) == 1 }
}

/// Writes `bytes` to stderr, and returns whether that worked.
///
/// Writing to a closed pipe raises `SIGPIPE`, and writing to a file at its size limit raises
/// `SIGXFSZ`. Either would kill the program. So both are blocked during the write, and one that the
/// write has raised is consumed before they are unblocked.
fn write_without_signal(bytes: &[u8]) -> bool {
    // SAFETY: the signal sets are initialised before they are used, all zeros is a valid
    // `timespec`, and `write` reads no more than the length of `bytes`.
    unsafe {
        let (mut fatal, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigemptyset(&mut fatal);
        libc::sigaddset(&mut fatal, libc::SIGPIPE);
        libc::sigaddset(&mut fatal, libc::SIGXFSZ);
        libc::pthread_sigmask(libc::SIG_BLOCK, &fatal, &mut before);
        let written = libc::write(libc::STDERR_FILENO, bytes.as_ptr().cast(), bytes.len());
        if written < 0
            && matches!(
                io::Error::last_os_error().raw_os_error(),
                Some(libc::EPIPE | libc::EFBIG)
            )
        {
            let at_once: libc::timespec = mem::zeroed();
            libc::sigtimedwait(&fatal, ptr::null_mut(), &at_once);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        written >= 0
    }
}
