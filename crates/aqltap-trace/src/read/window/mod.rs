//! Reads only a span of time of a trace, without reading the rest.
//!
//! An [`Index`] finds the chunks that may hold the window. What the window inherits from before, its
//! [`Opening`], is worked out once. Each reading then passes over the other chunks, and a
//! [`Filter`] drops the records that lie outside.

mod ends;
mod filter;
mod index;
mod opening;

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::waypoints::Waypoints;
use crate::format::PerStream;
pub(super) use filter::{Filter, Passed};
pub use index::{Index, Narrowed};
use opening::Opening;

/// The records of a file that a reading looks at.
#[derive(Clone, Debug)]
pub(super) struct Part {
    /// For each stream, the number of the first record to read, and of the first not to.
    pub start: PerStream,
    pub end: PerStream,
    /// For the serial of the first of some adjoining chunks that are not needed, their end's offset.
    pub jumps: HashMap<u64, u64>,
    pub waypoints: Waypoints,
}

/// One trace's window, ready to be read.
#[derive(Debug)]
pub(super) struct Window {
    pub span: RangeInclusive<u64>,
    pub part: Part,
    opening: Opening,
    /// The id and the end of each of its ranges that closes after the markers that are read.
    pub closings: Vec<(u64, u64)>,
    /// How many dispatches it held when it was made.
    dispatches: u64,
    /// If the window begins among records that were overwritten, when those that are left begin.
    kept_from_ns: Option<u64>,
}

/// Whether any of the time from `start` to `end` lies in a window.
#[inline]
pub(super) fn overlaps(window: &RangeInclusive<u64>, (start, end): (u64, u64)) -> bool {
    start <= *window.end() && end >= *window.start()
}
