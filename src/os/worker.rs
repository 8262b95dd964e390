//! A background thread that can be started, woken and stopped from any other thread.

use std::ffi::CStr;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::os::Unpoison;
use crate::os::threads::{Alarm, Thread, spawn};

/// A thread that is started when first needed, does rounds of work, and sleeps between them.
#[derive(Default)]
pub(crate) struct Worker {
    thread: Mutex<Option<Thread>>,
    /// Whether the thread has been started. Relaxed accesses are enough: `start` tests and sets the
    /// flag under the lock on `thread`, and no other data is published through it.
    started: AtomicBool,
    /// Whether the thread has been asked to end.
    stopping: AtomicBool,
    alarm: Alarm,
}

impl Worker {
    /// Starts the thread, unless it has been started before. The thread calls `round` again and
    /// again. After each call it sleeps for the time that the call returned, or until it is woken.
    pub(crate) fn start(
        &'static self,
        name: &'static CStr,
        mut round: impl FnMut() -> Duration + Send + 'static,
    ) -> io::Result<()> {
        let mut thread = self.thread.lock().unpoison();
        if !self.is_started() {
            *thread = Some(spawn(name, move || {
                // Relaxed: `stop` sets the flag and then wakes this thread through the alarm, and
                // that wake-up makes the flag visible here.
                while !self.stopping.load(Relaxed) {
                    self.alarm.sleep(round());
                }
            })?);
            self.started.store(true, Relaxed);
        }
        Ok(())
    }

    pub(crate) fn is_started(&self) -> bool {
        self.started.load(Relaxed)
    }

    /// Wakes the thread if it is sleeping. If it is not, its next sleep ends at once.
    pub(crate) fn wake(&self) {
        self.alarm.wake();
    }

    /// Tells the thread to end after its current round of work.
    pub(crate) fn ask_to_stop(&self) {
        // Relaxed: the wake-up that follows is a release, which pairs with the acquire at the end
        // of the thread's sleep. So the thread sees the flag before it begins another round.
        self.stopping.store(true, Relaxed);
        self.wake();
    }

    /// As [`Self::ask_to_stop`], and waits until the thread has ended.
    pub(crate) fn stop(&self) {
        self.ask_to_stop();
        let thread = self.thread.lock().unpoison().take();
        if let Some(thread) = thread {
            thread.join();
        }
    }
}
