//! The state of the process: what we keep for one run of the runtime, and the maps that outlive it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::code::Code;
use super::memory::Memory;
use crate::faults::Faults;
use crate::hsa::Runtime;
use crate::hsa::device::RealDevice;
use crate::hsa::kernels::KernelMap;
use crate::hsa::tables::{LiveTables, Tables};
use crate::intercept::Stack;
use crate::os::ProcessRef;
use crate::queue::own::DoorbellMap;
use crate::queue::{Proxies, ProxyMap};
use crate::timing::Reaper;
use crate::timing::signals::SignalMap;

// These maps never free an entry, so every run of the runtime shares them. A forked child reads
// them too: it still holds its parent's proxies, and must not pass those to the runtime.
pub(crate) static KERNELS: KernelMap = KernelMap::new();
pub(super) static SIGNALS: SignalMap = SignalMap::new();
pub(super) static PROXIES: ProxyMap = ProxyMap::new();
pub(super) static DOORBELLS: DoorbellMap = DoorbellMap::new();

pub(super) static CURRENT: ProcessRef<Session> = ProcessRef::none();

/// What we keep from the runtime's `OnLoad` to its `OnUnload`. It is emptied then but never freed,
/// because a hook may still be running on any thread.
pub(super) struct Session {
    pub runtime: &'static Runtime,
    pub stack: &'static Stack,
    pub reaper: &'static Reaper,
    /// `None` if the process has no trace.
    pub faults: Option<&'static Faults>,
    /// Whether our handler of system events is registered. Relaxed: it guards no data.
    pub hears_events: AtomicBool,
    pub proxies: Proxies,
    pub code: Code,
    pub device: Arc<RealDevice>,
    pub memory: Memory,
    pub tables: LiveTables,
    /// The hooks that we put in those tables.
    pub hooks: Tables,
}

impl Session {
    /// `None` while the runtime is not running. It is also `None` in a forked child, which has none
    /// of our threads and may have inherited a held lock. Hooks then only pass their calls on.
    #[inline(always)]
    pub(super) fn current() -> Option<&'static Self> {
        CURRENT.get()
    }
}

/// The GPU whose `hsa_agent_t` is `agent`, while the runtime is running.
#[cfg(feature = "built-in")]
pub(crate) fn gpu(agent: u64) -> Option<crate::Gpu> {
    Session::current()?.runtime.gpu(agent)
}

/// Runs `work` for a thread of an interceptor of ours, and returns its result. If it panics, every
/// interceptor is switched off, so that no packet waits for a gate that the thread would have opened.
#[cfg(feature = "built-in")]
pub(crate) fn or_pass_through<T>(what: &str, work: impl FnOnce() -> T) -> Option<T> {
    let mut result = None;
    if let Err(failure) = crate::os::panics::catch(|| result = Some(work()))
        && let Some(session) = Session::current()
    {
        session.stack.give_up(what, &failure);
    }
    result
}
