//! Statistics and exports for aqltap traces. Everything streams: memory grows with the number of
//! kernels and processes, hardly with the number of records.

#![forbid(unsafe_code)]

pub mod busy;
pub mod diff;
pub mod durations;
pub mod explain;
pub mod export;
pub mod files;
pub mod html;
pub mod idle;
pub mod live;
pub mod machines;
pub mod names;
pub mod ranges;
pub mod summary;
pub mod table;
pub mod text;
