//! The C ABI. `include/aqltap.h` documents it, and its types are mirrored here field for field.
//!
//! The functions are exported only from the stock tool library, so that none leaks into a tool
//! built on this crate.

mod calls;
mod context;
pub(crate) mod describe;
mod gates;
mod guard;
pub(crate) mod interceptor;
mod launches;
pub(super) mod load;
mod queues;
mod records;
mod stops;
mod tables;
pub(crate) mod writer;

use std::ffi::{c_char, c_int};

pub(crate) use guard::Guard;

/// The version of the C ABI that this library provides. It must equal the header's
/// `AQLTAP_ABI_VERSION`.
const ABI_VERSION: u32 = 2;

/// The header's `aqltap_status_t`. It is an integer and not an enum, because a tool may hand us any
/// value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Status(c_int);

impl Status {
    pub(crate) const SUCCESS: Self = Self(0);
    pub(crate) const ERROR: Self = Self(1);
    pub(crate) const INVALID_ARGUMENT: Self = Self(2);
    pub(crate) const CONFIGURATION_LOCKED: Self = Self(3);
    pub(crate) const NOT_IN_CALLBACK: Self = Self(4);
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_status_string(status: Status) -> *const c_char {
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

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_now_ns() -> u64 {
    crate::now_ns()
}
