//! The two queues between which a relay moves packets: the soft queue that the program writes to,
//! and the real queue that the GPU reads. This gives the relay their rings, indices and doorbell.

use std::ffi::c_void;
use std::slice;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use hsa_sys::{amd_queue_t, hsa_queue_t, hsa_signal_t};

use super::ring::{ProgramRing, RealRing, RingEntry};
use crate::hsa::tables::{next, saved, tool_at};
use crate::os::WrappingSlice;

/// The entries of a queue's ring.
///
/// # Safety
/// `queue` is live for as long as the result is used.
unsafe fn ring_of(queue: *const hsa_queue_t) -> WrappingSlice<&'static [RingEntry]> {
    // SAFETY: the caller promises that the queue is live. Its ring has `size` entries, and starts
    // on a page boundary, which is aligned enough for them.
    WrappingSlice::of(unsafe {
        slice::from_raw_parts((*queue).base_address.cast(), (*queue).size as usize)
    })
}

/// A queue's write index, in the queue's own memory.
///
/// # Safety
/// `queue` is one of the runtime's own objects, and is live for as long as the result is used.
#[inline(always)]
pub(super) unsafe fn write_index_of<'a>(queue: *mut hsa_queue_t) -> &'a AtomicU64 {
    // SAFETY: the handle of one of the runtime's own queues points to an `amd_queue_t`, which the
    // caller promises is live. Everyone accesses its write index atomically.
    unsafe { AtomicU64::from_ptr(&raw mut (*queue.cast::<amd_queue_t>()).write_dispatch_id) }
}

/// A queue's read index, in the queue's own memory.
///
/// # Safety
/// `queue` is one of the runtime's own objects, and is live for as long as the result is used.
pub(super) unsafe fn read_index_of<'a>(queue: *mut hsa_queue_t) -> &'a AtomicU64 {
    // SAFETY: the handle of one of the runtime's own queues points to an `amd_queue_t`, which the
    // caller promises is live. Everyone accesses its read index atomically.
    unsafe { AtomicU64::from_ptr(&raw mut (*queue.cast::<amd_queue_t>()).read_dispatch_id) }
}

/// The soft queue, which the program writes its packets to. We created it and no other tool stands
/// in front of it, so we access its indices directly in memory, as a GPU would.
pub(super) struct SoftQueue {
    entries: WrappingSlice<&'static [RingEntry]>,
    write: &'static AtomicU64,
    read: &'static AtomicU64,
}

impl SoftQueue {
    /// # Safety
    /// `queue` is a soft queue that outlives the result.
    pub(super) unsafe fn new(queue: *mut hsa_queue_t) -> Self {
        // SAFETY: a soft queue is one of the runtime's own objects, and the caller promises that it
        // outlives these references to its ring and indices.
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
        // Acquire: pairs with the store of the write index by a program that writes its packet
        // first and moves the index afterwards, so that we see that packet.
        self.write.load(Acquire)
    }

    #[inline(always)]
    fn set_read_index(&self, index: u64) {
        // Release: pairs with the load of the read index by which the program waits for room. We
        // have then finished with the entries below `index` before the program writes to them
        // again.
        self.read.store(index, Release);
    }
}

/// The real queue, which we submit packets to. It may in fact be the proxy of a tool that was
/// loaded before us, so in general its indices must be accessed through the runtime's table.
pub(super) struct RealQueue {
    queue: *const hsa_queue_t,
    entries: WrappingSlice<&'static [RingEntry]>,
    doorbell: hsa_signal_t,
    /// Whether other producers may submit to the queue too.
    shared: bool,
    /// The queue's write index in memory, which is faster to store to than through the table. It is
    /// `None` if the queue is shared, or if another tool has hooked the function that stores the
    /// index.
    own_index: Option<&'static AtomicU64>,
}

// SAFETY: the only raw pointer here is the queue's handle, which the runtime lets any thread use.
unsafe impl Send for RealQueue {}

impl RealQueue {
    /// # Safety
    /// `queue` outlives the result. Unless it is `shared`, nobody else submits to it.
    pub(super) unsafe fn new(queue: *const hsa_queue_t, shared: bool) -> Self {
        let store = saved().core.hsa_queue_store_write_index_relaxed_fn;
        let alone = !shared && store.is_some_and(|store| tool_at(store as *const c_void).is_none());
        // SAFETY: the caller promises that the queue outlives the result. We take its write index
        // only if no tool has hooked the stores to that, and the handle is then the runtime's own
        // object.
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
        // SAFETY: whoever made this `RealQueue` promised that the queue outlives it.
        unsafe { next!(core.hsa_queue_load_read_index_scacquire_fn(self.queue)) }
    }

    fn write_index(&self) -> u64 {
        // SAFETY: whoever made this `RealQueue` promised that the queue outlives it.
        unsafe { next!(core.hsa_queue_load_write_index_relaxed_fn(self.queue)) }
    }

    #[inline(always)]
    fn reserve(&self, from: u64, to: u64) -> bool {
        // Relaxed: moving the write index only reserves entries. Each packet is handed to the GPU
        // later, by the release-store of its header.
        if let Some(index) = self.own_index {
            index.store(to, Relaxed);
            return true;
        }
        // SAFETY: whoever made this `RealQueue` promised that the queue outlives it, and that
        // nobody else moves the write index unless the queue is shared.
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
        // SAFETY: the doorbell's signal lives as long as its queue, which outlives this
        // `RealQueue`.
        unsafe {
            next!(core.hsa_signal_store_screlease_fn(self.doorbell, last_index.cast_signed()))
        }
    }
}
