//! Our background threads.

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};
use std::thread::{self, JoinHandle, Thread};
use std::time::Duration;

use aqltap_trace::threads::spawn;

use crate::sync::Unpoison;

/// A thread that is started when first needed, does rounds of work, and naps between them.
#[derive(Default)]
pub(crate) struct Worker {
    handle: Mutex<Option<JoinHandle<()>>>,
    thread: OnceLock<Thread>,
    stopping: AtomicBool,
}

impl Worker {
    /// Starts the thread unless it has been started. `round` returns how long to nap, at most.
    pub(crate) fn start(
        &'static self,
        name: &str,
        mut round: impl FnMut() -> Duration + Send + 'static,
    ) -> io::Result<()> {
        let mut handle = self.handle.lock().unpoison();
        if self.thread.get().is_none() {
            let started = spawn(name, move || {
                // A wake-up that finds no thread is then covered by the first round.
                self.thread.wait();
                // Relaxed: the `unpark` in `stop` orders the store before the next load.
                while !self.stopping.load(Relaxed) {
                    thread::park_timeout(round());
                }
            })?;
            self.thread.get_or_init(|| started.thread().clone());
            *handle = Some(started);
        }
        Ok(())
    }

    pub(crate) fn is_started(&self) -> bool {
        self.thread.get().is_some()
    }

    /// Ends the current nap, or the next one.
    pub(crate) fn wake(&self) {
        if let Some(thread) = self.thread.get() {
            thread.unpark();
        }
    }

    /// Ends the thread and waits for it.
    pub(crate) fn stop(&self) {
        // Relaxed: see `start`.
        self.stopping.store(true, Relaxed);
        self.wake();
        let handle = self.handle.lock().unpoison().take();
        if let Some(handle) = handle.filter(|handle| handle.thread().id() != thread::current().id())
        {
            _ = handle.join();
        }
    }
}
