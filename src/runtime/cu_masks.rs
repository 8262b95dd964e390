//! Keeps each queue within the compute units that the interceptors allow it.

use std::collections::HashMap;
use std::slice;
use std::sync::Mutex;

use hsa_sys::{HSA_STATUS_CU_MASK_REDUCED, hsa_queue_t, hsa_status_t};

use super::log::warning_once;
use super::session::Session;
use super::tables::{SUCCESS, next};
use crate::queue::redirect;
use crate::sync::Unpoison;
use crate::{ComputeUnits, Gpu};

/// The mask of each restricted queue, by the real queue's address. A new queue replaces the entry
/// of an old one.
#[derive(Default)]
pub(crate) struct CuMasks(Mutex<HashMap<usize, Vec<u32>>>);

impl CuMasks {
    /// Asks the interceptors about a new queue, and sets its mask.
    ///
    /// # Safety
    /// `real` is a live queue of `gpu`, whose mask the application has not set.
    pub(crate) unsafe fn restrict(&self, session: &Session, gpu: &Gpu, real: *mut hsa_queue_t) {
        self.0.lock().unpoison().remove(&real.addr());
        let Some(mask) = choose(session, gpu) else {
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
}

/// The mask that the interceptors want, unless they allow every unit.
fn choose(session: &Session, gpu: &Gpu) -> Option<Vec<u32>> {
    let mut units = ComputeUnits {
        gpu: gpu.clone(),
        allowed: vec![true; gpu.0.compute_units as usize],
    };
    (session.stack).each(|member| member.on_compute_units(&mut units));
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

/// Narrows the application's mask to ours. It gets no status that it would not get without us.
pub(crate) unsafe extern "C-unwind" fn set_mask(
    queue: *const hsa_queue_t,
    bits: u32,
    mask: *const u32,
) -> hsa_status_t {
    // SAFETY: the application's own call, with a mask that is its own or lives through the call.
    // Its mask is read only if the runtime would read it, and as far.
    unsafe {
        let ours = Session::current().and_then(|session| {
            let masks = session.cu_masks.as_ref()?.0.lock().unpoison();
            masks.get(&redirect::real(queue).addr()).cloned()
        });
        let well_formed = bits.is_multiple_of(32) && (bits == 0 || !mask.is_null());
        let Some(mut ours) = ours.filter(|_| well_formed) else {
            return redirect::cu_set_mask(queue, bits, mask);
        };
        // No bits stand for all units.
        if bits > 0 {
            let common = both(&ours, slice::from_raw_parts(mask, bits as usize / 32));
            if is_empty(&common) {
                warning_once!(
                    "the program chose only compute units that it may not use, so it gets those that it may"
                );
            } else {
                ours = common;
            }
        }
        redirect::cu_set_mask(queue, 32 * ours.len() as u32, ours.as_ptr())
    }
}
