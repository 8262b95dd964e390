//! The ways by which each library's table of functions reaches us. The HSA runtime passes its table
//! to `OnLoad`. Those of HIP and roctx come from our preload libraries, to which we subscribe.

use std::ffi::c_void;
use std::slice;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use aqltap_shim::handover::Receiver;
use hsa_sys::HsaApiTable;

use super::{ApiTables, LOCKED, Libraries, registration};
use crate::hsa::tables::{LiveTables, Tables};
use crate::os::{PerProcess, linker};
use crate::trace::contain;

/// The function that puts the generated wrappers into a library's tables, after the registered
/// callbacks have patched them. It is called through this variable so that the linker can leave the
/// wrappers out of a tool that never asks to see API calls.
pub(super) static WRAP_CALLS: OnceLock<fn(&ApiTables<'_>)> = OnceLock::new();
/// The mask of the libraries whose tables have reached us. Accesses are relaxed and pair with
/// nothing, since the mask publishes no other data.
static SEEN: AtomicU32 = AtomicU32::new(0);

/// Lets the tool's callbacks patch a library's tables, and then wraps the functions whose calls are
/// wanted.
fn hand_out(tables: &ApiTables<'_>) {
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

/// The function that a preload library calls to give us a library's tables.
///
/// # Safety
/// `tables` points to `count` pointers, each of them to a table of the library that `library`
/// names.
unsafe extern "C" fn receive(
    library: u32,
    version: u64,
    instance: u64,
    tables: *mut *mut c_void,
    count: u64,
) {
    // SAFETY: the preload library promises `count` pointers at `tables`, for the length of this
    // call.
    let tables = unsafe { slice::from_raw_parts(tables, count as usize) };
    contain("patching a library's table", || {
        hand_out(&ApiTables {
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
        // SAFETY: `aqltap-shim` defines each of these symbols as a C function that takes one
        // `Receiver`.
        let subscribe = unsafe { linker::global::<extern "C" fn(Receiver)>(name) };
        if let Some(subscribe) = subscribe {
            subscribe(receive);
        }
    }
}

/// Claims the job of building the tool, and returns `true` only to the first caller.
///
/// A preload library's later requests to build it must be ignored. One of them may come from a HIP
/// or roctx call that the tool itself makes while it is being built, and would then deadlock.
pub(crate) fn claim_start() -> bool {
    // The swap is relaxed and pairs with nothing: it only has to pick one caller.
    static CLAIMED: AtomicBool = AtomicBool::new(false);
    !CLAIMED.swap(true, Relaxed)
}

/// HSA's tables from just before and just after the tool patched and wrapped them. By comparing the
/// two, we can take those changes out again when the runtime shuts down.
struct HsaPatches {
    before: Tables,
    after: Tables,
}

/// The changes that were made to HSA's tables in this run of the runtime, if it is running.
static PATCHES: PerProcess<Option<Box<HsaPatches>>> = PerProcess::new();

/// Gives HSA's table to the tool's callbacks as the runtime starts. Our own hooks are in the table
/// already, so the tool's patches end up nearer to the program than they are.
///
/// # Safety
/// `root` is the table in which `live` was located, and `OnLoad` is running.
pub(crate) unsafe fn hsa_started(root: *mut c_void, live: &LiveTables) {
    // This counts the runs of the runtime. It is relaxed and pairs with nothing, because the
    // runtime starts on one thread at a time.
    static STARTS: AtomicU64 = AtomicU64::new(0);
    let before = live.read();
    // SAFETY: the caller promises that `root` is the runtime's table, which begins with its
    // version.
    let major = unsafe { (*root.cast::<HsaApiTable>()).version.major_id };
    let version = u64::from(major) * 10_000 + u64::from(before.amd.version.step_id) * 100;
    hand_out(&ApiTables {
        library: Libraries::HSA,
        version,
        instance: STARTS.fetch_add(1, Relaxed),
        tables: &[root],
    });
    *PATCHES.lock() = Some(Box::new(HsaPatches {
        before,
        after: live.read(),
    }));
}

/// Takes the tool's patches and our wrappers out of HSA's tables, as the runtime begins to unload
/// us.
pub(crate) fn hsa_stopping(live: &LiveTables) {
    if let Some(patches) = PATCHES.lock().take() {
        live.restore(&patches.after, &patches.before);
    }
}
