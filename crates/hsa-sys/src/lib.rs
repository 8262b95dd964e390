//! Types and API tables of the ROCm HSA runtime.
