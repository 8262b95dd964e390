//! Hooks on the program's signals: they hear doorbells, and read a signal's times before those go.

use hsa_sys::{
    hsa_agent_t, hsa_amd_ipc_signal_t, hsa_amd_profiling_dispatch_time_t,
    hsa_amd_signal_attribute_t, hsa_signal_t, hsa_status_t,
};

use super::session::{DOORBELLS, SIGNALS, Session};
use crate::aql::Signal;
use crate::hsa::tables::{SUCCESS, next};
use crate::timing::copies::Copies;

/// The copies in flight, if copies are traced, and the signal in our own type.
#[inline]
fn copies_and(signal: hsa_signal_t) -> Option<(&'static Copies, Signal)> {
    (Session::current()?.reaper.copies.as_ref()).zip(Signal::new(signal.handle))
}

#[inline]
fn before_overwrite(signal: hsa_signal_t) {
    if let Some((copies, signal)) = copies_and(signal) {
        copies.before_overwrite(signal);
    }
}

/// Makes `call`, which adds `amount` to the signal, and keeps the count of any copies on it right.
#[inline]
fn adding(signal: hsa_signal_t, amount: i64, call: impl Fn()) {
    match copies_and(signal) {
        Some((copies, signal)) => copies.around_add(signal, amount, call),
        None => call(),
    }
}

/// Every signal store in the process comes through one of these, so each must be quick for a signal
/// that is no doorbell. `COPIES` says whether copies are traced.
macro_rules! store_hooks {
    ($($hook:ident $entry:ident,)+) => {$(
        pub(super) unsafe extern "C-unwind" fn $hook<const COPIES: bool>(signal: hsa_signal_t, value: i64) {
            if let Some(doorbell) = DOORBELLS.get(signal) {
                // A forked child must not submit to its parent's queue, so its doorbell does nothing.
                if Session::current().is_some() {
                    doorbell.ring(value);
                }
                return;
            }
            if COPIES {
                before_overwrite(signal);
            }
            // SAFETY: this passes the program's call on unchanged.
            unsafe { next!(core.$entry(signal, value)) }
        }
    )+};
}

store_hooks! {
    store_relaxed hsa_signal_store_relaxed_fn,
    store_screlease hsa_signal_store_screlease_fn,
    silent_store_relaxed hsa_signal_silent_store_relaxed_fn,
    silent_store_screlease hsa_signal_silent_store_screlease_fn,
}

/// Defines the hooks on the three ways of changing a signal's value, for each memory ordering.
macro_rules! change_hooks {
    ($($add:ident $add_entry:ident, $subtract:ident $subtract_entry:ident, $exchange:ident $exchange_entry:ident;)+) => {$(
        pub(super) unsafe extern "C-unwind" fn $add(signal: hsa_signal_t, amount: i64) {
            if let Some(signal) = Signal::new(signal.handle).filter(|_| amount > 0) {
                SIGNALS.entry(signal).note_counted_up();
            }
            // SAFETY: this passes the program's call on unchanged.
            adding(signal, amount, || unsafe { next!(core.$add_entry(signal, amount)) });
        }

        pub(super) unsafe extern "C-unwind" fn $subtract(signal: hsa_signal_t, amount: i64) {
            // SAFETY: this passes the program's call on unchanged.
            let call = || unsafe { next!(core.$subtract_entry(signal, amount)) };
            adding(signal, amount.wrapping_neg(), call);
        }

        pub(super) unsafe extern "C-unwind" fn $exchange(signal: hsa_signal_t, value: i64) -> i64 {
            before_overwrite(signal);
            // SAFETY: this passes the program's call on unchanged.
            unsafe { next!(core.$exchange_entry(signal, value)) }
        }
    )+};
}

change_hooks! {
    add_relaxed hsa_signal_add_relaxed_fn,
    subtract_relaxed hsa_signal_subtract_relaxed_fn,
    exchange_relaxed hsa_signal_exchange_relaxed_fn;
    add_scacquire hsa_signal_add_scacquire_fn,
    subtract_scacquire hsa_signal_subtract_scacquire_fn,
    exchange_scacquire hsa_signal_exchange_scacquire_fn;
    add_screlease hsa_signal_add_screlease_fn,
    subtract_screlease hsa_signal_subtract_screlease_fn,
    exchange_screlease hsa_signal_exchange_screlease_fn;
    add_scacq_screl hsa_signal_add_scacq_screl_fn,
    subtract_scacq_screl hsa_signal_subtract_scacq_screl_fn,
    exchange_scacq_screl hsa_signal_exchange_scacq_screl_fn;
}

/// Defines the hooks that note which signals the runtime has made. We borrow no other signal.
/// Each comes with the test for whether other processes can use the signal too.
macro_rules! creation_hooks {
    ($($hook:ident $table:ident.$entry:ident($($parameter:ident: $type:ty),+) ipc: $is_ipc:expr,)+) => {$(
        pub(super) unsafe extern "C-unwind" fn $hook($($parameter: $type,)+ signal: *mut hsa_signal_t) -> hsa_status_t {
            // SAFETY: this passes the program's call on, and reads `signal` only once the runtime
            // has written it.
            unsafe {
                let status = next!($table.$entry($($parameter,)+ signal));
                if status == SUCCESS && let Some(signal) = Signal::new((*signal).handle) {
                    let known = SIGNALS.entry(signal);
                    known.note_created();
                    if $is_ipc {
                        known.note_other_user();
                    }
                }
                status
            }
        }
    )+};
}

creation_hooks! {
    create core.hsa_signal_create_fn(value: i64, count: u32, consumers: *const hsa_agent_t)
        ipc: false,
    amd_create amd.hsa_amd_signal_create_fn(value: i64, count: u32, consumers: *const hsa_agent_t, attributes: u64)
        ipc: attributes & u64::from(hsa_amd_signal_attribute_t::HSA_AMD_SIGNAL_IPC.0) != 0,
    ipc_attach amd.hsa_amd_ipc_signal_attach_fn(handle: *const hsa_amd_ipc_signal_t)
        ipc: true,
}

pub(super) unsafe extern "C-unwind" fn destroy(signal: hsa_signal_t) -> hsa_status_t {
    before_overwrite(signal);
    if let (Some(_), Some(signal)) = (Session::current(), Signal::new(signal.handle)) {
        SIGNALS.before_destruction(signal);
    }
    // SAFETY: this passes the program's call on unchanged.
    unsafe { next!(core.hsa_signal_destroy_fn(signal)) }
}

/// If a barrier of ours completed the signal, it holds that barrier's times. The program gets the
/// times of its own packet instead.
pub(super) unsafe extern "C-unwind" fn get_dispatch_time(
    agent: hsa_agent_t,
    signal: hsa_signal_t,
    time: *mut hsa_amd_profiling_dispatch_time_t,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged.
    let status = unsafe { next!(amd.hsa_amd_profiling_get_dispatch_time_fn(agent, signal, time)) };
    if let (SUCCESS, Some(session), Some(signal)) =
        (status, Session::current(), Signal::new(signal.handle))
        && let Some(times) = session.reaper.forwarded_times(signal)
    {
        let (start, end) = (times.start.0, times.end.0);
        // SAFETY: the runtime has just written through the same pointer.
        unsafe { time.write(hsa_amd_profiling_dispatch_time_t { start, end }) };
    }
    status
}
