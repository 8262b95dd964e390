//! Timing packets. The GPU stamps a packet's completion signal, so a timed packet needs one:
//!
//! | The packet has | We |
//! |---|---|
//! | no signal | attach a pooled one |
//! | a signal of value 1 that nothing else uses | borrow it: leave the packet alone, and copy the stamps before they go |
//! | a counted or shared signal | attach a pooled one, and inject a barrier that completes theirs |
//!
//! Either way the GPU completes the application's signal, never a thread of ours.
//!
//! A [`Timer`] does that in the doorbell, using a ticket for each packet. Its queue's `Lane` follows
//! the tickets in flight, and the [`Reaper`] polls the lanes, records what has finished and returns
//! the tickets.

mod borrow;
mod callbacks;
mod convert;
mod lane;
#[cfg(all(test, loom))]
mod loom_tests;
mod reaper;
pub(crate) mod signals;
mod ticket;
mod timer;

pub(crate) use reaper::Reaper;
pub(crate) use timer::Timer;
