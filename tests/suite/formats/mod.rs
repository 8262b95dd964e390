//! The summary, the exports, and rocprofv3's command line.

mod exports;
mod filters;
mod flags;
mod launcher;
pub mod made;
mod readers;
mod summary;
