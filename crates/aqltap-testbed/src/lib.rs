//! Support for the end-to-end tests and the benchmarks. This crate finds the ROCm releases, builds
//! test programs, and runs them on the software GPU. `docs/testing.md` is the manual.
//!
//! Everything here panics on failure, with a message meant for whoever reads the test's output.

mod outside;
mod paths;
#[cfg(feature = "run")]
mod process;
#[cfg(feature = "run")]
mod program;
mod rocm;
#[cfg(feature = "run")]
mod run;

pub use outside::OutsideCrate;
pub use paths::{
    CLIENTS_ROCM, KERNEL_FLAGS, PYTHONS, clients_env, header_flags, in_ci, python_env,
    python_prefix, repository, unpacked,
};
#[cfg(feature = "run")]
pub use process::{Outcome, Running};
#[cfg(feature = "run")]
pub use program::Program;
pub use rocm::Rocm;
#[cfg(feature = "run")]
pub use run::{Backend, Run, Testbed};
