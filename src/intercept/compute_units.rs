//! The compute units that a queue may use.

use crate::hsa::Gpu;

/// The compute units of a new queue. See
/// [`Interceptor::on_compute_units`](crate::Interceptor::on_compute_units).
#[derive(Debug)]
pub struct ComputeUnits {
    pub(crate) gpu: Gpu,
    pub(crate) allowed: Vec<bool>,
}

impl ComputeUnits {
    /// The queue's GPU.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// How many compute units the GPU has. They are numbered from 0, as the bits of a CU mask are.
    pub fn count(&self) -> u32 {
        self.allowed.len() as u32
    }

    /// Takes away each compute unit for whose number `keep` returns `false`.
    ///
    /// From gfx10 on they go in aligned pairs, so each takes its partner with it. If none is left
    /// in the end, the user is told and the queue is not restricted.
    ///
    /// The runtime narrows the result to `HSA_CU_MASK`, so leave some unit of that.
    pub fn retain(&mut self, mut keep: impl FnMut(u32) -> bool) {
        for (unit, allowed) in (0..).zip(&mut self.allowed) {
            *allowed &= keep(unit);
        }
    }
}
