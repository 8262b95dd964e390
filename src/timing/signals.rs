//! What we know of each of the program's signals, which decides how its packets can be timed.

use std::ptr;

use aqltap_trace::model::Flags;
use aqltap_trace::slot::{Slot, state};

use super::borrow;
use super::sharers::Sharers;
use crate::aql::Signal;
use crate::hsa::signal::SignalMemory;
use crate::os::reentry::holding_locks;
use crate::os::sync::Mutex;
use crate::os::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::os::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, AtomicUsize};
use crate::os::{HandleMap, Nanos, Span, Unpoison};
use crate::trace::slots::publish;

/// The signals that the program has made or used. Looking one up takes no lock.
pub(crate) struct SignalMap(HandleMap<KnownSignal, 16384, true>);

/// What we know of one signal.
///
/// Unless a comment says otherwise, every access is relaxed. A program orders its own uses of a
/// signal that completes one packet at a time, and our hooks run inside those uses. Threads may
/// submit a signal that they share at the same moment, and the loan then decides between them.
#[derive(Default)]
pub(crate) struct KnownSignal {
    /// A [`Loan`].
    loan: AtomicUsize,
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
    /// The packets in flight that we left alone. While any of them runs, holding the lock keeps the
    /// program from destroying the signal.
    sharers: Mutex<Sharers>,
    /// Whether something that we do not follow to its end may complete the signal: an untimed packet,
    /// a barrier of ours, a copy or another process. Only the value 1 then shows that none is left.
    has_other_users: AtomicBool,
    /// Whether the program has added to the signal's value.
    counts_up: AtomicBool,
    /// The value that the program last loaded, with its highest bit flipped, so that 0 stands for a
    /// value that no program uses. It is 0 again once the signal has been given new work.
    loaded: AtomicU64,
    /// A copy that we trace is waiting to complete the signal.
    pub(super) has_copies: AtomicBool,
}

/// The address of the slot of the last packet that borrowed a signal, or 0. That packet may have
/// been recorded since, and its slot given to another.
///
/// The address's spare low bits count the changes. So a new loan differs from the last one even if
/// it is to the same slot.
#[derive(Clone, Copy)]
struct Loan(usize);

impl Loan {
    const COUNT: usize = align_of::<Slot>() - 1;

    #[inline(always)]
    fn slot(self) -> Option<&'static Slot> {
        // SAFETY: the address is 0, or comes from a `'static` reference in `followed_by`.
        unsafe { ptr::with_exposed_provenance::<Slot>(self.0 & !Self::COUNT).as_ref() }
    }

    #[inline(always)]
    fn followed_by(self, slot: Option<&'static Slot>) -> Self {
        let address = slot.map_or(0, |slot| ptr::from_ref(slot).expose_provenance());
        Self(address | (self.0 + 1) & Self::COUNT)
    }
}

/// How freely we may use a signal of the program's.
#[repr(u8)]
enum Usage {
    /// The runtime did not make it. It may lie in memory that only the GPU can read, and its owner
    /// may read its stamps or free it without any call that we see. So we never touch it.
    Handmade = 0,
    /// It completes one packet at a time, so we may borrow it.
    Ordinary,
    /// It counts packets, or was seen in two at once, so each may overwrite the other's stamps.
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
            known.forget_last_use();
            known.stop_lending(signal);
        }
    }

    /// Saves the stamps in `signal`, if a packet borrowed it, before the program destroys it.
    pub(crate) fn before_destruction(&self, signal: Signal) {
        if let Some(known) = self.get(signal) {
            known.before_destruction(signal);
        }
    }

    /// Forgets every signal, as the runtime shuts down.
    pub(super) fn clear(&self) {
        for known in self.0.values() {
            known.reset();
            known.loan.store(0, Relaxed);
        }
    }
}

impl KnownSignal {
    /// Notes that the runtime has just made or attached the signal for the program.
    pub(crate) fn note_created(&self) {
        self.holders.fetch_add(1, Relaxed);
        self.usage.fetch_max(Usage::Ordinary as u8, Relaxed);
    }

    #[inline]
    pub(crate) fn note_other_user(&self) {
        self.has_other_users.store(true, Relaxed);
    }

    /// Notes that the program is adding to the signal. A program that counts a signal up adds 1 for
    /// each packet. The first would find the value 1, but the second would overwrite its stamps.
    #[inline]
    pub(crate) fn note_counted_up(&self) {
        self.counts_up.store(true, Relaxed);
        self.note_shared();
    }

    /// Calls `record` if `value`, which the program has just loaded, may tell it of finished work.
    #[inline]
    pub(crate) fn if_news(&self, value: i64, record: impl FnOnce()) {
        let loaded = (value ^ i64::MIN).cast_unsigned();
        // Acquire and Release: these two pair with each other, so that a thread which skips the
        // recording goes on only after another has done it.
        if self.loaded.load(Acquire) != loaded {
            record();
            self.loaded.store(loaded, Release);
        }
    }

    /// Notes that several packets complete the signal, so that none of them borrows it.
    #[inline]
    fn note_shared(&self) {
        if self.is(Usage::Ordinary) {
            self.usage.store(Usage::Shared as u8, Relaxed);
        }
    }

    #[inline(always)]
    fn is(&self, usage: Usage) -> bool {
        self.usage.load(Relaxed) == usage as u8
    }

    #[inline(always)]
    fn forget_last_use(&self) {
        self.forwarded.store(false, Relaxed);
        self.loaded.store(0, Relaxed);
    }

    /// Ends the signal's last loan, and returns that.
    #[inline(always)]
    fn prepare_for_reuse(&self, signal: Signal) -> Loan {
        self.forget_last_use();
        // Acquire: pairs with the exchanges in `lend` and `stop_lending`, so that we see the slot
        // that has the loan, and whether the signal has become shared.
        let loan = Loan(self.loan.load(Acquire));
        self.settle(loan, signal);
        loan
    }

    #[inline(always)]
    fn settle(&self, loan: Loan, signal: Signal) {
        if let Some(slot) = loan.slot() {
            borrow::settle(slot, signal, || self.add_sharer(signal));
        }
    }

    pub(super) fn before_destruction(&self, signal: Signal) {
        self.prepare_for_reuse(signal);
        if self.holders.fetch_sub(1, Relaxed) <= 1 {
            self.reset();
        }
    }

    /// Lends the signal to the packet in `slot`, and publishes the slot with `flags`.
    ///
    /// That works if the signal is ordinary and has the value 1. Any other signal is likely to be
    /// shared later, which would cost the packet its times. So it is lent only to a packet that has
    /// `no_other_way` to be timed, and only if it has never had another user.
    ///
    /// If this returns `false`, the caller must publish the slot at once, through [`Self::forward`]
    /// or [`Self::leave_alone`].
    #[inline(always)]
    pub(super) fn lend(
        &self,
        signal: Signal,
        slot: &'static Slot,
        mut flags: Flags,
        no_other_way: impl FnOnce() -> bool,
    ) -> bool {
        let last = self.prepare_for_reuse(signal);
        if self.is(Usage::Handmade) {
            return false;
        }
        // SAFETY: a packet's signal must live until the packet is done, and this one has not begun.
        let memory = unsafe { SignalMemory::of(signal) };
        if !self.is(Usage::Ordinary) || memory.value() != 1 {
            std::hint::cold_path();
            if !no_other_way() || self.has_other_users.load(Relaxed) {
                return false;
            }
            flags |= Flags::ANY_VALUE;
        }
        borrow::keep_stamps(slot, memory.stamps());
        // A thread that finds our loan must find the slot in use. But until we have the loan, stamps
        // in the signal could be another packet's, so the slot starts out claimed.
        publish(slot, flags | Flags::BORROWED, state::BUSY);
        let ours = last.followed_by(Some(slot));
        // AcqRel: publishes the slot to the next thread that reads the loan. If another thread has
        // changed the loan since we read it, its packet shares the signal with ours.
        let is_ours = (self.loan.compare_exchange(last.0, ours.0, AcqRel, Relaxed)).is_ok();
        if is_ours {
            borrow::release(slot, state::LENT);
        }
        is_ours
    }

    /// Notes that the signal has another user, and ends its loan, even one that another thread has
    /// made just now.
    ///
    /// This may wait for the claim on that thread's slot, so the caller must hold none itself.
    fn stop_lending(&self, signal: Signal) {
        self.note_other_user();
        let end = |loan| Some(Loan(loan).followed_by(None).0);
        // AcqRel: pairs with the load and the exchange in `lend`. A thread that is there either
        // sees what we have noted, or fails its exchange, or has its loan ended here.
        let (Ok(last) | Err(last)) = self.loan.fetch_update(AcqRel, Acquire, end);
        self.settle(Loan(last), signal);
    }

    /// Publishes the slot of a packet that gets a signal of ours, while a barrier of ours completes
    /// this one in its place.
    pub(super) fn forward(&self, signal: Signal, slot: &Slot, flags: Flags) {
        publish(slot, flags, state::PENDING);
        self.forwarded.store(true, Relaxed);
        // The signal's value may fall to 1 while our barrier is still to come. A packet that then
        // borrowed it could find the barrier's stamps in it.
        self.note_shared();
        self.stop_lending(signal);
    }

    /// Publishes the slot of a packet that keeps this signal, and gets no times.
    pub(super) fn leave_alone(&self, signal: Signal, slot: &Slot, flags: Flags) {
        let flags = flags | Flags::BORROWED | Flags::SHARED;
        if self.is(Usage::Handmade) {
            // We could never see the packet finish, so it counts as finished now.
            borrow::keep_stamps(slot, Span::default());
            return publish(slot, flags, state::STAMPED);
        }
        self.add_sharer(signal);
        publish(slot, flags, state::SHARING);
        self.stop_lending(signal);
    }

    /// Counts a packet that shares the signal. The calling thread is using the signal.
    #[cold]
    fn add_sharer(&self, signal: Signal) {
        self.note_shared();
        self.note_other_user();
        // SAFETY: the program is submitting the signal or has only begun to destroy it.
        let memory = unsafe { SignalMemory::of(signal) };
        let counts_up = self.counts_up.load(Relaxed);
        holding_locks(|| self.sharers.lock().unpoison().add(memory, counts_up));
    }

    /// Whether one more of the packets that share the signal can be recorded as finished.
    /// `known_finished` says that one can, even if the signal does not show it.
    #[cold]
    pub(super) fn take_sharer(&self, signal: Signal, known_finished: bool) -> bool {
        let mut sharers = self.sharers.lock().unpoison();
        if sharers.any_running() {
            // SAFETY: before the signal is destroyed, `reset` ends all sharers under the lock that
            // we hold.
            let memory = unsafe { SignalMemory::of(signal) };
            sharers.update(memory, self.counts_up.load(Relaxed));
        }
        sharers.take_one(known_finished)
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
        holding_locks(|| *self.times.lock().unpoison())
    }

    /// Forgets the signal, since the runtime will give its address to a new one.
    fn reset(&self) {
        self.holders.store(0, Relaxed);
        if self.usage.swap(Usage::Handmade as u8, Relaxed) == Usage::Shared as u8 {
            holding_locks(|| {
                *self.times.lock().unpoison() = None;
                self.sharers.lock().unpoison().end();
            });
        }
        self.counts_up.store(false, Relaxed);
        self.has_other_users.store(false, Relaxed);
        self.forwarded.store(false, Relaxed);
        self.has_copies.store(false, Relaxed);
    }
}
