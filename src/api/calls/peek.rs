//! Reads the program's memory through pointers that may be null or dangling, or to strings with no
//! end.
//!
//! Memory is read in place, a page at a time, once a system call has shown that the page is
//! readable. Where that cannot be done, Linux copies it for us, so that a bad address is an error and
//! never a crash.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::mapped;
use crate::os::{PAGE, linker, sanitizer};
use crate::trace::Origin;

/// How many bytes of a string are copied first. Most strings end within them.
const SHORT_TEXT: usize = 128;

/// Whether we may read the program's memory directly at all. Accesses are relaxed and pair with
/// nothing: a thread that still sees `false` only takes the slower way.
static IN_PLACE: AtomicBool = AtomicBool::new(false);

/// Allows the program's memory to be read in place, except under a sanitizer or valgrind. We may
/// read past the end of a string, and those tools would report that as a fault of the program's.
pub(super) fn prepare() {
    mapped::prepare();
    let is_watched = sanitizer::is_present() || linker::loaded_library("vgpreload_core").is_some();
    // We also try `is_readable` on the null page. An emulation of Linux may check the system call's
    // arguments in another order, which would make every address seem readable.
    IN_PLACE.store(!is_watched && !is_readable(PAGE / 2), Relaxed);
}

/// How many bytes from `address` on may be read in place: the rest of its page, or none.
///
/// The kernel's answer is remembered for a page of [lasting](mapped) memory. It is asked afresh at
/// the start of any page, because that is where a string with no end runs into a protected one.
#[inline]
pub(crate) fn in_place(address: usize) -> usize {
    /// The numbers of lasting pages that were found readable. Accesses are relaxed and pair with
    /// nothing: a thread that misses one only asks again.
    static READABLE: [AtomicUsize; 256] = [const { AtomicUsize::new(0) }; _];
    if !IN_PLACE.load(Relaxed) {
        return 0;
    }
    let (page, offset) = (address / PAGE, address % PAGE);
    let remembered = &READABLE[page % READABLE.len()];
    let is_lasting = offset != 0 && mapped::is_lasting(address);
    if !is_lasting || remembered.load(Relaxed) != page {
        if !is_readable(address) {
            return 0;
        }
        if is_lasting {
            remembered.store(page, Relaxed);
        }
    }
    PAGE - offset
}

#[inline(never)]
fn is_readable(address: usize) -> bool {
    aqltap_shim::is_readable(address) == Some(true)
}

/// Fills `into` from `address`, as far as the memory there is readable, and returns how many bytes
/// it copied. If `text` is set, it may stop early once it has copied a NUL.
pub(crate) fn peek(address: u64, into: &mut [u8], text: bool) -> usize {
    let mut done = 0;
    while done < into.len() {
        let from = (address as usize).wrapping_add(done);
        // For a string we first copy only a short piece, to avoid copying far beyond its end.
        let most = if text && done == 0 {
            SHORT_TEXT
        } else {
            usize::MAX
        };
        let known = in_place(from);
        // No piece crosses the end of a page. The string may end in this page, and the program may
        // have made the next one unreadable.
        let there = PAGE - from % PAGE;
        let length = (into.len() - done).min(there).min(most);
        let piece = &mut into[done..done + length];
        if known > 0 {
            // SAFETY: `in_place` has found at least `length` bytes at `from` to be readable. If
            // they are on the stack they may overlap `piece`, which `copy_from` allows.
            unsafe { piece.as_mut_ptr().copy_from(from as *const u8, length) };
        } else if !copy_by_system_call(from, piece) {
            break;
        }
        done += length;
        if text && piece.contains(&0) {
            break;
        }
    }
    done
}

/// Has Linux fill `piece` from the address `from`, and returns whether all of it could be read.
fn copy_by_system_call(from: usize, piece: &mut [u8]) -> bool {
    let ours = libc::iovec {
        iov_base: piece.as_mut_ptr().cast(),
        iov_len: piece.len(),
    };
    let theirs = libc::iovec {
        iov_base: from as *mut c_void,
        iov_len: piece.len(),
    };
    // SAFETY: Linux checks that the source is readable, and writes only within `piece`.
    let copied =
        unsafe { libc::process_vm_readv(Origin::current().thread as i32, &ours, 1, &theirs, 1, 0) };
    copied == piece.len() as isize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_ends_at_a_guard_page_among_statics_is_read() {
        #[repr(align(4096))]
        struct Pages([u8; 8192]);
        static mut PAGES: Pages = Pages([0; 8192]);
        prepare();
        let mut copy = [1; 300];
        // SAFETY: only this test uses the static. The text lies within it, and its second page is
        // made accessible again before the block ends.
        let read = unsafe {
            let guard = (&raw mut PAGES.0).cast::<u8>().add(4096);
            let protect = |how| assert_eq!(libc::mprotect(guard.cast(), 4096, how), 0);
            let text = guard.sub(3);
            text.copy_from(c"ok".as_ptr().cast(), 3);
            protect(libc::PROT_NONE);
            let read = peek(text as u64, &mut copy, true);
            protect(libc::PROT_READ | libc::PROT_WRITE);
            read
        };
        assert_eq!(read, 3);
        assert_eq!(&copy[..3], b"ok\0");
    }

    #[test]
    fn reading_stops_where_memory_does() {
        // SAFETY: the two pages are a new mapping that nothing else uses, and only the first, which
        // stays writable, is written.
        let end = unsafe {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let pages = libc::mmap(
                std::ptr::null_mut(),
                8192,
                libc::PROT_READ | libc::PROT_WRITE,
                flags,
                -1,
                0,
            );
            assert_eq!(
                libc::mprotect(pages.byte_add(4096), 4096, libc::PROT_NONE),
                0
            );
            pages.write_bytes(b'x', 4096);
            pages as u64 + 4096
        };
        prepare();
        let mut copy = [0; 300];
        assert_eq!(in_place(end as usize - 3), 3);
        assert_eq!(peek(end - 200, &mut copy, true), 200);
        assert_eq!(copy[..200], [b'x'; 200]);
        for bad in [0, 1, end, u64::MAX, 1 << 63] {
            assert_eq!(in_place(bad as usize), 0);
            assert_eq!(peek(bad, &mut copy, false), 0);
        }
    }
}
