//! Reads the program's memory through pointers that may be null, dangling or unterminated.
//!
//! Memory is read in place if it is [known to be there](mapped), or the kernel has just said so.
//! Otherwise the kernel does the reading, so that a bad address is an error and never a fault.

use std::ffi::c_void;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::mapped;
use crate::os::{linker, sanitizer};
use crate::trace::Origin;

/// Memory is readable or not in pieces of at least this size.
const PAGE: usize = 4096;

/// Whether anything is read in place. Relaxed: it guards no data.
static IN_PLACE: AtomicBool = AtomicBool::new(false);

/// Allows reading in place, save under a sanitizer or valgrind: they would end the program, or
/// blame it, for our look past the end of a string.
pub(super) fn prepare() {
    mapped::prepare();
    let is_watched = sanitizer::is_present() || linker::loaded_library("vgpreload_core").is_some();
    // An emulated kernel may check the arguments in another order.
    IN_PLACE.store(!is_watched && !is_readable(PAGE / 2), Relaxed);
}

/// How many bytes from `address` on may be read in place.
#[inline]
pub(crate) fn in_place(address: usize) -> usize {
    if !IN_PLACE.load(Relaxed) {
        return 0;
    }
    match mapped::bytes_at(address) {
        0 => rest_of_page(address),
        known => known,
    }
}

#[inline(never)]
fn rest_of_page(address: usize) -> usize {
    if !is_readable(address) {
        return 0;
    }
    PAGE - address % PAGE
}

/// Asks by the cheapest call that no sandbox forbids: it reads a signal mask, and only then finds
/// that it has no valid thing to do with it.
fn is_readable(address: usize) -> bool {
    const MASK: usize = size_of::<u64>();
    let (invalid, mask, no_result) = (-1, address & !(MASK - 1), 0_usize);
    // SAFETY: the kernel checks the address, and changes nothing.
    let result = unsafe { libc::syscall(libc::SYS_rt_sigprocmask, invalid, mask, no_result, MASK) };
    result != 0 && io::Error::last_os_error().raw_os_error() == Some(libc::EINVAL)
}

/// Copies from `address` as far as memory is readable, and returns how far that is. With `text` it
/// may stop after a zero byte.
pub(crate) fn peek(address: u64, into: &mut [u8], text: bool) -> usize {
    let mut done = 0;
    while done < into.len() {
        let from = (address as usize).wrapping_add(done);
        // Most strings are short.
        let most = if text && done == 0 { 128 } else { usize::MAX };
        let known = in_place(from);
        // A piece ends with its page: the next may be a guard page, beyond the end of the text.
        let there = PAGE - from % PAGE;
        let there = if known > 0 { there.min(known) } else { there };
        let length = (into.len() - done).min(there).min(most);
        let piece = &mut into[done..done + length];
        if known > 0 {
            // SAFETY: that many bytes are readable. They may hold the piece, if they are the stack.
            unsafe { piece.as_mut_ptr().copy_from(from as *const u8, length) };
        } else if !copy_by_kernel(from, piece) {
            break;
        }
        done += length;
        if text && piece.contains(&0) {
            break;
        }
    }
    done
}

fn copy_by_kernel(from: usize, piece: &mut [u8]) -> bool {
    let ours = libc::iovec {
        iov_base: piece.as_mut_ptr().cast(),
        iov_len: piece.len(),
    };
    let theirs = libc::iovec {
        iov_base: from as *mut c_void,
        iov_len: piece.len(),
    };
    // SAFETY: the kernel checks the source, and writes only within `piece`.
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
        let _alone = mapped::PROTECTIONS.lock();
        prepare();
        let mut copy = [1; 300];
        // SAFETY: only this test uses the static.
        let (known, read) = unsafe {
            let guard = (&raw mut PAGES.0).cast::<u8>().add(4096);
            let protect = |how| assert_eq!(libc::mprotect(guard.cast(), 4096, how), 0);
            let text = guard.sub(3);
            text.copy_from(c"ok".as_ptr().cast(), 3);
            protect(libc::PROT_NONE);
            let read = peek(text as u64, &mut copy, true);
            protect(libc::PROT_READ | libc::PROT_WRITE);
            (mapped::bytes_at(text.addr()), read)
        };
        assert!(known > 4096);
        assert_eq!(read, 3);
        assert_eq!(&copy[..3], b"ok\0");
    }

    #[test]
    fn reading_stops_where_memory_does() {
        // SAFETY: a fresh mapping of two pages, of which only the first is written.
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
