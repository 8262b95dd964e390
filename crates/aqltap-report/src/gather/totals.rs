//! Adds up the records of one process after another, for the summary.

use std::collections::BTreeMap;

use aqltap_trace::model::{self, Barrier, Call, Definitions, Direction, Dispatch, Domain, Flags};
use aqltap_trace::read::Visitor;
use rustc_hash::FxHashMap;

use super::durations::Durations;
use super::idle::{Gaps, Waits};
use super::memory::ProcessMemory;
use super::names::{KernelNames, api_name, entry};
use super::ranges::RangeNames;

/// How many things were counted, and the sum of their durations.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub count: u64,
    pub ns: u64,
}

impl Sum {
    #[inline]
    pub fn add(&mut self, count: u64, ns: u64) {
        self.count += count;
        self.ns = self.ns.saturating_add(ns);
    }
}

/// How many dispatches one process ran on one agent, and the gaps between them.
#[derive(Default)]
pub struct AgentUse {
    /// The agent's logical node.
    pub node: u32,
    pub clock_offset_ns: i64,
    pub dispatches: u64,
    pub gaps: Gaps,
}

/// The totals that belong to the process that is being read, and start from nothing for the next
/// one.
#[derive(Default)]
pub struct ProcessTotals {
    pub agents: Vec<AgentUse>,
    /// For each queue id, the index in `agents` of the agent that the queue belongs to.
    queues: FxHashMap<u32, usize>,
    apis: FxHashMap<(Domain, u32), usize>,
    pub labels: [u64; Flags::MOST_LABELS as usize],
    pub kernel_ns: u64,
    pub memory: ProcessMemory,
}

/// The totals of all the processes that have been read so far.
#[derive(Default)]
pub struct Totals {
    pub current: ProcessTotals,
    /// The current process's waits at barriers, which must be read before its dispatches are.
    pub waits: Waits,
    pub names: KernelNames,
    /// Each kernel's durations, by its index in `names`.
    pub kernels: Vec<Durations>,
    /// For each API function's name, the index of its durations in `apis`.
    pub api_names: BTreeMap<String, usize>,
    pub apis: Vec<Durations>,
    /// The durations and the total bytes of the memory copies in each direction.
    pub copies: BTreeMap<Direction, (Durations, u64)>,
    pub ranges: RangeNames,
    /// For how long marker ranges were open, by the index of their name in `ranges`.
    pub on_host: Vec<Sum>,
    /// The time of the kernels that were launched inside marker ranges, by [`RangeNames::path`].
    pub on_gpu: Vec<Sum>,
    pub serialized: u64,
    pub untimed: u64,
    pub suspect_times: u64,
    pub suspect_copies: u64,
}

impl Totals {
    /// Counts a range as open on the host from its start until `end_ns`.
    pub fn count_range(&mut self, range: &model::Range, end_ns: u64) {
        let name = self.ranges.intern(&range.text);
        entry(&mut self.on_host, name).add(1, end_ns.saturating_sub(range.start_ns));
    }

    #[inline]
    fn count_labels(&mut self, flags: Flags) {
        for label in flags.labels() {
            self.current.labels[label as usize] += 1;
        }
    }
}

impl Visitor for Totals {
    fn begin(&mut self, definitions: &Definitions) {
        self.names.next_process();
        self.ranges.next_process();
        self.current = ProcessTotals::default();
        let ProcessTotals { agents, queues, .. } = &mut self.current;
        for queue in definitions.queues.values() {
            let known = agents.iter().position(|agent| agent.node == queue.agent);
            let place = known.unwrap_or_else(|| {
                agents.push(AgentUse {
                    node: queue.agent,
                    clock_offset_ns: definitions.clock_offset_ns(queue.agent),
                    ..AgentUse::default()
                });
                agents.len() - 1
            });
            queues.insert(queue.id, place);
        }
    }

    #[inline]
    fn dispatch(&mut self, definitions: &Definitions, d: &Dispatch) {
        self.count_labels(d.flags);
        self.serialized += u64::from(d.flags.contains(Flags::SERIALIZED));
        if let Some(&place) = self.current.queues.get(&d.queue) {
            let agent = &mut self.current.agents[place];
            agent.dispatches += 1;
            if d.has_times() {
                agent.gaps.add(&self.waits.run(d, agent.clock_offset_ns));
            }
        }
        if d.suspect() {
            self.suspect_times += 1;
            return;
        }
        self.untimed += u64::from(d.untimed());
        let ns = d.has_times().then(|| d.duration_ns());
        let name = self.names.of(definitions, &self.ranges, d).index;
        entry(&mut self.kernels, name).add_call(ns);
        let ns = ns.unwrap_or(0);
        entry(&mut self.on_gpu, self.ranges.path(d.range)).add(1, ns);
        self.current.kernel_ns = self.current.kernel_ns.saturating_add(ns);
    }

    fn barrier(&mut self, _: &Definitions, barrier: &Barrier) {
        self.count_labels(barrier.flags);
    }

    fn call(&mut self, definitions: &Definitions, call: &Call<'_>) {
        let known = self.current.apis.entry((call.domain, call.api));
        let index = *known.or_insert_with(|| {
            let name = api_name(definitions, call).to_owned();
            let next = self.api_names.len();
            *self.api_names.entry(name).or_insert(next)
        });
        entry(&mut self.apis, index).add(call.end_ns.saturating_sub(call.start_ns));
    }

    fn copy(&mut self, _: &Definitions, copy: &model::MemoryCopy) {
        if copy.suspect {
            self.suspect_copies += 1;
        } else {
            let (durations, bytes) = self.copies.entry(copy.direction).or_default();
            durations.add(copy.end_ns.saturating_sub(copy.start_ns));
            *bytes = bytes.saturating_add(copy.bytes);
        }
    }

    fn memory(&mut self, _: &Definitions, event: &model::MemoryEvent) {
        self.current.memory.event(event);
    }

    fn inventory(&mut self, _: &Definitions, line: &model::InventoryLine) {
        self.current.memory.inventory(line);
    }

    fn range_opened(&mut self, _: &Definitions, range: &model::Range) {
        self.ranges.open(range);
    }

    fn range(&mut self, _: &Definitions, range: &model::Range) {
        self.count_range(range, range.end_ns);
    }
}
