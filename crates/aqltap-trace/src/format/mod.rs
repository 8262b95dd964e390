//! The bytes of a trace file. Each kind of record has its encoder and decoder side by side.
#![forbid(unsafe_code)]

pub mod bytes;
pub mod checkpoint;
pub mod chunk;
pub mod definition;
pub mod dispatch;
pub mod event;
mod fault;
pub mod file;
pub mod header;
pub mod kept;
pub mod record;
pub mod stacks;
mod tool_use;
mod totals;
pub mod waypoint;

/// The numbers of the streams. A stream is a sequence of records of one sort, which are numbered
/// from 0. Records that were lost keep their numbers, so readers can count them.
pub mod stream {
    pub const DEFINITIONS: usize = 0;
    pub const MARKERS: usize = 1;
    pub const COPIES: usize = 2;
    pub const BARRIERS: usize = 3;
    pub const DISPATCHES: usize = 4;
    /// Lists the packets in flight that did not fit in a checkpoint. Each of its chunks has that
    /// checkpoint's number in place of the number of its first record.
    pub const IN_FLIGHT: usize = 5;
    /// Under a size limit, holds definitions that have been written again, each with its number in
    /// [`DEFINITIONS`]. Its own records are not numbered.
    pub const DEFINITION_COPIES: usize = 6;
    /// Allocations, frees and inventories.
    pub const MEMORY: usize = 7;
    /// The streams of API calls. There are many, so that many threads can record calls at once.
    pub const CALLS: std::ops::Range<usize> = 32..64;
    /// How many streams a checkpoint counts.
    pub const COUNT: usize = 64;
    /// Holds the [waypoints](super::waypoint). A reader skips the streams above it.
    pub const WAYPOINTS: usize = 64;

    /// Whether a stream's records are counted, and a gap in their numbers means that some are missing.
    pub fn is_numbered(stream: usize) -> bool {
        stream < COUNT && !matches!(stream, IN_FLIGHT | DEFINITION_COPIES)
    }

    pub fn holds_definitions(stream: usize) -> bool {
        matches!(stream, DEFINITIONS | DEFINITION_COPIES)
    }
}

/// An array with one number, such as a count of records, for each stream.
pub type PerStream = [u64; stream::COUNT];
