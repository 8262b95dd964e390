//! The HSA runtime as the layers above use it: its tables of functions, and its agents, signals,
//! kernels, memory and queues.

pub(crate) mod agents;
pub(crate) mod buffers;
mod clock;
pub(crate) mod device;
mod fake_queue;
pub(crate) mod kernels;
pub(crate) mod memory;
pub(crate) mod queue;
mod release;
mod runtime;
pub(crate) mod signal;
pub(crate) mod tables;
mod topology;

pub use agents::Gpu;
pub use device::{Buffer, Memory};
pub use kernels::{CodeObject, Kernel};
pub use queue::{Priority, Queue};
pub(crate) use release::Release;
pub(crate) use runtime::Runtime;
