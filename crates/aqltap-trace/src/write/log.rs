//! The log thread: the only one that waits for the disk.

use super::Recorder;
use super::output::Output;
use super::pool::{Pool, lock};
use crate::format::checkpoint::Checkpoint;
use crate::format::chunk::{Chunk, Span};
use crate::format::file::TraceFile;
use crate::format::{PerStream, stream};
use crate::model::Ending;
use crate::os::{clock, threads};
use crate::segment::census::Census;
use std::ffi::CStr;
use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const NAME: &CStr = c"aqltap-log";
const MILLISECOND: u64 = 1_000_000;
const PERIOD: u64 = 100 * MILLISECOND;
/// After this long without a change, it looks less often.
const IDLE_AFTER: u64 = 1_000 * MILLISECOND;
const IDLE_PERIOD: u64 = 400 * MILLISECOND;
/// A checkpoint is rewritten this often regardless, so that other hosts see a sign of life.
const HEARTBEAT: u64 = 5_000 * MILLISECOND;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);
/// Time enough for a healthy disk to take what has gathered while the log had no thread.
const NUDGE_TIMEOUT: Duration = Duration::from_millis(20);
/// How many of each queue's packets a periodic checkpoint may list, and the one at exit.
const LISTED: usize = 32;
const LISTED_AT_EXIT: usize = 4096;
/// With more blocks of slots than this, only a change in some count leads to a scan of them.
const CHEAP_SCAN: usize = 4;

/// Requests to write everything out, and their answers.
#[derive(Default)]
pub struct Flushes {
    state: Mutex<FlushState>,
    answered: Condvar,
    /// From when a [nudge](Self::nudge) is of use: never while a thread runs the log, and not at
    /// once after one failed to start. Relaxed: it is a hint, which is changed under the lock.
    pub nudge_from_ns: AtomicU64,
}

#[derive(Default)]
struct FlushState {
    asked: u64,
    answered: u64,
    /// The last request that was given up on.
    timed_out: u64,
    /// The last answer left nothing in the segment that the file lacks.
    complete: bool,
    /// The log thread has no standard error, so this waits for a thread that has.
    warning: Option<String>,
    /// The log thread is to end once it has answered every request.
    resting: bool,
    /// One has failed to start, which is said once.
    refused: bool,
    /// The thread that has the log, or is about to take it.
    thread: Option<threads::Thread>,
    /// One that has given the log up.
    ended: Option<threads::Thread>,
    /// The log, while no thread runs it.
    idle: Option<Log>,
}

impl FlushState {
    fn put_down(&mut self, log: Log) {
        // Relaxed: see the field.
        log.recorder.flushes.nudge_from_ns.store(0, Relaxed);
        self.idle = Some(log);
    }

    /// Starts a thread for an idle log, which runs `body`. Returns whether the log has one.
    fn start(&mut self, body: fn(&'static Flushes)) -> bool {
        let Some(flushes) = self.idle.as_ref().map(|log| &log.recorder.flushes) else {
            return true;
        };
        // One that is on its way already will take the log.
        if self.thread.is_some() {
            return true;
        }
        // Relaxed, here and below: see the field.
        flushes.nudge_from_ns.store(u64::MAX, Relaxed);
        match threads::spawn(NAME, move || body(flushes)) {
            Ok(thread) => self.thread = Some(thread),
            Err(error) => {
                let retry_ns = clock::boottime_ns() + PERIOD;
                flushes.nudge_from_ns.store(retry_ns, Relaxed);
                if !std::mem::replace(&mut self.refused, true) {
                    self.warning = Some(format!(
                        "cannot start a thread: {error}; records stay in shared memory, where aqltap on this host finds them, until that is full"
                    ));
                }
            }
        }
        self.thread.is_some()
    }
}

fn run_log(flushes: &Flushes) {
    let log = lock(&flushes.state).idle.take();
    if let Some(log) = log {
        log.run();
    }
}

/// For a thread that nobody may join, and so may be the process's last and run its exit handlers.
/// It keeps the program's files for those, and leaves giving them up to another.
fn run_log_apart(flushes: &'static Flushes) {
    match threads::spawn(NAME, || run_log(flushes)) {
        Ok(thread) => thread.join(),
        Err(_) => run_log(flushes),
    }
}

impl Flushes {
    /// Returns any warning that is due.
    pub fn set_resting(&self, resting: bool) -> Option<String> {
        let mut state = lock(&self.state);
        state.resting = resting;
        if resting || state.start(run_log) {
            return None;
        }
        state.warning.take()
    }

    /// Asks and waits. Returns whether the file now holds all, and any warning that is due.
    pub fn request(&self, pool: &Pool) -> (bool, Option<String>) {
        let mut state = lock(&self.state);
        state.asked += 1;
        let request = state.asked;
        if !state.start(run_log) {
            return (false, state.warning.take());
        }
        pool.log_alarm.wake();
        // A disk that is still blocked is not waited for twice.
        if state.timed_out <= state.answered {
            state = self.wait(state, FLUSH_TIMEOUT);
            if state.answered < request {
                state.timed_out = request;
                state.warning.get_or_insert_with(|| "the disk is slow, so the end of the trace stays in shared memory, where aqltap on this host finds it".into());
            }
        }
        let complete = state.answered >= request && state.complete;
        let warning = state.warning.take();
        join_ended(state);
        (complete, warning)
    }

    /// Asks, and waits briefly; on a slow disk, the thread goes on by itself. Returns any warning
    /// that is due.
    pub fn nudge(&self) -> Option<String> {
        let mut state = lock(&self.state);
        // Another of the program's threads may have come first.
        if state.thread.is_some() {
            return None;
        }
        state.asked += 1;
        if !state.start(run_log_apart) {
            return state.warning.take();
        }
        join_ended(self.wait(state, NUDGE_TIMEOUT));
        None
    }

    /// Waits for the answer to the latest request.
    fn wait<'a>(&self, state: Locked<'a>, timeout: Duration) -> Locked<'a> {
        let request = state.asked;
        let is_due = |state: &mut FlushState| state.answered < request;
        let waited = self.answered.wait_timeout_while(state, timeout, is_due);
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

type Locked<'a> = MutexGuard<'a, FlushState>;

/// Were ours the last thread, it would run the exit handlers without the program's files.
fn join_ended(mut state: Locked<'_>) {
    let ended = state.ended.take();
    drop(state);
    if let Some(ended) = ended {
        ended.join();
    }
}

/// Makes the log, which no thread runs yet.
pub fn begin(recorder: &'static Recorder, file: TraceFile<Output>, first: Checkpoint) {
    let chunk = Chunk {
        span: Span {
            stream: 0,
            first: 0,
            count: 0,
        },
        body: Vec::new(),
    };
    let log = Log {
        recorder,
        file,
        chunk,
        counts: [0; stream::COUNT],
        last: first,
        behind: false,
        has_failed: false,
    };
    lock(&recorder.flushes.state).put_down(log);
}

struct Log {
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

impl Log {
    fn run(mut self) {
        self.file.disk.isolate();
        let flushes = &self.recorder.flushes;
        let mut changed_at = clock::boottime_ns();
        let mut due = changed_at + PERIOD;
        loop {
            let now = clock::boottime_ns();
            // Relaxed: read only after this process's death.
            self.recorder.control.alive_ns.store(now, Relaxed);
            let request = Some(lock(&flushes.state))
                .filter(|state| state.asked > state.answered)
                .map(|state| state.asked);
            if request.is_some() || now >= due {
                if self.checkpoint(now, request.is_some()) {
                    changed_at = now;
                }
                due = now
                    + if now - changed_at < IDLE_AFTER {
                        PERIOD
                    } else {
                        IDLE_PERIOD
                    };
            } else {
                self.write_sealed(self.recorder.pool.ticket());
            }
            if let Some(request) = request {
                let mut state = lock(&flushes.state);
                (state.answered, state.complete) = (request, !self.behind);
                flushes.answered.notify_all();
                // When the program's last thread has ended and is running the exit handlers, the C
                // library would take ours for the last again, and exit without the program's files.
                // Relaxed: the request's lock carries it here.
                let exiting = self.recorder.control.exited.load(Relaxed) != 0;
                if state.resting && state.asked == request && !exiting {
                    state.ended = state.thread.take();
                    state.put_down(self);
                    return;
                }
            }
            let left = due.saturating_sub(clock::boottime_ns());
            self.recorder.pool.log_alarm.nap(Duration::from_nanos(left));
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
        // Relaxed, here and below: a change that is missed now is seen the next time.
        let exited = control.exited.load(Relaxed) != 0;
        let forced =
            requested || self.behind || (!exited && now.saturating_sub(last.at_ns) >= HEARTBEAT);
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
            lock(&self.recorder.flushes.state).warning = Some(text);
        }
    }
}
