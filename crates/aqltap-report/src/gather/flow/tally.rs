//! Sums of time by a key, in bounded memory.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::gather::totals::Sum;

/// With this many keys, the half with the least time is forgotten.
const MAX_KEYS: usize = 4096;

#[derive(Clone, Debug, Default)]
pub struct Tally<K> {
    rows: Vec<(K, Sum)>,
    places: FxHashMap<K, usize>,
    /// The row that was added to last. The next addition is often to the same.
    last: usize,
}

impl<K: Copy + Eq + Hash> Tally<K> {
    #[inline]
    pub fn add(&mut self, key: K, count: u64, ns: u64) {
        if self.rows.get(self.last).is_none_or(|row| row.0 != key) {
            self.last = match self.places.get(&key) {
                Some(&place) => place,
                None => self.insert(key),
            };
        }
        self.rows[self.last].1.add(count, ns);
    }

    #[cold]
    fn insert(&mut self, key: K) -> usize {
        if self.rows.len() == MAX_KEYS {
            self.rows.sort_by_key(|(_, sum)| std::cmp::Reverse(sum.ns));
            self.rows.truncate(MAX_KEYS / 2);
            self.places = self.rows.iter().map(|row| row.0).zip(0..).collect();
        }
        self.places.insert(key, self.rows.len());
        self.rows.push((key, Sum::default()));
        self.rows.len() - 1
    }

    pub fn absorb(&mut self, other: &Self) {
        (other.rows.iter()).for_each(|&(key, sum)| self.add(key, sum.count, sum.ns));
    }

    pub fn rows(&self) -> &[(K, Sum)] {
        &self.rows
    }
}
