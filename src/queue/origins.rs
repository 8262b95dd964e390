//! Which thread, API call and range each packet comes from.
//!
//! The thread that takes a packet out of the program's ring need not be the one that wrote it. So
//! the origin is noted earlier, when a producer reserves its place by moving the write index.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use crate::os::{Unpoison, WrappingSlice, prefetch};
use crate::stacks;
use crate::trace::Origin;

/// The origins of one queue's reserved packets.
///
/// Every access is relaxed, because the packet's header orders them. A producer writes here before
/// it release-stores the header, and we read here after we have acquire-loaded the header.
pub(crate) struct Origins {
    /// An entry for each packet index. Its high half is the index's [`tag`], and its low half is the
    /// thread's id, with [`HAS_CONTEXT`] if `contexts` has more.
    threads: WrappingSlice<Box<[AtomicU64]>>,
    /// The stream and the stack, the correlation id and the range for each packet index. It is made
    /// only when a first packet has any of them, which takes API tracing or stacks.
    contexts: OnceLock<WrappingSlice<Box<[[AtomicU64; 3]]>>>,
    /// Reservations of more than [`LONG`] packets, which might not fit in `threads`. HIP reserves a
    /// whole graph at once.
    long: Mutex<VecDeque<(Range<u64>, Origin)>>,
}

/// The bit beside a thread id that says that the packet has a context. Linux keeps ids far below it.
const HAS_CONTEXT: u64 = 1 << 31;
const LONG: u64 = 256;

/// Marks an entry as written for this packet index, and not left over from an earlier lap of the ring.
#[inline(always)]
fn tag(index: u64) -> u64 {
    index << 32
}

impl Origins {
    pub(crate) fn new(ring_size: u32) -> Self {
        // Producers reserve their places before they wait for room, so more packets than the ring
        // holds can be reserved at once.
        let length = u64::from(ring_size).next_power_of_two().max(2048) * 2;
        // Each entry starts with the tag of an index that belongs elsewhere, so it reads as unwritten.
        let threads = (0..length).map(|index| AtomicU64::new(tag(index + 1)));
        Self {
            threads: WrappingSlice::owning(threads.collect()),
            contexts: OnceLock::new(),
            long: Mutex::default(),
        }
    }

    /// Notes that the calling thread has reserved `count` packets from the index `first` on.
    #[inline(always)]
    pub(super) fn note(&self, first: u64, count: u64) {
        // Nearly every reservation is for one packet, by a thread that is in no traced call.
        // Compiling that case apart saves over a twentieth of a dispatch's instructions.
        if let (Some(thread), 1) = (Origin::bare_thread(), count) {
            let entry = self.threads.at(first);
            entry.store(tag(first) | u64::from(thread.get()), Relaxed);
            prefetch::<64>(entry);
        } else {
            self.note_in_full(first, count);
        }
    }

    /// Does the work of [`Self::note`] for any number of packets, with any origin.
    #[inline(never)]
    fn note_in_full(&self, first: u64, count: u64) {
        let origin = stacks::origin();
        if count > LONG {
            let indices = first..first.saturating_add(count);
            return self.long.lock().unpoison().push_back((indices, origin));
        }
        for index in first..first.wrapping_add(count) {
            let mut entry = tag(index) | u64::from(origin.thread);
            if origin.has_context() {
                self.note_context(index, origin);
                entry |= HAS_CONTEXT;
            }
            self.threads.at(index).store(entry, Relaxed);
        }
    }

    #[inline(never)]
    fn note_context(&self, index: u64, origin: Origin) {
        let contexts = self.contexts.get_or_init(|| {
            WrappingSlice::owning(
                (0..self.threads.len())
                    .map(|_| Default::default())
                    .collect(),
            )
        });
        let both = u64::from(origin.stream) | u64::from(origin.stack) << 32;
        let values = [both, origin.correlation, origin.range];
        for (field, value) in contexts.at(index).iter().zip(values) {
            field.store(value, Relaxed);
        }
    }

    /// The thread that has reserved the packet at `index`, if a hook saw that and it was one of few.
    pub(super) fn thread(&self, index: u64) -> Option<u32> {
        let entry = self.threads.at(index).load(Relaxed) ^ tag(index);
        u32::try_from(entry & !HAS_CONTEXT).ok()
    }

    /// Puts the origin of the packet at `index`, whose header is valid, `into` its place. Indices
    /// must be read in order. `stack` gives the stack to record, for an origin that has more than a
    /// thread.
    #[inline(always)]
    pub(super) fn read(&self, index: u64, into: &mut Origin, stack: impl FnOnce(&Origin) -> u32) {
        let entry = self.threads.at(index).load(Relaxed) ^ tag(index);
        if entry < HAS_CONTEXT {
            let thread = entry as u32;
            *into = Origin {
                thread,
                ..Origin::default()
            };
        } else {
            *into = self.read_context(index, entry);
            into.stack = stack(into);
        }
    }

    /// The origin of a packet whose `entry` holds more than a thread id. The tag has been taken off
    /// the entry, so its high half is 0 if it was written for this `index`.
    #[inline(never)]
    fn read_context(&self, index: u64, entry: u64) -> Origin {
        if let Some(contexts) = self.contexts.get().filter(|_| entry >> 32 == 0) {
            let fields = contexts.at(index).each_ref();
            let [both, correlation, range] = fields.map(|field| field.load(Relaxed));
            return Origin {
                thread: (entry & !HAS_CONTEXT) as u32,
                stream: both as u32,
                stack: (both >> 32) as u32,
                correlation,
                range,
            };
        }
        let mut long = self.long.lock().unpoison();
        long.retain(|(indices, _)| indices.end > index);
        // If no hook saw the packet being reserved, the thread that rang the doorbell is the best guess.
        long.iter()
            .find(|(indices, _)| indices.contains(&index))
            .map_or_else(Origin::current, |found| found.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_packet_keeps_the_origin_of_its_reservation_however_long() {
        let origins = Origins::new(64);
        let from = |thread, correlation| Origin {
            thread,
            correlation,
            ..Origin::default()
        };
        let reservations = [
            (1, from(7, 0)),
            (3, from(8, 41)),
            (10_000, from(9, 42)),
            (1, from(7, 0)),
        ];
        let mut expected = Vec::new();
        for (count, origin) in reservations {
            origin.make_current();
            origins.note(expected.len() as u64, count);
            expected.resize(expected.len() + count as usize, origin);
        }
        from(99, 0).make_current();
        expected.push(from(99, 0));
        for (index, expected) in (0..).zip(expected) {
            let mut found = Origin::default();
            origins.read(index, &mut found, |origin| origin.stack);
            assert_eq!(found, expected);
        }
    }
}
