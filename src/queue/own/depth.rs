//! How far the GPU has come through the program's packets.
//!
//! The real queue holds those and the added ones, and the doorbell has no time to note which are
//! which. So added packets are counted when the real queue is seen empty, and later ones are taken
//! for the program's. That errs towards an emptier queue, so nobody waits for room that is there.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use hsa_sys::hsa_queue_t;

use super::ends::read_index_of;
use crate::hsa::tables::next;

#[derive(Default)]
pub(super) struct Depth {
    /// At least this many of the packets that the GPU has read were not the program's.
    added: AtomicU64,
}

impl Depth {
    /// It never falls, and never passes the soft queue's own.
    ///
    /// # Safety
    /// `soft` relays to `real`, and both are live.
    pub(super) unsafe fn read_index(&self, soft: *mut hsa_queue_t, real: *mut hsa_queue_t) -> u64 {
        // Acquire: pairs with the update below, so that `read` is no older than the count.
        let added = self.added.load(Acquire);
        // SAFETY: the caller's promise.
        let (read, written, relayed) = unsafe {
            (
                next!(core.hsa_queue_load_read_index_scacquire_fn(real)),
                next!(core.hsa_queue_load_write_index_relaxed_fn(real)),
                // Acquire: pairs with the relay's store, which comes before it writes the packet on.
                read_index_of(soft).load(Acquire),
            )
        };
        if read == written && read > relayed + added {
            // Release: see above.
            self.added.fetch_max(read - relayed, Release);
        }
        relayed.min(read - added)
    }
}
