//! A handle to one run of the runtime, from `hsa_init` to `hsa_shut_down`.

use std::sync::{Arc, RwLock};

use super::agents::{self, Agent, Gpu};
use crate::os::{Unpoison, per_process};

/// One run of the runtime. It is never freed, so a thread that holds on to it after the run has
/// ended can still find that out.
pub(crate) struct Runtime {
    pub agents: Vec<Arc<Agent>>,
    /// The generation of the process that started this run.
    generation: u32,
    running: RwLock<bool>,
}

impl Runtime {
    /// Makes the handle for the run of the runtime that is starting. This asks the runtime for its
    /// agents, so its tables must have been saved first.
    pub(crate) fn starting() -> &'static Self {
        Box::leak(Box::new(Self {
            agents: agents::discover(),
            generation: per_process::generation(),
            running: RwLock::new(true),
        }))
    }

    /// The GPU whose `hsa_agent_t` is `handle`, or `None` if that agent is not a GPU.
    pub(crate) fn gpu(&self, handle: u64) -> Option<Gpu> {
        self.gpus().find(|gpu| gpu.handle() == handle)
    }

    pub(crate) fn gpus(&self) -> impl Iterator<Item = Gpu> {
        let gpus = self.agents.iter().filter(|agent| agent.is_gpu());
        gpus.cloned().map(Gpu)
    }

    /// Whether the caller is a forked child of the process that started this run. A child has none
    /// of our threads and may have inherited a held lock, so it must leave the run's state alone.
    #[inline]
    pub(crate) fn is_inherited(&self) -> bool {
        !per_process::is_current(self.generation)
    }

    /// Runs `call` unless this run of the runtime is over or belongs to a parent process, and keeps
    /// the run from ending until `call` returns.
    ///
    /// This is for calls to the runtime from threads that the program does not know of. The program
    /// cannot wait for those threads before it shuts the runtime down.
    pub(crate) fn while_running(&self, call: impl FnOnce()) {
        if !self.is_inherited() {
            let running = self.running.read().unpoison();
            if *running {
                call();
            }
        }
    }

    /// Marks this run of the runtime as over. It waits for calls that are inside
    /// [`Self::while_running`], and that function runs no more afterwards.
    pub(crate) fn end(&self) {
        *self.running.write().unpoison() = false;
    }
}
