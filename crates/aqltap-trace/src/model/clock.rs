//! How far a GPU's clock is from the host's.

/// What is known of the offset of a GPU's clock: the nanoseconds by which its times, as the runtime
/// converts them, are later than the host's. It is negative if they are earlier.
///
/// No packet starts before it is submitted, or ends after it has been seen to be done. So each
/// packet gives an upper and a lower bound, and we keep the tightest of each. The two cross if the
/// offset has changed, or if a stamp was wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClockOffset {
    /// The lower bound.
    pub at_least_ns: i64,
    /// The upper bound.
    pub at_most_ns: i64,
}

impl ClockOffset {
    /// What is known before any packet has been timed.
    pub const UNKNOWN: Self = Self {
        at_least_ns: i64::MIN,
        at_most_ns: i64::MAX,
    };

    /// The bounds that a packet gives if it was submitted at `submit_ns` and known to be done at
    /// `seen_ns` on the host's clock, and ran from `start_ns` to `end_ns` on the GPU's.
    #[inline]
    pub fn of_packet([submit_ns, start_ns, end_ns, seen_ns]: [u64; 4]) -> Self {
        Self {
            at_least_ns: end_ns.wrapping_sub(seen_ns) as i64,
            at_most_ns: start_ns.wrapping_sub(submit_ns) as i64,
        }
    }

    /// The tighter of each of the two bounds.
    #[inline]
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            at_least_ns: self.at_least_ns.max(other.at_least_ns),
            at_most_ns: self.at_most_ns.min(other.at_most_ns),
        }
    }

    /// The two bounds, the smaller first.
    pub fn range_ns(self) -> [i64; 2] {
        let (a, b) = (self.at_least_ns, self.at_most_ns);
        [a.min(b), a.max(b)]
    }

    /// The value between the bounds that is nearest to 0. Correcting by this never makes a time
    /// worse, however loose the bounds are, and one wild stamp does not drag it along.
    pub fn estimate_ns(self) -> i64 {
        let [low, high] = self.range_ns();
        0.clamp(low, high)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bounds from kernels that started 3 and 8 µs after their submission, and were seen 500 and
    /// 1 µs after their end, on a GPU with this offset.
    fn measured(offset_ns: i64) -> ClockOffset {
        let on_gpu = |ns: u64| ns.wrapping_add_signed(offset_ns);
        let first = [1_000_000, on_gpu(1_003_000), on_gpu(1_100_000), 1_600_000];
        let second = [2_000_000, on_gpu(2_008_000), on_gpu(2_100_000), 2_101_000];
        ClockOffset::of_packet(first).and(ClockOffset::of_packet(second))
    }

    #[test]
    fn the_estimate_is_the_least_offset_that_explains_every_packet() {
        assert_eq!(measured(200_000).range_ns(), [199_000, 203_000]);
        assert_eq!(measured(200_000).estimate_ns(), 199_000);
        assert_eq!(measured(-200_000).estimate_ns(), -197_000);
        assert_eq!(measured(0).estimate_ns(), 0);
        assert_eq!(ClockOffset::UNKNOWN.estimate_ns(), 0);
    }

    #[test]
    fn one_wild_stamp_does_not_drag_the_estimate_along() {
        let far_too_early = ClockOffset::of_packet([3_000_000, 5, 6, 3_100_000]);
        let far_too_late = ClockOffset::of_packet([3_000_000, 1 << 40, 1 << 41, 3_100_000]);
        assert_eq!(measured(0).and(far_too_early).estimate_ns(), -1000);
        assert_eq!(measured(0).and(far_too_late).estimate_ns(), 3000);
    }
}
