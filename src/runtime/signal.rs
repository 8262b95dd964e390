//! Direct access to a signal's memory, as the GPU has it.

use hsa_sys::{hsa_amd_signal_attribute_t, hsa_signal_t};

use super::tables::{check, next};
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicI64, AtomicU64};

/// The start of an `amd_signal_t`, whose address a signal's handle is.
#[derive(Debug, Default)]
#[repr(C)]
pub(crate) struct SignalMemory {
    _kind: u64,
    pub value: AtomicI64,
    _event: [u64; 2],
    /// The GPU's clock when the last packet that completed this signal started and ended.
    pub stamps: [AtomicU64; 2],
}

#[cfg(not(loom))]
const _: () = assert!(
    std::mem::offset_of!(SignalMemory, stamps)
        == std::mem::offset_of!(hsa_sys::amd_signal_t, start_ts)
);

impl SignalMemory {
    /// # Safety
    /// `handle` names a signal that is not destroyed while the result is in use.
    #[inline]
    pub(crate) unsafe fn of<'a>(handle: u64) -> &'a Self {
        // SAFETY: the handle is the address of a live signal, whose changing fields are atomic.
        unsafe { &*std::ptr::with_exposed_provenance(handle as usize) }
    }

    #[inline]
    pub(crate) fn value(&self) -> i64 {
        // Acquire: pairs with the GPU's decrement, which follows its writing of the stamps.
        self.value.load(Acquire)
    }

    #[inline]
    pub(crate) fn ticks(&self) -> [u64; 2] {
        // Relaxed: callers first learn that the packet is done, through `value` or otherwise.
        let end = self.stamps[1].load(Relaxed);
        [self.stamps[0].load(Relaxed), end]
    }

    /// Sets a signal of ours that no host thread waits on.
    #[inline]
    pub(crate) fn set(&self, value: i64) {
        // Release: pairs with the GPU's read of a dependency, so that it sees what led to this.
        self.value.store(value, Release);
    }
}

/// Creates a signal of value 1 that raises no interrupt, and so takes none of the process's
/// limited events from the application.
pub(crate) fn create_gpu_only() -> Option<u64> {
    let gpu_only = hsa_amd_signal_attribute_t::HSA_AMD_SIGNAL_AMD_GPU_ONLY
        .0
        .into();
    let mut signal = hsa_signal_t::default();
    // SAFETY: there are no consumers to read, and `signal` takes the result.
    let status = super::sanitizer::unwatched(|| unsafe {
        next!(amd.hsa_amd_signal_create_fn(1, 0, std::ptr::null(), gpu_only, &mut signal))
    });
    check(status).ok().map(|()| signal.handle)
}

/// # Safety
/// The signal is ours, and neither a packet nor a thread will use it again.
pub(crate) unsafe fn destroy(handle: u64) {
    // SAFETY: the caller's promise.
    unsafe { next!(core.hsa_signal_destroy_fn(hsa_signal_t { handle })) };
}
