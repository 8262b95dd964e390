//! Statistics of a stream of durations, in bounded memory.

use super::names::entry;

/// Up to this many durations are kept individually, so that their percentiles are exact.
const EXACT: usize = 1024;
/// With more than `EXACT` durations we keep a histogram, in which each power of two is divided into
/// `1 << PRECISION` buckets. A percentile is then wrong by at most 0.4%.
const PRECISION: u32 = 7;

/// Count, total, extremes, deviation and quantiles of durations in nanoseconds.
#[derive(Clone, Debug, Default)]
pub struct Durations {
    count: u64,
    /// How many calls had no duration. They are in none of the other fields.
    untimed: u64,
    total: u128,
    squares: u128,
    min: u64,
    max: u64,
    /// While there are at most `EXACT` durations, this holds the durations themselves. After that
    /// it holds the histogram's count for each bucket, up to the highest that is in use.
    cells: Vec<u64>,
}

fn bucket(ns: u64) -> usize {
    let shift = (ns | 1 << PRECISION).ilog2() - PRECISION;
    ((u64::from(shift) << PRECISION) + (ns >> shift)) as usize
}

fn middle(bucket: usize) -> u64 {
    let shift = (bucket >> PRECISION).saturating_sub(1);
    let low = ((bucket - (shift << PRECISION)) as u64) << shift;
    low + (1 << shift >> 1)
}

impl Durations {
    /// Counts one duration.
    #[inline]
    pub fn add(&mut self, ns: u64) {
        self.min = if self.count == 0 {
            ns
        } else {
            self.min.min(ns)
        };
        self.max = self.max.max(ns);
        self.total += u128::from(ns);
        self.squares = self.squares.saturating_add(u128::from(ns) * u128::from(ns));
        self.count += 1;
        if self.is_exact() {
            self.cells.push(ns);
            return;
        }
        if self.count == EXACT as u64 + 1 {
            self.make_buckets();
        }
        *entry(&mut self.cells, bucket(ns)) += 1;
    }

    /// Counts a call that may have no duration.
    #[inline]
    pub fn add_call(&mut self, ns: Option<u64>) {
        match ns {
            Some(ns) => self.add(ns),
            None => self.untimed += 1,
        }
    }

    fn is_exact(&self) -> bool {
        self.count <= EXACT as u64
    }

    #[cold]
    fn make_buckets(&mut self) {
        for ns in std::mem::take(&mut self.cells) {
            *entry(&mut self.cells, bucket(ns)) += 1;
        }
    }

    /// How many durations have been added.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// How many calls have been counted, with a duration or without.
    pub fn calls(&self) -> u64 {
        self.count + self.untimed
    }

    /// The sum of the durations, or `u64::MAX` if that is too large.
    pub fn total(&self) -> u64 {
        self.total.try_into().unwrap_or(u64::MAX)
    }

    /// The sum of the squares of the durations.
    pub fn squares(&self) -> u128 {
        self.squares
    }

    /// The shortest duration, or 0 if there is none.
    pub fn min(&self) -> u64 {
        self.min
    }

    /// The longest duration, or 0 if there is none.
    pub fn max(&self) -> u64 {
        self.max
    }

    /// The mean duration, or 0 if there is none.
    pub fn mean(&self) -> f64 {
        self.total as f64 / self.count.max(1) as f64
    }

    /// The sample standard deviation, or 0 if there are fewer than two.
    pub fn deviation(&self) -> f64 {
        if self.count < 2 {
            return 0.0;
        }
        // The variance is a small difference between two huge sums when kernels are long and
        // steady, and floating point would lose it. So the whole part of the mean is subtracted in
        // exact integers first.
        let count = u128::from(self.count);
        let (whole, rest) = (self.total / count, self.total % count);
        let moved = whole.saturating_mul(self.total + rest);
        let spread =
            self.squares.saturating_sub(moved) as f64 - (rest * rest) as f64 / count as f64;
        (spread.max(0.0) / (count - 1) as f64).sqrt()
    }

    /// Returns the durations in rising order, each with how often it occurred. If there were too
    /// many to keep individually, those in one bucket are given as the middle of that bucket.
    pub fn histogram(&self) -> Vec<(u64, u64)> {
        if self.is_exact() {
            let mut pairs: Vec<_> = self.cells.iter().map(|&ns| (ns, 1)).collect();
            pairs.sort_unstable();
            return pairs;
        }
        let buckets = self.cells.iter().enumerate().filter(|(_, n)| **n > 0);
        buckets
            .map(|(bucket, &n)| (middle(bucket).clamp(self.min, self.max), n))
            .collect()
    }

    /// The smallest duration that at least `percent` of them do not exceed, or 0 if there is none.
    pub fn percentile(&self, percent: u8) -> u64 {
        let rank = (u128::from(self.count) * u128::from(percent)).div_ceil(100);
        let mut seen = 0;
        let reached = self.histogram().into_iter().find(|&(_, n)| {
            seen += u128::from(n);
            seen >= rank
        });
        reached.map_or(self.max, |(ns, _)| ns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(values: impl IntoIterator<Item = u64>) -> Durations {
        let mut durations = Durations::default();
        values.into_iter().for_each(|ns| durations.add(ns));
        durations
    }

    #[test]
    fn few_durations_have_exact_percentiles() {
        let durations = of((1..=200).rev().map(|n| n * 1001));
        assert_eq!(durations.percentile(50), 100_100);
        assert_eq!(durations.percentile(99), 198_198);
        assert_eq!((durations.min(), durations.max()), (1001, 200_200));
    }

    #[test]
    fn many_durations_have_percentiles_within_half_a_percent() {
        let mut values: Vec<u64> = (0..20_000u64)
            .map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (24 + n % 40))
            .collect();
        let durations = of(values.iter().copied());
        values.sort_unstable();
        for percent in 1..=100 {
            let exact = values[200 * usize::from(percent) - 1];
            assert!(durations.percentile(percent).abs_diff(exact) <= exact / 200);
        }
    }

    #[test]
    fn the_deviation_of_long_steady_kernels_is_exact() {
        let durations = of([1, 2, 3, 5].map(|n| 3_000_000_000_000 + n));
        assert!((durations.deviation() - (8.75f64 / 3.0).sqrt()).abs() < 1e-12);
        assert_eq!(of([7]).deviation(), 0.0);
    }

    #[test]
    fn extreme_durations_do_not_overflow() {
        let durations = of([0, u64::MAX].repeat(EXACT));
        assert_eq!(durations.total(), u64::MAX);
        assert!(durations.percentile(99) > u64::MAX / 2);
        assert!(durations.deviation().is_finite());
    }
}
