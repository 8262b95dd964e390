//! A real queue's priority and compute units, which a tool may use from any thread at any time.

use std::sync::RwLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{io, ptr};

use hsa_sys::{hsa_amd_queue_priority_s, hsa_queue_t, hsa_status_t};

use super::cu_masks::{bits_in, set_mask};
use crate::hsa::Priority;
use crate::hsa::device::attempt;
use crate::hsa::queue::{Control, usable_units};
use crate::hsa::tables::next;
use crate::os::{Unpoison, per_process};

#[derive(Debug)]
pub(crate) struct RealControl {
    /// The real queue's address, or 0 once it is being given back.
    real: RwLock<usize>,
    /// The generation of the process that made the queue.
    generation: u32,
    /// HSA's number for the priority that was last set. Relaxed: it guards no data.
    priority: AtomicU32,
    /// The compute units that interceptors have left the queue.
    allowed: Vec<u32>,
}

impl RealControl {
    pub(super) fn new(real: *mut hsa_queue_t, allowed: Vec<u32>) -> Self {
        Self {
            real: RwLock::new(real.expose_provenance()),
            generation: per_process::generation(),
            priority: AtomicU32::new(Priority::Normal as u32),
            allowed,
        }
    }

    /// Notes a priority that the runtime has accepted. It cannot be asked for one.
    pub(crate) fn note_priority(&self, priority: hsa_amd_queue_priority_s) {
        self.priority.store(priority.0, Relaxed);
    }

    /// Waits for the calls that are using the real queue, and lets no more do so.
    pub(super) fn close(&self) {
        *self.real.write().unpoison() = 0;
    }

    /// Makes a call to do `what`, during which the real queue stays alive.
    fn call(
        &self,
        what: &str,
        call: impl FnOnce(*mut hsa_queue_t) -> hsa_status_t,
    ) -> io::Result<()> {
        let real = per_process::is_current(self.generation).then(|| self.real.read().unpoison());
        match real.as_deref() {
            None | Some(0) => Err(io::Error::other("the queue has been destroyed")),
            Some(&real) => attempt(what, call(ptr::with_exposed_provenance_mut(real))),
        }
    }
}

impl Control for RealControl {
    fn priority(&self) -> Priority {
        Priority::numbered(self.priority.load(Relaxed)).unwrap_or_default()
    }

    fn set_priority(&self, priority: Priority) -> io::Result<()> {
        let priority = hsa_amd_queue_priority_s(priority as u32);
        // SAFETY: the queue is alive during the call.
        let set = |real| unsafe { next!(amd.hsa_amd_queue_set_priority_fn(real, priority)) };
        self.call("set the priority", set)?;
        self.note_priority(priority);
        Ok(())
    }

    fn compute_units(&self) -> io::Result<Vec<u32>> {
        let mut mask = vec![0; self.allowed.len()];
        // SAFETY: the queue is alive during the call, and the mask has that many bits.
        self.call("read the mask", |real| unsafe {
            next!(amd.hsa_amd_queue_cu_get_mask_fn(real, bits_in(&mask), mask.as_mut_ptr()))
        })?;
        usable_units(&mask, &self.allowed)
    }

    fn set_compute_units(&self, mask: &[u32]) -> io::Result<()> {
        let mask = usable_units(mask, &self.allowed)?;
        // SAFETY: the queue is alive during the call.
        self.call("set the mask", |real| unsafe { set_mask(real, &mask) })
    }
}
