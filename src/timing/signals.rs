//! What we know of each of the program's signals, which decides how its packets can be timed.

use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use aqltap_trace::slot::Slot;

use super::borrow;
use crate::aql::Signal;
use crate::hsa::signal::SignalMemory;
use crate::os::{AtomicRef, HandleMap, Nanos, Span, Unpoison};

/// The signals that the program has made or used. Looking one up takes no lock.
pub(crate) struct SignalMap(HandleMap<KnownSignal, 16384>);

/// What we know of one signal.
///
/// Every access is relaxed. A correct program orders its own uses of a signal, and our hooks run
/// inside those uses, so they are ordered too.
#[derive(Default)]
pub(crate) struct KnownSignal {
    /// The slot of the last packet that borrowed the signal. That packet may have been recorded
    /// since, and its slot given to another.
    lent_to: AtomicRef<Slot>,
    /// A [`Usage`].
    usage: AtomicU8,
    /// How many times the program has yet to destroy the signal. That is more than once only for an
    /// IPC signal that it has attached several times.
    holders: AtomicU32,
    /// A barrier of ours was the last to be given the signal, so the signal's stamps are that
    /// barrier's and not those of the program's packet.
    forwarded: AtomicBool,
    /// The times of the last such packet to finish, for the program to read in place of the stamps.
    times: Mutex<Option<Span<Nanos>>>,
    /// A copy that we trace is waiting to complete the signal.
    pub(super) has_copies: AtomicBool,
}

/// How freely we may use a signal of the program's.
#[repr(u8)]
enum Usage {
    /// The runtime did not make it. It may lie in memory that only the GPU can read, and its owner
    /// may read its stamps or free it without any call that we see. So we leave it alone.
    Handmade = 0,
    /// It completes one packet at a time, so we may borrow it.
    Ordinary,
    /// It counts packets, or was seen in two at once, so each would overwrite the other's stamps.
    Shared,
}

impl SignalMap {
    pub(crate) const fn new() -> Self {
        Self(HandleMap::new())
    }

    /// What is known of `signal`, which is nothing at first.
    #[inline(always)]
    pub(crate) fn entry(&self, signal: Signal) -> &'static KnownSignal {
        self.0.entry(signal.handle())
    }

    #[inline(always)]
    pub(crate) fn get(&self, signal: Signal) -> Option<&'static KnownSignal> {
        self.0.get(signal.handle())
    }

    /// Saves the stamps in `signal`, if a packet borrowed it, before something that we do not time
    /// is given it to complete.
    #[inline]
    pub(crate) fn before_reuse(&self, signal: Signal) {
        if let Some(known) = self.get(signal) {
            known.prepare_for_reuse(signal);
        }
    }

    /// Saves the stamps in `signal`, if a packet borrowed it, before the program destroys it.
    pub(crate) fn before_destruction(&self, signal: Signal) {
        if let Some(known) = self.get(signal) {
            known.prepare_for_reuse(signal);
            if known.holders.fetch_sub(1, Relaxed) <= 1 {
                known.reset();
            }
        }
    }

    /// Forgets every signal, as the runtime shuts down.
    pub(super) fn clear(&self) {
        for known in self.0.values() {
            known.reset();
            known.lent_to.replace(None);
        }
    }
}

impl KnownSignal {
    /// Notes that the runtime has just made or attached the signal for the program.
    pub(crate) fn note_created(&self) {
        self.holders.fetch_add(1, Relaxed);
        self.usage.fetch_max(Usage::Ordinary as u8, Relaxed);
    }

    /// Notes that several packets complete the signal, so that none of them borrows it.
    #[inline]
    pub(crate) fn note_shared(&self) {
        self.usage.store(Usage::Shared as u8, Relaxed);
    }

    #[inline(always)]
    fn is(&self, usage: Usage) -> bool {
        self.usage.load(Relaxed) == usage as u8
    }

    /// Ends the signal's last loan. Returns the slot that had it.
    #[inline(always)]
    fn prepare_for_reuse(&self, signal: Signal) -> Option<&'static Slot> {
        self.forwarded.store(false, Relaxed);
        let slot = self.lent_to.get()?;
        self.settle(slot, signal);
        Some(slot)
    }

    #[inline(always)]
    fn settle(&self, slot: &Slot, signal: Signal) {
        if !borrow::settle(slot, signal) {
            self.note_shared();
        }
    }

    /// Lends the signal to the packet in `slot`, and returns whether it could. It cannot if the
    /// signal is handmade or shared, or if its value is not 1. `publish` makes the slot visible.
    #[inline(always)]
    pub(super) fn lend(&self, signal: Signal, slot: &'static Slot, publish: impl FnOnce()) -> bool {
        let settled = self.prepare_for_reuse(signal).map(ptr::from_ref);
        if !self.is(Usage::Ordinary) {
            return false;
        }
        // SAFETY: a packet's signal must live until the packet is done, and this one has not begun.
        let memory = unsafe { SignalMemory::of(signal) };
        if memory.value() != 1 {
            return false;
        }
        borrow::keep_stamps(slot, memory.stamps());
        publish();
        let last = self.lent_to.replace(Some(slot));
        if last.map(ptr::from_ref) != settled {
            // While we were at it, another thread lent the same signal to a packet of another queue.
            // Either packet could overwrite the other's stamps, so both loans end now, untimed.
            std::hint::cold_path();
            for slot in last.into_iter().chain([slot]) {
                self.settle(slot, signal);
            }
        }
        true
    }

    /// Notes that a barrier of ours will complete the signal in place of the program's packet.
    /// Returns `false` if the signal is handmade, and so must stay on that packet.
    pub(super) fn forward(&self) -> bool {
        if self.is(Usage::Handmade) {
            return false;
        }
        self.forwarded.store(true, Relaxed);
        // The signal's value may fall to 1 while our barrier is still to come. A packet that then
        // borrowed it could find the barrier's stamps in it.
        self.note_shared();
        true
    }

    /// Keeps the times of a packet whose signal was forwarded, unless a later one's are kept already.
    pub(super) fn keep_times(&self, times: Span<Nanos>) {
        let mut kept = self.times.lock().unpoison();
        if kept.is_none_or(|kept| times.end >= kept.end) {
            *kept = Some(times);
        }
    }

    pub(super) fn is_forwarded(&self) -> bool {
        self.forwarded.load(Relaxed)
    }

    pub(super) fn kept_times(&self) -> Option<Span<Nanos>> {
        *self.times.lock().unpoison()
    }

    /// Forgets the signal, since the runtime will give its address to a new one.
    fn reset(&self) {
        self.holders.store(0, Relaxed);
        if self.usage.swap(Usage::Handmade as u8, Relaxed) == Usage::Shared as u8 {
            *self.times.lock().unpoison() = None;
        }
        self.forwarded.store(false, Relaxed);
        self.has_copies.store(false, Relaxed);
    }
}
