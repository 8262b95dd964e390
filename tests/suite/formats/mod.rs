//! The summary, the exports, and rocprofv3's command line.

mod exports;
mod flags;
mod launcher;
mod made;
mod readers;
mod summary;
