//! The two rings of a proxy. Every access to a packet's memory, and its ordering, is here.

use std::borrow::Borrow;
use std::sync::atomic::compiler_fence;

use crate::aql::{Header, Kind, Packet};
use crate::os::sync::UnsafeCell;
use crate::os::sync::atomic::AtomicU32;
use crate::os::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::os::{WrappingSlice, prefetch};

/// One packet's place in a ring. Its first word, which holds the header, hands over the rest.
#[repr(C, align(64))]
pub(crate) struct RingEntry {
    first: AtomicU32,
    rest: UnsafeCell<[u8; 60]>,
}

// SAFETY: only the side that `first` says owns the entry touches `rest`.
unsafe impl Sync for RingEntry {}

impl RingEntry {
    #[cfg(test)]
    pub(crate) fn empty() -> Self {
        let first = AtomicU32::new(Header::new(Kind::INVALID).bits().into());
        Self {
            first,
            rest: UnsafeCell::new([0; 60]),
        }
    }

    /// The packet, if its producer has published it.
    ///
    /// # Safety
    /// The caller is the ring's one consumer, and is done with the packet before it invalidates it.
    #[inline(always)]
    pub(crate) unsafe fn packet(&self) -> Option<impl Borrow<Packet>> {
        // Acquire: pairs with the producer's release-store of the header.
        let first = self.first.load(Acquire);
        // Type 0 is a vendor packet, not an empty entry.
        if Header::from_bits(first as u16).kind() == Kind::INVALID {
            return None;
        }
        // SAFETY: a valid header gives the entry, which is laid out as a packet, to the consumer.
        #[cfg(not(loom))]
        return Some(unsafe { &*std::ptr::from_ref(self).cast::<Packet>() });
        // The model checker's cells have another layout.
        #[cfg(loom)]
        Some(self.rest.with_mut(|rest| {
            let mut packet = Packet::from_bytes([0; 64]);
            packet.put(0, first.to_le_bytes());
            // SAFETY: as above.
            packet.put(4, unsafe { *rest });
            packet
        }))
    }

    /// Marks it empty. Its producer gets it back with the next release-store of the read index.
    #[inline(always)]
    pub(crate) fn invalidate(&self) {
        self.first
            .store(Header::new(Kind::INVALID).bits().into(), Relaxed);
    }

    #[inline(always)]
    pub(crate) fn write_body(&self, packet: &Packet) {
        self.rest.with_mut(|rest| {
            // SAFETY: the producer has reserved the entry, and has seen the read index pass it.
            let rest = unsafe { &mut *rest };
            // Each load lies within one of the stores that have just built the packet. One that
            // straddled two would stall, and the fence keeps the compiler from merging them so.
            for piece in [4..8, 8..16, 16..48, 48..56, 56..64] {
                rest[piece.start - 4..piece.end - 4].copy_from_slice(&packet.as_bytes()[piece]);
                compiler_fence(Release);
            }
        });
    }

    #[inline(always)]
    pub(crate) fn publish(&self, packet: &Packet) {
        // Release: the consumer may read the body once it sees a valid header, doorbell or not.
        self.first.store(packet.u32_at(0), Release);
    }
}

/// The program's queue, of which we are the consumer.
pub(crate) trait ProgramRing: Send {
    fn entries(&self) -> WrappingSlice<&[RingEntry]>;
    fn write_index(&self) -> u64;
    /// Release-stores the read index.
    fn set_read_index(&self, index: u64);
}

/// The real queue, of which we are a producer.
pub(crate) trait RealRing: Send {
    fn entries(&self) -> WrappingSlice<&[RingEntry]>;
    /// Acquire-loads the read index.
    fn read_index(&self) -> u64;
    fn write_index(&self) -> u64;
    /// Moves the write index from `from` to `to`. Fails if another producer has moved it.
    fn reserve(&self, from: u64, to: u64) -> bool;
    fn ring_doorbell(&self, last_index: u64);
}

/// The producer's side of a real queue.
pub(super) struct RealWriter<D> {
    queue: D,
    write: u64,
    /// The indices below this were free when we last looked.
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

    /// The index of the next packet.
    pub(super) fn position(&self) -> u64 {
        self.write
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

    #[inline(never)]
    fn submit_what_fits(&mut self, packets: &[Packet]) -> usize {
        loop {
            // One entry stays empty, as in HIP: to some GPUs a full ring looks like an empty one.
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

    /// Writes `packets` to the entries reserved from `first` on, and rings.
    #[inline(always)]
    fn fill(&self, first: u64, packets: &[Packet]) -> usize {
        let Some((head, tail)) = packets.split_first() else {
            return 0;
        };
        let entries = self.queue.entries();
        entries.at(first).write_body(head);
        prefetch::<64>(entries.at(first));
        for (packet, index) in tail.iter().zip(first + 1..) {
            entries.at(index).write_body(packet);
        }
        drain_write_combining();
        for (packet, index) in tail.iter().zip(first + 1..) {
            entries.at(index).publish(packet);
        }
        // Last, so that the GPU finds the whole batch at once.
        entries.at(first).publish(head);
        self.queue.ring_doorbell(first + tail.len() as u64);
        packets.len()
    }
}

/// A ring in device memory is write-combined, and a release-store does not order such writes.
#[inline(always)]
fn drain_write_combining() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SeqCst: the strongest barrier that there is, for the GPU's sake; it pairs with no thread.
    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
}
