//! The shared memory in which the tool library describes packets in flight, and counts dispatches.

#[cfg(loom)]
use loom::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::atomic::Ordering::Relaxed;
#[cfg(not(loom))]
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::model::{Flags, Packet};
use crate::segment::scan;

/// One packet between its submission and its record in the trace.
///
/// Slots lie in the live segment, so other processes may read them at any time. The writer fills
/// every field and then stores [`Slot::state`] with Release; it stores [`state::FREE`] once the
/// packet's record has been made. The pair `(queue, sequence)` never repeats. So if a reader sees
/// the same pair, and a state other than free, both before and after it copies a slot, then its
/// copy describes one packet and not a mixture of two.
#[derive(Debug, Default)]
#[repr(C, align(64))]
pub struct Slot {
    /// The AQL packet with the program's own completion signal. The words named in [`word`]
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
    /// The innermost marker range that enclosed the launch and the launch's call stack, as
    /// [`Slot::range_and_stack`] packs them.
    pub context: AtomicU64,
    /// When the packet was submitted, in nanoseconds of `CLOCK_BOOTTIME`.
    pub submit_ns: AtomicU64,
    /// The writer's working copy of the start and end stamps. It means nothing to a reader.
    pub stamps: [AtomicU64; 2],
}

impl Slot {
    /// The highest id of a stack. Ids of ranges have the other 48 bits of [`Slot::context`].
    pub const MOST_STACKS: u32 = u16::MAX as u32;

    /// The value of [`Slot::context`] for these ids, either of which may be 0.
    #[inline(always)]
    pub fn range_and_stack(range: u64, stack: u32) -> u64 {
        range << u16::BITS | u64::from(stack)
    }

    /// The packet's flags.
    #[inline(always)]
    pub fn flags(&self) -> Flags {
        // Relaxed: the caller either filled the slot itself, or has loaded `state` with Acquire,
        // which pairs with the Release that published the flags.
        Flags::from_bits_retain(self.flags.load(Relaxed))
    }

    /// The packet, as a reader would list it in flight. The caller keeps the slot from being freed.
    pub fn unfinished(&self) -> Packet {
        scan::unfinished(self, self.flags())
    }

    /// The handle of the program's own completion signal, or 0.
    #[inline(always)]
    pub fn signal(&self) -> u64 {
        // Relaxed: the caller either filled the slot itself, or has loaded `state` with Acquire,
        // which pairs with the Release that published the packet.
        self.packet[word::SIGNAL].load(Relaxed)
    }
}

/// Indices into [`Slot::packet`]. All of these words but `SIGNAL` hold something other than the
/// packet's own bytes.
pub mod word {
    /// In dispatches only: the time at which a deferred dispatch was sent on to the GPU, or 0.
    pub const RELEASED: usize = 4;
    /// The dispatch id, in dispatches only: unique in the process, and rising along a queue.
    pub const DISPATCH_ID: usize = 5;
    /// The correlation id of the call that launched the packet, or 0.
    pub const CORRELATION: usize = 6;
    /// The program's own completion signal, or 0.
    pub const SIGNAL: usize = 7;
}

/// Values of [`Slot::state`]. A reader takes a packet in any state but `FREE` to be in flight.
pub mod state {
    /// The slot describes nothing.
    pub const FREE: u32 = 0;
    /// The packet has not been seen to finish.
    pub const PENDING: u32 = 1;
    /// A thread is looking at the program's signal, or is about to borrow it.
    pub const BUSY: u32 = 2;
    /// The stamps have been copied out of the signal.
    pub const STAMPED: u32 = 3;
    /// Like `PENDING`, for a packet that is timed through the program's signal.
    pub const LENT: u32 = 4;
    /// Like `PENDING`, for a packet that shares the program's signal with others and is not timed.
    pub const SHARING: u32 = 5;
}

/// A part of the ledger, counted where packets are submitted. The ledger is the sum of all tallies.
///
/// Only one queue writes to a tally at a time, so it needs no atomic additions. When that queue is
/// destroyed, a later one carries on from its counts.
#[derive(Debug, Default)]
#[repr(C, align(64))]
pub struct Tally {
    /// Dispatches that reached the tracer. Each is counted after its slot, if it has one, is
    /// published.
    pub seen: AtomicU64,
    /// Dispatches that were left out on purpose: by a filter, a pause or a rule that drops them.
    pub filtered: AtomicU64,
    /// Dispatches that went to the GPU untimed, because no slot or no signal was to be had.
    pub lost: AtomicU64,
}
