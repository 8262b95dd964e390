//! Turns what was gathered from traces into results, which are plain data for the views to show.

pub mod diff;
pub mod explain;
pub mod idle;
pub mod live;
pub mod memory;
pub mod summary;
