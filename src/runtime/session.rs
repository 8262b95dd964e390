//! What we keep for one run of the runtime, from `OnLoad` to `OnUnload`.

use std::sync::{Arc, RwLock};

use super::agents::{Agent, Gpu};
use super::cu_masks::CuMasks;
use super::kernels::LoadedCode;
use super::loader::Loader;
use super::memory::Memory;
use super::tables::{LiveTables, Tables};
use crate::intercept::Stack;
use crate::queue::{BackEnd, Proxies, own};
use crate::sync::{AtomicRef, Unpoison};
use crate::timing::Reaper;

/// It is never freed, as hooks may be running on any thread; closing it empties it.
pub(crate) struct Session {
    pub stack: &'static Stack,
    pub back_end: BackEnd,
    pub agents: Vec<Arc<Agent>>,
    pub code: LoadedCode,
    pub loader: Loader,
    pub memory: Memory,
    /// Only if an interceptor asked to restrict compute units.
    pub cu_masks: Option<CuMasks>,
    pub proxies: Proxies,
    pub pump: own::Pump,
    pub reaper: Reaper,
    pub(super) tables: LiveTables,
    pub(super) hooks: Tables,
    pub(super) running: RwLock<bool>,
}

pub(super) static CURRENT: AtomicRef<Session> = AtomicRef::none();

impl Session {
    /// `None` while the runtime is down, and in a forked child, which has none of our threads and
    /// may have inherited a held lock. Hooks then only pass calls on.
    #[inline(always)]
    pub(crate) fn current() -> Option<&'static Self> {
        CURRENT.get()
    }

    /// The GPU with this `hsa_agent_t`.
    pub(crate) fn gpu(&self, handle: u64) -> Option<Gpu> {
        let agent = self.agents.iter().find(|agent| agent.handle == handle)?;
        agent.about.gpu_index.map(|_| Gpu(agent.clone()))
    }

    /// Runs `call` unless this run of the runtime is over, and keeps it from ending meanwhile.
    /// For threads that the application does not know of, and so cannot stop before it shuts down.
    pub(crate) fn while_running(&self, call: impl FnOnce()) {
        if Self::current().is_some_and(|current| std::ptr::eq(current, self)) {
            let running = self.running.read().unpoison();
            if *running {
                call();
            }
        }
    }
}
