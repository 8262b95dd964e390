//! Limits on the memory, the compute units and the time that a process may use on each GPU, so that
//! several jobs can share one. `docs/steering.md` is their manual.

mod group;
mod memory;
mod time;

use std::env;

pub use group::Membership;

use self::memory::MemoryLimit;
use self::time::{QueueSlicer, TimeLimit};
use crate::options::{self, CuMask, Percent, Size};
use crate::trace::setting;
use crate::{
    Allocation, Completion, ComputeUnits, Interceptor, MemoryQuery, Queue, Setup, Submission, trace,
};

/// The interceptor that applies all the limits. They share one so that each packet costs one call
/// through the chain, however many limits are set.
pub(super) struct Limits {
    memory: Option<MemoryLimit>,
    cu_mask: Option<CuMask>,
    cu_share: Option<Percent>,
    /// The mask in `HSA_CU_MASK`. The runtime narrows every queue's mask to it, even if no compute
    /// unit is left, so we have to know it. We parse the variable ourselves, because ROCr 7.2
    /// aborts if it is asked for the mask of a new queue.
    runtimes_mask: Option<CuMask>,
    time: Option<TimeLimit>,
}

impl Limits {
    /// The limits that the environment's variables ask for, or `None` if they ask for none.
    pub(super) fn from_environment() -> Option<Self> {
        let memory = setting(options::MEMORY_LIMIT).or_else(|| setting(options::HAMI_MEMORY_LIMIT));
        let group = setting(options::LIMIT_GROUP);
        if memory.is_none() && group.is_some() {
            trace::warn("AQLTAP_LIMIT_GROUP is ignored: it needs AQLTAP_MEMORY_LIMIT");
        }
        let time = setting(options::GPU_TIME).map(Percent::fraction);
        let this = Self {
            memory: memory.map(|Size(bytes)| MemoryLimit::new(bytes, group)),
            cu_mask: setting(options::CU_MASK),
            cu_share: setting(options::CU_SHARE),
            runtimes_mask: env::var("HSA_CU_MASK")
                .ok()
                .and_then(|text| CuMask::as_the_runtime_reads(&text)),
            time: time.filter(|&share| share < 1.0).map(TimeLimit::new),
        };
        (this.memory.is_some() || this.limits_units() || this.time.is_some()).then_some(this)
    }

    fn limits_units(&self) -> bool {
        self.cu_mask.is_some() || self.cu_share.is_some()
    }
}

impl Interceptor<Option<QueueSlicer>> for Limits {
    fn on_load(&self, setup: &mut Setup) {
        if let Some(memory) = &self.memory {
            memory.start();
            setup.intercept_memory();
        }
        if self.limits_units() {
            setup.intercept_compute_units();
        }
    }

    fn on_allocating(&self, allocation: &mut Allocation) {
        if let Some(memory) = &self.memory {
            memory.charge(allocation);
        }
    }

    fn on_allocated(&self, allocation: &Allocation) {
        if let Some(memory) = &self.memory {
            memory.note_peak(allocation.gpu());
        }
    }

    fn on_freed(&self, allocation: &Allocation) {
        if let Some(memory) = &self.memory {
            memory.refund(allocation.gpu());
        }
    }

    fn on_memory_query(&self, query: &mut MemoryQuery) {
        if let Some(memory) = &self.memory {
            memory.answer(query);
        }
    }

    fn on_compute_units(&self, units: &mut ComputeUnits) {
        let gpu = units.gpu().index();
        let [ours, theirs] =
            [&self.cu_mask, &self.runtimes_mask].map(|mask| mask.as_ref()?.of_gpu(gpu));
        let count = self.cu_share.map(|share| share.of_units(units.count()));
        if ours.is_some() || count.is_some() {
            units.retain(|unit| {
                let mut masks = [ours, theirs].into_iter().flatten();
                masks.all(|mask| mask.contains(unit)) && count.is_none_or(|count| unit < count)
            });
        }
    }

    fn on_queue_created(&self, queue: &Queue, slicer: &mut Option<QueueSlicer>) {
        *slicer = self.time.as_ref().and_then(|time| time.open(queue));
    }

    #[inline]
    fn on_packet(&self, packet: &mut Submission<'_, Option<QueueSlicer>>) {
        time::count_packet(packet);
    }

    fn on_completion(&self, completion: &Completion) {
        if let Some(time) = &self.time {
            time.complete(completion);
        }
    }

    fn on_queue_destroyed(&self, queue: &Queue, slicer: &mut Option<QueueSlicer>) {
        if let Some(slicer) = slicer.take() {
            slicer.close(queue);
        }
    }

    fn on_exit(&self) {
        if let Some(time) = &self.time {
            time.lift();
        }
    }
}
