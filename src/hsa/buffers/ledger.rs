//! The live buffers, and the ones that were freed last.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::ops::RangeInclusive;
use std::sync::Arc;

use aqltap_trace::make;
use aqltap_trace::model::{Buffer, BufferKind, MemoryAction, MemoryEvent};

use super::MemoryCall;
use super::accounts::Accounts;
use crate::os::now_ns;

/// How many freed buffers are remembered.
const MOST_FREED: usize = 4096;
/// How many pieces of managed memory are remembered. No call says that one has been freed.
const MOST_MANAGED: usize = 4096;

/// The buffers that the same calls free.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Family {
    Pool,
    Locked,
    Registered,
    Handle,
    Mapping,
    Ipc,
    Interop,
    Managed,
}

/// What the program frees a buffer by: an address or a handle. Memory that has been pinned twice is
/// two buffers of one name.
pub(crate) type Name = (Family, u64);
/// A buffer's name, and a number that rises from each buffer to the next.
pub(crate) type Key = (Name, u64);

fn keys(family: Family, ids: RangeInclusive<u64>) -> RangeInclusive<Key> {
    ((family, *ids.start()), 0)..=((family, *ids.end()), u64::MAX)
}

/// A buffer in the ledger.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    pub buffer: Buffer,
    /// What it counts toward its agent's total.
    pub counted: u64,
    range_text: Arc<[u8]>,
}

impl Entry {
    /// A buffer that `call` asks for. It has no address yet.
    pub(crate) fn new(call: &MemoryCall, kind: BufferKind, bytes: usize) -> Self {
        Self {
            buffer: make!(Buffer {
                kind,
                bytes: bytes as u64,
                range: call.origin.range,
                stack: call.stack,
                thread: call.origin.thread,
            }),
            counted: 0,
            range_text: call.range_text.clone(),
        }
    }
}

/// A buffer that the runtime is freeing now.
struct Leaving {
    entry: Entry,
    call: MemoryCall,
}

#[derive(Default)]
pub(crate) struct Ledger {
    pub accounts: Accounts,
    live: BTreeMap<Key, Entry>,
    leaving: BTreeMap<Key, Leaving>,
    /// Oldest first.
    freed: VecDeque<(Buffer, Arc<[u8]>)>,
    /// The keys of the managed buffers, by their numbers.
    managed: BTreeMap<u64, Key>,
    last_number: u64,
    /// An address in each buffer that a tool is reading now.
    pub(super) pinned: Vec<u64>,
}

impl Ledger {
    /// Enters a buffer that `call` has just been given.
    pub(crate) fn add(&mut self, name: Name, mut entry: Entry, call: &MemoryCall) {
        self.close_frees_in_progress();
        if name.0 == Family::Pool || name.0 == Family::Managed {
            self.drop_managed_under(&entry.buffer);
        }
        entry.buffer.allocated_ns = now_ns();
        self.enter(MemoryAction::Allocated, &entry, call);
        self.last_number += 1;
        let key = (name, self.last_number);
        self.live.insert(key, entry);
        if name.0 == Family::Managed {
            self.managed.insert(key.1, key);
            if self.managed.len() > MOST_MANAGED
                && let Some((_, oldest)) = self.managed.pop_first()
            {
                self.live.remove(&oldest);
            }
        }
    }

    /// Notes that `call` did not get its buffer.
    pub(crate) fn fail(&mut self, action: MemoryAction, mut entry: Entry, call: &MemoryCall) {
        entry.buffer.allocated_ns = now_ns();
        self.enter(action, &entry, call);
    }

    /// The newest live buffer of this name.
    pub(crate) fn find(&self, (family, id): Name) -> Option<(Key, &Entry)> {
        let found = self.live.range(keys(family, id..=id)).next_back();
        found.map(|(&key, entry)| (key, entry))
    }

    /// The live buffer that holds `address`. Memory that is only registered or managed loses to any
    /// other kind.
    pub(crate) fn holding(&self, address: u64) -> Option<Buffer> {
        use Family::{Interop, Ipc, Locked, Managed, Mapping, Pool, Registered};
        let families = [Pool, Mapping, Ipc, Interop, Locked, Registered, Managed];
        families.into_iter().find_map(|family| {
            // Pinned buffers may overlap, and are not named by the address that a kernel uses.
            let (last, tries) = match family {
                Locked | Registered => (u64::MAX, usize::MAX),
                _ => (address, 1),
            };
            let nearest = self.live.range(keys(family, 0..=last)).rev().take(tries);
            (nearest.map(|(_, entry)| entry.buffer)).find(|buffer| buffer.holds(address))
        })
    }

    /// Whether the runtime is freeing a buffer that holds `address`.
    pub(super) fn is_leaving(&self, address: u64) -> bool {
        (self.leaving.values()).any(|leaving| leaving.entry.buffer.holds(address))
    }

    /// Whether a tool is reading a buffer that is about to be freed.
    pub(crate) fn is_reading_what_leaves(&self) -> bool {
        self.pinned.iter().any(|&address| self.is_leaving(address))
    }

    /// Whether one managed buffer holds all of `buffer`.
    pub(crate) fn is_managed(&self, buffer: &Buffer) -> bool {
        let mut before = self.live.range(keys(Family::Managed, 0..=buffer.address));
        (before.next_back()).is_some_and(|(_, known)| known.buffer.end() >= buffer.end())
    }

    /// Notes that `call` is about to free the buffer of this name, if there is one. That has to come
    /// first, because the runtime may give the name to another thread before the call returns.
    pub(crate) fn begin_free(&mut self, name: Name, call: &MemoryCall) -> Option<Key> {
        let key = self.find(name)?.0;
        let (entry, call) = (self.live.remove(&key)?, call.clone());
        self.leaving.insert(key, Leaving { entry, call });
        Some(key)
    }

    /// Notes how a free has ended. Returns the buffer if it is gone.
    pub(crate) fn end_free(&mut self, key: Key, worked: bool) -> Option<Entry> {
        let Leaving { mut entry, call } = self.leaving.remove(&key)?;
        let was_closed = entry.buffer.freed_ns != 0;
        if was_closed && let Some(agent) = entry.buffer.agent {
            self.accounts.release(agent, entry.counted);
        }
        match (worked, was_closed) {
            (true, true) => return Some(entry),
            (true, false) => {
                self.close(MemoryAction::Freed, &mut entry, &call);
                return Some(entry);
            }
            (false, true) => {
                (entry.buffer.freed_ns, entry.buffer.freed_stack) = (0, 0);
                self.add(key.0, entry, &call);
            }
            (false, false) => _ = self.live.insert(key, entry),
        }
        None
    }

    /// Enters the frees that are in progress as done. A new buffer may lie in their memory, and would
    /// otherwise be counted together with them. A limit goes on counting them until they return.
    fn close_frees_in_progress(&mut self) {
        let mut leaving = mem::take(&mut self.leaving);
        for Leaving { entry, call } in leaving.values_mut() {
            if entry.buffer.freed_ns == 0 {
                self.close(MemoryAction::Freed, entry, call);
                if let Some(agent) = entry.buffer.agent {
                    self.accounts.reserve(agent, entry.counted);
                }
            }
        }
        self.leaving = leaving;
    }

    /// Drops the managed buffers that overlap a `new` one, which shows that they have been freed.
    fn drop_managed_under(&mut self, new: &Buffer) {
        let before_end = keys(Family::Managed, 0..=new.end().saturating_sub(1));
        while let Some((&key, old)) = self.live.range(before_end.clone()).next_back()
            && old.buffer.end() > new.address
        {
            self.drop_buffer(key);
        }
    }

    /// Takes out a buffer that has gone with no call of its own.
    pub(crate) fn drop_buffer(&mut self, key: Key) -> Option<Entry> {
        let mut entry = self.live.remove(&key)?;
        self.managed.remove(&key.1);
        self.close(MemoryAction::Dropped, &mut entry, &MemoryCall::default());
        Some(entry)
    }

    /// Takes out every buffer, as the runtime shuts down.
    pub(crate) fn drop_all(&mut self) -> Vec<Entry> {
        let keys = Vec::from_iter(self.live.keys().copied());
        Vec::from_iter(keys.into_iter().filter_map(|key| self.drop_buffer(key)))
    }

    fn close(&mut self, action: MemoryAction, entry: &mut Entry, call: &MemoryCall) {
        (entry.buffer.freed_ns, entry.buffer.freed_stack) = (now_ns(), call.stack);
        self.enter(action, entry, call);
        if self.freed.len() == MOST_FREED {
            self.freed.pop_front();
        }
        self.freed
            .push_back((entry.buffer, entry.range_text.clone()));
    }

    fn enter(&mut self, action: MemoryAction, entry: &Entry, call: &MemoryCall) {
        let mut event = make!(MemoryEvent {
            action,
            buffer: entry.buffer,
            range_text: entry.range_text.clone(),
            thread: call.origin.thread,
            correlation: call.origin.correlation,
            counted: entry.counted,
        });
        if action != MemoryAction::Dropped {
            event.duration_ns = event.at_ns().saturating_sub(call.start_ns);
        }
        self.accounts.enter(event);
    }

    /// See [`super::near`].
    pub(super) fn near(&self, address: u64) -> Option<(Buffer, Arc<[u8]>)> {
        type Found<'a> = (&'a Buffer, &'a Arc<[u8]>);
        let has_address = |(buffer, _): &Found| buffer.kind != BufferKind::Handle;
        let leaving = self.leaving.values().map(|leaving| &leaving.entry);
        let live = self.live.values().chain(leaving);
        let live = live.map(|entry| (&entry.buffer, &entry.range_text));
        // Of several that hold the address, the newest wins. Memory that is only registered or
        // managed loses to any other kind, which says more about it.
        let rank = |(buffer, _): &Found| {
            let distance = match address.checked_sub(buffer.address) {
                _ if buffer.holds(address) => 0,
                Some(_) => (address - buffer.end()).saturating_add(1),
                None => buffer.address - address,
            };
            let is_vague = matches!(buffer.kind, BufferKind::Registered | BufferKind::Managed);
            (distance, is_vague, std::cmp::Reverse(buffer.allocated_ns))
        };
        let live = live.filter(has_address).filter(|it| it.0.freed_ns == 0);
        let nearest = live.min_by_key(rank);
        let freed = self.freed.iter().rev().map(|(buffer, text)| (buffer, text));
        (nearest.filter(|it| it.0.holds(address)))
            .or_else(|| freed.filter(has_address).find(|it| it.0.holds(address)))
            .or(nearest)
            .map(|(buffer, text)| (*buffer, text.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GPU: u32 = 1;

    fn add(ledger: &mut Ledger, family: Family, address: u64, bytes: u64) {
        let call = MemoryCall::default();
        let kind = match family {
            Family::Handle => BufferKind::Handle,
            Family::Managed => BufferKind::Managed,
            _ => BufferKind::Device,
        };
        let mut entry = Entry::new(&call, kind, bytes as usize);
        (entry.buffer.address, entry.buffer.agent) = (address, Some(GPU));
        entry.counted = if family == Family::Managed { 0 } else { bytes };
        ledger.add((family, address), entry, &call);
    }

    fn begin_free(ledger: &mut Ledger, address: u64) -> Key {
        let key = ledger.begin_free((Family::Pool, address), &MemoryCall::default());
        key.unwrap()
    }

    fn free(ledger: &mut Ledger, address: u64) {
        let key = begin_free(ledger, address);
        assert!(ledger.end_free(key, true).is_some());
    }

    #[test]
    fn an_address_leads_to_its_live_buffer_then_to_a_freed_one_and_then_to_the_nearest() {
        let mut ledger = Ledger::default();
        assert_eq!(ledger.near(5), None);
        add(&mut ledger, Family::Handle, 0, 10_000);
        for address in [1000, 2000, 3000] {
            add(&mut ledger, Family::Pool, address, 100);
        }
        free(&mut ledger, 2000);
        add(&mut ledger, Family::Pool, 2000, 10);
        let near = |address| {
            ledger
                .near(address)
                .map(|(it, _)| (it.end(), it.freed_ns != 0))
        };
        let found = [1099, 1100, 2005, 2050, 2100, 2900, u64::MAX].map(|at| near(at).unwrap());
        let ends = [1100, 1100, 2010, 2100, 2010, 3100, 3100];
        assert_eq!(found, ends.map(|end| (end, end == 2100)));
    }

    #[test]
    fn memory_that_is_reused_before_its_free_returns_is_not_counted_twice() {
        for worked in [true, false] {
            let mut ledger = Ledger::default();
            add(&mut ledger, Family::Pool, 1000, 100);
            let key = begin_free(&mut ledger, 1000);
            add(&mut ledger, Family::Pool, 2000, 60);
            assert_eq!(ledger.accounts.peak(GPU), 100);
            assert_eq!(ledger.accounts.in_use(GPU), 160);
            assert_eq!(ledger.end_free(key, worked).is_some(), worked);
            assert_eq!(ledger.accounts.in_use(GPU), if worked { 60 } else { 160 });
            assert_eq!(ledger.find((Family::Pool, 1000)).is_none(), worked);
        }
    }

    #[test]
    fn what_is_remembered_stays_bounded() {
        let mut ledger = Ledger::default();
        for n in 1..=3 * MOST_FREED as u64 {
            add(&mut ledger, Family::Managed, n << 32, 100);
            add(&mut ledger, Family::Pool, n, 1);
            free(&mut ledger, n);
        }
        assert_eq!(ledger.live.len(), MOST_MANAGED);
        assert_eq!(ledger.freed.len(), MOST_FREED);
        add(&mut ledger, Family::Managed, 1 << 32, 1 << 60);
        assert_eq!((ledger.live.len(), ledger.managed.len()), (1, 1));
    }
}
