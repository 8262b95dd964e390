//! Turns what was gathered from traces into results, which are plain data for the views to show.

pub mod diff;
pub mod explain;
pub mod findings;
pub mod groups;
pub mod idle;
pub mod live;
mod losses;
pub mod memory;
pub mod metrics;
pub mod ranks;
pub mod steps;
pub mod summary;
pub mod triggers;
mod words;
