//! Adds up the steps that one rule finds.
//!
//! A step lasts from the end of the previous step's last kernel to the end of its own. So steps
//! leave no time between them, and one includes the wait for its first kernel.

use super::rule::{Begin, Cuts, Cutter};
use crate::gather::durations::Durations;
use crate::gather::flow::{Cause, Place, Run, Tally};
use crate::gather::grids::Moments;
use crate::gather::names::entry;
use crate::gather::totals::Sum;

/// How many of the slowest steps are remembered.
const SLOWEST: usize = 16;
/// The median idle time is that of this many steps, and of one in `SAMPLED` after them. That number is
/// prime, so that it does not fall in with something that happens every few steps.
const ALL_SAMPLED: u64 = 1024;
const SAMPLED: u64 = 31;
/// A step at the beginning is warm-up while it takes this much longer than the median.
const COLD: f64 = 1.5;

/// One step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    /// Its place among the steps, from 1.
    pub number: u64,
    /// The index of the text of its range, or 0.
    pub name: u32,
    pub start: u64,
    pub end: u64,
    pub idle_ns: u64,
    pub kernel_ns: u64,
    pub dispatches: u64,
    /// The longest that the GPU waited for one thing in it.
    pub stall: (Place, u64),
}

impl Step {
    pub fn length(&self) -> u64 {
        self.end - self.start
    }
}

/// One kernel's calls in the steady steps.
#[derive(Clone, Copy, Default)]
struct KernelInSteps {
    all: Sum,
    /// The number of the latest step that ran it, and its calls in that step.
    step: u64,
    in_step: Sum,
}

/// A kernel in the slowest step, beside what it does in another step on average.
#[derive(Clone, Copy, Debug)]
pub struct SlowKernel {
    /// The index of its name.
    pub kernel: u32,
    pub here: Sum,
    pub usual_calls: f64,
    pub usual_ns: f64,
}

/// The steps of one rule. All but `count` and the warm-up's figures are of the steady steps.
pub struct Phase {
    pub cutter: Cutter,
    pub count: u64,
    pub warm_up: u64,
    pub warm_up_ns: u64,
    /// The time of the kernels in all steps, warm-up included.
    pub all_kernel_ns: u64,
    pub lengths: Durations,
    pub idle_ns: u64,
    /// The idle times of the first steps, and of a sample of the others.
    pub idle: Durations,
    pub kernel_time: Moments,
    pub dispatches: u64,
    /// The slowest steps, slowest first.
    pub slowest: Vec<Step>,
    /// The kernel that accounts for most of the slowest step's extra time, once the phase has ended.
    pub slow_kernel: Option<SlowKernel>,
    pub waste: Tally<Place>,
    /// How many kernels a step had when the rule was chosen.
    pub(super) period: f64,
    open: Option<Step>,
    kernels: Vec<KernelInSteps>,
    /// The kernels of the slowest step.
    in_slowest: Vec<(usize, Sum)>,
}

impl Phase {
    /// Begins a phase with the batch in which its rule was found. `cuts` are those of that batch.
    pub(super) fn new(cutter: Cutter, cuts: &Cuts, runs: &[Run]) -> Self {
        let mut until = 0;
        let lengths = cuts.steps(runs.len()).map(|step| {
            let start = if until == 0 {
                runs[step.start].submit
            } else {
                until
            };
            until = runs[step].iter().map(|run| run.end).fold(until, u64::max);
            until.saturating_sub(start)
        });
        let lengths: Vec<_> = lengths.collect();
        let mut sorted = lengths.clone();
        sorted.sort_unstable();
        let median = sorted.get(sorted.len() / 2).map_or(0.0, |&ns| ns as f64);
        // The first step is always warm-up. Even if it is not slow, no step before it shows when it
        // began.
        let cold = lengths.iter().skip(1);
        let cold = cold.take_while(|&&ns| ns as f64 > COLD * median);
        Self {
            cutter,
            count: 0,
            warm_up: 1 + cold.count() as u64,
            warm_up_ns: 0,
            all_kernel_ns: 0,
            lengths: Durations::default(),
            idle_ns: 0,
            idle: Durations::default(),
            kernel_time: Moments::default(),
            dispatches: 0,
            slowest: Vec::new(),
            slow_kernel: None,
            waste: Tally::default(),
            period: cuts.period(runs.len()),
            open: None,
            kernels: Vec::new(),
            in_slowest: Vec::new(),
        }
    }

    /// Ends the open step, and begins the next.
    #[inline]
    pub(super) fn begin(&mut self, begin: &Begin, first: &Run) {
        // A step that follows no other begins when the host began it, or when the GPU was free.
        let start = self.open.map_or_else(
            || match first.idle_ns {
                0 => first.start,
                idle => begin.ns.clamp(first.start - idle, first.start),
            },
            |previous| previous.end,
        );
        self.end_step();
        self.count += 1;
        self.open = Some(Step {
            number: self.count,
            name: begin.name,
            start,
            end: start,
            ..Step::default()
        });
    }

    /// Whether a step is open, and comes after the warm-up.
    #[inline]
    pub(super) fn is_steady(&self) -> bool {
        self.open.is_some() && self.count > self.warm_up
    }

    #[inline]
    pub(super) fn add(&mut self, run: &Run) {
        let Some(step) = &mut self.open else {
            return;
        };
        let ns = run.duration();
        step.end = step.end.max(run.end);
        step.idle_ns += run.idle_ns;
        step.kernel_ns = step.kernel_ns.saturating_add(ns);
        step.dispatches += 1;
        if step.number > self.warm_up {
            let kernel = entry(&mut self.kernels, run.kernel as usize);
            if kernel.step != step.number {
                (kernel.step, kernel.in_step) = (step.number, Sum::default());
            }
            kernel.in_step.add(1, ns);
            kernel.all.add(1, ns);
        }
    }

    /// Counts time that was lost in the open step, which is steady.
    #[inline]
    pub(super) fn lose(&mut self, place: Place, ns: u64) {
        self.waste.add(place, 1, ns);
        if let Some(step) = &mut self.open
            && ns > step.stall.1
            && place.cause != Cause::SmallGrid
        {
            step.stall = (place, ns);
        }
    }

    #[inline]
    pub(super) fn end_step(&mut self) {
        let Some(mut step) = self.open.take() else {
            return;
        };
        let length = step.length();
        self.all_kernel_ns = self.all_kernel_ns.saturating_add(step.kernel_ns);
        if step.number <= self.warm_up {
            self.warm_up_ns = self.warm_up_ns.saturating_add(length);
            return;
        }
        step.idle_ns = step.idle_ns.min(length);
        self.lengths.add(length);
        self.idle_ns += step.idle_ns;
        if step.number < ALL_SAMPLED + self.warm_up || step.number.is_multiple_of(SAMPLED) {
            self.idle.add(step.idle_ns);
        }
        self.kernel_time.add(step.kernel_ns);
        self.dispatches += step.dispatches;
        if (self.slowest.get(SLOWEST - 1)).is_none_or(|fastest| length > fastest.length()) {
            self.remember(step);
        }
    }

    /// Leaves the open step without a time, because the program has gone on to something else and we
    /// do not know when.
    pub(super) fn abandon_step(&mut self) {
        self.open = None;
    }

    #[cold]
    fn remember(&mut self, step: Step) {
        let place = (self.slowest).partition_point(|slower| slower.length() >= step.length());
        self.slowest.insert(place, step);
        self.slowest.truncate(SLOWEST);
        if place == 0 {
            let kernels = self.kernels.iter().enumerate();
            let ran = kernels.filter(|(_, kernel)| kernel.step == step.number);
            self.in_slowest = ran.map(|(index, kernel)| (index, kernel.in_step)).collect();
        }
    }

    pub(super) fn finish(&mut self) {
        self.end_step();
        let others = self.lengths.count().saturating_sub(1).max(1) as f64;
        let kernels = std::mem::take(&mut self.kernels);
        let compared = std::mem::take(&mut self.in_slowest).into_iter();
        let compared = compared.map(|(index, here)| SlowKernel {
            kernel: index as u32,
            here,
            usual_calls: (kernels[index].all.count - here.count) as f64 / others,
            usual_ns: (kernels[index].all.ns - here.ns) as f64 / others,
        });
        let extra = |kernel: &SlowKernel| kernel.here.ns as f64 - kernel.usual_ns;
        let slower = compared.filter(|kernel| extra(kernel) > 0.0);
        self.slow_kernel = slower.max_by(|a, b| extra(a).total_cmp(&extra(b)));
    }
}
