//! Statistics and exports for aqltap traces. Everything streams: memory grows with the number of
//! kernels and processes, hardly with the number of records.

#![forbid(unsafe_code)]

mod busy;
pub mod diff;
mod durations;
pub mod explain;
pub mod export;
pub mod files;
pub mod html;
pub mod idle;
pub mod live;
mod machines;
mod names;
mod ranges;
pub mod summary;
mod table;
pub mod text;

pub use names::Naming;
