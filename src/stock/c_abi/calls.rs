//! The C ABI's functions for running a tool's callback on entry to and exit from API functions.

use std::ffi::{CString, c_char, c_void};
use std::ptr;
use std::sync::LazyLock;

use super::pointers::{copy_text, input_text, output};
use super::{Guard, Status};
use crate::api::{self, Call, Domain, Function, Selection};

/// The families of API functions, in the order of their bits in the header's `AQLTAP_DOMAIN_*`
/// masks.
const DOMAINS: [Domain; 5] = [
    Domain::HsaCore,
    Domain::HsaAmd,
    Domain::HipRuntime,
    Domain::HipCompiler,
    Domain::Marker,
];

/// One API call as a C callback sees it: the header's `aqltap_call_t`.
#[repr(C)]
struct CCall {
    size: usize,
    function: u32,
    domain: u32,
    phase: u32,
    thread: u32,
    correlation: u64,
    args: *const c_void,
    result: *const c_void,
}

/// What the `aqltap_call_t` pointer that a C callback gets really points to. The tool sees only the
/// first field. When it passes the pointer back to `aqltap_call_format`, we find the Rust call
/// behind it.
#[repr(C)]
struct CallHandle<'a> {
    view: CCall,
    call: &'a Call,
}

type Callback = unsafe extern "C-unwind" fn(*const CCall, *mut c_void);

/// Registers a C tool's `callback` for each of `selections`, to be called with the tool's `data`.
fn subscribe(
    selections: impl IntoIterator<Item = Selection>,
    callback: Callback,
    data: *mut c_void,
) -> Status {
    let (guard, data) = (Guard::current(), data.expose_provenance());
    let accepted = super::load::with_configuring(|tool| tool.accepted);
    let tell = move |call: &Call| {
        // A callback cannot be unregistered, so we skip it unless its tool's `aqltap_configure`
        // succeeded.
        if accepted.is_some_and(|accepted| accepted.get().is_none()) {
            return;
        }
        let view = CCall {
            size: size_of::<CCall>(),
            function: call.function().id(),
            domain: 1 << call.function().domain() as u32,
            phase: call.result.is_some().into(),
            thread: call.thread(),
            correlation: call.correlation(),
            args: call.arguments.cast(),
            result: call.result.unwrap_or(ptr::null()).cast(),
        };
        let handle = CallHandle { view, call };
        // SAFETY: the tool registered this callback with this data, and `handle` outlives the call.
        guard.call(|| unsafe {
            callback(
                (&raw const handle).cast(),
                ptr::with_exposed_provenance_mut(data),
            )
        });
    };
    let added = selections
        .into_iter()
        .try_for_each(|selection| api::on_call(selection, tell));
    added.map_or(Status::CONFIGURATION_LOCKED, |()| Status::SUCCESS)
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_on_domain_call(
    domains: u32,
    callback: Option<Callback>,
    data: *mut c_void,
) -> Status {
    let chosen = DOMAINS
        .into_iter()
        .filter(|&domain| domains >> domain as u32 & 1 != 0);
    match callback.filter(|_| domains >> DOMAINS.len() == 0) {
        Some(callback) if domains == 0 => subscribe([Selection::All], callback, data),
        Some(callback) => subscribe(chosen.map(Selection::from), callback, data),
        None => Status::INVALID_ARGUMENT,
    }
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_on_function_call(
    function: u32,
    callback: Option<Callback>,
    data: *mut c_void,
) -> Status {
    match Function::with_id(function).zip(callback) {
        Some((function, callback)) => subscribe([function.into()], callback, data),
        None => Status::INVALID_ARGUMENT,
    }
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_function_name(function: u32) -> *const c_char {
    static NAMES: LazyLock<Vec<CString>> = LazyLock::new(|| {
        Function::all()
            .iter()
            .map(|f| CString::new(f.name()).unwrap_or_default())
            .collect()
    });
    NAMES
        .get(function as usize)
        .map_or(ptr::null(), |name| name.as_ptr())
}

/// # Safety
/// `name` is null or points to a NUL-terminated string.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_function_id(name: *const c_char) -> u32 {
    // SAFETY: the caller vouches for the name.
    unsafe { input_text(name) }
        .and_then(|name| Function::named(name.to_str().ok()?))
        .map_or(u32::MAX, Function::id)
}

/// # Safety
/// `call` is null, or is the pointer that was given to a callback which is still running. `buffer`
/// is null, or points to `size` writable bytes.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_call_format(
    call: *const CallHandle<'_>,
    buffer: *mut u8,
    size: usize,
) -> usize {
    // SAFETY: the caller promises that `call` is null or comes from a running callback, and such a
    // pointer is to a live `CallHandle`.
    let text = unsafe { call.as_ref() }
        .map(|handle| handle.call.to_string())
        .unwrap_or_default();
    // SAFETY: the caller promises that many bytes.
    copy_text(&text, unsafe { output(buffer, size) }.unwrap_or_default())
}
