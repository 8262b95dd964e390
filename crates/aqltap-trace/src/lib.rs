//! The aqltap trace format, which `docs/trace-format.md` describes.
//!
//! - [`mod@write`] records a trace from inside the traced program.
//! - [`slot`] is the memory in which the tool library describes packets for [`mod@write`].
//! - [`read`] reads a trace into the plain data types of [`model`].
//! - [`fold`] completes the files of processes that died, from what they left in shared memory.
//! - [`launcher`] does that for all processes of a run as they end, and notes how they ended.
//! - [`account`] adds up who holds the memory, for the writer and for readers.
//! - [`totals`] adds up the dispatches, for the writer and for readers.
//! - [`build`] makes traces from plain data, and snapshots of other traces.
//! - [`job`] finds a process's rank in a parallel job.
//! - [`names`] turns symbols into the names that users see.
//! - [`os`] has the clocks and threads that the tool library and the command use too.

// Without symbols there is no launcher, and what only that uses is left over.
#![cfg_attr(not(feature = "symbols"), allow(dead_code))]

pub mod account;
pub mod build;
pub mod fold;
mod format;
pub mod job;
pub mod launcher;
pub mod model;
pub mod names;
pub mod os;
pub mod read;
mod segment;
pub mod slot;
#[cfg(feature = "symbols")]
mod symbols;
pub mod totals;
pub mod write;
