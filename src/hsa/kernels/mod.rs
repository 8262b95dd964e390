//! Finding out which kernel a dispatch runs, from the `kernel_object` address in its packet.

mod descriptor;
mod image;
mod kernel;
mod recent;
mod symbols;

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use aqltap_trace::{make, model};

pub(crate) use image::Files;
pub use kernel::{CodeObject, Kernel};
pub(crate) use recent::{Found, RecentKernels};
pub(crate) use symbols::{LOADER_MAJOR_VERSION, kernels_of, last_loaded};

use crate::os::{AtomicRef, HandleMap};

/// The kernels that are loaded, by the address that their dispatches carry. Reading takes no lock.
pub(crate) struct KernelMap {
    by_address: HandleMap<AtomicRef<Kernel>, BUCKETS>,
    /// Twice the number of times that code has been loaded or unloaded.
    changes: AtomicU32,
}

/// The map of kernels has many buckets, because libraries load thousands of kernels.
const BUCKETS: usize = 65536;

impl KernelMap {
    pub(crate) const fn new() -> Self {
        Self {
            by_address: HandleMap::new(),
            changes: AtomicU32::new(0),
        }
    }

    /// An odd number that changes whenever an address may have got another kernel.
    #[inline(always)]
    fn version(&self) -> u32 {
        // Acquire: pairs with the addition in `changed`, so that a later look-up sees that change.
        self.changes.load(Acquire) | 1
    }

    fn changed(&self) {
        // Release: pairs with the load in `version`.
        self.changes.fetch_add(2, Release);
    }

    /// The kernel that is at `address` now. The runtime reuses the addresses of unloaded code, so
    /// ask when a packet is submitted, and not when it finishes.
    #[inline]
    pub(crate) fn at(&self, address: u64) -> &'static Kernel {
        let known = self.by_address.get(address).and_then(AtomicRef::get);
        known.unwrap_or_else(|| self.unknown(address))
    }

    /// Makes up a kernel for code that we did not see being loaded, and names it after its address.
    #[cold]
    fn unknown(&self, address: u64) -> &'static Kernel {
        let name = format!("<unknown kernel at {address:#x}>").into_bytes();
        let kernel = Kernel::register(make!(model::Kernel { name, address }));
        self.by_address.entry(address).get_or_set(kernel)
    }

    /// Whether `kernel` is still loaded.
    pub(crate) fn has(&self, kernel: &Kernel) -> bool {
        let known = self
            .by_address
            .get(kernel.address())
            .and_then(AtomicRef::get);
        known.is_some_and(|known| known.id() == kernel.id())
    }

    /// The loaded kernel that has this id. It searches all of them.
    pub(crate) fn with_id(&self, id: u32) -> Option<&'static Kernel> {
        let mut loaded = self.by_address.values().filter_map(AtomicRef::get);
        loaded.find(|kernel| kernel.id() == id)
    }

    pub(crate) fn add(&self, code: &CodeObject) {
        for &kernel in &code.kernels {
            self.by_address
                .entry(kernel.address())
                .replace(Some(kernel));
        }
        self.changed();
    }

    pub(crate) fn remove(&self, code: &CodeObject) {
        for kernel in &code.kernels {
            self.by_address.entry(kernel.address()).replace(None);
            kernel.unloaded();
        }
        self.changed();
    }
}
