//! The log thread: the only one that waits for the disk.

use super::Recorder;
use super::output::Output;
use super::pool::lock;
use crate::format::checkpoint::Checkpoint;
use crate::format::chunk::Chunk;
use crate::format::file::TraceFile;
use crate::format::{PerStream, stream};
use crate::model::Ending;
use crate::os::clock;
use crate::segment::census::Census;
use std::io;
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
/// How many of each queue's packets a periodic checkpoint may list, and the one at exit.
const LISTED: usize = 32;
const LISTED_AT_EXIT: usize = 4096;
/// With more blocks of slots than this, only a change in some count leads to a scan of them.
const CHEAP_SCAN: usize = 4;

/// The open trace file, and what the log thread remembers between one checkpoint and the next.
pub struct LogWriter {
    recorder: &'static Recorder,
    file: TraceFile<Output>,
    chunk: Chunk,
    /// Each stream's count when it was last sealed.
    counts: PerStream,
    last: Checkpoint,
    /// The last checkpoint, or something that it should have counted, is still to be written.
    behind: bool,
    has_failed: bool,
}

impl LogWriter {
    /// Makes the writer for a file that holds only its header and the checkpoint `first`.
    pub fn new(recorder: &'static Recorder, file: TraceFile<Output>, first: Checkpoint) -> Self {
        Self {
            recorder,
            file,
            chunk: Chunk::default(),
            counts: [0; stream::COUNT],
            last: first,
            behind: false,
            has_failed: false,
        }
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
            if request.is_some() || now >= due {
                if self.checkpoint(now, request.is_some()) {
                    changed_at = now;
                }
                let is_idle = now - changed_at >= IDLE_AFTER_NS;
                due = now + if is_idle { IDLE_PERIOD_NS } else { PERIOD_NS };
            } else {
                self.write_sealed(recorder.pool.ticket());
            }
            if let Some(request) = request {
                match recorder.flushes.answer(request, self) {
                    Some(writer) => self = writer,
                    None => return,
                }
            }
            let left = due.saturating_sub(clock::boottime_ns());
            recorder.pool.log_alarm.nap(Duration::from_nanos(left));
        }
    }

    /// Writes out all that there is, if anything has changed. Returns whether something had.
    fn checkpoint(&mut self, now: u64, requested: bool) -> bool {
        let recorder = self.recorder;
        let control = recorder.control;
        let (slots, tallies) = recorder.blocks();
        let census = Census {
            control,
            slots: &slots,
            tallies: &tallies,
        };
        let last = &self.last;
        let exited = self.is_exiting();
        let forced =
            requested || self.behind || (!exited && now.saturating_sub(last.at_ns) >= HEARTBEAT_NS);
        let counted = (0..stream::COUNT).any(|stream| control.count(stream) != last.counts[stream]);
        if !forced && !counted && slots.len() > CHEAP_SCAN {
            let counters = last.counters.iter().zip(&control.counters);
            if census.tally() == [last.seen, last.filtered, last.untimed]
                && recorder.capturing() == last.capturing
                && counters
                    .into_iter()
                    .all(|(&last, counter)| last == counter.load(Relaxed))
            {
                return false;
            }
        }

        let mut sealed_all = true;
        if counted {
            sealed_all = recorder.lanes.seal(&mut self.counts);
            self.counts[stream::COPIES] = lock(&recorder.copies).0.seal();
            let mut packets = lock(&recorder.packets);
            self.counts[stream::BARRIERS] = packets.barriers.seal();
            self.counts[stream::DISPATCHES] = packets.dispatches.seal();
        }
        let ticket = recorder.pool.ticket();
        // Blocks may have been added for the packets that were just sealed.
        let (slots, tallies) = recorder.blocks();
        let census = Census {
            control,
            slots: &slots,
            tallies: &tallies,
        };
        let mut next = census.take(
            self.counts,
            if exited { LISTED_AT_EXIT } else { LISTED },
            exited,
        );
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
            let defined = self.write_sealed(ticket);
            next.counts = self.counts;
            // Only the first checkpoint of an exit and those asked for may grow the file.
            let spill = next.ending == Ending::Exited && (requested || changed);
            let written = self
                .file
                .checkpoint(&mut next, spill)
                .inspect_err(|error| self.report(error))
                .is_ok();
            self.behind = !(sealed_all && defined && written);
            self.last = next;
        }
        changed
    }

    /// Writes the buffers sealed before `ticket`, after the definitions and markers that they may
    /// refer to. A chunk that fails is lost, save for definitions: those wait, and the result is false.
    fn write_sealed(&mut self, ticket: u64) -> bool {
        let pool = self.recorder.pool;
        self.counts[stream::MARKERS] = lock(&self.recorder.markers).0.seal();
        self.counts[stream::DEFINITIONS] = lock(&self.recorder.definitions).seal();
        let early_ticket = pool.ticket();
        let mut defined = true;
        while let Some(sealed) = pool.next_sealed(|sealed| match sealed.stream {
            stream::DEFINITIONS => defined && sealed.ticket < early_ticket,
            stream::MARKERS => sealed.ticket < early_ticket,
            _ => sealed.ticket < ticket,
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
            pool.release(sealed);
        }
        defined
    }

    fn report(&mut self, error: &io::Error) {
        if !std::mem::replace(&mut self.has_failed, true) {
            let text = format!(
                "records were lost because {:?} could not be written: {error}",
                self.recorder.path
            );
            self.recorder.note(&text);
            self.recorder.flushes.leave_warning(text);
        }
    }
}
