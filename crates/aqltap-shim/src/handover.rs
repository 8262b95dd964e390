//! Hands libraries' dispatch tables to tools, whether a tool subscribes before or after the tables
//! are published.
//!
//! A preload library exports [`subscribe`] under a name of its own, and each tool built on aqltap
//! calls it. Tools built on other releases of aqltap call it too, so its interface must not change.

use std::ffi::c_void;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::{iter, mem, ptr};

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

enum Event {
    Subscribed(Receiver),
    Published(LibraryTables),
}

/// An entry in the list of all events so far. The list has no lock, which a fork could leave held.
struct Entry {
    event: Event,
    earlier: *const Self,
}

/// Adds an event to the list, and returns those that came before it, oldest first.
fn add(event: Event) -> impl Iterator<Item = &'static Event> {
    static LATEST: AtomicPtr<Entry> = AtomicPtr::new(ptr::null_mut());
    let earlier = ptr::null();
    let entry = Box::into_raw(Box::new(Entry { event, earlier }));
    // AcqRel: publishes this entry to later calls, and pairs with the updates of earlier ones.
    let (Ok(earlier) | Err(earlier)) = LATEST.fetch_update(AcqRel, Acquire, |latest| {
        // SAFETY: no other thread can reach the entry until the update succeeds.
        unsafe { (*entry).earlier = latest };
        Some(entry)
    });
    // SAFETY: an entry is never changed or freed once it is in the list.
    let read = |entry: *const Entry| unsafe { entry.as_ref() };
    let entries = iter::successors(read(earlier), |entry| read(entry.earlier));
    let events = Vec::from_iter(entries.map(|entry| &entry.event));
    events.into_iter().rev()
}

fn deliver(receiver: Receiver, mut set: LibraryTables) {
    let (tables, count) = (set.tables.as_mut_ptr().cast(), set.tables.len() as u64);
    // SAFETY: the tool subscribed this function to be called with a library's tables, and `tables`
    // points to `count` addresses of tables that are never freed.
    unsafe { receiver(set.library, set.version, set.instance, tables, count) }
}

/// Gives `receiver` the tables that have been published already, and later each that will be.
pub fn subscribe(receiver: Receiver) {
    for event in add(Event::Subscribed(receiver)) {
        if let Event::Published(set) = event {
            deliver(receiver, set.clone());
        }
    }
}

/// Gives the tables to every tool. A preloaded tool is started first, so that it misses no call;
/// any other subscribes when the HSA runtime loads it.
pub fn publish(set: LibraryTables) {
    if let Some(attach) = lookup::global_symbol(c"aqltap_attach") {
        // SAFETY: the symbol was found, and aqltap's `export_tool!` defines `aqltap_attach` as a C
        // function with no arguments and no result.
        unsafe { mem::transmute::<usize, extern "C" fn()>(attach)() }
    }
    for event in add(Event::Published(set.clone())) {
        if let Event::Subscribed(receiver) = event {
            deliver(*receiver, set.clone());
        }
    }
}
