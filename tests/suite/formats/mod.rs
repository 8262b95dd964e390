//! Tests of the summary, the exports, and the command line that `aqltap run` shares with rocprofv3.

mod exports;
mod filters;
mod flags;
mod launcher;
mod names;
pub mod readers;
mod streams;
mod summary;
pub mod synthetic;
