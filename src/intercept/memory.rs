//! Device memory, as the program takes it and asks about it.

use crate::hsa::{Gpu, buffers};

/// A piece of one GPU's memory. See [`Interceptor::on_allocating`](crate::Interceptor::on_allocating).
#[derive(Clone, Debug)]
pub struct Allocation {
    pub(crate) gpu: Gpu,
    pub(crate) bytes: u64,
    pub(crate) refused: bool,
    /// Whether the memory ledger counts it as in use before it is made.
    pub(crate) is_reserved: bool,
}

impl Allocation {
    pub(crate) fn new(gpu: Gpu, bytes: u64) -> Self {
        Self {
            gpu,
            bytes,
            refused: false,
            is_reserved: false,
        }
    }

    /// Has the memory ledger count it as in use from now on, so that other threads find less room.
    pub(crate) fn reserve(&mut self) {
        let node = self.gpu.0.about.logical_node;
        self.is_reserved = buffers::with(|it| it.accounts.reserve(node, self.bytes)).is_some();
    }

    /// The GPU whose memory it is.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// The size asked for, rounded up to the pool's granule.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Fails it with `HSA_STATUS_ERROR_OUT_OF_RESOURCES`, as a full GPU would.
    pub fn refuse(&mut self) {
        self.refused = true;
    }
}

/// A question about a GPU's memory. The answer is the least of the runtime's own and the caps.
#[derive(Debug)]
pub struct MemoryQuery {
    pub(crate) gpu: Gpu,
    pub(crate) total: u64,
    pub(crate) free: u64,
}

impl MemoryQuery {
    /// The GPU that it is about.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// Caps the size of each of the GPU's pools, and of the largest allocation.
    pub fn cap_total(&mut self, bytes: u64) {
        self.total = self.total.min(bytes);
    }

    /// Caps the memory that is said to be available.
    pub fn cap_free(&mut self, bytes: u64) {
        self.free = self.free.min(bytes);
    }
}
