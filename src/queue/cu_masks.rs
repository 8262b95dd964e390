//! Keeps each queue within the compute units that the interceptors allow it.

use std::collections::HashMap;
use std::sync::Mutex;

use hsa_sys::{HSA_STATUS_CU_MASK_REDUCED, hsa_queue_t};

use crate::hsa::Gpu;
use crate::hsa::tables::{SUCCESS, next};
use crate::intercept::{ComputeUnits, Stack};
use crate::os::Unpoison;
use crate::trace::warning_once;

/// The mask of each restricted queue, by the real queue's address. A new queue replaces the entry
/// of an old one.
#[derive(Default)]
pub(crate) struct CuMasks(Mutex<HashMap<usize, Vec<u32>>>);

impl CuMasks {
    /// Asks the interceptors about a new queue, and sets its mask.
    ///
    /// # Safety
    /// `real` is a live queue of `gpu`, whose mask the program has not set.
    pub(super) unsafe fn restrict(&self, stack: &Stack, gpu: &Gpu, real: *mut hsa_queue_t) {
        self.0.lock().unpoison().remove(&real.addr());
        let Some(mask) = choose(stack, gpu) else {
            return;
        };
        let bits = 32 * mask.len() as u32;
        if is_empty(&mask) {
            return warning_once!(
                "compute units are not limited on GPU {}: none of those chosen is usable. It has {}, \
                 HSA_CU_MASK may take some away, and from gfx10 on they go in pairs",
                gpu.index(),
                gpu.0.compute_units
            );
        }
        // SAFETY: the caller's promise, and `mask` holds `bits`.
        let status = unsafe { next!(amd.hsa_amd_queue_cu_set_mask_fn(real, bits, mask.as_ptr())) };
        if status != SUCCESS && status.0 != HSA_STATUS_CU_MASK_REDUCED.0 {
            return warning_once!(
                "compute units are not limited on GPU {}: the runtime refused the mask (status {:#x})",
                gpu.index(),
                status.0
            );
        }
        self.0.lock().unpoison().insert(real.addr(), mask);
    }

    /// The mask to set when the program asks for `theirs` on the queue `real`, or `None` if that queue
    /// is not restricted. An empty mask stands for all units, as it does for the runtime.
    pub(crate) fn narrow(&self, real: *const hsa_queue_t, theirs: &[u32]) -> Option<Vec<u32>> {
        let ours = self.0.lock().unpoison().get(&real.addr())?.clone();
        let common = both(&ours, theirs);
        if !is_empty(&common) {
            return Some(common);
        }
        if !theirs.is_empty() {
            warning_once!(
                "the program chose only compute units that it may not use, so it gets those that it may"
            );
        }
        Some(ours)
    }
}

/// The mask that the interceptors want, unless they allow every unit.
fn choose(stack: &Stack, gpu: &Gpu) -> Option<Vec<u32>> {
    let mut units = ComputeUnits {
        gpu: gpu.clone(),
        allowed: vec![true; gpu.0.compute_units as usize],
    };
    stack.each(|interceptor| interceptor.on_compute_units(&mut units));
    let mut allowed = units.allowed;
    if !allowed.contains(&false) {
        return None;
    }
    // No older target starts that way.
    if gpu.name().starts_with("gfx1") {
        for pair in allowed.chunks_mut(2).filter(|pair| pair.contains(&false)) {
            pair.fill(false);
        }
    }
    let word = |units: &[bool]| (units.iter().rev()).fold(0, |word, &on| word << 1 | u32::from(on));
    Some(allowed.chunks(32).map(word).collect())
}

/// A mask that ends early has no units beyond its end.
fn both(ours: &[u32], theirs: &[u32]) -> Vec<u32> {
    let theirs = theirs.iter().chain(std::iter::repeat(&0));
    ours.iter().zip(theirs).map(|(a, b)| a & b).collect()
}

fn is_empty(mask: &[u32]) -> bool {
    mask.iter().all(|&word| word == 0)
}
