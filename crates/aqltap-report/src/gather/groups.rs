//! Adds up dispatches in groups, by any mix of their kernel, grid, range, caller, stream, GPU and rank.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::str::FromStr;

use aqltap_trace::model::{Definitions, Dispatch, Range, Summary};
use aqltap_trace::read::{Error, Trace, Visitor, Wants};
use rustc_hash::FxHashMap;

use super::durations::Durations;
use super::machines::Devices;
use super::names::{KernelNames, Naming};
use super::ranges::RangeNames;

/// The most groups that are told apart. Any further dispatches form one group.
const MAX_GROUPS: usize = 100_000;
/// The most started ranges of one process that are remembered.
const MAX_STARTED: usize = 1 << 20;
/// The most lines that are listed as having replayed one group.
const MAX_REPLAYERS: usize = 8;

/// The text of a key that the trace does not have for a dispatch.
pub const NOT_RECORDED: &str = "(not recorded)";
const NO_RANGE: &str = "(no range)";
const OTHERS: &str = "(others)";

/// Something to group dispatches by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    /// The kernel's name.
    Kernel,
    /// The grid, in work-items.
    Grid,
    /// The innermost marker range around the launch, or around a replayed kernel's capture.
    Range,
    /// The line of the user's own that launched it, or that captured it.
    Caller,
    /// The number of the HIP stream.
    Stream,
    /// The GPU.
    Gpu,
    /// The process's rank.
    Rank,
}

impl Key {
    const ALL: [Self; 7] = [
        Self::Kernel,
        Self::Grid,
        Self::Range,
        Self::Caller,
        Self::Stream,
        Self::Gpu,
        Self::Rank,
    ];

    /// Its name on the command line and in JSON.
    pub fn name(self) -> &'static str {
        ["kernel", "grid", "range", "caller", "stream", "gpu", "rank"][self as usize]
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_it = |key: &Self| key.name().eq_ignore_ascii_case(text.trim());
        let names = || Self::ALL.map(Self::name).join(", ");
        (Self::ALL.into_iter().find(is_it)).ok_or_else(|| format!("the keys are {}", names()))
    }
}

/// The dispatches that have the same text for each key.
#[derive(Debug, Default)]
pub struct GroupTotals {
    pub texts: Vec<String>,
    pub durations: Durations,
    /// The callers that launched the graphs in which they were replayed.
    pub replayers: BTreeSet<String>,
}

/// A dispatch's values for the keys that were asked for, in the numbers of its own process.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Values {
    kernel: usize,
    grid: [u32; 3],
    range: Option<usize>,
    stack: u32,
    stream: Option<u32>,
    queue: u32,
}

pub struct Grouper {
    keys: Vec<Key>,
    pub groups: Vec<GroupTotals>,
    /// Each group's index, by its texts and the kernel and the GPU that those may be short for.
    by_texts: HashMap<(Vec<String>, usize, Option<usize>), usize>,
    /// The same by the values of the process that is being read.
    by_values: FxHashMap<Values, usize>,
    names: KernelNames,
    ranges: RangeNames,
    devices: Devices,
    /// The times at which the process's innermost started range changed, with its name from then on.
    started: Vec<(u64, Option<usize>)>,
    /// The GPU of each group that is by GPU, as an index among `devices`.
    gpus: Vec<Option<usize>>,
}

impl Grouper {
    pub fn new(keys: &[Key], naming: Naming) -> Self {
        Self {
            keys: keys.to_vec(),
            groups: Vec::new(),
            by_texts: HashMap::new(),
            by_values: FxHashMap::default(),
            names: KernelNames::new(naming),
            ranges: RangeNames::default(),
            devices: Devices::default(),
            started: Vec::new(),
            gpus: Vec::new(),
        }
    }

    /// Adds one process's dispatches to the groups.
    pub fn read(&mut self, trace: &Trace) -> Result<Summary, Error> {
        if self.keys.contains(&Key::Range) {
            let mut started = StartedRanges {
                names: &mut self.ranges,
                changes: Vec::new(),
            };
            trace.read(&mut started)?;
            self.started = started.innermost();
        }
        trace.read(self)
    }

    /// The groups of all the processes that have been read.
    pub fn finish(mut self) -> Vec<GroupTotals> {
        if let Some(place) = self.keys.iter().position(|&key| key == Key::Gpu) {
            let labels = self.devices.labels();
            for (group, gpu) in self.groups.iter_mut().zip(self.gpus) {
                if let Some(gpu) = gpu {
                    group.texts[place] = labels[gpu].clone();
                }
            }
        }
        self.groups
    }

    fn started_at(&self, at_ns: u64) -> Option<usize> {
        let after = self.started.partition_point(|change| change.0 <= at_ns);
        self.started[..after].last()?.1
    }

    #[cold]
    fn find_group(&mut self, definitions: &Definitions, values: Values) -> usize {
        let agent = definitions.agent_of_queue(values.queue);
        let gpu = agent.map(|agent| self.devices.find(&definitions.process, agent));
        let text = |key: &Key| match key {
            Key::Kernel => Some(self.names.all()[values.kernel].shown.clone()),
            Key::Grid => Some(values.grid.map(|size| size.to_string()).join("x")),
            Key::Range => Some(
                (values.range)
                    .map_or(NO_RANGE, |it| &self.ranges.names()[it])
                    .into(),
            ),
            Key::Caller => (definitions.stacks.caller(values.stack)).map(|it| it.to_string()),
            Key::Stream => values.stream.map(|stream| stream.to_string()),
            Key::Gpu => None,
            Key::Rank => Some(definitions.process.rank.unwrap_or(0).to_string()),
        };
        let texts = self.keys.iter().map(text);
        let texts = texts.map(|text| text.unwrap_or(NOT_RECORDED.into()));
        let mut whole = (texts.collect(), values.kernel, gpu);
        if self.groups.len() >= MAX_GROUPS && !self.by_texts.contains_key(&whole) {
            whole = (vec![OTHERS.into(); self.keys.len()], 0, None);
        }
        let index = *self.by_texts.entry(whole).or_insert_with_key(|whole| {
            self.gpus.push(whole.2);
            self.groups.push(GroupTotals {
                texts: whole.0.clone(),
                ..GroupTotals::default()
            });
            self.groups.len() - 1
        });
        let (stacks, replayers) = (&definitions.stacks, &mut self.groups[index].replayers);
        if let Some(launch) = stacks.replayed_by(values.stack)
            && replayers.len() < MAX_REPLAYERS
        {
            replayers.extend(stacks.caller(launch).map(|caller| caller.to_string()));
        }
        if self.by_values.len() >= 2 * MAX_GROUPS {
            self.by_values.clear();
        }
        self.by_values.insert(values, index);
        index
    }
}

impl Visitor for Grouper {
    fn wants(&self) -> Wants {
        Wants::DISPATCHES
    }

    fn begin(&mut self, definitions: &Definitions) {
        self.names.next_process();
        self.ranges.next_process();
        self.ranges.learn_captures(&definitions.stacks);
        self.by_values.clear();
    }

    fn range_opened(&mut self, _: &Definitions, range: &Range) {
        self.ranges.open(range);
    }

    fn dispatch(&mut self, definitions: &Definitions, d: &Dispatch) {
        if d.suspect() {
            return;
        }
        let mut values = Values::default();
        for key in &self.keys {
            match key {
                Key::Kernel => values.kernel = self.names.of(definitions, &self.ranges, d).index,
                Key::Grid => values.grid = d.grid,
                Key::Range => {
                    let own = self.ranges.of_launch(d).map(|(index, _)| index);
                    values.range = own.or_else(|| self.started_at(d.submit_ns));
                }
                Key::Caller => values.stack = d.stack,
                Key::Stream => {
                    values.stream = definitions
                        .stream(d.correlation, d.stream)
                        .filter(|_| d.correlation != 0)
                }
                Key::Gpu => values.queue = d.queue,
                Key::Rank => {}
            }
        }
        let known = self.by_values.get(&values).copied();
        let index = known.unwrap_or_else(|| self.find_group(definitions, values));
        (self.groups[index].durations).add_call(d.has_times().then(|| d.duration_ns()));
    }
}

/// Collects a process's started ranges. Those belong to no thread, so no dispatch's record names one.
struct StartedRanges<'a> {
    names: &'a mut RangeNames,
    /// When a range opened or closed, its id, and its name if it opened.
    changes: Vec<(u64, u64, Option<usize>)>,
}

impl StartedRanges<'_> {
    /// The times at which the latest range to have opened changed, with its name from then on.
    fn innermost(mut self) -> Vec<(u64, Option<usize>)> {
        self.changes.sort_by_key(|change| change.0);
        let mut open = BTreeMap::new();
        let apply = |(at_ns, id, name)| {
            match name {
                Some(name) => open.insert(id, name),
                None => open.remove(&id),
            };
            (at_ns, open.last_key_value().map(|(_, &name)| name))
        };
        self.changes.into_iter().map(apply).collect()
    }
}

impl Visitor for StartedRanges<'_> {
    fn wants(&self) -> Wants {
        Wants::empty()
    }

    fn range_opened(&mut self, _: &Definitions, range: &Range) {
        if range.detached && self.changes.len() < 2 * MAX_STARTED {
            let name = self.names.intern(&range.text);
            self.changes.push((range.start_ns, range.id, Some(name)));
        }
    }

    fn range(&mut self, _: &Definitions, range: &Range) {
        if range.detached && self.changes.len() < 3 * MAX_STARTED {
            self.changes.push((range.end_ns, range.id, None));
        }
    }
}
