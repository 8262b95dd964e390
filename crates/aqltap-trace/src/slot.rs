//! The place where a packet is described while it is in flight.

#[cfg(loom)]
use loom::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::atomic::Ordering::Relaxed;
#[cfg(not(loom))]
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::model::Flags;

/// One packet between its submission and its record in the log.
///
/// Slots lie in the live segment, so other processes read them at any time. The writer fills every
/// field and then release-stores [`Slot::state`]; it stores [`state::FREE`] once the record is in a
/// chunk. `(queue, sequence)` never repeats, so a reader that sees the same pair and a state other
/// than free both before and after its copy has a whole slot.
#[derive(Debug, Default)]
#[repr(C, align(64))]
pub struct Slot {
    /// The AQL packet with the application's own completion signal. The words named in [`word`]
    /// are replaced. A vendor dispatch is stored as the ordinary dispatch that it amounts to.
    pub packet: [AtomicU64; 8],
    /// One of [`state`].
    pub state: AtomicU32,
    /// The bits of its [`Flags`].
    pub flags: AtomicU32,
    /// The queue's id. Ids start at 1 and are never reused.
    pub queue: AtomicU32,
    /// The kernel's id, or 0 if the packet never was a dispatch.
    pub kernel: AtomicU32,
    /// The thread that reserved the packet's place in the queue.
    pub thread: AtomicU32,
    /// The stream of the call that launched it, or 0.
    pub stream: AtomicU32,
    /// Rises along the queue, over packets of every kind.
    pub sequence: AtomicU64,
    /// The innermost marker range that enclosed the launch, or 0.
    pub range: AtomicU64,
    /// When the packet was submitted, in nanoseconds of `CLOCK_BOOTTIME`.
    pub submit_ns: AtomicU64,
    /// The writer's working copy of the start and end stamps. It means nothing to a reader.
    pub stamps: [AtomicU64; 2],
}

impl Slot {
    /// The packet's flags.
    #[inline(always)]
    pub fn flags(&self) -> Flags {
        // Relaxed: the caller owns the slot, or has acquired it through `state`.
        Flags::from_bits_retain(self.flags.load(Relaxed))
    }

    /// The handle of the program's own completion signal, or 0.
    #[inline(always)]
    pub fn signal(&self) -> u64 {
        // Relaxed: as in `flags`.
        self.packet[word::SIGNAL].load(Relaxed)
    }
}

/// Places in [`Slot::packet`]. All but `SIGNAL` hold something other than the packet's own bytes.
pub mod word {
    /// In dispatches only: when one that was deferred went on to the GPU, or 0.
    pub const RELEASED: usize = 4;
    /// The dispatch id, in dispatches only: unique in the process, and rising along a queue.
    pub const DISPATCH_ID: usize = 5;
    /// The correlation id of the call that launched the packet, or 0.
    pub const CORRELATION: usize = 6;
    /// The program's own completion signal, or 0.
    pub const SIGNAL: usize = 7;
}

/// Values of [`Slot::state`]. To a reader, everything but `FREE` is in flight.
pub mod state {
    /// The slot describes nothing.
    pub const FREE: u32 = 0;
    /// The packet has not been seen to finish.
    pub const PENDING: u32 = 1;
    /// A thread is looking at the application's signal.
    pub const BUSY: u32 = 2;
    /// The stamps have been copied out of the signal.
    pub const STAMPED: u32 = 3;
    /// Like `PENDING`, for a packet that is timed through the application's signal.
    pub const LENT: u32 = 4;
}

/// A part of the ledger, counted where packets are submitted. The ledger is the sum of all tallies.
///
/// One queue writes a tally at a time, with plain stores; a later queue carries on from its counts.
#[derive(Debug, Default)]
#[repr(C, align(64))]
pub struct Tally {
    /// Dispatches that reached the tracer. Counted after their slot, if any, is published.
    pub seen: AtomicU64,
    /// Those left out on purpose: by a filter, a pause or a rule that drops them.
    pub filtered: AtomicU64,
    /// Those that went to the GPU untimed for want of a slot or a signal.
    pub lost: AtomicU64,
}
