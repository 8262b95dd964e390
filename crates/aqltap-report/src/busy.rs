//! The length of a union of intervals, in memory that grows by under a byte for each.

/// How many of the newest separate intervals are always kept as they are.
const RECENT: usize = 1 << 14;
/// How many older ones are folded into one block.
const BLOCK: usize = 128;

/// A stretch of time, of which `busy` nanoseconds are covered.
#[derive(Clone, Copy, Debug)]
struct Block {
    start: u64,
    end: u64,
    busy: u64,
}

/// The time during which at least one of many intervals was open.
///
/// It is exact for intervals that come roughly in the order of their ends. One that starts before
/// the newest 16,384 is right to within the gaps between the 128 around its start.
#[derive(Clone, Debug, Default)]
pub struct Busy {
    /// Each starts where the one before it ends.
    blocks: Vec<Block>,
    /// Sorted, apart from each other, and after all blocks.
    recent: Vec<(u64, u64)>,
}

impl Busy {
    /// Covers `start..end`.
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
            self.fold();
        }
    }

    fn insert(&mut self, mut start: u64, mut end: u64) {
        if let Some(frontier) = self.blocks.last().map(|block| block.end)
            && start < frontier
        {
            self.cover_blocks(start, end.min(frontier));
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

    /// Takes a block's idle time to be spread evenly over it.
    fn cover_blocks(&mut self, start: u64, end: u64) {
        if start < self.blocks[0].start {
            let end = self.blocks[0].start;
            let busy = 0;
            self.blocks.insert(0, Block { start, end, busy });
        }
        let first = self.blocks.partition_point(|block| block.end <= start);
        let touched = self.blocks[first..].iter_mut();
        for block in touched.take_while(|block| block.start < end) {
            let length = block.end - block.start;
            let overlap = block.end.min(end) - block.start.max(start);
            let idle = u128::from(length - block.busy);
            block.busy += (idle * u128::from(overlap) / u128::from(length)) as u64;
        }
    }

    #[cold]
    fn fold(&mut self) {
        for group in self.recent[..RECENT].chunks(BLOCK) {
            self.blocks.push(Block {
                start: self.blocks.last().map_or(group[0].0, |block| block.end),
                end: group[group.len() - 1].1,
                busy: group.iter().map(|(start, end)| end - start).sum(),
            });
        }
        self.recent.drain(..RECENT);
    }

    /// The length of the union.
    pub fn total(&self) -> u64 {
        let folded = self.blocks.iter().map(|block| block.busy);
        let recent = self.recent.iter().map(|(start, end)| end - start);
        folded.chain(recent).sum()
    }

    /// From the first start to the last end.
    pub fn span(&self) -> std::ops::Range<u64> {
        let (Some(first), Some(last)) = (self.recent.first(), self.recent.last()) else {
            return 0..0;
        };
        self.blocks.first().map_or(first.0, |block| block.start)..last.1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlaps_count_once_in_any_order() {
        let mut busy = Busy::default();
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
        let mut busy = Busy::default();
        (1..=100_000).for_each(|n| busy.add(n * 10, n * 10 + 4));
        assert_eq!((busy.total(), busy.span()), (400_000, 10..1_000_004));
        assert!(busy.recent.len() < 2 * RECENT);
        busy.add(5, 500_000);
        assert!(busy.total().abs_diff(499_995 + 200_004) <= 6);
        busy.add(0, 2_000_000);
        assert_eq!((busy.total(), busy.span()), (2_000_000, 0..2_000_000));
    }
}
