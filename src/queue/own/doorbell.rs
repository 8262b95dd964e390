//! The doorbell of our own ring: an ordinary signal, whose stores reach us through hooks.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::AcqRel;

use hsa_sys::{hsa_signal_condition_t, hsa_signal_t};

use super::combining_lock::CombiningLock;
use super::ends::{RealQueue, SoftQueue};
use super::relay::{Left, Relay};
use super::retry::RetryThread;
use crate::aql::Signal;
use crate::hsa::signal;
use crate::hsa::tables::{check, next};
use crate::os::{AtomicRef, HandleMap};
use crate::queue::pipeline::Pipeline;

type QueueRelay = Relay<SoftQueue, RealQueue, Pipeline>;

/// The value that a doorbell's signal always has. Our hooks keep the program's stores from reaching
/// the signal, so any other value was written to its memory directly.
const NOT_RUNG: i64 = -1;

/// The doorbells of open queues, by their signals. Looking one up takes no lock.
pub(crate) struct DoorbellMap(HandleMap<AtomicRef<Doorbell>, 1024>);

impl DoorbellMap {
    pub(crate) const fn new() -> Self {
        Self(HandleMap::new())
    }

    #[inline(always)]
    pub(crate) fn get(&self, signal: hsa_signal_t) -> Option<&'static Doorbell> {
        self.0.get(signal.handle)?.get()
    }

    pub(super) fn set(&self, signal: Signal, doorbell: Option<&'static Doorbell>) {
        self.0.entry(signal.handle()).replace(doorbell);
    }
}

/// A doorbell is never freed; a later queue reuses it. One thread may still be inside the doorbell
/// when another, having seen the packet finish, destroys the queue.
#[repr(align(128))]
pub(crate) struct Doorbell {
    /// `None` while no queue has this doorbell.
    relay: CombiningLock<Option<QueueRelay>>,
    /// Whether the doorbell is on the retry thread's list.
    listed: AtomicBool,
    retry_thread: &'static RetryThread,
    pub(super) signal: Signal,
}

impl Doorbell {
    /// Makes a doorbell for this run of the runtime. Returns `None` if the runtime has no signal left.
    pub(super) fn create(retry_thread: &'static RetryThread) -> Option<&'static Self> {
        let mut made = hsa_signal_t::default();
        // SAFETY: the list of consumers is empty, so it is not read, and `made` takes the result.
        check(unsafe { next!(core.hsa_signal_create_fn(NOT_RUNG, 0, ptr::null(), &mut made)) })
            .ok()?;
        let doorbell = &*Box::leak(Box::new(Self {
            relay: CombiningLock::default(),
            listed: AtomicBool::new(false),
            retry_thread,
            signal: Signal::new(made.handle)?,
        }));
        let changed = hsa_signal_condition_t::HSA_SIGNAL_CONDITION_NE;
        let data = ptr::from_ref(doorbell).cast_mut().cast();
        // SAFETY: the signal is ours and unused, and `rung_directly` expects a doorbell as its data.
        unsafe {
            let status = next!(amd.hsa_amd_signal_async_handler_fn(
                made,
                changed,
                NOT_RUNG,
                Some(rung_directly),
                data
            ));
            if check(status).is_err() {
                signal::destroy(doorbell.signal);
                return None;
            }
        }
        Some(doorbell)
    }

    /// Puts `relay` in place of the current one, once no thread is using that, and returns it.
    pub(super) fn connect(&self, relay: Option<QueueRelay>) -> Option<QueueRelay> {
        self.relay.replace(relay)
    }

    /// Moves the program's packets, up to the one at `last_index`, to the real queue. Whatever cannot
    /// go now is left to the retry thread.
    #[inline(never)]
    pub(crate) fn ring(&'static self, last_index: i64) {
        let rung = last_index.cast_unsigned().saturating_add(1);
        let more = self.relay.run(
            rung,
            #[inline(always)]
            |relay, rung| match relay {
                Some(relay) => relay.serve(rung) == Left::Work,
                None => false,
            },
        );
        if more && self.mark_listed() {
            self.retry_thread.add(self);
        }
    }

    /// Tries again what a doorbell left undone. Returns whether work is still left, and whether any
    /// packet reached the real queue.
    pub(super) fn retry(&self) -> (bool, bool) {
        let mut moved = false;
        let more = self.relay.run(0, |relay, rung| {
            relay.as_mut().is_some_and(|relay| {
                let (before, rung) = (relay.progress(), rung.max(relay.overdue()));
                let left = relay.serve(rung);
                moved |= relay.progress() != before;
                left == Left::Work
            })
        });
        (more, moved)
    }

    /// Marks the doorbell as being on the retry thread's list. Returns `true` if it was not, in which
    /// case the caller must put it there.
    pub(super) fn mark_listed(&self) -> bool {
        // AcqRel: pairs with the swap in `mark_unlisted`. If the retry thread is just dropping the
        // doorbell, either we see that and list it again, or its last retry sees the work we left.
        !self.listed.swap(true, AcqRel)
    }

    /// Marks the doorbell as off the retry thread's list. That thread must retry once more afterwards.
    pub(super) fn mark_unlisted(&self) {
        // AcqRel: pairs with the swap in `mark_listed`, by a doorbell that has left work behind.
        self.listed.swap(false, AcqRel);
    }
}

/// The runtime calls this when a doorbell's signal changes. That happens when a kernel enqueues
/// work, since a kernel writes to the signal's memory and calls no function that we could hook.
unsafe extern "C-unwind" fn rung_directly(_: i64, doorbell: *mut c_void) -> bool {
    // SAFETY: `Doorbell::create` gave this handler a doorbell, and doorbells are never freed.
    let doorbell = unsafe { &*doorbell.cast::<Doorbell>() };
    // SAFETY: the signal has just been written, so a queue has it and it has not been destroyed.
    // We reset it before taking the packets, so that a later store makes the runtime call us again.
    unsafe { next!(core.hsa_signal_exchange_scacq_screl_fn(doorbell.signal.into(), NOT_RUNG)) };
    doorbell.ring(i64::MAX);
    true
}
