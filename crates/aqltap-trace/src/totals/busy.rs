//! Divides a GPU's time into busy and idle, in a fixed amount of memory and with sums that never fall.
//!
//! A long kernel is recorded after the short ones that ran beside it, so the gaps that those seemed
//! to leave turn out to be busy. The idle sums then stand still until new gaps have made up for that.

use crate::model::{Dispatch, Flags};

pub const CAUSES: [&str; 3] = ["host", "throttled", "queued"];
const HOST: usize = 0;
const THROTTLED: usize = 1;
const QUEUED: usize = 2;

/// With this many gaps, the older half of them are merged in pairs.
pub const MOST_GAPS: usize = 64;
/// An idle GPU starts a kernel within this time. If none ever has, its clock is ahead of the host's.
const LAUNCH_NS: i64 = 25_000;

pub type ByCause = [u64; CAUSES.len()];

/// A span that holds idle time. Where it holds busy time too, both are taken to be spread evenly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    pub start: u64,
    pub end: u64,
    pub idle_ns: ByCause,
}

impl Gap {
    /// The part of the gap from `start` to `end`, if that is not empty.
    fn part(&self, start: u64, end: u64) -> Option<Self> {
        let (start, end) = (start.max(self.start), end.min(self.end));
        (start < end).then(|| {
            let (part, whole) = (u128::from(end - start), u128::from(self.end - self.start));
            Self {
                start,
                end,
                idle_ns: self
                    .idle_ns
                    .map(|ns| (u128::from(ns) * part / whole) as u64),
            }
        })
    }
}

fn sum(gaps: impl IntoIterator<Item = Gap>) -> ByCause {
    (gaps.into_iter()).fold(ByCause::default(), |sum, gap| {
        std::array::from_fn(|cause| sum[cause].saturating_add(gap.idle_ns[cause]))
    })
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Busy {
    /// The earliest start and the latest end. Both are 0 before the first kernel.
    pub first: u64,
    pub until: u64,
    /// The least time from a kernel's submission to its start.
    pub least_wait_ns: i64,
    pub busy_ns: u64,
    pub idle_ns: ByCause,
    /// The highest that each of `idle_ns` has been.
    pub most_idle_ns: ByCause,
    /// They are in order, and do not overlap.
    pub gaps: Vec<Gap>,
}

impl Busy {
    #[inline]
    pub fn add(&mut self, dispatch: &Dispatch) {
        let (start, end) = (dispatch.start_ns, dispatch.end_ns);
        if start >= end {
            return;
        }
        let wait_ns = start.wrapping_sub(dispatch.submit_ns) as i64;
        if self.until == 0 {
            (self.first, self.until, self.least_wait_ns) = (start, start, wait_ns);
        }
        self.least_wait_ns = self.least_wait_ns.min(wait_ns);
        if start < self.until {
            self.cover(start, end);
        } else {
            let offset_ns = Some(self.least_wait_ns).filter(|ns| !(0..=LAUNCH_NS).contains(ns));
            let submitted = (dispatch.submit_ns).saturating_add_signed(offset_ns.unwrap_or(0));
            let is_held = dispatch.flags.contains(Flags::DEFERRED);
            self.idle_until(submitted.min(start), HOST);
            self.idle_until(start, if is_held { THROTTLED } else { QUEUED });
        }
        self.busy_ns = self.busy_ns.saturating_add(end.saturating_sub(self.until));
        self.until = self.until.max(end);
        if self.gaps.len() >= MOST_GAPS {
            self.merge_older();
        }
    }

    #[inline]
    fn idle_until(&mut self, end: u64, cause: usize) {
        if end > self.until {
            let (start, mut idle_ns) =
                (std::mem::replace(&mut self.until, end), ByCause::default());
            idle_ns[cause] = end - start;
            self.gaps.push(Gap {
                start,
                end,
                idle_ns,
            });
            self.idle_ns[cause] = self.idle_ns[cause].saturating_add(end - start);
            self.most_idle_ns[cause] = self.most_idle_ns[cause].max(self.idle_ns[cause]);
        }
    }

    /// Counts as busy the idle time from `start` to `end`.
    fn cover(&mut self, start: u64, end: u64) {
        let mut gained = self.first.min(end).saturating_sub(start);
        self.first = self.first.min(start);
        let from = self.gaps.partition_point(|gap| gap.end <= start);
        let to = self.gaps.partition_point(|gap| gap.start < end);
        if from < to {
            let ends = [
                self.gaps[from].part(0, start),
                self.gaps[to - 1].part(end, u64::MAX),
            ];
            let left = sum(ends.into_iter().flatten());
            let were = sum(self.gaps.splice(from..to, ends.into_iter().flatten()));
            for (idle_ns, (were, left)) in self.idle_ns.iter_mut().zip(were.into_iter().zip(left)) {
                *idle_ns = idle_ns.saturating_sub(were.saturating_sub(left));
                gained = gained.saturating_add(were.saturating_sub(left));
            }
        }
        self.busy_ns = self.busy_ns.saturating_add(gained);
    }

    fn merge_older(&mut self) {
        for place in 0..MOST_GAPS / 4 {
            let pair = [self.gaps[2 * place], self.gaps[2 * place + 1]];
            self.gaps[place] = Gap {
                start: pair[0].start,
                end: pair[1].end,
                idle_ns: sum(pair),
            };
        }
        self.gaps.drain(MOST_GAPS / 4..MOST_GAPS / 2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(busy: &mut Busy, submit_ns: u64, start_ns: u64, end_ns: u64) {
        let before = (busy.busy_ns, busy.most_idle_ns);
        busy.add(&Dispatch {
            submit_ns,
            start_ns,
            end_ns,
            ..Dispatch::default()
        });
        assert!(busy.busy_ns >= before.0 && (0..3).all(|n| busy.most_idle_ns[n] >= before.1[n]));
        assert!(busy.gaps.len() < MOST_GAPS);
    }

    #[test]
    fn a_gap_is_the_hosts_until_the_submission_whatever_the_clocks_offset() {
        for offset in [0, 200_000, -200_000] {
            let mut busy = Busy::default();
            let gpu = |ns: u64| (ns + 1_000_000).saturating_add_signed(offset);
            add(&mut busy, 1_000_000, gpu(0), gpu(100));
            add(&mut busy, 1_000_400, gpu(450), gpu(500));
            assert_eq!((busy.busy_ns, busy.most_idle_ns), (150, [300, 0, 50]));
        }
    }

    #[test]
    fn a_long_kernel_takes_back_the_gaps_beside_it_and_no_sum_falls() {
        let mut busy = Busy::default();
        (1..=10_000).for_each(|n| add(&mut busy, n * 10, n * 10, n * 10 + 4));
        add(&mut busy, 50_000, 50_000, 100_004);
        assert!(busy.busy_ns.abs_diff(4999 * 4 + 50_004) <= 4);
        assert_eq!(busy.most_idle_ns[HOST], 9999 * 6);
        add(&mut busy, 200_000, 200_000, 200_001);
        assert_eq!(busy.busy_ns + busy.most_idle_ns[HOST], 200_001 - 10);
    }
}
