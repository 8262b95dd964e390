//! Estimates of how long each kernel will take, learnt from its earlier runs. The limit on GPU time
//! needs them because it must decide about a kernel before that kernel has run.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::MS;
use crate::Kernel;

/// How many estimates are kept for each GPU.
const ENTRIES: usize = 4096;

/// The estimate for a kernel that has never been timed. It is long, so that only a few such kernels
/// are let onto the GPU before the first of them has been measured.
const UNKNOWN_NS: u64 = 5 * MS;
/// The value that stands for a kernel's shortest time until the kernel has been timed.
const NEVER_RAN: u64 = u64::MAX;
/// A run that is shorter than the estimate lowers it by the difference divided by this.
const DECAY_DIVISOR: u64 = 16;

/// One GPU's estimates, indexed by the kernel's id modulo the size of the table. Two kernels may
/// share an entry, which only makes the estimates of both less exact.
pub(super) struct Estimates(Box<[Estimate; ENTRIES]>);

/// What is known about how long one kernel takes.
///
/// All accesses are relaxed, and pair with nothing. Only the thread that delivers completions
/// writes the two numbers, and any recent value of either will do for a reader.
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
        let entries: Box<[Estimate]> = (0..ENTRIES).map(unknown).collect();
        Self(entries.try_into().ok().expect("it has that length"))
    }

    #[inline]
    pub(super) fn of(&self, kernel: &Kernel) -> &Estimate {
        &self.0[kernel.id() as usize % ENTRIES]
    }
}

impl Estimate {
    /// How long the kernel's next run is expected to take. It is never 0, so every kernel advances
    /// its queue's position.
    #[inline]
    pub(super) fn usual_ns(&self) -> u64 {
        self.usual_ns.load(Relaxed)
    }

    /// The least time that the kernel has ever taken, or 0 if it has never been timed.
    pub(super) fn shortest_ns(&self) -> u64 {
        match self.shortest_ns.load(Relaxed) {
            NEVER_RAN => 0,
            ns => ns,
        }
    }

    /// Takes in a run of the kernel that lasted `ns`. The estimate rises to a longer run at once,
    /// but sinks only slowly toward a shorter one. Kernels with long estimates are always timed, so
    /// a kernel that is only sometimes long does not escape being measured.
    pub(super) fn learn(&self, ns: u64) {
        let first = self.shortest_ns.fetch_min(ns, Relaxed) == NEVER_RAN;
        let excess = self.usual_ns().saturating_sub(ns);
        let kept = if first {
            0
        } else {
            excess - excess.div_ceil(DECAY_DIVISOR)
        };
        self.usual_ns.store((ns + kept).max(1), Relaxed);
    }
}
