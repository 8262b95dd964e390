//! Our background threads.

use std::ffi::CStr;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::os::threads::{Alarm, Thread, spawn};

use crate::os::Unpoison;

/// A thread that is started when first needed, does rounds of work, and naps between them.
#[derive(Default)]
pub(crate) struct Worker {
    thread: Mutex<Option<Thread>>,
    /// Relaxed: it is set under the lock, and guards no data.
    started: AtomicBool,
    stopping: AtomicBool,
    alarm: Alarm,
}

impl Worker {
    /// Starts the thread unless it has been started. `round` returns how long to nap, at most.
    pub(crate) fn start(
        &'static self,
        name: &'static CStr,
        mut round: impl FnMut() -> Duration + Send + 'static,
    ) -> io::Result<()> {
        let mut thread = self.thread.lock().unpoison();
        if !self.is_started() {
            *thread = Some(spawn(name, move || {
                // Relaxed: the `wake` in `stop` orders the store before the next load.
                while !self.stopping.load(Relaxed) {
                    self.alarm.nap(round());
                }
            })?);
            self.started.store(true, Relaxed);
        }
        Ok(())
    }

    pub(crate) fn is_started(&self) -> bool {
        self.started.load(Relaxed)
    }

    /// Ends the current nap, or the next one.
    pub(crate) fn wake(&self) {
        self.alarm.wake();
    }

    /// Ends the thread and waits for it.
    pub(crate) fn stop(&self) {
        // Relaxed: see `start`.
        self.stopping.store(true, Relaxed);
        self.wake();
        let thread = self.thread.lock().unpoison().take();
        if let Some(thread) = thread {
            thread.join();
        }
    }
}
