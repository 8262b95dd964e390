//! When `libaqltap_shim_roctx.so` is preloaded, calls to either `libroctx64` or rocprofiler-sdk's
//! roctx library go through dispatch tables laid out as rocprofiler-sdk's. With neither library in
//! the process, it serves as a roctx library itself.

#![cfg(payload)]

use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use aqltap_shim::Library;
use aqltap_shim::handover::{self, Receiver, library};

const LIBRARY: Library = Library {
    files: &["libroctx64", "librocprofiler-sdk-roctx"],
    prefixes: &["roctx"],
    fallback,
    published_as: &[library::ROCTX; 3],
    // The preload library's tables are always used, because a process may hold both roctx
    // libraries, and only rocprofiler-sdk's has tables of its own.
    has_own_tables: |_| false,
};

include!("exports.rs");

#[unsafe(no_mangle)]
extern "C" fn aqltap_roctx_subscribe(receiver: Receiver) {
    handover::subscribe(receiver);
}

/// The major version of the `libroctx64` release whose interface this library has.
#[unsafe(no_mangle)]
extern "C" fn roctx_version_major() -> u32 {
    4
}

#[unsafe(no_mangle)]
extern "C" fn roctx_version_minor() -> u32 {
    1
}

/// The function that serves a roctx call when no real roctx library has it. These functions do not
/// declare the arguments that they ignore, which the calling convention allows.
fn fallback(symbol: &CStr) -> Option<usize> {
    let function = match symbol.to_bytes() {
        b"roctxRangePushA" => push as *const (),
        b"roctxRangePop" => pop as *const (),
        b"roctxRangeStartA" => start as *const (),
        b"roctxGetThreadId" => thread_id as *const (),
        _ => succeed as *const (),
    };
    Some(function as usize)
}

thread_local! {
    static DEPTH: Cell<c_int> = const { Cell::new(0) };
}

/// The fallback for `roctxRangePushA`. It returns how many ranges were open on this thread before
/// the push.
extern "C" fn push() -> c_int {
    DEPTH.replace(DEPTH.get().saturating_add(1))
}

/// The fallback for `roctxRangePop`. It returns how many ranges stay open on this thread, or -1 if
/// none was open.
extern "C" fn pop() -> c_int {
    let depth = DEPTH.get() - 1;
    DEPTH.set(depth.max(0));
    depth
}

extern "C" fn start() -> u64 {
    // Relaxed: range ids need only differ from each other, and no other data is passed with them.
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

extern "C" fn thread_id(id: Option<&mut u64>) -> c_int {
    let Some(id) = id else { return -1 };
    *id = aqltap_shim::thread_id().into();
    0
}

extern "C" fn succeed() -> c_int {
    0
}
