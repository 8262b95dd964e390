//! Adds up the records of one process after another, for the summary.

use std::collections::BTreeMap;

use aqltap_trace::model::{self, Barrier, Call, Definitions, Direction, Dispatch, Domain, Flags};
use aqltap_trace::read::{Trace, Visitor};
use rustc_hash::FxHashMap;

use super::durations::Durations;
use super::flow::{Flow, Role, Run};
use super::idle::{Gaps, KernelRun, Waits};
use super::memory::ProcessMemory;
use super::names::{KernelNames, api_name, entry};
use super::range_totals::RangeTotals;
use super::survey::Survey;
use super::tools::ToolTotals;

/// How many things were counted, and the sum of their durations.
#[derive(Clone, Copy, Debug, Default)]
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
    /// The current process's index in the report.
    process: usize,
    waits: Waits,
    pub flow: Flow,
    pub names: KernelNames,
    /// Each kernel's durations, by its index in `names`.
    pub kernels: Vec<Durations>,
    /// What each kernel is for, by its index in `names`.
    pub roles: Vec<Role>,
    /// For each API function's name, the index of its durations in `apis`.
    pub api_names: BTreeMap<String, usize>,
    pub apis: Vec<Durations>,
    /// The durations and the total bytes of the memory copies in each direction.
    pub copies: BTreeMap<Direction, (Durations, u64)>,
    pub ranges: RangeTotals,
    pub tools: ToolTotals,
    pub serialized: u64,
    pub untimed: u64,
    pub suspect_times: u64,
    pub suspect_copies: u64,
}

impl Totals {
    /// Reads what must be known before the records of a trace are added. `process` is the index of
    /// its process in the report.
    pub fn survey(&mut self, trace: &Trace, process: usize) {
        let Survey {
            waits,
            marks,
            has_started_ranges,
            ..
        } = Survey::read(trace, process, &mut self.ranges.families);
        (self.process, self.waits) = (process, waits);
        self.flow.marks = marks.finish(&self.ranges.families);
        self.ranges.started.begin_process(has_started_ranges);
    }

    /// Passes a dispatch that has times to the window, on the host's clock. `lane` is the index of
    /// its agent, and `name` that of its kernel's name.
    #[inline]
    fn follow(&mut self, d: &Dispatch, run: &KernelRun, lane: usize, name: usize) {
        for new in &self.names.all()[self.roles.len()..] {
            self.roles
                .push(Role::of(new.symbol.as_ref().unwrap_or(&new.shown)));
        }
        let offset_ns = self.current.agents[lane].clock_offset_ns;
        let on_host = |ns: u64| ns.saturating_sub_signed(offset_ns);
        let along = |n: usize| match d.workgroup[n] {
            0 | 1 => u64::from(d.grid[n]),
            size => d.grid[n].div_ceil(size.into()).into(),
        };
        let workgroups = (along(0) * along(1)).saturating_mul(along(2));
        let run = Run {
            submit: d.submit_ns,
            start: on_host(d.start_ns),
            end: on_host(d.end_ns.max(d.start_ns)),
            wait: run.wait().map(on_host),
            kernel: name as u32,
            grid: self.flow.grids.find(name, d.grid, workgroups),
            thread: d.thread,
            stack: d.stack,
            workgroups: workgroups.try_into().unwrap_or(u16::MAX),
            role: self.roles[name],
            throttled: run.was_throttled(),
            ..Run::default()
        };
        self.flow.add(lane, run);
    }

    fn add_range(&mut self, range: &model::Range) {
        let (name, label) = self.ranges.add(range);
        self.flow.host.range(range, name, label);
        self.flow.relieve_host();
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
        self.ranges.next_process(&definitions.stacks);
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
        let nodes = agents.iter().map(|agent| agent.node);
        self.flow.begin(definitions, self.process, nodes);
    }

    #[inline]
    fn dispatch(&mut self, definitions: &Definitions, d: &Dispatch) {
        self.count_labels(d.flags);
        self.serialized += u64::from(d.flags.contains(Flags::SERIALIZED));
        let name = self.names.of(definitions, &self.ranges.names, d).index;
        self.tools.dispatch(d, name);
        if let Some(&place) = self.current.queues.get(&d.queue) {
            let agent = &mut self.current.agents[place];
            agent.dispatches += 1;
            if d.has_times() {
                let run = self.waits.run(d, agent.clock_offset_ns);
                agent.gaps.add(&run);
                self.follow(d, &run, place, name);
            }
        }
        if d.suspect() {
            self.suspect_times += 1;
            return;
        }
        self.untimed += u64::from(d.untimed());
        let ns = d.has_times().then(|| d.duration_ns());
        entry(&mut self.kernels, name).add_call(ns);
        let ns = ns.unwrap_or(0);
        self.ranges.launch(d, ns);
        self.current.kernel_ns = self.current.kernel_ns.saturating_add(ns);
    }

    fn barrier(&mut self, definitions: &Definitions, barrier: &Barrier) {
        self.count_labels(barrier.flags);
        self.tools.barrier(definitions, &mut self.names, barrier);
    }

    fn annotation(&mut self, definitions: &Definitions, annotation: &model::Annotation) {
        (self.tools).annotation(definitions, &mut self.names, annotation);
    }

    fn call(&mut self, definitions: &Definitions, call: &Call<'_>) {
        let known = self.current.apis.entry((call.domain, call.api));
        let index = *known.or_insert_with(|| {
            let (name, next) = (api_name(definitions, call), self.api_names.len());
            let index = *self.api_names.entry(name.to_owned()).or_insert(next);
            self.flow.host.learn_function(index, name);
            index
        });
        entry(&mut self.apis, index).add(call.end_ns.saturating_sub(call.start_ns));
        self.flow.host.call(call, index);
        self.flow.relieve_host();
    }

    fn copy(&mut self, definitions: &Definitions, copy: &model::MemoryCopy) {
        if copy.suspect {
            self.suspect_copies += 1;
        } else {
            let (durations, bytes) = self.copies.entry(copy.direction).or_default();
            durations.add(copy.end_ns.saturating_sub(copy.start_ns));
            *bytes = bytes.saturating_add(copy.bytes);
            self.flow.host.copy(definitions, copy);
            self.flow.relieve_host();
        }
    }

    fn memory(&mut self, _: &Definitions, event: &model::MemoryEvent) {
        self.current.memory.event(event);
        self.flow.host.memory(event);
        self.flow.relieve_host();
    }

    fn inventory(&mut self, _: &Definitions, line: &model::InventoryLine) {
        self.current.memory.inventory(line);
    }

    fn range_opened(&mut self, _: &Definitions, range: &model::Range) {
        self.add_range(range);
    }

    fn range(&mut self, _: &Definitions, range: &model::Range) {
        self.add_range(range);
    }
}
