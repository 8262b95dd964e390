//! Keeps each queue within the compute units that the interceptors allow it.

use std::collections::HashMap;
use std::sync::Mutex;

use hsa_sys::{HSA_STATUS_CU_MASK_REDUCED, hsa_queue_t, hsa_status_t};

use crate::hsa::Gpu;
use crate::hsa::queue::usable_units;
use crate::hsa::tables::{SUCCESS, next};
use crate::intercept::{ComputeUnits, Stack};
use crate::os::Unpoison;
use crate::trace::warning_once;

/// A mask is a list of 32-bit words, with one bit for each compute unit.
const UNITS_IN_A_WORD: u32 = u32::BITS;

/// The mask of allowed compute units for each restricted queue, by the real queue's address. The
/// entry of a destroyed queue stays until a new queue is created at the same address.
#[derive(Default)]
pub(crate) struct CuMasks(Mutex<HashMap<usize, Vec<u32>>>);

impl CuMasks {
    /// Asks the interceptors which compute units a new queue may use, and sets the queue's mask to
    /// those.
    ///
    /// # Safety
    /// `real` is a live queue of `gpu`, whose mask the program has not set.
    pub(super) unsafe fn restrict(&self, stack: &Stack, gpu: &Gpu, real: *mut hsa_queue_t) {
        self.0.lock().unpoison().remove(&real.addr());
        let Some(mask) = choose(stack, gpu) else {
            return;
        };
        if mask.iter().all(|&word| word == 0) {
            return warning_once!(
                "compute units are not limited on GPU {}: none of those chosen is usable. It has {}, \
                 HSA_CU_MASK may take some away, and from gfx10 on they go in pairs",
                gpu.index(),
                gpu.compute_units()
            );
        }
        // SAFETY: the caller promises that the queue is live.
        let status = unsafe { set_mask(real, &mask) };
        if status != SUCCESS {
            return warning_once!(
                "compute units are not limited on GPU {}: the runtime refused the mask (status {:#x})",
                gpu.index(),
                status.0
            );
        }
        self.0.lock().unpoison().insert(real.addr(), mask);
    }

    /// The compute units that the queue `real` is restricted to, if it is.
    pub(super) fn allowed(&self, real: *const hsa_queue_t) -> Option<Vec<u32>> {
        self.0.lock().unpoison().get(&real.addr()).cloned()
    }

    /// The mask to set when the program asks for `theirs` on the queue `real`, or `None` if that queue
    /// is not restricted. An empty mask stands for all units, as it does for the runtime.
    pub(crate) fn narrow(&self, real: *const hsa_queue_t, theirs: &[u32]) -> Option<Vec<u32>> {
        let ours = self.allowed(real)?;
        if let Ok(common) = usable_units(theirs, &ours) {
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

/// Asks the interceptors which of the GPU's compute units a new queue may use, and returns those as
/// a mask. Returns `None` if they allow every unit.
fn choose(stack: &Stack, gpu: &Gpu) -> Option<Vec<u32>> {
    let mut units = ComputeUnits {
        gpu: gpu.clone(),
        allowed: vec![true; gpu.compute_units() as usize],
    };
    stack.each(|interceptor| interceptor.on_compute_units(&mut units));
    let mut allowed = units.allowed;
    if !allowed.contains(&false) {
        return None;
    }
    // From gfx10 on, compute units can be masked only in aligned pairs, so a unit that is taken
    // away takes its partner with it. Only the names of those GPUs begin with `gfx1`.
    if gpu.name().starts_with("gfx1") {
        for pair in allowed.chunks_mut(2).filter(|pair| pair.contains(&false)) {
            pair.fill(false);
        }
    }
    let word = |units: &[bool]| (units.iter().rev()).fold(0, |word, &on| word << 1 | u32::from(on));
    Some(allowed.chunks(UNITS_IN_A_WORD as usize).map(word).collect())
}

pub(super) fn bits_in(mask: &[u32]) -> u32 {
    UNITS_IN_A_WORD * mask.len() as u32
}

/// Sets a real queue's mask. It counts as success if the runtime narrows that to `HSA_CU_MASK`.
///
/// # Safety
/// `real` is a live queue.
pub(super) unsafe fn set_mask(real: *mut hsa_queue_t, mask: &[u32]) -> hsa_status_t {
    // SAFETY: the caller promises that the queue is live, and the mask has that many bits.
    match unsafe { next!(amd.hsa_amd_queue_cu_set_mask_fn(real, bits_in(mask), mask.as_ptr())) } {
        status if status.0 == HSA_STATUS_CU_MASK_REDUCED.0 => SUCCESS,
        status => status,
    }
}
