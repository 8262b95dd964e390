//! A software GPU under the unmodified ROCm runtime.
