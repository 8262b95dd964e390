//! Shows each analysis as text for a terminal or a log file.

mod conclusions;
mod diff;
mod dispatch;
mod domains;
mod explain;
mod groups;
mod live;
mod memory;
mod remarks;
mod sections;
mod summary;
mod table;
mod tools;

pub use domains::SUMMARY_DOMAINS;
pub use live::FrameLine;
pub use sections::Section;
pub use summary::SummaryStyle;
