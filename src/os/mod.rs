//! What the library needs of the operating system: threads, locks, clocks, stderr, state that a
//! forked child starts afresh, and the dynamic linker's look-ups. Nothing here knows about GPUs.

mod atomic_ref;
pub(crate) mod environment;
pub(crate) mod foreign;
mod handle_map;
pub(crate) mod linker;
pub(crate) mod panics;
pub(crate) mod per_process;
pub(crate) mod reentry;
pub(crate) mod sanitizer;
pub(crate) mod stderr;
pub(crate) mod sync;
pub(crate) mod thread_stack;
mod time;
mod worker;
mod wrapping;

pub(crate) use aqltap_shim::{PAGE, keeping_errno, thread_id};
pub(crate) use aqltap_trace::os::{Unpoison, clock, threads};
pub(crate) use atomic_ref::AtomicRef;
pub(crate) use handle_map::{HandleMap, spread};
pub(crate) use per_process::{PerProcess, ProcessRef};
pub use time::now_ns;
pub(crate) use time::{Nanos, Span, poll_for};
pub(crate) use worker::Worker;
pub(crate) use wrapping::{WrappingSlice, prefetch};

/// The error for a bad argument of a tool's. Its kind crosses the link, and gives the C ABI's status.
pub(crate) fn invalid(text: impl Into<String>) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidInput, text.into())
}
