//! Estimating how many of the program's packets the GPU has read.
//!
//! Newer HIP chooses a queue for a stream by its depth: the write index minus the read index. The
//! soft queue's read index is of no use for that. It moves as soon as the relay takes a packet, so
//! a queue whose GPU is blocked would look empty. The real queue's read index does follow the GPU,
//! but it also counts the packets that we and the interceptors have added.
//!
//! So we subtract the number of added packets from the real queue's read index. Noting which
//! packets were added would slow every doorbell down, so we work that number out only when a caller
//! finds the real queue empty. The GPU has then read everything, and whatever it has read beyond
//! the packets that the relay took from the program must have been added.
//!
//! Packets that were added since the queue was last seen empty are mistaken for the program's. The
//! estimate can therefore be too high, which makes the queue look emptier than it is. That is the
//! safe side: with too low an estimate, a program could wait for room that is already there.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use hsa_sys::hsa_queue_t;

use super::ends::read_index_of;
use crate::hsa::tables::next;

/// What one queue remembers between two estimates of its read index.
#[derive(Default)]
pub(super) struct Depth {
    /// At least this many of the packets that the GPU has read were not the program's.
    added: AtomicU64,
}

impl Depth {
    /// Estimates the read index that the program would see if the GPU read its ring directly.
    ///
    /// The result never exceeds the soft queue's own read index, so it never tells the program that
    /// an entry is free while the relay still needs it.
    ///
    /// # Safety
    /// `soft` is a soft queue whose packets are relayed to `real`, and both queues are live.
    pub(super) unsafe fn read_index(&self, soft: *mut hsa_queue_t, real: *mut hsa_queue_t) -> u64 {
        // Acquire: pairs with the `fetch_max` by which a thread raised the count of added packets.
        // The real read index that we load next is then at least the one that the count was worked
        // out from, so subtracting the count from it cannot underflow.
        let added = self.added.load(Acquire);
        // SAFETY: the caller promises that both queues are live, and the soft queue is one of the
        // runtime's own objects.
        let (read, written, relayed) = unsafe {
            (
                next!(core.hsa_queue_load_read_index_scacquire_fn(real)),
                next!(core.hsa_queue_load_write_index_relaxed_fn(real)),
                // Acquire: pairs with the relay's store of the soft queue's read index. The relay
                // makes that store before it writes the packet to the real ring, and we load the
                // index last. So it includes every packet of the program's that the GPU had read,
                // and none of those is mistaken for an added one.
                read_index_of(soft).load(Acquire),
            )
        };
        if read == written && read > relayed + added {
            // Release: pairs with the load of the count at the start of this function, so that a
            // thread which sees the new count also sees a real read index at least as high as ours.
            self.added.fetch_max(read - relayed, Release);
        }
        relayed.min(read - added)
    }
}
