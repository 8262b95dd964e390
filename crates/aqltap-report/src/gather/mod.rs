//! Reads the records of traces, and adds them up in bounded memory for the analyses to work on.

pub mod durations;
pub mod history;
pub mod idle;
pub mod machines;
pub mod memory;
pub mod names;
pub mod ranges;
pub mod shared_gpu;
pub mod timeline;
pub mod totals;
