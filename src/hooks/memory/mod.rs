//! Hooks on each way of getting, freeing and asking about memory that a GPU can reach. They keep the
//! [memory ledger](crate::hsa::buffers), and tell the interceptors about a GPU's own memory.

pub(crate) mod borrowed;
pub(crate) mod pools;
pub(crate) mod queries;
pub(crate) mod virtual_memory;

use std::cell::Cell;
use std::sync::{Mutex, OnceLock};

use aqltap_trace::model::{BufferKind, MemoryAction};
use hsa_sys::hsa_status_t;

use super::session::Session;
use crate::hsa::buffers::{self, Entry, MemoryCall, Name};
use crate::hsa::memory::{MemoryPool, pools_of};
use crate::hsa::tables::SUCCESS;
use crate::intercept::Allocation;
use crate::os::Unpoison;

thread_local! {
    /// Whether this thread has had an allocation fail since `take_failure_of_this_thread`.
    static HAS_FAILED: Cell<bool> = const { Cell::new(false) };
}

/// What the memory hooks keep for one session.
pub(super) struct Memory {
    /// Whether the interceptors have asked to be told about memory.
    is_intercepted: bool,
    /// The pools of all the agents. They are listed when first needed.
    pools: OnceLock<Vec<MemoryPool>>,
    handles: Mutex<virtual_memory::Handles>,
}

impl Memory {
    pub(super) fn new(is_intercepted: bool) -> Self {
        Self {
            is_intercepted,
            pools: OnceLock::new(),
            handles: Mutex::default(),
        }
    }
}

/// Takes every remaining buffer for freed, as the runtime shuts down.
pub(super) fn clear(session: &Session) {
    *session.memory.handles.lock().unpoison() = Default::default();
    let gone = buffers::with(|ledger| ledger.drop_all());
    tell_of_frees(session, gone.unwrap_or_default());
}

/// The pool or region with this `handle`, unless it is LDS or no pool at all.
fn pool(session: &Session, handle: u64) -> Option<&MemoryPool> {
    let list = || session.runtime.agents.iter().flat_map(pools_of).collect();
    let pools = session.memory.pools.get_or_init(list);
    pools.iter().find(|pool| pool.handle == handle)
}

/// Tells the interceptors that those of these buffers that were a GPU's memory are free.
fn tell_of_frees(session: &Session, gone: impl IntoIterator<Item = Entry>) {
    let is_told = |entry: &Entry| session.memory.is_intercepted && entry.counted > 0;
    for entry in gone.into_iter().filter(is_told) {
        let mut gpus = session.runtime.gpus();
        if let Some(gpu) = gpus.find(|gpu| Some(gpu.0.about.logical_node) == entry.buffer.agent) {
            let allocation = Allocation::new(gpu, entry.counted);
            (session.stack).each(|interceptor| interceptor.on_freed(&allocation));
        }
    }
}

/// How to record a call for memory that has returned `status`, if the cause was its size.
fn failure(status: hsa_status_t) -> Option<MemoryAction> {
    const NO_ROOM: [hsa_status_t; 2] = [
        hsa_status_t::HSA_STATUS_ERROR_OUT_OF_RESOURCES,
        // The runtime says this of more than the largest allocation that a pool allows.
        hsa_status_t::HSA_STATUS_ERROR_INVALID_ALLOCATION,
    ];
    NO_ROOM.contains(&status).then_some(MemoryAction::Failed)
}

/// Whether the ledger has had a failure of this thread's since the last call.
pub(crate) fn take_failure_of_this_thread() -> bool {
    HAS_FAILED.take()
}

/// Enters in the ledger that a library has refused `bytes` of a GPU's memory without asking the
/// runtime. Which GPU that was is known only if the process has just one.
pub(crate) fn failed_above_the_runtime(bytes: usize) {
    if let Some(session) = Session::current() {
        let call = MemoryCall::starting();
        let mut entry = Entry::new(&call, BufferKind::Device, bytes);
        if let [gpu] = &Vec::from_iter(session.runtime.gpus())[..] {
            entry.buffer.agent = Some(gpu.0.about.logical_node);
        }
        buffers::with(|ledger| ledger.fail(MemoryAction::Failed, entry, &call));
    }
}

/// Makes the program's call to `release` the buffers with these names, and enters in the ledger that
/// they are free if it works. Returns its status and the buffers that are gone.
fn free_all(names: &[Name], release: impl FnOnce() -> hsa_status_t) -> (hsa_status_t, Vec<Entry>) {
    let call = MemoryCall::starting();
    let mut is_being_read = false;
    let keys = buffers::with(|ledger| {
        let begin = |&name| ledger.begin_free(name, &call);
        let keys = Vec::from_iter(names.iter().filter_map(begin));
        is_being_read = ledger.is_reading_what_leaves();
        keys
    });
    if is_being_read {
        buffers::wait_for_readers();
    }
    let status = release();
    let gone = keys.filter(|keys| !keys.is_empty()).and_then(|keys| {
        buffers::with(|ledger| {
            let end = |key| ledger.end_free(key, status == SUCCESS);
            keys.into_iter().filter_map(end).collect()
        })
    });
    (status, gone.unwrap_or_default())
}

/// As [`free_all`] for one buffer, and tells the interceptors.
fn free(name: Name, release: impl FnOnce() -> hsa_status_t) -> hsa_status_t {
    let Some(session) = Session::current() else {
        return release();
    };
    let (status, gone) = free_all(&[name], release);
    tell_of_frees(session, gone);
    status
}
