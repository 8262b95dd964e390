//! Has the records of each trace added up, and turns those totals into the rows of a [`Report`].

use std::cmp::Reverse;

use aqltap_trace::model::{self, Note};
use aqltap_trace::read::{Trace, TraceSet};
use rustc_hash::FxHashMap;

use super::gpus::Gpus;
use super::{Copies, Extreme, Kernel, Report, Timed, process, rows, spans};
use crate::analyses::losses::Losses;
use crate::analyses::words::{ProcessWords, Words};
use crate::analyses::{findings, ranks, steps};
use crate::gather::durations::Durations;
use crate::gather::flow::{LaneTotals, Role};
use crate::gather::machines::Clocks;
use crate::gather::names::{KernelNames, Naming, direction_name};
use crate::gather::totals::{Sum, Totals};
use crate::memory::MemoryAnalysis;

/// Summarises traces. One that cannot be read is named in the report, and the rest still count.
pub fn summarize(set: &TraceSet, naming: Naming) -> Report {
    let mut all = Summarizer::default();
    all.totals.names = KernelNames::new(naming);
    all.totals.flow.processes = set.traces.len();
    all.report.unreadable = set.unreadable.iter().map(ToString::to_string).collect();
    let clocks = Clocks::new(&set.traces);
    for (index, trace) in set.traces.iter().enumerate() {
        all.totals.survey(trace, all.report.processes.len());
        match trace.read(&mut all.totals) {
            Ok(summary) => {
                spans::include(&mut all.report, &summary, &clocks);
                all.end_process(trace, &summary);
            }
            Err(error) => all.report.unreadable.push(error.to_string()),
        }
        let (process, next) = (trace.process(), set.traces.get(index + 1));
        if process.rank.is_none() || next.is_none_or(|next| next.process().rank != process.rank) {
            all.end_rank(process);
        }
    }
    all.report.since_start = spans::since_start(&all.report, &set.traces, naming);
    all.finish(clocks)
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
    gpus: Gpus<'a>,
    memory: MemoryAnalysis<'a>,
    /// Each process's work on each GPU on which it ran a kernel.
    lanes: Vec<LaneTotals>,
    /// What each process's numbers for kernels and stacks stand for.
    processes: Vec<ProcessWords<'a>>,
    loaded: bool,
    saw_queue: bool,
    /// Some process was told not to trace kernels, so a report without any needs no explanation.
    kernel_tracing_off: bool,
}

impl<'a> Summarizer<'a> {
    fn end_process(&mut self, trace: &'a Trace, summary: &model::Summary) {
        let definitions = &summary.definitions;
        for open in &summary.in_flight.ranges {
            self.totals.ranges.count(open, summary.as_of_ns);
        }
        self.totals.ranges.started.end_process();
        let current = std::mem::take(&mut self.totals.current);
        let mut process = process::describe(trace, summary, &mut self.totals.names);
        process.kernel_ns = current.kernel_ns;
        let place = |&id: &u32| (id, self.totals.names.of_kernel(definitions, id).index);
        let mut words = ProcessWords {
            trace,
            kernels: definitions.kernels.keys().map(place).collect(),
            callers: FxHashMap::default(),
        };
        for (used, lane) in current.agents.into_iter().zip(self.totals.flow.end()) {
            let Some(gpu) = self.gpus.add(trace, summary, lane.process, used) else {
                continue;
            };
            process.gpus.push(gpu);
            if lane.kernel_ns > 0 {
                words.learn_callers(definitions, &lane);
                self.lanes.push(lane);
            }
        }
        let place = (trace, self.report.processes.len());
        (self.memory).add(place, summary, current.memory, &mut self.gpus.devices);
        self.processes.push(words);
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

    fn finish(mut self, clocks: Clocks) -> Report {
        let mut report = std::mem::take(&mut self.report);
        let (names, kernels): (Vec<_>, _) = self.kernel_rows().into_iter().unzip();
        report.kernels = kernels;
        report.grids = rows::grids(&self.totals.flow.grids, &names);
        (report.ranges, report.range_groups) = rows::ranges(&self.totals.ranges);
        report.ranks = rows::ranks(&report);
        (report.tool_actions, report.annotations) = rows::tools(&self.totals);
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

        let idle = self.gpus.idle_time(&self.lanes, &mut self.totals);
        let words = Words::new(&self.totals, &self.processes, clocks);
        report.gpus = self.gpus.rows(&idle, &self.lanes, &words);
        for (index, gpu) in report.gpus.iter_mut().enumerate() {
            gpu.memory = self.memory.of_gpu(index);
        }
        report.host_memory = std::mem::take(&mut self.memory.hosts);
        report.unknown_gpu_memory = std::mem::take(&mut self.memory.unknown_gpu);
        report.steps = steps::main(&self.lanes, &words);
        let losses: Vec<_> = self.lanes.iter().map(Losses::new).collect();
        let straggler = ranks::compare(&mut report, &losses, &words);
        let grids = &self.totals.flow.grids;
        findings::conclude(&mut report, &losses, grids, straggler, &words);
        report
    }

    /// Returns each kernel's row, with the index of its name.
    fn kernel_rows(&self) -> Vec<(usize, Kernel)> {
        let whole = total(&self.totals.kernels);
        let mut rows: Vec<_> = (self.totals.names.all().iter().zip(&self.totals.kernels))
            .zip(&self.across_ranks)
            .filter(|((_, durations), _)| durations.calls() > 0)
            .map(|((name, durations), kernel)| {
                let role = self.totals.roles.get(name.index);
                let compares = kernel.ranks > 1 && role != Some(&Role::Collective);
                let row = Kernel {
                    timed: Timed::new(&name.shown, durations, whole),
                    mangled_name: name.symbol.clone(),
                    slowest: kernel.slowest.filter(|_| compares),
                    fastest: kernel.fastest.filter(|_| compares),
                };
                (name.index, row)
            })
            .collect();
        rows.sort_by_key(|(_, kernel)| Reverse(kernel.timed.total_ns));
        rows
    }
}

fn total<'a>(rows: impl IntoIterator<Item = &'a Durations>) -> f64 {
    rows.into_iter().map(|row| row.total() as f64).sum()
}
