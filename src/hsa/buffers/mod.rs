//! The memory ledger: every buffer that the program has and a GPU can reach. The trace's memory
//! records, the memory limit and the look-up of an address all come from it.
//!
//! Its lock is never held over a call to the runtime, to a tool or to the disk.

mod accounts;
mod ledger;

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use aqltap_trace::model::Buffer;

pub(crate) use self::ledger::{Entry, Family, Ledger, Name};
use super::Gpu;
use crate::os::{PerProcess, now_ns, poll_for};
use crate::trace::{Origin, contain, range_text};

/// It spans every run of the runtime in a process, as the trace does.
static LEDGER: PerProcess<Ledger> = PerProcess::new();

thread_local! {
    /// Whether this thread has the ledger. A signal handler that interrupts it there and calls
    /// `exit`, or a `malloc` that calls the runtime, would otherwise wait for its own lock.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// A call of the program's that gets or frees memory.
#[derive(Clone, Default)]
pub(crate) struct MemoryCall {
    start_ns: u64,
    origin: Origin,
    stack: u32,
    range_text: Arc<[u8]>,
}

impl MemoryCall {
    /// The call that this thread is about to pass on to the runtime.
    pub(crate) fn starting() -> Self {
        Self {
            origin: Origin::current(),
            stack: crate::stacks::here(),
            range_text: range_text::innermost(),
            start_ns: now_ns(),
        }
    }
}

/// Runs `work` on the ledger. Returns `None` if that panics, or if this thread has the ledger already.
pub(crate) fn with<T>(work: impl FnOnce(&mut Ledger) -> T) -> Option<T> {
    once_on_this_thread(|| Some(work(&mut LEDGER.lock())))
}

/// As [`with`], but gives up if another thread keeps the ledger for a second. That thread has then
/// been stopped, as by a signal handler.
fn with_patience<T>(work: impl FnOnce(&mut Ledger) -> T) -> Option<T> {
    const PATIENCE: Duration = Duration::from_secs(1);
    const PAUSE: Duration = Duration::from_micros(50);
    once_on_this_thread(|| {
        let mut ledger = poll_for(PATIENCE, PAUSE, || LEDGER.try_lock())?;
        Some(work(&mut ledger))
    })
}

fn once_on_this_thread<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    let mut result = None;
    if !IS_INSIDE.replace(true) {
        contain("the memory ledger", || result = work());
        IS_INSIDE.set(false);
    }
    result
}

/// The live buffer that holds `address`, or else the one that held it last among those freed lately,
/// or else the nearest live one, with the text of its range. Any thread may ask, and none waits for
/// more than a second.
pub(crate) fn near(address: u64) -> Option<(Buffer, Arc<[u8]>)> {
    with_patience(|ledger| ledger.near(address)).flatten()
}

/// Keeps the program from freeing a buffer while a GPU copies it for a tool, which would fault.
pub(crate) struct Pinned {
    address: u64,
    /// `None` if the ledger has no buffer there.
    pub buffer: Option<Buffer>,
}

impl Pinned {
    /// Pins whatever holds `address`, unless that is being freed.
    pub(crate) fn at(address: u64) -> Option<Self> {
        let pin = |ledger: &mut Ledger| {
            let buffer = ledger.holding(address);
            (buffer.is_some() || !ledger.is_leaving(address)).then(|| {
                ledger.pinned.push(address);
                Self { address, buffer }
            })
        };
        with(pin).flatten()
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        with(|ledger| {
            let place = ledger.pinned.iter().position(|&it| it == self.address);
            place.map(|place| ledger.pinned.swap_remove(place))
        });
    }
}

/// Waits until no tool reads a buffer that is about to be freed. It gives up after a minute, since the
/// caller may be a signal handler that has interrupted the reader.
#[cold]
pub(crate) fn wait_for_readers() {
    const PATIENCE: Duration = Duration::from_secs(60);
    const PAUSE: Duration = Duration::from_micros(100);
    let is_read = || with(|ledger| ledger.is_reading_what_leaves()) == Some(true);
    poll_for(PATIENCE, PAUSE, || (!is_read()).then_some(()));
}

/// The bytes of a GPU's memory that the process holds, with those that it is being given now.
pub(crate) fn in_use(gpu: &Gpu) -> u64 {
    with(|ledger| ledger.accounts.in_use(gpu.0.about.logical_node)).unwrap_or(0)
}

/// The most bytes of a GPU's memory that the process has held.
pub(crate) fn peak(gpu: &Gpu) -> u64 {
    with(|ledger| ledger.accounts.peak(gpu.0.about.logical_node)).unwrap_or(0)
}

/// Has the trace make up for the events that it has missed while capture was off.
pub(crate) fn catch_up() {
    with_patience(|ledger| ledger.accounts.catch_up());
}

/// Records who holds the memory. The log thread calls this under a size limit.
pub(crate) fn take_inventory() {
    with_patience(|ledger| ledger.accounts.take_inventory());
}
