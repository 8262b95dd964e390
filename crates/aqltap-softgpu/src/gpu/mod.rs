//! The packet processor: one thread that serves every queue of every GPU, and never blocks on one.
//!
//! Times are modelled. A packet starts when it was ready on its queue's timeline, however late the
//! thread gets to it, and its signal fires once the real clock has passed its end.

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

/// Something that hardware would not forgive, or that is not modelled.
#[derive(Debug, PartialEq, Eq)]
enum Violation {
    /// The packet names memory that is gone. The runtime does this itself, and gets away with it,
    /// when it shuts down under queues that are still running.
    Dangling(String),
    Protocol(String),
}

/// Says which of a packet's addresses was bad.
fn bad(what: &'static str) -> impl Fn(BadAddress) -> Violation {
    move |error| Violation::Dangling(format!("bad {what}: {error}"))
}
