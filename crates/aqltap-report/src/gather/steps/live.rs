//! Times the steps of a running process as they end, from its ranges or else from its kernels.

use std::collections::HashMap;
use std::hash::BuildHasher;

use aqltap_trace::model::{Dispatch, Range};
use aqltap_trace::names::decode;
use rustc_hash::FxBuildHasher;

use super::naming::{Claim, claim};
use super::sequence::{self, Repetition, symbol};
use crate::gather::families::{Families, Label};
use crate::gather::flow::Run;

/// The kernels are searched for a repeating unit whenever their number has doubled, from the first
/// of these numbers to the second. The search then starts afresh.
const FEWEST_RUNS: usize = 64;
const MOST_RUNS: usize = 1 << 15;

#[derive(Default)]
pub struct LiveSteps {
    families: Families,
    is_step: HashMap<Label, bool>,
    /// Some range has been a step, so the kernels are no longer asked.
    has_marks: bool,
    runs: Vec<Run>,
    found: Option<Repetition>,
    /// The kernel before this one, and when it ended.
    previous: Option<(u32, u64)>,
    /// When the current step began.
    began_ns: Option<u64>,
    /// As many kernels as are ever searched have been. Another search is made only if that many pass
    /// with no step.
    is_settled: bool,
}

impl LiveSteps {
    /// Whether a range's text calls it a step.
    pub fn is_step(&mut self, range: &Range) -> bool {
        let family = self.families.label(&range.text).family();
        let judge = || family != Families::OTHERS && claim(&decode(&range.text)) != Claim::Nothing;
        let is_step = *self.is_step.entry(family).or_insert_with(judge);
        self.has_marks |= is_step;
        is_step
    }

    /// Says that kernels are missing before the next.
    pub fn interrupt(&mut self) {
        self.began_ns = None;
    }

    /// Takes a dispatch that has times. If that completes a step, returns when the step began and ended.
    pub fn add(&mut self, dispatch: &Dispatch) -> Option<(u64, u64)> {
        if self.has_marks {
            return None;
        }
        let last_end = self.previous.map_or(dispatch.start_ns, |it| it.1);
        let run = Run {
            submit: dispatch.submit_ns,
            start: dispatch.start_ns,
            end: dispatch.end_ns.max(dispatch.start_ns),
            kernel: dispatch.kernel,
            grid: FxBuildHasher.hash_one((dispatch.kernel, dispatch.grid)) as u32,
            idle_ns: dispatch.start_ns.saturating_sub(last_end),
            ..Run::default()
        };
        let step = self.cut(&run);
        if step.is_some() && self.is_settled {
            self.runs.clear();
        }
        self.runs.push(run);
        let fewest = if self.is_settled {
            MOST_RUNS
        } else {
            FEWEST_RUNS
        };
        if self.runs.len().is_power_of_two() && self.runs.len() >= fewest {
            self.search();
        }
        step
    }

    fn cut(&mut self, run: &Run) -> Option<(u64, u64)> {
        let kernel = symbol(run, self.found.is_some_and(|it| it.by_grid));
        let before = self.previous.replace((kernel, run.end)).map(|it| it.0);
        let Repetition { anchor, closes, .. } = self.found?;
        if kernel != anchor.kernel || anchor.after.is_some_and(|after| Some(after) != before) {
            return None;
        }
        let now = if closes { run.end } else { run.start };
        Some((self.began_ns.replace(now)?, now))
    }

    /// A short run of kernels may show only an inner loop, so a longer one has the last word.
    #[cold]
    fn search(&mut self) {
        let found = sequence::find(&self.runs);
        let rule = |it: Option<Repetition>| it.map(|it| (it.anchor, it.by_grid, it.closes));
        if found.is_some() && rule(found) != rule(self.found) {
            (self.found, self.began_ns) = (found, None);
        }
        if self.runs.len() == MOST_RUNS {
            self.is_settled = true;
            self.runs.clear();
        }
    }
}
