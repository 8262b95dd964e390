//! Writing to the stderr of a program that might never have written to it.

use std::sync::OnceLock;
use std::{io, mem, ptr};

use crate::os::threads::uncancelled;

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
pub(crate) fn remember() {
    ORIGINAL.get_or_init(identity);
}

/// Writes `aqltap: TEXT` as one line, with control characters and direction marks escaped.
///
/// Returns `false` if the line was not written, because stderr is closed, full or no longer the
/// file that the program started with.
pub(crate) fn say(text: &str) -> bool {
    let mut line = String::from("aqltap: ");
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line.push('\n');
    super::keeping_errno(|| {
        ORIGINAL.get().is_none_or(|&file| file == identity())
            && uncancelled(|| has_room() && write_without_signal(line.as_bytes()))
    })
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
