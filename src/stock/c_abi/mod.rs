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
mod pointers;
mod queues;
mod records;
mod status;
mod stops;
mod tables;
pub(crate) mod writer;

pub(crate) use guard::Guard;
pub(crate) use status::Status;

/// The version of the C ABI that this library provides. It must equal the header's
/// `AQLTAP_ABI_VERSION`.
const ABI_VERSION: u32 = 2;

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_now_ns() -> u64 {
    crate::now_ns()
}
