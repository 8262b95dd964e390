//! The runtime's queues, as the two ends of a relay.

use std::ffi::c_void;
use std::slice;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use hsa_sys::{amd_queue_t, hsa_queue_t, hsa_signal_t};

use super::ring::{ProgramRing, RealRing, RingEntry};
use crate::hsa::tables::{next, saved, tool_at};
use crate::os::WrappingSlice;

/// # Safety
/// `queue` is live for as long as the result is used.
unsafe fn ring_of(queue: *const hsa_queue_t) -> WrappingSlice<&'static [RingEntry]> {
    // SAFETY: the caller's promise; a ring is `size` entries, aligned to a page.
    WrappingSlice::of(unsafe {
        slice::from_raw_parts((*queue).base_address.cast(), (*queue).size as usize)
    })
}

/// # Safety
/// `queue` is one of the runtime's own objects, and is live for as long as the result is used.
#[inline(always)]
pub(super) unsafe fn write_index_of<'a>(queue: *mut hsa_queue_t) -> &'a AtomicU64 {
    // SAFETY: such a handle points to an `amd_queue_t`, whose indices are accessed atomically.
    unsafe { AtomicU64::from_ptr(&raw mut (*queue.cast::<amd_queue_t>()).write_dispatch_id) }
}

/// # Safety
/// As for [`write_index_of`].
pub(super) unsafe fn read_index_of<'a>(queue: *mut hsa_queue_t) -> &'a AtomicU64 {
    // SAFETY: as there.
    unsafe { AtomicU64::from_ptr(&raw mut (*queue.cast::<amd_queue_t>()).read_dispatch_id) }
}

/// The soft queue. It is ours, so its indices are read in place, as a GPU would read them.
pub(super) struct SoftQueue {
    entries: WrappingSlice<&'static [RingEntry]>,
    write: &'static AtomicU64,
    read: &'static AtomicU64,
}

impl SoftQueue {
    /// # Safety
    /// `queue` is a soft queue that outlives the result.
    pub(super) unsafe fn new(queue: *mut hsa_queue_t) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            Self {
                entries: ring_of(queue),
                write: write_index_of(queue),
                read: read_index_of(queue),
            }
        }
    }
}

impl ProgramRing for SoftQueue {
    #[inline(always)]
    fn entries(&self) -> WrappingSlice<&[RingEntry]> {
        self.entries
    }

    #[inline(always)]
    fn write_index(&self) -> u64 {
        // Acquire: pairs with a producer that writes its packet first and the index after.
        self.write.load(Acquire)
    }

    #[inline(always)]
    fn set_read_index(&self, index: u64) {
        // Release: pairs with the load with which a producer waits for room.
        self.read.store(index, Release);
    }
}

/// The real queue. It may be another tool's proxy, so its indices go through the table.
pub(super) struct RealQueue {
    queue: *const hsa_queue_t,
    entries: WrappingSlice<&'static [RingEntry]>,
    doorbell: hsa_signal_t,
    shared: bool,
    /// The write index itself, if nobody else moves it or watches it move.
    own_index: Option<&'static AtomicU64>,
}

// SAFETY: any thread may use a queue's handle.
unsafe impl Send for RealQueue {}

impl RealQueue {
    /// # Safety
    /// `queue` outlives the result. Unless it is `shared`, nobody else submits to it.
    pub(super) unsafe fn new(queue: *const hsa_queue_t, shared: bool) -> Self {
        let store = saved().core.hsa_queue_store_write_index_relaxed_fn;
        let alone = !shared && store.is_some_and(|store| tool_at(store as *const c_void).is_none());
        // SAFETY: the caller's promise. With no tool in the way, the handle is the runtime's own.
        unsafe {
            Self {
                queue,
                entries: ring_of(queue),
                doorbell: (*queue).doorbell_signal,
                shared,
                own_index: alone.then(|| write_index_of(queue.cast_mut())),
            }
        }
    }
}

impl RealRing for RealQueue {
    #[inline(always)]
    fn entries(&self) -> WrappingSlice<&[RingEntry]> {
        self.entries
    }

    fn read_index(&self) -> u64 {
        // SAFETY: the queue is live; see `new`.
        unsafe { next!(core.hsa_queue_load_read_index_scacquire_fn(self.queue)) }
    }

    fn write_index(&self) -> u64 {
        // SAFETY: the queue is live; see `new`.
        unsafe { next!(core.hsa_queue_load_write_index_relaxed_fn(self.queue)) }
    }

    #[inline(always)]
    fn reserve(&self, from: u64, to: u64) -> bool {
        // Relaxed: the headers publish the packets, not the index.
        if let Some(index) = self.own_index {
            index.store(to, Relaxed);
            return true;
        }
        // SAFETY: the queue is live; see `new`.
        unsafe {
            if self.shared {
                return next!(core.hsa_queue_cas_write_index_relaxed_fn(self.queue, from, to))
                    == from;
            }
            next!(core.hsa_queue_store_write_index_relaxed_fn(self.queue, to));
        }
        true
    }

    #[inline(always)]
    fn ring_doorbell(&self, last_index: u64) {
        // SAFETY: the doorbell lives as long as its queue.
        unsafe {
            next!(core.hsa_signal_store_screlease_fn(self.doorbell, last_index.cast_signed()))
        }
    }
}
