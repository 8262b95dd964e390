//! The own ring: a soft queue, which the application writes, in front of an untouched real queue.
//!
//! A soft queue is a true runtime object with no GPU behind it, so the runtime's index
//! operations work on it. We hear its doorbell and relay its packets.

mod depth;
mod doorbell;
mod hardware;
#[cfg(all(test, loom))]
mod loom_tests;
mod pump;
pub(crate) mod relay;
pub(crate) mod ring;
mod turn;

use std::ptr;
use std::sync::atomic::AtomicU64;

pub(crate) use doorbell::{
    silent_store_relaxed, silent_store_screlease, store_relaxed, store_screlease,
};
use hsa_sys::{amd_queue_t, hsa_queue_t, hsa_queue_type_t};
pub(crate) use pump::Pump;

use self::depth::Depth;
use self::doorbell::Doorbell;
use self::hardware::{RealQueue, SoftQueue, write_index_of};
use self::relay::Relay;
use super::pipeline::Pipeline;
use crate::Gpu;
use crate::runtime::session::Session;
use crate::runtime::tables::{check, next, saved};
use crate::runtime::{agents, sanitizer};

/// Owns the soft queue. Dropping it, after [`Self::take_callback`], destroys that.
pub(super) struct OwnRing {
    session: &'static Session,
    soft: *mut hsa_queue_t,
    real: *mut hsa_queue_t,
    shared: bool,
    doorbell: &'static Doorbell,
    depth: Depth,
}

impl OwnRing {
    /// # Safety
    /// `real` is a GPU queue that lives until [`Self::take_callback`]. Unless it is `shared`,
    /// nobody else submits to it.
    pub(super) unsafe fn new(
        session: &'static Session,
        gpu: &Gpu,
        real: *mut hsa_queue_t,
        size: u32,
        shared: bool,
    ) -> Result<Self, String> {
        if super::sanitizer_refuses_soft_queues(saved()) {
            return Err(
                "a sanitizer would end the program for a flaw in the runtime's soft queue, which ROCP_PROXY_QUEUE=hsa avoids for ordinary queues".into(),
            );
        }
        session
            .pump
            .start()
            .map_err(|error| format!("cannot start a thread: {error}"))?;
        let region = agents::ring_region(gpu).ok_or("the GPU has no coherent host memory")?;
        let doorbell = session
            .pump
            .spare_doorbell()
            .or_else(|| sanitizer::unwatched(Doorbell::create))
            .ok_or("no signal is left for its doorbell")?;
        let (multi, mut soft) = (hsa_queue_type_t::HSA_QUEUE_TYPE_MULTI.0, ptr::null_mut());
        // SAFETY: the caller's promise. A queue's handle points to an `amd_queue_t`, and nobody
        // else has the soft one yet.
        unsafe {
            let status = next!(core.hsa_soft_queue_create_fn(
                region,
                size,
                multi,
                (*real).features,
                doorbell.signal(),
                &mut soft
            ));
            if let Err(status) = check(status) {
                session.pump.keep_doorbell(doorbell);
                return Err(format!(
                    "cannot create a soft queue (status {:#x})",
                    status.0
                ));
            }
            ((*soft).type_, (*soft).id) = ((*real).type_, (*real).id);
            // HIP copies the apertures from its handle into kernel arguments.
            let (to, from) = (soft.cast::<amd_queue_t>(), real.cast::<amd_queue_t>());
            (*to).group_segment_aperture_base_hi = (*from).group_segment_aperture_base_hi;
            (*to).private_segment_aperture_base_hi = (*from).private_segment_aperture_base_hi;
            ((*to).max_cu_id, (*to).max_wave_id) = ((*from).max_cu_id, (*from).max_wave_id);
        }
        Ok(Self {
            session,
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

    /// The application's write index. No tool below us knows that queue, so none need see it move.
    #[inline(always)]
    pub(super) fn write_index(&self) -> &AtomicU64 {
        // SAFETY: the soft queue lives as long as `self`.
        unsafe { write_index_of(self.soft) }
    }

    /// The application's read index, as the GPU would have left it.
    pub(super) fn gpus_read_index(&self) -> u64 {
        // SAFETY: both queues live while the application uses its handle.
        unsafe { self.depth.read_index(self.soft, self.real) }
    }

    pub(super) fn set_callback(&self, callback: Box<Pipeline>) {
        // SAFETY: both queues live until `take_callback` drops the relay.
        let (soft, real) = unsafe {
            (
                SoftQueue::new(self.soft),
                RealQueue::new(self.real, self.shared),
            )
        };
        self.doorbell
            .connect(Some(Relay::new(soft, real, callback)));
    }

    pub(super) fn take_callback(&self) -> Option<Box<Pipeline>> {
        self.doorbell.connect(None).map(Relay::into_callback)
    }
}

impl Drop for OwnRing {
    fn drop(&mut self) {
        // SAFETY: the application has given the handle back, and no relay reads the ring.
        unsafe { next!(core.hsa_queue_destroy_fn(self.soft)) };
        self.session.pump.keep_doorbell(self.doorbell);
    }
}
