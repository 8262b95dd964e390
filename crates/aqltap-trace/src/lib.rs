//! The aqltap trace format: writer and reader.
