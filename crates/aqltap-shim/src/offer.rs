//! Hands tables to tools, whichever of the two comes first.
//!
//! A preload library exports [`subscribe`] under a name of its own, and each tool built on aqltap
//! calls it. Tools of other releases use this too, so it must not change.

use std::ffi::c_void;
use std::sync::{Mutex, PoisonError};

use crate::lookup;

/// The bits of `aqltap_at_runtime_api_registration`'s mask.
pub mod library {
    /// HIP's runtime table.
    pub const HIP_RUNTIME: u32 = 2;
    /// HIP's compiler table.
    pub const HIP_COMPILER: u32 = 4;
    /// roctx's three tables.
    pub const ROCTX: u32 = 8;
    /// The HIP functions that have no entry in HIP's tables. It is kept from tools' callbacks.
    pub const HIP_OTHER: u32 = 1 << 31;
}

/// A tool's function, which may patch the tables.
pub type Receiver = unsafe extern "C" fn(
    library: u32,
    version: u64,
    instance: u64,
    tables: *mut *mut c_void,
    count: u64,
);

/// One library's tables.
#[derive(Clone, Debug)]
pub struct Offer {
    /// One of [`library`].
    pub library: u32,
    /// Major × 10000 + minor × 100 + patch, or 0 if it is not known.
    pub version: u64,
    /// How often the library has offered tables before.
    pub instance: u64,
    /// The address of each table, which is never freed.
    pub tables: Vec<usize>,
}

static STATE: Mutex<(Vec<Receiver>, Vec<Offer>)> = Mutex::new((Vec::new(), Vec::new()));

fn deliver(receiver: Receiver, mut offer: Offer) {
    let (tables, count) = (offer.tables.as_mut_ptr().cast(), offer.tables.len() as u64);
    // SAFETY: the tool asked for just this call.
    unsafe { receiver(offer.library, offer.version, offer.instance, tables, count) }
}

/// Gives `receiver` the tables that have been offered, and those that will be.
pub fn subscribe(receiver: Receiver) {
    let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    state.0.push(receiver);
    let offers = state.1.clone();
    drop(state);
    offers
        .into_iter()
        .for_each(|offer| deliver(receiver, offer));
}

/// Gives the tables to every tool. A preloaded tool is started first, so that it misses no call;
/// any other subscribes when the HSA runtime loads it.
pub fn publish(offer: Offer) {
    let attach = lookup::find(libc::RTLD_DEFAULT, c"aqltap_attach");
    if attach != 0 {
        // SAFETY: `export_tool!` defines the symbol with this signature.
        unsafe { std::mem::transmute::<usize, extern "C" fn()>(attach)() }
    }
    let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    state.1.push(offer.clone());
    let receivers = state.0.clone();
    drop(state);
    receivers
        .into_iter()
        .for_each(|receiver| deliver(receiver, offer.clone()));
}
