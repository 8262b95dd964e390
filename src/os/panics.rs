//! Catching a panic before it reaches the runtime, the C library or the program.

use std::any::Any;
use std::mem;
use std::panic::{self, AssertUnwindSafe};

use super::threads::uncancelled;

/// The payload of a panic that stands for a C++ exception. It holds the exception's message.
pub(crate) struct Thrown(pub String);

/// Runs `call`, and catches any panic in it. The error is a phrase such as `panicked (MESSAGE)`,
/// which a warning can put after the name of what was called.
///
/// The thread cannot be cancelled meanwhile, because a cancellation that meets a `catch_unwind`
/// aborts the process.
pub(crate) fn catch(call: impl FnOnce()) -> Result<(), String> {
    uncancelled(|| panic::catch_unwind(AssertUnwindSafe(call))).map_err(describe)
}

/// Runs `call` as [`catch`] does, but lets the thread be cancelled, which saves two calls. This is
/// for code that runs for each packet, and has no cancellation point.
#[inline(always)]
pub(crate) fn catch_quickly(call: impl FnOnce()) -> Result<(), String> {
    panic::catch_unwind(AssertUnwindSafe(call)).map_err(describe)
}

/// Turns the payload of a caught panic into a phrase for a warning: `panicked (MESSAGE)`, or `threw
/// an exception (MESSAGE)` if the panic stands for a C++ exception.
#[cold]
pub(crate) fn describe(panic: Box<dyn Any + Send>) -> String {
    let message = panic.downcast_ref::<String>().map(String::as_str);
    let message = message.or(panic.downcast_ref::<&str>().copied());
    let text = match panic.downcast_ref() {
        Some(Thrown(what)) => format!("threw an exception ({what})"),
        None => format!("panicked ({})", message.unwrap_or("no message")),
    };
    // The payload is leaked, because its destructor is the tool's code and could panic again.
    mem::forget(panic);
    text
}
