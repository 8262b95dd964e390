//! The kernels that one process ran on one GPU.

use std::cmp::Reverse;
use std::mem::take;
use std::ops::Range;

use super::run::{Role, Run};
use super::tally::Tally;
use super::waste::{HostTime, Judge, Place};
use crate::gather::grids::{Grids, LongCall, Stage};
use crate::gather::host::{Evidence, HostLog, Inside};
use crate::gather::names::entry;
use crate::gather::steps::{Marks, Phase, StepFinder};
use crate::gather::totals::Sum;

/// For how many of the longest gaps it is remembered what the host was doing.
const LARGEST: usize = 16;
/// How many of the kernels with the most time are remembered once the process has been read.
const MAIN_KERNELS: usize = 64;
/// The most runs that are carried over to the next batch.
const MOST_CARRIED: usize = 1 << 16;

/// One call of a collective.
#[derive(Clone, Copy, Debug)]
pub struct Collective {
    /// The index of the kernel's name.
    pub kernel: u32,
    pub stage: Stage,
    pub ns: u64,
    pub end_ns: u64,
}

/// What the lanes of one process need to know, and what they add to, as they take runs.
pub struct Surroundings<'a> {
    pub host: &'a HostLog,
    pub marks: &'a Marks,
    pub grids: &'a mut Grids,
    /// The most collectives that a lane may remember.
    pub most_collectives: usize,
}

/// What one process did on one GPU. Times are on the host's clock.
#[derive(Default)]
pub struct LaneTotals {
    /// The process's index in the report.
    pub process: usize,
    /// The logical node that the process knew the GPU by.
    pub node: u32,
    /// The GPU's index among those that the process saw.
    pub gpu_index: Option<u32>,
    /// How many compute units the GPU has, or 0 if that is not known.
    pub compute_units: u64,
    pub clock_offset_ns: i64,
    pub evidence: Evidence,
    /// From the start of the first kernel to the end of the last.
    pub span: Range<u64>,
    pub kernel_ns: u64,
    /// The kernels with the most time, by the indices of their names.
    pub kernels: Vec<(u32, Sum)>,
    /// The steps that hold the most kernel time.
    pub steps: Option<Phase>,
    /// The time that was lost outside the steady ones of those steps.
    pub waste: Tally<Place>,
    pub host_time: HostTime,
    /// The longest gaps, with what the thread that ended each was in.
    pub largest: Vec<(Range<u64>, Inside)>,
    /// The first calls of collectives, in the order of their submission, and how many there were.
    pub collectives: Vec<Collective>,
    pub collective_calls: u64,
}

#[derive(Default)]
pub struct Lane {
    /// The runs that have not been dealt with yet.
    pub waiting: Vec<Run>,
    /// A run has come with an earlier start or submission than the one before it, since the waiting
    /// ones were last in order.
    is_shuffled: bool,
    /// The runs whose gaps are known, and that wait for the next batch to be divided into steps.
    carried: Vec<Run>,
    pub totals: LaneTotals,
    /// From the first to the last of the gaps before the carried runs and those of the batch.
    gaps: Range<u64>,
    /// When the last of the runs that have been dealt with was submitted.
    pub last_submit: Option<u64>,
    /// The kernels since the GPU last waited for the host, and its busy time since then.
    burst: (u8, u64),
    kernels: Vec<Sum>,
    finder: StepFinder,
}

impl Lane {
    pub fn new(totals: LaneTotals) -> Self {
        Self {
            totals,
            ..Self::default()
        }
    }

    #[inline]
    pub fn push(&mut self, run: Run) {
        let is_later = |last: &Run| last.start > run.start || last.submit > run.submit;
        self.is_shuffled |= self.waiting.last().is_some_and(is_later);
        self.waiting.push(run);
    }

    /// Sorts the waiting runs by their starts.
    pub fn sort(&mut self) {
        if self.is_shuffled {
            self.waiting.sort_by_key(|run| run.start);
        }
    }

    /// Deals with the first `count` of the waiting runs, which are sorted by their starts. `is_last`
    /// says that no more will come.
    pub fn take(&mut self, count: usize, is_last: bool, around: &mut Surroundings<'_>) {
        if count == 0 && !is_last {
            return;
        }
        let (mut waiting, mut carried) = (take(&mut self.waiting), take(&mut self.carried));
        let (mut runs, later) = waiting.split_at_mut(count);
        if carried.is_empty() {
            self.gaps.start = match self.totals.span.end {
                0 => runs.first().map_or(0, |first| first.start),
                end => end,
            };
        }
        if count > 0 {
            self.gaps.end = self.gaps.end.max(runs[count - 1].start);
            self.find_gaps(runs, later.first(), around.host);
        }
        if !carried.is_empty() {
            carried.extend_from_slice(runs);
            runs = &mut carried;
        }
        // Steps are found in the order of submission, which is the program's own even if several
        // queues run side by side.
        if self.is_shuffled || runs.len() > count {
            runs.sort_by_key(|run| run.submit);
        }
        let mut done = 0;
        while done < runs.len() && (is_last || done == 0 || runs.len() - done > MOST_CARRIED) {
            done += self.add_up(&runs[done..], is_last, around);
            self.last_submit = Some(runs[done - 1].submit);
        }
        self.carried = runs[done..].to_vec();
        waiting.drain(..count);
        self.is_shuffled = self.is_shuffled && !waiting.is_sorted_by_key(|run| run.submit);
        self.waiting = waiting;
    }

    /// When the earliest of the runs that have yet to be added up was submitted.
    pub fn first_submit(&self) -> Option<u64> {
        let unordered = if self.is_shuffled { usize::MAX } else { 1 };
        let runs = self
            .waiting
            .iter()
            .take(unordered)
            .chain(self.carried.first());
        runs.map(|run| run.submit).min()
    }

    /// Fills in what each run's neighbours in time say about it, and remembers the longest gaps.
    fn find_gaps(&mut self, runs: &mut [Run], next: Option<&Run>, host: &HostLog) {
        let LaneTotals { span, largest, .. } = &mut self.totals;
        if span.end == 0 {
            *span = runs[0].start..runs[0].start;
        }
        let length = |gap: &Range<u64>| gap.end - gap.start;
        let mut shortest = largest.get(LARGEST - 1).map_or(0, |(gap, _)| length(gap));
        let mut longest = Vec::new();
        for index in 0..runs.len() {
            let next_start = (runs.get(index + 1).or(next)).map_or(u64::MAX, |next| next.start);
            let run = &mut runs[index];
            let from = run.start.max(span.end);
            run.idle_ns = from - span.end;
            run.alone_ns = run.end.min(next_start).saturating_sub(from);
            (run.burst, run.burst_ns) = self.burst;
            let (kernels, ns) = if run.host_ns() > 0 {
                (0, 0)
            } else {
                self.burst
            };
            self.burst = (kernels.saturating_add(1), ns + run.end.saturating_sub(from));
            if run.idle_ns > shortest {
                longest.push((span.end..run.start, run.thread));
                if longest.len() == 4 * LARGEST {
                    longest.sort_by_key(|(gap, _)| Reverse(length(gap)));
                    longest.truncate(LARGEST);
                    shortest = length(&longest[LARGEST - 1].0);
                }
            }
            span.end = span.end.max(run.end);
        }
        longest.sort_by_key(|(gap, _)| Reverse(length(gap)));
        for (gap, thread) in longest.into_iter().take(LARGEST) {
            let inside = host.inside(thread, &gap);
            largest.push((gap, inside));
        }
        largest.sort_by_key(|(gap, _)| Reverse(length(gap)));
        largest.truncate(LARGEST);
    }

    /// Adds up the first of `runs`, and returns how many.
    fn add_up(&mut self, runs: &[Run], is_last: bool, around: &mut Surroundings<'_>) -> usize {
        let totals = &mut self.totals;
        let mut judge = Judge {
            host: around.host,
            node: totals.node,
            compute_units: totals.compute_units,
            host_time: &mut totals.host_time,
            is_quiet: around.host.is_quiet(self.gaps.clone()),
        };
        let mut walk = self.finder.walk(runs, is_last, around.host, around.marks);
        let length = walk.length;
        for run in &runs[..length] {
            let ns = run.duration();
            let mut stage = walk.add(run);
            judge.judge(run, |place, ns| {
                if !walk.lose(place, ns) {
                    totals.waste.add(place, 1, ns);
                }
            });
            let kernel = entry(&mut self.kernels, run.kernel as usize);
            if kernel.count == 0 && stage == Stage::Loose {
                stage = Stage::Cold;
            }
            kernel.add(1, ns);
            let call = LongCall {
                ns,
                start_ns: run.start,
                process: totals.process as u32,
            };
            around.grids.all[run.grid as usize].add(stage, call);
            if run.role == Role::Collective {
                totals.collective_calls += 1;
                if totals.collectives.len() < around.most_collectives {
                    let kernel = run.kernel;
                    totals.collectives.push(Collective {
                        kernel,
                        stage,
                        ns,
                        end_ns: run.end,
                    });
                }
            }
        }
        walk.finish();
        length
    }

    pub fn finish(self, evidence: Evidence) -> LaneTotals {
        let mut totals = self.totals;
        totals.evidence = evidence;
        totals.steps = self.finder.finish(&mut totals.waste);
        totals.kernels = (0..).zip(self.kernels).collect();
        let times = totals.kernels.iter().map(|(_, sum)| sum.ns);
        totals.kernel_ns = times.fold(0, u64::saturating_add);
        totals.kernels.retain(|(_, sum)| sum.count > 0);
        totals.kernels.sort_by_key(|(_, sum)| Reverse(sum.ns));
        totals.kernels.truncate(MAIN_KERNELS);
        totals.kernels.shrink_to_fit();
        totals.collectives.shrink_to_fit();
        totals
    }
}
