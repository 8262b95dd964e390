//! Shows each analysis as text for a terminal or a log file.

mod diff;
mod dispatch;
mod explain;
mod live;
mod memory;
mod summary;
mod table;

pub use live::FrameLine;
