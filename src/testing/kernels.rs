//! Kernels with no code.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use aqltap_trace::make;
use aqltap_trace::model;

use crate::Kernel;
use crate::sync::Unpoison;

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
        let kernel = Kernel::register(make!(model::Kernel {
            address: fresh_address(),
            ..self.0
        }));
        LOADED.lock().unpoison().insert(kernel.address(), kernel);
        kernel
    }
}

impl From<&str> for FakeKernel {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

/// By address. All rigs of a process share it, so no address is used twice.
static LOADED: Mutex<BTreeMap<u64, &Kernel>> = Mutex::new(BTreeMap::new());

pub(super) fn fresh_address() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0x7000_0000_0000);
    // Relaxed: the addresses need only differ.
    NEXT.fetch_add(256, Relaxed)
}

pub(super) fn forget(kernel: &Kernel) {
    LOADED.lock().unpoison().remove(&kernel.address());
}

/// Names a `kernel_object` as a real run would, known or not.
pub(super) fn at(address: u64) -> &'static Kernel {
    let known = LOADED.lock().unpoison().get(&address).copied();
    known.unwrap_or_else(|| crate::runtime::kernels::at(address))
}
