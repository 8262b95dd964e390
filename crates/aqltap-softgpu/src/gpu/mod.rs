//! The packet processor: one thread that serves every queue of every GPU, and never blocks on one.
//!
//! Times are modelled. A packet's start time is when it became ready on its queue's timeline,
//! however late the thread gets to it. Its signal is completed once the real clock has passed its
//! modelled end.

mod blit;
mod checks;
mod doorbell;
mod elf;
mod kernel;
mod machine;
mod processor;
mod queue;
mod ring;
mod sdma;
mod signal;
#[cfg(test)]
mod tests;
mod timeline;
mod work;

pub use machine::{Machine, QueueRequest};
pub use processor::Processor;

use crate::memory::BadAddress;

/// A reason to stop the process: something that would fault or hang real hardware, or that the
/// software GPU does not model.
#[derive(Debug, PartialEq, Eq)]
enum Violation {
    /// A packet names memory or a signal that no longer exists. The runtime causes this itself,
    /// harmlessly, when it shuts down while queues still run.
    Dangling(String),
    Protocol(String),
}

/// Makes a function that turns a bad address into a violation, whose message says that the address
/// was the packet's `what`.
fn bad(what: &'static str) -> impl Fn(BadAddress) -> Violation {
    move |error| Violation::Dangling(format!("bad {what}: {error}"))
}
