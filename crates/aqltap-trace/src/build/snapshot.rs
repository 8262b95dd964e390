//! Copies a window of a trace into a small trace of its own.

use std::io;
use std::path::Path;

use super::{Builder, MEMORY};
use crate::format::definition::{self, Definition};
use crate::format::stacks::StackDefinition;
use crate::format::stream;
use crate::model::{
    Annotation, Barrier, Call, Definitions, Dispatch, Ending, InventoryLine, Mark, MemoryCopy,
    MemoryEvent, Process, Range, Summary,
};
use crate::read::{Follower, Trace, Visitor};

/// A snapshot of one process that is being written.
pub struct Snapshot {
    follower: Follower,
    copier: Copier,
}

struct Copier(Builder);

impl Snapshot {
    /// Creates the file, and copies into it what the trace's [window](Trace::window) holds so far.
    /// The snapshots of a job's processes that are taken together share a `run` that no other has.
    pub fn begin(trace: &Trace, path: &Path, run: &str, reason: &str) -> io::Result<Self> {
        let original = trace.process();
        let from_ns = trace.window().map_or(0, |window| *window.start());
        let start_ns = original.start_ns.max(from_ns);
        let process = Process {
            start_ns,
            start_unix_ns: original.unix_ns(start_ns),
            run: run.to_owned(),
            snapshot_reason: Some(reason.to_owned()),
            ..original.clone()
        };
        let mut snapshot = Self {
            follower: trace.follow().map_err(io::Error::other)?,
            copier: Copier(Builder::create(path, &process)?),
        };
        snapshot.follower.encoded_definitions();
        snapshot.follower.look_up_symbols(false);
        snapshot.catch_up()?;
        Ok(snapshot)
    }

    /// Copies the records that are new. A size limit overwrites those that are left for too long.
    pub fn catch_up(&mut self) -> io::Result<()> {
        (self.follower.poll(&mut self.copier).map(drop)).map_err(io::Error::other)
    }

    /// Copies the last records, the definitions and the work in flight.
    pub fn finish(mut self) -> io::Result<()> {
        self.follower.look_up_symbols(true);
        let summary = self.follower.poll(&mut self.copier);
        let summary = summary.map_err(io::Error::other)?.clone();
        let mut builder = self.copier.0;
        for (kind, body) in self.follower.encoded_definitions() {
            if definition::is_timeless(*kind) {
                builder.define(Definition::Encoded(*kind, body));
            }
        }
        describe(&mut builder, &summary);
        let ending = match summary.ending {
            Ending::Running => Ending::Snapshot,
            ended => ended,
        };
        builder.finish(ending, summary.as_of_ns)
    }
}

/// Adds what a summary says beyond the records and the definitions that were copied as they stood.
fn describe(builder: &mut Builder, summary: &Summary) {
    let (definitions, in_flight) = (&summary.definitions, &summary.in_flight);
    for (&place, symbols) in &definitions.stacks.symbols {
        builder.define(Definition::Stack(StackDefinition::Symbols(place, symbols)));
    }
    definitions.faults.iter().for_each(|it| builder.fault(it));
    (definitions.code_loads.iter()).for_each(|&it| builder.code_load(it));
    summary.counters.iter().for_each(|it| builder.counter(it));
    builder.untimed_finished(summary.last_untimed_end_ns);
    (in_flight.copies.iter()).for_each(|it| builder.copy_in_flight(it));
    if summary.kept_from_ns.is_some() {
        builder.note("the start of this snapshot, perhaps with its event, had already made way under --max-size");
    }
    for (kind, lost) in summary.losses.by_kind().into_iter().filter(|it| it.1 > 0) {
        builder.note(&format!(
            "the trace of this snapshot lacked {lost} of its {kind}"
        ));
    }
    let checkpoint = &mut builder.checkpoint;
    checkpoint.packets.clone_from(&in_flight.packets);
    checkpoint.depths.clone_from(&in_flight.depths);
    checkpoint.capturing = summary.capturing;
    checkpoint.in_flight = summary.ledger.in_flight;
    checkpoint.filtered = summary.ledger.filtered;
    checkpoint.untimed = summary.ledger.lost;
}

impl Visitor for Copier {
    fn dispatch(&mut self, _: &Definitions, dispatch: &Dispatch) {
        self.0.dispatch(dispatch);
    }
    fn barrier(&mut self, _: &Definitions, barrier: &Barrier) {
        self.0.barrier(barrier);
    }
    fn call(&mut self, _: &Definitions, call: &Call<'_>) {
        self.0.call(call);
    }
    fn copy(&mut self, _: &Definitions, copy: &MemoryCopy) {
        self.0.copy(copy);
    }
    fn memory(&mut self, _: &Definitions, event: &MemoryEvent) {
        self.0.out.add(MEMORY, &mut self.0.memory, event);
    }
    fn inventory(&mut self, _: &Definitions, line: &InventoryLine) {
        self.0.out.add(MEMORY, &mut self.0.memory, line);
    }
    fn mark(&mut self, _: &Definitions, mark: &Mark) {
        self.0.mark(mark);
    }
    fn annotation(&mut self, _: &Definitions, annotation: &Annotation) {
        (self.0.out).add(stream::MARKERS, &mut self.0.markers, annotation);
    }
    fn range_opened(&mut self, _: &Definitions, range: &Range) {
        self.0.range(range);
    }
    fn range(&mut self, _: &Definitions, range: &Range) {
        self.0.close_range(range);
    }
}
