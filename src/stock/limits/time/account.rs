//! The account of how much GPU time the process has used, against the share that it is allowed.
//!
//! With a share of a quarter, it takes 4 ms on the clock to earn 1 ms of kernel time. The account
//! keeps no balance that would need topping up. It keeps one point in time, `settled_at`: the
//! moment by which all the work so far will have been earned. Charging for a kernel moves that
//! moment later, and the clock catches up with it by itself.
//!
//! - While `settled_at` is in the future, the account is overdrawn, and new kernels must wait. That
//!   wait is called a pause.
//! - While it is in the past, the account has credit. Credit is capped, so that a process that has
//!   been idle for long cannot then keep the GPU to itself for long.
//!
//! Kernels may overlap, on one queue or on several, and the GPU counts as busy only once for that
//! time. So the account also remembers the stretches of time that it has already charged for.

use std::collections::VecDeque;

use super::MS;
use crate::os::Span;

/// The most idle time that earns credit for later kernels. It lets a short burst run at full speed.
pub(super) const IDLE_CREDIT_NS: u64 = 100 * MS;
/// The longest pause that one kernel can cause, on top of the time that it takes to earn that
/// kernel's shortest run so far.
const LONGEST_PAUSE_NS: u64 = 2000 * MS;
/// How many stretches of busy time the account remembers. Kernels are reported out of order, so a
/// late report may overlap stretches that were charged for a while ago.
const MOST_STRETCHES: usize = 1 << 14;

/// The kernel time that the process has used on one GPU. All times are in nanoseconds.
pub(super) struct Account {
    /// The fraction of the time for which the GPU may run the process's kernels.
    share: f64,
    /// The moment by which all the kernel time that has been charged will have been earned. No new
    /// slice of kernels goes to the GPU before then.
    pub settled_at: u64,
    /// The recent stretches of time in which at least one timed kernel ran. They are in order, and
    /// no two of them overlap or touch.
    busy: VecDeque<Span<u64>>,
}

impl Account {
    pub(super) fn new(share: f64) -> Self {
        Self {
            share,
            settled_at: 0,
            busy: VecDeque::new(),
        }
    }

    /// How much kernel time the process has earned and not used. It is 0 during a pause.
    pub(super) fn credit_ns(&self, now: u64) -> u64 {
        (now.saturating_sub(self.settled_at).min(IDLE_CREDIT_NS) as f64 * self.share) as u64
    }

    /// How much time must pass on the clock for the process to earn `ns` of kernel time.
    fn time_to_earn(&self, ns: u64) -> u64 {
        (ns as f64 / self.share) as u64
    }

    /// Charges for `ns` of kernel time that began at `start`. Idle time before `start` pays for it
    /// first, up to [`IDLE_CREDIT_NS`].
    pub(super) fn charge(&mut self, start: u64, ns: u64) {
        let from = self.settled_at.max(start.saturating_sub(IDLE_CREDIT_NS));
        self.settled_at = from.saturating_add(self.time_to_earn(ns));
    }

    /// Charges for a kernel that ran during `times`. The part of that time in which another kernel
    /// ran has been charged already, and a further `waived_ns` is free.
    ///
    /// A kernel may have been long only because it waited for the host or for another GPU. Pausing
    /// in proportion would make that other GPU's kernels wait for ours, and the pauses of the two
    /// would grow without end. So the pause is capped: at [`LONGEST_PAUSE_NS`], plus the time to
    /// earn `shortest_ns`, which is the least that this kernel has taken before. A kernel that is
    /// always long is thus still paid for in full, from its second run on.
    pub(super) fn charge_kernel(&mut self, times: Span<u64>, waived_ns: u64, shortest_ns: u64) {
        let (before, Span { start, end }) = (self.settled_at, times);
        let new_ns = self.cover(start, end);
        self.charge(start, new_ns.saturating_sub(waived_ns));
        let latest = (end + LONGEST_PAUSE_NS).saturating_add(self.time_to_earn(shortest_ns));
        self.settled_at = self.settled_at.min(latest.max(before));
    }

    /// Notes that the GPU was busy from `start` to `end`, merging that with each known stretch that
    /// it overlaps or touches. Returns how much of the time was not known to be busy before.
    fn cover(&mut self, start: u64, end: u64) -> u64 {
        let first = match self.busy.back() {
            Some(last) if last.end >= start => self.busy.partition_point(|busy| busy.end < start),
            _ => self.busy.len(),
        };
        let (mut merged, mut covered, mut after) = (Span { start, end }, 0, first);
        while let Some(busy) = self.busy.get(after).filter(|busy| busy.start <= end) {
            merged.start = merged.start.min(busy.start);
            merged.end = merged.end.max(busy.end);
            covered += busy.end - busy.start;
            after += 1;
        }
        if after == first {
            self.busy.insert(first, merged);
        } else {
            self.busy[first] = merged;
            self.busy.drain(first + 1..after);
        }
        if self.busy.len() > MOST_STRETCHES {
            self.busy.pop_front();
        }
        merged.end - merged.start - covered
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const T: u64 = 1_000_000 * MS;

    fn lasting(ns: u64) -> Span<u64> {
        Span {
            start: T,
            end: T + ns,
        }
    }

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
        account.charge_kernel(lasting(10_000 * MS), 0, 10_000 * MS);
        assert_eq!(account.settled_at, T - IDLE_CREDIT_NS + 40_000 * MS);
    }

    #[test]
    fn a_kernel_that_waited_for_a_minute_costs_only_the_longest_pause() {
        let mut account = Account::new(0.25);
        account.charge_kernel(lasting(60_000 * MS), 0, 0);
        assert_eq!(account.settled_at, T + 60_000 * MS + LONGEST_PAUSE_NS);
    }
}
