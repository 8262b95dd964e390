//! Our own ring: a soft queue, which the program writes to, in front of an untouched real queue.
//!
//! A soft queue is a true object of the runtime's with no GPU behind it, so the runtime's functions
//! for a queue's indices work on it. We hear its doorbell, and relay its packets to the real queue.

mod combining_lock;
mod depth;
mod doorbell;
mod ends;
#[cfg(all(test, loom))]
mod loom_tests;
pub(crate) mod relay;
mod retry;
pub(crate) mod ring;

use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

pub(crate) use doorbell::DoorbellMap;
use hsa_sys::{amd_queue_t, hsa_queue_t, hsa_queue_type_t};

use self::depth::Depth;
use self::doorbell::Doorbell;
use self::ends::{RealQueue, SoftQueue, write_index_of};
use self::relay::Relay;
use self::retry::RetryThread;
use super::back_end::sanitizer_refuses_soft_queues;
use super::pipeline::Pipeline;
use crate::hsa::tables::{check, next, saved};
use crate::hsa::{Gpu, memory, signal};
use crate::intercept::Writer;
use crate::os::{Unpoison, sanitizer};

/// What all the own rings of one run of the runtime share.
pub(super) struct OwnRings {
    doorbells: &'static DoorbellMap,
    retry_thread: RetryThread,
    /// The doorbells of destroyed queues, for new queues to use.
    spare: Mutex<Vec<&'static Doorbell>>,
}

impl OwnRings {
    pub(super) fn new(doorbells: &'static DoorbellMap) -> &'static Self {
        Box::leak(Box::new(Self {
            doorbells,
            retry_thread: RetryThread::default(),
            spare: Mutex::default(),
        }))
    }

    fn take_doorbell(&'static self) -> Option<&'static Doorbell> {
        let spare = self.spare.lock().unpoison().pop();
        spare.or_else(|| sanitizer::ignoring_leaks(|| Doorbell::create(&self.retry_thread)))
    }

    fn keep_doorbell(&self, doorbell: &'static Doorbell) {
        self.spare.lock().unpoison().push(doorbell);
    }

    /// Ends the retry thread and destroys the spare doorbells' signals, as the runtime shuts down.
    pub(super) fn stop(&self) {
        self.retry_thread.worker.stop();
        for doorbell in self.spare.lock().unpoison().drain(..) {
            // SAFETY: no queue has the doorbell, and it is not handed out again. The runtime stops
            // calling the handler of a signal that has been destroyed.
            unsafe { signal::destroy(doorbell.signal) };
        }
    }
}

/// The soft queue of one proxy. Dropping this destroys the soft queue, so its pipeline must have
/// been disconnected by then.
pub(super) struct OwnRing {
    all: &'static OwnRings,
    soft: *mut hsa_queue_t,
    real: *mut hsa_queue_t,
    shared: bool,
    doorbell: &'static Doorbell,
    depth: Depth,
}

impl OwnRing {
    /// Makes a soft queue that looks to the program like `real`.
    ///
    /// # Safety
    /// `real` is a queue of `gpu` that lives for as long as a pipeline is connected. Unless it is
    /// `shared`, nobody else submits to it.
    pub(super) unsafe fn new(
        all: &'static OwnRings,
        gpu: &Gpu,
        real: *mut hsa_queue_t,
        shared: bool,
    ) -> Result<Self, String> {
        if sanitizer_refuses_soft_queues(saved()) {
            return Err(
                "a sanitizer would end the program for a flaw in the runtime's soft queue, which ROCP_PROXY_QUEUE=hsa avoids for ordinary queues".into(),
            );
        }
        (all.retry_thread.start()).map_err(|error| format!("cannot start a thread: {error}"))?;
        let region = memory::ring_region(gpu).ok_or("the GPU has no coherent host memory")?;
        let doorbell = all
            .take_doorbell()
            .ok_or("no signal is left for its doorbell")?;
        let (multi, mut soft) = (hsa_queue_type_t::HSA_QUEUE_TYPE_MULTI.0, ptr::null_mut());
        // SAFETY: the caller promises that `real` is live. A queue's handle points to an
        // `amd_queue_t`, and nobody else has the soft queue yet.
        unsafe {
            let hsa_queue_t { size, features, .. } = *real;
            let status = next!(core.hsa_soft_queue_create_fn(
                region,
                size,
                multi,
                features,
                doorbell.signal.into(),
                &mut soft
            ));
            if let Err(status) = check(status) {
                all.keep_doorbell(doorbell);
                return Err(format!(
                    "cannot create a soft queue (status {:#x})",
                    status.0
                ));
            }
            ((*soft).type_, (*soft).id) = ((*real).type_, (*real).id);
            // HIP reads these fields through the handle that it holds, and passes them to kernels.
            let (to, from) = (soft.cast::<amd_queue_t>(), real.cast::<amd_queue_t>());
            (*to).group_segment_aperture_base_hi = (*from).group_segment_aperture_base_hi;
            (*to).private_segment_aperture_base_hi = (*from).private_segment_aperture_base_hi;
            ((*to).max_cu_id, (*to).max_wave_id) = ((*from).max_cu_id, (*from).max_wave_id);
        }
        Ok(Self {
            all,
            soft,
            real,
            shared,
            doorbell,
            depth: Depth::default(),
        })
    }

    pub(super) fn handle(&self) -> *mut hsa_queue_t {
        self.soft
    }

    /// The soft queue's write index. We may move it without going through the runtime's table,
    /// because no tool loaded before us knows of this queue.
    #[inline(always)]
    pub(super) fn write_index(&self) -> &AtomicU64 {
        // SAFETY: the soft queue lives as long as `self`.
        unsafe { write_index_of(self.soft) }
    }

    /// The read index that the program would see if the GPU read its ring directly.
    pub(super) fn gpus_read_index(&self) -> u64 {
        // SAFETY: both queues live for as long as the program uses its handle.
        unsafe { self.depth.read_index(self.soft, self.real) }
    }

    /// Puts `pipeline` in place of the one that gets the program's packets, and returns that.
    pub(super) fn connect(&self, pipeline: Option<Box<Pipeline>>) -> Option<Box<Pipeline>> {
        let relay = pipeline.map(|pipeline| {
            // SAFETY: both queues live for as long as a pipeline is connected, and so outlive the relay.
            let (soft, real) = unsafe {
                (
                    SoftQueue::new(self.soft),
                    RealQueue::new(self.real, self.shared),
                )
            };
            let writer = Writer::retried_by(&self.all.retry_thread.worker);
            Relay::new(soft, real, pipeline, writer)
        });
        let doorbell = relay.is_some().then_some(self.doorbell);
        self.all.doorbells.set(self.doorbell.signal, doorbell);
        self.doorbell.connect(relay).map(Relay::into_callback)
    }
}

impl Drop for OwnRing {
    fn drop(&mut self) {
        // SAFETY: the program has given the handle back, and no relay reads the ring any more.
        unsafe { next!(core.hsa_queue_destroy_fn(self.soft)) };
        self.all.keep_doorbell(self.doorbell);
    }
}
