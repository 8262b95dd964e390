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

pub mod api;
pub mod aql;
mod circle;
mod export;
#[cfg(feature = "built-in")]
mod ffi;
mod handle_map;
mod intercept;
mod queue;
mod runtime;
mod sync;
pub mod testing;
mod timing;
mod tools;
pub mod trace;
mod units;

/// The runtime's own types, for a tool that patches its tables.
pub use hsa_sys;
pub use intercept::{
    Allocation, Barrier, CannotDefer, CodeLoad, Completion, ComputeUnits, Gate, Interceptor,
    MemoryQuery, Setup, Stack, Submission,
};
pub use queue::{BackEnd, Queue};
pub use runtime::agents::Gpu;
pub use runtime::kernels::{CodeObject, Kernel};
pub use tools::Tracer;

/// The time on the clock that all of aqltap's times use: nanoseconds of `CLOCK_BOOTTIME`.
pub fn now_ns() -> u64 {
    aqltap_trace::os::clock::boottime_ns()
}

/// For [`export_tool!`] and aqltap's own tests. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::runtime::hooks::declared_hooks;
    pub use crate::runtime::life::{on_attach, on_library_end, on_load, on_unload};
    pub use crate::runtime::options::back_end_named;
    pub use crate::runtime::preload::on_library_start;
    #[cfg(feature = "built-in")]
    pub use crate::tools::selection::periods::{Periods, Unit};
    #[cfg(feature = "built-in")]
    pub use crate::tools::{kernel_match::Pattern, rules};

    /// What the command shares with the library's limits.
    #[cfg(feature = "built-in")]
    pub mod limits {
        pub use crate::tools::limits::{
            CuMask, GroupName, Membership, NEEDS_OWN_RING, Percent, Ranges, Size,
        };
    }

    /// Parsers for quantities.
    pub mod units {
        pub use crate::units::*;
    }
}
