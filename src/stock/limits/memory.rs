//! The memory limit: one budget for each GPU.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::{mem, process, thread};

use super::group::Membership;
use crate::options::GroupName;
use crate::os::Unpoison;
use crate::trace::{self, Counter};
use crate::{Allocation, Gpu, MemoryQuery};

pub(super) struct MemoryLimit {
    limit: u64,
    group: Option<GroupName>,
    state: Mutex<Accounts>,
}

#[derive(Default)]
struct Accounts {
    /// The process that they are kept for.
    process: u32,
    group: Option<Membership>,
    /// By the GPU's index.
    accounts: BTreeMap<u32, Account>,
}

struct Account {
    /// Allocations that exist or are being made.
    held: u64,
    /// Its column in the group's table.
    column: Option<usize>,
    peak: Counter,
    refused: Counter,
}

/// A GPU's budget, as one process sees it.
struct Budget<'a> {
    limit: u64,
    account: &'a mut Account,
    group: Option<(&'a Membership, usize)>,
}

impl MemoryLimit {
    pub(super) fn new(limit: u64, group: Option<GroupName>) -> Self {
        Self {
            limit,
            group,
            state: Mutex::default(),
        }
    }

    /// The runtime is starting, so the process holds nothing.
    pub(super) fn start(&self) {
        let mut state = self.state.lock().unpoison();
        state.accounts.clear();
        if mem::replace(&mut state.process, process::id()) != process::id() {
            // A forked child lacks its parent's mapping, and something else may lie there by now.
            mem::forget(state.group.take());
            match self.group.as_ref().map(Membership::join).transpose() {
                Ok(group) => state.group = group,
                Err(why) => trace::warn(&format!("{why}; this process has a budget of its own")),
            }
        }
    }

    fn with(&self, gpu: &Gpu, work: impl FnOnce(Budget)) {
        let Accounts {
            group, accounts, ..
        } = &mut *self.state.lock().unpoison();
        let account = accounts.entry(gpu.index()).or_insert_with(|| {
            let column = group.as_ref().and_then(|group| group.column(key(gpu)));
            if group.is_some() && column.is_none() {
                trace::warn(&format!(
                    "the group has too many GPUs, so on GPU {} this process has a budget of its own",
                    gpu.index()
                ));
            }
            Counter::new("memory limit in bytes", Some(gpu)).raise_to(self.limit);
            Account {
                held: 0,
                column,
                peak: Counter::new("peak memory in bytes", Some(gpu)),
                refused: Counter::new("allocations refused", Some(gpu)),
            }
        });
        work(Budget {
            limit: self.limit,
            group: group.as_ref().zip(account.column),
            account,
        });
    }

    pub(super) fn charge(&self, allocation: &mut Allocation) {
        self.with(&allocation.gpu().clone(), |mut budget| {
            if !budget.take(allocation.bytes()) {
                budget.account.refused.add(1);
                allocation.refuse();
            }
        });
    }

    pub(super) fn note_peak(&self, gpu: &Gpu) {
        self.with(gpu, |Budget { account, .. }| {
            account.peak.raise_to(account.held);
        });
    }

    pub(super) fn refund(&self, allocation: &Allocation) {
        self.with(allocation.gpu(), |mut budget| {
            budget.hold(budget.account.held.saturating_sub(allocation.bytes()));
        });
    }

    pub(super) fn answer(&self, query: &mut MemoryQuery) {
        query.cap_total(self.limit);
        self.with(&query.gpu().clone(), |budget| {
            budget.sweep();
            query.cap_free(budget.room().saturating_sub(budget.account.held));
        });
    }
}

impl Budget<'_> {
    /// The most that this process may hold now.
    fn room(&self) -> u64 {
        let others = self.group.map(|(group, gpu)| group.held_by_others(gpu));
        self.limit.saturating_sub(others.unwrap_or(0))
    }

    fn sweep(&self) {
        self.group.inspect(|(group, gpu)| group.sweep(*gpu));
    }

    fn hold(&mut self, bytes: u64) {
        self.account.held = bytes;
        self.group
            .inspect(|(group, gpu)| group.publish(*gpu, bytes));
    }

    fn take(&mut self, bytes: u64) -> bool {
        /// Two members that claim the last room at the same moment may both step back.
        const TRIES: usize = 16;
        let before = self.account.held;
        let wanted = before.saturating_add(bytes);
        if wanted > self.room() {
            self.sweep();
        }
        for _ in 0..TRIES {
            if wanted > self.room() {
                break;
            }
            self.hold(wanted);
            if wanted <= self.room() {
                return true;
            }
            self.hold(before);
            thread::yield_now();
        }
        false
    }
}

/// What every process knows a GPU by, whichever GPUs it sees. Some cards have no UUID.
fn key(gpu: &Gpu) -> u64 {
    let name = format!("{} {}", gpu.uuid(), gpu.pci_address());
    // FNV-1a, which unlike the standard hasher is the same in every build.
    let hash = name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    hash.max(1)
}
