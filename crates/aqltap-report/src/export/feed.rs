//! Reads traces once, and feeds their records to every format.

use anyhow::{Result, ensure};
use aqltap_trace::make;
use aqltap_trace::model::{Barrier, Call, Definitions, Dispatch, Ending, Kernel, Mark};
use aqltap_trace::model::{MemoryCopy, Range, Summary};
use aqltap_trace::names::decode;
use aqltap_trace::read::{Trace, Visitor};
use rustc_hash::FxHashMap;

use super::clock::Clock;
use super::ids::Ids;
use super::rows::{CopyRow, Family, KernelRow, Place, Region, RegionKind, Sink, Source, Totals};
use super::stats::Stats;
use super::{Exported, Moment, Options, Progress};
use crate::machines::{Clocks, Devices, describe};
use crate::names::{Names, direction_name};
use crate::ranges::Ranges;
use crate::text::{count, losses};

pub fn feed<'a>(
    traces: &[Trace],
    options: &Options,
    sinks: Vec<Box<dyn Sink + 'a>>,
    progress: Progress<'_>,
) -> Result<Exported> {
    let clocks = Clocks::new(traces);
    let at = |moment| match moment {
        Moment::Elapsed(ns) => clocks.origin().saturating_add(ns),
        Moment::Timestamp(ns) => ns,
    };
    let window = options.from.map_or(0, at)..=options.to.map_or(u64::MAX, at);
    ensure!(
        !window.is_empty(),
        "the window is empty: --to lies before --from"
    );

    let mut feed = Feed {
        sinks: Sinks {
            sinks,
            failure: None,
        },
        progress,
        bytes: (0, traces.iter().map(Trace::size).sum()),
        clock: Clock { shift: 0, window },
        ids: Ids::default(),
        names: Names::new(options.naming),
        ranges: Ranges::default(),
        devices: Devices::default(),
        places: FxHashMap::default(),
        nowhere: Place::default(),
        stats: Stats::default(),
        exported: Exported::default(),
    };
    let mut end_ns = 0;
    for trace in traces {
        feed.clock.shift = clocks.shift(trace.process());
        let summary = trace.read(&mut feed);
        feed.sinks.check()?;
        let summary = summary?;
        end_ns = end_ns.max(feed.clock.common(summary.as_of_ns));
        feed.end_process(&summary);
        feed.progress(0);
        feed.sinks.check()?;
    }
    let totals = Totals {
        devices: feed.devices.all(),
        stats: feed.stats.sorted(&feed.names, &feed.ranges),
        end_ns,
    };
    for sink in feed.sinks.sinks {
        sink.finish(&totals)?;
    }
    Ok(feed.exported)
}

struct Sinks<'a> {
    sinks: Vec<Box<dyn Sink + 'a>>,
    /// The first error, after which nothing more is written.
    failure: Option<anyhow::Error>,
}

impl Sinks<'_> {
    #[inline]
    fn each(&mut self, mut write: impl FnMut(&mut dyn Sink) -> Result<()>) {
        if self.failure.is_none() {
            self.failure = self
                .sinks
                .iter_mut()
                .try_for_each(|sink| write(&mut **sink))
                .err();
        }
    }

    fn check(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

struct Feed<'a, 'p> {
    sinks: Sinks<'a>,
    progress: Progress<'p>,
    /// Done, and in all.
    bytes: (u64, u64),
    clock: Clock,
    ids: Ids,
    names: Names,
    ranges: Ranges,
    devices: Devices,
    /// The current process's agents, by logical node.
    places: FxHashMap<u32, Place>,
    /// Stands for an agent that a damaged trace does not define.
    nowhere: Place,
    stats: Stats,
    exported: Exported,
}

impl Feed<'_, '_> {
    /// Passes a region on if it touches the window, and then gives its length.
    fn region(&mut self, mut row: Region<'_>) -> Option<u64> {
        self.ids.correlation.wide(&mut row.correlation);
        row.end_ns = row.end_ns.max(row.start_ns);
        let times = [&mut 0, &mut row.start_ns, &mut row.end_ns];
        self.clock.admit(times, true).then(|| {
            self.sinks.each(|sink| sink.region(&row));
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

    fn end_process(&mut self, summary: &Summary) {
        // Innermost first, as if each had been popped at the end.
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
        let mut lacks: Vec<_> = summary.damage.iter().map(ToString::to_string).collect();
        if summary.ending == Ending::CutShort {
            lacks.push("the run was cut short".to_owned());
        }
        let ledger = summary.ledger;
        for (dispatches, state) in [(ledger.in_flight, "in flight"), (ledger.lost, "lost")] {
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
    }
}

impl Visitor for Feed<'_, '_> {
    fn begin(&mut self, definitions: &Definitions) {
        self.ids.next_process();
        self.names.next_process();
        self.ranges.next_process();
        self.places.clear();
        for (&node, agent) in &definitions.agents {
            let index = self.devices.find(&definitions.process, agent);
            let (device, agent) = (self.devices.all()[index].id, agent.clone());
            self.places.insert(node, Place { device, agent });
        }
        if let Some(mut last) = definitions.kernels.keys().last().copied() {
            self.ids.kernel.narrow(&mut last);
        }
        let source = Source {
            definitions,
            start_ns: self.clock.common(definitions.process.start_ns),
            kernel_base: self.ids.kernel.base as u32,
        };
        self.sinks.each(|sink| sink.begin(&source));
    }

    fn dispatch(&mut self, definitions: &Definitions, original: &Dispatch) {
        let mut d = *original;
        self.ids.queue.narrow(&mut d.queue);
        self.ids.stream.narrow(&mut d.stream);
        self.ids.kernel.narrow(&mut d.kernel);
        self.ids.dispatch.wide(&mut d.id);
        self.ids.correlation.wide(&mut d.correlation);
        let times = [&mut d.submit_ns, &mut d.start_ns, &mut d.end_ns];
        if !self.clock.admit(times, !original.suspect()) {
            self.exported.outside_window += 1;
            return;
        }
        self.exported.dispatches += 1;
        let queue = definitions.queues.get(&original.queue);
        let place = queue.and_then(|queue| self.places.get(&queue.agent));
        let undefined = Kernel::default();
        let row = KernelRow {
            process: &definitions.process,
            dispatch: d,
            name: self.names.of(definitions, &self.ranges, original),
            kernel: definitions
                .kernels
                .get(&original.kernel)
                .unwrap_or(&undefined),
            place: place.unwrap_or(&self.nowhere),
            range: self.ranges.name(d.range),
        };
        self.sinks.each(|sink| sink.kernel(&row));
        if !d.suspect() {
            self.stats.add_kernel(row.name.index, d.duration_ns());
        }
    }

    fn barrier(&mut self, definitions: &Definitions, original: &Barrier) {
        let mut b = *original;
        self.ids.queue.narrow(&mut b.queue);
        self.ids.correlation.wide(&mut b.correlation);
        let times = [&mut b.submit_ns, &mut b.start_ns, &mut b.end_ns];
        if self.clock.admit(times, original.end_ns != 0) {
            let queue = definitions.queues.get(&original.queue);
            let place = queue.and_then(|queue| self.places.get(&queue.agent));
            self.sinks
                .each(|sink| sink.barrier(&b, place.unwrap_or(&self.nowhere)));
        }
    }

    fn call(&mut self, definitions: &Definitions, call: &Call<'_>) {
        let kind = RegionKind::Call(call.domain);
        let name = definitions.api_name(call.domain, call.api);
        let name = name.unwrap_or("unknown function");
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
            self.stats.add(kind.family(), name, ns);
        }
    }

    fn copy(&mut self, _: &Definitions, original: &MemoryCopy) {
        let mut copy = *original;
        self.ids.stream.narrow(&mut copy.stream);
        self.ids.correlation.wide(&mut copy.correlation);
        let times = [&mut copy.submit_ns, &mut copy.start_ns, &mut copy.end_ns];
        if !self.clock.admit(times, !original.suspect) {
            return;
        }
        let place = |node| self.places.get(&node).unwrap_or(&self.nowhere);
        let (source, destination) = (place(copy.source), place(copy.destination));
        let row = CopyRow {
            copy,
            source,
            destination,
        };
        self.sinks.each(|sink| sink.copy(&row));
        if !copy.suspect {
            let ns = copy.end_ns.saturating_sub(copy.start_ns);
            self.stats
                .add(Family::Copy, direction_name(copy.direction), ns);
        }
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
        self.sinks.failure.is_some()
    }

    fn progress(&mut self, bytes: u64) {
        self.bytes.0 += bytes;
        if self.sinks.failure.is_none() {
            self.sinks.failure = (self.progress)(self.bytes.0, self.bytes.1).err();
        }
    }
}
