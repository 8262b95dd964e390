//! Asking the kernel whether memory can be read.

use std::io;

/// The smallest size of a page. If one byte of a page is readable, then all of that page is.
pub const PAGE: usize = 4096;

/// Whether `address` is readable, by the cheapest system call that sandboxes allow. It is `None` if
/// one has refused even that. The call changes `errno`.
///
/// We call `rt_sigprocmask` with the address as its signal mask, and with an invalid operation.
/// Linux reads the mask first, and fails with `EFAULT` if it cannot. Only then does it look at the
/// operation and fail with `EINVAL`. So `EINVAL` means that the address is readable.
pub fn is_readable(address: usize) -> Option<bool> {
    const MASK: usize = size_of::<u64>();
    let (invalid, mask, no_result) = (-1, address & !(MASK - 1), 0_usize);
    // SAFETY: Linux checks the address before it reads from it, and the invalid operation means
    // that the call changes nothing.
    if unsafe { libc::syscall(libc::SYS_rt_sigprocmask, invalid, mask, no_result, MASK) } == 0 {
        // Only a null mask lets the call succeed.
        return Some(false);
    }
    match io::Error::last_os_error().raw_os_error() {
        Some(libc::EINVAL) => Some(true),
        Some(libc::EFAULT) => Some(false),
        _ => None,
    }
}
