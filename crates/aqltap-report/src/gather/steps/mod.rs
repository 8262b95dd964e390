//! Finds the steps of one process on one GPU, from its marker ranges, its graphs or its kernels.
//!
//! A rule is chosen on one batch of kernels, and is then applied to later ones for as long as it
//! fits. A run may have several *phases*, each with a rule of its own, such as a long tuning and the
//! training after it. The phase with the most kernel time is the one that is reported, unless it can
//! be told to be a tuning.

mod live;
mod marks;
mod naming;
mod phase;
mod rule;
mod sequence;
mod usual;

use super::flow::{Place, Run, Tally};
use super::grids::Stage;
use super::host::HostLog;
pub use live::LiveSteps;
pub use marks::{MarkCounter, Marks};
pub use phase::{Phase, Step};
pub use rule::Rule;
use rule::{Batch, Cuts, Cutter};

/// Something that happens fewer times than this is no step.
const FEWEST_STEPS: usize = 3;
/// The most phases of one lane.
const MAX_PHASES: usize = 8;
/// If this many kernels follow a phase, they are searched for another.
const LONG_TAIL: usize = 1024;
/// After this many batches in a row without steps, only some batches are searched.
const PATIENCE: u32 = 4;

#[derive(Default)]
pub struct StepFinder {
    phases: Vec<Phase>,
    /// The index of the phase of the previous batch.
    current: Option<usize>,
    /// How many batches in a row no rule has fitted.
    misses: u32,
}

impl StepFinder {
    /// Divides a batch of runs into steps. They are in the order of their submission. The first
    /// [`Walk::length`] of them must then be added to the result, and the others begin the next batch.
    pub fn walk(&mut self, runs: &[Run], is_last: bool, host: &HostLog, marks: &Marks) -> Walk<'_> {
        let batch = Batch {
            runs,
            is_last,
            host,
            marks,
        };
        let (current, cuts) = self.choose(batch).unzip();
        if let Some(previous) = self.current.filter(|&previous| Some(previous) != current) {
            self.phases[previous].abandon_step();
        }
        self.current = current;
        if let Some((index, cuts)) = current.zip(cuts.as_ref()) {
            self.phases[index].count_loads(cuts, &host.load_starts());
        }
        self.misses = if current.is_some() {
            0
        } else {
            self.misses + 1
        };
        let length = match cuts.as_ref().map(|cuts| cuts.end) {
            Some(Some(end)) if end > 0 && runs.len() - end > LONG_TAIL => end,
            // Steps may have begun too late in the batch to be noticed.
            None if !is_last && self.misses < PATIENCE => runs.len().div_ceil(2),
            _ => runs.len(),
        };
        Walk {
            length,
            phase: current.map(|index| &mut self.phases[index]),
            cuts: cuts.unwrap_or_default(),
            at: 0,
            next: 0,
        }
    }

    /// Returns the index of the phase that a batch belongs to, and how the batch divides.
    fn choose(&mut self, batch: Batch<'_>) -> Option<(usize, Cuts)> {
        let is_named = |rule| matches!(rule, Rule::Range { is_named: true, .. });
        if let Some(found) = self.go_on(batch, is_named) {
            return Some(found);
        }
        if let Some(found) = batch.named_rule().and_then(|rule| self.begin(batch, rule)) {
            return Some(found);
        }
        if let Some(found) = self.go_on(batch, |rule| !is_named(rule)) {
            return Some(found);
        }
        // The search takes far longer than the rest of a batch's work, so in a run that has no steps
        // it is made less and less often.
        let is_due = (self.misses < PATIENCE || self.misses.is_power_of_two())
            && self.phases.len() < MAX_PHASES;
        self.begin(batch, is_due.then(|| batch.inferred_rule())??)
    }

    /// Tries the rules of the known phases for which `among` is true.
    fn go_on(&mut self, batch: Batch<'_>, among: impl Fn(Rule) -> bool) -> Option<(usize, Cuts)> {
        let phases = self.phases.iter_mut().enumerate();
        let mut phases = phases.filter(|(_, phase)| among(phase.cutter.rule));
        phases.find_map(|(index, phase)| {
            let mut cutter = phase.cutter;
            let cuts = cutter.cut(batch.runs, batch.is_last, batch.host);
            let length = batch.runs.len() as f64;
            let fits = match cutter.rule {
                // A batch may lie within one step.
                _ if cuts.begins.is_empty() => {
                    cutter.is_inside_step(batch.runs[0].submit) || length < 4.0 * phase.period
                }
                // Another part of the program may use the anchor too, at another rate.
                Rule::Kernel { .. } if cuts.begins.len() >= FEWEST_STEPS => {
                    (0.25..=4.0).contains(&(cuts.period(batch.runs.len()) / phase.period))
                }
                _ => true,
            };
            fits.then(|| {
                phase.cutter = cutter;
                (index, cuts)
            })
        })
    }

    fn begin(&mut self, batch: Batch<'_>, mut cutter: Cutter) -> Option<(usize, Cuts)> {
        (self.phases.len() < MAX_PHASES).then(|| {
            let cuts = cutter.cut(batch.runs, batch.is_last, batch.host);
            self.phases.push(Phase::new(cutter, &cuts, batch.runs));
            (self.phases.len() - 1, cuts)
        })
    }

    /// Returns the main phase. The time that was lost in the others is added to `waste`.
    pub fn finish(mut self, waste: &mut Tally<Place>) -> Option<Phase> {
        self.phases.iter_mut().for_each(Phase::finish);
        let counts =
            |phase: &Phase| phase.count >= FEWEST_STEPS as u64 && phase.lengths.count() > 0;
        let last = self.phases.iter().rposition(counts).unwrap_or(0);
        let is_tuning = |phase: &mut Phase| phase.keeps_loading_code();
        let tunings = Vec::from_iter(self.phases.extract_if(..last, is_tuning));
        (self.phases).sort_by_key(|phase| (counts(phase), phase.all_kernel_ns));
        let main = self.phases.pop_if(|phase| counts(phase));
        (self.phases.iter().chain(&tunings)).for_each(|phase| waste.absorb(&phase.waste));
        let tuning_ns = tunings.iter().map(|phase| phase.all_kernel_ns);
        let tuning_ns = tuning_ns.fold(0, u64::saturating_add);
        main.map(|mut main| {
            main.tuning_ns = tuning_ns;
            main
        })
    }
}

/// Takes the runs of one batch in order, and adds each to its step.
pub struct Walk<'a> {
    /// How many of the batch's runs it takes.
    pub length: usize,
    phase: Option<&'a mut Phase>,
    cuts: Cuts,
    /// The index of the next run, and that of the next beginning among the cuts.
    at: usize,
    next: usize,
}

impl Walk<'_> {
    /// Adds the next run, and returns the part of the program's run that it belongs to.
    #[inline]
    pub fn add(&mut self, run: &Run) -> Stage {
        let Some(phase) = &mut self.phase else {
            return Stage::Loose;
        };
        if self.cuts.end == Some(self.at) {
            phase.end_step();
        } else if let Some(begin) = self.cuts.begins.get(self.next).filter(|b| b.at == self.at) {
            phase.begin(begin, run);
            self.next += 1;
        }
        self.at += 1;
        phase.add(run);
        match () {
            () if phase.is_steady() => Stage::Steady,
            () if phase.count <= phase.warm_up => Stage::Cold,
            () => Stage::Loose,
        }
    }

    /// Ends the walk, after its last run.
    pub fn finish(self) {
        if let Some(phase) = self.phase.filter(|_| self.cuts.end.is_some()) {
            phase.end_step();
        }
    }

    /// Counts time that was lost with the run that was added last, if that is in a steady step.
    /// Returns whether it is.
    #[inline]
    pub fn lose(&mut self, place: Place, ns: u64) -> bool {
        let steady = self.phase.as_mut().filter(|phase| phase.is_steady());
        steady.map(|phase| phase.lose(place, ns)).is_some()
    }
}
