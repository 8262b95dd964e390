//! Tests of the summary, the exports, and the command line that `aqltap run` shares with rocprofv3.

mod exports;
mod filters;
mod flags;
mod hip_job;
mod json;
mod launcher;
mod names;
pub mod readers;
mod rocpd;
mod streams;
mod summary;
pub mod synthetic;
mod timelines;
