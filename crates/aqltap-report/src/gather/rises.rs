//! Follows processes as they come and go, and gathers by how much their totals have risen.
//!
//! Only rises are handed on, so that a sum of them never falls, whatever becomes of a trace.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use aqltap_trace::model::{Definitions, Ending, InventoryLine, MemoryEvent, Summary, ToolUse};
use aqltap_trace::read::{Error, Follower, Trace, Visitor, Wants};
use aqltap_trace::totals::{KernelTotals, Totals};

use super::history::by_queue;

/// A kernel's mangled name, and how a tool ran it.
pub type Kernel = (String, Option<ToolUse>);

/// A GPU, by what every process knows it by, whichever GPUs that process sees.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gpu {
    pub host: String,
    pub pci_address: String,
}

/// One of the numbers that are counted for each GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GpuCount {
    /// The dispatches in the bucket of durations that has this index.
    Bucket(usize),
    KernelNs,
    BusyNs,
    IdleNs(&'static str),
}

/// Some dispatches, and their GPU time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    pub calls: u64,
    pub ns: u64,
}

impl Work {
    pub fn add(&mut self, more: Self) {
        add(&mut self.calls, more.calls);
        add(&mut self.ns, more.ns);
    }

    fn rise_to(&mut self, now: &KernelTotals) -> Self {
        Self {
            calls: rise(&mut self.calls, now.calls),
            ns: rise(&mut self.ns, now.total_ns),
        }
    }
}

/// One GPU's counts, and what its living processes have on it now.
#[derive(Clone, Debug, Default)]
pub struct GpuUse {
    pub counts: BTreeMap<GpuCount, u64>,
    pub memory_bytes: u64,
    /// How long ago the oldest unfinished packet was submitted, or 0.
    pub oldest_ns: u64,
}

/// Something, and when it first appeared, in nanoseconds since 1970.
pub type Dated<T> = (u64, T);

/// What all processes have added since the previous look.
#[derive(Default)]
pub struct Rises {
    pub kernels: HashMap<Kernel, Dated<Work>>,
    /// The kernels whose names a trace has not kept.
    pub other_kernels: Work,
    /// `None` stands for the GPUs that a trace does not describe.
    pub gpus: HashMap<Option<Gpu>, Dated<GpuUse>>,
    /// By the kind of record.
    pub lost: BTreeMap<&'static str, u64>,
    pub living: u64,
    pub errors: Vec<Error>,
}

pub fn add(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}

/// Raises `counted` to `now`, and returns by how much.
fn rise(counted: &mut u64, now: u64) -> u64 {
    let more = now.saturating_sub(*counted);
    *counted += more;
    more
}

/// The earliest date, and the value, of an entry that is made if need be.
fn dated<K, T: Default>(entry: Entry<'_, K, Dated<T>>, unix_ns: u64) -> &mut T {
    let (first, value) = entry.or_insert_with(|| (unix_ns, T::default()));
    *first = unix_ns.min(*first);
    value
}

/// A process's host, id and start, which stay the same when its trace is renamed or copied.
type Identity = (String, u32, u64);

/// The processes whose traces have been seen. Only the living ones have a file open.
#[derive(Default)]
pub struct Processes(HashMap<Identity, Known>);

struct Known {
    path: PathBuf,
    state: State,
}

enum State {
    /// It is read at each look, even if its trace has been removed.
    Living(Box<(Follower, Counted)>),
    /// It may have ended, or its trace could not be read. It is read again when the file no longer
    /// has this date.
    Silent(Option<SystemTime>, Box<Counted>),
    Ended,
}

/// How much of one process's totals has been handed on, and the memory that it holds.
#[derive(Default)]
struct Counted {
    kernels: HashMap<Kernel, Work>,
    other_kernels: Work,
    gpus: BTreeMap<(u32, GpuCount), u64>,
    lost: BTreeMap<&'static str, u64>,
    memory: Held,
}

/// For each agent, the number of the latest change to the bytes that are held, and those bytes.
#[derive(Default)]
struct Held(BTreeMap<u32, (u64, u64)>);

impl Processes {
    /// Reads what is new in `traces`, which are all that there are now.
    pub fn look(&mut self, traces: &[Trace]) -> Rises {
        let (mut rises, mut listed) = (Rises::default(), HashSet::new());
        for trace in traces {
            let process = trace.process();
            let identity = (process.host.clone(), process.pid, process.start_unix_ns);
            let known = self.0.entry(identity.clone()).or_insert_with(|| Known {
                path: PathBuf::new(),
                state: State::Silent(None, Box::default()),
            });
            trace.path().clone_into(&mut known.path);
            known.update(Some(trace), &mut rises);
            listed.insert(identity);
        }
        self.0.retain(|identity, known| {
            listed.contains(identity) || {
                known.update(None, &mut rises);
                // A trace that was missed only for a moment must not count again.
                let is_gone = known.path.try_exists().is_ok_and(|is_there| !is_there);
                matches!(known.state, State::Living(_)) || !is_gone
            }
        });
        rises
    }
}

fn date(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|file| file.modified()).ok()
}

impl Known {
    fn update(&mut self, trace: Option<&Trace>, rises: &mut Rises) {
        if matches!(self.state, State::Ended) {
            return;
        }
        let written = date(&self.path);
        let mut living = match (std::mem::replace(&mut self.state, State::Ended), trace) {
            (State::Living(living), _) => living,
            (State::Silent(since, counted), Some(trace)) if since.is_none() || since != written => {
                match trace.follow() {
                    Ok(mut follower) => {
                        follower.look_up_symbols(false);
                        Box::new((follower, *counted))
                    }
                    Err(error) => {
                        rises.errors.push(error);
                        self.state = State::Silent(None, counted);
                        return;
                    }
                }
            }
            (unchanged, _) => {
                self.state = unchanged;
                return;
            }
        };
        let (follower, counted) = &mut *living;
        let polled = follower.poll_totals(&mut counted.memory);
        let polled = polled.map(|(totals, summary)| {
            counted.hand_on(totals, summary, rises);
            summary.ending
        });
        let has_surely_ended = |trace: &Trace| matches!(trace.has_ended(), Ok(Some(true)));
        self.state = match polled {
            Ok(Ending::Running) => State::Living(living),
            // A process on another host is taken for dead when it falls silent, and may come back.
            Ok(Ending::CutShort) if !trace.is_some_and(has_surely_ended) => {
                State::Silent(written, Box::new(living.1))
            }
            Ok(_) => State::Ended,
            Err(error) => {
                rises.errors.push(error);
                State::Silent(None, Box::new(living.1))
            }
        };
    }
}

impl Rises {
    /// The use of the GPU that a process knows by this logical node.
    fn gpu(&mut self, definitions: &Definitions, node: u32) -> &mut GpuUse {
        let process = &definitions.process;
        let gpu = definitions.agents.get(&node).map(|agent| Gpu {
            host: process.host.clone(),
            pci_address: agent.pci_address(),
        });
        dated(self.gpus.entry(gpu), process.start_unix_ns)
    }

    fn add_unfinished(&mut self, summary: &Summary) {
        let definitions = &summary.definitions;
        for oldest in by_queue(summary).map(|packets| &packets[0]) {
            let queue = oldest.place().0;
            // The packets that a destroyed queue left behind never finish, and hold nothing up.
            if !definitions.destroyed_queues.contains_key(&queue) {
                let node = definitions.queues.get(&queue).map(|queue| queue.agent);
                let gpu = self.gpu(definitions, node.unwrap_or(u32::MAX));
                let age_ns = summary.as_of_ns.saturating_sub(oldest.submit_ns());
                gpu.oldest_ns = gpu.oldest_ns.max(age_ns);
            }
        }
    }
}

impl Counted {
    fn hand_on(&mut self, totals: &Totals, summary: &Summary, rises: &mut Rises) {
        let definitions = &summary.definitions;
        let mut first = 0u64;
        for kernel in &totals.kernels {
            // A kernel is listed once it has finished, and must not get ahead of those before it.
            first = (definitions.process.unix_ns(kernel.first_ns)).max(first.saturating_add(1));
            let key = || (kernel.name.clone(), kernel.tool_use.clone());
            let more = self.kernels.entry(key()).or_default().rise_to(kernel);
            if more != Work::default() {
                dated(rises.kernels.entry(key()), first).add(more);
            }
        }
        (rises.other_kernels).add(self.other_kernels.rise_to(&totals.other));

        for (&node, gpu) in &totals.gpus {
            let buckets = gpu.durations.iter().enumerate();
            let buckets = buckets.map(|(index, &calls)| (GpuCount::Bucket(index), calls));
            let idle = (gpu.idle_ns()).map(|(cause, ns)| (GpuCount::IdleNs(cause), ns));
            let times = [
                (GpuCount::KernelNs, gpu.total_ns),
                (GpuCount::BusyNs, gpu.busy_ns()),
            ];
            let sums = &mut rises.gpu(definitions, node).counts;
            for (count, now) in buckets.chain(idle).chain(times) {
                let more = rise(self.gpus.entry((node, count)).or_default(), now);
                add(sums.entry(count).or_default(), more);
            }
        }

        let dispatches = [("dispatches", summary.ledger.really_lost())];
        for (kind, now) in dispatches.into_iter().chain(summary.losses.by_kind()) {
            let more = rise(self.lost.entry(kind).or_default(), now);
            add(rises.lost.entry(kind).or_default(), more);
        }

        let is_living = summary.ending == Ending::Running;
        // Unused GPUs are listed too, so that a GPU's date does not depend on when it is first used.
        for (&node, agent) in &definitions.agents {
            if agent.gpu_index.is_some() {
                let held = self.memory.0.get(&node).filter(|_| is_living);
                let gpu = rises.gpu(definitions, node);
                add(&mut gpu.memory_bytes, held.map_or(0, |&(_, bytes)| bytes));
            }
        }
        if is_living {
            rises.living += 1;
            rises.add_unfinished(summary);
        }
    }
}

impl Held {
    fn change(&mut self, agent: u32, number: u64, bytes: u64) {
        let latest = self.0.entry(agent).or_default();
        *latest = (number, bytes).max(*latest);
    }
}

impl Visitor for Held {
    fn wants(&self) -> Wants {
        Wants::MEMORY
    }

    fn memory(&mut self, _: &Definitions, event: &MemoryEvent) {
        if let Some(agent) = event.buffer.agent {
            self.change(agent, event.number, event.held);
        }
    }

    fn inventory(&mut self, _: &Definitions, line: &InventoryLine) {
        self.change(line.agent, line.number, line.held);
    }
}
