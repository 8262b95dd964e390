//! How much of a GPU's or a CPU's memory was held at the most, who held it, and which allocations
//! failed.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use aqltap_trace::model::{self, Amount, Definitions, Ending, Holder, MemoryAction};
use aqltap_trace::names::decode;
use aqltap_trace::read::Trace;
use serde::Serialize;

use crate::gather::machines::Devices;
use crate::gather::memory::{AgentMemory, ProcessMemory, replay};
use crate::gather::names::entry;

/// How many holders a failure lists.
const HOLDERS_OF_A_FAILURE: usize = 20;

/// The use of one GPU's or CPU's memory.
#[derive(Debug, Default, Serialize)]
pub struct Memory {
    /// The most bytes that were held at once, by all processes together.
    pub peak_bytes: u64,
    /// The true peak may be higher, because records are missing.
    pub peak_is_lower_bound: bool,
    /// When the peak was first reached, if that is known.
    pub peak_ns: Option<u64>,
    /// Who held the memory then, largest first. It sums to the peak.
    pub at_peak: Vec<Holding>,
    /// How many allocations were recorded.
    pub allocations: u64,
    /// How many allocations failed.
    pub failure_count: u64,
    /// The last 100 of each process's failures, oldest first.
    pub failures: Vec<Failure>,
}

/// The memory that one process allocated in one range and from one caller.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Holding {
    /// The buffers' sizes, each rounded up to its pool's granule.
    pub bytes: u64,
    /// How many buffers there are.
    pub buffers: u64,
    /// The innermost range.
    pub range: Option<String>,
    /// The caller, if stacks were recorded.
    pub caller: Option<String>,
    /// The process's place in the report's list.
    pub process: usize,
    /// The trace does not say who held these bytes, or in how many buffers.
    pub unknown: bool,
}

/// An allocation that failed.
#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    /// The size that was asked for.
    pub bytes: u64,
    /// When it failed.
    pub at_ns: u64,
    /// A memory limit or a tool refused it, and the runtime was not asked.
    pub refused: bool,
    /// The innermost range.
    pub range: Option<String>,
    /// The caller, if stacks were recorded.
    pub caller: Option<String>,
    /// The process's place in the report's list.
    pub process: usize,
    /// What that process held then.
    pub held_bytes: u64,
    /// What the other traced processes held then. It is worked out only for a GPU's last failure.
    pub held_by_others_bytes: Option<u64>,
    /// The 20 largest holders of those bytes.
    pub holders: Vec<Holding>,
}

/// One process's use of one CPU's memory: what it allocated through the runtime, and what it pinned.
#[derive(Debug, Serialize)]
pub struct HostMemory {
    /// The process's place in the report's list.
    pub process: usize,
    /// The driver's node id of the CPU.
    pub node: u32,
    /// Its use.
    #[serde(flatten)]
    pub memory: Memory,
}

/// One process's use of a GPU's memory.
struct User<'a> {
    source: (&'a Trace, u32),
    process: usize,
    end_ns: u64,
    /// Whether the trace has every change of the process's total.
    is_complete: bool,
    alone: Memory,
}

impl User<'_> {
    fn start_ns(&self) -> u64 {
        self.source.0.process().start_ns
    }

    fn holdings_at(&self, at_ns: u64) -> Option<Vec<Holding>> {
        if !(self.start_ns()..=self.end_ns).contains(&at_ns) {
            return Some(Vec::new());
        }
        let (account, definitions) = replay(self.source, at_ns, |_, _| {})?;
        let namer = Namer(&definitions, self.process);
        Some(namer.holdings(account.holders(), account.held()))
    }
}

/// Takes in one process after another.
#[derive(Default)]
pub(crate) struct MemoryAnalysis<'a> {
    /// The users of each GPU, by its index among the devices.
    gpus: Vec<Vec<User<'a>>>,
    pub hosts: Vec<HostMemory>,
    /// Only the failures on GPUs that are not known.
    pub unknown_gpu: Memory,
}

impl<'a> MemoryAnalysis<'a> {
    /// Adds the process that has the place `process` in the report's list.
    pub(crate) fn add(
        &mut self,
        (trace, process): (&'a Trace, usize),
        summary: &model::Summary,
        mut gathered: ProcessMemory,
        devices: &mut Devices,
    ) {
        let namer = Namer(&summary.definitions, process);
        if let Some(unknown) = gathered.0.get(&None) {
            let Memory {
                failure_count,
                failures,
                ..
            } = namer.memory(unknown, Default::default());
            self.unknown_gpu.failure_count += failure_count;
            self.unknown_gpu.failures.extend(failures);
        }
        for (node, agent) in &summary.definitions.agents {
            let totals = summary.memory.get(node).copied().unwrap_or_default();
            let used = gathered.0.remove(&Some(*node)).unwrap_or_default();
            let memory = namer.memory(&used, totals);
            if memory.peak_bytes == 0 && memory.failure_count == 0 {
                continue;
            }
            if agent.gpu_index.is_none() {
                self.hosts.push(HostMemory {
                    process,
                    node: agent.node,
                    memory,
                });
                continue;
            }
            // An ordinary exit brings the records up to date, even if capture is off.
            let has_its_end = summary.capturing || summary.ending == Ending::Exited;
            entry(&mut self.gpus, devices.find(trace.process(), agent)).push(User {
                source: (trace, *node),
                process,
                end_ns: summary.as_of_ns.max(used.last_event_ns),
                is_complete: used.account.is_complete()
                    && memory.peak_ns.is_some() | (memory.peak_bytes == 0)
                    && summary.losses.memory == 0
                    && summary.overwritten.memory == 0
                    && has_its_end,
                alone: memory,
            });
        }
    }

    /// The use of the GPU with this index among the devices.
    pub(crate) fn of_gpu(&mut self, index: usize) -> Memory {
        let mut users = std::mem::take(entry(&mut self.gpus, index));
        users.sort_by_key(User::start_ns);
        let (mut all, mut end_ns, mut most_possible) = (Memory::default(), 0, 0);
        let overlaps_earlier = |earlier: &User<'_>, user: &User<'_>| {
            end_ns = earlier.end_ns.max(end_ns);
            user.start_ns() < end_ns
        };
        for together in users.chunk_by(overlaps_earlier) {
            let shared = shared_peak(together);
            let alone = together.iter().map(|user| &user.alone);
            if shared.is_none() {
                most_possible = most_possible.max(sum(alone.clone().map(|it| it.peak_bytes)));
            }
            for candidate in shared.iter().chain(alone) {
                if candidate.peak_bytes > all.peak_bytes {
                    (all.peak_bytes, all.peak_ns) = (candidate.peak_bytes, candidate.peak_ns);
                    all.at_peak = candidate.at_peak.clone();
                }
            }
        }
        all.peak_is_lower_bound = most_possible > all.peak_bytes
            || users.iter().any(|user| user.alone.peak_is_lower_bound);
        all.allocations = sum(users.iter().map(|user| user.alone.allocations));
        all.failure_count = sum(users.iter().map(|user| user.alone.failure_count));
        for user in &mut users {
            all.failures.append(&mut user.alone.failures);
        }
        all.failures.sort_by_key(|failure| failure.at_ns);
        if let Some(last) = all.failures.last_mut() {
            add_other_holders(last, &users);
        }
        all
    }
}

fn sum(numbers: impl Iterator<Item = u64>) -> u64 {
    numbers.fold(0, u64::saturating_add)
}

/// The peak of processes that used a GPU at the same time, which is neither the largest of their own
/// peaks nor the sum. Returns `None` if there is only one, or if records are missing.
fn shared_peak(users: &[User<'_>]) -> Option<Memory> {
    if users.len() < 2 || users.iter().any(|user| !user.is_complete) {
        return None;
    }
    // Each change is its time and its size. At equal times, frees sort first.
    let mut changes = Vec::<(u64, i64)>::new();
    for user in users {
        let mut last = 0;
        let mut change = |at_ns, held: u64| {
            changes.push((at_ns, held.wrapping_sub(last) as i64));
            last = held;
        };
        replay(user.source, user.end_ns, &mut change)?;
        change(user.end_ns.saturating_add(1), 0);
    }
    changes.sort_unstable();
    let (mut held, mut peak, mut peak_ns) = (0i128, 0, 0);
    for (at_ns, change) in changes {
        held += i128::from(change);
        if held > peak {
            (peak, peak_ns) = (held, at_ns);
        }
    }
    let holdings = users.iter().map(|user| user.holdings_at(peak_ns));
    let mut at_peak = holdings.collect::<Option<Vec<_>>>()?.concat();
    at_peak.sort_by_key(|holding| Reverse(holding.bytes));
    Some(Memory {
        peak_bytes: sum(at_peak.iter().map(|holding| holding.bytes)),
        peak_ns: Some(peak_ns),
        at_peak,
        ..Memory::default()
    })
}

/// Adds to a failure what the GPU's other users held, if all their records are there.
fn add_other_holders(failure: &mut Failure, users: &[User<'_>]) {
    let was_there = |user: &&User<'_>| {
        user.process != failure.process && (user.start_ns()..=user.end_ns).contains(&failure.at_ns)
    };
    let holdings = |user: &User<'_>| user.is_complete.then(|| user.holdings_at(failure.at_ns))?;
    let others: Option<Vec<_>> = users.iter().filter(was_there).map(holdings).collect();
    if let Some(others) = others.map(|others| others.concat()) {
        failure.held_by_others_bytes = Some(sum(others.iter().map(|holding| holding.bytes)));
        failure.holders.extend(others);
        (failure.holders).sort_by_key(|holding| Reverse(holding.bytes));
        failure.holders.truncate(HOLDERS_OF_A_FAILURE);
    }
}

/// Names the holders of one process, from its definitions and its place in the report's list.
struct Namer<'a>(&'a Definitions, usize);

impl Namer<'_> {
    /// A holder's range and caller.
    fn names(&self, holder: &Holder) -> (Option<String>, Option<String>) {
        let range = (!holder.range.is_empty()).then(|| decode(&holder.range).into_owned());
        let caller = self.0.stacks.caller(holder.stack);
        (range, caller.map(|caller| caller.to_string()))
    }

    /// Divides `total` bytes among the ranges and callers of their known holders, largest first.
    fn holdings<'h>(
        &self,
        holders: impl Iterator<Item = (&'h Holder, Amount)>,
        total: u64,
    ) -> Vec<Holding> {
        let (mut groups, mut left) = (BTreeMap::<_, Amount>::new(), total);
        for (holder, amount) in holders {
            let (group, bytes) = (groups.entry(self.names(holder)), amount.bytes.min(left));
            let group = group.or_default();
            group.bytes += bytes;
            group.buffers = group.buffers.saturating_add(amount.buffers);
            left -= bytes;
        }
        let process = self.1;
        let known = groups.into_iter().map(|((range, caller), has)| Holding {
            bytes: has.bytes,
            buffers: has.buffers,
            range,
            caller,
            process,
            unknown: false,
        });
        let unknown = (left > 0).then(|| Holding {
            bytes: left,
            process,
            unknown: true,
            ..Holding::default()
        });
        let mut all = Vec::from_iter(known.chain(unknown));
        all.sort_by_key(|holding| Reverse(holding.bytes));
        all
    }

    fn memory(&self, used: &AgentMemory, totals: model::MemoryTotals) -> Memory {
        let account = &used.account;
        let peak_bytes = totals.peak.max(account.peak());
        let saw_peak = account.peak() == peak_bytes && peak_bytes > 0;
        let failures = used.failures.iter().map(|(event, holders)| {
            let (range, caller) = self.names(&event.holder());
            let mut holders = self.holdings(holders.iter().map(|it| (&it.0, it.1)), event.held);
            holders.truncate(HOLDERS_OF_A_FAILURE);
            Failure {
                bytes: event.buffer.bytes,
                at_ns: event.at_ns(),
                refused: event.action == MemoryAction::Refused,
                range,
                caller,
                process: self.1,
                held_bytes: event.held,
                held_by_others_bytes: None,
                holders,
            }
        });
        Memory {
            peak_bytes,
            peak_is_lower_bound: totals.peak == 0 && peak_bytes > 0 && !account.is_complete(),
            peak_ns: saw_peak.then_some(account.peak_ns()),
            at_peak: self.holdings(account.holders_at_peak().filter(|_| saw_peak), peak_bytes),
            allocations: used.allocations,
            failure_count: totals.failures.max(used.failure_count),
            failures: failures.collect(),
        }
    }
}
