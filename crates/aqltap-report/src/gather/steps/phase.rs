//! Adds up the steps that one rule finds.
//!
//! A step lasts from the end of the previous step's last kernel to the end of its own. So steps
//! leave no time between them, and one includes the wait for its first kernel.

use std::mem::take;

use super::FEWEST_STEPS;
use super::rule::{Begin, Cuts, Cutter, Rule};
use super::usual::{Calls, UsualSteps};
use crate::gather::durations::Durations;
use crate::gather::flow::{Cause, Place, Run, Tally};
use crate::gather::grids::Moments;
use crate::gather::names::entry;
use crate::gather::series::Series;
use crate::gather::totals::Sum;

/// How many of the slowest steps are remembered.
const SLOWEST: usize = 16;
/// The median idle time is that of this many steps, and of one in `SAMPLED` after them. That number is
/// prime, so that it does not fall in with something that happens every few steps.
const ALL_SAMPLED: u64 = 1024;
const SAMPLED: u64 = 31;
/// A step at the beginning is warm-up while it takes this much longer than the median.
const COLD: f64 = 1.5;
/// The most stretches that the series of the steps have.
const STRETCHES: usize = 256;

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
    all_ns: u64,
    /// In how many steps it ran, and the number of the first of them.
    steps: u64,
    first_step: u64,
    /// The number of the latest step that ran it, and its calls in that step.
    step: u64,
    in_step: Sum,
}

/// A kernel in the slowest step, beside what it does in a usual step.
#[derive(Clone, Copy, Debug)]
pub struct SlowKernel {
    /// The index of its name.
    pub kernel: u32,
    pub here: Sum,
    pub usual: Sum,
}

impl SlowKernel {
    /// How much longer than usual it took.
    pub fn extra_ns(&self) -> u64 {
        self.here.ns.saturating_sub(self.usual.ns)
    }
}

/// The steps of one rule. All but `count` and the warm-up's figures are of the steady steps.
pub struct Phase {
    pub cutter: Cutter,
    pub count: u64,
    pub warm_up: u64,
    pub warm_up_ns: u64,
    /// The time of the kernels in all steps, warm-up included.
    pub all_kernel_ns: u64,
    /// The time of the kernels in the lane's loops that were passed over as tunings.
    pub tuning_ns: u64,
    pub lengths: Durations,
    pub idle_ns: u64,
    /// The idle times of the first steps, and of a sample of the others.
    pub idle: Durations,
    pub kernel_time: Moments,
    pub length_series: Series,
    pub kernel_series: Series,
    /// The median time of a step's kernels, once the phase has ended.
    pub usual_kernel_ns: u64,
    /// How many rounds a loop around the steps has, if there is one, once the phase has ended.
    pub rounds: Option<u64>,
    pub dispatches: u64,
    /// The slowest steps, slowest first.
    pub slowest: Vec<Step>,
    /// The kernel that accounts for most of the slowest step's extra time, once the phase has ended.
    pub slow_kernel: Option<SlowKernel>,
    pub waste: Tally<Place>,
    /// How many kernels a step had when the rule was chosen.
    pub(super) period: f64,
    loading_steps: u64,
    open: Option<Step>,
    kernels: Vec<KernelInSteps>,
    /// The kernels of the slowest step.
    in_slowest: Calls,
    usual: UsualSteps,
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
            tuning_ns: 0,
            lengths: Durations::default(),
            idle_ns: 0,
            idle: Durations::default(),
            kernel_time: Moments::default(),
            length_series: Series::default(),
            kernel_series: Series::default(),
            usual_kernel_ns: 0,
            rounds: None,
            dispatches: 0,
            slowest: Vec::new(),
            slow_kernel: None,
            waste: Tally::default(),
            period: cuts.period(runs.len()),
            loading_steps: 0,
            open: None,
            kernels: Vec::new(),
            in_slowest: Vec::new(),
            usual: UsualSteps::default(),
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
                if kernel.steps == 0 {
                    kernel.first_step = step.number;
                }
                kernel.steps += 1;
            }
            kernel.in_step.add(1, ns);
            kernel.all_ns = kernel.all_ns.saturating_add(ns);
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
        self.length_series.add(length, STRETCHES);
        self.kernel_series.add(step.kernel_ns, STRETCHES);
        self.usual.offer(|| calls_in(&self.kernels, step.number));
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
            self.in_slowest = calls_in(&self.kernels, step.number);
        }
    }

    /// Counts those of a batch's steps in which code was loaded. `loads` are the times of that, in order.
    pub(super) fn count_loads(&mut self, cuts: &Cuts, loads: &[u64]) {
        let before = |begin: &Begin| loads.partition_point(|&ns| ns < begin.ns);
        let steps = cuts.begins.windows(2);
        self.loading_steps += steps
            .filter(|two| before(&two[0]) < before(&two[1]))
            .count() as u64;
    }

    /// Whether these are unmarked steps that mostly load code, as a tuner's trials of kernels are.
    pub(super) fn keeps_loading_code(&self) -> bool {
        matches!(self.cutter.rule, Rule::Kernel { .. }) && 2 * self.loading_steps > self.count
    }

    pub(super) fn finish(&mut self) {
        self.end_step();
        let (kernels, usual) = (take(&mut self.kernels), take(&mut self.usual));
        self.usual_kernel_ns = usual.kernel_ns();
        let compared = take(&mut self.in_slowest).into_iter();
        let compared = compared.map(|(index, here)| SlowKernel {
            kernel: index as u32,
            here,
            usual: usual.of(index),
        });
        let slower = compared.filter(|kernel| kernel.extra_ns() > 0);
        self.slow_kernel = slower.max_by_key(SlowKernel::extra_ns);

        let steady = self.lengths.count();
        let outer = kernels.iter().filter(|kernel| {
            (FEWEST_STEPS as u64..=steady.div_ceil(2)).contains(&kernel.steps)
                && 4 * (kernel.step - kernel.first_step) >= 3 * steady
        });
        self.rounds = outer.max_by_key(|kernel| kernel.all_ns).map(|k| k.steps);
    }
}

/// The calls of the step with this number, which must be the latest.
#[cold]
fn calls_in(kernels: &[KernelInSteps], step: u64) -> Calls {
    let ran = (0..).zip(kernels).filter(|(_, kernel)| kernel.step == step);
    ran.map(|(index, kernel)| (index, kernel.in_step)).collect()
}
