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

pub(crate) use aqltap_trace::os::{Unpoison, clock, threads};
pub(crate) use atomic_ref::AtomicRef;
pub(crate) use handle_map::{HandleMap, spread};
pub(crate) use per_process::{PerProcess, ProcessRef};
pub use time::now_ns;
pub(crate) use time::{Nanos, Span};
pub(crate) use worker::Worker;
pub(crate) use wrapping::{WrappingSlice, prefetch};

/// Runs `work` and then puts `errno` back, so that the program still finds the value that its own
/// last call left there.
#[inline]
pub(crate) fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: a thread's `errno` is valid for as long as the thread runs.
    let (errno, saved) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    let result = work();
    // SAFETY: this is the same thread, so its `errno` is still valid.
    unsafe { errno.write(saved) };
    result
}
