//! How long each kernel is likely to take.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::MS;
use crate::Kernel;

const PLACES: usize = 4096;

/// The guess for a kernel that has not run. It is long, so that few such go ahead at once.
const UNKNOWN_NS: u64 = 5 * MS;
const NEVER_RAN: u64 = u64::MAX;

/// By kernel id. Kernels that share a place only blur each other's estimates.
pub(super) struct Estimates(Box<[Estimate; PLACES]>);

/// Relaxed throughout: one thread writes, and readers can use any recent value.
pub(super) struct Estimate {
    usual_ns: AtomicU64,
    shortest_ns: AtomicU64,
}

impl Estimates {
    pub(super) fn new() -> Self {
        let unknown = |_| Estimate {
            usual_ns: AtomicU64::new(UNKNOWN_NS),
            shortest_ns: AtomicU64::new(NEVER_RAN),
        };
        let places: Box<[Estimate]> = (0..PLACES).map(unknown).collect();
        Self(places.try_into().ok().expect("it has that length"))
    }

    #[inline]
    pub(super) fn of(&self, kernel: &Kernel) -> &Estimate {
        &self.0[kernel.id() as usize % PLACES]
    }
}

impl Estimate {
    /// Never 0.
    #[inline]
    pub(super) fn usual_ns(&self) -> u64 {
        self.usual_ns.load(Relaxed)
    }

    /// The least that it has ever taken, or 0 if it has not run.
    pub(super) fn shortest_ns(&self) -> u64 {
        match self.shortest_ns.load(Relaxed) {
            NEVER_RAN => 0,
            ns => ns,
        }
    }

    /// The estimate rises at once and sinks slowly, so a kernel that is sometimes long stays timed.
    pub(super) fn learn(&self, ns: u64) {
        let first = self.shortest_ns.fetch_min(ns, Relaxed) == NEVER_RAN;
        let excess = self.usual_ns().saturating_sub(ns);
        let kept = if first {
            0
        } else {
            excess - excess.div_ceil(16)
        };
        self.usual_ns.store((ns + kept).max(1), Relaxed);
    }
}
