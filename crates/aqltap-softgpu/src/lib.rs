//! A software GPU under the unmodified ROCm runtime.
//!
//! Built with `--cfg=payload` as a `cdylib` and preloaded, this crate plays the kernel driver and
//! the GPU's packet processor inside the process. No GPU instruction runs: kernels take a modelled
//! time, and a few known ones have their effect. As an ordinary dependency it exports no C symbol
//! and offers only the [`log`] reader and the list of [`targets`].
//!
//! The layers, from the runtime down: `preload` (libc and libdrm entry points), `driver` (ioctls,
//! topology, events), `gpu` (queues and packets) and `memory` (what each GPU can reach).
//! It shares no packet, ring or signal code with aqltap, so that a mistake cannot cancel itself.

pub mod log;

mod clock;
mod config;
mod driver;
mod gpu;
mod memory;
mod packet;
mod preload;
mod report;

pub use config::COMPUTE_UNITS;

/// Takes a lock's guard even if a thread panicked while it held the lock.
fn unpoisoned<T>(result: std::sync::LockResult<T>) -> T {
    result.unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// The names that `AQLTAP_SOFTGPU_TARGET` accepts, the default first.
pub fn targets() -> impl Iterator<Item = &'static str> {
    config::TARGETS.iter().map(|target| target.name)
}
