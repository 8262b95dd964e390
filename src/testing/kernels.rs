//! Made-up kernels for tests, which have a name and resources but no code.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use aqltap_trace::{make, model};

use crate::hsa::Kernel;
use crate::hsa::kernels::KernelMap;

/// The description of a kernel for a [`Rig`](super::Rig) to load.
#[derive(Clone, Debug)]
#[must_use]
pub struct FakeKernel(model::Kernel);

impl FakeKernel {
    /// A kernel with this mangled name, waves of 64, and no resources.
    pub fn new(name: &str) -> Self {
        Self(make!(model::Kernel {
            name: name.into(),
            wave_size: 64,
        }))
    }

    /// Sets its vector and scalar registers.
    pub fn registers(mut self, vgprs: u32, sgprs: u32) -> Self {
        (self.0.vgprs, self.0.sgprs) = (vgprs, sgprs);
        self
    }

    /// Sets its static LDS.
    pub fn static_lds_bytes(mut self, bytes: u32) -> Self {
        self.0.static_lds = bytes;
        self
    }

    /// Sets its static scratch memory.
    pub fn static_scratch_bytes(mut self, bytes: u32) -> Self {
        self.0.static_scratch = bytes;
        self
    }

    pub(super) fn register(self) -> &'static Kernel {
        Kernel::register(make!(model::Kernel {
            address: fresh_address(),
            ..self.0
        }))
    }
}

impl From<&str> for FakeKernel {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

/// The kernels that rigs have loaded. All rigs of a process share it, so no address is used twice.
pub(super) static LOADED: KernelMap = KernelMap::new();

/// A made-up device address that has not been handed out before, for a kernel or a code object.
pub(super) fn fresh_address() -> u64 {
    const FIRST: u64 = 0x7000_0000_0000;
    const SPACING: u64 = 256;
    static NEXT: AtomicU64 = AtomicU64::new(FIRST);
    // Relaxed: the counter only has to give each caller a different address.
    NEXT.fetch_add(SPACING, Relaxed)
}
