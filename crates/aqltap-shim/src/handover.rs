//! Hands libraries' dispatch tables to tools, whether a tool subscribes before or after the tables
//! are published.
//!
//! A preload library exports [`subscribe`] under a name of its own, and each tool built on aqltap
//! calls it. Tools built on other releases of aqltap call it too, so its interface must not change.

use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::lookup;

/// The bits of `aqltap_at_runtime_api_registration`'s mask.
pub mod library {
    /// HIP's runtime table.
    pub const HIP_RUNTIME: u32 = 2;
    /// HIP's compiler table.
    pub const HIP_COMPILER: u32 = 4;
    /// roctx's three tables.
    pub const ROCTX: u32 = 8;
    /// The table of HIP functions that have no entry in HIP's own tables. aqltap does not pass it
    /// to the callbacks that tools register.
    pub const HIP_OTHER: u32 = 1 << 31;
}

/// The function by which a tool receives a library's dispatch tables, which it may patch.
pub type Receiver = unsafe extern "C" fn(
    library: u32,
    version: u64,
    instance: u64,
    tables: *mut *mut c_void,
    count: u64,
);

/// One library's tables.
#[derive(Clone, Debug)]
pub struct LibraryTables {
    /// Which library the tables belong to, as one of the bits in [`library`].
    pub library: u32,
    /// The library's version, as major × 10000 + minor × 100 + patch, or 0 if it is not known.
    pub version: u64,
    /// How many times the library has published tables before.
    pub instance: u64,
    /// The address of each table, which is never freed.
    pub tables: Vec<usize>,
}

/// The tools that have subscribed, and the tables that have been published, so far.
struct State {
    receivers: Vec<Receiver>,
    published: Vec<LibraryTables>,
}

fn state() -> MutexGuard<'static, State> {
    static STATE: Mutex<State> = Mutex::new(State {
        receivers: Vec::new(),
        published: Vec::new(),
    });
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn deliver(receiver: Receiver, mut set: LibraryTables) {
    let (tables, count) = (set.tables.as_mut_ptr().cast(), set.tables.len() as u64);
    // SAFETY: the tool subscribed this function to be called with a library's tables, and `tables`
    // points to `count` addresses of tables that are never freed.
    unsafe { receiver(set.library, set.version, set.instance, tables, count) }
}

/// Gives `receiver` the tables that have been published already, and later each that will be.
pub fn subscribe(receiver: Receiver) {
    let mut state = state();
    state.receivers.push(receiver);
    let published = state.published.clone();
    drop(state);
    published.into_iter().for_each(|set| deliver(receiver, set));
}

/// Gives the tables to every tool. A preloaded tool is started first, so that it misses no call;
/// any other subscribes when the HSA runtime loads it.
pub fn publish(set: LibraryTables) {
    let attach = lookup::find(libc::RTLD_DEFAULT, c"aqltap_attach");
    if attach != 0 {
        // SAFETY: the symbol was found, and aqltap's `export_tool!` defines `aqltap_attach` as a C
        // function with no arguments and no result.
        unsafe { std::mem::transmute::<usize, extern "C" fn()>(attach)() }
    }
    let mut state = state();
    state.published.push(set.clone());
    let receivers = state.receivers.clone();
    drop(state);
    receivers
        .into_iter()
        .for_each(|receiver| deliver(receiver, set.clone()));
}
