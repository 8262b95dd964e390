//! Adds up what one process did within a frame of `aqltap top`, and finds what its queues are at.

use aqltap_trace::model::{Barrier, Definitions, Dispatch, Packet, Summary};
use aqltap_trace::read::{Visitor, Wants};
use aqltap_trace::totals::Totals;
use rustc_hash::{FxHashMap, FxHashSet};

use super::history::by_queue;
use super::machines::rank_or_pid;
use super::names::KernelNames;

/// The most kernels of one process on one GPU whose start and end are kept in one frame. The
/// durations of any further ones are simply added to the busy time, as if they overlapped nothing.
const MAX_INTERVALS: usize = 1 << 20;

#[derive(Debug)]
pub struct QueueRow {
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
pub struct KernelRow {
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

/// Adds up the records that one process has made since the previous frame.
pub struct FrameRecords<'a> {
    pub since: u64,
    pub until: u64,
    pub last_ends: &'a mut FxHashMap<u32, u64>,
    /// What the process did on each GPU, by the GPU's logical node.
    pub gpus: FxHashMap<u32, GpuActivity>,
    pub kernels: FxHashMap<u32, KernelRow>,
    /// This is the first poll of the process's trace, which skips the existing records because they
    /// do not belong to this frame.
    pub first: bool,
    /// The queues that have finished an untimed dispatch, whose record does not say when.
    pub with_untimed: FxHashSet<u32>,
}

/// What one process did on one GPU within a frame.
#[derive(Default)]
pub struct GpuActivity {
    pub dispatches: u64,
    pub depth: u64,
    pub intervals: Vec<(u64, u64)>,
    /// The summed durations of the kernels for which `intervals` had no room; see
    /// [`MAX_INTERVALS`].
    pub busy_ns: u64,
}

impl FrameRecords<'_> {
    pub fn ended(&mut self, queue: u32, end: u64) {
        let last = self.last_ends.entry(queue).or_default();
        *last = end.max(*last);
    }

    /// Whether some queue's oldest packet was submitted before `ns`, and we have not seen that
    /// queue finish any packet.
    pub fn has_stood_since(&self, ns: u64, summary: &Summary) -> bool {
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
    pub fn take_from_totals(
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
    pub fn add_unfinished(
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
