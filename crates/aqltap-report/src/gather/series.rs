//! Keeps the course of some durations over a run, in bounded memory.

use serde::{Deserialize, Serialize};

/// Durations in their order, added up in stretches of equal length.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Series {
    /// How many durations there are.
    pub count: u64,
    /// How many of them a stretch has. It is a power of two, or 0 if there are none.
    pub stretch: u64,
    /// The sum of each stretch. The last may have fewer durations than the others.
    pub sums_ns: Vec<u64>,
}

impl Series {
    /// Adds a duration. Neighbours are merged so that there are at most `most` sums, an even number.
    #[inline]
    pub(crate) fn add(&mut self, ns: u64, most: usize) {
        if self.count == self.stretch * self.sums_ns.len() as u64 {
            self.begin_stretch(most);
        }
        self.count += 1;
        if let Some(sum) = self.sums_ns.last_mut() {
            *sum = sum.saturating_add(ns);
        }
    }

    #[cold]
    fn begin_stretch(&mut self, most: usize) {
        self.stretch = self.stretch.max(1);
        if self.sums_ns.len() == most {
            for n in 0..most / 2 {
                self.sums_ns[n] = self.sums_ns[2 * n].saturating_add(self.sums_ns[2 * n + 1]);
            }
            self.sums_ns.truncate(most / 2);
            self.stretch *= 2;
        }
        self.sums_ns.push(0);
    }
}
