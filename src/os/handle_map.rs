//! A map from the runtime's handles to what we know of them, cheap enough for every signal store.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

/// A lock-free map with `BUCKETS` chains, a power of two. Entries are never removed, only reset:
/// handles are addresses, which the runtime reuses, so the map levels off.
pub(crate) struct HandleMap<V: 'static, const BUCKETS: usize>([AtomicPtr<Node<V>>; BUCKETS]);

struct Node<V: 'static> {
    handle: u64,
    next: Option<&'static Node<V>>,
    value: V,
}

fn chain<V>(head: *mut Node<V>) -> impl Iterator<Item = &'static Node<V>> {
    // SAFETY: a bucket holds null or a node that was leaked, and never changed, once published.
    std::iter::successors(unsafe { head.as_ref() }, |node| node.next)
}

impl<V: Default + Sync, const BUCKETS: usize> HandleMap<V, BUCKETS> {
    pub(crate) const fn new() -> Self {
        assert!(BUCKETS.is_power_of_two() && BUCKETS > 1);
        Self([const { AtomicPtr::new(ptr::null_mut()) }; BUCKETS])
    }

    #[inline(always)]
    fn bucket(&self, handle: u64) -> &AtomicPtr<Node<V>> {
        // The low half of an address tells handles apart, and takes one instruction to scramble.
        let hash = (handle as u32).wrapping_mul(0x9e37_79b1) >> (32 - BUCKETS.ilog2());
        &self.0[hash as usize]
    }

    #[inline(always)]
    pub(crate) fn get(&self, handle: u64) -> Option<&'static V> {
        // Acquire: pairs with the exchange in `insert`, which publishes the node.
        let head = self.bucket(handle).load(Acquire);
        // SAFETY: as in `chain`.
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

    #[cold]
    fn insert(&self, handle: u64) -> &'static V {
        let bucket = self.bucket(handle);
        loop {
            // Acquire: as in `get`.
            let head = bucket.load(Acquire);
            if let Some(node) = chain(head).find(|node| node.handle == handle) {
                return &node.value;
            }
            let node = Node {
                handle,
                next: chain(head).next(),
                value: V::default(),
            };
            let node = Box::into_raw(Box::new(node));
            // AcqRel: pairs with the loads of the bucket here and in `get`.
            if bucket
                .compare_exchange(head, node, AcqRel, Acquire)
                .is_err()
            {
                // SAFETY: the exchange failed, so no other thread has seen the box.
                drop(unsafe { Box::from_raw(node) });
            }
        }
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &'static V> {
        // Acquire: as in `get`.
        self.0
            .iter()
            .flat_map(|bucket| chain(bucket.load(Acquire)))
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
                // Relaxed: the end of the scope orders these before the reads.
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
