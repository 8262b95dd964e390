//! Reads the records of traces, and adds them up in bounded memory for the analyses to work on.

pub mod detail;
pub mod durations;
pub mod families;
pub mod flow;
pub mod frame;
pub mod grids;
pub mod groups;
pub mod history;
pub mod host;
pub mod idle;
pub mod machines;
pub mod memory;
pub mod names;
pub mod origins;
pub mod range_totals;
pub mod ranges;
pub mod rises;
pub mod series;
pub mod shared_gpu;
pub mod started;
pub mod steps;
pub mod survey;
pub mod timeline;
pub mod tools;
pub mod totals;
pub mod window;
