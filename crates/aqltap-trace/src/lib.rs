//! The aqltap trace format: writer and reader.

pub mod slot;
