//! The log thread, which is the only thread that waits for the disk.
//!
//! It wakes periodically, when buffers pile up, and when a flush is requested. When buffers pile up
//! it only writes those that are sealed. Otherwise it makes a checkpoint: it seals every stream's
//! buffer, scans the slots for packets in flight, writes the buffers, and writes the checkpoint
//! last. So a reader that finds a checkpoint need not wait for any record that it counts: if the
//! file lacks one, that record could not be kept or written.
//!
//! The thread takes a stream's lock only to seal its buffer, and never holds a lock while it
//! writes. A blocked disk therefore cannot block a thread of the program that is making a record.

use super::Recorder;
use super::file::LogFile;
use super::flushes::Flushes;
use crate::format::checkpoint::Checkpoint;
use crate::format::chunk::Chunk;
use crate::format::file::TraceFile;
use crate::format::{PerStream, stream};
use crate::model::Ending;
use crate::os::{Unpoison, clock};
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

const MILLISECOND_NS: u64 = 1_000_000;
/// How often the log thread writes a checkpoint while the trace is changing.
pub const PERIOD_NS: u64 = 100 * MILLISECOND_NS;
/// After this long without a change in the trace, the log thread wakes only every `IDLE_PERIOD_NS`.
const IDLE_AFTER_NS: u64 = 1_000 * MILLISECOND_NS;
const IDLE_PERIOD_NS: u64 = 400 * MILLISECOND_NS;
/// A checkpoint is written this often even if nothing has changed, because its time is all that
/// tells a reader on another host that the process is alive.
const HEARTBEAT_NS: u64 = 5_000 * MILLISECOND_NS;
/// How many of each queue's packets in flight a periodic checkpoint may list, and how many the
/// checkpoint at exit may.
const LISTED: usize = 32;
const LISTED_AT_EXIT: usize = 4096;

/// The open trace file, and what the log thread remembers between one checkpoint and the next.
pub struct LogWriter {
    recorder: &'static Recorder,
    file: TraceFile<LogFile>,
    /// Scratch space, into which each buffer is copied on its way to the file.
    chunk: Chunk,
    /// How many records each stream had been given when the log thread last sealed its buffer.
    counts: PerStream,
    last: Checkpoint,
    /// The last checkpoint could not be written, or some records could not be written before it.
    /// The next period makes another checkpoint even if nothing has changed.
    behind: bool,
    /// A write has failed before, so the user has had the warning about lost records.
    has_failed: bool,
    /// How many bytes of records have gone to the file since the last inventory of memory.
    since_inventory: u64,
}

impl LogWriter {
    /// Makes the writer for a file that holds only its header and the checkpoint `first`.
    pub fn new(recorder: &'static Recorder, file: TraceFile<LogFile>, first: Checkpoint) -> Self {
        Self {
            recorder,
            file,
            chunk: Chunk::default(),
            counts: [0; stream::COUNT],
            last: first,
            behind: false,
            has_failed: false,
            since_inventory: 0,
        }
    }

    /// The recorder's `Flushes`, as a reference that a new thread can keep.
    pub fn flushes(&self) -> &'static Flushes {
        &self.recorder.flushes
    }

    /// Whether the last checkpoint left nothing in the live segment that the file lacks.
    pub fn has_written_all(&self) -> bool {
        !self.behind
    }

    /// Whether the process has begun to exit normally.
    pub fn is_exiting(&self) -> bool {
        // Relaxed: `Recorder::flush` sets the flag before it takes the lock of `Flushes` to make its
        // request, and the log thread takes that lock before it serves the request.
        self.recorder.control.exited.load(Relaxed) != 0
    }

    /// The body of the log thread. It returns when `Flushes` says that the thread is to end.
    pub fn run(mut self) {
        self.file.disk.isolate();
        let recorder = self.recorder;
        let mut changed_at = clock::boottime_ns();
        let mut due = changed_at + PERIOD_NS;
        loop {
            let now = clock::boottime_ns();
            // Relaxed: the time publishes no other data, and readers use it only once the process
            // is dead.
            recorder.control.alive_ns.store(now, Relaxed);
            let request = recorder.flushes.unanswered();
            let round = AssertUnwindSafe(|| {
                if request.is_some() || now >= due {
                    if self.checkpoint(now, request.is_some()) {
                        changed_at = now;
                    }
                    let is_idle = now - changed_at >= IDLE_AFTER_NS;
                    due = now + if is_idle { IDLE_PERIOD_NS } else { PERIOD_NS };
                } else {
                    self.write_sealed(recorder.pool.next_seal_number());
                    self.take_inventory_if_due();
                }
            });
            // No packet waits for this thread, so a panic here need not harm the program.
            if panic::catch_unwind(round).is_err() {
                (self.behind, due) = (true, now + IDLE_PERIOD_NS);
                let warning =
                    "writing the trace failed through a fault in aqltap, so it may lack records";
                recorder.flushes.leave_warning(warning.into());
            }
            if let Some(request) = request {
                match recorder.flushes.answer(request, self) {
                    Some(writer) => self = writer,
                    None => return,
                }
            }
            let left = due.saturating_sub(clock::boottime_ns());
            recorder.pool.log_alarm.sleep(Duration::from_nanos(left));
        }
    }

    /// Writes all records and a checkpoint, if the trace has changed or a checkpoint is due for
    /// another reason, such as a `requested` flush. Returns whether the trace had changed.
    fn checkpoint(&mut self, now: u64, requested: bool) -> bool {
        let recorder = self.recorder;
        let control = recorder.control;
        let last = &self.last;
        let exited = self.is_exiting();
        let forced =
            requested || self.behind || (!exited && now.saturating_sub(last.at_ns) >= HEARTBEAT_NS);
        let counted = (0..stream::COUNT).any(|stream| control.count(stream) != last.counts[stream]);

        let mut sealed_all = true;
        if counted {
            sealed_all = recorder.calls.seal(&mut self.counts);
            self.counts[stream::COPIES] = recorder.copies.lock().unpoison().0.seal();
            self.counts[stream::MEMORY] = recorder.memory.seal();
            let mut packets = recorder.packets.lock().unpoison();
            self.counts[stream::BARRIERS] = packets.barriers.seal();
            self.counts[stream::DISPATCHES] = packets.dispatches.seal();
        }
        let before = recorder.pool.next_seal_number();
        // The blocks of slots are listed only now, because one may have been added for the packets
        // whose records were just sealed.
        let listed = if exited { LISTED_AT_EXIT } else { LISTED };
        let mut next = recorder.scan().checkpoint(self.counts, listed, exited);
        let Checkpoint {
            number,
            at_ns,
            unix_ns,
            file_len,
            ..
        } = self.last;
        let changed = counted
            || self.last
                != Checkpoint {
                    number,
                    at_ns,
                    unix_ns,
                    file_len,
                    ..next.clone()
                };
        if changed || forced {
            let mut defined = self.write_sealed(before);
            if self.take_inventory_if_due() {
                self.counts[stream::MEMORY] = recorder.memory.seal();
                defined &= self.write_sealed(recorder.pool.next_seal_number());
            }
            next.counts = self.counts;
            // A list of packets that is too long for the checkpoint goes into extra chunks, which
            // make the file grow. We allow that only during the exit, and then only on request or
            // after a change, so that a hung process does not fill the disk.
            let overflow = next.ending == Ending::Exited && (requested || changed);
            let written = self
                .file
                .checkpoint(&mut next, overflow)
                .inspect_err(|error| self.report(error))
                .is_ok();
            self.behind = !(sealed_all && defined && written);
            self.last = next;
        }
        changed
    }

    /// Writes the buffers whose seal numbers are below `before`, preceded by all definitions and
    /// markers so far, since their records may refer to those.
    ///
    /// A chunk that cannot be written is lost, unless it holds definitions. Those are kept for
    /// another attempt, and the result is then false.
    fn write_sealed(&mut self, before: u64) -> bool {
        let pool = self.recorder.pool;
        self.counts[stream::MARKERS] = self.recorder.markers.lock().unpoison().0.seal();
        self.counts[stream::DEFINITIONS] = self.recorder.definitions.lock().unpoison().seal();
        let referred_to_before = pool.next_seal_number();
        let mut defined = true;
        while let Some(sealed) = pool.next_sealed(|sealed| match sealed.stream {
            stream::DEFINITIONS => defined && sealed.seal_number < referred_to_before,
            stream::MARKERS => sealed.seal_number < referred_to_before,
            _ => sealed.seal_number < before,
        }) {
            if sealed.buffer.copy(&mut self.chunk)
                && let Err(error) = self.file.append(self.chunk.span, &self.chunk.body)
            {
                self.report(&error);
                if sealed.stream == stream::DEFINITIONS {
                    pool.put_back(sealed);
                    defined = false;
                    continue;
                }
            }
            self.since_inventory += self.chunk.body.len() as u64;
            pool.release(sealed);
        }
        defined
    }

    /// Has an inventory of memory recorded, if a size limit may soon overwrite the last one. Returns
    /// whether it did.
    fn take_inventory_if_due(&mut self) -> bool {
        let is_taken = (self.recorder.memory).take_inventory_after(self.since_inventory);
        if is_taken {
            self.since_inventory = 0;
        }
        is_taken
    }

    /// Tells the user about the first write that fails, both by a note in the trace and by a
    /// warning.
    fn report(&mut self, error: &io::Error) {
        if !std::mem::replace(&mut self.has_failed, true) {
            let text = format!(
                "records were lost because {:?} could not be written: {error}",
                self.recorder.path
            );
            self.recorder.control.set_failure(&error.to_string());
            self.recorder.note(&text);
            self.recorder.flushes.leave_warning(text);
        }
    }
}
