//! Holding a queue, and letting it go from any thread.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex, Weak};

use crate::runtime::log::warning_once;
use crate::runtime::session::Session;
use crate::runtime::signal::{self, SignalMemory};
use crate::sync::Unpoison;

/// Holds packets back until it is opened, which happens once and for good.
///
/// Put packets behind it with [`Submission::hold`](crate::Submission::hold), on any number of
/// queues. Clones are the same gate. It opens by itself when the last clone is dropped, so a
/// forgotten gate cannot hang the program.
#[derive(Clone, Default)]
pub struct Gate(pub(super) Arc<Shared>);

/// What the clones of a gate share.
#[derive(Default)]
pub(super) struct Shared {
    open: AtomicBool,
    /// Only waiting packets keep it, so that a gate which a tool keeps holds nothing of the runtime's.
    latch: Mutex<Weak<Latch>>,
}

impl Shared {
    pub(super) fn open(&self) {
        let latch = self.latch.lock().unpoison();
        // Release: see `is_open`.
        self.open.store(true, Release);
        latch.upgrade().inspect(|latch| latch.open());
    }

    pub(super) fn is_open(&self) -> bool {
        // Acquire: pairs with the store in `open`, so that whoever asks sees what led to it.
        self.open.load(Acquire)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.open();
    }
}

impl Gate {
    /// A closed gate.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets everything behind the gate go on.
    pub fn open(&self) {
        self.0.open();
    }

    /// Whether it has been opened.
    pub fn is_open(&self) -> bool {
        self.0.is_open()
    }

    /// The latch for one more packet to wait at.
    pub(super) fn latch(&self) -> Arc<Latch> {
        // The lock orders this with `Shared::open`.
        let mut shared = self.0.latch.lock().unpoison();
        shared.upgrade().unwrap_or_else(|| {
            let latch = Arc::new(Latch {
                open: self.is_open().into(),
                waiting: Mutex::default(),
            });
            *shared = Arc::downgrade(&latch);
            latch
        })
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate")
            .field("open", &self.is_open())
            .finish()
    }
}

/// A gate as its waiting packets hold it. Each keeps it until the packet is done.
pub(crate) struct Latch {
    open: AtomicBool,
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    /// The signal that barriers wait on, and the run of the runtime that it belongs to.
    on_gpu: Option<(&'static Session, u64)>,
    on_host: bool,
}

impl Latch {
    pub(crate) fn is_open(&self) -> bool {
        // Acquire: pairs with the store in `open`, so that held packets see what led to it.
        self.open.load(Acquire)
    }

    fn open(&self) {
        let waiting = self.waiting.lock().unpoison();
        // Release: see `is_open`.
        self.open.store(true, Release);
        if let Some((session, signal)) = waiting.on_gpu {
            // SAFETY: the signal lasts until we are dropped or its runtime shuts down.
            session.while_running(|| unsafe { SignalMemory::of(signal) }.set(0));
        }
        if let Some(session) = Session::current().filter(|_| waiting.on_host) {
            session.pump.wake();
        }
    }

    /// The signal for a barrier to depend on, or `None` if it need not wait.
    pub(crate) fn signal(&self, session: &'static Session) -> Option<u64> {
        let mut waiting = self.waiting.lock().unpoison();
        if self.is_open() {
            return None;
        }
        if !waiting
            .on_gpu
            .is_some_and(|(owner, _)| std::ptr::eq(owner, session))
        {
            waiting.on_gpu = signal::create_gpu_only().map(|signal| (session, signal));
        }
        if waiting.on_gpu.is_none() {
            warning_once!("the runtime has no signal left for a gate, so the gate holds nothing");
        }
        waiting.on_gpu.map(|(_, signal)| signal)
    }

    /// Has opening it wake the thread that retries backlogs.
    pub(crate) fn expect_backlog(&self) {
        self.waiting.lock().unpoison().on_host = true;
    }
}

impl Drop for Latch {
    fn drop(&mut self) {
        if let Some((session, signal)) = self.waiting.get_mut().unpoison().on_gpu {
            // SAFETY: every barrier that depends on the signal held us until it was done.
            session.while_running(|| unsafe { signal::destroy(signal) });
        }
    }
}
