//! One proxy, whichever its back end, and the list of those that exist.

use std::collections::HashMap;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::sync::{Arc, Mutex};

use aqltap_trace::make;
use aqltap_trace::model;
use aqltap_trace::os::clock::boottime_ns;
use hsa_sys::{hsa_queue_t, hsa_queue_type_t, hsa_status_t};

use super::errors::ErrorRelay;
use super::pipeline::Pipeline;
use super::reserve::Origins;
use super::{BackEnd, Queue, QueueInfo, SubmitCallback, intercept, own};
use crate::handle_map::HandleMap;
use crate::intercept::chain::Chain;
use crate::runtime::kernels;
use crate::runtime::log::warning;
use crate::runtime::session::Session;
use crate::runtime::tables::{SUCCESS, check, next};
use crate::sync::Unpoison;
use crate::timing::Timer;
use crate::{Gpu, trace};

/// How a back end holds a proxy's callback.
pub(super) enum Front {
    OwnRing(own::OwnRing),
    Runtime(intercept::Handler),
}

pub(super) struct Proxy {
    /// What the application holds.
    pub handle: *mut hsa_queue_t,
    /// What calls to the runtime act on. On the runtime's back end it is `handle`.
    pub real: *mut hsa_queue_t,
    pub origins: Arc<Origins>,
    id: u32,
    front: Front,
    /// Whether the runtime hands this real queue to others too, and counts its users.
    shared: bool,
    errors: Option<Box<ErrorRelay>>,
}

// SAFETY: the pointers are the runtime's handles, which any thread may pass to it.
unsafe impl Send for Proxy {}

/// A real queue that the runtime has just made for the application.
pub(super) struct NewQueue {
    pub gpu: Gpu,
    pub real: *mut hsa_queue_t,
    /// The size that the application expects.
    pub size: u32,
    pub back_end: BackEnd,
    pub shared: bool,
    pub errors: Option<Box<ErrorRelay>>,
}

static BY_HANDLE: HandleMap<AtomicPtr<Proxy>, 1024> = HandleMap::new();

/// The proxy that `handle` stands for, if any.
///
/// # Safety
/// The queue is not destroyed while the result is in use.
#[inline(always)]
pub(super) unsafe fn behind<'a>(handle: *const hsa_queue_t) -> Option<&'a Proxy> {
    // SAFETY: an entry points to its boxed proxy until the queue is destroyed.
    // Acquire: pairs with the store in `Proxy::publish`.
    unsafe { BY_HANDLE.get(handle as u64)?.load(Acquire).as_ref() }
}

impl Proxy {
    #[inline(always)]
    pub(super) fn own_ring(&self) -> Option<&own::OwnRing> {
        match &self.front {
            Front::OwnRing(ring) => Some(ring),
            Front::Runtime(_) => None,
        }
    }

    fn publish(&self, live: bool) {
        let proxy = if live {
            ptr::from_ref(self).cast_mut()
        } else {
            ptr::null_mut()
        };
        // Release: see `behind`.
        BY_HANDLE.entry(self.handle as u64).store(proxy, Release);
    }

    fn set_callback(&self, callback: Box<Pipeline>) {
        match &self.front {
            Front::OwnRing(ring) => ring.set_callback(callback),
            Front::Runtime(handler) => handler.set_callback(callback),
        }
    }

    /// Stops passing packets on. Those that have not reached the real queue are dropped, as
    /// destroying a queue drops them without us.
    fn disconnect(&self) -> Option<Box<Pipeline>> {
        self.publish(false);
        match &self.front {
            Front::OwnRing(ring) => ring.take_callback(),
            Front::Runtime(handler) => handler.take_callback(),
        }
    }

    /// `released` says that the runtime has taken the real queue back. A shared one may run on.
    fn close(self, callback: Option<Box<Pipeline>>, released: bool) {
        let stopped = released && !self.shared;
        if let Some(callback) = callback {
            callback.close(stopped);
        }
        trace::recorder().inspect(|recorder| recorder.queue_destroyed(self.id, boottime_ns()));
        // The runtime may still call through them.
        if !stopped {
            std::mem::forget(self.errors);
        }
        if !released {
            std::mem::forget(self.front);
        }
    }
}

/// A proxy, and the handles to its real queue that the runtime gave after the first.
type Held = (Box<Proxy>, Vec<usize>);

/// What to do when the application gives back the last use of a queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LastUse {
    Close,
    /// The real queue stays in the runtime's pool and still runs what was submitted. So the proxy
    /// stays too, with its handle, for its backlog and for the next user.
    Keep,
}

/// The proxies that exist.
#[derive(Default)]
pub(crate) struct Proxies {
    /// By the address of the real ring: users of a counted queue get different handles to one ring,
    /// and only a single proxy keeps their packets in order.
    open: Mutex<HashMap<usize, Held>>,
    /// Held while a shared queue is taken or given back, so that it never has two proxies.
    sharing: Mutex<()>,
    /// Relaxed: it guards no data.
    used: AtomicBool,
}

impl Proxies {
    /// Puts a proxy in front of a new queue, and returns the handle for the application. If that
    /// fails, the handle is the real queue's.
    ///
    /// # Safety
    /// `new.real` is a live queue of the kind that `new.back_end` needs, not yet in use.
    pub(super) unsafe fn open(&self, session: &'static Session, new: NewQueue) -> *mut hsa_queue_t {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let NewQueue {
            gpu,
            real,
            size,
            back_end,
            shared,
            errors,
        } = new;
        let _sharing = shared.then(|| self.sharing.lock().unpoison());
        // SAFETY: the caller's promise.
        let ring = unsafe { (*real).base_address.addr() };
        if let Some((proxy, later)) = self.open.lock().unpoison().get_mut(&ring) {
            later.push(real.expose_provenance());
            errors
                .map(Box::leak)
                .inspect(|relay| relay.report_as(proxy.handle));
            return proxy.handle;
        }
        self.used.store(true, Relaxed);
        if let Some(masks) = &session.cu_masks {
            // SAFETY: the caller's promise.
            unsafe { masks.restrict(session, &gpu, real) };
        }

        // SAFETY: the caller's promise.
        let (handle, front) = match unsafe { attach(session, &gpu, real, size, back_end, shared) } {
            Ok(attached) => attached,
            Err(why) => {
                warning!("a queue on GPU {} is not traced: {why}", gpu.index());
                std::mem::forget(errors);
                return real;
            }
        };
        errors.as_ref().inspect(|relay| relay.report_as(handle));
        // Relaxed: the ids need only differ.
        let queue = Queue(Arc::new(QueueInfo {
            id: NEXT_ID.fetch_add(1, Relaxed),
            gpu,
            size,
            back_end,
        }));
        // SAFETY: the handle is a live queue.
        let (kind, capacity) = unsafe { ((*handle).type_, (*real).size) };
        describe(
            &queue,
            kind == hsa_queue_type_t::HSA_QUEUE_TYPE_COOPERATIVE.0,
        );

        let origins = Arc::new(Origins::new(size));
        let proxy = Box::new(Proxy {
            handle,
            real,
            origins: origins.clone(),
            id: queue.id(),
            front,
            shared,
            errors,
        });
        let timer = Timer::new(session, queue.clone(), capacity);
        let chain = Chain::new(session.stack, queue, kernels::at);
        proxy.set_callback(Box::new(Pipeline {
            origins,
            chain,
            timer,
        }));
        proxy.publish(true);
        self.open
            .lock()
            .unpoison()
            .insert(ring, (proxy, Vec::new()));
        handle
    }

    /// Gives back one use of `handle`. `release` is the runtime's function for the real queue.
    ///
    /// # Safety
    /// The application is destroying `handle`.
    pub(super) unsafe fn release(
        &self,
        handle: *mut hsa_queue_t,
        last_use: LastUse,
        release: impl FnOnce(*mut hsa_queue_t) -> hsa_status_t,
    ) -> hsa_status_t {
        // SAFETY: the proxy is freed only below.
        let Some(&Proxy { real, shared, .. }) = (unsafe { behind(handle) }) else {
            return release(handle);
        };
        let _sharing = shared.then(|| self.sharing.lock().unpoison());
        // SAFETY: the real queue lives as long as its proxy.
        let ring = unsafe { (*real).base_address.addr() };
        let mut open = self.open.lock().unpoison();
        let later = open.get_mut(&ring).and_then(|(_, later)| later.pop());
        if later.is_none() && last_use == LastUse::Keep && shared {
            return SUCCESS;
        }
        let last = if later.is_none() {
            open.remove(&ring)
        } else {
            None
        };
        drop(open);
        let Some((proxy, _)) = last else {
            return release(later.map_or(real, ptr::with_exposed_provenance_mut));
        };
        let callback = proxy.disconnect();
        let status = release(real);
        proxy.close(callback, status == SUCCESS);
        status
    }

    /// Drops every proxy as the runtime shuts down. Their queues are the runtime's to end.
    pub(crate) fn forget_all(&self) {
        let open = std::mem::take(&mut *self.open.lock().unpoison());
        let mut proxies: Vec<_> = open.into_values().map(|(proxy, _)| proxy).collect();
        proxies.sort_by_key(|proxy| proxy.id);
        for proxy in proxies {
            let callback = proxy.disconnect();
            proxy.close(callback, false);
        }
    }

    pub(super) fn ever_used(&self) -> bool {
        self.used.load(Relaxed)
    }
}

/// # Safety
/// As for [`Proxies::open`].
unsafe fn attach(
    session: &'static Session,
    gpu: &Gpu,
    real: *mut hsa_queue_t,
    size: u32,
    back_end: BackEnd,
    shared: bool,
) -> Result<(*mut hsa_queue_t, Front), String> {
    session
        .reaper
        .start()
        .map_err(|error| format!("cannot start a thread: {error}"))?;
    // SAFETY: the caller's promise. The GPU stamps only packets submitted after profiling is on.
    unsafe {
        let status = next!(amd.hsa_amd_profiling_set_profiler_enabled_fn(real, 1));
        check(status)
            .map_err(|status| format!("cannot switch profiling on (status {:#x})", status.0))?;
        Ok(match back_end {
            BackEnd::OwnRing => {
                let ring = own::OwnRing::new(session, gpu, real, size, shared)?;
                (ring.handle(), Front::OwnRing(ring))
            }
            BackEnd::Runtime => (real, Front::Runtime(intercept::Handler::register(real)?)),
        })
    }
}

fn describe(queue: &Queue, cooperative: bool) {
    tracing::debug!(id = queue.id(), gpu = queue.gpu().index(), size = queue.size(), back_end = ?queue.back_end(), "queue created");
    if let Some(recorder) = trace::recorder() {
        recorder.queue(&make!(model::Queue {
            id: queue.id(),
            agent: queue.gpu().0.about.logical_node,
            size: queue.size(),
            cooperative,
            runtime_back_end: queue.back_end() == BackEnd::Runtime,
            created_ns: boottime_ns(),
        }));
    }
}
