//! Gates, which hold a queue's packets back until some thread opens them.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use crate::aql::Signal;
use crate::hsa::Runtime;
use crate::hsa::signal::{self, SignalMemory};
use crate::link::Twin;
use crate::os::{Unpoison, Worker, now_ns};
use crate::trace::warning_once;

/// Holds packets back until it is opened, which happens once and for good.
///
/// Put packets behind it with [`Submission::hold`](crate::Submission::hold), on any number of
/// queues. Clones are the same gate. It opens by itself when the last clone is dropped, so a
/// forgotten gate cannot hang the program.
#[derive(Clone, Default)]
pub struct Gate(pub(super) Arc<Shared>);

/// The state that all clones of one gate share. Dropping it opens the gate.
#[derive(Default)]
pub(super) struct Shared {
    open: AtomicBool,
    pub deadline_ns: Option<u64>,
    /// The state of the packets that wait at this gate. The reference is weak, so only those
    /// packets keep the state alive. A gate that a tool keeps for later therefore does not hold on
    /// to a signal, which the runtime may have taken back by then.
    wait: Mutex<Weak<GateWait>>,
}

impl Shared {
    pub(super) fn open(&self) {
        let wait = self.wait.lock().unpoison();
        // Release: pairs with the load in `is_open`, so that a thread which finds the gate open
        // also sees all that this thread did before opening it.
        self.open.store(true, Release);
        if let Some(wait) = wait.upgrade() {
            wait.open();
        }
    }

    pub(super) fn is_open(&self) -> bool {
        // Acquire: pairs with the store in `open`, so that a thread which finds the gate open also
        // sees all that was done before it was opened.
        self.open.load(Acquire) || has_passed(self.deadline_ns)
    }
}

fn has_passed(deadline_ns: Option<u64>) -> bool {
    deadline_ns.is_some_and(|at_ns| at_ns <= now_ns())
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

    /// A closed gate that opens by itself when `limit` has passed from now.
    ///
    /// Use it wherever one queue is held for another's sake. The program may have made that other
    /// queue wait for the held one, and without a deadline both would then wait for ever.
    pub fn with_deadline(limit: Duration) -> Self {
        let limit_ns = limit.as_nanos().try_into().unwrap_or(u64::MAX);
        Self::until(Some(now_ns().saturating_add(limit_ns)))
    }

    pub(crate) fn until(deadline_ns: Option<u64>) -> Self {
        Self(Arc::new(Shared {
            open: AtomicBool::new(false),
            deadline_ns,
            wait: Mutex::default(),
        }))
    }

    /// Lets everything behind the gate go on.
    pub fn open(&self) {
        self.0.open();
    }

    /// Whether it has been opened, or its deadline has passed.
    pub fn is_open(&self) -> bool {
        self.0.is_open()
    }

    /// The state that the packets waiting at this gate share, for one more packet to keep until it
    /// is done. It is made afresh if no packet is waiting.
    pub(super) fn wait_state(&self) -> Arc<GateWait> {
        // `Shared::open` holds the same lock while it opens the gate. So either we find the gate
        // open, or that function finds the state that we make here and opens it too.
        let mut shared = self.0.wait.lock().unpoison();
        shared.upgrade().unwrap_or_else(|| {
            let wait = Arc::new(GateWait {
                open: self.is_open().into(),
                deadline_ns: self.0.deadline_ns,
                has_waiter: AtomicBool::new(false),
                waiters: Mutex::default(),
            });
            *shared = Arc::downgrade(&wait);
            wait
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

/// What the packets that wait at a gate share. Each packet keeps it until the packet is done.
///
/// This is separate from the [`Gate`] so that waiting packets do not count as clones of the gate.
/// If they did, a gate that the tool has forgotten would never open.
pub(crate) struct GateWait {
    open: AtomicBool,
    deadline_ns: Option<u64>,
    has_waiter: AtomicBool,
    waiters: Mutex<Waiters>,
}

/// Who has to be told when a gate opens.
#[derive(Default)]
struct Waiters {
    /// The signal that barriers on the GPU wait for, and the run of the runtime that it belongs to.
    on_gpu: Option<(&'static Runtime, Signal)>,
    /// The thread that sends on the packets which are kept on the host.
    on_host: Option<&'static Worker>,
    /// In a tool that has joined another library's chain: that library's gate, which opens when this
    /// is dropped. The packets wait there, so the state keeps itself alive until it opens.
    twin: Option<(Arc<Twin>, Arc<GateWait>)>,
}

impl GateWait {
    pub(crate) fn is_open(&self) -> bool {
        // Acquire: pairs with the store in `open`, so that the thread which sends held packets on
        // sees all that the tool did before it opened the gate.
        self.open.load(Acquire) || has_passed(self.deadline_ns)
    }

    pub(crate) fn deadline_ns(&self) -> Option<u64> {
        self.deadline_ns
    }

    /// Whether this has not been called before.
    pub(crate) fn is_first_waiter(&self) -> bool {
        // Relaxed: the swap only has to pick one caller.
        !self.has_waiter.swap(true, Relaxed)
    }

    /// The gate that stands for this one in the chain that the tool has joined.
    pub(crate) fn twin(self: &Arc<Self>) -> Arc<Twin> {
        let mut waiters = self.waiters.lock().unpoison();
        if self.is_open() {
            return Arc::new(Twin::new(Some(0)));
        }
        let new = || (Arc::new(Twin::new(self.deadline_ns)), self.clone());
        waiters.twin.get_or_insert_with(new).0.clone()
    }

    pub(crate) fn open(&self) {
        let mut waiters = self.waiters.lock().unpoison();
        // Release: pairs with the load in `is_open`.
        self.open.store(true, Release);
        // The caller has a reference of its own, so this does not drop the state.
        waiters.twin = None;
        if let Some((runtime, signal)) = waiters.on_gpu {
            // SAFETY: the gate's signal is destroyed only when this `GateWait` is dropped or the
            // runtime shuts down. We have a reference to the first, and `while_running` holds off
            // the second.
            runtime.while_running(|| unsafe { SignalMemory::of(signal) }.set(0));
        }
        if let Some(thread) = waiters.on_host {
            thread.wake();
        }
    }

    /// The signal that a barrier must depend on to wait at the gate. It is created on first use in
    /// each run of the runtime. Returns `None` if the gate is open already, or if the runtime has
    /// no signal left.
    pub(crate) fn signal(&self, runtime: &'static Runtime) -> Option<Signal> {
        let on_gpu = &mut self.waiters.lock().unpoison().on_gpu;
        if self.is_open() {
            return None;
        }
        if !on_gpu.is_some_and(|(owner, _)| std::ptr::eq(owner, runtime)) {
            *on_gpu = signal::create_gpu_only().map(|signal| (runtime, signal));
        }
        if on_gpu.is_none() {
            warning_once!("the runtime has no signal left for a gate, so the gate holds nothing");
        }
        on_gpu.map(|(_, signal)| signal)
    }

    /// Has `thread` woken when the gate opens.
    pub(super) fn wake_on_opening(&self, thread: Option<&'static Worker>) {
        self.waiters.lock().unpoison().on_host = thread;
    }
}

impl Drop for GateWait {
    fn drop(&mut self) {
        if let Some((runtime, signal)) = self.waiters.get_mut().unpoison().on_gpu {
            // SAFETY: we created the gate's signal. Every barrier that depends on it kept this
            // `GateWait` alive until the barrier was done, so no packet uses the signal any more.
            runtime.while_running(|| unsafe { signal::destroy(signal) });
        }
    }
}
