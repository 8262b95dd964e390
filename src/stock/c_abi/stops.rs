//! The C ABI's functions for stops. A pointer to the header's `aqltap_stopped_t` is to a [`Stopped`].

use std::ptr;

use super::Status;
use super::interceptor::Data;
use super::pointers::output;
use super::status::status_of;
use super::writer::{self, with_current};
use crate::Stopped;
use crate::intercept::Side;
use crate::os::invalid;

/// The header's `aqltap_stop_callback_t`.
type StopFn = unsafe extern "C-unwind" fn(&Stopped, Data);

fn stop(side: Side, callback: Option<StopFn>, data: Data) -> Status {
    let Some(callback) = callback else {
        return status_of(Err(invalid("the callback is NULL")));
    };
    let Some(guard) = with_current(|current| current.state().guard) else {
        return Status::NOT_IN_CALLBACK;
    };
    let data = data.expose_provenance();
    let work = move |stopped: &Stopped| {
        // SAFETY: the tool gave us this callback and its data, and `stopped` outlives the call.
        guard.call(|| unsafe { callback(stopped, ptr::with_exposed_provenance_mut(data)) });
    };
    writer::afterwards(false, move |packet| match side {
        Side::Before => packet.before(work),
        Side::After => packet.after(work),
    })
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_stop_before(callback: Option<StopFn>, data: Data) -> Status {
    stop(Side::Before, callback, data)
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_stop_after(callback: Option<StopFn>, data: Data) -> Status {
    stop(Side::After, callback, data)
}

/// # Safety
/// `into` is null, or points to `bytes` bytes.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_stopped_read(
    stopped: Option<&Stopped>,
    address: u64,
    into: *mut u8,
    bytes: usize,
) -> Status {
    let stopped = stopped.ok_or_else(|| invalid("the stop is NULL"));
    // SAFETY: the caller promises that many bytes.
    let into = unsafe { output(into, bytes) };
    status_of(stopped.and_then(|stopped| stopped.read_into(address, into?)))
}
