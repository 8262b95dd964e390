//! Chooses the rule by which kernels divide into steps, and applies it to one batch after another.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::marks::{Candidate, Marks};
use super::sequence::{self, Anchor, Repetition, symbol};
use super::{FEWEST_STEPS, LONG_TAIL};
use crate::gather::families::Label;
use crate::gather::flow::Run;
use crate::gather::host::{HostLog, Owner, Span};

/// What begins a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// A range of this family. `is_named` says that its name calls it a step.
    Range {
        family: Label,
        owner: Owner,
        is_named: bool,
    },
    /// The launch of a graph.
    Graph,
    /// A kernel, or the end of one.
    Kernel {
        anchor: Anchor,
        by_grid: bool,
        closes: bool,
    },
}

/// The beginning of a step.
#[derive(Clone, Copy, Debug)]
pub struct Begin {
    /// The index of its first kernel in the batch.
    pub at: usize,
    /// When the host began it.
    pub ns: u64,
    /// The index of the text of its range, or 0.
    pub name: u32,
}

/// How a batch divides into steps.
#[derive(Debug, Default)]
pub struct Cuts {
    pub begins: Vec<Begin>,
    /// The index of the first kernel after the last step, if the steps end in this batch.
    pub end: Option<usize>,
}

/// A rule, with what it has to remember from one batch to the next.
#[derive(Clone, Copy, Debug)]
pub struct Cutter {
    pub rule: Rule,
    /// Each step is one launch of a graph, whatever the rule is.
    pub is_graph: bool,
    /// The range or the call that began the latest step.
    latest: Option<Span>,
    /// The last kernel of the previous batch.
    previous: Option<u32>,
    /// The index in the next batch at which a step begins without an anchor.
    due: Option<usize>,
    /// How many kernels of the next batch come before the first step.
    skip: usize,
}

impl Cutter {
    fn new(rule: Rule) -> Self {
        Self {
            rule,
            is_graph: rule == Rule::Graph,
            latest: None,
            previous: None,
            due: None,
            skip: 0,
        }
    }

    fn of_ranges(candidate: &Candidate) -> Self {
        Self::new(Rule::Range {
            family: candidate.family,
            owner: candidate.owner,
            is_named: candidate.is_named,
        })
    }

    fn of_kernels(found: Repetition) -> Self {
        Self {
            due: found.closes.then_some(found.first),
            skip: found.first,
            ..Self::new(Rule::Kernel {
                anchor: found.anchor,
                by_grid: found.by_grid,
                closes: found.closes,
            })
        }
    }

    /// Whether the range of the latest step was still open at this time.
    pub fn is_inside_step(&self, ns: u64) -> bool {
        self.latest.is_some_and(|span| ns <= span.end)
    }

    /// Divides a batch of runs, which are in the order of their submission.
    pub fn cut(&mut self, runs: &[Run], is_last: bool, host: &HostLog) -> Cuts {
        let mut begins = match self.rule {
            Rule::Range { family, owner, .. } => {
                let spans = host.ranges(owner).spans.iter();
                self.at_spans(runs, spans.filter(|s| Label(s.tag).family() == family))
            }
            Rule::Graph => self.at_spans(runs, host.graph_launches().iter()),
            Rule::Kernel {
                anchor,
                by_grid,
                closes,
            } => self.at_anchors(runs, anchor, by_grid, closes),
        };
        let has_ended = is_last || self.has_moved_on(runs, &begins);
        let end = has_ended.then(|| self.end_last_step(runs, &mut begins));
        Cuts { begins, end }
    }

    /// Whether far more kernels follow the last beginning than any step has had, so that the program
    /// must have left its loop.
    fn has_moved_on(&self, runs: &[Run], begins: &[Begin]) -> bool {
        let longest = begins.windows(2).map(|step| step[1].at - step[0].at).max();
        longest.zip(begins.last()).is_some_and(|(longest, last)| {
            runs.len() - last.at > LONG_TAIL.max(8 * longest)
                && !self.is_inside_step(runs[runs.len() - 1].submit)
        })
    }

    /// Begins a step at the first kernel that was submitted after each span began.
    fn at_spans<'a>(&mut self, runs: &[Run], spans: impl Iterator<Item = &'a Span>) -> Vec<Begin> {
        let (mut begins, mut at) = (Vec::<Begin>::new(), 0);
        // If the latest span has closed since and been forgotten, it did so before this batch.
        if let Some(latest) = self.latest.as_mut().filter(|span| span.end == Span::OPEN) {
            latest.end = latest.start;
        }
        for span in spans {
            match self.latest {
                Some(latest) if span.start < latest.start => continue,
                Some(latest) if span.start == latest.start => {}
                _ => {
                    let earlier = runs[at..].iter().take_while(|run| run.submit < span.start);
                    at += earlier.count();
                    if at == runs.len() {
                        break;
                    }
                    // A span in which nothing was launched is no step.
                    begins.pop_if(|empty| empty.at == at);
                    let name = if self.is_graph { 0 } else { span.name };
                    let ns = span.start;
                    begins.push(Begin { at, ns, name });
                }
            }
            self.latest = Some(*span);
        }
        begins
    }

    fn at_anchors(
        &mut self,
        runs: &[Run],
        anchor: Anchor,
        by_grid: bool,
        closes: bool,
    ) -> Vec<Begin> {
        let mut begins = Vec::new();
        for (at, run) in runs.iter().enumerate() {
            let kernel = symbol(run, by_grid);
            let before = self.previous.replace(kernel);
            let is_anchor = kernel == anchor.kernel
                && (anchor.after.is_none() || anchor.after == before)
                && at >= self.skip;
            if self.due == Some(at) || is_anchor && !closes {
                let ns = run.submit;
                begins.push(Begin { at, ns, name: 0 });
            }
            if is_anchor && closes {
                self.due = Some(at + 1);
            }
        }
        self.due = self.due.and_then(|due| due.checked_sub(runs.len()));
        self.skip = 0;
        begins
    }

    /// Returns where the last step ends, so that what the program does after its loop is not taken
    /// for a part of it. A last beginning that turns out to begin no step is removed.
    fn end_last_step(&self, runs: &[Run], begins: &mut Vec<Begin>) -> usize {
        let from = begins.last().map_or(0, |begin| begin.at);
        let earlier = begins.windows(2).map(|step| step[0].at..step[1].at);
        let previous = &runs[earlier.clone().next_back().unwrap_or_default()];
        let most = match self.rule {
            Rule::Kernel { closes: true, .. } if self.due.is_some() => return runs.len(),
            Rule::Kernel { closes: true, .. } => 0,
            Rule::Kernel { .. } => earlier.map(|step| step.len()).max().unwrap_or(0),
            _ => previous.len(),
        };
        // The step goes on while its range is open, or while it does what the previous step did.
        let known: FxHashSet<_> = previous.iter().map(|run| run.kernel).collect();
        let belongs = |&(n, run): &(usize, &Run)| {
            self.is_inside_step(run.submit) || n < most && known.contains(&run.kernel)
        };
        let length = runs[from..].iter().enumerate().take_while(belongs).count();
        let is_kernel = matches!(self.rule, Rule::Kernel { .. });
        if length == 0 || is_kernel && length * 4 < previous.len() {
            begins.pop();
            return from;
        }
        from + length
    }
}

impl Cuts {
    /// The indices of each step's kernels, in a batch of this length.
    pub fn steps(&self, length: usize) -> impl Iterator<Item = Range<usize>> {
        let starts = self.begins.iter().map(|begin| begin.at);
        let ends = starts.clone().skip(1).chain([self.end.unwrap_or(length)]);
        starts.zip(ends).map(|(from, to)| from..to)
    }

    /// The median number of kernels in a step, or 0 if none begins.
    pub fn period(&self, length: usize) -> f64 {
        let mut lengths: Vec<_> = self.steps(length).map(|step| step.len()).collect();
        match lengths.len() {
            0 => 0.0,
            count => *lengths.select_nth_unstable(count / 2).1 as f64,
        }
    }

    /// The share of the kernels, or of their time, that is in steps.
    fn coverage(&self, runs: &[Run]) -> f64 {
        let from = self.begins.first().map_or(runs.len(), |begin| begin.at);
        let inside = &runs[from..self.end.unwrap_or(runs.len()).max(from)];
        let ns = |runs: &[Run]| runs.iter().map(|run| run.duration() as f64).sum::<f64>();
        f64::max(
            inside.len() as f64 / runs.len() as f64,
            ns(inside) / ns(runs).max(1.0),
        )
    }

    /// Whether the steps mostly run kernels that an earlier step ran too.
    fn repeats(&self, runs: &[Run]) -> bool {
        let (mut first_steps, mut known, mut all) = (FxHashMap::default(), 0, 0);
        for (n, step) in self.steps(runs.len()).enumerate() {
            for run in &runs[step] {
                known += usize::from(*first_steps.entry(run.kernel).or_insert(n) < n);
                all += usize::from(n > 0);
            }
        }
        all > 0 && 2 * known >= all
    }
}

/// One batch of a lane's runs, in the order of their submission, with what is known of the host.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub runs: &'a [Run],
    pub is_last: bool,
    pub host: &'a HostLog,
    pub marks: &'a Marks,
}

impl Batch<'_> {
    /// Shows how a rule would divide the batch if no other batch came after it.
    fn trial(&self, mut cutter: Cutter) -> Cuts {
        cutter.cut(self.runs, true, self.host)
    }

    /// The candidates among the ranges. Of each family, those of the thread that launched the
    /// middle of the batch come first, since each GPU may have a thread with steps of its own.
    fn candidates(&self, is_named: bool) -> impl Iterator<Item = &Candidate> {
        let (all, thread) = (&self.marks.0, self.runs[self.runs.len() / 2].thread);
        let wanted = all.iter().filter(move |one| one.is_named == is_named);
        wanted.map(move |one| {
            let is_own = |own: &&Candidate| own.family == one.family && own.owner == Some(thread);
            all.iter().find(is_own).unwrap_or(one)
        })
    }

    /// Returns the rule of the ranges that the program calls steps, if they hold the batch's work or
    /// begin in it.
    pub fn named_rule(&self) -> Option<Cutter> {
        let last = self.runs.last()?.submit;
        let mut candidates = self.candidates(true);
        let chosen = candidates.find(|one| {
            let cuts = self.trial(Cutter::of_ranges(one));
            match self.is_last || one.last_start <= last {
                true => cuts.begins.len() >= FEWEST_STEPS && cuts.coverage(self.runs) >= 0.2,
                false => !cuts.begins.is_empty(),
            }
        });
        chosen.map(Cutter::of_ranges)
    }

    /// Works out a rule from other ranges, from graphs, or from the kernels themselves.
    pub fn inferred_rule(&self) -> Option<Cutter> {
        let runs = self.runs;
        let repetition = sequence::find(runs);
        let mut cutters =
            (self.candidates(false).map(Cutter::of_ranges)).chain([Cutter::new(Rule::Graph)]);
        let marked = cutters.find_map(|cutter| {
            let cuts = self.trial(cutter);
            let period = cuts.period(runs.len());
            // Ranges or graphs may be only the parts of a step, such as its layers.
            let is_part = |found: Repetition| found.is_distinct && found.period > 1.75 * period;
            let fits = cuts.begins.len() >= FEWEST_STEPS
                && cuts.coverage(runs) >= 0.5
                && cuts.repeats(runs)
                && !repetition.is_some_and(is_part);
            fits.then_some((cutter, cuts))
        });
        let Some((cutter, cuts)) = marked else {
            return repetition.map(Cutter::of_kernels);
        };
        // A program runs its first steps kernel by kernel before it captures them as a graph. The
        // kernels show those steps too.
        let period = cuts.period(runs.len());
        let began_earlier = |found: &Repetition| {
            cutter.is_graph
                && (found.period / period - 1.0).abs() < 0.25
                && found.first < cuts.begins[0].at
        };
        Some(
            repetition
                .filter(began_earlier)
                .map_or(cutter, |found| Cutter {
                    is_graph: true,
                    ..Cutter::of_kernels(found)
                }),
        )
    }
}
