//! `libaqltap_shim_roctx.so`: preloaded, it gives either roctx library the dispatch tables of
//! rocprofiler-sdk's. With neither in the process, it is a roctx library itself.

#![cfg(payload)]

use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use aqltap_shim::Library;
use aqltap_shim::offer::{self, Receiver, library};

const LIBRARY: Library = Library {
    files: &["libroctx64", "librocprofiler-sdk-roctx"],
    prefixes: &["roctx"],
    stand_in,
    offers: &[library::ROCTX; 3],
    // A process may hold both libraries, and only one of them has tables.
    offers_its_own: |_| false,
};

include!("exports.rs");

#[unsafe(no_mangle)]
extern "C" fn aqltap_roctx_subscribe(receiver: Receiver) {
    offer::subscribe(receiver);
}

/// The release of `libroctx64` whose interface this is.
#[unsafe(no_mangle)]
extern "C" fn roctx_version_major() -> u32 {
    4
}

#[unsafe(no_mangle)]
extern "C" fn roctx_version_minor() -> u32 {
    1
}

/// A stand-in leaves out the arguments that it does not read, as the calling convention allows.
fn stand_in(symbol: &CStr) -> Option<usize> {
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

/// Returns the depth before the push.
extern "C" fn push() -> c_int {
    DEPTH.replace(DEPTH.get().saturating_add(1))
}

/// Returns the depth after the pop, or -1 if no range was open.
extern "C" fn pop() -> c_int {
    let depth = DEPTH.get() - 1;
    DEPTH.set(depth.max(0));
    depth
}

extern "C" fn start() -> u64 {
    // Relaxed: the ids need only differ.
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

extern "C" fn thread_id(id: Option<&mut u64>) -> c_int {
    let Some(id) = id else { return -1 };
    // SAFETY: the call takes no argument and cannot fail.
    *id = unsafe { libc::syscall(libc::SYS_gettid) } as u64;
    0
}

extern "C" fn succeed() -> c_int {
    0
}
