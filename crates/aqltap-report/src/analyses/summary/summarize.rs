//! Has the records of each trace added up, and turns those totals into the rows of a [`Report`].

use std::cmp::Reverse;
use std::collections::BTreeMap;

use aqltap_trace::model::{self, ClockOffset, Note};
use aqltap_trace::read::{Trace, TraceSet};
use rustc_hash::FxHashMap;

use super::{Copies, Extreme, Gpu, GpuUse, Kernel, Range, Rank, Report, Timed, process};
use crate::gather::durations::Durations;
use crate::gather::idle::{KernelId, Waits};
use crate::gather::machines::Devices;
use crate::gather::names::{KernelNames, Naming, direction_name, entry, unknown_kernel};
use crate::gather::shared_gpu::{self, ProcessOnGpu};
use crate::gather::totals::{AgentUse, Sum, Totals};
use crate::idle::Idle;
use crate::memory::MemoryAnalysis;

/// Summarises traces. One that cannot be read is named in the report, and the rest still count.
pub fn summarize(set: &TraceSet, naming: Naming) -> Report {
    let mut all = Summarizer::default();
    all.totals.names = KernelNames::new(naming);
    all.report.unreadable = set.unreadable.iter().map(ToString::to_string).collect();
    for (index, trace) in set.traces.iter().enumerate() {
        all.totals.waits = Waits::read(trace, all.report.processes.len());
        match trace.read(&mut all.totals) {
            Ok(summary) => all.end_process(trace, &summary),
            Err(error) => all.report.unreadable.push(error.to_string()),
        }
        let (process, next) = (trace.process(), set.traces.get(index + 1));
        if process.rank.is_none() || next.is_none_or(|next| next.process().rank != process.rank) {
            all.end_rank(process);
        }
    }
    all.finish()
}

/// The ranks on which one kernel was slowest and fastest, among those that have been read so far.
#[derive(Default)]
struct AcrossRanks {
    /// The kernel's count and total time when the current rank began. The current rank's share is
    /// the difference from its totals now.
    before_rank: Sum,
    ranks: u32,
    slowest: Option<Extreme>,
    fastest: Option<Extreme>,
}

#[derive(Default)]
struct Summarizer<'a> {
    report: Report,
    totals: Totals,
    /// How each kernel compares between ranks, by its index among the names in `totals`.
    across_ranks: Vec<AcrossRanks>,
    devices: Devices,
    memory: MemoryAnalysis<'a>,
    /// For each device, the processes that ran kernels on it.
    users: Vec<Vec<ProcessOnGpu<'a>>>,
    /// What all processes together found of each device's clock, by the device's index.
    clocks: FxHashMap<usize, ClockOffset>,
    /// For each process, a map from its kernel ids to the indices of the kernels' names.
    kernel_names: Vec<FxHashMap<u32, usize>>,
    loaded: bool,
    saw_queue: bool,
    /// Some process was told not to trace kernels, so a report without any needs no explanation.
    kernel_tracing_off: bool,
}

impl<'a> Summarizer<'a> {
    fn end_process(&mut self, trace: &'a Trace, summary: &model::Summary) {
        let definitions = &summary.definitions;
        for open in &summary.in_flight.ranges {
            self.totals.count_range(open, summary.as_of_ns);
        }
        let current = std::mem::take(&mut self.totals.current);
        let mut process = process::describe(trace, summary, &mut self.totals.names);
        process.kernel_ns = current.kernel_ns;
        let place = |&id: &u32| (id, self.totals.names.of_kernel(definitions, id).index);
        let places = definitions.kernels.keys().map(place).collect();
        self.kernel_names.push(places);
        for AgentUse {
            node,
            dispatches,
            gaps,
            ..
        } in current.agents
        {
            let Some(agent) = definitions.agents.get(&node) else {
                continue;
            };
            let gpu = self.devices.find(trace.process(), agent);
            let idle = gaps.finish();
            let (index, busy_ns) = (agent.gpu_index, idle.busy_ns());
            process.gpus.push(GpuUse {
                gpu,
                index,
                dispatches,
                busy_ns,
            });
            entry(&mut self.report.gpus, gpu).dispatches += dispatches;
            if let Some(&found) = definitions.clocks.get(&node) {
                let known = self.clocks.entry(gpu).or_insert(found);
                *known = known.and(found);
            }
            let users = entry(&mut self.users, gpu);
            if busy_ns > 0 {
                users.push(ProcessOnGpu {
                    trace,
                    node,
                    process: self.report.processes.len(),
                    idle,
                });
            }
        }
        let place = (trace, self.report.processes.len());
        (self.memory).add(place, summary, current.memory, &mut self.devices);
        for (n, label) in &definitions.labels {
            let touched = current.labels.get(*n as usize).unwrap_or(&0);
            *self.report.labels.entry(label.clone()).or_default() += touched;
        }
        self.loaded |= !definitions.agents.is_empty();
        self.saw_queue |= !definitions.queues.is_empty();
        self.kernel_tracing_off |= definitions.notes.contains(&Note::KernelTracingOff);
        self.report.ledger += summary.ledger;
        self.report.modelled_times |= definitions.process.modelled_times;
        self.report.processes.push(process);
    }

    /// Called after the last process of a rank has been read. Compares each kernel's mean time on
    /// that rank with its slowest and fastest on the earlier ranks.
    fn end_rank(&mut self, process: &model::Process) {
        self.across_ranks
            .resize_with(self.totals.kernels.len(), Default::default);
        for (kernel, durations) in self.across_ranks.iter_mut().zip(&self.totals.kernels) {
            let (count, ns) = (durations.count(), durations.total());
            let before = std::mem::replace(&mut kernel.before_rank, Sum { count, ns });
            if count == before.count {
                continue;
            }
            let here = Extreme {
                rank: process.rank,
                pid: process.pid,
                calls: count - before.count,
                mean_ns: (ns - before.ns) as f64 / (count - before.count) as f64,
            };
            kernel.ranks += 1;
            if kernel
                .slowest
                .is_none_or(|other| here.mean_ns > other.mean_ns)
            {
                kernel.slowest = Some(here);
            }
            if kernel
                .fastest
                .is_none_or(|other| here.mean_ns < other.mean_ns)
            {
                kernel.fastest = Some(here);
            }
        }
    }

    fn finish(mut self) -> Report {
        let mut report = std::mem::take(&mut self.report);
        report.kernels = self.kernel_rows();
        report.ranges = self.range_rows();
        report.ranks = rank_rows(&report);
        report.serialized = self.totals.serialized;
        report.untimed = self.totals.untimed;
        report.suspect_times = self.totals.suspect_times;
        report.suspect_copies = self.totals.suspect_copies;
        if !self.kernel_tracing_off {
            report.empty_because = process::why_empty(&report, self.loaded, self.saw_queue);
        }

        let whole = total(&self.totals.apis);
        let api = |(name, &index): (&String, _)| Timed::new(name, &self.totals.apis[index], whole);
        report.apis = self.totals.api_names.iter().map(api).collect();
        report.apis.sort_by_key(|api| Reverse(api.total_ns));

        let whole = total(self.totals.copies.values().map(|(durations, _)| durations));
        for (&direction, (durations, bytes)) in &self.totals.copies {
            let timed = Timed::new(direction_name(direction), durations, whole);
            report.copies.push(Copies {
                timed,
                bytes: *bytes,
            });
        }
        report
            .copies
            .sort_by_key(|copies| Reverse(copies.timed.total_ns));

        let name = |id: KernelId| match self.kernel_names[id.process as usize].get(&id.kernel) {
            Some(&place) => self.totals.names.all()[place].shown.clone(),
            None => unknown_kernel(id.kernel),
        };
        report.host_memory = std::mem::take(&mut self.memory.hosts);
        report.unknown_gpu_memory = std::mem::take(&mut self.memory.unknown_gpu);
        // A GPU may have had only its memory used.
        (report.gpus).resize_with(self.devices.all().len(), Gpu::default);
        self.users.resize_with(report.gpus.len(), Vec::new);
        let used = self.devices.all().iter().zip(&mut self.users);
        for (index, (gpu, (device, users))) in report.gpus.iter_mut().zip(used).enumerate() {
            let clock = self.clocks.get(&index).copied();
            let idle = shared_gpu::idle_time(users);
            let (busy_ns, span_ns) = (idle.busy_ns(), idle.span().end - idle.span().start);
            *gpu = Gpu {
                host: device.host.clone(),
                node: device.agent.node,
                pci: device.agent.pci_address(),
                uuid: device.agent.uuid.clone(),
                name: device.agent.name.clone(),
                product: device.agent.product.clone(),
                dispatches: gpu.dispatches,
                busy_ns,
                span_ns,
                busy_percent: 100.0 * (busy_ns as f64 / span_ns.max(1) as f64),
                idle: Idle::new(&idle, name),
                memory: self.memory.of_gpu(index),
                clock_offset_ns: clock.map_or(0, ClockOffset::estimate_ns),
                clock_offset_range_ns: clock.map(ClockOffset::range_ns),
            };
        }
        report
    }

    fn kernel_rows(&self) -> Vec<Kernel> {
        let whole = total(&self.totals.kernels);
        let mut rows: Vec<_> = (self.totals.names.all().iter().zip(&self.totals.kernels))
            .zip(&self.across_ranks)
            .filter(|((_, durations), _)| durations.calls() > 0)
            .map(|((name, durations), kernel)| Kernel {
                timed: Timed::new(&name.shown, durations, whole),
                mangled_name: name.symbol.clone(),
                slowest: kernel.slowest.filter(|_| kernel.ranks > 1),
                fastest: kernel.fastest.filter(|_| kernel.ranks > 1),
            })
            .collect();
        rows.sort_by_key(|kernel| Reverse(kernel.timed.total_ns));
        rows
    }

    fn range_rows(&self) -> Vec<Range> {
        let mut sums = vec![[Sum::default(); 2]; self.totals.ranges.names().len()];
        for ([host, _], sum) in sums.iter_mut().zip(&self.totals.on_host) {
            *host = *sum;
        }
        for (path, sum) in self.totals.on_gpu.iter().enumerate() {
            for name in self.totals.ranges.enclosing(path) {
                sums[name][1].add(sum.count, sum.ns);
            }
        }
        let mut rows: Vec<_> = (self.totals.ranges.names().iter().zip(sums))
            .filter(|(_, [host, gpu])| host.count + gpu.count > 0)
            .map(|(name, [host, gpu])| Range {
                name: name.to_string(),
                calls: host.count,
                host_ns: host.ns,
                dispatches: gpu.count,
                gpu_ns: gpu.ns,
            })
            .collect();
        rows.sort_by_key(|range| Reverse((range.gpu_ns, range.host_ns)));
        rows
    }
}

fn total<'a>(rows: impl IntoIterator<Item = &'a Durations>) -> f64 {
    rows.into_iter().map(|row| row.total() as f64).sum()
}

fn rank_rows(report: &Report) -> Vec<Rank> {
    let mut ranks = BTreeMap::<u32, Rank>::new();
    for process in &report.processes {
        if let Some(rank) = process.rank {
            let row = ranks.entry(rank).or_default();
            row.rank = rank;
            row.processes += 1;
            row.dispatches = row.dispatches.saturating_add(process.ledger.recorded);
            row.kernel_ns = row.kernel_ns.saturating_add(process.kernel_ns);
        }
    }
    ranks.into_values().collect()
}
