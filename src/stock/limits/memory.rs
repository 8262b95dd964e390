//! The limit on GPU memory. Each GPU has one budget, which a group of processes may share. What this
//! process holds of it comes from the memory ledger.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::{mem, process, thread};

use super::group::Membership;
use crate::hsa::buffers;
use crate::options::GroupName;
use crate::os::Unpoison;
use crate::trace::{self, Counter};
use crate::{Allocation, Gpu, MemoryQuery};

pub(super) struct MemoryLimit {
    /// The most bytes that may be allocated on each GPU.
    limit: u64,
    group: Option<GroupName>,
    state: Mutex<ProcessUsage>,
}

/// The GPUs that this process has used, and its place in a group if it has joined one.
#[derive(Default)]
struct ProcessUsage {
    /// The id of the process that this state belongs to. By it, a forked child can tell that the
    /// state is its parent's.
    process: u32,
    group: Option<Membership>,
    /// By the GPU's index.
    gpus: BTreeMap<u32, GpuUsage>,
}

/// One GPU's place in the group, and the counters that report its budget in the trace.
struct GpuUsage {
    /// The GPU's column in the group's table. It is `None` if the process is in no group, or if the
    /// table had no room for this GPU.
    column: Option<usize>,
    peak: Counter,
    refused: Counter,
}

/// A GPU's budget, as one process sees it.
struct Budget<'a> {
    limit: u64,
    /// The bytes of the allocations that exist, and of those that the runtime is making now. Only a
    /// thread that has the limit's lock can raise them.
    held: u64,
    usage: &'a GpuUsage,
    /// The group that shares this budget, if any, and the GPU's column in that group's table.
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

    /// Forgets the GPUs as the runtime starts. At the first start in each process, this also joins
    /// the group.
    pub(super) fn start(&self) {
        let mut state = self.state.lock().unpoison();
        state.gpus.clear();
        if mem::replace(&mut state.process, process::id()) != process::id() {
            // A forked child does not inherit its parent's mapping of the group's file. Dropping
            // the parent's membership would unmap whatever the child has at that address by now.
            mem::forget(state.group.take());
            match self.group.as_ref().map(Membership::join).transpose() {
                Ok(group) => state.group = group,
                Err(why) => trace::warn(&format!("{why}; this process has a budget of its own")),
            }
        }
    }

    /// Runs `work` on the budget of `gpu`, under the lock. It sets the budget up at the GPU's first
    /// use.
    fn with_budget(&self, gpu: &Gpu, work: impl FnOnce(Budget)) {
        let ProcessUsage { group, gpus, .. } = &mut *self.state.lock().unpoison();
        let usage = gpus.entry(gpu.index()).or_insert_with(|| {
            let column = group.as_ref().and_then(|group| group.column(key(gpu)));
            if group.is_some() && column.is_none() {
                trace::warn(&format!(
                    "the group has too many GPUs, so on GPU {} this process has a budget of its own",
                    gpu.index()
                ));
            }
            Counter::new("memory limit in bytes", Some(gpu)).raise_to(self.limit);
            GpuUsage {
                column,
                peak: Counter::new("peak memory in bytes", Some(gpu)),
                refused: Counter::new("allocations refused", Some(gpu)),
            }
        });
        work(Budget {
            limit: self.limit,
            held: buffers::in_use(gpu),
            group: group.as_ref().zip(usage.column),
            usage,
        });
    }

    /// Counts an allocation that is about to be made, or refuses it if it does not fit in the
    /// budget.
    pub(super) fn charge(&self, allocation: &mut Allocation) {
        self.with_budget(&allocation.gpu().clone(), |budget| {
            if budget.take(allocation.bytes()) {
                allocation.reserve();
            } else {
                budget.usage.refused.add(1);
                allocation.refuse();
            }
        });
    }

    pub(super) fn note_peak(&self, gpu: &Gpu) {
        self.with_budget(gpu, |Budget { usage, .. }| {
            usage.peak.raise_to(buffers::peak(gpu));
        });
    }

    /// Lets the group have the memory that has just been freed.
    pub(super) fn refund(&self, gpu: &Gpu) {
        self.with_budget(gpu, |budget| budget.publish(budget.held));
    }

    /// Lowers the total and the free memory that the program is told of to what the budget allows.
    pub(super) fn answer(&self, query: &mut MemoryQuery) {
        query.cap_total(self.limit);
        self.with_budget(&query.gpu().clone(), |budget| {
            budget.clear_ended_members();
            query.cap_free(budget.room().saturating_sub(budget.held));
        });
    }
}

impl Budget<'_> {
    /// The most bytes that this process may hold on the GPU now: the limit, less what the other
    /// members of its group hold.
    fn room(&self) -> u64 {
        let others = self
            .group
            .map(|(group, column)| group.held_by_others(column));
        self.limit.saturating_sub(others.unwrap_or(0))
    }

    fn clear_ended_members(&self) {
        if let Some((group, column)) = self.group {
            group.clear_ended_members(column);
        }
    }

    fn publish(&self, bytes: u64) {
        if let Some((group, column)) = self.group {
            group.publish(column, bytes);
        }
    }

    /// Returns whether `bytes` more fit in the budget, and claims them from the group if so.
    ///
    /// The members of a group share no lock. So a member first publishes its new total, then checks
    /// again that it fits beside the others' totals, and takes it back if it does not.
    fn take(&self, bytes: u64) -> bool {
        /// How often to try. Two members that claim the last of the budget at the same moment may
        /// each see the other's claim and both withdraw, although one of them would fit.
        const TRIES: usize = 16;
        let before = self.held;
        let wanted = before.saturating_add(bytes);
        if wanted > self.room() {
            self.clear_ended_members();
        }
        for _ in 0..TRIES {
            if wanted > self.room() {
                break;
            }
            self.publish(wanted);
            if wanted <= self.room() {
                return true;
            }
            self.publish(before);
            thread::yield_now();
        }
        false
    }
}

/// The number by which all the members of a group know a GPU. It is never 0. The GPU's index would
/// not do, because processes may see different sets of GPUs. The PCI address goes into the number
/// beside the UUID, because some cards have no UUID.
fn key(gpu: &Gpu) -> u64 {
    const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const FNV_PRIME: u64 = 0x100_0000_01b3;
    let name = format!("{} {}", gpu.uuid(), gpu.pci_address());
    // The hash is FNV-1a. Unlike the standard library's hasher, it is the same in every build.
    let hash = name.bytes().fold(FNV_OFFSET_BASIS, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME)
    });
    hash.max(1)
}
