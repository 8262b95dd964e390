//! The program's ring, of which we are the consumer, and its read index.
//!
//! The program must see its ring as it would if the GPU read it. So an entry is not given back when
//! the relay passes its packet on, but when the GPU has taken that packet from the real ring. Until
//! then the entry keeps its header, with a mark that tells the relay not to take it again.
//!
//! The real ring also holds the packets that we and the interceptors add. For each of the program's
//! packets, the relay therefore notes where it ends in the real ring. Anyone who wants the read
//! index compares those places with the real queue's read index, and gives back what the GPU has
//! passed. That takes no lock, so the program can do it whenever it asks for the index.

use std::borrow::Borrow;
use std::sync::Arc;

use super::ring::{Mark, RealRing, RingEntry};
use crate::aql::Packet;
use crate::os::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::os::sync::atomic::{AtomicU32, AtomicU64};
use crate::os::{WrappingSlice, prefetch};
use crate::queue::origins::Origins;

/// What a doorbell's word holds until someone stores to it. No packet has this index.
pub(crate) const NOT_RUNG: u64 = u64::MAX;

/// The memory of the program's queue, which the program and its kernels access too.
#[derive(Clone, Copy)]
pub(crate) struct QueueMemory {
    pub entries: WrappingSlice<&'static [RingEntry]>,
    pub write: &'static AtomicU64,
    pub read: &'static AtomicU64,
    /// The word that stands for a GPU's doorbell register, for those who ring by a plain store.
    pub doorbell: &'static AtomicU64,
}

pub(crate) struct ProgramRing<R> {
    memory: QueueMemory,
    real: R,
    origins: Arc<Origins>,
    /// The relay has passed on the packets below this index.
    relayed: AtomicU64,
    /// For each packet that was passed on, the low half of the real queue's read index once the GPU
    /// has taken it. There is room for two laps, so that a thread can still be comparing one lap's
    /// places while the relay notes the next.
    ends: WrappingSlice<Box<[AtomicU32]>>,
}

impl<R: RealRing> ProgramRing<R> {
    pub(crate) fn new(memory: QueueMemory, real: R, origins: Arc<Origins>) -> Arc<Self> {
        let ends = (0..2 * memory.entries.len()).map(|_| AtomicU32::new(0));
        Arc::new(Self {
            memory,
            real,
            origins,
            relayed: AtomicU64::new(0),
            ends: WrappingSlice::owning(ends.collect()),
        })
    }

    pub(super) fn real(&self) -> &R {
        &self.real
    }

    pub(super) fn size(&self) -> u64 {
        self.memory.entries.len()
    }

    /// The mark of the packet at `index`. It differs from that of the packet a lap before or after.
    #[inline(always)]
    fn mark_of(&self, index: u64) -> Mark {
        Mark::of_lap(index & self.size() != 0)
    }

    #[inline(always)]
    fn write_index(&self) -> u64 {
        // Acquire: pairs with the store of the write index by a program that writes its packet
        // first and moves the index afterwards, so that we see that packet.
        self.memory.write.load(Acquire)
    }

    /// The read index that stands in the queue's memory. It may be behind the GPU's.
    pub(super) fn stored_read_index(&self) -> u64 {
        // Acquire: pairs with the `fetch_max` in `read_index`, which follows the emptying of the
        // entries below the index.
        self.memory.read.load(Acquire)
    }

    /// The index of the next packet that the relay will pass on.
    pub(super) fn relayed(&self) -> u64 {
        // Acquire: pairs with the store in `passed_on`, so that the packets below the index have
        // their marks and their places in `ends`.
        self.relayed.load(Acquire)
    }

    /// Whether the program has stored a valid header for the packet at `index`, which has not been
    /// passed on yet and lies less than a lap beyond one that has.
    #[inline(always)]
    fn is_written(&self, index: u64) -> bool {
        let entry = self.memory.entries.at(index);
        let word = entry.first_word();
        word.is_valid() && (!word.is_marked() || self.marked_by_program(index))
    }

    /// Whether a valid header with a mark is new. It is, once the packet of the lap before has been
    /// given back: the program has then set the reserved bits itself.
    #[cold]
    fn marked_by_program(&self, index: u64) -> bool {
        self.stored_read_index() + self.size() > index
            && self.memory.entries.at(index).first_word().is_valid()
    }

    /// The packet at `index`, or `None` if its producer is still writing it.
    ///
    /// # Safety
    /// The caller is the ring's one relay, `index` is that of the next packet to pass on, and the
    /// result is not used after [`Self::passed_on`].
    #[inline(always)]
    pub(super) unsafe fn packet(&self, index: u64) -> Option<impl Borrow<Packet>> {
        let entry = self.memory.entries.at(index);
        prefetch::<64>(entry);
        // SAFETY: the header is valid, so the entry is the consumer's. Nobody gives it back before
        // the caller has passed the packet on.
        self.is_written(index).then(|| unsafe { entry.packet() })
    }

    /// Notes that the packet at `index` is on its way, and that the GPU will have taken it when the
    /// real queue's read index reaches `end`. Call this before the GPU can see the packet.
    #[inline(always)]
    pub(super) fn passed_on(&self, index: u64, end: u64) {
        self.memory.entries.at(index).mark(self.mark_of(index));
        // Relaxed: the store that follows publishes it.
        self.ends.at(index).store(end as u32, Relaxed);
        // Release: pairs with the load in `relayed`. It also puts our reading of the packet before
        // the entry is given back.
        self.relayed.store(index + 1, Release);
    }

    /// The index of the first of the program's packets that the GPU has not taken. This gives back
    /// the entries below it, and brings the index in the queue's memory up to date.
    pub(crate) fn read_index(&self) -> u64 {
        // The real index goes first. Every packet that it has passed then counts as relayed.
        let (taken, relayed) = (self.real.read_index() as u32, self.relayed());
        let stored = self.stored_read_index();
        // A program that knows from a signal that a packet is done may reuse its entry without
        // asking for the index. So whatever lies more than a lap back has been taken.
        let mut index = stored.max(relayed.saturating_sub(self.size()));
        // Relaxed: loading `relayed` has acquired the places below it.
        let end_of = |index| self.ends.at(index).load(Relaxed);
        while index < relayed && taken.wrapping_sub(end_of(index)).cast_signed() >= 0 {
            let entry = self.memory.entries.at(index);
            entry.invalidate_if_marked(self.mark_of(index));
            index += 1;
        }
        if index > stored {
            // Release: pairs with the load of the read index by which the program waits for room,
            // so that we have finished with the entries before it writes to them again.
            self.memory.read.fetch_max(index, Release);
        }
        index
    }

    /// The index below which packets may be taken, now that the doorbell has been rung with `value`.
    /// `thread` gives the id of the thread that rang, if it is known.
    #[inline(always)]
    pub(super) fn announced_by(&self, value: u64, thread: impl FnOnce() -> Option<u32>) -> u64 {
        let (rung, write) = (value.saturating_add(1), self.write_index());
        if rung == write {
            rung
        } else if rung > write {
            // A program may ring just before it moves its write index, or ring with too high a
            // value. Only what it has written by now can be meant.
            self.written_from(write, rung)
        } else {
            thread().map_or(rung, |thread| self.finished_by(thread, rung, write))
        }
    }

    /// Where the run of written packets ends that starts at `first`, or `limit` if that is sooner.
    #[cold]
    fn written_from(&self, first: u64, limit: u64) -> u64 {
        let relayed = self.relayed();
        let (first, limit) = (first.max(relayed), limit.min(relayed + self.size()));
        let written = (first..limit).take_while(|&index| self.is_written(index));
        written.last().map_or(first, |last| last + 1)
    }

    /// The index after the last written packet from `first` on, if there is any. Packets before
    /// that one may still be unwritten.
    pub(super) fn end_of_written(&self, first: u64) -> Option<u64> {
        let relayed = self.relayed();
        let limit = self.written_from(self.write_index(), u64::MAX);
        (first.max(relayed)..limit.min(relayed + self.size()))
            .rfind(|&index| self.is_written(index))
            .map(|last| last + 1)
    }

    /// The index after the last packet in `first..limit` that `thread` has reserved and written, or
    /// `first` if there is none.
    ///
    /// A thread that is ringing is not halfway through a packet, so its own valid packets are whole.
    /// Taking them keeps a program running that rings with too low a value, as some GPUs do.
    #[inline(never)]
    fn finished_by(&self, thread: u32, first: u64, limit: u64) -> u64 {
        let relayed = self.relayed();
        (first.max(relayed)..limit.min(relayed + self.size()))
            .filter(|&index| self.origins.thread(index) == Some(thread))
            .take_while(|&index| self.is_written(index))
            .last()
            .map_or(first, |last| last + 1)
    }

    /// The value of the last plain store to the doorbell, if there has been one since the last call.
    pub(super) fn take_plain_store(&self) -> Option<u64> {
        let word = self.memory.doorbell;
        // Acquire: pairs with the ringer's store, which follows its writing of the packets. The load
        // before it is relaxed, because it only saves writing to an unchanged word.
        (word.load(Relaxed) != NOT_RUNG).then(|| word.swap(NOT_RUNG, Acquire))
    }
}
