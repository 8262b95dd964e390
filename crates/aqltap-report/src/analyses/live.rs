//! Works out what running processes have done since the previous frame of `aqltap top`.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use aqltap_trace::model::{Barrier, Definitions, Dispatch, Ending, Packet, Summary};
use aqltap_trace::read::{Error, Follower, Trace, Visitor, Wants};
use aqltap_trace::totals::Totals;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::gather::history::{History, by_queue};
use crate::gather::machines::{Devices, rank_or_pid};
use crate::gather::names::{KernelNames, Naming, entry};

/// The most kernels of one process on one GPU whose start and end are kept in one frame. The
/// durations of any further ones are simply added to the busy time, as if they overlapped nothing.
const MAX_INTERVALS: usize = 1 << 20;

/// The state of all running processes, and their work since the frame before.
#[derive(Debug, Default)]
pub struct Frame {
    pub(crate) running: u64,
    pub(crate) paused: u64,
    pub(crate) ended: u64,
    pub(crate) lost: u64,
    pub(crate) modelled: bool,
    pub(crate) gpus: BTreeMap<(String, u32, usize), GpuRow>,
    /// The name of each device.
    pub(crate) labels: Vec<String>,
    /// The queues that have packets in flight, with the one that has waited longest first.
    pub(crate) queues: Vec<QueueRow>,
    /// The kernels that ran during the frame, with the one that took the most time first.
    pub(crate) kernels: Vec<KernelRow>,
    pub(crate) errors: Vec<String>,
}

#[derive(Debug, Default)]
pub(crate) struct GpuRow {
    pub name: String,
    /// How many dispatches a second finished on the GPU during the frame.
    pub rate: f64,
    pub depth: u64,
    pub frame_ns: u64,
    pub intervals: Vec<(u64, u64)>,
    pub busy_ns: u64,
}

#[derive(Debug)]
pub(crate) struct QueueRow {
    pub process: String,
    pub queue: u32,
    /// The index of the queue's GPU among the devices.
    pub gpu: Option<usize>,
    pub depth: u64,
    /// For how long the queue's oldest unfinished packet has been at the head of the queue.
    pub age_ns: u64,
    pub now: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct KernelRow {
    pub name: String,
    pub rate: f64,
    /// For how long the kernel ran within the frame, including dispatches that have not finished.
    pub ns: u64,
    /// How many of the kernel's dispatches finished during the frame.
    pub calls: u64,
    /// How many of those were timed. `finished_ns` is the sum of their whole durations, including
    /// any part before the frame.
    pub timed_calls: u64,
    pub finished_ns: u64,
}

/// Follows the traces of running processes, and makes a [`Frame`] of their recent work on request.
/// The processes do nothing for it, and never wait for it.
pub struct Monitor {
    running: HashMap<PathBuf, Followed>,
    ended: HashSet<PathBuf>,
    names: KernelNames,
    devices: Devices,
}

struct Followed {
    follower: Follower,
    /// When the process's trace was last polled, on the process's clock.
    as_of: u64,
    /// When each queue last finished a packet.
    last_ends: FxHashMap<u32, u64>,
    /// The first poll of a trace skips the records that are already there, and this is the time of
    /// that poll. It is reset to 0 once those records have had to be read after all.
    skipped_until: u64,
    /// Under a size limit, the totals at the last poll, and how many dispatches had been overwritten
    /// unread by then.
    totals: Totals,
    overwritten: u64,
}

/// Adds up the records that one process has made since the previous frame.
struct FrameRecords<'a> {
    since: u64,
    until: u64,
    last_ends: &'a mut FxHashMap<u32, u64>,
    /// What the process did on each GPU, by the GPU's logical node.
    gpus: FxHashMap<u32, GpuActivity>,
    kernels: FxHashMap<u32, KernelRow>,
    /// This is the first poll of the process's trace, which skips the existing records because they
    /// do not belong to this frame.
    first: bool,
    /// The queues that have finished an untimed dispatch, whose record does not say when.
    with_untimed: FxHashSet<u32>,
}

/// What one process did on one GPU within a frame.
#[derive(Default)]
struct GpuActivity {
    dispatches: u64,
    depth: u64,
    intervals: Vec<(u64, u64)>,
    /// The summed durations of the kernels for which `intervals` had no room; see
    /// [`MAX_INTERVALS`].
    busy_ns: u64,
}

impl Monitor {
    /// Returns a monitor that follows no process yet.
    pub fn new(naming: Naming) -> Self {
        Self {
            running: HashMap::new(),
            ended: HashSet::new(),
            names: KernelNames::new(naming),
            devices: Devices::default(),
        }
    }

    /// Polls the traces, and returns what happened since the previous call. For a trace that is new
    /// to the monitor, work is counted from now on.
    pub fn frame(&mut self, traces: &[Trace]) -> Frame {
        let (mut frame, mut kernels) = (Frame::default(), Vec::new());
        for trace in traces {
            if let Err(error) = self.add_process(trace, &mut frame, &mut kernels) {
                frame.errors.push(error.to_string());
            }
        }
        // A process whose trace is gone is not asked after again.
        let present = HashSet::<_>::from_iter(traces.iter().map(Trace::path));
        self.running.retain(|path, _| present.contains(&**path));
        self.ended.retain(|path| present.contains(&**path));
        for gpu in frame.gpus.values_mut() {
            gpu.busy_ns = gpu.busy_ns.min(gpu.frame_ns);
            // Kernels that overlap are counted once.
            gpu.intervals.sort_unstable();
            let mut counted_until = 0;
            for (start, end) in std::mem::take(&mut gpu.intervals) {
                let more = end.saturating_sub(start.max(counted_until));
                gpu.busy_ns = gpu.busy_ns.saturating_add(more).min(gpu.frame_ns);
                counted_until = counted_until.max(end);
            }
        }
        for (row, name) in kernels.into_iter().zip(self.names.all()) {
            if row.ns > 0 || row.calls > 0 {
                let name = name.shown.clone();
                frame.kernels.push(KernelRow { name, ..row });
            }
        }
        frame.labels = self.devices.labels();
        frame.kernels.sort_by_key(|kernel| Reverse(kernel.ns));
        frame.queues.sort_by_key(|queue| Reverse(queue.age_ns));
        frame
    }

    fn add_process(
        &mut self,
        trace: &Trace,
        frame: &mut Frame,
        kernels: &mut Vec<KernelRow>,
    ) -> Result<(), Error> {
        if self.ended.contains(trace.path()) {
            frame.ended += 1;
            return Ok(());
        }
        // A window is one frame, from its start.
        let window = trace.window();
        let first = window.is_none() && !self.running.contains_key(trace.path());
        let followed = match self.running.entry(trace.path().into()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let mut follower = trace.follow()?;
                follower.look_up_symbols(false);
                new.insert(Followed {
                    follower,
                    as_of: window.map_or(0, |it| trace.process().start_ns.max(*it.start())),
                    last_ends: FxHashMap::default(),
                    skipped_until: 0,
                    totals: Totals::default(),
                    overwritten: 0,
                })
            }
        };
        let mut records = FrameRecords {
            since: followed.as_of,
            until: window.map_or(u64::MAX, |it| *it.end()),
            last_ends: &mut followed.last_ends,
            gpus: FxHashMap::default(),
            kernels: FxHashMap::default(),
            first,
            with_untimed: FxHashSet::default(),
        };
        let (totals, summary) = match trace.max_size().filter(|_| window.is_none()) {
            Some(_) => followed
                .follower
                .poll_totals(&mut records)
                .map(|it| (Some(it.0), it.1))?,
            None => (None, followed.follower.poll(&mut records)?),
        };
        let is_running = summary.ending == Ending::Running
            || window.is_some() && summary.ending == Ending::Snapshot;
        frame.ended += u64::from(!is_running);
        if !is_running && window.is_none() {
            self.running.remove(trace.path());
            self.ended.insert(trace.path().into());
            return Ok(());
        }
        for queue in std::mem::take(&mut records.with_untimed) {
            records.ended(queue, summary.last_untimed_end_ns);
        }
        if first {
            records.since = summary.as_of_ns;
            followed.skipped_until = summary.as_of_ns;
        } else if records.has_stood_since(followed.skipped_until, summary) {
            // A queue has finished nothing since we began to follow it, so only the skipped records
            // can say for how long it has been stuck. Reading them takes long, which is why it is
            // left until now.
            let mut history = History::default();
            history.read(trace)?;
            for (queue, end) in history.queues {
                records.ended(queue, end);
            }
            followed.skipped_until = 0;
        }
        let (definitions, process) = (&summary.definitions, trace.process());
        self.names.next_process();
        let mut by_name = Vec::new();
        if let Some(totals) = totals {
            let overwritten =
                std::mem::replace(&mut followed.overwritten, summary.ledger.overwritten);
            if !first && followed.overwritten > overwritten {
                by_name = records.take_from_totals(&followed.totals, totals, &mut self.names);
            }
            followed.totals.clone_from(totals);
        }
        let earlier = frame.queues.len();
        records.add_unfinished(summary, &mut self.names, &mut frame.queues);
        for row in &mut frame.queues[earlier..] {
            let agent = summary.definitions.agent_of_queue(row.queue);
            row.gpu = agent.map(|agent| self.devices.find(&summary.definitions.process, agent));
        }

        let frame_ns = (summary.as_of_ns.min(records.until)).saturating_sub(records.since);
        let per_second = if frame_ns > 0 {
            1e9 / frame_ns as f64
        } else {
            0.0
        };
        for queue in definitions.queues.values() {
            records.gpus.entry(queue.agent).or_default();
        }
        for (node, used) in records.gpus {
            let Some(agent) = definitions.agents.get(&node) else {
                continue;
            };
            let device = self.devices.find(process, agent);
            let key = (process.host.clone(), agent.node, device);
            let gpu = frame.gpus.entry(key).or_default();
            gpu.name.clone_from(&agent.name);
            gpu.rate += used.dispatches as f64 * per_second;
            gpu.depth = gpu.depth.saturating_add(used.depth);
            gpu.frame_ns = gpu.frame_ns.max(frame_ns);
            gpu.busy_ns = gpu.busy_ns.saturating_add(used.busy_ns);
            gpu.intervals.extend(used.intervals);
        }
        let by_id = records.kernels.into_iter();
        by_name.extend(by_id.map(|(id, used)| (self.names.of_kernel(definitions, id).index, used)));
        for (name, used) in by_name {
            let row = entry(kernels, name);
            row.rate += used.calls as f64 * per_second;
            row.calls += used.calls;
            row.timed_calls += used.timed_calls;
            row.ns = row.ns.saturating_add(used.ns);
            row.finished_ns = row.finished_ns.saturating_add(used.finished_ns);
        }
        frame.running += u64::from(is_running);
        frame.paused += u64::from(!summary.capturing);
        frame.lost = frame.lost.saturating_add(summary.ledger.really_lost());
        frame.modelled |= process.modelled_times;
        followed.as_of = summary.as_of_ns;
        Ok(())
    }
}

impl FrameRecords<'_> {
    fn ended(&mut self, queue: u32, end: u64) {
        let last = self.last_ends.entry(queue).or_default();
        *last = end.max(*last);
    }

    /// Whether some queue's oldest packet was submitted before `ns`, and we have not seen that
    /// queue finish any packet.
    fn has_stood_since(&self, ns: u64, summary: &Summary) -> bool {
        let mut oldest = by_queue(summary).map(|packets| &packets[0]);
        oldest.any(|p| p.submit_ns() < ns && !self.last_ends.contains_key(&p.place().0))
    }

    fn gpu(&mut self, definitions: &Definitions, queue: u32) -> Option<&mut GpuActivity> {
        let agent = definitions.queues.get(&queue)?.agent;
        Some(self.gpus.entry(agent).or_default())
    }

    /// Counts the part of a kernel's time from `start` to `end` that lies within this frame.
    fn ran(&mut self, definitions: &Definitions, d: &Dispatch, start: u64, end: u64) {
        let (start, end) = (start.max(self.since), end.min(self.until));
        let ns = end.saturating_sub(start);
        let kernel = self.kernels.entry(d.kernel).or_default();
        kernel.ns = kernel.ns.saturating_add(ns);
        match self.gpu(definitions, d.queue) {
            Some(gpu) if gpu.intervals.len() < MAX_INTERVALS => gpu.intervals.push((start, end)),
            Some(gpu) => gpu.busy_ns = gpu.busy_ns.saturating_add(ns),
            None => {}
        }
    }

    /// Replaces what the records gave by the rise in the totals, for a frame in which some records
    /// were overwritten unread. Returns each kernel's row, with the index of its name.
    fn take_from_totals(
        &mut self,
        before: &Totals,
        now: &Totals,
        names: &mut KernelNames,
    ) -> Vec<(usize, KernelRow)> {
        self.kernels.clear();
        self.gpus.clear();
        for (node, gpu) in &now.gpus {
            let (calls, busy_ns) =
                (before.gpus.get(node)).map_or((0, 0), |it| (it.calls, it.busy_ns()));
            let used = self.gpus.entry(*node).or_default();
            used.dispatches = gpu.calls.saturating_sub(calls);
            used.busy_ns = gpu.busy_ns().saturating_sub(busy_ns);
        }
        let new = Default::default();
        let pairs = now
            .kernels
            .iter()
            .zip(before.kernels.iter().chain(std::iter::repeat(&new)));
        let pairs = pairs.chain([(&now.other, &before.other)]);
        let rows = pairs
            .filter(|(now, before)| now.calls > before.calls)
            .map(|(now, before)| {
                let (calls, ns) = (
                    now.calls - before.calls,
                    now.total_ns.saturating_sub(before.total_ns),
                );
                let row = KernelRow {
                    ns,
                    calls,
                    timed_calls: calls
                        .saturating_sub(now.without_times.saturating_sub(before.without_times)),
                    finished_ns: ns,
                    ..KernelRow::default()
                };
                (names.of_totals(now), row)
            });
        rows.collect()
    }

    /// Adds a row for each queue that has packets in flight. The GPU reports nothing until a kernel
    /// ends, so a kernel at the head of its queue is assumed to be running.
    fn add_unfinished(
        &mut self,
        summary: &Summary,
        names: &mut KernelNames,
        rows: &mut Vec<QueueRow>,
    ) {
        let (definitions, now) = (&summary.definitions, summary.as_of_ns.min(self.until));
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
            // On the first poll we do not know when the previous packet finished, so we assume that
            // it has only just done so rather than overstate the wait.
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
                gpu: None,
                depth,
                age_ns: now.saturating_sub(start),
                now: doing,
            });
        }
    }
}

impl Visitor for FrameRecords<'_> {
    fn wants(&self) -> Wants {
        match self.first {
            true => Wants::empty(),
            false => Wants::DISPATCHES | Wants::BARRIERS,
        }
    }

    fn dispatch(&mut self, definitions: &Definitions, d: &Dispatch) {
        if let Some(gpu) = self.gpu(definitions, d.queue) {
            gpu.dispatches += 1;
        }
        if d.untimed() {
            self.with_untimed.insert(d.queue);
            self.kernels.entry(d.kernel).or_default().calls += 1;
        } else if d.has_times() {
            let offset_ns = definitions.clock_offset_of_queue_ns(d.queue);
            let [start, end] = [d.start_ns, d.end_ns].map(|ns| ns.saturating_sub_signed(offset_ns));
            self.ended(d.queue, end);
            self.ran(definitions, d, start, end);
            let kernel = self.kernels.entry(d.kernel).or_default();
            kernel.calls += 1;
            kernel.timed_calls += 1;
            kernel.finished_ns = kernel.finished_ns.saturating_add(d.duration_ns());
        }
    }

    fn barrier(&mut self, definitions: &Definitions, barrier: &Barrier) {
        if barrier.has_times() {
            let offset_ns = definitions.clock_offset_of_queue_ns(barrier.queue);
            self.ended(
                barrier.queue,
                barrier.end_ns.saturating_sub_signed(offset_ns),
            );
        }
    }
}
