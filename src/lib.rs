//! See and rewrite the packets that a ROCm program sends to its GPUs.
//!
//! The HSA runtime loads a tool through `HSA_TOOLS_LIB`. A tool built on this crate puts a proxy in
//! front of every GPU queue, and hands each packet to your [`Interceptor`]. This is a whole tool:
//!
//! ```
//! use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
//!
//! #[derive(Default)]
//! struct Counter(AtomicU64);
//!
//! impl aqltap::Interceptor for Counter {
//!     fn on_packet(&self, packet: &mut aqltap::Submission) {
//!         if packet.kernel().is_some() {
//!             self.0.fetch_add(1, Relaxed);
//!         }
//!     }
//!     fn on_exit(&self) {
//!         eprintln!("{} dispatches", self.0.load(Relaxed));
//!     }
//! }
//!
//! aqltap::export_tool!(Counter::default());
//! ```
//!
//! Build it as a `cdylib`, and depend on this crate with `default-features = false`, which leaves
//! the `aqltap` command out. The crate links no ROCm library: it calls the runtime that loads it.

// Without the stock tool, the parts of the earlier layers that only it uses are left over.
#![cfg_attr(not(feature = "built-in"), allow(dead_code, unused_imports))]

// The layers, from the bottom up. Each imports only from those before it; see
// `docs/architecture.md`. The blank lines keep rustfmt from sorting them.
mod os;

pub mod aql;

mod link;

mod options;

pub mod trace;

mod stacks;

mod hsa;

mod intercept;

mod timing;

mod faults;

mod queue;

pub mod api;

mod guest;

mod hooks;

#[cfg(feature = "built-in")]
mod stock;

pub mod testing;

pub use aqltap_metadata::{Parameter, ParameterKind};
pub use hsa::{Buffer, CodeObject, Gpu, Kernel, Memory, Priority, Queue};
/// The runtime's own types, for a tool that patches its tables.
pub use hsa_sys;
pub use intercept::{
    Allocation, Barrier, CannotDefer, CodeLoad, Completion, ComputeUnits, Gate, Interceptor,
    Launch, MemoryQuery, Place, Setup, Stack, Stopped, Submission, Tracer,
};
pub use options::BackEnd;
pub use os::now_ns;
pub use stacks::CallStack;

/// For [`export_tool!`], the command and aqltap's own tests. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::hooks::life::{on_attach, on_join, on_load, on_unload};
    pub use crate::hooks::register::on_tables_offered;
    pub use crate::hooks::table::declared_hooks;
    pub use crate::link::{ENTRY as JOIN_ENTRY, GuestFn, HostFn};
    #[cfg(feature = "built-in")]
    pub use crate::stock::limits::Membership;

    /// The variables that the library reads, and their parsers.
    pub mod options {
        pub use crate::options::*;
    }
}
