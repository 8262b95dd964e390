//! Records what happens to memory, and has inventories written before a size limit costs the events
//! that they sum up.

use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, OnceLock};

use super::Recorder;
use super::buffers::{BufferPool, StreamWriter};
use crate::account::Account;
use crate::format::event::PreviousMemory;
use crate::format::record::{Record, put};
use crate::format::stream;
use crate::model::{MemoryEvent, MemoryTotals};
use crate::os::Unpoison;

/// An inventory is due whenever this part of the size limit has been written. Records have a quarter
/// of the file at the least, so it always holds one.
const INVENTORIES_PER_LIMIT: u64 = 8;
/// The inventories of all agents together take at most this part of the limit, and this many bytes.
const INVENTORY_SHARE: u64 = 32;
const MOST_INVENTORY_BYTES: u64 = 256 << 10;
/// About how many bytes a line of an inventory takes, apart from its text.
const LINE_BYTES: u64 = 20;

pub struct MemoryStream {
    writer: Mutex<(StreamWriter, PreviousMemory)>,
    max_size: Option<u64>,
    take_inventory: OnceLock<fn()>,
}

impl MemoryStream {
    pub fn new(pool: &'static BufferPool, max_size: Option<u64>) -> Self {
        let writer = StreamWriter::new(pool, stream::MEMORY);
        Self {
            writer: Mutex::new((writer, PreviousMemory::default())),
            max_size,
            take_inventory: OnceLock::new(),
        }
    }

    pub fn seal(&self) -> u64 {
        self.writer.lock().unpoison().0.seal()
    }

    /// Has an inventory taken if the `written` bytes call for one. Returns whether they did.
    pub fn take_inventory_after(&self, written: u64) -> bool {
        let is_due = |limit| written >= limit / INVENTORIES_PER_LIMIT;
        let take = (self.take_inventory.get()).filter(|_| self.max_size.is_some_and(is_due));
        take.map(|take| take()).is_some()
    }
}

impl Recorder {
    /// Records an allocation, a free or a failure.
    pub fn memory(&self, event: &MemoryEvent) {
        self.put_memory(event);
    }

    /// The counter that holds [`MemoryTotals::peak`] for an agent.
    pub fn memory_peak(&self, agent: u32) -> &'static AtomicU64 {
        self.counter(MemoryTotals::PEAK, Some(agent))
    }

    /// The counter that holds [`MemoryTotals::failures`] for an agent.
    pub fn memory_failures(&self, agent: u32) -> &'static AtomicU64 {
        self.counter(MemoryTotals::FAILURES, Some(agent))
    }

    /// Has the log thread call `take` whenever a size limit needs a new [`Self::inventory`].
    pub fn on_inventory_due(&self, take: fn()) {
        _ = self.memory.take_inventory.set(take);
    }

    /// Records the largest holders of each agent's account. No event may be recorded meanwhile.
    pub fn inventory<'a>(&self, accounts: impl ExactSizeIterator<Item = (u32, &'a Account)>) {
        let share = self.memory.max_size.unwrap_or(u64::MAX) / INVENTORY_SHARE;
        let room = share.min(MOST_INVENTORY_BYTES) / accounts.len().max(1) as u64;
        for (agent, account) in accounts {
            let mut used = 0;
            for line in account.inventory(agent) {
                self.put_memory(&line);
                used += LINE_BYTES + line.holder.range.len() as u64;
                if used >= room {
                    break;
                }
            }
        }
    }

    fn put_memory(&self, record: &impl Record<State = PreviousMemory>) {
        if self.control.is_real() {
            let (writer, previous) = &mut *self.memory.writer.lock().unpoison();
            put(writer, previous, record);
        }
    }
}
