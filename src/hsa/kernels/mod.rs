//! Finding out which kernel a dispatch runs, from the `kernel_object` address in its packet.

mod descriptor;
mod image;
mod kernel;
mod symbols;

use aqltap_trace::{make, model};

pub(crate) use image::Files;
pub use kernel::{CodeObject, Kernel};
pub(crate) use symbols::{kernels_of, last_loaded};

use crate::os::{AtomicRef, HandleMap};

/// The kernels that are loaded, by the address that their dispatches carry. Reading takes no lock.
pub(crate) struct KernelMap(HandleMap<AtomicRef<Kernel>, BUCKETS>);

/// The map of kernels has many buckets, because libraries load thousands of kernels and every
/// dispatch looks one up.
const BUCKETS: usize = 65536;

impl KernelMap {
    pub(crate) const fn new() -> Self {
        Self(HandleMap::new())
    }

    /// The kernel that is at `address` now. The runtime reuses the addresses of unloaded code, so
    /// ask when a packet is submitted, and not when it finishes.
    #[inline]
    pub(crate) fn at(&self, address: u64) -> &'static Kernel {
        let known = self.0.get(address).and_then(AtomicRef::get);
        known.unwrap_or_else(|| self.unknown(address))
    }

    /// Makes up a kernel for code that we did not see being loaded, and names it after its address.
    #[cold]
    fn unknown(&self, address: u64) -> &'static Kernel {
        let name = format!("<unknown kernel at {address:#x}>").into_bytes();
        let kernel = Kernel::register(make!(model::Kernel { name, address }));
        self.0.entry(address).get_or_set(kernel)
    }

    /// Whether `kernel` is still loaded.
    pub(crate) fn has(&self, kernel: &Kernel) -> bool {
        let known = self.0.get(kernel.address()).and_then(AtomicRef::get);
        known.is_some_and(|known| known.id() == kernel.id())
    }

    /// The loaded kernel that has this id. It searches all of them.
    pub(crate) fn with_id(&self, id: u32) -> Option<&'static Kernel> {
        let mut loaded = self.0.values().filter_map(AtomicRef::get);
        loaded.find(|kernel| kernel.id() == id)
    }

    pub(crate) fn add(&self, code: &CodeObject) {
        for &kernel in &code.kernels {
            self.0.entry(kernel.address()).replace(Some(kernel));
        }
    }

    pub(crate) fn remove(&self, code: &CodeObject) {
        for kernel in &code.kernels {
            self.0.entry(kernel.address()).replace(None);
            kernel.unloaded();
        }
    }
}
