//! Makes trace files from plain data, for tests and benchmarks.

use crate::format::checkpoint::Checkpoint;
use crate::format::chunk::Gatherer;
use crate::format::definition::Definition;
use crate::format::event::{CallRow, CopyEvent, CopyRow, Marker, MarkerRow, PacketRow};
use crate::format::file::{Disk, TraceFile, beginning};
use crate::format::header::Header;
use crate::format::record::put;
use crate::format::{dispatch, stream};
use crate::host;
use crate::model::{
    Agent, Api, Barrier, Call, Counter, Dispatch, Ending, Kernel, Mark, MemoryCopy, Packet,
    Process, Queue, Range,
};
use crate::os::clock;
use std::fs::File;
use std::io;
use std::path::Path;

/// In the order in which their chunks are written.
const STREAMS: [usize; 6] = [
    stream::DEFINITIONS,
    stream::MARKERS,
    stream::COPIES,
    stream::BARRIERS,
    stream::DISPATCHES,
    stream::CALLS.start,
];
/// The place of the calls in [`STREAMS`]. The others are at their own numbers.
const CALLS: usize = 5;

/// Writes one process's trace as it is given, in bounded memory. Errors wait for `finish`.
pub struct Builder {
    file: TraceFile<File>,
    result: io::Result<()>,
    chunks: [Gatherer; STREAMS.len()],
    dispatches: Box<dispatch::State>,
    barriers: PacketRow,
    calls: CallRow,
    copies: CopyRow,
    markers: MarkerRow,
    checkpoint: Checkpoint,
}

impl Builder {
    /// Creates or replaces the file. Name it `*.aqltap` for it to be found in a folder.
    pub fn create(path: impl AsRef<Path>, process: &Process) -> io::Result<Self> {
        let header = Header {
            id: host::random_id(),
            process: process.clone(),
            ..Header::default()
        };
        let (bytes, layout) = beginning(&header, &Checkpoint::default());
        let mut file = File::create(path)?;
        file.write_at(&bytes, 0)?;
        Ok(Self {
            file: TraceFile::new(file, layout),
            result: Ok(()),
            chunks: STREAMS.map(|stream| Gatherer::new(stream, layout.capacity())),
            dispatches: Box::default(),
            barriers: PacketRow::default(),
            calls: CallRow::default(),
            copies: CopyRow::default(),
            markers: MarkerRow::default(),
            checkpoint: Checkpoint::default(),
        })
    }

    /// Defines an agent.
    pub fn agent(&mut self, agent: &Agent) {
        self.define(Definition::Agent(agent));
    }

    /// Defines a queue.
    pub fn queue(&mut self, queue: &Queue) {
        self.define(Definition::Queue(queue));
    }

    /// Says that a queue was destroyed.
    pub fn queue_destroyed(&mut self, id: u32, at_ns: u64) {
        self.define(Definition::QueueDestroyed { id, at_ns });
    }

    /// Defines a kernel.
    pub fn kernel(&mut self, kernel: &Kernel) {
        self.define(Definition::Kernel(kernel));
    }

    /// Names an API function.
    pub fn api(&mut self, api: &Api) {
        self.define(Definition::Api(api));
    }

    /// Gives a label its text.
    pub fn label(&mut self, n: u32, text: &str) {
        self.define(Definition::Label(n, text));
    }

    /// Adds a note.
    pub fn note(&mut self, text: &str) {
        self.define(Definition::Note(text));
    }

    /// Adds a counter.
    pub fn counter(&mut self, counter: &Counter) {
        let index = self.checkpoint.counters.len() as u32;
        self.define(Definition::Counter {
            index,
            name: &counter.name,
            agent: counter.agent,
        });
        self.checkpoint.counters.push(counter.value);
    }

    /// Records a finished dispatch.
    pub fn dispatch(&mut self, dispatch: &Dispatch) {
        put(
            &mut self.chunks[stream::DISPATCHES],
            &mut *self.dispatches,
            dispatch,
        );
        self.write_if_full(stream::DISPATCHES);
    }

    /// Records a finished barrier.
    pub fn barrier(&mut self, barrier: &Barrier) {
        put(
            &mut self.chunks[stream::BARRIERS],
            &mut self.barriers,
            &Packet::Barrier(*barrier),
        );
        self.write_if_full(stream::BARRIERS);
    }

    /// Records an API call.
    pub fn call(&mut self, call: &Call<'_>) {
        put(&mut self.chunks[CALLS], &mut self.calls, call);
        self.write_if_full(CALLS);
    }

    /// Records a mark.
    pub fn mark(&mut self, mark: &Mark) {
        self.marker(Marker::Mark(mark));
    }

    /// Records a range. It stays open if its end is 0.
    pub fn range(&mut self, range: &Range) {
        self.marker(Marker::Opened(range));
        if range.end_ns != 0 {
            self.marker(Marker::Closed {
                id: range.id,
                end_ns: range.end_ns,
            });
        }
    }

    /// Records a finished copy.
    pub fn copy(&mut self, copy: &MemoryCopy) {
        self.copy_event(CopyEvent {
            copy: *copy,
            finished: true,
        });
    }

    /// Records a copy that has not finished.
    pub fn copy_in_flight(&mut self, copy: &MemoryCopy) {
        self.copy_event(CopyEvent {
            copy: *copy,
            finished: false,
        });
    }

    /// Lists a packet that has not finished.
    pub fn in_flight(&mut self, packet: &Packet) {
        self.checkpoint.in_flight += u64::from(matches!(packet, Packet::Dispatch(_)));
        *self.checkpoint.depths.entry(packet.place().0).or_default() += 1;
        self.checkpoint.packets.push(*packet);
    }

    /// Counts dispatches as left out on purpose.
    pub fn filtered(&mut self, count: u64) {
        self.checkpoint.filtered += count;
    }

    /// Counts dispatches as lost.
    pub fn lost(&mut self, count: u64) {
        self.checkpoint.untimed += count;
    }

    /// Ends the file as of `at_ns`. A process said to be running reads so for 30 seconds.
    pub fn finish(mut self, ending: Ending, at_ns: u64) -> io::Result<()> {
        self.write(None);
        self.result?;
        let mut last = Checkpoint {
            ending,
            at_ns,
            unix_ns: clock::unix_ns(),
            exact: true,
            ..self.checkpoint
        };
        for (stream, chunks) in STREAMS.into_iter().zip(&self.chunks) {
            last.counts[stream] = chunks.count();
        }
        last.seen = last.counts[stream::DISPATCHES] + last.filtered + last.in_flight + last.untimed;
        self.file.checkpoint(&mut last, true)
    }

    fn define(&mut self, definition: Definition<'_>) {
        put(&mut self.chunks[stream::DEFINITIONS], &mut (), &definition);
        self.write_if_full(stream::DEFINITIONS);
    }

    fn marker(&mut self, marker: Marker<&Mark, &Range>) {
        put(
            &mut self.chunks[stream::MARKERS],
            &mut self.markers,
            &marker,
        );
        self.write_if_full(stream::MARKERS);
    }

    fn copy_event(&mut self, event: CopyEvent) {
        put(&mut self.chunks[stream::COPIES], &mut self.copies, &event);
        self.write_if_full(stream::COPIES);
    }

    fn write_if_full(&mut self, index: usize) {
        if !self.chunks[index].sealed.is_empty() {
            self.write(Some(index));
        }
    }

    /// Writes all, save the chunk that the stream at `filled` has only just begun.
    fn write(&mut self, filled: Option<usize>) {
        for (index, chunks) in self.chunks.iter_mut().enumerate() {
            if filled != Some(index) {
                chunks.seal();
            }
            for chunk in chunks.sealed.drain(..) {
                if self.result.is_ok() {
                    self.result = self.file.append(chunk.span, &chunk.body);
                }
            }
        }
    }
}
