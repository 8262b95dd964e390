//! Reads the application's memory through pointers that may be null, dangling or unterminated.
//!
//! Save where memory is [known to be there](mapped), the kernel does the reading, so that a bad
//! address is an error and never a fault.

use std::ffi::c_void;
use std::io;

use super::mapped;
use crate::runtime::origin::Origin;

/// Memory is readable or not in pieces of at least this size.
const PAGE: u64 = 4096;

/// Copies from `address` as far as memory is readable, and returns how far that is. With `text` it
/// may stop after a zero byte.
pub(super) fn peek(address: u64, into: &mut [u8], text: bool) -> usize {
    let mut done = 0;
    while done < into.len() {
        let from = address.wrapping_add(done as u64);
        // Most strings are short.
        let most = if text && done == 0 { 128 } else { usize::MAX };
        let known = mapped::bytes_at(from as usize);
        // A piece ends with its page: the next may be a guard page, beyond the end of the text.
        let there = (PAGE - from % PAGE) as usize;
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

fn copy_by_kernel(from: u64, piece: &mut [u8]) -> bool {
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
    if copied < 0 && io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT) {
        return copy_by_pipe(from, piece);
    }
    copied == piece.len() as isize
}

/// For containers that lack `process_vm_readv`. A pipe always has room for one page.
fn copy_by_pipe(from: u64, piece: &mut [u8]) -> bool {
    let mut ends = [0; 2];
    // SAFETY: the kernel checks the source, and writes only within `ends` and `piece`.
    unsafe {
        if libc::pipe2(ends.as_mut_ptr(), libc::O_CLOEXEC | libc::O_NONBLOCK) != 0 {
            return false;
        }
        let whole = libc::write(ends[1], from as *const c_void, piece.len())
            == piece.len() as isize
            && libc::read(ends[0], piece.as_mut_ptr().cast(), piece.len()) == piece.len() as isize;
        libc::close(ends[0]);
        libc::close(ends[1]);
        whole
    }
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
        mapped::prepare();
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
        let mut copy = [0; 300];
        assert_eq!(peek(end - 200, &mut copy, true), 200);
        assert_eq!(copy[..200], [b'x'; 200]);
        for bad in [0, 1, end, u64::MAX, 1 << 63] {
            assert_eq!(peek(bad, &mut copy, false), 0);
            assert!(!copy_by_pipe(bad, &mut copy[..1]));
        }
        let mut three = [0; 3];
        assert!(copy_by_pipe(end - 3, &mut three));
        assert_eq!(&three, b"xxx");
    }
}
