//! Divides each kernel's time by where it was launched: among the marker ranges, and among the stacks
//! of a flame graph.

use std::collections::BTreeMap;

use aqltap_trace::model::{Definitions, Dispatch, Range, Stacks};
use aqltap_trace::read::{Trace, Visitor, Wants};
use rustc_hash::FxHashMap;

use super::families::Label;
use super::names::entry;
use super::range_totals::RangeTotals;
use super::totals::Sum;

/// The most entries of any one table here. Further ones are counted without their stack or range.
const MOST: usize = 200_000;
/// The most openings and closings of one process's started ranges that are followed.
const MAX_CHANGES: usize = 2 << 20;

/// One frame of the flame graph. A launch with no stack has its ranges in place of one.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Step {
    Function(String),
    Range(Label),
}

/// What is known of a launch within its process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Launch {
    stack: u32,
    /// The indices of the lists of pushed and of started ranges around it.
    pushed: u32,
    started: u32,
    kernel: u32,
}

/// A flame graph.
#[derive(Default)]
pub struct Flames {
    /// Each frame's text, and the frame outside it. Frames are numbered from 1, outer ones first, and
    /// 0 is the root.
    pub frames: Vec<(String, u32)>,
    /// The time of each kernel, by the frame that launched it and the kernel.
    pub times: BTreeMap<(u32, u32), u64>,
}

/// Numbers values from 0, in the order in which they come.
struct Numbered<T>(Vec<T>, FxHashMap<T, u32>);

impl<T: Clone + Eq + std::hash::Hash> Numbered<T> {
    fn new(first: T) -> Self {
        Self(vec![first.clone()], FxHashMap::from_iter([(first, 0)]))
    }

    /// It is `None` for a new value that there is no room for.
    fn number(&mut self, value: T) -> Option<u32> {
        if self.0.len() >= MOST {
            return self.1.get(&value).copied();
        }
        Some(*self.1.entry(value).or_insert_with_key(|value| {
            self.0.push(value.clone());
            self.0.len() as u32 - 1
        }))
    }
}

pub struct Origins {
    pub ranges: RangeTotals,
    /// Lists of ranges, outermost first, and the list of each path of pushed ranges.
    lists: Numbered<Vec<Label>>,
    list_of_path: Vec<Option<u32>>,
    /// The times at which the process's list of started ranges changed, with that from then on.
    started: Vec<(u64, u32)>,
    launches: FxHashMap<Launch, Sum>,
    /// Each kernel's calls by the two lists of ranges around them.
    by_lists: FxHashMap<(u32, u32, u32), Sum>,
    /// Each frame with the number of the one outside it, and each kernel's time by its frame.
    frames: Numbered<(Step, u32)>,
    by_frame: FxHashMap<(u32, u32), u64>,
    /// Some launches were counted without their stack or range.
    pub is_cut: bool,
}

impl Default for Origins {
    fn default() -> Self {
        Self {
            ranges: RangeTotals::default(),
            lists: Numbered::new(Vec::new()),
            list_of_path: Vec::new(),
            started: Vec::new(),
            launches: FxHashMap::default(),
            by_lists: FxHashMap::default(),
            frames: Numbered::new((Step::Range(Label::default()), 0)),
            by_frame: FxHashMap::default(),
            is_cut: false,
        }
    }
}

impl Origins {
    /// Reads the ranges of the process whose dispatches come next.
    pub fn survey(&mut self, trace: &Trace) {
        let mut survey = RangeSurvey(&mut self.ranges, Vec::new());
        // An error is ignored here, because the report lists the traces that cannot be read.
        let _ = trace.read(&mut survey);
        let mut changes = survey.1;
        changes.sort_by_key(|change| change.0);
        self.started.clear();
        // How many ranges of each label are open.
        let mut open = BTreeMap::<Label, i64>::new();
        for (at_ns, label, change) in changes {
            *open.entry(label).or_default() += change;
            open.retain(|_, ranges| *ranges > 0);
            let list = self.list(open.keys().copied().collect());
            self.started.push((at_ns, list));
        }
    }

    fn list(&mut self, labels: Vec<Label>) -> u32 {
        let list = self.lists.number(labels);
        self.is_cut |= list.is_none();
        list.unwrap_or(0)
    }

    #[inline]
    pub fn launch(&mut self, definitions: &Definitions, d: &Dispatch, kernel: u32, ns: u64) {
        let path = self.ranges.names.path_of_launch(d);
        let pushed = entry(&mut self.list_of_path, path).unwrap_or_else(|| {
            let names = self.ranges.names.enclosing(path).into_iter().rev();
            let list = self.list(names.map(|name| self.ranges.label(name)).collect());
            *self.list_of_path[path].insert(list)
        });
        let after = (self.started).partition_point(|change| change.0 <= d.submit_ns);
        let launch = Launch {
            stack: d.stack,
            pushed,
            started: self.started[..after].last().map_or(0, |change| change.1),
            kernel,
        };
        self.launches.entry(launch).or_default().add(1, ns);
        if self.launches.len() >= MOST {
            self.settle(&definitions.stacks);
        }
    }

    /// Adds up the launches so far, while their process's stacks are at hand.
    pub fn settle(&mut self, stacks: &Stacks) {
        let mut known = FxHashMap::default();
        for (launch, sum) in std::mem::take(&mut self.launches) {
            let (lists, kernel) = ((launch.started, launch.pushed), launch.kernel);
            let key = (lists.0, lists.1, kernel);
            if self.by_lists.len() < MOST || self.by_lists.contains_key(&key) {
                self.by_lists.entry(key).or_default().add(sum.count, sum.ns);
            } else {
                self.is_cut = true;
            }
            let site = match launch.stack {
                0 => Err(lists),
                stack => Ok(stack),
            };
            let mut frame = *known
                .entry(site)
                .or_insert_with(|| self.frame(site, stacks));
            if self.by_frame.len() >= MOST && !self.by_frame.contains_key(&(frame, kernel)) {
                (frame, self.is_cut) = (0, true);
            }
            let ns = self.by_frame.entry((frame, kernel)).or_default();
            *ns = ns.saturating_add(sum.ns);
        }
    }

    fn labels(&self, (started, pushed): (u32, u32)) -> impl Iterator<Item = Label> {
        let lists = [started, pushed].map(|list| &self.lists.0[list as usize]);
        lists.into_iter().flatten().copied()
    }

    /// The number of the innermost frame of a stack, or else of two lists of ranges.
    fn frame(&mut self, site: Result<u32, (u32, u32)>, stacks: &Stacks) -> u32 {
        let steps: Vec<_> = match site {
            Ok(stack) => (stacks.frames(stack).iter().rev())
                .map(|frame| Step::Function(frame.to_string()))
                .collect(),
            Err(lists) => self.labels(lists).map(Step::Range).collect(),
        };
        let inner = |outer, step| self.frames.number((step, outer));
        let frame = steps.into_iter().try_fold(0, inner);
        self.is_cut |= frame.is_none();
        frame.unwrap_or(0)
    }

    /// Each kernel's calls inside the ranges of each name, as the summary's table names them.
    pub fn by_range(&self) -> BTreeMap<String, BTreeMap<u32, Sum>> {
        let families = &self.ranges.families;
        let mut sums = BTreeMap::<Label, BTreeMap<u32, Sum>>::new();
        for (&(started, pushed, kernel), sum) in &self.by_lists {
            let labels = self.labels((started, pushed));
            let mut labels = Vec::from_iter(labels.map(|label| families.settled(label)));
            labels.sort();
            labels.dedup();
            for label in labels {
                let kernels = sums.entry(label).or_default();
                kernels.entry(kernel).or_default().add(sum.count, sum.ns);
            }
        }
        let named = |(label, kernels)| Some((families.name(label)?, kernels));
        sums.into_iter().filter_map(named).collect()
    }

    /// The flame graph, in which ranges that have turned out to be numbered are one.
    pub fn flames(&self) -> Flames {
        let mut frames = Numbered::new((String::new(), 0));
        let mut numbers = vec![0];
        for (step, outer) in &self.frames.0[1..] {
            let text = match step {
                Step::Function(text) => text.clone(),
                Step::Range(label) => self.ranges.families.name(*label).unwrap_or_default(),
            };
            numbers.push(frames.number((text, numbers[*outer as usize])).unwrap_or(0));
        }
        let mut times = BTreeMap::<_, u64>::new();
        for (&(frame, kernel), &ns) in &self.by_frame {
            let total = times.entry((numbers[frame as usize], kernel)).or_default();
            *total = total.saturating_add(ns);
        }
        frames.0.remove(0);
        Flames {
            frames: frames.0,
            times,
        }
    }
}

/// Learns a process's ranges, and lists when each started one opened (+1) and closed (-1).
struct RangeSurvey<'a>(&'a mut RangeTotals, Vec<(u64, Label, i64)>);

impl Visitor for RangeSurvey<'_> {
    fn wants(&self) -> Wants {
        Wants::empty()
    }

    fn begin(&mut self, definitions: &Definitions) {
        self.0.next_process(&definitions.stacks);
    }

    fn range_opened(&mut self, _: &Definitions, range: &Range) {
        self.0.names.open(range);
        let (_, label) = self.0.identify(&range.text);
        if range.detached && self.1.len() < MAX_CHANGES {
            self.1.push((range.start_ns, label, 1));
        }
    }

    fn range(&mut self, _: &Definitions, range: &Range) {
        if range.detached && self.1.len() < 2 * MAX_CHANGES {
            let (_, label) = self.0.identify(&range.text);
            self.1.push((range.end_ns.saturating_add(1), label, -1));
        }
    }
}
