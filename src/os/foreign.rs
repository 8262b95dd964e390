//! Reading memory that may be unmapped, protected or a device's, with no risk of a signal.

use std::ptr;

/// Fills `into` from `address`, and returns whether all of it could be read.
///
/// The memory is named as the *local* side of `process_vm_writev`, which Linux reads as it reads any
/// buffer that a system call is given. It would have to pin the pages of the remote side, and it
/// refuses that for mappings of a GPU's driver.
pub(crate) fn read(address: u64, into: &mut [u8]) -> bool {
    let source = libc::iovec {
        iov_base: ptr::with_exposed_provenance_mut(address as usize),
        iov_len: into.len(),
    };
    let target = libc::iovec {
        iov_base: into.as_mut_ptr().cast(),
        iov_len: into.len(),
    };
    // The calling thread's id names this process even if its first thread has ended.
    let thread = super::thread_id().cast_signed();
    // SAFETY: Linux checks that the source is readable, and writes only within `into`.
    let copied = unsafe { libc::process_vm_writev(thread, &source, 1, &target, 1, 0) };
    copied == into.len() as isize
}
