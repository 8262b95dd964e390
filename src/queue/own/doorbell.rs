//! The own ring's doorbell: a signal whose stores we hear through hooks.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};

use hsa_sys::{hsa_signal_condition_t, hsa_signal_t};

use super::hardware::{RealQueue, SoftQueue};
use super::relay::{Left, Relay};
use super::turn::Turns;
use crate::handle_map::HandleMap;
use crate::queue::pipeline::Pipeline;
use crate::runtime::session::Session;
use crate::runtime::signal;
use crate::runtime::tables::{check, next};
use crate::sync::AtomicRef;

type QueueRelay = Relay<SoftQueue, RealQueue, Pipeline>;

/// What the signal holds. Hooked stores never reach it, so any other value was written past us.
const SILENT: i64 = -1;

/// It is never freed, and later queues reuse it: a thread may still be leaving the doorbell when
/// another, having seen the packet finish, destroys the queue.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Doorbell {
    relay: Turns<Option<QueueRelay>>,
    /// Whether the pump has it on its list.
    watched: AtomicBool,
    /// Relaxed: set before the doorbell is published, and never changed.
    signal: AtomicU64,
}

static BY_SIGNAL: HandleMap<AtomicRef<Doorbell>, 1024> = HandleMap::new();

impl Doorbell {
    /// A doorbell for this run of the runtime.
    pub(super) fn create() -> Option<&'static Self> {
        let mut signal = hsa_signal_t::default();
        // SAFETY: there are no consumers to read, and `signal` takes the result.
        check(unsafe { next!(core.hsa_signal_create_fn(SILENT, 0, ptr::null(), &mut signal)) })
            .ok()?;
        let doorbell = &*Box::leak(Box::new(Self {
            signal: signal.handle.into(),
            ..Self::default()
        }));
        let (changed, data) = (
            hsa_signal_condition_t::HSA_SIGNAL_CONDITION_NE,
            ptr::from_ref(doorbell).cast_mut().cast(),
        );
        // SAFETY: the signal is ours and unused, and the handler gets the data that it expects.
        unsafe {
            if check(next!(amd.hsa_amd_signal_async_handler_fn(
                signal,
                changed,
                SILENT,
                Some(rung_past_us),
                data
            )))
            .is_err()
            {
                signal::destroy(signal.handle);
                return None;
            }
        }
        Some(doorbell)
    }

    pub(super) fn signal(&self) -> hsa_signal_t {
        hsa_signal_t {
            handle: self.signal.load(Relaxed),
        }
    }

    /// Swaps the relay, once no thread is using the old one.
    pub(super) fn connect(&'static self, relay: Option<QueueRelay>) -> Option<QueueRelay> {
        BY_SIGNAL
            .entry(self.signal().handle)
            .replace(relay.is_some().then_some(self));
        self.relay.replace(relay)
    }

    /// Relays the packets up to the one at `last_index`.
    #[inline(never)]
    fn ring(&'static self, last_index: i64) {
        let Some(session) = Session::current() else {
            return;
        };
        let rung = last_index.cast_unsigned().saturating_add(1);
        let more = self.relay.take(
            rung,
            #[inline(always)]
            |relay, rung| match relay {
                Some(relay) => relay.serve(rung) == Left::Work,
                None => false,
            },
        );
        if more && self.start_watch() {
            session.pump.watch(self);
        }
    }

    /// The pump's turn. Returns whether work is left, and whether any packet went out.
    pub(super) fn retry(&self) -> (bool, bool) {
        let mut moved = false;
        let more = self.relay.take(0, |relay, rung| {
            relay.as_mut().is_some_and(|relay| {
                let (before, rung) = (relay.progress(), rung.max(relay.overdue()));
                let left = relay.serve(rung);
                moved |= relay.progress() != before;
                left == Left::Work
            })
        });
        (more, moved)
    }

    /// Returns whether the caller must put it on the pump's list.
    pub(super) fn start_watch(&self) -> bool {
        // AcqRel: pairs with `end_watch`, so that the pump's last retry sees what was left.
        !self.watched.swap(true, AcqRel)
    }

    /// The pump must retry once more after this.
    pub(super) fn end_watch(&self) {
        // AcqRel: see `start_watch`.
        self.watched.swap(false, AcqRel);
    }
}

/// A kernel that enqueues work writes the doorbell itself. The runtime then calls this.
unsafe extern "C-unwind" fn rung_past_us(_: i64, doorbell: *mut c_void) -> bool {
    // SAFETY: `create` passed a doorbell, which is never freed. Its signal has just been written, so
    // a queue has it, and it is not destroyed.
    let doorbell = unsafe { &*doorbell.cast::<Doorbell>() };
    // SAFETY: as above. The exchange keeps a store that comes after it, for the next call.
    unsafe { next!(core.hsa_signal_exchange_scacq_screl_fn(doorbell.signal(), SILENT)) };
    doorbell.ring(i64::MAX);
    true
}

/// Every signal store in the process comes through one of these.
macro_rules! store_hooks {
    ($($hook:ident $entry:ident,)+) => {$(
        pub(crate) unsafe extern "C-unwind" fn $hook(signal: hsa_signal_t, value: i64) {
            match BY_SIGNAL.get(signal.handle).and_then(AtomicRef::get) {
                Some(doorbell) => doorbell.ring(value),
                // SAFETY: the application's own call.
                None => unsafe { next!(core.$entry(signal, value)) },
            }
        }
    )+};
}

store_hooks! {
    store_relaxed hsa_signal_store_relaxed_fn,
    store_screlease hsa_signal_store_screlease_fn,
    silent_store_relaxed hsa_signal_silent_store_relaxed_fn,
    silent_store_screlease hsa_signal_silent_store_screlease_fn,
}
