//! Tests of the trace format, through the crate's public interface.

mod accounts;
mod child;
mod data;
mod deaths;
mod disk;
mod files;
mod hostile;
mod live;
mod round_trip;
mod sample;
mod size_limit;
mod turnover;
mod windows;
