//! Timing packets and copies.
//!
//! The GPU writes a packet's start and end into the packet's completion signal. We call those two
//! readings of its clock the *stamps*. So a packet can be timed only if it has a signal:
//!
//! | The packet has | We |
//! |---|---|
//! | no signal | attach one of our own |
//! | a signal of value 1 that nothing else uses | borrow it: leave the packet alone, and copy the stamps before they are overwritten |
//! | any other signal, and the barrier bit | attach one of our own, and inject a barrier that completes the program's |
//! | any other signal, and no barrier bit | leave it alone, because a barrier would hold back the packets that it lets overlap. It is timed only if the signal can be borrowed after all, by one packet at a time |
//!
//! In each case it is the GPU that completes the program's signal, never a thread of ours.
//!
//! A queue's [`Timer`] does that in the doorbell. It uses up one *ticket* for each packet: a slot to
//! describe the packet in, and a signal to attach. The [`Reaper`] polls the tickets in flight from a
//! thread of its own, records the packets that have finished, and gives their tickets back.

mod borrow;
mod completions;
mod convert;
pub(crate) mod copies;
mod gates;
#[cfg(all(test, loom))]
mod loom_tests;
mod patience;
mod queue_tickets;
mod reaper;
mod running;
mod sharers;
pub(crate) mod signals;
mod stops;
mod ticket;
mod timer;

pub(crate) use reaper::Reaper;
pub(crate) use running::Running;
pub(crate) use timer::Timer;
