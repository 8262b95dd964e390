//! How the program's threads start the log thread, ask it to write everything, and wait for it.
//!
//! Requests are numbered. A thread that wants a flush raises `asked`, wakes the log thread and waits
//! until `answered` has caught up. The log thread reads `asked` before it starts to write, so its
//! answer covers every record that was made before the request. Every wait has a time limit, since
//! a blocked disk must not hold up the program.
//!
//! The [`LogWriter`] holds the open file and all that has to last from one log thread to the next.
//! A running thread owns it. In [`LogMode::OnDemand`] the thread puts it back here before it ends.

use super::LogMode;
use super::log::{self, LogWriter};
use crate::os::threads::{self, Alarm, Thread};
use crate::os::{Unpoison, clock};
use std::ffi::CStr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

const THREAD_NAME: &CStr = c"aqltap-log";
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);
/// Time enough for a healthy disk to take the records that built up while there was no log thread.
const WRITE_OUT_TIMEOUT: Duration = Duration::from_millis(20);

/// The requests to write everything to the file, and the thread that answers them.
#[derive(Default)]
pub struct Flushes {
    state: Mutex<State>,
    answered: Condvar,
    /// The time from which it is worth calling [`Self::write_out`]: 0 while there is no log thread,
    /// `u64::MAX` while there is one, and a little in the future after one has failed to start.
    /// Every access is Relaxed: this is only a hint, and `write_out` checks again under the lock.
    write_out_from_ns: AtomicU64,
}

#[derive(Default)]
struct State {
    mode: LogMode,
    /// The number of the latest request.
    asked: u64,
    /// The number of the latest request that the log thread has carried out.
    answered: u64,
    /// The number of the latest request whose caller stopped waiting because the disk was slow.
    timed_out: u64,
    /// When the latest request was answered, the live segment held nothing that the file lacked.
    complete: bool,
    /// A warning for the user. The log thread has its own descriptor table and so no standard
    /// error; the next of the program's threads to ask for a flush prints the warning.
    warning: Option<String>,
    /// A log thread has failed to start before, so the user has had the warning about that.
    start_has_failed: bool,
    /// The log thread that owns the `LogWriter`, or that has been started and is about to take it.
    thread: Option<Thread>,
    /// A log thread that has put the `LogWriter` back and is ending, and that nobody has joined.
    ended: Option<Thread>,
    /// The `LogWriter`, while no thread owns it.
    idle: Option<LogWriter>,
}

type Locked<'a> = MutexGuard<'a, State>;

impl Flushes {
    /// Keeps a new recorder's `writer` for the first log thread.
    pub fn install(&self, writer: LogWriter) {
        self.lock().idle = Some(writer);
    }

    /// Changes the mode, and starts the log thread if the new mode needs one. If the thread cannot
    /// be started, it returns any warning that is due.
    pub fn set_mode(&self, mode: LogMode) -> Option<String> {
        let mut state = self.lock();
        state.mode = mode;
        if mode == LogMode::OnDemand || self.ensure_thread(&mut state, Self::run_log) {
            return None;
        }
        state.warning.take()
    }

    /// Has everything written to the file, and waits for that. `log_alarm` wakes the log thread.
    /// Returns whether the file now holds all that the segment does, and any warning that is due.
    pub fn flush(&self, log_alarm: &Alarm) -> (bool, Option<String>) {
        let mut state = self.lock();
        state.asked += 1;
        let request = state.asked;
        if !self.ensure_thread(&mut state, Self::run_log) {
            return (false, state.warning.take());
        }
        log_alarm.wake();
        // If an earlier request timed out and is still unanswered, the disk is still blocked, and
        // the program is not made to wait for it a second time.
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

    /// Whether [`Self::write_out`] would try to start a thread at `now_ns`. It takes no lock.
    #[inline]
    pub fn can_write_out(&self, now_ns: u64) -> bool {
        now_ns >= self.write_out_from_ns.load(Relaxed)
    }

    /// Starts a log thread, unless there is one, and waits briefly for it to write everything. On a
    /// slow disk the thread goes on by itself. If the thread cannot be started, it returns any
    /// warning that is due.
    pub fn write_out(&self) -> Option<String> {
        let mut state = self.lock();
        // Another of the program's threads may have started a log thread just before us.
        if state.thread.is_some() {
            return None;
        }
        state.asked += 1;
        if !self.ensure_thread(&mut state, Self::run_log_in_inner_thread) {
            return state.warning.take();
        }
        join_ended(self.wait(state, WRITE_OUT_TIMEOUT));
        None
    }

    /// Tells the log thread the number of the latest request, unless that has been answered.
    pub fn unanswered(&self) -> Option<u64> {
        let state = self.lock();
        (state.asked > state.answered).then_some(state.asked)
    }

    /// Tells the waiting threads that the log thread has carried out `request`. Returns `writer` if
    /// the log thread is to go on, and keeps it for the next thread if this one is to end.
    pub fn answer(&self, request: u64, writer: LogWriter) -> Option<LogWriter> {
        let mut state = self.lock();
        (state.answered, state.complete) = (request, writer.has_written_all());
        self.answered.notify_all();
        // The log thread never ends during the exit. If the exit began because the program's last
        // thread ended, the C library would take our thread for the last one in turn, and exit a
        // second time on a thread whose descriptor table lacks the program's files.
        if state.mode == LogMode::Continuous || state.asked != request || writer.is_exiting() {
            return Some(writer);
        }
        state.ended = state.thread.take();
        state.idle = Some(writer);
        self.write_out_from_ns.store(0, Relaxed);
        None
    }

    /// Keeps a warning from the log thread until one of the program's threads can print it.
    pub fn leave_warning(&self, text: String) {
        self.lock().warning = Some(text);
    }

    fn lock(&self) -> Locked<'_> {
        self.state.lock().unpoison()
    }

    /// Starts a log thread that runs `body`, unless there is one. Returns whether there is one now.
    fn ensure_thread(&self, state: &mut State, body: fn(&'static Self)) -> bool {
        let (None, Some(writer)) = (&state.thread, &state.idle) else {
            return true;
        };
        let flushes = writer.flushes();
        self.write_out_from_ns.store(u64::MAX, Relaxed);
        match threads::spawn(THREAD_NAME, move || body(flushes)) {
            Ok(thread) => state.thread = Some(thread),
            Err(error) => {
                let retry_ns = clock::boottime_ns() + log::PERIOD_NS;
                self.write_out_from_ns.store(retry_ns, Relaxed);
                if !std::mem::replace(&mut state.start_has_failed, true) {
                    state.warning = Some(format!(
                        "cannot start a thread: {error}; records stay in shared memory, where aqltap on this host finds them, until that is full"
                    ));
                }
            }
        }
        state.thread.is_some()
    }

    fn run_log(&self) {
        let writer = self.lock().idle.take();
        if let Some(writer) = writer {
            writer.run();
        }
    }

    /// Runs the log on a second thread, and waits for that thread to end.
    ///
    /// The caller of `write_out` does not wait for a slow disk, so the thread that it starts may
    /// outlive all of the program's threads. The C library then runs the exit handlers on that
    /// thread, and they need the program's open files. A thread that runs the log gives those files
    /// up for a descriptor table of its own. So this thread keeps the files, and ends last.
    fn run_log_in_inner_thread(&'static self) {
        match threads::spawn(THREAD_NAME, || self.run_log()) {
            Ok(thread) => thread.join(),
            Err(_) => self.run_log(),
        }
    }

    /// Waits for the answer to the latest request, for at most `timeout`.
    fn wait<'a>(&self, state: Locked<'a>, timeout: Duration) -> Locked<'a> {
        let request = state.asked;
        let is_due = |state: &mut State| state.answered < request;
        let waited = self.answered.wait_timeout_while(state, timeout, is_due);
        waited.unpoison().0
    }
}

/// Releases the lock, and waits until a log thread that is ending has gone. Otherwise that thread
/// could outlive the program's last one, and would then run the exit handlers with a descriptor
/// table that lacks the program's files.
fn join_ended(mut state: Locked<'_>) {
    let ended = state.ended.take();
    drop(state);
    if let Some(ended) = ended {
        ended.join();
    }
}
