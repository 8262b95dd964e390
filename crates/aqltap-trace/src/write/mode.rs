//! When a recorder has a log thread, and what takes its place when it has none.
//!
//! A thread of ours changes how a process behaves. A program whose last thread calls
//! `pthread_exit` does not end while ours runs, and some system calls, such as `unshare`, fail in a
//! process with several threads. That does no harm while the GPU runtime runs, since the runtime
//! has threads of its own. Before it starts and after it has shut down, the recorder does without
//! a standing thread.

use super::Recorder;
use crate::os::threads::without_signals;
use std::sync::atomic::Ordering::Relaxed;

/// The time at which the process was last known to be alive is stored at most this often. If every
/// call stored it, the program's threads would contend for its cache line.
const ALIVE_STEP_NS: u64 = 1_000_000;

/// When the log thread, which copies records from the live segment to the file, exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LogMode {
    /// The thread runs all the time, and writes new records and a checkpoint periodically.
    #[default]
    Continuous,
    /// A thread is started for each [`Recorder::flush`] or [`Recorder::write_out`] and ends
    /// afterwards, so it cannot keep the process alive. In between, records wait in the live
    /// segment. The thread of a flush at exit stays until the process ends.
    OnDemand,
}

impl Recorder {
    /// Changes when the log thread exists. [`LogMode::Continuous`] starts the thread at once.
    /// After [`LogMode::OnDemand`], a running thread ends once it has served the next flush.
    pub fn set_log_mode(&self, mode: LogMode) {
        self.may_start_log(|| self.flushes.set_mode(mode));
    }

    /// Returns whether so many records are waiting, with no log thread to write them, that the
    /// caller should call [`Self::write_out`]. While there is no log thread, this also stores
    /// `now_ns` as the time at which the process was last known to be alive.
    #[inline]
    pub fn should_write_out(&self, now_ns: u64) -> bool {
        if !self.flushes.can_write_out(now_ns) {
            return false;
        }
        // Relaxed, twice: the time publishes no other data, and readers use it only once the
        // process is dead.
        if now_ns > self.control.alive_ns.load(Relaxed) + ALIVE_STEP_NS {
            self.control.alive_ns.store(now_ns, Relaxed);
        }
        self.pool.is_filling_up()
    }

    /// Starts a log thread, if there is none, to write the records that are waiting. It waits at
    /// most 20 ms for the disk.
    pub fn write_out(&self) {
        self.may_start_log(|| self.flushes.write_out());
    }

    /// Runs `action`, which may start the log thread, and shows any warning that it returns. In a
    /// forked child it does nothing.
    fn may_start_log(&self, action: impl FnOnce() -> Option<String>) {
        // `action` takes the lock of `Flushes`. A signal handler that called `exit` meanwhile would
        // flush the trace and wait for that lock for ever, so signals are blocked.
        if self.is_in_own_process()
            && let Some(warning) = without_signals(action)
        {
            self.warn(&warning);
        }
    }
}
