//! Hooks on each way of creating and destroying a queue. They give the program a proxy in place of
//! each real GPU queue.

use std::cell::Cell;
use std::ffi::c_void;
use std::{ptr, slice};

use hsa_sys::newer::{QueueErrorCallback, hsa_amd_queue_create_desc_t as Descriptor};
use hsa_sys::{hsa_agent_t, hsa_amd_queue_priority_t, hsa_queue_t, hsa_queue_type_t, hsa_status_t};

use super::redirect;
use crate::aql::Packet;
use crate::hooks::session::Session;
use crate::hsa::Gpu;
use crate::hsa::tables::{SUCCESS, next};
use crate::options::BackEnd;
use crate::queue::own::real_ring_size;
use crate::queue::{ErrorCallback, LastUse, NewQueue};
use crate::trace::warning_once;

const COOPERATIVE: u32 = hsa_queue_type_t::HSA_QUEUE_TYPE_COOPERATIVE.0;
const PACKET_BYTES: u32 = size_of::<Packet>() as u32;

thread_local! {
    /// Whether this thread is inside one of our hooks, creating a queue that will get a proxy.
    static CREATING: Cell<bool> = const { Cell::new(false) };
}

/// Marks that this thread is creating a queue which will get a proxy, until this value is dropped.
struct Creation {
    session: &'static Session,
    gpu: Gpu,
}

impl Creation {
    /// Starts the creation of a queue on `agent`, or returns `None` if that queue is to get no
    /// proxy.
    ///
    /// It gets none if there is no session or the agent is no GPU. Nor does it if this thread is
    /// creating a queue already: then another tool, which we have called, is making this one on our
    /// behalf.
    fn begin(agent: hsa_agent_t) -> Option<Self> {
        let session = Session::current()?;
        let gpu = session.runtime.gpu(agent.handle)?;
        (!CREATING.replace(true)).then(|| Self { session, gpu })
    }

    /// The size to give the real queue behind our own ring, or `None` to keep the size that the
    /// program `asked` for. That is so for a cooperative queue, whose size the runtime chooses.
    fn larger_size(&self, asked: u32, kind: u32) -> Option<u32> {
        Some(real_ring_size(&self.gpu, asked)).filter(|&size| size > asked && kind != COOPERATIVE)
    }

    /// Wraps the program's error callback for the queue, as [`ErrorCallback::new`] describes.
    fn wrap(
        &self,
        callback: QueueErrorCallback,
        data: *mut c_void,
    ) -> (Option<Box<ErrorCallback>>, QueueErrorCallback, *mut c_void) {
        ErrorCallback::new(
            callback,
            data,
            &self.gpu,
            self.session.stack,
            self.session.faults,
        )
    }

    /// Puts a proxy in front of the new queue `real`, and returns the handle to give the program.
    /// `asked` is the size that the program asked for, if we made the real ring larger than that.
    /// `shared` says that the runtime hands the same queue to other callers too.
    ///
    /// # Safety
    /// `real` is a live queue that the program has not used yet. If `back_end` is the runtime's,
    /// `hsa_amd_queue_intercept_create` made it.
    unsafe fn finish(
        &self,
        real: *mut hsa_queue_t,
        asked: Option<u32>,
        shared: bool,
        back_end: BackEnd,
        errors: Option<Box<ErrorCallback>>,
    ) -> *mut hsa_queue_t {
        // SAFETY: the caller promises a live, unused queue that was made in the way that `back_end`
        // needs.
        unsafe {
            let new = NewQueue {
                gpu: self.gpu.clone(),
                real,
                // A tool below us may have made the ring smaller than the program asked for.
                size: (*real).size.min(asked.unwrap_or(u32::MAX)),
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
    // SAFETY: the runtime gets the program's own arguments, but for the size and the error callback.
    // The data of ours outlives the queue. We touch `queue` only after the runtime has written it.
    unsafe {
        let Some(creation) = Creation::begin(agent) else {
            return next!(
                core.hsa_queue_create_fn(agent, size, kind, callback, data, scratch, lds, queue)
            );
        };
        // A cooperative queue always gets our own ring. A GPU has only one, which all its users
        // share, and the runtime's intercept queue would take it over and free it.
        if creation.session.proxies.back_end == BackEnd::Runtime && kind != COOPERATIVE {
            drop(creation);
            return intercept_create(agent, size, kind, callback, data, scratch, lds, queue);
        }
        let (errors, callback, data) = creation.wrap(callback, data);
        let create = |size| {
            next!(core.hsa_queue_create_fn(agent, size, kind, callback, data, scratch, lds, queue))
        };
        // If there is no memory for a larger ring, there may still be for the program's.
        let enlarged =
            (creation.larger_size(size, kind)).is_some_and(|size| create(size) == SUCCESS);
        let status = if enlarged { SUCCESS } else { create(size) };
        if status == SUCCESS {
            let (asked, shared) = (enlarged.then_some(size), kind == COOPERATIVE);
            *queue = creation.finish(*queue, asked, shared, BackEnd::OwnRing, errors);
        }
        status
    }
}

/// The hook on making one of the runtime's intercept queues, which is also how we make a queue on
/// the runtime's back end.
///
/// A tool that was loaded after us may make the program's queues this way, and so bypass our hook
/// on `hsa_queue_create`. Our packet handler is then the first to be registered on the queue, so it
/// runs last and sees the packets that the other tool writes.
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
    let (errors, callback, data) = match &creation {
        Some(creation) => creation.wrap(callback, data),
        None => (None, callback, data),
    };
    // SAFETY: this passes the call on with an error callback that may be ours, whose data outlives
    // the queue. It reads `queue` only after the runtime has written a new queue's address there.
    unsafe {
        let status = next!(amd.hsa_amd_queue_intercept_create_fn(
            agent, size, kind, callback, data, scratch, lds, queue
        ));
        if let (SUCCESS, Some(creation)) = (status, creation) {
            creation.finish(*queue, None, false, BackEnd::Runtime, errors);
        }
        status
    }
}

/// The hook on `hsa_amd_queue_create`, which makes several queues from an array of descriptors. The
/// runtime cannot make intercept queues that way, so each compute queue gets our own ring,
/// whichever back end was chosen.
pub(crate) unsafe extern "C-unwind" fn amd_queue_create(
    agent: hsa_agent_t,
    descriptors: *mut Descriptor,
    count: u32,
) -> hsa_status_t {
    // SAFETY: the program passes `count` descriptors, and we read them only if the first has the
    // version whose size we know. The runtime gets a copy in which the sizes and the error
    // callbacks may be ours. The data of those outlives the queues.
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
                    creation.wrap(descriptor.callback, descriptor.callback_data);
            }
            callbacks.push(errors);
        }
        let create = |all: &mut [Descriptor]| {
            next!(newer.hsa_amd_queue_create_fn(agent, all.as_mut_ptr(), count))
        };
        let mut made = passed.clone();
        for descriptor in made.iter_mut().filter(|descriptor| ours(descriptor)) {
            let size = descriptor.size_bytes / PACKET_BYTES;
            if descriptor.size_bytes.is_power_of_two()
                && let Some(larger) = creation.larger_size(size, descriptor.queue_type)
            {
                descriptor.size_bytes = larger * PACKET_BYTES;
            }
        }
        let mut status = create(&mut made);
        if status != SUCCESS {
            // The larger rings may be to blame, so the program gets the answer to its own request.
            for descriptor in made.iter().filter(|descriptor| !descriptor.queue.is_null()) {
                next!(core.hsa_queue_destroy_fn(descriptor.queue));
            }
            made = passed;
            status = create(&mut made);
        }
        for ((asked, made), errors) in asked.iter_mut().zip(made).zip(callbacks) {
            asked.queue = made.queue;
            if ours(asked) && !made.queue.is_null() {
                let shared = asked.queue_type == COOPERATIVE;
                let size =
                    (made.size_bytes > asked.size_bytes).then_some(asked.size_bytes / PACKET_BYTES);
                asked.queue = creation.finish(made.queue, size, shared, BackEnd::OwnRing, errors);
                redirect::note_priority(asked.queue, asked.priority);
                // Opening the proxy may have replaced the descriptor's mask of compute units with
                // the interceptors' mask. We set the program's again, which narrows it to theirs.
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
    // SAFETY: the runtime gets the program's own arguments, except that the error callback may be
    // ours, whose data outlives the queue. We touch `queue` only after the runtime has written it.
    unsafe {
        let acquire = |callback, data| {
            next!(newer.hsa_amd_counted_queue_acquire_fn(
                agent, kind, priority, callback, data, flags, queue
            ))
        };
        let Some(creation) = Creation::begin(agent) else {
            return acquire(callback, data);
        };
        let (errors, callback, data) = creation.wrap(callback, data);
        let status = acquire(callback, data);
        if status == SUCCESS {
            *queue = creation.finish(*queue, None, true, BackEnd::OwnRing, errors);
            redirect::note_priority(*queue, priority);
        }
        status
    }
}

/// Ends one of the program's uses of `queue`, which may be a proxy. `release` is the runtime's
/// function that gives back a real queue.
///
/// # Safety
/// The program is destroying or releasing `queue`, and does not use that handle afterwards.
unsafe fn give_back(
    queue: *mut hsa_queue_t,
    last_use: LastUse,
    release: impl FnOnce(*mut hsa_queue_t) -> hsa_status_t,
) -> hsa_status_t {
    // SAFETY: the caller promises that the program is giving the queue back in this call, so no
    // other thread is destroying its proxy.
    unsafe {
        match Session::current() {
            Some(session) => session.proxies.release(queue, last_use, release),
            None => release(redirect::real(queue)),
        }
    }
}

pub(crate) unsafe extern "C-unwind" fn queue_destroy(queue: *mut hsa_queue_t) -> hsa_status_t {
    // SAFETY: the program is giving `queue` back, and we pass its call on with the real queue in
    // place of the proxy.
    unsafe {
        give_back(queue, LastUse::Close, |real| {
            next!(core.hsa_queue_destroy_fn(real))
        })
    }
}

pub(crate) unsafe extern "C-unwind" fn counted_release(queue: *mut hsa_queue_t) -> hsa_status_t {
    // SAFETY: the program is giving `queue` back, and we pass its call on with the real queue in
    // place of the proxy.
    unsafe {
        give_back(queue, LastUse::Keep, |real| {
            next!(newer.hsa_amd_counted_queue_release_fn(real))
        })
    }
}
