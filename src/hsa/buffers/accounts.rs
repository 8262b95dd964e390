//! The ledger's totals for each agent, and their way into the trace.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use aqltap_trace::account::Account;
use aqltap_trace::model::MemoryEvent;

use crate::trace;

#[derive(Default)]
pub(crate) struct Accounts {
    /// By the agent's logical node.
    accounts: BTreeMap<u32, Account>,
    /// For each agent, the bytes that are in no account and that calls in progress may be using.
    pending: BTreeMap<u32, u64>,
    /// Some account has changed with no record, and no inventory has followed.
    is_trace_behind: bool,
}

impl Accounts {
    pub(super) fn in_use(&self, agent: u32) -> u64 {
        let held = self.accounts.get(&agent).map_or(0, Account::held);
        held.saturating_add(self.pending.get(&agent).copied().unwrap_or(0))
    }

    pub(super) fn peak(&self, agent: u32) -> u64 {
        self.accounts.get(&agent).map_or(0, Account::peak)
    }

    /// Counts `bytes` as in use until [`Self::release`], although nobody holds them.
    pub(crate) fn reserve(&mut self, agent: u32, bytes: u64) {
        let pending = self.pending.entry(agent).or_default();
        *pending = pending.wrapping_add(bytes);
    }

    pub(crate) fn release(&mut self, agent: u32, bytes: u64) {
        self.reserve(agent, bytes.wrapping_neg());
    }

    /// Enters an event in its agent's account, and records it if capture is on. A failure is
    /// recorded even if it is off.
    pub(super) fn enter(&mut self, mut event: MemoryEvent) {
        let (recorder, is_failure) = (trace::recorder(), event.action.is_failure());
        let recording = recorder.filter(|recorder| is_failure || recorder.capturing());
        match recording {
            Some(_) => self.catch_up(),
            None => self.is_trace_behind |= event.counted > 0,
        }
        if let Some(agent) = event.buffer.agent {
            let account = self.accounts.entry(agent).or_default();
            let peak = account.peak();
            account.enter(&mut event);
            // Relaxed, twice: a counter publishes no other data.
            match recorder {
                Some(to) if is_failure => _ = to.memory_failures(agent).fetch_add(1, Relaxed),
                Some(to) if event.held > peak => to.memory_peak(agent).store(event.held, Relaxed),
                _ => {}
            }
        }
        if let Some(recorder) = recording {
            recorder.memory(&event);
        }
    }

    pub(super) fn catch_up(&mut self) {
        if self.is_trace_behind {
            self.take_inventory();
        }
    }

    pub(super) fn take_inventory(&mut self) {
        if let Some(recorder) = trace::recorder() {
            recorder.inventory((self.accounts.iter()).map(|(&agent, account)| (agent, account)));
            self.is_trace_behind = false;
        }
    }
}
