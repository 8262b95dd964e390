//! Makes trace files from plain data, for snapshots, tests and benchmarks.

mod snapshot;

pub use snapshot::Snapshot;

use crate::account::Account;
use crate::format::checkpoint::Checkpoint;
use crate::format::chunk::ChunkBuilder;
use crate::format::definition::Definition;
use crate::format::event::{
    CopyEvent, Marker, PreviousCall, PreviousCopy, PreviousMarker, PreviousMemory, PreviousPacket,
};
use crate::format::file::{TraceFile, beginning};
use crate::format::header::{FileHeader, MIN_SIZE};
use crate::format::record::{Record, put};
use crate::format::stacks::StackDefinition;
use crate::format::{dispatch, stream};
use crate::model::{
    Agent, Api, Arguments, Barrier, Call, ClockOffset, CodeLoad, Counter, Dispatch, Ending, Fault,
    Frame, Kernel, Mark, MemoryCopy, MemoryEvent, Packet, Place, Process, Queue, Range, Source,
    Stack,
};
use crate::os::{clock, host};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

/// The streams that a built trace has, in the order in which their chunks are written. Definitions
/// and markers come first, because the other records refer to them.
const STREAMS: [usize; 7] = [
    stream::DEFINITIONS,
    stream::MARKERS,
    stream::COPIES,
    stream::BARRIERS,
    stream::DISPATCHES,
    stream::CALLS.start,
    stream::MEMORY,
];
/// The indices of the streams of API calls and of memory in [`STREAMS`]. For every other stream, the
/// index is the stream's own number.
const CALLS: usize = 5;
const MEMORY: usize = 6;

/// Writes one process's trace from the records that it is given, in bounded memory. Any error in
/// writing is returned by [`Builder::finish`].
pub struct Builder {
    out: Streams,
    dispatches: Box<dispatch::State>,
    barriers: PreviousPacket,
    calls: PreviousCall,
    copies: PreviousCopy,
    markers: PreviousMarker,
    memory: PreviousMemory,
    accounts: BTreeMap<u32, Account>,
    checkpoint: Checkpoint,
    /// The last id that a stack or a source was given.
    last_id: u32,
    /// The longest duration of any record.
    longest_ns: u64,
}

impl Builder {
    /// Creates or replaces the file. Name it `*.aqltap` for it to be found in a folder.
    pub fn create(path: impl AsRef<Path>, process: &Process) -> io::Result<Self> {
        Self::with_limit(path, process, None)
    }

    /// As [`Self::create`], for a file that keeps only its newest `max_size` bytes.
    pub fn with_limit(
        path: impl AsRef<Path>,
        process: &Process,
        max_size: Option<u64>,
    ) -> io::Result<Self> {
        let header = FileHeader {
            id: host::random_id(),
            max_size: max_size.map(|size| size.max(MIN_SIZE)),
            process: process.clone(),
            ..FileHeader::default()
        };
        let (bytes, layout) = beginning(&header, &Checkpoint::default());
        let mut file = File::create(path)?;
        file.write_all(&bytes)?;
        Ok(Self {
            out: Streams {
                file: TraceFile::new(file, layout),
                result: Ok(()),
                chunks: STREAMS.map(|stream| ChunkBuilder::new(stream, layout.capacity())),
            },
            dispatches: Box::default(),
            barriers: PreviousPacket::default(),
            calls: PreviousCall::default(),
            copies: PreviousCopy::default(),
            markers: PreviousMarker::default(),
            memory: PreviousMemory::default(),
            accounts: BTreeMap::new(),
            checkpoint: Checkpoint::default(),
            last_id: 0,
            longest_ns: 0,
        })
    }

    /// Defines an agent.
    pub fn agent(&mut self, agent: &Agent) {
        self.define(Definition::Agent(agent));
    }

    /// Adds to what is known of the offset of an agent's clock.
    pub fn clock(&mut self, agent: u32, offset: ClockOffset) {
        self.define(Definition::Clock(agent, offset));
    }

    /// Says when the last untimed packet was seen to be done. Call it once at most.
    pub fn untimed_finished(&mut self, at_ns: u64) {
        self.counter(&Counter {
            name: Counter::LAST_UNTIMED_END.into(),
            agent: None,
            value: at_ns,
        });
    }

    /// Records that code was loaded.
    pub fn code_load(&mut self, load: CodeLoad) {
        self.define(Definition::CodeLoad(load));
    }

    /// Defines a queue.
    pub fn queue(&mut self, queue: &Queue) {
        self.define(Definition::Queue(queue));
    }

    /// Defines a kernel.
    pub fn kernel(&mut self, kernel: &Kernel) {
        self.define(Definition::Kernel(kernel));
    }

    /// Records a fault.
    pub fn fault(&mut self, fault: &Fault) {
        self.define(Definition::Fault(fault));
    }

    /// Records the arguments of a dispatch.
    pub fn arguments(&mut self, arguments: &Arguments) {
        self.define(Definition::Arguments(arguments));
    }

    /// Names an API function.
    pub fn api(&mut self, api: &Api) {
        self.define(Definition::Api(api));
    }

    /// Gives a label its text.
    pub fn label(&mut self, n: u32, text: &str) {
        self.define(Definition::Label(n, text));
    }

    /// Defines a stack, innermost frame first, from each frame's function, file and line. Returns
    /// its id.
    pub fn stack(&mut self, frames: &[Frame]) -> u32 {
        let mut places = Vec::new();
        for frame in frames {
            let (name, file) = (frame.function.clone(), frame.file.clone());
            self.last_id += 1;
            let (source, at) = (self.last_id, frame.line.into());
            let function = Source::Function { name, file };
            self.define(Definition::Stack(StackDefinition::Source(
                source, &function,
            )));
            places.push(Place { source, at });
        }
        self.stored_stack(&Stack::Frames(places))
    }

    /// Defines any kind of stack, such as a replay. Returns its id.
    pub fn stored_stack(&mut self, stack: &Stack) -> u32 {
        self.last_id += 1;
        let id = self.last_id;
        self.define(Definition::Stack(StackDefinition::Stack(id, stack)));
        id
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
        self.lasted(dispatch.start_ns, dispatch.end_ns);
        self.out
            .add(stream::DISPATCHES, &mut *self.dispatches, dispatch);
    }

    /// Records a finished barrier.
    pub fn barrier(&mut self, barrier: &Barrier) {
        self.lasted(barrier.start_ns, barrier.end_ns);
        self.out.add(
            stream::BARRIERS,
            &mut self.barriers,
            &Packet::Barrier(*barrier),
        );
    }

    /// Records an API call.
    pub fn call(&mut self, call: &Call<'_>) {
        self.lasted(call.start_ns, call.end_ns);
        self.out.add(CALLS, &mut self.calls, call);
    }

    /// Records a mark.
    pub fn mark(&mut self, mark: &Mark) {
        self.marker(Marker::Mark(mark));
    }

    /// Records a range. It stays open if its end is 0.
    pub fn range(&mut self, range: &Range) {
        self.marker(Marker::Opened(range));
        if range.end_ns != 0 {
            self.close_range(range);
        }
    }

    /// Records the end of a range that was recorded while it was open.
    pub fn close_range(&mut self, range: &Range) {
        self.marker(Marker::Closed {
            id: range.id,
            end_ns: range.end_ns,
        });
    }

    /// Records a finished copy.
    pub fn copy(&mut self, copy: &MemoryCopy) {
        self.lasted(copy.start_ns, copy.end_ns);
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

    /// Records an allocation, a free or a failure. Its `held` and `number` are worked out here.
    pub fn memory(&mut self, event: &MemoryEvent) {
        let mut event = event.clone();
        if let Some(agent) = event.buffer.agent {
            self.accounts.entry(agent).or_default().enter(&mut event);
        }
        self.out.add(MEMORY, &mut self.memory, &event);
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

    /// Ends the file with a checkpoint of the time `at_ns`. With [`Ending::Running`], readers take
    /// the process to be running for the next 30 seconds.
    pub fn finish(mut self, ending: Ending, at_ns: u64) -> io::Result<()> {
        self.define(Definition::Longest(self.longest_ns));
        self.out.write(None);
        self.out.result?;
        let mut last = Checkpoint {
            ending,
            at_ns,
            unix_ns: clock::unix_ns(),
            exact: true,
            ..self.checkpoint
        };
        for (stream, chunks) in STREAMS.into_iter().zip(&self.out.chunks) {
            last.counts[stream] = chunks.count();
        }
        last.seen = last.counts[stream::DISPATCHES] + last.filtered + last.in_flight + last.untimed;
        self.out.file.checkpoint(&mut last, true)
    }

    fn lasted(&mut self, start_ns: u64, end_ns: u64) {
        self.longest_ns = self.longest_ns.max(end_ns.saturating_sub(start_ns));
    }

    fn define(&mut self, definition: Definition<'_>) {
        self.out.add(stream::DEFINITIONS, &mut (), &definition);
    }

    fn marker(&mut self, marker: Marker<&Mark, &Range>) {
        self.out.add(stream::MARKERS, &mut self.markers, &marker);
    }

    fn copy_event(&mut self, event: CopyEvent) {
        self.out.add(stream::COPIES, &mut self.copies, &event);
    }
}

/// The file, and the records of each of [`STREAMS`] that are not yet in it.
struct Streams {
    file: TraceFile<File>,
    result: io::Result<()>,
    chunks: [ChunkBuilder; STREAMS.len()],
}

impl Streams {
    /// Adds a record to the stream at `index`, and writes to the file if that completes a chunk.
    fn add<R: Record>(&mut self, index: usize, state: &mut R::State, record: &R) {
        put(&mut self.chunks[index], state, record);
        if !self.chunks[index].sealed.is_empty() {
            self.write(Some(index));
        }
    }

    /// Writes the pending records of every stream to the file. The stream at index `filled` has
    /// just completed a chunk, and keeps the chunk that it has begun since, which is nearly empty.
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
