//! Limits on a GPU's memory, compute units and time, for sharing it.

mod group;
mod memory;
mod time;

use std::env;

pub use group::Membership;

use self::memory::MemoryLimit;
use self::time::{Pace, TimeLimit};
use crate::options::{self, CuMask, Percent, Size};
use crate::trace::setting;
use crate::{
    Allocation, Completion, ComputeUnits, Interceptor, MemoryQuery, Queue, Setup, Submission, trace,
};

/// Why a limit on time needs the own ring.
pub const NEEDS_OWN_RING: &str = "ROCP_PROXY_QUEUE chooses the runtime's intercept queue, which \
     cannot keep packets waiting without blocking the program. Unset it to use aqltap's own ring";

/// One interceptor for all, so that a packet pays for one call.
pub(super) struct Limits {
    memory: Option<MemoryLimit>,
    cu_mask: Option<CuMask>,
    cu_share: Option<Percent>,
    /// `HSA_CU_MASK`, to which the runtime narrows every mask, even to nothing. ROCr 7.2 aborts if
    /// it is asked for a new queue's.
    runtimes_mask: Option<CuMask>,
    time: Option<TimeLimit>,
}

impl Limits {
    /// `None` unless a limit is set.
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

impl Interceptor<Option<Pace>> for Limits {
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
            memory.refund(allocation);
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

    fn on_queue_created(&self, queue: &Queue, pace: &mut Option<Pace>) {
        *pace = self.time.as_ref().and_then(|time| time.open(queue));
    }

    #[inline]
    fn on_packet(&self, packet: &mut Submission<'_, Option<Pace>>) {
        time::pace(packet);
    }

    fn on_completion(&self, completion: &Completion) {
        if let Some(time) = &self.time {
            time.complete(completion);
        }
    }

    fn on_queue_destroyed(&self, queue: &Queue, pace: &mut Option<Pace>) {
        if let Some(pace) = pace.take() {
            pace.close(queue);
        }
    }

    fn on_exit(&self) {
        if let Some(time) = &self.time {
            time.lift();
        }
    }
}
