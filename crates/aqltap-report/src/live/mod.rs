//! What running processes did since the last look, for `aqltap top`.

mod show;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use aqltap_trace::model::Flags;
use aqltap_trace::model::{Barrier, Definitions, Dispatch, Ending, Packet, Summary};
use aqltap_trace::read::{Follower, Trace, Visitor, Wants};
use rustc_hash::FxHashMap;

use crate::busy::Busy;
use crate::explain::history::{History, by_queue};
use crate::machines::{Devices, rank_or_pid};
use crate::names::{Names, Naming, entry};

pub use show::Line;

/// Past this many kernels on one GPU between two looks, further ones are taken not to overlap.
const MAX_INTERVALS: usize = 1 << 20;

/// The state of all running processes, and their work since the frame before.
#[derive(Debug, Default)]
pub struct Frame {
    running: u64,
    paused: u64,
    ended: u64,
    lost: u64,
    modelled: bool,
    gpus: BTreeMap<(String, u32, usize), GpuRow>,
    /// The longest waiting first.
    queues: Vec<QueueRow>,
    /// By time, largest first.
    kernels: Vec<KernelRow>,
    errors: Vec<String>,
}

#[derive(Debug, Default)]
struct GpuRow {
    name: String,
    /// In dispatches a second.
    rate: f64,
    depth: u64,
    window_ns: u64,
    intervals: Vec<(u64, u64)>,
    busy_ns: u64,
}

#[derive(Debug)]
struct QueueRow {
    process: String,
    queue: u32,
    node: Option<u32>,
    depth: u64,
    /// For how long its oldest packet has been first in line.
    age_ns: u64,
    now: String,
}

#[derive(Clone, Debug, Default)]
struct KernelRow {
    name: String,
    rate: f64,
    /// Its time within the frame, unfinished calls included.
    ns: u64,
    /// The calls that finished, and their whole time.
    calls: u64,
    finished_ns: u64,
}

/// Follows every process that it is shown. They do nothing for it, and never wait for it.
pub struct Monitor {
    /// `None` once the process has ended.
    processes: HashMap<PathBuf, Option<Followed>>,
    names: Names,
    devices: Devices,
}

struct Followed {
    follower: Follower,
    /// The time of the last look.
    as_of: u64,
    /// When each queue last finished a packet.
    last_ends: FxHashMap<u32, u64>,
    /// The records before this time have not been read.
    skipped_until: u64,
}

/// One process's records of one frame.
struct Window<'a> {
    since: u64,
    last_ends: &'a mut FxHashMap<u32, u64>,
    /// By logical node.
    gpus: FxHashMap<u32, GpuUse>,
    kernels: FxHashMap<u32, KernelRow>,
    /// It is the first look, which starts at the trace's beginning.
    first: bool,
}

/// What one process did on one GPU within a frame.
#[derive(Default)]
struct GpuUse {
    dispatches: u64,
    depth: u64,
    intervals: Vec<(u64, u64)>,
    /// The time of the kernels past [`MAX_INTERVALS`].
    busy_ns: u64,
}

impl Monitor {
    /// It follows no process yet.
    pub fn new(naming: Naming) -> Self {
        Self {
            processes: HashMap::new(),
            names: Names::new(naming),
            devices: Devices::default(),
        }
    }

    /// Looks at the traces. One that it has not seen before counts from now on.
    pub fn frame(&mut self, traces: &[Trace]) -> Frame {
        let (mut frame, mut kernels) = (Frame::default(), Vec::new());
        for trace in traces {
            if let Err(error) = self.look(trace, &mut frame, &mut kernels) {
                frame.errors.push(error.to_string());
            }
        }
        for gpu in frame.gpus.values_mut() {
            let (mut busy, mut intervals) = (Busy::default(), std::mem::take(&mut gpu.intervals));
            intervals.sort();
            (intervals.iter()).for_each(|&(start, end)| busy.add(start, end));
            gpu.busy_ns = gpu.busy_ns.saturating_add(busy.total()).min(gpu.window_ns);
        }
        for (row, name) in kernels.into_iter().zip(self.names.all()) {
            if row.ns > 0 || row.calls > 0 {
                let name = name.shown.clone();
                frame.kernels.push(KernelRow { name, ..row });
            }
        }
        frame.kernels.sort_by_key(|kernel| Reverse(kernel.ns));
        frame.queues.sort_by_key(|queue| Reverse(queue.age_ns));
        frame
    }

    fn look(
        &mut self,
        trace: &Trace,
        frame: &mut Frame,
        kernels: &mut Vec<KernelRow>,
    ) -> Result<(), aqltap_trace::read::Error> {
        let first = !self.processes.contains_key(trace.path());
        if first {
            let followed = Followed {
                follower: trace.follow()?,
                as_of: 0,
                last_ends: FxHashMap::default(),
                skipped_until: 0,
            };
            self.processes.insert(trace.path().into(), Some(followed));
        }
        let Some(Some(followed)) = self.processes.get_mut(trace.path()) else {
            frame.ended += 1;
            return Ok(());
        };
        let mut window = Window {
            since: followed.as_of,
            last_ends: &mut followed.last_ends,
            gpus: FxHashMap::default(),
            kernels: FxHashMap::default(),
            first,
        };
        let summary = followed.follower.poll(&mut window)?;
        if summary.ending != Ending::Running {
            frame.ended += 1;
            self.processes.insert(trace.path().into(), None);
            return Ok(());
        }
        if first {
            window.since = summary.as_of_ns;
            followed.skipped_until = summary.as_of_ns;
        } else if window.has_stood_since(followed.skipped_until, summary) {
            // A long trace takes long to read, so only a queue that stands still is worth it.
            let mut history = History::default();
            trace.read(&mut history)?;
            for (queue, end) in history.queues {
                window.ended(queue, end);
            }
            followed.skipped_until = 0;
        }
        let (definitions, process) = (&summary.definitions, trace.process());
        self.names.next_process();
        window.add_unfinished(summary, &mut self.names, &mut frame.queues);

        let window_ns = summary.as_of_ns.saturating_sub(window.since);
        let per_second = if window_ns > 0 {
            1e9 / window_ns as f64
        } else {
            0.0
        };
        for queue in definitions.queues.values() {
            window.gpus.entry(queue.agent).or_default();
        }
        for (node, used) in window.gpus {
            let Some(agent) = definitions.agents.get(&node) else {
                continue;
            };
            let device = self.devices.find(process, agent);
            let key = (process.host.clone(), agent.node, device);
            let gpu = frame.gpus.entry(key).or_default();
            gpu.name.clone_from(&agent.name);
            gpu.rate += used.dispatches as f64 * per_second;
            gpu.depth = gpu.depth.saturating_add(used.depth);
            gpu.window_ns = gpu.window_ns.max(window_ns);
            gpu.busy_ns = gpu.busy_ns.saturating_add(used.busy_ns);
            gpu.intervals.extend(used.intervals);
        }
        for (kernel, used) in window.kernels {
            let row = entry(kernels, self.names.of_kernel(definitions, kernel).index);
            row.rate += used.calls as f64 * per_second;
            row.calls += used.calls;
            row.ns = row.ns.saturating_add(used.ns);
            row.finished_ns = row.finished_ns.saturating_add(used.finished_ns);
        }
        frame.running += 1;
        frame.paused += u64::from(!summary.capturing);
        frame.lost = frame.lost.saturating_add(summary.ledger.lost);
        frame.modelled |= process.modelled_times;
        followed.as_of = summary.as_of_ns;
        Ok(())
    }
}

impl Window<'_> {
    fn ended(&mut self, queue: u32, end: u64) {
        let last = self.last_ends.entry(queue).or_default();
        *last = end.max(*last);
    }

    /// Whether some queue had work before `ns`, and has not been seen to finish any.
    fn has_stood_since(&self, ns: u64, summary: &Summary) -> bool {
        let mut oldest = by_queue(summary).map(|packets| &packets[0]);
        oldest.any(|p| p.submit_ns() < ns && !self.last_ends.contains_key(&p.place().0))
    }

    fn gpu(&mut self, definitions: &Definitions, queue: u32) -> Option<&mut GpuUse> {
        let agent = definitions.queues.get(&queue)?.agent;
        Some(self.gpus.entry(agent).or_default())
    }

    /// Counts the part of a kernel's time that lies in the window.
    fn ran(&mut self, definitions: &Definitions, d: &Dispatch, start: u64, end: u64) {
        let start = start.max(self.since);
        let ns = end.saturating_sub(start);
        let kernel = self.kernels.entry(d.kernel).or_default();
        kernel.ns = kernel.ns.saturating_add(ns);
        match self.gpu(definitions, d.queue) {
            Some(gpu) if gpu.intervals.len() < MAX_INTERVALS => gpu.intervals.push((start, end)),
            Some(gpu) => gpu.busy_ns = gpu.busy_ns.saturating_add(ns),
            None => {}
        }
    }

    /// Lists the queues, and takes a kernel that is first in its queue to be running.
    fn add_unfinished(&mut self, summary: &Summary, names: &mut Names, rows: &mut Vec<QueueRow>) {
        let (definitions, now) = (&summary.definitions, summary.as_of_ns);
        let process = &definitions.process;
        for (&queue, &depth) in &summary.in_flight.depths {
            if let Some(gpu) = self.gpu(definitions, queue) {
                gpu.depth = gpu.depth.saturating_add(depth);
            }
            let packets = &summary.in_flight.packets;
            let first = packets.get(packets.partition_point(|packet| packet.place().0 < queue));
            let Some(oldest) = first.filter(|packet| packet.place().0 == queue) else {
                continue;
            };
            // For all that the first look knows, the packet ahead has only just finished.
            let unknown = if self.first { now } else { 0 };
            let last_end = self.last_ends.get(&queue).copied().unwrap_or(unknown);
            let sent_ns = match oldest {
                Packet::Dispatch(d) => d.sent_ns(),
                Packet::Barrier(_) => None,
            };
            let start = sent_ns.unwrap_or(oldest.submit_ns()).max(last_end);
            let doing = match oldest {
                Packet::Dispatch(d) if sent_ns.is_none() => {
                    let name = &names.of_kernel(definitions, d.kernel).shown;
                    format!("(throttled) {name}")
                }
                Packet::Dispatch(d) => {
                    self.ran(definitions, d, start, now);
                    names.of_kernel(definitions, d.kernel).shown.clone()
                }
                Packet::Barrier(b) => match b.dependencies().next() {
                    Some(signal) => format!("(barrier, waiting for signal {signal:#x})"),
                    None => "(barrier)".into(),
                },
            };
            rows.push(QueueRow {
                process: rank_or_pid(process.rank, process.pid),
                queue,
                node: definitions.agent_of_queue(queue).map(|agent| agent.node),
                depth,
                age_ns: now.saturating_sub(start),
                now: doing,
            });
        }
    }
}

impl Visitor for Window<'_> {
    fn wants(&self) -> Wants {
        Wants {
            dispatches: !self.first,
            barriers: !self.first,
            calls: false,
        }
    }

    fn dispatch(&mut self, definitions: &Definitions, d: &Dispatch) {
        if let Some(gpu) = self.gpu(definitions, d.queue) {
            gpu.dispatches += 1;
        }
        if !d.suspect() {
            self.ended(d.queue, d.end_ns);
            self.ran(definitions, d, d.start_ns, d.end_ns);
            let kernel = self.kernels.entry(d.kernel).or_default();
            kernel.calls += 1;
            kernel.finished_ns = kernel.finished_ns.saturating_add(d.duration_ns());
        }
    }

    fn barrier(&mut self, _: &Definitions, barrier: &Barrier) {
        if !barrier.flags.intersects(Flags::SUSPECT) {
            self.ended(barrier.queue, barrier.end_ns);
        }
    }
}
