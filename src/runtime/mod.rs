//! Our side of the runtime's tool interface: its tables, our hooks in them, and the life cycle.

pub(crate) mod agents;
#[cfg(feature = "built-in")]
// Only the shared library has an allocator.
#[cfg_attr(not(payload), allow(dead_code))]
pub(crate) mod allocator;
pub(crate) mod cu_masks;
pub(crate) mod hooks;
pub(crate) mod kernels;
pub(crate) mod life;
pub(crate) mod loader;
pub(crate) mod log;
pub(crate) mod memory;
pub(crate) mod options;
pub(crate) mod origin;
pub(crate) mod per_process;
pub(crate) mod preload;
pub(crate) mod sanitizer;
pub(crate) mod session;
pub(crate) mod signal;
mod stderr;
pub(crate) mod tables;
pub(crate) mod worker;
