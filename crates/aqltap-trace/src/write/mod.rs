//! Writes this process's trace.
//!
//! Records are encoded straight into buffers in the live segment, where other processes can read
//! them at once and where they outlive this process. The log thread copies them to the file. No
//! other thread waits for the disk, except in [`Recorder::start`] and, for a bounded time, in
//! [`Recorder::flush`] and [`Recorder::write_out`].

mod buffers;
mod calls;
mod file;
mod flushes;
mod folder;
mod kernel_names;
mod log;
mod memory;
mod mode;
mod packets;
mod start;

pub use mode::LogMode;
pub use packets::PacketWriter;
pub use start::{MIN_SIZE, Options};

use crate::format::checkpoint::MAX_COUNTERS;
use crate::format::definition::Definition;
use crate::format::event::{BorrowedMarker, CopyEvent, Marker, PreviousCopy, PreviousMarker};
use crate::format::record::put;
use crate::format::stacks::StackDefinition;
use crate::launcher;
use crate::model::{
    Agent, Annotation, Api, Arguments, Call, ClockOffset, CodeLoad, Counter, Fault, Kernel, Mark,
    MemoryCopy, Named, Queue, Range, Source, Stack,
};
use crate::os::Unpoison;
use crate::segment::scan::SlotScan;
use crate::segment::{Control, SlotBlock, TallyBlock};
use crate::slot::{Slot, Tally};
use buffers::{BufferPool, StreamWriter};
use calls::CallStreams;
use flushes::Flushes;
use kernel_names::KernelNames;
use memory::MemoryStream;
use packets::PacketStreams;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

/// The first bound on durations that a trace gives.
const LEAST_BOUND_NS: u64 = 100_000_000;

/// The blocks of slots, the blocks of tallies and the named counters that the recorder has handed
/// out.
#[derive(Default)]
struct Allocations {
    slots: Vec<&'static SlotBlock>,
    tallies: Vec<&'static TallyBlock>,
    spare_tallies: &'static [Tally],
    counters: Vec<(String, Option<u32>)>,
}

/// The writer of one trace. In a forked child it records nothing and takes no lock.
pub struct Recorder {
    control: &'static Control,
    pool: &'static BufferPool,
    calls: CallStreams,
    id: u128,
    /// The id of the launcher's run, which is empty if there is none.
    run: String,
    pid: u32,
    path: PathBuf,
    warn: Option<fn(&str)>,
    packets: Mutex<PacketStreams>,
    definitions: Mutex<StreamWriter>,
    kernel_names: Option<Mutex<KernelNames>>,
    markers: Mutex<(StreamWriter, PreviousMarker)>,
    copies: Mutex<(StreamWriter, PreviousCopy)>,
    memory: MemoryStream,
    allocations: Mutex<Allocations>,
    flushes: Flushes,
    /// The bound on the durations of its records that the trace has given so far.
    longest_ns: AtomicU64,
}

impl Recorder {
    /// Registers the fork handler that the first [`Self::start`] would. A process whose children may
    /// start a recorder calls this first, because registering takes a lock that they may find held.
    pub fn prepare_for_forks() {
        crate::segment::writer::register_fork_handler();
    }

    /// The trace file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A fresh block of 256 zeroed slots, whose pages are present.
    pub fn slots(&self) -> &'static [Slot] {
        let block = self.pool.segment.allocate::<SlotBlock>();
        if self.control.is_real() {
            self.allocations.lock().unpoison().slots.push(block);
        }
        block
    }

    /// Gets a few buffers ready, with their pages. A thread of the program's that has to record
    /// packets itself then takes no page fault.
    pub fn prepare_buffers(&self) {
        self.pool.keep_some_free();
    }

    /// A fresh tally.
    pub fn tally(&self) -> &'static Tally {
        if !self.control.is_real() {
            return Box::leak(Box::default());
        }
        let mut allocations = self.allocations.lock().unpoison();
        if allocations.spare_tallies.is_empty() {
            let block = self.pool.segment.allocate::<TallyBlock>();
            allocations.tallies.push(block);
            allocations.spare_tallies = block;
        }
        let spare = allocations.spare_tallies;
        allocations.spare_tallies = &spare[1..];
        &spare[0]
    }

    /// The counter of this name and agent, which starts at 0. Readers see its latest value.
    ///
    /// A trace has room for 128; any more are not recorded.
    pub fn counter(&self, name: &str, agent: Option<u32>) -> &'static AtomicU64 {
        if !self.control.is_real() {
            return Box::leak(Box::default());
        }
        let counters = &mut self.allocations.lock().unpoison().counters;
        let index = counters
            .iter()
            .position(|known| known.0 == name && known.1 == agent)
            .unwrap_or(counters.len());
        if index == MAX_COUNTERS {
            return Box::leak(Box::default());
        }
        if index == counters.len() {
            counters.push((name.to_owned(), agent));
            self.define(&Definition::Counter {
                index: index as u32,
                name,
                agent,
            });
            // Relaxed: the count publishes no other data. A reader that sees the new counter's name
            // but an older count takes the counter's value to be 0, which is what it starts at.
            self.control
                .counters_used
                .store(counters.len() as u32, Relaxed);
        }
        &self.control.counters[index]
    }

    /// Whether capture is on. The trace's owner can switch it from outside at any time.
    #[inline]
    pub fn capturing(&self) -> bool {
        // Relaxed: the capture switch publishes no other data, so it pairs with nothing.
        self.control.capturing.load(Relaxed) != 0
    }

    /// The word that [`Self::capturing`] reads, which is 0 while capture is off. A caller on a hot
    /// path can keep this reference and so save a load.
    pub fn switch(&self) -> &AtomicU32 {
        &self.control.capturing
    }

    /// Switches capture.
    pub fn set_capturing(&self, on: bool) {
        // Relaxed: no other data is published by switching capture, so this pairs with nothing.
        self.control.capturing.store(on.into(), Relaxed);
    }

    /// Defines an agent. Like every definition, it can be read on return.
    pub fn agent(&self, agent: &Agent) {
        self.define(&Definition::Agent(agent));
    }

    /// Adds to what is known of the offset of an agent's clock.
    pub fn clock(&self, agent: u32, offset: ClockOffset) {
        self.define(&Definition::Clock(agent, offset));
    }

    /// Says that an untimed packet was seen to be done at `at_ns`. Its record cannot say so.
    pub fn untimed_finished(&self, at_ns: u64) {
        // Relaxed: a counter publishes no other data.
        (self.counter(Counter::LAST_UNTIMED_END, None)).fetch_max(at_ns, Relaxed);
    }

    /// Records that code was loaded. Under a size limit it does not, because a program may load code
    /// any number of times, and those records would push out the definitions that others need.
    pub fn code_load(&self, load: CodeLoad) {
        if self.kernel_names.is_none() {
            self.define(&Definition::CodeLoad(load));
        }
    }

    /// Defines a queue.
    pub fn queue(&self, queue: &Queue) {
        self.define(&Definition::Queue(queue));
    }

    /// Says that a queue was destroyed.
    pub fn queue_destroyed(&self, id: u32, at_ns: u64) {
        self.define(&Definition::QueueDestroyed { id, at_ns });
    }

    /// Defines a kernel, before the slot of its first dispatch is published.
    pub fn kernel(&self, kernel: &Kernel) {
        match self
            .kernel_names
            .as_ref()
            .filter(|_| self.control.is_real())
        {
            Some(names) => names.lock().unpoison().define(kernel, |it| self.define(it)),
            None => self.define(&Definition::Kernel(kernel)),
        }
    }

    /// Records a fault.
    pub fn fault(&self, fault: &Fault) {
        self.define(&Definition::Fault(fault));
    }

    /// Records the arguments of a dispatch that has not finished.
    pub fn arguments(&self, arguments: &Arguments) {
        self.define(&Definition::Arguments(arguments));
    }

    /// Names an API function, before its first call is recorded.
    pub fn api(&self, api: &Api) {
        self.define(&Definition::Api(api));
    }

    /// Gives label number `n` its text.
    pub fn label(&self, n: u32, text: &str) {
        self.define(&Definition::Label(n, text));
    }

    /// Defines code that frames are in, before a stack names it. A binary's `file` goes to the
    /// launcher, which can then read its symbols even if it is deleted.
    pub fn source(&self, id: u32, source: &Source, file: Option<&File>) {
        self.define(&Definition::Stack(StackDefinition::Source(id, source)));
        if let (Source::Binary(binary), Some(file), true) = (source, file, self.control.is_real()) {
            launcher::hand_over(&self.run, self.id, binary, file);
        }
    }

    /// Defines a call stack, before a record names it.
    pub fn stack(&self, id: u32, stack: &Stack) {
        self.define(&Definition::Stack(StackDefinition::Stack(id, stack)));
    }

    /// Records a name that the program has given. It replaces an earlier one.
    pub fn name(&self, named: Named, name: &[u8]) {
        self.define(&Definition::GivenName(named, name));
    }

    /// Adds a note, which the summary shows.
    pub fn note(&self, text: &str) {
        self.define(&Definition::Note(text));
    }

    /// Takes the lock on the streams of dispatches and barriers, to record a batch of packets.
    #[inline]
    pub fn packets(&self) -> PacketWriter<'_> {
        PacketWriter {
            recorder: self,
            packets: self
                .control
                .is_real()
                .then(|| self.packets.lock().unpoison()),
        }
    }

    /// Records an API call. Threads do not wait for each other here.
    #[inline]
    pub fn call(&self, call: &Call<'_>) {
        if self.control.is_real() {
            self.lasted(call.start_ns, call.end_ns);
            self.calls.record(call);
        }
    }

    /// Records a mark.
    pub fn mark(&self, mark: &Mark<impl AsRef<[u8]>>) {
        self.marker(Marker::Mark(mark));
    }

    /// Records a tool's annotation of a packet.
    pub fn annotation(&self, annotation: &Annotation) {
        if self.control.is_real() {
            let (writer, previous) = &mut *self.markers.lock().unpoison();
            put(writer, previous, annotation);
        }
    }

    /// Records that a range has opened, before anything refers to it. Its end is ignored.
    pub fn range_opened(&self, range: &Range<impl AsRef<[u8]>>) {
        self.marker(Marker::Opened(range));
    }

    /// Records that a range has closed. Readers ignore an id that is not open.
    pub fn range_closed(&self, id: u64, end_ns: u64) {
        self.marker::<&[u8]>(Marker::Closed { id, end_ns });
    }

    /// Records that a copy is in flight. Its start and end are ignored.
    pub fn copy_submitted(&self, copy: &MemoryCopy) {
        self.copy(CopyEvent {
            copy: *copy,
            finished: false,
        });
    }

    /// Records a copy that has finished. Readers then no longer list the copy with this id as in
    /// flight.
    pub fn copy_finished(&self, copy: &MemoryCopy) {
        self.lasted(copy.start_ns, copy.end_ns);
        self.copy(CopyEvent {
            copy: *copy,
            finished: true,
        });
    }

    /// Keeps the trace's bound on durations true. A reader of a window goes by it to know how far
    /// past the window's end it must look.
    #[inline(always)]
    fn lasted(&self, start_ns: u64, end_ns: u64) {
        // Relaxed: the bound publishes no other data. A stale one only has it defined again.
        if end_ns.saturating_sub(start_ns) > self.longest_ns.load(Relaxed) {
            self.raise_longest(end_ns - start_ns);
        }
    }

    #[cold]
    fn raise_longest(&self, ns: u64) {
        let bound = ns.saturating_mul(2).max(LEAST_BOUND_NS);
        self.define(&Definition::Longest(bound));
        // Relaxed: as in `lasted`.
        self.longest_ns.fetch_max(bound, Relaxed);
    }

    /// Writes all records and a checkpoint to the file, but waits at most two seconds for the disk.
    ///
    /// With `exiting`, it also marks the trace as ended normally, and removes the segment's name if
    /// the file now holds everything. Recording may go on afterwards, followed by another flush.
    pub fn flush(&self, exiting: bool) {
        if !self.is_in_own_process() {
            return;
        }
        if exiting {
            // Relaxed: the flush below takes the lock of `Flushes`, and the log thread takes that
            // lock before it reads this flag.
            self.control.exited.store(1, Relaxed);
        }
        let (complete, warning) = self.flushes.flush(&self.pool.log_alarm);
        if let Some(warning) = warning {
            self.warn(&warning);
        }
        if exiting && complete {
            self.pool.segment.unlink();
        }
    }

    /// Whether this is the process that started the recorder. The pid is compared too, because a
    /// child that was made without the C library's `fork` has nothing mapped where the segment was.
    fn is_in_own_process(&self) -> bool {
        std::process::id() == self.pid && self.control.is_real()
    }

    fn warn(&self, text: &str) {
        if let Some(warn) = self.warn {
            warn(text);
        }
    }

    /// Prepares a scan of the slots and tallies that have been handed out so far.
    fn scan(&self) -> SlotScan<'static> {
        let allocations = self.allocations.lock().unpoison();
        SlotScan {
            control: self.control,
            slots: allocations.slots.clone(),
            tallies: allocations.tallies.clone(),
        }
    }

    fn define(&self, definition: &Definition<'_>) {
        if self.control.is_real() {
            put(
                &mut *self.definitions.lock().unpoison(),
                &mut (),
                definition,
            );
        }
    }

    #[inline(always)]
    fn marker<Text: AsRef<[u8]>>(&self, marker: BorrowedMarker<'_, Text>) {
        if self.control.is_real() {
            let (writer, previous) = &mut *self.markers.lock().unpoison();
            put(writer, previous, &marker);
        }
    }

    fn copy(&self, event: CopyEvent) {
        if self.control.is_real() {
            let (writer, previous) = &mut *self.copies.lock().unpoison();
            put(writer, previous, &event);
        }
    }
}
