//! Reads the traces once, prepares each record for export, and passes it to the exporter of every
//! format.

use std::collections::BTreeMap;

use anyhow::Result;
use aqltap_trace::make;
use aqltap_trace::model::{Annotation, Flags, MemoryCopy, MemoryEvent, Range, Summary, ToolUse};
use aqltap_trace::model::{Barrier, Call, Definitions, Dispatch, InventoryLine, Kernel, Mark};
use aqltap_trace::names::decode;
use aqltap_trace::read::{Trace, Visitor};
use rustc_hash::FxHashMap;

use super::allocations::ExportedAllocation;
use super::clock::ExportClock;
use super::ids::Ids;
use super::records::{
    ExportTotals, ExportedCopy, ExportedDispatch, Exporter, ProcessAgent, ProcessStart,
    RecordGroup, Region, RegionKind,
};
use super::sites::Sites;
use super::stats::Stats;
use super::timeline::extent;
use super::tools::ToolRow;
use super::{Exported, OnProgress, Options};
use crate::gather::machines::{Clocks, Devices, describe};
use crate::gather::names::{KernelNames, Naming, api_name, direction_name};
use crate::gather::ranges::RangeNames;
use crate::gather::tools::{Action, NO_KERNEL};
use crate::text::{count, losses};

pub fn run<'a>(
    traces: &[Trace],
    options: &Options,
    exporters: Vec<Box<dyn Exporter + 'a>>,
    progress: OnProgress<'_>,
) -> Result<Exported> {
    let clocks = Clocks::new(traces);
    // A window also gives the earlier ranges that launched its kernels, which are not exported.
    let window = traces.iter().find_map(|trace| {
        let common = |&ns: &u64| ns.saturating_add(clocks.shift(trace.process()));
        (trace.window()).map(|window| common(window.start())..=common(window.end()))
    });
    let window = window.unwrap_or(0..=u64::MAX);

    let mut pass = ExportPass {
        exporters: Exporters {
            exporters,
            failure: None,
        },
        progress,
        bytes: (0, traces.iter().map(Trace::size).sum()),
        clock: ExportClock { shift: 0, window },
        ids: Ids::default(),
        naming: options.naming,
        names: KernelNames::new(options.naming),
        ranges: RangeNames::default(),
        sites: Sites::default(),
        devices: Devices::default(),
        agents: FxHashMap::default(),
        unknown_agent: ProcessAgent::default(),
        unknown_kernel: Kernel::default(),
        allocations: options.allocations,
        held: BTreeMap::new(),
        last_region_ns: 0,
        stats: Stats::default(),
        exported: Exported::default(),
    };
    let mut end_ns = 0;
    for trace in traces {
        pass.clock.shift = clocks.shift(trace.process());
        let summary = trace.read(&mut pass);
        pass.exporters.check()?;
        let summary = summary?;
        end_ns = end_ns.max(pass.end_process(&summary));
        pass.progress(0);
        pass.exporters.check()?;
    }
    let totals = ExportTotals {
        devices: pass.devices.all(),
        stats: pass.stats.sorted(&pass.names, &pass.ranges),
        end_ns,
    };
    for exporter in pass.exporters.exporters {
        exporter.finish(&totals)?;
    }
    Ok(pass.exported)
}

/// The flags of which any says that a tool or a rule has done something to a packet.
const BY_TOOLS: Flags =
    (Flags::INJECTED.union(Flags::REPLACED)).union(Flags::DROPPED.union(Flags::LABELS));

struct Exporters<'a> {
    exporters: Vec<Box<dyn Exporter + 'a>>,
    /// The first error that any exporter returned. Nothing more is written after it, and the
    /// reading stops at the next chunk.
    failure: Option<anyhow::Error>,
}

impl Exporters<'_> {
    #[inline]
    fn each(&mut self, mut write: impl FnMut(&mut dyn Exporter) -> Result<()>) {
        if self.failure.is_none() {
            self.failure = self
                .exporters
                .iter_mut()
                .try_for_each(|exporter| write(&mut **exporter))
                .err();
        }
    }

    /// Writes a row for each thing that a packet's `flags` say was done to it. `row` has the rest.
    #[cold]
    fn tool_actions(&mut self, definitions: &Definitions, flags: Flags, row: ToolRow<'_>) {
        let done = Action::of(flags).map(|action| ToolRow { action, ..row });
        let labelled = flags.labels().map(|label| ToolRow {
            action: Action::Labelled,
            detail: definitions.labels.get(&label).map_or("", String::as_str),
            ..row
        });
        for row in done.into_iter().chain(labelled) {
            self.each(|exporter| exporter.tool_action(&row));
        }
    }

    fn check(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

struct ExportPass<'a, 'p> {
    exporters: Exporters<'a>,
    progress: OnProgress<'p>,
    /// How many bytes of trace have been read, and how many there are in all.
    bytes: (u64, u64),
    clock: ExportClock,
    ids: Ids,
    naming: Naming,
    names: KernelNames,
    ranges: RangeNames,
    sites: Sites,
    devices: Devices,
    /// The agents of the process that is being read, by logical node.
    agents: FxHashMap<u32, ProcessAgent>,
    /// Used in place of an agent or a kernel whose definition is missing from a damaged trace.
    unknown_agent: ProcessAgent,
    unknown_kernel: Kernel,
    allocations: bool,
    /// What the process holds of each agent's memory, by logical node, and whether the exporters have
    /// been told.
    held: BTreeMap<u32, (u64, bool)>,
    /// When the last of the process's exported calls and markers ended.
    last_region_ns: u64,
    stats: Stats,
    exported: Exported,
}

impl ExportPass<'_, '_> {
    /// Passes an API call or a marker to the exporters if it overlaps the export's window of time.
    /// Returns its duration if so.
    fn region(&mut self, mut row: Region<'_>) -> Option<u64> {
        self.ids.correlation.renumber(&mut row.correlation);
        row.end_ns = row.end_ns.max(row.start_ns);
        let times = [&mut 0, &mut row.start_ns, &mut row.end_ns];
        self.clock.shift_and_test(times, true).then(|| {
            self.exporters.each(|exporter| exporter.region(&row));
            self.last_region_ns = self.last_region_ns.max(row.end_ns);
            row.end_ns - row.start_ns
        })
    }

    fn marker(&mut self, definitions: &Definitions, kind: RegionKind, range: &Range) {
        let length = self.region(Region {
            process: &definitions.process,
            kind,
            name: &decode(&range.text),
            thread: range.thread,
            correlation: range.correlation,
            start_ns: range.start_ns,
            end_ns: range.end_ns,
        });
        if let Some(ns) = length {
            self.stats.add_marker(self.ranges.intern(&range.text), ns);
        }
    }

    /// Notes what the process holds of an agent's memory from `at_ns` on.
    fn memory_held(&mut self, node: u32, at_ns: u64, bytes: u64) {
        let at_ns = self.clock.common(at_ns);
        self.open_window_on_memory(at_ns);
        let is_inside = self.clock.window.contains(&at_ns);
        let before = self.held.insert(node, (bytes, is_inside));
        if is_inside && before != Some((bytes, true)) {
            let device = self.agents.get(&node).unwrap_or(&self.unknown_agent);
            (self.exporters).each(|exporter| exporter.memory_held(device, at_ns, bytes));
        } else if at_ns > *self.clock.window.end() {
            self.held.remove(&node);
        }
    }

    /// Tells the exporters what was held when the window began, once the time `now_ns` is past that.
    fn open_window_on_memory(&mut self, now_ns: u64) {
        let start_ns = *self.clock.window.start();
        for (node, (bytes, is_told)) in &mut self.held {
            if now_ns >= start_ns && !std::mem::replace(is_told, true) {
                let device = self.agents.get(node).unwrap_or(&self.unknown_agent);
                (self.exporters).each(|exporter| exporter.memory_held(device, start_ns, *bytes));
            }
        }
    }

    /// Returns the latest time at which the process is known to have been alive.
    fn end_process(&mut self, summary: &Summary) -> u64 {
        self.open_window_on_memory(self.clock.common(summary.as_of_ns));
        self.held.clear();
        // Ranges that are still open are exported as ending with the process. They go innermost
        // first, which is the order in which the program would have closed them.
        for open in summary.in_flight.ranges.iter().rev() {
            let end_ns = summary.as_of_ns;
            self.range(
                &summary.definitions,
                &make!(Range {
                    end_ns,
                    ..open.clone()
                }),
            );
        }
        // `hsa_shut_down` returns after the trace has noted its end.
        let last_region_ns = std::mem::take(&mut self.last_region_ns);
        let end_ns = self.clock.common(summary.as_of_ns).max(last_region_ns);
        self.exporters.each(|exporter| exporter.end_process(end_ns));
        let mut lacks: Vec<_> = summary.damage.iter().map(ToString::to_string).collect();
        if summary.was_cut_short() {
            lacks.push("the run was cut short".to_owned());
        }
        if summary.lacks_its_end() {
            lacks.push("its last records may be missing".to_owned());
        }
        let ledger = summary.ledger;
        for (dispatches, state) in [
            (ledger.in_flight, "in flight"),
            (ledger.really_lost(), "lost"),
        ] {
            if dispatches > 0 {
                lacks.push(format!(
                    "{} {state}, not exported",
                    count(dispatches, "dispatch")
                ));
            }
        }
        lacks.extend(losses(summary.losses.by_kind()));
        if !lacks.is_empty() {
            let process = &summary.definitions.process;
            let who = describe(process.rank, process.pid, &process.host);
            self.exported
                .warnings
                .push(format!("{who}: {}", lacks.join("; ")));
        }
        end_ns
    }
}

/// The name of the kernel with this id, which is 0 for a barrier.
fn name_of<'a>(names: &'a mut KernelNames, definitions: &Definitions, kernel: u32) -> &'a str {
    match kernel {
        0 => NO_KERNEL,
        _ => &names.of_kernel(definitions, kernel).shown,
    }
}

impl Visitor for ExportPass<'_, '_> {
    fn begin(&mut self, definitions: &Definitions) {
        self.ids.next_process();
        self.names.next_process();
        self.ranges.next_process();
        self.ranges.learn_captures(&definitions.stacks);
        self.sites.next_process(&definitions.stacks);
        self.agents.clear();
        for (&node, agent) in &definitions.agents {
            let index = self.devices.find(&definitions.process, agent);
            let (id, agent) = (self.devices.all()[index].id, agent.clone());
            self.agents.insert(node, ProcessAgent { id, agent });
        }
        if let Some(mut last) = definitions.kernels.keys().last().copied() {
            self.ids.kernel.renumber_u32(&mut last);
        }
        let source = ProcessStart {
            definitions,
            start_ns: self.clock.common(definitions.process.start_ns),
            agents: &self.agents,
        };
        self.exporters.each(|exporter| exporter.begin(&source));
    }

    fn dispatch(&mut self, definitions: &Definitions, original: &Dispatch) {
        let mut d = *original;
        self.ids.queue.renumber_u32(&mut d.queue);
        let stream = self.ids.stream(definitions.stream(d.correlation, d.stream));
        self.ids.kernel.renumber_u32(&mut d.kernel);
        self.ids.dispatch.renumber(&mut d.id);
        self.ids.correlation.renumber(&mut d.correlation);
        let times = [&mut d.submit_ns, &mut d.start_ns, &mut d.end_ns];
        if !self.clock.shift_and_test(times, original.has_times()) {
            return;
        }
        self.exported.dispatches += 1;
        let queue = definitions.queues.get(&original.queue);
        let device = queue.and_then(|queue| self.agents.get(&queue.agent));
        let site = self.sites.of(&definitions.stacks, d.stack);
        let row = ExportedDispatch {
            process: &definitions.process,
            dispatch: &d,
            stream,
            name: self.names.of(definitions, &self.ranges, original),
            kernel: definitions
                .kernels
                .get(&original.kernel)
                .unwrap_or(&self.unknown_kernel),
            device: device.unwrap_or(&self.unknown_agent),
            range: self.ranges.of_launch(&d),
            site: site.as_deref(),
        };
        self.exporters.each(|exporter| exporter.kernel(&row));
        if !d.suspect() {
            let ns = d.has_times().then(|| d.duration_ns());
            self.stats.add_kernel(row.name.index, ns);
        }
        if d.flags.intersects(BY_TOOLS) {
            let replaced = match &row.kernel.tool_use {
                Some(ToolUse::InPlaceOf(theirs)) => self.naming.of_symbol(theirs),
                _ => String::new(),
            };
            let (start_ns, end_ns) = extent(d.submit_ns, d.start_ns, d.end_ns);
            let row = ToolRow {
                action: Action::Injected,
                name: &row.name.shown,
                detail: &replaced,
                value: 0,
                device: row.device,
                queue: d.queue,
                sequence: d.sequence,
                dispatch: d.id,
                start_ns,
                end_ns,
            };
            self.exporters.tool_actions(definitions, d.flags, row);
        }
    }

    fn barrier(&mut self, definitions: &Definitions, original: &Barrier) {
        let mut b = *original;
        self.ids.queue.renumber_u32(&mut b.queue);
        self.ids.correlation.renumber(&mut b.correlation);
        let times = [&mut b.submit_ns, &mut b.start_ns, &mut b.end_ns];
        if self.clock.shift_and_test(times, original.end_ns != 0) {
            let queue = definitions.queues.get(&original.queue);
            let device = queue.and_then(|queue| self.agents.get(&queue.agent));
            let device = device.unwrap_or(&self.unknown_agent);
            (self.exporters).each(|exporter| exporter.barrier(&b, device));
            if b.flags.intersects(BY_TOOLS) {
                let (start_ns, end_ns) = extent(b.submit_ns, b.start_ns, b.end_ns);
                let row = ToolRow {
                    action: Action::Injected,
                    name: name_of(&mut self.names, definitions, b.kernel),
                    detail: "",
                    value: 0,
                    device,
                    queue: b.queue,
                    sequence: b.sequence,
                    dispatch: 0,
                    start_ns,
                    end_ns,
                };
                self.exporters.tool_actions(definitions, b.flags, row);
            }
        }
    }

    fn annotation(&mut self, definitions: &Definitions, it: &Annotation) {
        let (mut queue, mut dispatch, at_ns) = (it.queue, it.dispatch, self.clock.common(it.at_ns));
        self.ids.queue.renumber_u32(&mut queue);
        self.ids.dispatch.renumber(&mut dispatch);
        let device = (definitions.queues.get(&it.queue)).and_then(|it| self.agents.get(&it.agent));
        let row = ToolRow {
            action: Action::Annotated,
            name: name_of(&mut self.names, definitions, it.kernel),
            detail: &it.key,
            value: it.value,
            device: device.unwrap_or(&self.unknown_agent),
            queue,
            sequence: it.sequence,
            dispatch,
            start_ns: at_ns,
            end_ns: at_ns,
        };
        if self.clock.window.contains(&at_ns) {
            self.exporters.each(|exporter| exporter.tool_action(&row));
        }
    }

    fn call(&mut self, definitions: &Definitions, call: &Call<'_>) {
        let kind = RegionKind::Call(call.domain);
        let name = api_name(definitions, call);
        let length = self.region(Region {
            process: &definitions.process,
            kind,
            name,
            thread: call.thread,
            correlation: call.correlation,
            start_ns: call.start_ns,
            end_ns: call.end_ns,
        });
        if let Some(ns) = length {
            self.stats.add(kind.group(), name, ns);
        }
    }

    fn copy(&mut self, definitions: &Definitions, original: &MemoryCopy) {
        let mut copy = *original;
        let stream = definitions.stream(copy.correlation, copy.stream);
        let stream = self.ids.stream(stream);
        self.ids.correlation.renumber(&mut copy.correlation);
        let times = [&mut copy.submit_ns, &mut copy.start_ns, &mut copy.end_ns];
        if !self.clock.shift_and_test(times, !original.suspect) {
            return;
        }
        let device = |node| self.agents.get(&node).unwrap_or(&self.unknown_agent);
        let (source, destination) = (device(copy.source), device(copy.destination));
        let site = self.sites.of(&definitions.stacks, copy.stack);
        let row = ExportedCopy {
            copy,
            stream,
            source,
            destination,
            site: site.as_deref(),
        };
        self.exporters.each(|exporter| exporter.copy(&row));
        if !copy.suspect {
            let ns = copy.end_ns.saturating_sub(copy.start_ns);
            self.stats
                .add(RecordGroup::Copy, direction_name(copy.direction), ns);
        }
    }

    fn memory(&mut self, _: &Definitions, event: &MemoryEvent) {
        let Some(node) = event.buffer.agent else {
            return;
        };
        self.memory_held(node, event.at_ns(), event.held);
        let device = self.agents.get(&node).unwrap_or(&self.unknown_agent);
        let Some(mut row) = ExportedAllocation::of(event, device).filter(|_| self.allocations)
        else {
            return;
        };
        self.ids.correlation.renumber(&mut row.correlation);
        if (self.clock).shift_and_test([&mut 0, &mut row.start_ns, &mut row.end_ns], true) {
            self.exporters.each(|exporter| exporter.allocation(&row));
            (self.stats).add(RecordGroup::Allocation, row.name(), event.duration_ns);
        }
    }

    fn inventory(&mut self, _: &Definitions, line: &InventoryLine) {
        self.memory_held(line.agent, line.changed_ns, line.held);
    }

    fn mark(&mut self, definitions: &Definitions, mark: &Mark) {
        let instant = make!(Range {
            thread: mark.thread,
            correlation: mark.correlation,
            start_ns: mark.at_ns,
            end_ns: mark.at_ns,
            text: mark.text.clone(),
        });
        self.marker(definitions, RegionKind::Mark, &instant);
    }

    fn range_opened(&mut self, _: &Definitions, range: &Range) {
        self.ranges.open(range);
    }

    fn range(&mut self, definitions: &Definitions, range: &Range) {
        let kind = match range.detached {
            true => RegionKind::Detached,
            false => RegionKind::Nested,
        };
        self.marker(definitions, kind, range);
    }

    fn stop(&self) -> bool {
        self.exporters.failure.is_some()
    }

    fn progress(&mut self, bytes: u64) {
        self.bytes.0 += bytes;
        if self.exporters.failure.is_none() {
            self.exporters.failure = (self.progress)(self.bytes.0, self.bytes.1).err();
        }
    }
}
