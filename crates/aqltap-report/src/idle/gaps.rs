//! Finds the gaps between kernels that arrive roughly in the order of their ends.

use std::collections::BTreeMap;

use super::{Causes, Ends, Gap, Run, Stretch, keep_largest};

/// How many of the newest gaps are always kept as they are.
const RECENT: usize = 1 << 13;
/// How many of the longest older ones are too.
const KEPT: usize = 256;
/// How many of the others are added up in one block.
const BLOCK: usize = 256;

/// The idle time of a stretch, without its place within it.
struct Block {
    start: u64,
    causes: Causes,
}

/// One GPU's gaps so far, in memory that grows by under a byte for each.
///
/// A long kernel is recorded after the short ones that ran beside it, and takes back the gaps that
/// they left. That is exact, save within the blocks that it starts and ends in.
#[derive(Default)]
pub(crate) struct Gaps {
    ends: Option<Ends>,
    /// Sorted and disjoint.
    exact: Vec<Gap>,
    /// By their ends. They overlap neither each other nor the exact gaps.
    blocks: BTreeMap<u64, Block>,
    /// Where the last block ends.
    folded_until: u64,
}

impl Gaps {
    #[inline]
    pub fn add(&mut self, run: &Run) {
        if run.start >= run.end {
            return;
        }
        match &mut self.ends {
            Some(Ends { end, last, .. }) if *end <= run.start => {
                if *end < run.start {
                    self.exact.push(Gap {
                        start: *end,
                        end: run.start,
                        before: *last,
                        after: run.approach,
                    });
                }
                (*end, *last) = (run.end, run.approach.kernel);
            }
            _ => self.add_out_of_turn(run),
        }
        if self.exact.len() >= 2 * RECENT {
            self.fold();
        }
    }

    fn add_out_of_turn(&mut self, run: &Run) {
        let kernel = run.approach.kernel;
        let Ends { first, end, last } = self.ends.get_or_insert(Ends {
            first: *run,
            end: run.end,
            last: kernel,
        });
        if run.end > *end {
            (*end, *last) = (run.end, kernel);
        }
        if run.end < first.start {
            let gap = Gap {
                start: run.end,
                end: first.start,
                before: kernel,
                after: first.approach,
            };
            self.exact.insert(0, gap);
        }
        if run.start < first.start {
            *first = *run;
        }
        self.cover_exact(run);
        if run.start < self.folded_until {
            self.cover_blocks(run);
        }
    }

    fn cover_exact(&mut self, run: &Run) {
        if self.exact.last().is_none_or(|gap| gap.end <= run.start) {
            return;
        }
        let from = self.exact.partition_point(|gap| gap.end <= run.start);
        let to = self.exact.partition_point(|gap| gap.start < run.end);
        if from >= to {
            return;
        }
        let left = Gap {
            end: run.start,
            after: run.approach,
            ..self.exact[from]
        };
        let right = Gap {
            start: run.end,
            before: run.approach.kernel,
            ..self.exact[to - 1]
        };
        let remains = [left, right].into_iter().filter(|gap| gap.start < gap.end);
        self.exact.splice(from..to, remains);
    }

    /// Takes a block's idle time to be spread evenly over it.
    fn cover_blocks(&mut self, run: &Run) {
        let later = self.blocks.range_mut(run.start + 1..);
        for (&end, block) in later.take_while(|(_, block)| block.start < run.end) {
            let length = u128::from(end - block.start);
            let covered = u128::from(end.min(run.end) - block.start.max(run.start));
            for part in block.causes.parts_mut() {
                *part -= (u128::from(*part) * covered / length) as u64;
            }
        }
    }

    /// Adds up the older gaps in blocks, but for the longest.
    #[cold]
    fn fold(&mut self) {
        let old = self.exact.len() - RECENT;
        let mut lengths: Vec<_> = self.exact[..old].iter().map(Gap::length).collect();
        let (_, &mut bar, above) = lengths.select_nth_unstable(old - KEPT);
        let mut ties = KEPT - above.iter().filter(|&&length| length > bar).count();
        let (mut kept, mut open) = (0, None::<(u64, Block, usize)>);
        for index in 0..old {
            let gap = &self.exact[index];
            let tie = gap.length() == bar && ties > 0;
            let keep = gap.length() > bar || tie;
            ties -= usize::from(tie);
            if !keep {
                let (start, causes) = (gap.start, Causes::default());
                let (end, block, count) = open.get_or_insert((0, Block { start, causes }, 0));
                block.causes.add(gap.causes());
                (*end, *count) = (gap.end, *count + 1);
            }
            // A gap that an earlier fold kept lies between blocks, and cannot join a neighbour.
            let close = keep || gap.start < self.folded_until || index + 1 == old;
            if let Some((end, block, _)) = open.take_if(|open| close || open.2 == BLOCK) {
                self.blocks.insert(end, block);
            }
            if keep {
                self.exact[kept] = self.exact[index];
                kept += 1;
            }
        }
        self.exact.drain(kept..old);
        self.folded_until = self.blocks.last_key_value().map_or(0, |(&end, _)| end);
    }

    pub fn finish(mut self) -> Stretch {
        let mut causes = Causes::default();
        (self.blocks.values()).for_each(|block| causes.add(block.causes));
        self.exact.iter().for_each(|gap| causes.add(gap.causes()));
        keep_largest(&mut self.exact);
        Stretch {
            ends: self.ends,
            causes,
            largest: self.exact,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::idle::Approach;

    fn run(submit: u64, start: u64, end: u64) -> Run {
        let approach = Approach {
            submit,
            ..Approach::default()
        };
        Run {
            start,
            end,
            approach,
        }
    }

    #[test]
    fn the_order_of_arrival_does_not_change_the_result() {
        let place = |n: u64| n.wrapping_mul(0x9e37_79b9_7f4a_7c15) % 49_999 + 10;
        let mut runs: Vec<_> = (1..2000)
            .map(|n| run(place(n) - place(n) % 7, place(n), place(n) + n % 40))
            .collect();
        let causes = |runs: &[Run]| {
            let mut gaps = Gaps::default();
            runs.iter().for_each(|run| gaps.add(run));
            gaps.finish().causes
        };
        let shuffled = causes(&runs);
        runs.sort_by_key(|run| run.start);
        assert_eq!(shuffled, causes(&runs));

        let mut busy = crate::busy::Busy::default();
        runs.iter().for_each(|run| busy.add(run.start, run.end));
        let idle = busy.span().end - busy.span().start - busy.total();
        assert_eq!(shuffled.host_ns + shuffled.queued_ns, idle);
        assert!(shuffled.host_ns > 0 && shuffled.queued_ns > 0);
    }

    #[test]
    fn a_long_kernel_takes_back_the_gaps_beside_it_however_late_it_comes() {
        let mut gaps = Gaps::default();
        gaps.add(&run(0, 1, 2));
        (0..200_000).for_each(|n| gaps.add(&run(0, 1_000_000 + n * 10, 1_000_004 + n * 10)));
        assert!(gaps.exact.len() < 2 * RECENT && gaps.blocks.len() < 1500);
        gaps.add(&run(500_000, 600_000, 2_000_000));
        let stretch = gaps.finish();
        let longest = stretch.largest[0];
        assert_eq!((longest.start, longest.end), (2, 600_000));
        assert_eq!(stretch.causes.host_ns, 499_998);
        let queued = 100_000 + 99_999 * 6;
        assert!(stretch.causes.queued_ns.abs_diff(queued) <= 10);
    }
}
