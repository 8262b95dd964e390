//! Hooks on each way of making and ending a queue.

use std::cell::Cell;
use std::ffi::c_void;
use std::{ptr, slice};

use hsa_sys::newer::{QueueErrorCallback, hsa_amd_queue_create_desc_t as Descriptor};
use hsa_sys::{hsa_agent_t, hsa_amd_queue_priority_t, hsa_queue_t, hsa_queue_type_t, hsa_status_t};

use super::redirect;
use crate::hooks::session::Session;
use crate::hsa::Gpu;
use crate::hsa::tables::{SUCCESS, next};
use crate::options::BackEnd;
use crate::queue::{ErrorCallback, LastUse, NewQueue};
use crate::trace::warning_once;

const COOPERATIVE: u32 = hsa_queue_type_t::HSA_QUEUE_TYPE_COOPERATIVE.0;

thread_local! {
    static CREATING: Cell<bool> = const { Cell::new(false) };
}

/// The making of a queue that we put a proxy on.
struct Creation {
    session: &'static Session,
    gpu: Gpu,
}

impl Creation {
    /// `None` for what is not a GPU, and for a queue that a tool below makes on our behalf.
    fn begin(agent: hsa_agent_t) -> Option<Self> {
        let session = Session::current()?;
        let gpu = session.runtime.gpu(agent.handle)?;
        (!CREATING.replace(true)).then(|| Self { session, gpu })
    }

    /// # Safety
    /// `real` was just made, by `hsa_amd_queue_intercept_create` if `back_end` is the runtime's.
    /// `shared` says that the runtime hands it to others too.
    unsafe fn finish(
        &self,
        real: *mut hsa_queue_t,
        shared: bool,
        back_end: BackEnd,
        errors: Option<Box<ErrorCallback>>,
    ) -> *mut hsa_queue_t {
        // SAFETY: the caller's promise.
        unsafe {
            let new = NewQueue {
                gpu: self.gpu.clone(),
                real,
                back_end,
                shared,
                errors,
            };
            self.session.proxies.open(new)
        }
    }
}

impl Drop for Creation {
    fn drop(&mut self) {
        CREATING.set(false);
    }
}

pub(crate) unsafe extern "C-unwind" fn queue_create(
    agent: hsa_agent_t,
    size: u32,
    kind: u32,
    callback: QueueErrorCallback,
    data: *mut c_void,
    scratch: u32,
    lds: u32,
    queue: *mut *mut hsa_queue_t,
) -> hsa_status_t {
    // SAFETY: the program's own arguments, save a relay that outlives the queue.
    // `queue` is written only after the runtime has accepted it.
    unsafe {
        let Some(creation) = Creation::begin(agent) else {
            return next!(
                core.hsa_queue_create_fn(agent, size, kind, callback, data, scratch, lds, queue)
            );
        };
        // The runtime's intercept queue would own, and free, the one cooperative queue of a GPU.
        if creation.session.proxies.back_end == BackEnd::Runtime && kind != COOPERATIVE {
            drop(creation);
            return intercept_create(agent, size, kind, callback, data, scratch, lds, queue);
        }
        let (errors, callback, data) = ErrorCallback::new(callback, data);
        // The real ring is no larger than the program's. HIP keeps signals for each graph that it
        // has queued, and with three rings' worth of those, replay is five times slower.
        let status =
            next!(core.hsa_queue_create_fn(agent, size, kind, callback, data, scratch, lds, queue));
        if status == SUCCESS {
            *queue = creation.finish(*queue, kind == COOPERATIVE, BackEnd::OwnRing, errors);
        }
        status
    }
}

/// A tool loaded after us makes its queues here, which bypasses `hsa_queue_create`. Our handler is
/// then the first registered, so it runs last and sees what that tool writes.
pub(crate) unsafe extern "C-unwind" fn intercept_create(
    agent: hsa_agent_t,
    size: u32,
    kind: u32,
    callback: QueueErrorCallback,
    data: *mut c_void,
    scratch: u32,
    lds: u32,
    queue: *mut *mut hsa_queue_t,
) -> hsa_status_t {
    let creation = Creation::begin(agent);
    // SAFETY: the caller's own arguments. `queue` is read only after the runtime has written it.
    unsafe {
        let status = next!(amd.hsa_amd_queue_intercept_create_fn(
            agent, size, kind, callback, data, scratch, lds, queue
        ));
        if let (SUCCESS, Some(creation)) = (status, creation) {
            creation.finish(*queue, false, BackEnd::Runtime, None);
        }
        status
    }
}

/// The runtime's intercept queue has no such call, so these are always own rings.
pub(crate) unsafe extern "C-unwind" fn amd_queue_create(
    agent: hsa_agent_t,
    descriptors: *mut Descriptor,
    count: u32,
) -> hsa_status_t {
    // SAFETY: the program passes `count` descriptors. They are read only if the first has the
    // version whose size we know, and the runtime gets a copy that differs as in `queue_create`.
    unsafe {
        let known = count > 0
            && !descriptors.is_null()
            && descriptors.cast::<u16>().read() == Descriptor::VERSION;
        let Some(creation) = Creation::begin(agent).filter(|_| known) else {
            let status = next!(newer.hsa_amd_queue_create_fn(agent, descriptors, count));
            if !known && status == SUCCESS {
                warning_once!("queues made by a newer form of hsa_amd_queue_create are not traced");
            }
            return status;
        };
        let asked = slice::from_raw_parts_mut(descriptors, count as usize);
        let ours = |asked: &Descriptor| {
            asked.version == Descriptor::VERSION && asked.engine == Descriptor::COMPUTE
        };
        let (mut passed, mut callbacks) = (asked.to_vec(), Vec::new());
        for descriptor in &mut passed {
            descriptor.queue = ptr::null_mut();
            let mut errors = None;
            if ours(descriptor) {
                (errors, descriptor.callback, descriptor.callback_data) =
                    ErrorCallback::new(descriptor.callback, descriptor.callback_data);
            }
            callbacks.push(errors);
        }
        let status = next!(newer.hsa_amd_queue_create_fn(agent, passed.as_mut_ptr(), count));
        for ((asked, made), errors) in asked.iter_mut().zip(passed).zip(callbacks) {
            asked.queue = made.queue;
            if ours(asked) && !made.queue.is_null() {
                let shared = asked.queue_type == COOPERATIVE;
                asked.queue = creation.finish(made.queue, shared, BackEnd::OwnRing, errors);
                // A limit's mask has just taken the place of the program's.
                if creation.session.proxies.cu_masks.is_some() && !asked.cu_mask.is_null() {
                    redirect::cu_set_mask(asked.queue, asked.cu_mask_bits, asked.cu_mask);
                }
            }
        }
        status
    }
}

pub(crate) unsafe extern "C-unwind" fn counted_acquire(
    agent: hsa_agent_t,
    kind: u32,
    priority: hsa_amd_queue_priority_t,
    callback: QueueErrorCallback,
    data: *mut c_void,
    flags: u64,
    queue: *mut *mut hsa_queue_t,
) -> hsa_status_t {
    // SAFETY: as in `queue_create`.
    unsafe {
        let acquire = |callback, data| {
            next!(newer.hsa_amd_counted_queue_acquire_fn(
                agent, kind, priority, callback, data, flags, queue
            ))
        };
        let Some(creation) = Creation::begin(agent) else {
            return acquire(callback, data);
        };
        let (errors, callback, data) = ErrorCallback::new(callback, data);
        let status = acquire(callback, data);
        if status == SUCCESS {
            *queue = creation.finish(*queue, true, BackEnd::OwnRing, errors);
        }
        status
    }
}

/// # Safety
/// The program is giving `queue` back.
unsafe fn give_back(
    queue: *mut hsa_queue_t,
    last_use: LastUse,
    release: impl FnOnce(*mut hsa_queue_t) -> hsa_status_t,
) -> hsa_status_t {
    // SAFETY: the caller's promise.
    unsafe {
        match Session::current() {
            Some(session) => session.proxies.release(queue, last_use, release),
            None => release(redirect::real(queue)),
        }
    }
}

pub(crate) unsafe extern "C-unwind" fn queue_destroy(queue: *mut hsa_queue_t) -> hsa_status_t {
    // SAFETY: the program's own call, on the real queue.
    unsafe {
        give_back(queue, LastUse::Close, |real| {
            next!(core.hsa_queue_destroy_fn(real))
        })
    }
}

pub(crate) unsafe extern "C-unwind" fn counted_release(queue: *mut hsa_queue_t) -> hsa_status_t {
    // SAFETY: the program's own call, on the real queue.
    unsafe {
        give_back(queue, LastUse::Keep, |real| {
            next!(newer.hsa_amd_counted_queue_release_fn(real))
        })
    }
}
