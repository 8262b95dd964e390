//! The two queues between which a relay moves packets: the soft queue that the program writes to,
//! and the real queue that the GPU reads. This gives the relay their rings, indices and doorbells.

use std::ffi::c_void;
use std::slice;

use hsa_sys::{amd_queue_t, amd_signal_kind_t, amd_signal_t, hsa_queue_t, hsa_signal_t};

use super::program::{NOT_RUNG, QueueMemory};
use super::ring::{RealRing, RingEntry};
use crate::hsa::Gpu;
use crate::hsa::tables::{next, saved, tool_at};
use crate::os::WrappingSlice;
use crate::os::sync::atomic::AtomicU64;
use crate::os::sync::atomic::Ordering::{Acquire, Relaxed};

/// How many packets the real ring should hold behind a program's ring of `asked` packets.
///
/// With twice the room, everything in the program's ring fits even if each packet gets a barrier.
/// A size that the runtime would refuse or change stays as it is, so that it does the same with us.
pub(crate) fn real_ring_size(gpu: &Gpu, asked: u32) -> u32 {
    /// A small ring gets this much, which leaves room for what interceptors insert.
    const AT_LEAST: u32 = 4096;
    match gpu.queue_sizes() {
        Some(sizes) if asked.is_power_of_two() && sizes.contains(&asked) => {
            asked.saturating_mul(2).max(AT_LEAST).min(*sizes.end())
        }
        _ => asked,
    }
}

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

/// A queue's write index and read index, in the queue's own memory.
///
/// # Safety
/// `queue` is one of the runtime's own objects, and is live for as long as the result is used.
unsafe fn indices_of(queue: *const hsa_queue_t) -> [&'static AtomicU64; 2] {
    let queue = queue.cast::<amd_queue_t>();
    // SAFETY: the handle of one of the runtime's own queues points to an `amd_queue_t`, which the
    // caller promises is live. Everyone accesses its indices atomically.
    unsafe {
        [
            &raw const (*queue).write_dispatch_id,
            &raw const (*queue).read_dispatch_id,
        ]
        .map(|index| &*index.cast())
    }
}

/// Makes the doorbell signal of the soft queue `queue` look like a GPU's, and returns the queue's
/// memory. We made the queue and no other tool stands behind it, so we use that memory directly.
///
/// A GPU's doorbell signal has a kind of its own, names its queue, and holds the address of a
/// register in place of a value. Ours holds the address of its own start stamp. No packet completes
/// a doorbell, so that word is spare, and kernels can write to it.
///
/// # Safety
/// `queue` is a soft queue with a signal of ours for its doorbell. Nobody else uses either yet, and
/// both are live for as long as the result is used.
pub(super) unsafe fn prepare_soft_queue(queue: *mut hsa_queue_t) -> QueueMemory {
    // SAFETY: a signal's handle is the address of its `amd_signal_t`, and the caller promises that
    // the signal and the queue are live and ours alone.
    unsafe {
        let signal = (*queue).doorbell_signal.handle as *mut amd_signal_t;
        let register = &raw mut (*signal).start_ts;
        *register = NOT_RUNG;
        (*signal).kind = amd_signal_kind_t::AMD_SIGNAL_KIND_DOORBELL.0.into();
        (*signal).__bindgen_anon_1.hardware_doorbell_ptr = register;
        (*signal).__bindgen_anon_2.queue_ptr = queue.cast();
        let [write, read] = indices_of(queue);
        QueueMemory {
            entries: ring_of(queue),
            write,
            read,
            doorbell: &*register.cast(),
        }
    }
}

/// The real queue, which we submit packets to. It may in fact be the proxy of a tool that was
/// loaded before us, so in general its indices must be accessed through the runtime's table.
#[derive(Clone)]
pub(crate) struct RealQueue {
    queue: *const hsa_queue_t,
    entries: WrappingSlice<&'static [RingEntry]>,
    doorbell: hsa_signal_t,
    /// Whether other producers may submit to the queue too.
    shared: bool,
    /// The queue's write index and read index in memory, which are quicker to reach there than
    /// through the table. It is `None` if the queue is shared, or if another tool has hooked the
    /// function that stores the one or loads the other.
    indices: Option<[&'static AtomicU64; 2]>,
}

// SAFETY: the only raw pointer here is the queue's handle, which the runtime lets any thread use.
unsafe impl Send for RealQueue {}
// SAFETY: the runtime lets several threads use the handle at once, too.
unsafe impl Sync for RealQueue {}

impl RealQueue {
    /// # Safety
    /// `queue` outlives the result. Unless it is `shared`, nobody else submits to it.
    pub(super) unsafe fn new(queue: *const hsa_queue_t, shared: bool) -> Self {
        let core = &saved().core;
        let functions = [
            core.hsa_queue_store_write_index_relaxed_fn
                .map(|store| store as *const c_void),
            core.hsa_queue_load_read_index_scacquire_fn
                .map(|load| load as *const c_void),
        ];
        let alone = !shared
            && functions
                .into_iter()
                .flatten()
                .all(|function| tool_at(function).is_none());
        // SAFETY: the caller promises that the queue outlives the result. We take its indices only
        // if no tool has hooked the access to them, and the handle is then the runtime's own object.
        unsafe {
            Self {
                queue,
                entries: ring_of(queue),
                doorbell: (*queue).doorbell_signal,
                shared,
                indices: alone.then(|| indices_of(queue)),
            }
        }
    }
}

impl RealRing for RealQueue {
    #[inline(always)]
    fn entries(&self) -> WrappingSlice<&[RingEntry]> {
        self.entries
    }

    #[inline(always)]
    fn read_index(&self) -> u64 {
        if let Some([_, read]) = self.indices {
            // Acquire: pairs with the GPU's store of the index, which follows its reading of the packets.
            return read.load(Acquire);
        }
        // SAFETY: whoever made this `RealQueue` promised that the queue outlives it.
        unsafe { next!(core.hsa_queue_load_read_index_scacquire_fn(self.queue)) }
    }

    fn write_index(&self) -> u64 {
        // SAFETY: whoever made this `RealQueue` promised that the queue outlives it.
        unsafe { next!(core.hsa_queue_load_write_index_relaxed_fn(self.queue)) }
    }

    #[inline(always)]
    fn is_shared(&self) -> bool {
        self.shared
    }

    #[inline(always)]
    fn reserve(&self, from: u64, to: u64) -> bool {
        // Relaxed: moving the write index only reserves entries. Each packet is handed to the GPU
        // later, by the release-store of its header.
        if let Some([write, _]) = self.indices {
            write.store(to, Relaxed);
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
