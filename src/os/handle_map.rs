//! A map from the runtime's handles to what we know of them, cheap enough for every signal store.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

/// A lock-free hash map whose keys are the runtime's handles. Each of its `BUCKETS` buckets, whose
/// number must be a power of two, is a linked list.
///
/// An entry is never removed; its user resets the value instead. Handles are addresses, which the
/// runtime reuses, so the map stops growing after a while.
///
/// With `IN_ORDER`, the handles in one page have neighbouring buckets. That takes three more
/// instructions, and far fewer cache lines for a program that goes through its handles in turn.
pub(crate) struct HandleMap<V: 'static, const BUCKETS: usize, const IN_ORDER: bool = false>(
    [AtomicPtr<Node<V>>; BUCKETS],
);

/// One entry of the map, linked to the entry that was added to the same bucket before it.
struct Node<V: 'static> {
    handle: u64,
    next: Option<&'static Node<V>>,
    value: V,
}

/// A hash of a handle, whose top bits are the best. A handle is an address, and its low 32 bits are
/// enough to tell handles apart, so this takes a single multiplication.
#[inline(always)]
pub(crate) fn spread(handle: u64) -> u32 {
    /// A prime near 2^32 divided by the golden ratio, the usual factor for a multiplicative hash.
    const MULTIPLIER: u32 = 0x9e37_79b1;
    (handle as u32).wrapping_mul(MULTIPLIER)
}

/// The nodes of the linked list that starts at `head`, which was loaded from a bucket.
fn nodes_from<V>(head: *mut Node<V>) -> impl Iterator<Item = &'static Node<V>> {
    // SAFETY: a bucket holds null or a pointer to a node. Once a node is in a bucket, it is never
    // freed and its link never changes.
    std::iter::successors(unsafe { head.as_ref() }, |node| node.next)
}

impl<V: Default + Sync, const BUCKETS: usize, const IN_ORDER: bool>
    HandleMap<V, BUCKETS, IN_ORDER>
{
    pub(crate) const fn new() -> Self {
        assert!(BUCKETS.is_power_of_two() && BUCKETS > 1);
        Self([const { AtomicPtr::new(ptr::null_mut()) }; BUCKETS])
    }

    #[inline(always)]
    fn bucket(&self, handle: u64) -> &AtomicPtr<Node<V>> {
        let (page, line) = if IN_ORDER {
            (handle >> 12, handle >> 6)
        } else {
            (handle, 0)
        };
        let hash = spread(page) >> (u32::BITS - BUCKETS.ilog2());
        &self.0[(hash ^ line as u32) as usize % BUCKETS]
    }

    #[inline(always)]
    pub(crate) fn get(&self, handle: u64) -> Option<&'static V> {
        // Acquire: pairs with the exchange in `insert`, which publishes the node.
        let head = self.bucket(handle).load(Acquire);
        // SAFETY: a bucket holds null or a pointer to a node, and a node in a bucket is never
        // freed.
        let mut node = unsafe { head.as_ref() }?;
        while node.handle != handle {
            node = node.next?;
        }
        Some(&node.value)
    }

    /// The entry for `handle`, made with its default value if there is none.
    #[inline]
    pub(crate) fn entry(&self, handle: u64) -> &'static V {
        self.get(handle).unwrap_or_else(|| self.insert(handle))
    }

    /// Adds an entry for `handle`, unless another thread gets there first, and returns the value.
    /// The loop ends only by finding the entry in the bucket, whichever thread has put it there.
    #[cold]
    fn insert(&self, handle: u64) -> &'static V {
        let bucket = self.bucket(handle);
        loop {
            // Acquire: pairs with the exchange by which a thread adds a node to this bucket, so
            // that the node's fields are visible.
            let head = bucket.load(Acquire);
            if let Some(node) = nodes_from(head).find(|node| node.handle == handle) {
                return &node.value;
            }
            let node = Node {
                handle,
                next: nodes_from(head).next(),
                value: V::default(),
            };
            let node = Box::into_raw(Box::new(node));
            // AcqRel: publishes the new node to every thread that loads this bucket with acquire
            // ordering, in `get`, in `values` or in this loop.
            if bucket
                .compare_exchange(head, node, AcqRel, Acquire)
                .is_err()
            {
                // SAFETY: the node did not get into the bucket, so no other thread has seen it and
                // this thread still owns its box.
                drop(unsafe { Box::from_raw(node) });
            }
        }
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &'static V> {
        // Acquire: pairs with the exchange in `insert`, so that the fields of each node that we
        // find in a bucket are visible.
        self.0
            .iter()
            .flat_map(|bucket| nodes_from(bucket.load(Acquire)))
            .map(|node| &node.value)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    use super::*;

    #[test]
    fn threads_that_race_to_insert_share_one_entry() {
        static MAP: HandleMap<AtomicU64, 4> = HandleMap::new();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                // Relaxed: the scope joins these threads before the test reads the counts.
                scope.spawn(|| (0..500).for_each(|n| _ = MAP.entry(n * 128).fetch_add(1, Relaxed)));
            }
        });
        assert_eq!(
            MAP.values()
                .map(|count| count.load(Relaxed))
                .collect::<Vec<_>>(),
            [4; 500]
        );
        assert!(MAP.get(64).is_none());
    }
}
