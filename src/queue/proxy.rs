//! One proxy queue, of either back end, and the way to find it by the handle that the program holds.

use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::{mem, ptr};

use hsa_sys::hsa_queue_t;

use super::control::RealControl;
use super::origins::Origins;
use super::own::OwnRing;
use super::pipeline::GuardedPipeline;
use super::{ErrorCallback, rocr};
use crate::hsa::Queue;
use crate::os::HandleMap;

/// The back end of a proxy, which hands the program's packets to its pipeline.
pub(super) enum Intake {
    OwnRing(OwnRing),
    Runtime(Box<rocr::Handler>),
}

pub(crate) struct Proxy {
    /// The handle that the program holds.
    pub(super) handle: *mut hsa_queue_t,
    /// The queue that calls to the runtime must name. On the runtime's back end it is `handle`.
    pub real: *mut hsa_queue_t,
    pub(super) origins: Arc<Origins>,
    pub(super) queue: Queue,
    pub control: Arc<RealControl>,
    pub(super) intake: Intake,
    /// Whether the runtime hands the real queue to other callers too, and counts its users.
    pub(super) shared: bool,
    pub(super) errors: Option<Box<ErrorCallback>>,
}

// SAFETY: the pointers are the runtime's handles, which any thread may pass to it.
unsafe impl Send for Proxy {}

impl Proxy {
    /// Reserves `count` packets for the calling thread, and returns the index of the first.
    /// `in_runtime` adds to the write index through the runtime, which our own ring does not need.
    #[inline(always)]
    pub(crate) fn reserve(&self, count: u64, in_runtime: impl FnOnce() -> u64) -> u64 {
        let first = match &self.intake {
            // AcqRel: this stands in for every form of the call, so it has the strongest ordering
            // that the program can have asked for.
            Intake::OwnRing(ring) => ring.write_index().fetch_add(count, AcqRel),
            Intake::Runtime(_) => in_runtime(),
        };
        self.note_reserved(first, count);
        first
    }

    /// Notes that the calling thread has reserved `count` packets from the index `first` on.
    #[inline(always)]
    pub(crate) fn note_reserved(&self, first: u64, count: u64) {
        self.origins.note(first, count);
    }

    /// How many of the program's packets the GPU has read, if the runtime cannot tell that itself.
    #[inline(always)]
    pub(crate) fn read_index(&self) -> Option<u64> {
        self.own_ring().map(OwnRing::read_index)
    }

    /// The address to which a plain store rings the doorbell, if that is not the real queue's.
    pub(crate) fn doorbell_address(&self) -> Option<u64> {
        self.own_ring().map(OwnRing::doorbell_address)
    }

    #[inline(always)]
    fn own_ring(&self) -> Option<&OwnRing> {
        match &self.intake {
            Intake::OwnRing(ring) => Some(ring),
            Intake::Runtime(_) => None,
        }
    }

    /// Puts `pipeline` in place of the one that gets the program's packets, and returns that.
    ///
    /// With `None`, packets that have not reached the real queue are dropped, as destroying a queue
    /// drops them without us.
    pub(super) fn connect(
        &self,
        pipeline: Option<Box<GuardedPipeline>>,
    ) -> Option<Box<GuardedPipeline>> {
        match &self.intake {
            Intake::OwnRing(ring) => ring.connect(pipeline),
            Intake::Runtime(handler) => handler.connect(pipeline),
        }
    }

    /// Has the timer give back its free tickets, unless a thread is submitting to the queue.
    pub(super) fn give_back_tickets(&self) {
        let give_back = |pipeline: &mut GuardedPipeline| {
            if let Some(pipeline) = pipeline.get_mut() {
                pipeline.timer.give_back_tickets();
            }
        };
        match &self.intake {
            Intake::OwnRing(ring) => ring.if_unused(give_back),
            Intake::Runtime(handler) => handler.if_unused(give_back),
        }
    }

    /// Ends the proxy. `released` says that the runtime has taken the real queue back; even then, a
    /// shared queue goes on running for its other users.
    pub(super) fn close(self, pipeline: Option<Box<GuardedPipeline>>, released: bool) {
        let stopped = released && !self.shared;
        if let Some(pipeline) = pipeline.and_then(|guarded| guarded.into_inner()) {
            pipeline.close(stopped);
        }
        // While the real queue exists, the runtime may call its error callback and its handler, so
        // those are leaked.
        if !stopped {
            mem::forget(self.errors);
        }
        match self.intake {
            _ if released => {}
            Intake::OwnRing(ring) => ring.abandon(),
            Intake::Runtime(handler) => mem::forget(handler),
        }
    }
}

/// The proxies by the handles that the program holds. Looking one up takes no lock.
pub(crate) struct ProxyMap(HandleMap<AtomicPtr<Proxy>, 1024>);

impl ProxyMap {
    pub(crate) const fn new() -> Self {
        Self(HandleMap::new())
    }

    /// The proxy that `handle` stands for, if any.
    ///
    /// # Safety
    /// The queue is not destroyed while the result is in use.
    #[inline(always)]
    pub(crate) unsafe fn get<'a>(&self, handle: *const hsa_queue_t) -> Option<&'a Proxy> {
        // SAFETY: an entry points to its boxed proxy until the queue is destroyed.
        // Acquire: pairs with the store in `set`, so that the proxy's fields are visible.
        unsafe { self.0.get(handle as u64)?.load(Acquire).as_ref() }
    }

    /// Has `handle` stand for `proxy`, which must not move or go until its entry is set to `None`.
    pub(super) fn set(&self, handle: *const hsa_queue_t, proxy: Option<&Proxy>) {
        let proxy = proxy.map_or(ptr::null(), ptr::from_ref).cast_mut();
        // Release: pairs with the load in `get`.
        self.0.entry(handle as u64).store(proxy, Release);
    }
}
