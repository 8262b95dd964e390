//! Relates the processes of a job to each other: puts their hosts' clocks on one time line, and
//! recognises when they used the same physical CPU or GPU.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use aqltap_trace::model::{Agent, Process};
use aqltap_trace::read::Trace;

/// Returns a key for the machine that a process ran on. It is the boot id if there is one, because
/// containers on one machine have different host names but share its clock and hardware.
pub fn machine(process: &Process) -> &str {
    match process.boot_id.as_str() {
        "" => &process.host,
        boot => boot,
    }
}

/// Converts the times of all hosts to the clock of the host that booted first. Each host's clock
/// counts from its own boot, so the hosts are lined up by their wall clocks.
pub struct Clocks {
    shifts: HashMap<String, u64>,
    first_start_ns: u64,
    /// When the common clock stood at 0, in nanoseconds since 1970.
    pub zero_unix_ns: u64,
}

impl Clocks {
    /// Lines up the hosts of these traces.
    pub fn new(traces: &[Trace]) -> Self {
        let mut shifts = HashMap::new();
        for process in traces.iter().map(Trace::process) {
            // Each host's boot time is taken from just one of its processes. All processes of a
            // host are then shifted alike, and their records keep their exact order.
            let booted = process.start_unix_ns.saturating_sub(process.start_ns);
            shifts.entry(machine(process).to_owned()).or_insert(booted);
        }
        let earliest = shifts.values().copied().min().unwrap_or(0);
        shifts.values_mut().for_each(|booted| *booted -= earliest);
        let start = |process: &Process| process.start_ns.saturating_add(shifts[machine(process)]);
        let first_start_ns = traces.iter().map(|trace| start(trace.process())).min();
        let (mut first_start_ns, mut zero_unix_ns) = (first_start_ns.unwrap_or(0), earliest);
        // A window leaves the clock as it is, even if it leaves out the processes that set it.
        for (process, placed) in traces
            .iter()
            .filter_map(|it| Some((it.process(), it.placement?)))
        {
            shifts.insert(machine(process).to_owned(), placed.shift_ns);
            first_start_ns = placed.first_start_ns;
            zero_unix_ns = process.unix_ns(0).saturating_sub(placed.shift_ns);
        }
        Self {
            shifts,
            first_start_ns,
            zero_unix_ns,
        }
    }

    /// The nanoseconds to add to a process's times to put them on the common clock. It is 0 when
    /// there is only one host.
    pub fn shift(&self, process: &Process) -> u64 {
        self.shifts.get(machine(process)).copied().unwrap_or(0)
    }

    /// Converts one of a process's times to the time since the first trace began.
    pub fn since_start(&self, process: &Process, ns: u64) -> u64 {
        (ns.saturating_add(self.shift(process))).saturating_sub(self.first_start_ns)
    }

    /// When the earliest of the traces began, on the common clock.
    pub fn first_start_ns(&self) -> u64 {
        self.first_start_ns
    }
}

/// A CPU or GPU, however many processes used it and whatever they called it.
#[derive(Clone, Debug, Default)]
pub struct Device {
    /// An id that no other device has. It is the agent's logical node, unless another device
    /// already has that number.
    pub id: u32,
    /// The name of the host that the device is in.
    pub host: String,
    /// The device's description, from the first trace that mentions it.
    pub agent: Agent,
}

#[derive(Hash, PartialEq, Eq)]
enum Identity {
    Cpu {
        node: u32,
    },
    /// A GPU is recognised by its PCI address and UUID, because containers give it different node
    /// numbers. The partitions of one card share those, and the driver's `gpu_id` tells them apart.
    Gpu {
        pci: (u32, u32),
        uuid: String,
        gpu_id: Option<u64>,
    },
}

/// The physical devices of all the traces that have been read so far.
#[derive(Default)]
pub struct Devices {
    all: Vec<Device>,
    known: HashMap<(String, Identity), usize>,
    ids: BTreeSet<u32>,
}

impl Devices {
    /// Returns the index in [`Devices::all`] of the device that one of a process's agents is, and
    /// adds the device if it is new.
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

    /// All the devices, in the order in which they were first found.
    pub fn all(&self) -> &[Device] {
        &self.all
    }

    /// Names each GPU by the index that the programs knew it by. If processes saw different GPUs of
    /// a host under one index, that host's are numbered in the driver's order instead.
    pub fn labels(&self) -> Vec<String> {
        let devices = self.all();
        let mut hosts = BTreeMap::<&str, Vec<usize>>::new();
        for (place, device) in devices.iter().enumerate() {
            hosts.entry(&device.host).or_default().push(place);
        }
        let mut labels = vec![String::new(); devices.len()];
        let several = hosts.len() > 1;
        for (host, mut places) in hosts {
            let index = |place: &usize| devices[*place].agent.gpu_index;
            places.sort_by_key(index);
            let is_clear = places
                .windows(2)
                .all(|two| index(&two[0]) != index(&two[1]));
            places.sort_by_key(|&place| devices[place].agent.node);
            for (n, place) in (0..).zip(&places) {
                let n = index(place).filter(|_| is_clear).unwrap_or(n);
                labels[*place] = match several {
                    true => format!("GPU {n} on {host}"),
                    false => format!("GPU {n}"),
                };
            }
        }
        labels
    }
}

/// Names a process in a few words, as in `rank 3 (pid 812 on node7)`.
pub fn describe(rank: Option<u32>, pid: u32, host: &str) -> String {
    match rank {
        Some(rank) => format!("rank {rank} (pid {pid} on {host})"),
        None => format!("pid {pid} on {host}"),
    }
}

/// Names a process briefly enough for a column of a table: `rank 3`, or `pid 812` if it has no
/// rank.
pub fn rank_or_pid(rank: Option<u32>, pid: u32) -> String {
    rank.map_or(format!("pid {pid}"), |rank| format!("rank {rank}"))
}
