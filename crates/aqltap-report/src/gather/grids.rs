//! Adds up each kernel's times for each grid that it was launched with, since only calls with the
//! same grid can be expected to take the same time.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::names::entry;
use super::series::Series;

/// The most grids that are told apart for one kernel, and for all together. A kernel's further
/// grids count as one.
const MAX_PER_KERNEL: u32 = 64;
const MAX_GRIDS: usize = 30_000;
/// How many of each grid's longest calls are remembered.
const LONGEST: usize = 8;
/// The most stretches that the series of a grid has.
const STRETCHES: usize = 32;

/// The count, the sum and the spread of some durations.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    pub count: u64,
    sum: f64,
    squares: f64,
}

impl Moments {
    #[inline]
    pub fn add(&mut self, ns: u64) {
        let ns = ns as f64;
        self.count += 1;
        self.sum += ns;
        self.squares += ns * ns;
    }

    /// Takes out a duration that was added.
    pub fn remove(&mut self, ns: u64) {
        let ns = ns as f64;
        self.count -= 1;
        self.sum -= ns;
        self.squares -= ns * ns;
    }

    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            sum: self.sum + other.sum,
            squares: self.squares + other.squares,
        }
    }

    pub fn sample(&self) -> Sample {
        let count = self.count.max(1) as f64;
        let spread = (self.squares - self.sum * self.sum / count).max(0.0);
        Sample {
            calls: self.count,
            mean_ns: self.sum / count,
            stddev_ns: (spread / (count - 1.0).max(1.0)).sqrt(),
        }
    }
}

/// How many times something was measured, with the mean and the sample standard deviation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Sample {
    pub calls: u64,
    pub mean_ns: f64,
    pub stddev_ns: f64,
}

impl Sample {
    /// The sample that has the times of both.
    #[must_use]
    pub(crate) fn and(self, other: Self) -> Self {
        let moments = |sample: Self| Moments {
            count: sample.calls,
            sum: sample.total_ns(),
            squares: sample.total_ns() * sample.mean_ns
                + sample.stddev_ns.powi(2) * sample.calls.saturating_sub(1) as f64,
        };
        moments(self).and(moments(other)).sample()
    }

    /// The sum of the times.
    pub fn total_ns(&self) -> f64 {
        self.calls as f64 * self.mean_ns
    }
}

/// The part of a run that a call belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// A kernel's first call, or one in or before the warm-up steps. It may well be slow.
    Cold,
    /// Another call that is in no step.
    Loose,
    /// A call in a step after the warm-up.
    Steady,
}

/// One of a grid's longest calls.
#[derive(Clone, Copy, Debug, Default)]
pub struct LongCall {
    pub ns: u64,
    pub start_ns: u64,
    /// The index of its process in the report.
    pub process: u32,
}

/// The calls of one kernel with one grid.
#[derive(Debug, Default)]
pub struct GridTotals {
    /// The index of the kernel's name.
    pub kernel: usize,
    /// The grid in work-items, or `None` for all the grids that there was no room for.
    pub grid: Option<[u32; 3]>,
    /// How many workgroups its first call had.
    pub workgroups: u64,
    /// The calls in each [`Stage`].
    stages: [Moments; 3],
    /// The longest calls that were not cold, longest first. Places that are unused have no time.
    pub longest: [LongCall; LONGEST],
    /// The steady calls in their order, or the loose ones if there are no steady ones.
    pub series: Series,
}

impl GridTotals {
    #[inline]
    pub fn add(&mut self, stage: Stage, call: LongCall) {
        match (stage, self.stages[Stage::Steady as usize].count) {
            (Stage::Steady, 0) => {
                self.series = Series::default();
                self.series.add(call.ns, STRETCHES);
            }
            (Stage::Steady, _) | (Stage::Loose, 0) => self.series.add(call.ns, STRETCHES),
            _ => {}
        }
        self.stages[stage as usize].add(call.ns);
        if call.ns > self.longest[LONGEST - 1].ns && stage != Stage::Cold {
            self.longest[LONGEST - 1] = call;
            self.longest.sort_by_key(|call| std::cmp::Reverse(call.ns));
        }
    }

    pub fn of(&self, stages: &[Stage]) -> Moments {
        let each = stages.iter().map(|&stage| self.stages[stage as usize]);
        each.fold(Moments::default(), Moments::and)
    }
}

/// The grids of the kernels of all processes that have been read so far.
#[derive(Default)]
pub struct Grids {
    pub all: Vec<GridTotals>,
    known: FxHashMap<(u32, [u32; 3]), u32>,
    /// For each kernel, how many grids it has and the index of the entry for its other grids.
    kernels: Vec<(u32, Option<u32>)>,
}

impl Grids {
    /// Returns the index in `all` for a call of the kernel whose name has this index.
    #[inline]
    pub fn find(&mut self, kernel: usize, grid: [u32; 3], workgroups: u64) -> u32 {
        if let Some(&index) = self.known.get(&(kernel as u32, grid)) {
            return index;
        }
        let next = self.all.len() as u32;
        let (grids, others) = entry(&mut self.kernels, kernel);
        let has_room = *grids < MAX_PER_KERNEL && self.all.len() < MAX_GRIDS;
        if has_room {
            *grids += 1;
            self.known.insert((kernel as u32, grid), next);
        } else if let Some(index) = *others {
            return index;
        } else {
            *others = Some(next);
        }
        self.all.push(GridTotals {
            kernel,
            grid: has_room.then_some(grid),
            workgroups,
            ..GridTotals::default()
        });
        next
    }
}
