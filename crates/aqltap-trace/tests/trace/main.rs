//! Tests of the trace format, through the crate's public interface.

mod data;
mod round_trip;
