//! The aqltap trace format, which `docs/trace-format.md` describes.
//!
//! - [`mod@write`] runs inside the traced process, and [`slot`] is what it shares with the tracer.
//! - [`read`] gives back what [`model`] describes.
//! - [`fold`] tidies up after processes that died.
//! - [`build`] makes traces from plain data.

pub mod build;
pub mod fold;
mod format;
mod host;
pub mod job;
pub mod model;
pub mod names;
pub mod os;
pub mod read;
mod segment;
pub mod slot;
pub mod write;
