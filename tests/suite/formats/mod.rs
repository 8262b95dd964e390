//! Tests of the summary, the exports, and the command line that `aqltap run` shares with rocprofv3.

mod exports;
mod filters;
mod flags;
mod given_names;
mod hip_job;
mod input_files;
mod json;
mod launcher;
mod names;
mod options;
mod ranks;
pub mod readers;
mod rocpd;
mod shapes;
mod streams;
mod summary;
pub mod synthetic;
mod timelines;
