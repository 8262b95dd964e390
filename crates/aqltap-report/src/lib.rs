//! Statistics and exports for aqltap traces. Records are never all held in memory, so memory grows
//! with the number of kernels and processes, and hardly with the number of records.
//!
//! The source has three layers, each of which uses only those before it:
//!
//! 1. `gather` reads records, perhaps only those of a [`window`], and adds them up.
//! 2. `analyses` turn what was gathered into results: [`summary`] with its [`findings`], [`steps`],
//!    [`ranks`], [`idle`] time and [`memory`], and [`groups`], [`diff`], [`explain`], [`live`],
//!    [`metrics`] and [`triggers`].
//! 3. `views` show results or records: as text for a terminal, as [`html`], or as an [`export`].

#![forbid(unsafe_code)]

mod analyses;
pub mod files;
mod gather;
pub mod text;
mod views;

pub use analyses::{
    diff, explain, findings, groups, idle, live, memory, metrics, ranks, steps, summary, triggers,
};
pub use gather::{names::Naming, window};
pub use views::terminal::{FrameLine, SUMMARY_DOMAINS, Section, SummaryStyle};
pub use views::{export, html};
