//! Measures the time that a set of overlapping intervals covers, such as the time for which a GPU
//! ran any kernel. Memory grows by less than a byte for each interval.

/// How many of the newest disjoint intervals are always kept with their exact start and end.
const RECENT: usize = 1 << 14;
/// Older intervals are merged in groups of this many, of which only the total time is kept.
const INTERVALS_PER_GROUP: usize = 128;

/// A group of old intervals. They lie between `start` and `end`, and cover `busy` nanoseconds of
/// that.
#[derive(Clone, Copy, Debug)]
struct MergedIntervals {
    start: u64,
    end: u64,
    busy: u64,
}

/// The time during which at least one of many intervals was open.
///
/// The result is exact if the intervals are added roughly in the order of their ends. An interval
/// that starts before the newest 16,384 falls into a merged group, and its error is at most the
/// idle time within that group of 128.
#[derive(Clone, Debug, Default)]
pub struct BusyTime {
    /// The groups of old intervals, in order of time. Each starts where the one before it ends.
    merged: Vec<MergedIntervals>,
    /// The newest intervals as start and end. They are sorted, do not touch each other, and come
    /// after all the merged groups.
    recent: Vec<(u64, u64)>,
}

impl BusyTime {
    /// Adds the interval from `start` to `end`.
    #[inline]
    pub fn add(&mut self, start: u64, end: u64) {
        if start >= end {
            return;
        }
        match self.recent.last_mut() {
            Some(last) if start < last.0 => self.insert(start, end),
            Some(last) if start <= last.1 => last.1 = last.1.max(end),
            _ => self.recent.push((start, end)),
        }
        if self.recent.len() == 2 * RECENT {
            self.merge_older();
        }
    }

    fn insert(&mut self, mut start: u64, mut end: u64) {
        if let Some(frontier) = self.merged.last().map(|group| group.end)
            && start < frontier
        {
            self.cover_merged(start, end.min(frontier));
            start = frontier;
        }
        if start >= end {
            return;
        }
        let first = self.recent.partition_point(|other| other.1 < start);
        let after = self.recent.partition_point(|other| other.0 <= end);
        if first < after {
            start = start.min(self.recent[first].0);
            end = end.max(self.recent[after - 1].1);
        }
        self.recent.splice(first..after, [(start, end)]);
    }

    /// Adds an interval that overlaps merged groups. We no longer know where a group's idle time
    /// lies, so we assume that it is spread evenly, and count the overlapped share of it as busy.
    fn cover_merged(&mut self, start: u64, end: u64) {
        if start < self.merged[0].start {
            let end = self.merged[0].start;
            let busy = 0;
            self.merged.insert(0, MergedIntervals { start, end, busy });
        }
        let first = self.merged.partition_point(|group| group.end <= start);
        let touched = self.merged[first..].iter_mut();
        for group in touched.take_while(|group| group.start < end) {
            let length = group.end - group.start;
            let overlap = group.end.min(end) - group.start.max(start);
            let idle = u128::from(length - group.busy);
            group.busy += (idle * u128::from(overlap) / u128::from(length)) as u64;
        }
    }

    #[cold]
    fn merge_older(&mut self) {
        for intervals in self.recent[..RECENT].chunks(INTERVALS_PER_GROUP) {
            self.merged.push(MergedIntervals {
                start: self.merged.last().map_or(intervals[0].0, |group| group.end),
                end: intervals[intervals.len() - 1].1,
                busy: intervals.iter().map(|(start, end)| end - start).sum(),
            });
        }
        self.recent.drain(..RECENT);
    }

    /// The total time that the intervals cover, with overlaps counted once.
    pub fn total(&self) -> u64 {
        let merged = self.merged.iter().map(|group| group.busy);
        let recent = self.recent.iter().map(|(start, end)| end - start);
        merged.chain(recent).sum()
    }

    /// The time from the start of the earliest interval to the end of the latest.
    pub fn span(&self) -> std::ops::Range<u64> {
        let (Some(first), Some(last)) = (self.recent.first(), self.recent.last()) else {
            return 0..0;
        };
        self.merged.first().map_or(first.0, |group| group.start)..last.1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlaps_count_once_in_any_order() {
        let mut busy = BusyTime::default();
        let mut covered = vec![false; 5000];
        for n in 1..600u64 {
            let start = n.wrapping_mul(0x9e37_79b9_7f4a_7c15) % 4980;
            let end = start + n % 17;
            busy.add(start, end);
            covered[start as usize..end as usize].fill(true);
            let expected = covered.iter().filter(|&&is| is).count();
            assert_eq!(busy.total(), expected as u64);
        }
    }

    #[test]
    fn a_long_kernel_swallows_all_the_short_ones_beside_it() {
        let mut busy = BusyTime::default();
        (1..=100_000).for_each(|n| busy.add(n * 10, n * 10 + 4));
        assert_eq!((busy.total(), busy.span()), (400_000, 10..1_000_004));
        assert!(busy.recent.len() < 2 * RECENT);
        busy.add(5, 500_000);
        assert!(busy.total().abs_diff(499_995 + 200_004) <= 6);
        busy.add(0, 2_000_000);
        assert_eq!((busy.total(), busy.span()), (2_000_000, 0..2_000_000));
    }
}
