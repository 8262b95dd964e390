//! What processes have in common: their hosts' clocks, and the physical agents.

use std::collections::{BTreeSet, HashMap};

use aqltap_trace::model::{Agent, Process};
use aqltap_trace::read::Trace;

/// Processes with the same one share a clock and hardware, whatever their containers are called.
fn machine(process: &Process) -> &str {
    match process.boot_id.as_str() {
        "" => &process.host,
        boot => boot,
    }
}

/// Puts all hosts on the clock of the one that has been up longest, by their wall clocks.
pub struct Clocks {
    shifts: HashMap<String, u64>,
    origin: u64,
}

impl Clocks {
    /// Lines up the hosts of these traces.
    pub fn new(traces: &[Trace]) -> Self {
        let mut shifts = HashMap::new();
        for process in traces.iter().map(Trace::process) {
            // One anchor for each host, so that its own processes keep their exact order.
            let booted = process.start_unix_ns.saturating_sub(process.start_ns);
            shifts.entry(machine(process).to_owned()).or_insert(booted);
        }
        let earliest = shifts.values().copied().min().unwrap_or(0);
        shifts.values_mut().for_each(|booted| *booted -= earliest);
        let start = |process: &Process| process.start_ns.saturating_add(shifts[machine(process)]);
        let origin = traces.iter().map(|trace| start(trace.process())).min();
        let origin = origin.unwrap_or(0);
        Self { shifts, origin }
    }

    /// What to add to a process's times. It is 0 when there is only one host.
    pub fn shift(&self, process: &Process) -> u64 {
        self.shifts.get(machine(process)).copied().unwrap_or(0)
    }

    /// When the first trace began.
    pub fn origin(&self) -> u64 {
        self.origin
    }
}

/// A CPU or GPU, however many processes used it and whatever they called it.
#[derive(Clone, Debug, Default)]
pub struct Device {
    /// Unique among devices. It is the logical node, unless another device has taken that.
    pub id: u32,
    /// The name of its host.
    pub host: String,
    /// As the first process to name it saw it.
    pub agent: Agent,
}

#[derive(Hash, PartialEq, Eq)]
enum Identity {
    Cpu {
        node: u32,
    },
    /// Containers renumber nodes. The driver's `gpu_id` tells one card's partitions apart.
    Gpu {
        pci: (u32, u32),
        uuid: String,
        gpu_id: Option<u64>,
    },
}

/// Every device met so far.
#[derive(Default)]
pub struct Devices {
    all: Vec<Device>,
    known: HashMap<(String, Identity), usize>,
    ids: BTreeSet<u32>,
}

impl Devices {
    /// The index in [`Devices::all`] of one of a process's agents.
    pub fn find(&mut self, process: &Process, agent: &Agent) -> usize {
        let identity = match agent.gpu_index {
            None => Identity::Cpu { node: agent.node },
            Some(_) => Identity::Gpu {
                pci: (agent.pci_domain, agent.pci_bdf),
                uuid: agent.uuid.clone(),
                gpu_id: agent.property("gpu_id").or(Some(agent.node.into())),
            },
        };
        let key = (machine(process).to_owned(), identity);
        *self.known.entry(key).or_insert_with(|| {
            let mut id = agent.logical_node;
            if self.ids.contains(&id) {
                id = self.ids.last().map_or(0, |last| last.wrapping_add(1));
            }
            self.ids.insert(id);
            self.all.push(Device {
                id,
                host: process.host.clone(),
                agent: agent.clone(),
            });
            self.all.len() - 1
        })
    }

    /// All of them, in the order met.
    pub fn all(&self) -> &[Device] {
        &self.all
    }
}

/// A process in a few words: `rank 3 (pid 812 on node7)`.
pub fn describe(rank: Option<u32>, pid: u32, host: &str) -> String {
    match rank {
        Some(rank) => format!("rank {rank} (pid {pid} on {host})"),
        None => format!("pid {pid} on {host}"),
    }
}

/// A process in a column of a table: `rank 3`, or else `pid 812`.
pub fn rank_or_pid(rank: Option<u32>, pid: u32) -> String {
    rank.map_or(format!("pid {pid}"), |rank| format!("rank {rank}"))
}
