//! Hooks on each way in which the program learns from a signal that work is done.
//!
//! A process may call `_exit` or `exec` in its very next instruction, and neither runs any code of
//! ours. So what has finished is recorded here, on the program's thread, before it gets its answer.

use std::ffi::c_void;
use std::ptr;

use hsa_sys::{
    hsa_amd_signal_handler, hsa_signal_condition_t as Condition, hsa_signal_group_t, hsa_signal_t,
    hsa_status_t, hsa_wait_state_t as WaitState,
};

use super::session::{SIGNALS, Session};
use crate::aql::Signal;
use crate::hsa::tables::{SUCCESS, next};
use crate::intercept::early::{Look, before_looking};
use crate::os::sanitizer;

#[inline]
fn record_finished() {
    if let Some(session) = Session::current() {
        session.reaper.collect();
    }
}

/// Records what has finished, unless the program has had this `value` of the signal before. So
/// polling a signal that does not change costs only a look-up.
#[inline]
fn record_if_news(signal: hsa_signal_t, value: i64) {
    match Signal::new(signal.handle).and_then(|signal| SIGNALS.get(signal)) {
        Some(known) => known.if_news(value, record_finished),
        None => record_finished(),
    }
}

/// # Safety
/// The signal exists.
#[cold]
unsafe fn is_met(signal: hsa_signal_t, condition: Condition, wanted: i64) -> bool {
    // SAFETY: the caller promises a signal.
    let value = unsafe { next!(core.hsa_signal_load_relaxed_fn(signal)) };
    match condition {
        Condition::HSA_SIGNAL_CONDITION_EQ => value == wanted,
        Condition::HSA_SIGNAL_CONDITION_NE => value != wanted,
        Condition::HSA_SIGNAL_CONDITION_LT => value < wanted,
        _ => value >= wanted,
    }
}

/// Defines the hooks on loading one signal and on waiting for one, for each memory ordering.
macro_rules! value_hooks {
    ($($load:ident $load_entry:ident, $wait:ident $wait_entry:ident;)+) => {$(
        pub(super) unsafe extern "C-unwind" fn $load(signal: hsa_signal_t) -> i64 {
            before_looking(Look::At(signal.handle));
            // SAFETY: this passes the program's call on unchanged.
            let value = unsafe { next!(core.$load_entry(signal)) };
            record_if_news(signal, value);
            value
        }

        pub(super) unsafe extern "C-unwind" fn $wait(
            signal: hsa_signal_t, condition: Condition, wanted: i64, timeout: u64, state: WaitState,
        ) -> i64 {
            // SAFETY: the program is about to wait for this signal.
            let is_over = || timeout != u64::MAX || unsafe { is_met(signal, condition, wanted) };
            before_looking(if timeout == 0 { Look::At(signal.handle) } else { Look::Wait(Some(signal.handle), &is_over) });
            // SAFETY: this passes the program's call on unchanged.
            let value = unsafe { next!(core.$wait_entry(signal, condition, wanted, timeout, state)) };
            // A wait without a time limit may have seen the value change and change back.
            if timeout == u64::MAX { record_finished() } else { record_if_news(signal, value) }
            value
        }
    )+};
}

value_hooks! {
    load_relaxed hsa_signal_load_relaxed_fn, wait_relaxed hsa_signal_wait_relaxed_fn;
    load_scacquire hsa_signal_load_scacquire_fn, wait_scacquire hsa_signal_wait_scacquire_fn;
}

/// Defines the hooks on waits for several signals. Each entry has the parameters and the result that it is listed under.
macro_rules! wait_hooks {
    ($($parameters:tt -> $result:ty: $($hook:ident $table:ident.$entry:ident),+;)+) => {$($(
        wait_hooks!(@one $hook $table.$entry $parameters -> $result);
    )+)+};
    (@one $hook:ident $table:ident.$entry:ident ($($parameter:ident: $type:ty),+) -> $result:ty) => {
        pub(super) unsafe extern "C-unwind" fn $hook($($parameter: $type),+) -> $result {
            before_looking(Look::Wait(None, &|| false));
            // SAFETY: this passes the program's call on unchanged.
            let result = unsafe { next!($table.$entry($($parameter),+)) };
            record_finished();
            result
        }
    };
}

wait_hooks! {
    (group: hsa_signal_group_t, conditions: *const Condition, values: *const i64, state: WaitState,
     signal: *mut hsa_signal_t, value: *mut i64) -> hsa_status_t:
        group_wait_relaxed core.hsa_signal_group_wait_any_relaxed_fn,
        group_wait_scacquire core.hsa_signal_group_wait_any_scacquire_fn;
    (count: u32, signals: *mut hsa_signal_t, conditions: *mut Condition, values: *mut i64,
     timeout: u64, state: WaitState, found: *mut i64) -> u32:
        wait_any amd.hsa_amd_signal_wait_any_fn,
        wait_all newer.hsa_amd_signal_wait_all_fn;
}

/// A handler that the program has given for a signal, with its data.
struct Handler(
    unsafe extern "C-unwind" fn(i64, *mut c_void) -> bool,
    *mut c_void,
);

/// HIP learns of most completions through a handler, which then wakes the thread that waits.
pub(super) unsafe extern "C-unwind" fn async_handler(
    signal: hsa_signal_t,
    condition: Condition,
    value: i64,
    handler: hsa_amd_signal_handler,
    data: *mut c_void,
) -> hsa_status_t {
    // SAFETY: the runtime gets either the program's own arguments, or `handle` with the box that
    // it expects. The box is freed here only if the runtime has refused it.
    unsafe {
        let register = |handler, data| {
            next!(amd.hsa_amd_signal_async_handler_fn(signal, condition, value, handler, data))
        };
        let Some(handler) = handler else {
            return register(handler, data);
        };
        let theirs = Box::into_raw(sanitizer::ignoring_leaks(|| {
            Box::new(Handler(handler, data))
        }));
        let status = register(Some(handle), theirs.cast());
        if status != SUCCESS {
            drop(Box::from_raw(theirs));
        }
        status
    }
}

/// Calls the program's handler in `theirs`. One that returns `false` is not called again.
unsafe extern "C-unwind" fn handle(value: i64, theirs: *mut c_void) -> bool {
    record_finished();
    let theirs = theirs.cast::<Handler>();
    // SAFETY: `async_handler` made the box for this registration alone, and the program's handler
    // gets the data that the program gave for it.
    unsafe {
        let Handler(handler, data) = ptr::read(theirs);
        let goes_on = handler(value, data);
        if !goes_on {
            drop(Box::from_raw(theirs));
        }
        goes_on
    }
}
