//! Call stacks: which line launched each kernel, copy and allocation.
//!
//! A stack is walked each time, and known again by a hash of its frames. Only a new one is stored.
//! Nothing here reads a symbol: the launcher or a reader does that.

mod binaries;
mod call_stack;
mod forks;
pub(crate) mod graphs;
mod python;
mod table;
mod unwind;

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::link::{self, Ask};
use crate::os::keeping_errno;
use crate::trace::{self, Origin};
pub use call_stack::CallStack;
use table::Table;

/// Gives a stack to all that is recorded from now on.
pub(crate) fn start() {
    if !Origin::has_stacks() {
        forks::hear_of_forks();
    }
    Origin::record_stacks();
}

/// Whether a tool has asked for stacks. Relaxed: it is set before any hook is installed.
static ARE_KEPT: AtomicBool = AtomicBool::new(false);

/// Has stacks recorded and kept in memory for tools, with or without a trace.
pub(crate) fn keep() {
    ARE_KEPT.store(true, Relaxed);
    if link::ask(Ask::KeepStacks).is_none() {
        start();
    }
}

fn are_kept() -> bool {
    ARE_KEPT.load(Relaxed)
}

/// The id of the calling thread's stack. It is 0 if stacks are off, or this one could not be kept.
#[inline]
pub(crate) fn here() -> u32 {
    if !Origin::has_stacks() {
        return 0;
    }
    match Origin::current().stack & !graphs::LAUNCHING {
        0 => walk(),
        of_the_call => of_the_call,
    }
}

/// The origin of the packets or the copy that the calling thread submits now, with its stack.
#[inline]
pub(crate) fn origin() -> Origin {
    let mut origin = Origin::current();
    if Origin::has_stacks() && origin.stack == 0 && (trace::is_capturing() || are_kept()) {
        origin.stack = walk();
    }
    origin
}

#[inline(never)]
fn walk() -> u32 {
    let start = unwind::Registers::here();
    let id = alone(|| Some(Table::of_this_process()?.id_of_stack(start)));
    id.unwrap_or(0)
}

/// Runs `work`, which takes this module's locks, and keeps `errno`. It does nothing in a signal
/// handler that has interrupted such work, since that would wait for ever.
#[inline]
fn alone<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    thread_local! {
        static IS_BUSY: Cell<bool> = const { Cell::new(false) };
    }
    if IS_BUSY.replace(true) {
        return None;
    }
    let mut result = None;
    keeping_errno(|| trace::contain("recording a stack", || result = work()));
    IS_BUSY.set(false);
    result
}
