//! The bytes of a trace file. Each kind of record has its encoder and decoder side by side.
#![forbid(unsafe_code)]

pub mod bytes;
pub mod checkpoint;
pub mod chunk;
pub mod definition;
pub mod dispatch;
pub mod event;
pub mod file;
pub mod header;
pub mod record;

/// The streams. A stream's records are numbered from 0, the lost ones included.
pub mod stream {
    pub const DEFINITIONS: usize = 0;
    pub const MARKERS: usize = 1;
    pub const COPIES: usize = 2;
    pub const BARRIERS: usize = 3;
    pub const DISPATCHES: usize = 4;
    /// The packets that did not fit in a checkpoint. Its chunks bear that checkpoint's number.
    pub const IN_FLIGHT: usize = 5;
    /// API calls, from many threads at once.
    pub const CALLS: std::ops::Range<usize> = 32..64;
    /// A reader skips streams from this one up.
    pub const COUNT: usize = 64;
}

/// A number for each stream.
pub type PerStream = [u64; stream::COUNT];
