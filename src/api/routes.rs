//! The ways by which tables reach us: HSA's through `OnLoad`, the others through preload libraries.

use std::ffi::c_void;
use std::slice;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Mutex, OnceLock};

use aqltap_shim::handover::Receiver;
use hsa_sys::HsaApiTable;

use super::{ApiTables, LOCKED, Libraries, registration};
use crate::hsa::tables::{LiveTables, Tables};
use crate::os::Unpoison;
use crate::os::linker;
use crate::trace::contain;

/// Puts the generated wrappers into tables, once the registered callbacks have patched those. It is
/// a variable so that a tool which asks for no calls does not link the wrappers.
pub(super) static WRAP_CALLS: OnceLock<fn(&ApiTables<'_>)> = OnceLock::new();
/// The libraries whose tables have appeared. Relaxed: it guards no data.
static SEEN: AtomicU32 = AtomicU32::new(0);

fn appear(tables: &ApiTables<'_>) {
    SEEN.fetch_or(tables.library.0, Relaxed);
    registration::deliver(tables);
    if let Some(wrap) = WRAP_CALLS.get() {
        wrap(tables);
    }
}

/// Whether the tables of any of these libraries have reached us.
pub(crate) fn have_appeared(libraries: Libraries) -> bool {
    SEEN.load(Relaxed) & libraries.0 != 0
}

/// # Safety
/// `tables` holds `count` tables of that library.
unsafe extern "C" fn receive(
    library: u32,
    version: u64,
    instance: u64,
    tables: *mut *mut c_void,
    count: u64,
) {
    // SAFETY: the caller's promise.
    let tables = unsafe { slice::from_raw_parts(tables, count as usize) };
    contain("patching a library's table", || {
        appear(&ApiTables {
            library: Libraries(library),
            version,
            instance,
            tables,
        })
    });
}

/// Ends registration, and asks each preload library in the process for its tables.
pub(crate) fn open() {
    if LOCKED.swap(true, Relaxed) {
        return;
    }
    for name in [
        c"aqltap_register_subscribe",
        c"aqltap_hip_subscribe",
        c"aqltap_roctx_subscribe",
    ] {
        // SAFETY: `aqltap-shim` gives each of these symbols that signature.
        let subscribe =
            unsafe { linker::function::<extern "C" fn(Receiver)>(libc::RTLD_DEFAULT, name) };
        if let Some(subscribe) = subscribe {
            subscribe(receive);
        }
    }
}

/// Whether a preload library's request to start the tool should be obeyed: only the first is, as
/// a later one may come from a call that the tool makes while it is being built.
pub(crate) fn claim_start() -> bool {
    // Relaxed: it guards no data.
    static CLAIMED: AtomicBool = AtomicBool::new(false);
    !CLAIMED.swap(true, Relaxed)
}

/// HSA's tables as they were after the patches, and before.
static PATCHED: Mutex<Option<Box<[Tables; 2]>>> = Mutex::new(None);

/// Hands out HSA's table, which has our hooks in it.
///
/// # Safety
/// `root` is the table in which `live` was located, and `OnLoad` is running.
pub(crate) unsafe fn hsa_started(root: *mut c_void, live: &LiveTables) {
    // Relaxed: the runtime starts on one thread at a time.
    static STARTS: AtomicU64 = AtomicU64::new(0);
    let before = live.read();
    // SAFETY: the caller's promise.
    let major = unsafe { (*root.cast::<HsaApiTable>()).version.major_id };
    let version = u64::from(major) * 10_000 + u64::from(before.amd.version.step_id) * 100;
    appear(&ApiTables {
        library: Libraries::HSA,
        version,
        instance: STARTS.fetch_add(1, Relaxed),
        tables: &[root],
    });
    *PATCHED.lock().unpoison() = Some(Box::new([live.read(), before]));
}

/// Takes the patches out again, while the runtime still works.
pub(crate) fn hsa_stopping(live: &LiveTables) {
    if let Some(patched) = PATCHED.lock().unpoison().take() {
        live.restore(&patched[0], &patched[1]);
    }
}
