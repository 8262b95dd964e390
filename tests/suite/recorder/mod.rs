//! Tests of the flight recorder: windows of time, turnover and snapshots.

mod snapshots;
mod turnover;
mod windows;
