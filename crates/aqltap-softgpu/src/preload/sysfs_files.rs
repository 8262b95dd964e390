//! Replacements for the libc functions that open the topology's files as descriptors, or ask about
//! them. Python reads the topology in that way. All other calls are passed on to libc.
//!
//! Each function has the safety contract of the libc function that it replaces. On x86-64, those whose
//! names end in `64` are the same as those without.

use std::ffi::{c_char, c_int, c_uint};
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::fs::FileExt;

use super::interpose::{next, or_errno, text};
use crate::driver::{Driver, Errno, topology};

/// Opens a file in memory with the text of the topology's file at `path`.
fn file_at(path: &str) -> Result<File, Errno> {
    let contents = topology::file(Driver::get().config, path).ok_or(libc::ENOENT)?;
    // SAFETY: the name is a C string literal.
    let descriptor = unsafe { libc::memfd_create(c"topology".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(libc::EMFILE);
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    let file = unsafe { File::from_raw_fd(descriptor) };
    let written = file.write_all_at(contents.as_bytes(), 0);
    written.map(|()| file).map_err(|_| libc::EIO)
}

/// Does what `open` does, if `name` is in the topology.
pub(super) fn open_in_topology(name: &str) -> Option<c_int> {
    let file = file_at(topology::within(name)?);
    Some(or_errno(file.map(File::into_raw_fd), -1))
}

#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn open64(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
    // SAFETY: the caller passes its path as a C string. Its arguments go unchanged to the libc
    // function that it meant to call, which has this signature.
    unsafe {
        open_in_topology(text(path)).unwrap_or_else(|| {
            next!(
                c"open64" as unsafe extern "C" fn(*const c_char, c_int, ...) -> c_int,
                path,
                flags,
                mode
            )
        })
    }
}

/// It asks Linux itself, because `dlsym` finds `stat` only in a newer glibc, and `__xstat` only in an
/// older one.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn stat(path: *const c_char, status: *mut libc::stat) -> c_int {
    // SAFETY: the caller passes its path as a C string, and Linux checks the address of `status`.
    // Any other path is a literal, and the descriptor is open during the call.
    let result = unsafe {
        match topology::within(text(path)) {
            None => libc::syscall(libc::SYS_stat, path, status),
            Some(path) if topology::is_folder(Driver::get().config, path) => {
                libc::syscall(libc::SYS_stat, c"/".as_ptr(), status)
            }
            Some(path) => {
                let ask = |file: File| libc::syscall(libc::SYS_fstat, file.as_raw_fd(), status);
                or_errno(file_at(path).map(ask), -1)
            }
        }
    };
    result as c_int
}

#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn stat64(path: *const c_char, status: *mut libc::stat) -> c_int {
    // SAFETY: the two functions have one contract.
    unsafe { stat(path, status) }
}

/// What `stat` is called in programs that were built with a glibc before 2.33.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn __xstat(_: c_int, path: *const c_char, status: *mut libc::stat) -> c_int {
    // SAFETY: the two functions have one contract.
    unsafe { stat(path, status) }
}

#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn __xstat64(_: c_int, path: *const c_char, status: *mut libc::stat) -> c_int {
    // SAFETY: the two functions have one contract.
    unsafe { stat(path, status) }
}
