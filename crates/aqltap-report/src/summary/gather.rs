//! Reads the records and adds them up.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use aqltap_trace::model::Flags;
use aqltap_trace::model::{self, Barrier, Call, Definitions, Direction, Dispatch, Domain};
use aqltap_trace::read::{Trace, TraceSet, Visitor};
use rustc_hash::FxHashMap;

use super::shared_gpu::{self, Share};
use super::{Copies, Extreme, Gpu, GpuUse, Kernel, Range, Rank, Report, Timed, process};
use crate::busy::Busy;
use crate::durations::Durations;
use crate::idle::{Gaps, KernelId, Waits};
use crate::machines::Devices;
use crate::names::{Names, Naming, direction_name, entry};
use crate::ranges::Ranges;

/// Summarises traces. One that cannot be read is named in the report, and the rest still count.
pub fn summarize(set: &TraceSet, naming: Naming) -> Report {
    let mut all = Gatherer {
        names: Names::new(naming),
        ..Gatherer::default()
    };
    all.report.unreadable = set.unreadable.iter().map(ToString::to_string).collect();
    for (index, trace) in set.traces.iter().enumerate() {
        all.waits = Waits::read(trace, all.report.processes.len());
        match trace.read(&mut all) {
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

/// A count, and the sum of as many durations.
#[derive(Clone, Copy, Default)]
struct Sum {
    count: u64,
    ns: u64,
}

impl Sum {
    #[inline]
    fn add(&mut self, count: u64, ns: u64) {
        self.count += count;
        self.ns = self.ns.saturating_add(ns);
    }
}

#[derive(Default)]
struct KernelTotals {
    durations: Durations,
    /// What `durations` held when the current rank began.
    before_rank: Sum,
    ranks: u32,
    slowest: Option<Extreme>,
    fastest: Option<Extreme>,
}

/// What one process ran on one agent.
#[derive(Default)]
struct AgentUse {
    /// The agent's logical node.
    node: u32,
    dispatches: u64,
    busy: Busy,
    gaps: Gaps,
}

/// What is gathered afresh for each process.
#[derive(Default)]
struct Current {
    agents: Vec<AgentUse>,
    /// Places in `agents`, by queue.
    queues: FxHashMap<u32, usize>,
    apis: FxHashMap<(Domain, u32), usize>,
    labels: [u64; Flags::MOST_LABELS as usize],
    kernel_ns: u64,
}

#[derive(Default)]
struct Gatherer<'a> {
    report: Report,
    current: Current,
    waits: Waits,
    names: Names,
    kernels: Vec<KernelTotals>,
    api_names: BTreeMap<String, usize>,
    apis: Vec<Durations>,
    copies: BTreeMap<Direction, (Durations, u64)>,
    ranges: Ranges,
    /// Host time by range name, and GPU time by range path.
    on_host: Vec<Sum>,
    on_gpu: Vec<Sum>,
    devices: Devices,
    /// Who used each device.
    shares: Vec<Vec<Share<'a>>>,
    /// For each process, the places of its kernels among `names`.
    kernel_names: Vec<FxHashMap<u32, usize>>,
    loaded: bool,
    saw_queue: bool,
}

impl Gatherer<'_> {
    #[inline]
    fn count_labels(&mut self, flags: Flags) {
        for label in flags.labels() {
            self.current.labels[label as usize] += 1;
        }
    }
}

impl Visitor for Gatherer<'_> {
    fn begin(&mut self, definitions: &Definitions) {
        self.names.next_process();
        self.ranges.next_process();
        self.current = Current::default();
        let Current { agents, queues, .. } = &mut self.current;
        for queue in definitions.queues.values() {
            let known = agents.iter().position(|agent| agent.node == queue.agent);
            let place = known.unwrap_or_else(|| {
                agents.push(AgentUse {
                    node: queue.agent,
                    ..AgentUse::default()
                });
                agents.len() - 1
            });
            queues.insert(queue.id, place);
        }
    }

    #[inline]
    fn dispatch(&mut self, definitions: &Definitions, d: &Dispatch) {
        self.count_labels(d.flags);
        self.report.serialized += u64::from(d.flags.contains(Flags::SERIALIZED));
        if let Some(&place) = self.current.queues.get(&d.queue) {
            let agent = &mut self.current.agents[place];
            agent.dispatches += 1;
            if !d.suspect() {
                agent.busy.add(d.start_ns, d.end_ns);
                agent.gaps.add(&self.waits.run(d));
            }
        }
        if d.suspect() {
            self.report.suspect_times += 1;
            return;
        }
        let ns = d.duration_ns();
        let name = self.names.of(definitions, &self.ranges, d).index;
        entry(&mut self.kernels, name).durations.add(ns);
        entry(&mut self.on_gpu, self.ranges.path(d.range)).add(1, ns);
        self.current.kernel_ns = self.current.kernel_ns.saturating_add(ns);
    }

    fn barrier(&mut self, _: &Definitions, barrier: &Barrier) {
        self.count_labels(barrier.flags);
    }

    fn call(&mut self, definitions: &Definitions, call: &Call<'_>) {
        let known = self.current.apis.entry((call.domain, call.api));
        let index = *known.or_insert_with(|| {
            let name = definitions.api_name(call.domain, call.api);
            let name = name.unwrap_or("unknown function").to_owned();
            let next = self.api_names.len();
            *self.api_names.entry(name).or_insert(next)
        });
        entry(&mut self.apis, index).add(call.end_ns.saturating_sub(call.start_ns));
    }

    fn copy(&mut self, _: &Definitions, copy: &model::MemoryCopy) {
        if copy.suspect {
            self.report.suspect_copies += 1;
        } else {
            let (durations, bytes) = self.copies.entry(copy.direction).or_default();
            durations.add(copy.end_ns.saturating_sub(copy.start_ns));
            *bytes = bytes.saturating_add(copy.bytes);
        }
    }

    fn range_opened(&mut self, _: &Definitions, range: &model::Range) {
        self.ranges.open(range);
    }

    fn range(&mut self, _: &Definitions, range: &model::Range) {
        let name = self.ranges.intern(&range.text);
        entry(&mut self.on_host, name).add(1, range.end_ns.saturating_sub(range.start_ns));
    }
}

impl<'a> Gatherer<'a> {
    fn end_process(&mut self, trace: &'a Trace, summary: &model::Summary) {
        let definitions = &summary.definitions;
        for open in &summary.in_flight.ranges {
            let name = self.ranges.intern(&open.text);
            entry(&mut self.on_host, name).add(1, summary.as_of_ns.saturating_sub(open.start_ns));
        }
        let current = std::mem::take(&mut self.current);
        let mut process = process::describe(trace, summary, &mut self.names);
        process.kernel_ns = current.kernel_ns;
        let place = |&id: &u32| (id, self.names.of_kernel(definitions, id).index);
        let places = definitions.kernels.keys().map(place).collect();
        self.kernel_names.push(places);
        for AgentUse {
            node,
            dispatches,
            busy,
            gaps,
        } in current.agents
        {
            let Some(agent) = definitions.agents.get(&node) else {
                continue;
            };
            let gpu = self.devices.find(trace.process(), agent);
            let (index, busy_ns, span) = (agent.gpu_index, busy.total(), busy.span());
            process.gpus.push(GpuUse {
                gpu,
                index,
                dispatches,
                busy_ns,
            });
            entry(&mut self.report.gpus, gpu).dispatches += dispatches;
            let shares = entry(&mut self.shares, gpu);
            if busy_ns > 0 {
                shares.push(Share {
                    trace,
                    node,
                    busy_ns,
                    span,
                    process: self.report.processes.len(),
                    idle: gaps.finish(),
                });
            }
        }
        for (n, label) in &definitions.labels {
            let touched = current.labels.get(*n as usize).unwrap_or(&0);
            *self.report.labels.entry(label.clone()).or_default() += touched;
        }
        self.loaded |= !definitions.agents.is_empty();
        self.saw_queue |= !definitions.queues.is_empty();
        self.report.ledger += summary.ledger;
        self.report.modelled_times |= definitions.process.modelled_times;
        self.report.processes.push(process);
    }

    /// Compares the kernels of the rank that `process` is the last of with those of earlier ranks.
    fn end_rank(&mut self, process: &model::Process) {
        for kernel in &mut self.kernels {
            let (count, ns) = (kernel.durations.count(), kernel.durations.total());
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
        report.empty_because = process::why_empty(&report, self.loaded, self.saw_queue);

        let whole = total(&self.apis);
        let api = |(name, &index): (&String, _)| Timed::new(name, &self.apis[index], whole);
        report.apis = self.api_names.iter().map(api).collect();
        report.apis.sort_by_key(|api| Reverse(api.total_ns));

        let whole = total(self.copies.values().map(|(durations, _)| durations));
        for (&direction, (durations, bytes)) in &self.copies {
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
            Some(&place) => self.names.all()[place].shown.clone(),
            None => format!("unknown kernel {}", id.kernel),
        };
        let used = self.devices.all().iter().zip(&mut self.shares);
        for (gpu, (device, shares)) in report.gpus.iter_mut().zip(used) {
            let (busy_ns, span_ns, idle) = shared_gpu::busy_and_idle(shares);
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
                idle: idle.describe(name),
            };
        }
        report
    }

    fn kernel_rows(&self) -> Vec<Kernel> {
        let whole = total(self.kernels.iter().map(|kernel| &kernel.durations));
        let mut rows: Vec<_> = (self.names.all().iter().zip(&self.kernels))
            .filter(|(_, kernel)| kernel.durations.count() > 0)
            .map(|(name, kernel)| Kernel {
                timed: Timed::new(&name.shown, &kernel.durations, whole),
                mangled_name: name.symbol.clone(),
                slowest: kernel.slowest.filter(|_| kernel.ranks > 1),
                fastest: kernel.fastest.filter(|_| kernel.ranks > 1),
            })
            .collect();
        rows.sort_by_key(|kernel| Reverse(kernel.timed.total_ns));
        rows
    }

    fn range_rows(&self) -> Vec<Range> {
        let mut sums = vec![[Sum::default(); 2]; self.ranges.names().len()];
        for ([host, _], sum) in sums.iter_mut().zip(&self.on_host) {
            *host = *sum;
        }
        for (path, sum) in self.on_gpu.iter().enumerate() {
            for name in self.ranges.enclosing(path) {
                sums[name][1].add(sum.count, sum.ns);
            }
        }
        let mut rows: Vec<_> = (self.ranges.names().iter().zip(sums))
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
