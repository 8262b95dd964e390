//! Our own ring: a soft queue, which the program writes to, in front of an untouched real queue.
//!
//! A soft queue is a true object of the runtime's with no GPU behind it, so the runtime's functions
//! for a queue's indices work on it. We hear its doorbell, and relay its packets to the real queue.

mod combining_lock;
mod doorbell;
mod ends;
#[cfg(all(test, loom))]
mod loom_tests;
mod pace;
mod poller;
pub(crate) mod program;
pub(crate) mod relay;
pub(crate) mod ring;

use std::ptr;
use std::sync::{Arc, Mutex};

pub(crate) use doorbell::DoorbellMap;
pub(crate) use ends::real_ring_size;
use hsa_sys::{amd_queue_t, hsa_queue_t, hsa_queue_type_t};

use self::doorbell::QueueDoorbell;
use self::ends::{RealQueue, prepare_soft_queue};
use self::poller::Poller;
use self::program::{ProgramRing, QueueMemory};
use super::NewQueue;
use super::back_end::sanitizer_refuses_soft_queues;
use super::origins::Origins;
use super::pipeline::GuardedPipeline;
use crate::aql::Signal;
use crate::hsa::tables::{check, next, saved};
use crate::hsa::{memory, signal};
use crate::os::sync::atomic::AtomicU64;
use crate::os::{Unpoison, sanitizer};

/// A doorbell, with the signal that stands for it in the program.
type SignalledDoorbell = (Signal, &'static QueueDoorbell);

/// What all the own rings of one run of the runtime share.
pub(super) struct OwnRings {
    doorbells: &'static DoorbellMap,
    poller: Poller,
    /// The doorbells of destroyed queues, for new queues to use, each with its signal if it has one.
    spare: Mutex<Vec<(Option<Signal>, &'static QueueDoorbell)>>,
}

impl OwnRings {
    pub(super) fn new(doorbells: &'static DoorbellMap) -> &'static Self {
        Box::leak(Box::new(Self {
            doorbells,
            poller: Poller::default(),
            spare: Mutex::default(),
        }))
    }

    /// Returns `None` if the runtime has no signal left.
    fn take_doorbell(&'static self) -> Option<SignalledDoorbell> {
        let spare = self.spare.lock().unpoison().pop();
        let new_doorbell = || sanitizer::ignoring_leaks(|| self.poller.new_doorbell());
        let (signal, doorbell) = spare.unwrap_or_else(|| (None, new_doorbell()));
        let signal = signal.or_else(signal::create_gpu_only);
        if signal.is_none() {
            self.spare.lock().unpoison().push((None, doorbell));
        }
        signal.zip(Some(doorbell))
    }

    fn keep_doorbell(&self, (signal, doorbell): SignalledDoorbell) {
        self.spare.lock().unpoison().push((Some(signal), doorbell));
    }

    /// Ends the poller, as the runtime shuts down.
    pub(super) fn stop_polling(&self) {
        self.poller.worker.stop();
    }

    pub(super) fn destroy_spare_signals(&self) {
        let mut spare = self.spare.lock().unpoison();
        for signal in spare.iter_mut().filter_map(|(signal, _)| signal.take()) {
            // SAFETY: no queue has the signal, and it is not handed out again.
            unsafe { signal::destroy(signal) };
        }
    }
}

/// The soft queue of one proxy. Dropping this destroys the soft queue, so its pipeline must have
/// been disconnected by then.
pub(super) struct OwnRing {
    all: &'static OwnRings,
    soft: *mut hsa_queue_t,
    memory: QueueMemory,
    program: Arc<ProgramRing<RealQueue>>,
    doorbell: SignalledDoorbell,
}

impl OwnRing {
    /// Makes a soft queue that looks to the program like the queue that it asked for.
    ///
    /// # Safety
    /// The real queue lives for as long as the program uses the soft one. Unless it is shared,
    /// nobody else submits to it.
    pub(super) unsafe fn new(
        all: &'static OwnRings,
        new: &NewQueue,
        origins: Arc<Origins>,
    ) -> Result<Self, String> {
        let NewQueue { real, size, .. } = *new;
        if sanitizer_refuses_soft_queues(saved()) {
            return Err(
                "a sanitizer would end the program for a flaw in the runtime's soft queue, which ROCP_PROXY_QUEUE=hsa avoids for ordinary queues".into(),
            );
        }
        (all.poller.start()).map_err(|error| format!("cannot start a thread: {error}"))?;
        let region = memory::ring_region(&new.gpu).ok_or("the GPU has no coherent host memory")?;
        let doorbell = all
            .take_doorbell()
            .ok_or("no signal is left for its doorbell")?;
        let (multi, mut soft) = (hsa_queue_type_t::HSA_QUEUE_TYPE_MULTI.0, ptr::null_mut());
        // SAFETY: the caller promises that `real` is live. A queue's handle points to an
        // `amd_queue_t`, and nobody else has the soft queue yet.
        unsafe {
            let status = next!(core.hsa_soft_queue_create_fn(
                region,
                size,
                multi,
                (*real).features,
                doorbell.0.into(),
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
            let memory = prepare_soft_queue(soft);
            Ok(Self {
                all,
                soft,
                memory,
                program: ProgramRing::new(memory, RealQueue::new(real, new.shared), origins),
                doorbell,
            })
        }
    }

    pub(super) fn handle(&self) -> *mut hsa_queue_t {
        self.soft
    }

    /// The soft queue's write index. We may move it without going through the runtime's table,
    /// because no tool loaded before us knows of this queue.
    #[inline(always)]
    pub(super) fn write_index(&self) -> &AtomicU64 {
        self.memory.write
    }

    /// The read index that the program would see if the GPU read its ring directly.
    #[inline(always)]
    pub(super) fn read_index(&self) -> u64 {
        self.program.read_index()
    }

    /// The address to which a plain store rings the doorbell.
    pub(super) fn doorbell_address(&self) -> u64 {
        ptr::from_ref(self.memory.doorbell).expose_provenance() as u64
    }

    /// Runs `work` on the pipeline, unless another thread is using that.
    pub(super) fn if_unused(&self, work: impl Fn(&mut GuardedPipeline)) {
        self.doorbell.1.if_unused(work);
    }

    /// Puts `pipeline` in place of the one that gets the program's packets, and returns that.
    pub(super) fn connect(
        &self,
        pipeline: Option<Box<GuardedPipeline>>,
    ) -> Option<Box<GuardedPipeline>> {
        let (signal, doorbell) = self.doorbell;
        (self.all.doorbells).set(signal, pipeline.is_some().then_some(doorbell));
        let last = doorbell.connect(pipeline.map(|pipeline| (self.program.clone(), pipeline)));
        // The poller sleeps without end while there is no queue.
        self.all.poller.worker.wake();
        last
    }

    /// Gives back the doorbell but leaves the soft queue in place, as the real queue is left.
    pub(super) fn abandon(self) {
        self.all.keep_doorbell(self.doorbell);
        std::mem::forget(self);
    }
}

impl Drop for OwnRing {
    fn drop(&mut self) {
        // SAFETY: the program has given the handle back, and no relay reads the ring any more.
        unsafe { next!(core.hsa_queue_destroy_fn(self.soft)) };
        self.all.keep_doorbell(self.doorbell);
    }
}
