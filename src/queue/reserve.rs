//! Which thread each packet comes from.
//!
//! The thread that drains a ring need not be the one that wrote the packet, so the origin is noted
//! when a producer reserves its place by moving the write index.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::{Mutex, OnceLock};

use hsa_sys::hsa_queue_t;

use super::proxy;
use crate::circle::{Circle, prefetch};
use crate::runtime::origin::Origin;
use crate::runtime::tables::next;
use crate::sync::Unpoison;

/// The origins of one queue's reserved packets.
///
/// Every access is relaxed: a producer writes here before its release-store of the packet's header,
/// and the drain reads here after its acquire-load of that header.
pub(super) struct Origins {
    /// By index: the index's [`tag`], then [`HAS_CONTEXT`] and the thread in the low half.
    threads: Circle<Box<[AtomicU64]>>,
    /// By index: stream, correlation and range. Only API tracing makes it needed.
    contexts: OnceLock<Circle<Box<[[AtomicU64; 3]]>>>,
    /// Reservations too long for `threads`. HIP reserves a whole graph at once.
    long: Mutex<VecDeque<(Range<u64>, Origin)>>,
}

/// Linux keeps thread ids far below this.
const HAS_CONTEXT: u64 = 1 << 31;
const LONG: u64 = 256;

#[inline(always)]
fn tag(index: u64) -> u64 {
    index << 32
}

impl Origins {
    /// Producers reserve before they wait for room, so this covers more than the ring.
    pub(super) fn new(ring_size: u32) -> Self {
        let length = u64::from(ring_size).next_power_of_two().max(2048) * 2;
        // Each entry starts with the tag of an index that does not map to it.
        let threads = (0..length)
            .map(|index| AtomicU64::new(tag(index + 1)))
            .collect();
        Self {
            threads: Circle::owning(threads),
            contexts: OnceLock::new(),
            long: Mutex::default(),
        }
    }

    #[inline(always)]
    fn note(&self, first: u64, count: u64) {
        match (Origin::bare_thread(), count) {
            (Some(thread), 1) => {
                let entry = self.threads.at(first);
                entry.store(tag(first) | u64::from(thread.get()), Relaxed);
                prefetch::<64>(entry);
            }
            _ => self.note_in_full(first, count),
        }
    }

    #[inline(never)]
    fn note_in_full(&self, first: u64, count: u64) {
        let (indices, origin) = (first..first.saturating_add(count), Origin::current());
        if indices.end - indices.start > LONG {
            return self.long.lock().unpoison().push_back((indices, origin));
        }
        for index in indices {
            let mut entry = tag(index) | u64::from(origin.thread);
            if origin.has_context() {
                let contexts = self.contexts.get_or_init(|| {
                    Circle::owning(
                        (0..self.threads.len())
                            .map(|_| Default::default())
                            .collect(),
                    )
                });
                let values = [origin.stream.into(), origin.correlation, origin.range];
                contexts
                    .at(index)
                    .iter()
                    .zip(values)
                    .for_each(|(field, value)| field.store(value, Relaxed));
                entry |= HAS_CONTEXT;
            }
            self.threads.at(index).store(entry, Relaxed);
        }
    }

    /// Puts the origin of the valid packet at `index` in `origin`. Indices must come in order.
    #[inline(always)]
    pub(super) fn read(&self, index: u64, origin: &mut Origin) {
        let entry = self.threads.at(index).load(Relaxed) ^ tag(index);
        if entry < HAS_CONTEXT {
            *origin = Origin {
                thread: entry as u32,
                ..Origin::default()
            };
        } else {
            *origin = self.in_full(index, entry);
        }
    }

    /// The tag has been taken off `entry`, which leaves its high half 0 if it is that of `index`.
    #[inline(never)]
    fn in_full(&self, index: u64, entry: u64) -> Origin {
        if let Some(contexts) = self.contexts.get().filter(|_| entry >> 32 == 0) {
            let [stream, correlation, range] = contexts
                .at(index)
                .each_ref()
                .map(|field| field.load(Relaxed));
            return Origin {
                thread: (entry & !HAS_CONTEXT) as u32,
                stream: stream as u32,
                correlation,
                range,
            };
        }
        let mut long = self.long.lock().unpoison();
        long.retain(|(indices, _)| indices.end > index);
        // If no hook saw the reservation, the thread that rings is the best guess.
        long.iter()
            .find(|(indices, _)| indices.contains(&index))
            .map_or_else(Origin::current, |found| found.1)
    }
}

#[inline(always)]
fn reserved(queue: *const hsa_queue_t, first: u64, count: u64) {
    // SAFETY: the application is using the queue, so it is not destroying it.
    if let Some(proxy) = unsafe { proxy::behind(queue) } {
        proxy.origins.note(first, count);
    }
}

macro_rules! reservation_hooks {
    (add: $($add:ident $add_entry:ident),+; cas: $($cas:ident $cas_entry:ident),+; store: $($store:ident $store_entry:ident),+;) => {
        $(pub(crate) unsafe extern "C-unwind" fn $add(queue: *const hsa_queue_t, count: u64) -> u64 {
            // SAFETY: the application's own call; it is using the queue, so is not destroying it.
            unsafe {
                let Some(proxy) = proxy::behind(queue) else {
                    return next!(core.$add_entry(queue, count));
                };
                let first = match proxy.own_ring() {
                    // AcqRel: the strongest ordering that the application can have asked for.
                    Some(ring) => ring.write_index().fetch_add(count, AcqRel),
                    None => next!(core.$add_entry(queue, count)),
                };
                proxy.origins.note(first, count);
                first
            }
        })+
        $(pub(crate) unsafe extern "C-unwind" fn $cas(queue: *const hsa_queue_t, expected: u64, new: u64) -> u64 {
            // SAFETY: the application's own call.
            let found = unsafe { next!(core.$cas_entry(queue, expected, new)) };
            if found == expected {
                reserved(queue, found, new.saturating_sub(found));
            }
            found
        })+
        $(pub(crate) unsafe extern "C-unwind" fn $store(queue: *const hsa_queue_t, new: u64) {
            // SAFETY: the application's own call, and a read of the same queue. Only a queue's
            // sole producer stores the index, so it does not move in between.
            unsafe {
                let first = next!(core.hsa_queue_load_write_index_relaxed_fn(queue));
                reserved(queue, first, new.saturating_sub(first));
                next!(core.$store_entry(queue, new));
            }
        })+
    };
}

reservation_hooks! {
    add:
        add_relaxed hsa_queue_add_write_index_relaxed_fn,
        add_scacquire hsa_queue_add_write_index_scacquire_fn,
        add_screlease hsa_queue_add_write_index_screlease_fn,
        add_scacq_screl hsa_queue_add_write_index_scacq_screl_fn;
    cas:
        cas_relaxed hsa_queue_cas_write_index_relaxed_fn,
        cas_scacquire hsa_queue_cas_write_index_scacquire_fn,
        cas_screlease hsa_queue_cas_write_index_screlease_fn,
        cas_scacq_screl hsa_queue_cas_write_index_scacq_screl_fn;
    store:
        store_relaxed hsa_queue_store_write_index_relaxed_fn,
        store_screlease hsa_queue_store_write_index_screlease_fn;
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
        assert!((0..).zip(&expected).all(|(index, origin)| {
            let mut found = Origin::default();
            origins.read(index, &mut found);
            found == *origin
        }));
    }
}
