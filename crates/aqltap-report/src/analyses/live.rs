//! Works out what running processes have done since the previous frame of `aqltap top`.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use aqltap_trace::model::Ending;
use aqltap_trace::read::{Error, Follower, Trace};
use aqltap_trace::totals::Totals;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::gather::frame::{FrameRecords, KernelRow, QueueRow};
use crate::gather::history::History;
use crate::gather::machines::Devices;
use crate::gather::names::{KernelNames, Naming, entry};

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
