//! The aqltap trace format: writer and reader.

pub mod build;
pub mod clock;
pub mod model;
pub mod names;
pub mod read;
pub mod slot;
