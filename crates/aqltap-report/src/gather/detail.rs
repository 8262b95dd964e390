//! Reads the dispatches once more, for what the HTML page has beyond the summary: the timeline, each
//! kernel's durations, and where each was launched.

use std::collections::HashMap;
use std::ops::Range;

use aqltap_trace::model::{Definitions, Dispatch};
use aqltap_trace::read::{Trace, Visitor, Wants};
use rustc_hash::FxHashMap;

use super::durations::Durations;
use super::names::{KernelNames, Naming, entry};
use super::origins::Origins;
use super::timeline::Timeline;

/// The most queues that get a lane of their own. All further queues share one more lane.
pub const MAX_LANES: usize = 512;

/// The queue that a lane shows.
pub struct Queue {
    pub id: u32,
    /// The index of its process in the report.
    pub process: usize,
    /// The index of its GPU among those that the process saw.
    pub gpu_index: Option<u32>,
}

pub struct Detail<'a> {
    /// The number of each kernel that is told apart, by its symbol or else its name. All others have
    /// the next number.
    numbers: HashMap<(Option<&'a str>, &'a str), u32>,
    /// The same by the index of its name.
    by_name: Vec<Option<u32>>,
    names: KernelNames,
    pub kernels: Vec<Durations>,
    pub timeline: Timeline,
    pub origins: Origins,
    pub queues: Vec<Queue>,
    /// Of the process that is being read: its index, what puts its times on the common clock, and the
    /// index of each queue's lane.
    process: usize,
    shift: u64,
    lanes: FxHashMap<u32, usize>,
}

impl<'a> Detail<'a> {
    /// `kernels` has the symbol and the name of each kernel to tell apart. The timeline merges no
    /// kernels around `places`.
    pub fn new(
        kernels: impl Iterator<Item = (Option<&'a str>, &'a str)>,
        places: Vec<Range<u64>>,
        naming: Naming,
    ) -> Self {
        let kernels = Vec::from_iter(kernels.zip(0..));
        Self {
            timeline: Timeline::new(kernels.len() as u32, places),
            kernels: Vec::from_iter((0..=kernels.len()).map(|_| Durations::default())),
            numbers: kernels.into_iter().collect(),
            by_name: Vec::new(),
            names: KernelNames::new(naming),
            origins: Origins::default(),
            queues: Vec::new(),
            process: 0,
            shift: 0,
            lanes: FxHashMap::default(),
        }
    }

    /// Adds the process that has this index in the report, with `shift` added to its times.
    pub fn read(&mut self, trace: &Trace, process: usize, shift: u64) {
        (self.process, self.shift) = (process, shift);
        self.names.next_process();
        self.lanes.clear();
        self.origins.survey(trace);
        // An error is ignored here, because the report lists the traces that cannot be read.
        let stacks = trace.read(self).map(|summary| summary.definitions.stacks);
        self.origins.settle(&stacks.unwrap_or_default());
    }

    #[cold]
    fn new_lane(&mut self, definitions: &Definitions, id: u32) -> usize {
        let lane = self.queues.len().min(MAX_LANES);
        if lane < MAX_LANES {
            self.queues.push(Queue {
                id,
                process: self.process,
                gpu_index: definitions.agent_of_queue(id).and_then(|it| it.gpu_index),
            });
        }
        self.lanes.insert(id, lane);
        lane
    }
}

impl Visitor for Detail<'_> {
    fn wants(&self) -> Wants {
        Wants::DISPATCHES
    }

    fn dispatch(&mut self, definitions: &Definitions, d: &Dispatch) {
        if d.suspect() {
            return;
        }
        let name = self.names.of(definitions, &self.origins.ranges.names, d);
        let kernel = *entry(&mut self.by_name, name.index).get_or_insert_with(|| {
            let number = self.numbers.get(&(name.symbol.as_deref(), &*name.shown));
            number.copied().unwrap_or(self.kernels.len() as u32 - 1)
        });
        let ns = d.has_times().then(|| d.duration_ns());
        self.kernels[kernel as usize].add_call(ns);
        self.origins.launch(definitions, d, kernel, ns.unwrap_or(0));
        if let Some(ns) = ns {
            let lane = self.lanes.get(&d.queue).copied();
            let lane = lane.unwrap_or_else(|| self.new_lane(definitions, d.queue));
            (self.timeline).add(lane, d.start_ns.saturating_add(self.shift), ns, kernel);
        }
    }
}
