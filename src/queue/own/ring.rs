//! The two rings of a proxy: the program's, from which we take packets, and the real one, to which
//! we write them. Every access to a packet's memory in either ring is here, with its memory
//! ordering.
//!
//! An entry of a ring belongs to one side at a time, and goes round in four steps:
//!
//! - A producer reserves the entry by moving the write index. It may write to the entry once it has
//!   loaded, with acquire ordering, a read index which shows that the previous packet there is
//!   gone.
//! - The producer writes the packet's body, and then stores the first word, which holds the header,
//!   with release ordering. A header whose type is not `INVALID` gives the entry to the consumer.
//! - The consumer loads the first word with acquire ordering. If the header is valid, the whole
//!   body is visible to it, and it reads the packet.
//! - The consumer sets the header back to `INVALID`, and then stores the read index with release
//!   ordering. That gives the entry back to the producers.
//!
//! We are the consumer of the program's ring, where time passes between the last two steps: the
//! header has a [`Mark`] meanwhile. We are a producer of the real ring. The doorbell plays no
//! part in this ordering: a GPU may read a packet as soon as its header is valid, before any
//! doorbell has rung. So a header must never become visible ahead of its body.

use std::borrow::Borrow;
use std::sync::atomic::compiler_fence;

use crate::aql::{Header, Kind, Packet};
use crate::os::sync::UnsafeCell;
use crate::os::sync::atomic::AtomicU32;
use crate::os::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::os::{WrappingSlice, prefetch};

/// The size of a packet, and so of a ring's entry, in bytes.
const PACKET_BYTES: usize = size_of::<Packet>();
/// A packet's body is all that follows its first 32-bit word. It starts at this byte.
const BODY_START: usize = size_of::<u32>();
const BODY_BYTES: usize = PACKET_BYTES - BODY_START;
/// The header of an empty entry.
const INVALID: Header = Header::new(Kind::INVALID);

/// The sign in a header that its packet has been passed on, and only waits for the GPU to take it.
///
/// It is one of two bits that HSA reserves, and the laps of the ring use them in turn. A program may
/// reuse an entry as soon as it knows the packet to be done, before we have emptied the entry. The
/// mark then keeps us from emptying it too late, and from taking the old header for the new one.
#[derive(Clone, Copy)]
pub(super) struct Mark(u32);

impl Mark {
    const BITS: u32 = 0b11 << 14;

    #[inline(always)]
    pub(super) fn of_lap(is_odd: bool) -> Self {
        Self(1 << 14 << u32::from(is_odd))
    }
}

/// The first 32 bits of an entry, of which the low 16 are the header.
#[derive(Clone, Copy)]
pub(crate) struct FirstWord(u32);

impl FirstWord {
    /// Only the type `INVALID` marks an empty entry. A header of all zeros does not, because type 0
    /// is a vendor packet.
    #[inline(always)]
    pub(crate) fn is_valid(self) -> bool {
        Header::from_bits(self.0 as u16).kind() != Kind::INVALID
    }

    #[inline(always)]
    pub(super) fn is_marked(self) -> bool {
        self.0 & Mark::BITS != 0
    }
}

/// One packet's place in a ring. The first word holds the packet's header, and is accessed
/// atomically. It says whether the producer or the consumer may touch the rest of the entry.
#[repr(C, align(64))]
pub(crate) struct RingEntry {
    first: AtomicU32,
    rest: UnsafeCell<[u8; BODY_BYTES]>,
}

// SAFETY: threads never touch an entry's body at the same time. The producer that has reserved the
// entry writes the body only while the header is invalid, and the consumer reads it only while the
// header is valid.
unsafe impl Sync for RingEntry {}

impl RingEntry {
    #[cfg(test)]
    pub(crate) fn empty() -> Self {
        let first = AtomicU32::new(INVALID.bits().into());
        Self {
            first,
            rest: UnsafeCell::new([0; BODY_BYTES]),
        }
    }

    #[inline(always)]
    pub(crate) fn first_word(&self) -> FirstWord {
        // Acquire: pairs with the producer's release-store of the header. If we see a valid header,
        // we also see the body that the producer wrote before it.
        FirstWord(self.first.load(Acquire))
    }

    /// The packet in this entry.
    ///
    /// # Safety
    /// The caller is the ring's only consumer, and has found the first word valid. It stops using
    /// the packet before it changes that word.
    #[inline(always)]
    pub(crate) unsafe fn packet(&self) -> impl Borrow<Packet> {
        // SAFETY: an entry has the same layout as a packet. Its header is valid, so no producer
        // writes to it until the caller, who is the only consumer, has given it back.
        #[cfg(not(loom))]
        return unsafe { &*std::ptr::from_ref(self).cast::<Packet>() };
        // Under loom, an entry does not have the layout of a packet, so the packet is copied out.
        #[cfg(loom)]
        self.rest.with_mut(|rest| {
            let mut packet = Packet::from_bytes([0; PACKET_BYTES]);
            packet.put(0, self.first.load(Relaxed).to_le_bytes());
            // SAFETY: the header is valid, so no producer writes to the body while we read it.
            packet.put(BODY_START, unsafe { *rest });
            packet
        })
    }

    /// Notes in the header that the packet has been passed on. Only the relay calls this.
    #[inline(always)]
    pub(super) fn mark(&self, mark: Mark) {
        // Relaxed: nobody else writes to the entry until the GPU has taken its packet, and the relay
        // publishes this store before the GPU can see that packet.
        let unmarked = self.first.load(Relaxed) & !Mark::BITS;
        self.first.store(unmarked | mark.0, Relaxed);
    }

    /// Marks the entry as empty, unless the program has put a later packet there already.
    #[inline(always)]
    pub(super) fn invalidate_if_marked(&self, mark: Mark) {
        let emptied = |word: u32| word & !u32::from(u16::MAX) | u32::from(INVALID.bits());
        // Relaxed: the caller moves the read index next, with release ordering, which publishes
        // this change too.
        _ = (self.first).fetch_update(Relaxed, Relaxed, |word| {
            (word & Mark::BITS == mark.0).then(|| emptied(word))
        });
    }

    /// Takes the packet out of the entry if its header is valid, as a GPU does.
    ///
    /// # Safety
    /// The caller is the ring's only consumer.
    #[cfg(test)]
    pub(crate) unsafe fn take(&self) -> Option<Packet> {
        // SAFETY: the caller is the only consumer, and the packet is copied before the word changes.
        let packet = (self.first_word().is_valid()).then(|| *unsafe { self.packet() }.borrow())?;
        // Relaxed: the caller publishes this by moving the read index.
        self.first.store(INVALID.bits().into(), Relaxed);
        Some(packet)
    }

    /// Writes all of `packet` except its first word, so that the entry still looks empty to the
    /// consumer.
    ///
    /// # Safety
    /// The caller has reserved the entry, and has seen the read index pass the packet that was there
    /// before.
    #[inline(always)]
    pub(crate) unsafe fn write_body(&self, packet: &Packet) {
        self.rest.with_mut(|rest| {
            // SAFETY: the caller has reserved the entry, so no other producer writes to it. The
            // consumer has finished with the previous packet, and will not read the body again
            // until the header is valid.
            let rest = unsafe { &mut *rest };
            // Copy the body in pieces, for speed. The packet has only just been built by several
            // stores, which may not have reached the cache yet. The processor can serve a load from
            // one such store at once, but stalls on a load that spans two. So each piece lies
            // within one of those stores. The fence only keeps the compiler from merging the pieces
            // again; it pairs with no other thread.
            for piece in [4..8, 8..16, 16..48, 48..56, 56..64] {
                let in_body = piece.start - BODY_START..piece.end - BODY_START;
                rest[in_body].copy_from_slice(&packet.as_bytes()[piece]);
                compiler_fence(Release);
            }
        });
    }

    /// Hands the entry to the consumer, by storing the first word of `packet`, which holds its
    /// header. The packet's body must have been written already.
    #[inline(always)]
    pub(crate) fn publish(&self, packet: &Packet) {
        // Release: pairs with the consumer's acquire-load of the header. The consumer may read the
        // body as soon as it sees a valid header, even before the doorbell rings, so the body must
        // be visible by then.
        #[cfg(not(loom))]
        self.first.store(packet.u32_at(0), Release);
        // Loom lets a store slip in between another thread's exchange and the value that this read,
        // which the memory model forbids. It does keep two exchanges in order.
        #[cfg(loom)]
        self.first.swap(packet.u32_at(0), Release);
    }
}

/// The real queue, of which we are a producer.
pub(crate) trait RealRing: Clone + Send + Sync {
    fn entries(&self) -> WrappingSlice<&[RingEntry]>;
    /// The index of the next packet that the GPU will read. The load must have acquire ordering, so
    /// that the GPU has finished with the entries below that index before we write to them again.
    fn read_index(&self) -> u64;
    fn write_index(&self) -> u64;
    /// Whether other producers may submit to the queue too.
    fn is_shared(&self) -> bool {
        false
    }
    /// Reserves entries by moving the write index from `from` to `to`. Returns `false`, and
    /// reserves nothing, if another producer has moved the index away from `from`.
    fn reserve(&self, from: u64, to: u64) -> bool;
    fn ring_doorbell(&self, last_index: u64);
}

/// Writes packets to a real queue. It remembers the queue's indices, so that most packets can be
/// submitted without loading the read index, which the GPU keeps changing.
pub(super) struct RealWriter<D> {
    queue: D,
    /// The real queue's write index, as our last reservation left it.
    write: u64,
    /// Packets with indices below this limit had room in the ring when we last loaded the read
    /// index. The GPU only ever frees entries, so an old limit is still safe to use.
    free_below: u64,
}

impl<D: RealRing> RealWriter<D> {
    pub(super) fn new(queue: D) -> Self {
        Self {
            write: queue.write_index(),
            free_below: 0,
            queue,
        }
    }

    /// The index in the real queue that follows the last packet that we submitted.
    #[inline(always)]
    pub(super) fn position(&self) -> u64 {
        self.write
    }

    /// Moves the position past whatever other producers have submitted since our last packet.
    #[inline(always)]
    pub(super) fn skip_others(&mut self) {
        if self.queue.is_shared() {
            self.write = self.queue.write_index();
        }
    }

    /// Submits as many of `packets` as fit now, and says how many. It never waits for room: the
    /// GPU may be sitting on a barrier that only the calling thread will release.
    #[inline(always)]
    pub(super) fn submit(&mut self, packets: &[Packet]) -> usize {
        let (first, end) = (self.write, self.write + packets.len() as u64);
        if end <= self.free_below && self.queue.reserve(first, end) {
            self.write = end;
            self.fill(first, packets)
        } else {
            self.submit_what_fits(packets)
        }
    }

    /// The slow path of [`Self::submit`], for when the remembered indices show too little room or
    /// another producer has moved the write index. It loads both indices afresh.
    #[inline(never)]
    fn submit_what_fits(&mut self, packets: &[Packet]) -> usize {
        loop {
            // Always leave one entry of the ring empty, as HIP does. To some GPUs, a completely
            // full ring looks like an empty one.
            self.free_below = self.queue.read_index() + self.queue.entries().len() - 1;
            let first = self.queue.write_index();
            let end = self.free_below.min(first + packets.len() as u64);
            if end <= first {
                return 0;
            }
            if self.queue.reserve(first, end) {
                self.write = end;
                return self.fill(first, &packets[..(end - first) as usize]);
            }
        }
    }

    /// Writes `packets` to the entries that we have reserved from the index `first` on, and rings
    /// the real queue's doorbell. Returns the number of packets.
    ///
    /// All the bodies are written before any header, so that one fence serves the whole batch.
    #[inline(always)]
    fn fill(&self, first: u64, packets: &[Packet]) -> usize {
        let Some((head, tail)) = packets.split_first() else {
            return 0;
        };
        let entries = self.queue.entries();
        // SAFETY: both callers have just reserved these entries, and they lie below the index up to
        // which the GPU has finished with the ring.
        unsafe {
            entries.at(first).write_body(head);
            prefetch::<{ 4 * PACKET_BYTES }>(entries.at(first));
            for (packet, index) in tail.iter().zip(first + 1..) {
                entries.at(index).write_body(packet);
            }
        }
        drain_write_combining();
        for (packet, index) in tail.iter().zip(first + 1..) {
            entries.at(index).publish(packet);
        }
        // Publish the first packet's header last. The GPU reads packets in order and stops at an
        // invalid header, so it finds the whole batch at once.
        entries.at(first).publish(head);
        self.queue.ring_doorbell(first + tail.len() as u64);
        packets.len()
    }
}

/// Makes the packet bodies that this thread has written visible to the GPU before any later store.
///
/// A ring may lie in device memory, which the host maps as write-combining. The processor collects
/// stores to such memory in buffers, and may send those out in any order. On x86-64 a release-store
/// is an ordinary store, which does not wait for the buffers. Without this fence, the GPU could see
/// a valid header in front of a body that has not arrived.
#[inline(always)]
fn drain_write_combining() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the `sfence` instruction needs only SSE, which every x86-64 processor has.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SeqCst: on other processors we use the strongest fence that Rust offers. It is there to order
    // our stores as the GPU sees them, and pairs with no other thread.
    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
}
