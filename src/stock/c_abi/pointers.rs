//! Reading and writing through a C tool's pointers, any of which may be null.

use std::ffi::{CStr, c_char};
use std::{io, slice};

use crate::os::invalid;

/// # Safety
/// `start` is null, or points to `count` values that do not change meanwhile.
pub(super) unsafe fn input<'a, T>(start: *const T, count: usize) -> io::Result<&'a [T]> {
    match (start.is_null(), count) {
        (_, 0) => Ok(&[]),
        (true, _) => Err(invalid("a pointer is NULL")),
        // SAFETY: the caller promises that many values.
        _ => Ok(unsafe { slice::from_raw_parts(start, count) }),
    }
}

/// # Safety
/// `start` is null, or points to `count` values that nothing else uses meanwhile.
pub(super) unsafe fn output<'a, T>(start: *mut T, count: usize) -> io::Result<&'a mut [T]> {
    match (start.is_null(), count) {
        (_, 0) => Ok(&mut []),
        (true, _) => Err(invalid("a pointer is NULL")),
        // SAFETY: the caller promises that many values.
        _ => Ok(unsafe { slice::from_raw_parts_mut(start, count) }),
    }
}

/// # Safety
/// `start` is null, or a terminated string that does not change meanwhile.
pub(super) unsafe fn input_text<'a>(start: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller promises a terminated string, since the pointer is not null.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) })
}

/// Copies all of `bytes`, or nothing if they do not fit. The error then has the text `too_small`.
pub(super) fn copy_all(bytes: &[u8], into: &mut [u8], too_small: &str) -> io::Result<()> {
    let into = into
        .get_mut(..bytes.len())
        .ok_or_else(|| invalid(too_small))?;
    into.copy_from_slice(bytes);
    Ok(())
}

/// Copies `text` as `snprintf` would, but cuts no character in two. Returns its whole length.
pub(super) fn copy_text(text: &str, into: &mut [u8]) -> usize {
    if let Some(room) = into.len().checked_sub(1) {
        let length = text.floor_char_boundary(room);
        into[..length].copy_from_slice(&text.as_bytes()[..length]);
        into[length] = 0;
    }
    text.len()
}
