//! Limits on memory, compute units and GPU time.

mod compute_units;
mod memory;
mod options;
mod time;
