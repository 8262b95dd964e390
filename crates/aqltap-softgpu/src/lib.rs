//! A software GPU under the unmodified ROCm runtime.

pub mod log;
mod packet;
