//! Finds the gaps between a GPU's kernels, whose records arrive roughly in the order of their ends.

use std::collections::BTreeMap;

use super::{Gap, IdleCauses, IdleTotals, KernelRun, WorkBounds, keep_largest};

/// How many of the newest gaps are always kept individually.
const RECENT: usize = 1 << 13;
/// Of the older gaps, this many of the longest are also kept individually, so that a report can
/// list them.
const KEPT: usize = 256;
/// The older gaps that are not kept individually are merged in groups of up to this many.
const GAPS_PER_GROUP: usize = 256;

/// A group of old gaps, of which we keep only when the first began and the total time for each
/// cause.
struct MergedGaps {
    start: u64,
    causes: IdleCauses,
}

/// One GPU's gaps so far, in memory that grows by less than a byte for each.
///
/// A long kernel is recorded after the short ones that ran beside it, so the gaps that they seemed
/// to leave have to be removed again when it arrives. That is exact, except within the groups of
/// merged gaps in which the long kernel starts and ends.
#[derive(Default)]
pub struct Gaps {
    bounds: Option<WorkBounds>,
    /// The gaps that are kept individually. They are sorted by time and do not overlap.
    exact: Vec<Gap>,
    /// The groups of merged gaps, by the time at which each group ends. They overlap neither each
    /// other nor the gaps in `exact`.
    merged: BTreeMap<u64, MergedGaps>,
    /// The time at which the last group of merged gaps ends, or 0 if there is none.
    merged_until: u64,
}

impl Gaps {
    #[inline]
    pub fn add(&mut self, run: &KernelRun) {
        if run.start >= run.end {
            return;
        }
        match &mut self.bounds {
            Some(WorkBounds { end, last, .. }) if *end <= run.start => {
                if *end < run.start {
                    self.exact.push(Gap {
                        start: *end,
                        end: run.start,
                        before: *last,
                        after: run.before_start,
                    });
                }
                (*end, *last) = (run.end, run.before_start.kernel);
            }
            _ => self.add_out_of_order(run),
        }
        if self.exact.len() >= 2 * RECENT {
            self.merge_older();
        }
    }

    fn add_out_of_order(&mut self, run: &KernelRun) {
        let kernel = run.before_start.kernel;
        let WorkBounds { first, end, last } = self.bounds.get_or_insert(WorkBounds {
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
                after: first.before_start,
            };
            self.exact.insert(0, gap);
        }
        if run.start < first.start {
            *first = *run;
        }
        self.cover_exact(run);
        if run.start < self.merged_until {
            self.cover_merged(run);
        }
    }

    fn cover_exact(&mut self, run: &KernelRun) {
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
            after: run.before_start,
            ..self.exact[from]
        };
        let right = Gap {
            start: run.end,
            before: run.before_start.kernel,
            ..self.exact[to - 1]
        };
        let remains = [left, right].into_iter().filter(|gap| gap.start < gap.end);
        self.exact.splice(from..to, remains);
    }

    /// Removes from the groups of merged gaps the time during which `run` ran. We no longer know
    /// where a group's idle time lies, so we assume that it is spread evenly over the group.
    fn cover_merged(&mut self, run: &KernelRun) {
        let later = self.merged.range_mut(run.start + 1..);
        for (&end, group) in later.take_while(|(_, group)| group.start < run.end) {
            let length = u128::from(end - group.start);
            let covered = u128::from(end.min(run.end) - group.start.max(run.start));
            for part in group.causes.parts_mut() {
                *part -= (u128::from(*part) * covered / length) as u64;
            }
        }
    }

    /// Merges all but the newest gaps into groups, to save memory. The longest of them stay as they
    /// are.
    #[cold]
    fn merge_older(&mut self) {
        let old = self.exact.len() - RECENT;
        let mut lengths: Vec<_> = self.exact[..old].iter().map(Gap::length).collect();
        let (_, &mut threshold, above) = lengths.select_nth_unstable(old - KEPT);
        let mut ties = KEPT - above.iter().filter(|&&length| length > threshold).count();
        let (mut kept, mut open) = (0, None::<(u64, MergedGaps, usize)>);
        for index in 0..old {
            let gap = &self.exact[index];
            let tie = gap.length() == threshold && ties > 0;
            let keep = gap.length() > threshold || tie;
            ties -= usize::from(tie);
            if !keep {
                let (start, causes) = (gap.start, IdleCauses::default());
                let (end, group, count) = open.get_or_insert((0, MergedGaps { start, causes }, 0));
                group.causes.add(gap.causes());
                (*end, *count) = (gap.end, *count + 1);
            }
            // A gap that an earlier merge kept individually lies between existing groups. It gets a
            // group of its own, because a group that also held the next gap could overlap one of
            // those.
            let close = keep || gap.start < self.merged_until || index + 1 == old;
            if let Some((end, group, _)) = open.take_if(|open| close || open.2 == GAPS_PER_GROUP) {
                self.merged.insert(end, group);
            }
            if keep {
                self.exact[kept] = self.exact[index];
                kept += 1;
            }
        }
        self.exact.drain(kept..old);
        self.merged_until = self.merged.last_key_value().map_or(0, |(&end, _)| end);
    }

    pub fn finish(mut self) -> IdleTotals {
        let mut causes = IdleCauses::default();
        (self.merged.values()).for_each(|group| causes.add(group.causes));
        self.exact.iter().for_each(|gap| causes.add(gap.causes()));
        keep_largest(&mut self.exact);
        IdleTotals {
            bounds: self.bounds,
            between_runs_ns: 0,
            causes,
            largest: self.exact,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::gather::idle::BeforeStart;

    fn run(submit: u64, start: u64, end: u64) -> KernelRun {
        let before_start = BeforeStart {
            submit,
            ..BeforeStart::default()
        };
        KernelRun {
            start,
            end,
            before_start,
        }
    }

    #[test]
    fn the_order_of_arrival_does_not_change_the_result() {
        let place = |n: u64| n.wrapping_mul(0x9e37_79b9_7f4a_7c15) % 49_999 + 10;
        let mut runs: Vec<_> = (1..2000)
            .map(|n| run(place(n) - place(n) % 7, place(n), place(n) + n % 40))
            .collect();
        let totals_of = |runs: &[KernelRun]| {
            let mut gaps = Gaps::default();
            runs.iter().for_each(|run| gaps.add(run));
            gaps.finish()
        };
        let shuffled = totals_of(&runs);
        runs.sort_by_key(|run| run.start);
        assert_eq!(shuffled.causes, totals_of(&runs).causes);

        let covered: BTreeSet<u64> = runs.iter().flat_map(|run| run.start..run.end).collect();
        assert_eq!(shuffled.busy_ns(), covered.len() as u64);
        assert!(shuffled.causes.host_ns > 0 && shuffled.causes.queued_ns > 0);
    }

    #[test]
    fn a_long_kernel_takes_back_the_gaps_beside_it_however_late_it_comes() {
        let mut gaps = Gaps::default();
        gaps.add(&run(0, 1, 2));
        (0..200_000).for_each(|n| gaps.add(&run(0, 1_000_000 + n * 10, 1_000_004 + n * 10)));
        assert!(gaps.exact.len() < 2 * RECENT && gaps.merged.len() < 1500);
        gaps.add(&run(500_000, 600_000, 2_000_000));
        let totals = gaps.finish();
        let longest = totals.largest[0];
        assert_eq!((longest.start, longest.end), (2, 600_000));
        assert_eq!(totals.causes.host_ns, 499_998);
        let queued = 100_000 + 99_999 * 6;
        assert!(totals.causes.queued_ns.abs_diff(queued) <= 10);
    }
}
