//! How a function of the C ABI tells a tool that it has failed, and why.

use std::cell::RefCell;
use std::ffi::{c_char, c_int};
use std::io;

use super::pointers::copy_text;

/// The header's `aqltap_status_t`. It is an integer and not an enum, because a tool may hand us any
/// value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Status(pub(super) c_int);

impl Status {
    pub(crate) const SUCCESS: Self = Self(0);
    pub(crate) const ERROR: Self = Self(1);
    pub(crate) const INVALID_ARGUMENT: Self = Self(2);
    pub(crate) const CONFIGURATION_LOCKED: Self = Self(3);
    pub(crate) const NOT_IN_CALLBACK: Self = Self(4);
}

#[cfg_attr(payload, unsafe(no_mangle))]
pub(super) extern "C" fn aqltap_status_string(status: Status) -> *const c_char {
    let text = match status {
        Status::SUCCESS => c"success",
        Status::ERROR => c"error",
        Status::INVALID_ARGUMENT => c"invalid argument",
        Status::CONFIGURATION_LOCKED => c"configuration locked",
        Status::NOT_IN_CALLBACK => c"not in a submit callback",
        _ => c"unknown status",
    };
    text.as_ptr()
}

thread_local! {
    /// Why the thread's last call failed, in bytes that need no destructor.
    static LAST_ERROR: RefCell<[u8; 512]> = const { RefCell::new([0; _]) };
}

/// The status for a result, whose error is kept for `aqltap_last_error`.
pub(super) fn status_of(result: io::Result<()>) -> Status {
    let Err(error) = result else {
        return Status::SUCCESS;
    };
    LAST_ERROR.with_borrow_mut(|last| copy_text(&error.to_string(), last));
    match error.kind() {
        io::ErrorKind::InvalidInput => Status::INVALID_ARGUMENT,
        _ => Status::ERROR,
    }
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_last_error() -> *const c_char {
    LAST_ERROR.with(|last| last.as_ptr().cast_const().cast())
}
