//! Callbacks on entry to and exit from API functions.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;
use std::sync::LazyLock;

use super::{Guard, Status};
use crate::api::{self, Call, Domain, Function, Selection};

/// Bit N of a mask of domains stands for the Nth of these.
const DOMAINS: [Domain; 5] = [
    Domain::HsaCore,
    Domain::HsaAmd,
    Domain::HipRuntime,
    Domain::HipCompiler,
    Domain::Marker,
];

/// `aqltap_call_t`.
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

/// What a callback's pointer really points to.
#[repr(C)]
struct Lent<'a>(CCall, &'a Call);

type Callback = unsafe extern "C-unwind" fn(*const CCall, *mut c_void);

fn subscribe(
    selections: impl IntoIterator<Item = Selection>,
    callback: Callback,
    data: *mut c_void,
) -> Status {
    let (guard, data) = (Guard::current(), data.expose_provenance());
    let accepted = super::load::with_configuring(|tool| tool.accepted);
    let tell = move |call: &Call| {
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
        let lent = Lent(view, call);
        // SAFETY: the tool asked for this call, with its own data.
        guard.call(|| unsafe {
            callback(
                (&raw const lent).cast(),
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
/// `name` is null or terminated.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_function_id(name: *const c_char) -> u32 {
    // SAFETY: the caller's promise.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) });
    name.and_then(|name| Function::named(name.to_str().ok()?))
        .map_or(u32::MAX, Function::id)
}

/// # Safety
/// `call` is null or was given to a callback that is running, and `buffer` is null or has `size` bytes.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_call_format(
    call: *const Lent<'_>,
    buffer: *mut u8,
    size: usize,
) -> usize {
    // SAFETY: the caller's promise.
    let text = unsafe { call.as_ref() }
        .map(|lent| lent.1.to_string())
        .unwrap_or_default();
    if let Some(room) = size.checked_sub(1).filter(|_| !buffer.is_null()) {
        let length = text.floor_char_boundary(room);
        // SAFETY: `length` bytes and a terminator fit in `size`.
        unsafe {
            buffer.copy_from_nonoverlapping(text.as_ptr(), length);
            buffer.add(length).write(0);
        }
    }
    text.len()
}
