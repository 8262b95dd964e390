//! Reading and writing a signal's memory directly, as the GPU does.

use std::ptr;

use hsa_sys::{hsa_amd_signal_attribute_t, hsa_signal_t};

use super::tables::{check, next};
use crate::aql::Signal;
use crate::os::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::os::sync::atomic::{AtomicI64, AtomicU64};
use crate::os::{Span, sanitizer};

/// A reading of a GPU's clock. A signal that no packet has completed yet holds 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticks(pub u64);

/// The first fields of an `amd_signal_t`. A signal's handle is the address of that struct.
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
    /// `signal` is not destroyed while the result is in use.
    #[inline]
    pub(crate) unsafe fn of<'a>(signal: Signal) -> &'a Self {
        // SAFETY: a signal's handle is the address of its memory, which the caller promises stays
        // alive. We access only its atomic fields.
        unsafe { &*ptr::with_exposed_provenance(signal.handle() as usize) }
    }

    /// The handle of the signal that this memory belongs to.
    #[inline(always)]
    pub(crate) fn signal(&self) -> Signal {
        let address = ptr::from_ref(self).expose_provenance();
        Signal::new(address as u64).expect("a reference is never null")
    }

    #[inline]
    pub(crate) fn value(&self) -> i64 {
        // Acquire: pairs with the GPU's decrement of the value, which comes after it has written the
        // stamps. So whoever sees the decrement also sees the stamps.
        self.value.load(Acquire)
    }

    #[inline]
    pub(crate) fn stamps(&self) -> Span<Ticks> {
        // Relaxed: no other data is published through the stamps. A caller learns that they are new
        // either by acquiring the signal's value first, or by comparing them with the earlier
        // stamps.
        let end = Ticks(self.stamps[1].load(Relaxed));
        let start = Ticks(self.stamps[0].load(Relaxed));
        Span { start, end }
    }

    /// Sets the value of one of our own signals. Unlike a store through the runtime, this wakes no
    /// host thread that waits for the signal, but no host thread waits for ours.
    #[inline]
    pub(crate) fn set(&self, value: i64) {
        // Release: pairs with the GPU's read of a barrier's dependency, so that the packets behind
        // the barrier see what this thread wrote before.
        self.value.store(value, Release);
    }
}

impl From<Signal> for hsa_signal_t {
    fn from(signal: Signal) -> Self {
        Self {
            handle: signal.handle(),
        }
    }
}

/// Creates a signal of value 1 that raises no interrupt when it changes. A process has a limited
/// number of interrupt events, and such a signal leaves them all to the program.
pub(crate) fn create_gpu_only() -> Option<Signal> {
    let gpu_only = hsa_amd_signal_attribute_t::HSA_AMD_SIGNAL_AMD_GPU_ONLY.0;
    let mut signal = hsa_signal_t::default();
    // SAFETY: the list of consumers is empty, so it is not read, and `signal` takes the result.
    let status = sanitizer::ignoring_leaks(|| unsafe {
        next!(amd.hsa_amd_signal_create_fn(1, 0, ptr::null(), gpu_only.into(), &mut signal))
    });
    check(status).ok().and(Signal::new(signal.handle))
}

/// Gives one of our own signals back to the runtime.
///
/// # Safety
/// We created the signal, and neither a packet nor a thread will use it again.
pub(crate) unsafe fn destroy(signal: Signal) {
    // SAFETY: the caller promises that the signal is ours and no longer in use.
    unsafe { next!(core.hsa_signal_destroy_fn(signal.into())) };
}
