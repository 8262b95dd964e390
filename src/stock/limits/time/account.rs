//! How much of its share a GPU has used.

use std::collections::VecDeque;

use super::MS;

/// Idle time counts toward later work for this long.
pub(super) const MEMORY_NS: u64 = 100 * MS;
/// The longest pause, beyond what a kernel that is always long calls for.
const LONGEST_PAUSE_NS: u64 = 2000 * MS;
/// How many busy stretches are kept, for completions that arrive out of order.
const STRETCHES: usize = 1 << 14;

pub(super) struct Account {
    share: f64,
    /// When all work so far will have been within the share. Until then the GPU pauses.
    pub settled_at: u64,
    /// The union of the kernels' times, in order.
    busy: VecDeque<(u64, u64)>,
}

impl Account {
    pub(super) fn new(share: f64) -> Self {
        Self {
            share,
            settled_at: 0,
            busy: VecDeque::new(),
        }
    }

    /// The kernel time that has been saved up.
    pub(super) fn credit_ns(&self, now: u64) -> u64 {
        (now.saturating_sub(self.settled_at).min(MEMORY_NS) as f64 * self.share) as u64
    }

    fn time_to_earn(&self, ns: u64) -> u64 {
        (ns as f64 / self.share) as u64
    }

    /// Charges `ns` of work that began at `start`.
    pub(super) fn charge(&mut self, start: u64, ns: u64) {
        let from = self.settled_at.max(start.saturating_sub(MEMORY_NS));
        self.settled_at = from.saturating_add(self.time_to_earn(ns));
    }

    /// Charges what no other kernel covered of a kernel's time, less `waived_ns`.
    ///
    /// A kernel may be long only because it waited for the host or for another GPU, whose own
    /// pauses then grow in turn. So past the longest pause, only its `shortest_ns` is repaid.
    pub(super) fn charge_kernel(&mut self, times: (u64, u64), waived_ns: u64, shortest_ns: u64) {
        let (before, (start, end)) = (self.settled_at, times);
        let new_ns = self.cover(start, end);
        self.charge(start, new_ns.saturating_sub(waived_ns));
        let latest = (end + LONGEST_PAUSE_NS).saturating_add(self.time_to_earn(shortest_ns));
        self.settled_at = self.settled_at.min(latest.max(before));
    }

    /// Adds a stretch to the union, and returns how much that grew.
    fn cover(&mut self, start: u64, end: u64) -> u64 {
        let first = match self.busy.back() {
            Some(last) if last.1 >= start => self.busy.partition_point(|busy| busy.1 < start),
            _ => self.busy.len(),
        };
        let (mut merged, mut covered, mut after) = ((start, end), 0, first);
        while let Some(busy) = self.busy.get(after).filter(|busy| busy.0 <= end) {
            merged = (merged.0.min(busy.0), merged.1.max(busy.1));
            covered += busy.1 - busy.0;
            after += 1;
        }
        if after == first {
            self.busy.insert(first, merged);
        } else {
            self.busy[first] = merged;
            self.busy.drain(first + 1..after);
        }
        if self.busy.len() > STRETCHES {
            self.busy.pop_front();
        }
        merged.1 - merged.0 - covered
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const T: u64 = 1_000_000 * MS;

    #[test]
    fn overlapping_kernels_are_charged_once_in_any_order() {
        let (mut account, mut busy) = (Account::new(0.5), [false; 5000]);
        let mut random = 1u64;
        for _ in 0..1000 {
            random = random.wrapping_mul(6_364_136_223_846_793_005) + 1;
            let start = (random >> 40) % 4900;
            let end = start + (random >> 20) % 30;
            let stretch = &mut busy[start as usize..end as usize];
            let new = stretch.iter().filter(|&&busy| !busy).count();
            stretch.fill(true);
            assert_eq!(account.cover(start, end), new as u64);
        }
    }

    #[test]
    fn a_kernel_that_is_always_long_is_repaid_in_full() {
        let mut account = Account::new(0.25);
        account.charge_kernel((T, T + 10_000 * MS), 0, 10_000 * MS);
        assert_eq!(account.settled_at, T - MEMORY_NS + 40_000 * MS);
    }

    #[test]
    fn a_kernel_that_waited_for_a_minute_costs_only_the_longest_pause() {
        let mut account = Account::new(0.25);
        account.charge_kernel((T, T + 60_000 * MS), 0, 0);
        assert_eq!(account.settled_at, T + 60_000 * MS + LONGEST_PAUSE_NS);
    }
}
