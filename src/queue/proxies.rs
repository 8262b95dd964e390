//! Putting proxies in front of new queues, and taking them away again.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex};
use std::{mem, ptr};

use aqltap_trace::write::Recorder;
use aqltap_trace::{make, model};
use hsa_sys::{hsa_queue_t, hsa_queue_type_t, hsa_status_t};

use super::control::RealControl;
use super::cu_masks::CuMasks;
use super::guarded::Guarded;
use super::origins::Origins;
use super::own::{DoorbellMap, OwnRing, OwnRings};
use super::pipeline::Pipeline;
use super::proxy::Intake;
use super::{ErrorCallback, Proxy, ProxyMap, back_end, rocr};
use crate::hsa::kernels::KernelMap;
use crate::hsa::queue::{QueueInfo, all_units};
use crate::hsa::tables::{self, SUCCESS, check, next};
use crate::hsa::{Gpu, Queue, Release, Runtime};
use crate::intercept::Stack;
use crate::intercept::chain::Chain;
use crate::options::BackEnd;
use crate::os::reentry::unless_holding_locks;
use crate::os::{Unpoison, now_ns};
use crate::timing::{Reaper, Timer};
use crate::trace::{Origin, warning, warning_once};

/// What proxies need from the rest of the library.
pub(crate) struct Context {
    pub runtime: &'static Runtime,
    pub stack: &'static Stack,
    pub recorder: Option<&'static Recorder>,
    pub reaper: &'static Reaper,
    pub kernels: &'static KernelMap,
    /// Where the hooks on queue functions look for proxies.
    pub by_handle: &'static ProxyMap,
    /// Where the hooks on signal stores look for doorbells.
    pub doorbells: &'static DoorbellMap,
}

/// A real queue that the runtime has just made for the program.
pub(crate) struct NewQueue {
    pub gpu: Gpu,
    pub real: *mut hsa_queue_t,
    /// How many packets the program's ring is to hold. An own ring's real queue may hold more.
    pub size: u32,
    pub back_end: BackEnd,
    /// Whether the runtime hands this queue to other callers too.
    pub shared: bool,
    pub errors: Option<Box<ErrorCallback>>,
}

/// What to do with a shared queue's proxy when the program gives back its last use of the queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LastUse {
    Close,
    /// The runtime keeps the real queue for the next user, and it still runs what was submitted. So
    /// the proxy stays too, to send on its backlog and to serve that user.
    Keep,
}

/// A proxy, with the further handles to its real queue that the runtime has given out since.
struct OpenProxy {
    proxy: Box<Proxy>,
    later_handles: Vec<usize>,
}

/// The proxies of one run of the runtime.
pub(crate) struct Proxies {
    context: Context,
    /// The back end for ordinary queues. Shared queues always get our own ring.
    pub back_end: BackEnd,
    /// `None` unless an interceptor asked to restrict compute units.
    pub cu_masks: Option<CuMasks>,
    own_rings: &'static OwnRings,
    /// The key is the address of the real ring. The users of a counted queue get different handles to
    /// one ring, and their packets stay in order only if they all go through the same proxy.
    open: Mutex<HashMap<usize, OpenProxy>>,
    /// Held while a shared queue is taken or given back, so that it never gets two proxies.
    sharing: Mutex<()>,
    /// Whether the program has made any queue. Relaxed: it guards no data.
    used: AtomicBool,
}

impl Proxies {
    /// The back end is the one `asked` for, unless that would not work here.
    pub(crate) fn new(context: Context, asked: BackEnd, restricts_compute_units: bool) -> Self {
        Self {
            back_end: back_end::choose(asked, tables::saved()),
            cu_masks: restricts_compute_units.then(CuMasks::default),
            own_rings: OwnRings::new(context.doorbells),
            context,
            open: Mutex::default(),
            sharing: Mutex::default(),
            used: AtomicBool::new(false),
        }
    }

    /// Puts a proxy in front of a new queue, and returns the handle to give the program. If that
    /// fails, the user is told and the handle is the real queue's.
    ///
    /// # Safety
    /// `new.real` is a live queue that the program has not used yet. If `new.back_end` is the
    /// runtime's, `hsa_amd_queue_intercept_create` made it.
    pub(crate) unsafe fn open(&self, new: NewQueue) -> *mut hsa_queue_t {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let Context {
            runtime,
            stack,
            recorder,
            reaper,
            kernels,
            by_handle,
            ..
        } = self.context;
        let _sharing = new.shared.then(|| self.sharing.lock().unpoison());
        // SAFETY: the caller promises that the queue is live.
        let hsa_queue_t {
            base_address,
            type_,
            ..
        } = unsafe { *new.real };
        if let Some(open) = self.open.lock().unpoison().get_mut(&base_address.addr()) {
            open.later_handles.push(new.real.expose_provenance());
            if let Some(errors) = new.errors {
                Box::leak(errors).report_as(open.proxy.handle, &open.proxy.queue);
            }
            return open.proxy.handle;
        }
        self.used.store(true, Relaxed);
        if let Some(masks) = &self.cu_masks {
            // SAFETY: the queue is live, and the program has had no chance to set its mask.
            unsafe { masks.restrict(stack, &new.gpu, new.real) };
        }

        let (size, origins) = (new.size, Arc::new(Origins::new(new.size)));
        // SAFETY: `attach` asks the same of the queue as this function does.
        let (handle, intake) = match unsafe { self.attach(&new, &origins) } {
            Ok(attached) => attached,
            Err(why) => {
                warning!("a queue on GPU {} is not traced: {why}", new.gpu.index());
                mem::forget(new.errors);
                return new.real;
            }
        };
        let allowed = (self.cu_masks.as_ref()).and_then(|masks| masks.allowed(new.real));
        let allowed = allowed.unwrap_or_else(|| all_units(new.gpu.compute_units()));
        let control = Arc::new(RealControl::new(new.real, allowed));
        let queue = Queue::new(QueueInfo {
            // Relaxed: the counter only has to give each queue a different id.
            id: NEXT_ID.fetch_add(1, Relaxed),
            handle: handle.addr() as u64,
            gpu: new.gpu,
            size,
            back_end: new.back_end,
            control: control.clone(),
        });
        if let Some(errors) = &new.errors {
            errors.report_as(handle, &queue);
        }
        self.describe(
            &queue,
            type_ == hsa_queue_type_t::HSA_QUEUE_TYPE_COOPERATIVE.0,
        );

        let proxy = Box::new(Proxy {
            handle,
            real: new.real,
            origins,
            queue: queue.clone(),
            control,
            intake,
            shared: new.shared,
            errors: new.errors,
        });
        let pipeline = Pipeline {
            origins: proxy.origins.clone(),
            timer: Timer::new(runtime, reaper, queue.clone(), size),
            chain: Chain::new(stack, queue, kernels, recorder),
        };
        proxy.connect(Some(Box::new(Guarded::new(pipeline, stack))));
        by_handle.set(handle, Some(&proxy));
        let later_handles = Vec::new();
        let open = OpenProxy {
            proxy,
            later_handles,
        };
        self.open
            .lock()
            .unpoison()
            .insert(base_address.addr(), open);
        handle
    }

    /// Makes the back end for a new queue. Returns it with the handle to give the program.
    ///
    /// # Safety
    /// As for [`Self::open`].
    unsafe fn attach(
        &self,
        new: &NewQueue,
        origins: &Arc<Origins>,
    ) -> Result<(*mut hsa_queue_t, Intake), String> {
        (self.context.reaper.start()).map_err(|error| format!("cannot start a thread: {error}"))?;
        // SAFETY: the caller promises a live, unused queue of the kind that its back end needs.
        unsafe {
            // The GPU writes stamps only for packets that are submitted after profiling is on.
            check(next!(
                amd.hsa_amd_profiling_set_profiler_enabled_fn(new.real, 1)
            ))
            .map_err(|status| format!("cannot switch profiling on (status {:#x})", status.0))?;
            Ok(match new.back_end {
                BackEnd::OwnRing => {
                    let ring = OwnRing::new(self.own_rings, new, origins.clone())?;
                    (ring.handle(), Intake::OwnRing(ring))
                }
                BackEnd::Runtime => {
                    let handler = rocr::Handler::register(self.context.runtime, new.real)?;
                    (new.real, Intake::Runtime(handler))
                }
            })
        }
    }

    /// Puts a new queue in the trace.
    fn describe(&self, queue: &Queue, cooperative: bool) {
        tracing::debug!(id = queue.id(), gpu = queue.gpu().index(), size = queue.size(), back_end = ?queue.back_end(), "queue created");
        if let Some(recorder) = self.context.recorder {
            recorder.queue(&make!(model::Queue {
                id: queue.id(),
                agent: queue.gpu().0.about.logical_node,
                size: queue.size(),
                cooperative,
                runtime_back_end: queue.back_end() == BackEnd::Runtime,
                created_ns: now_ns(),
                hip: Origin::of_hip(),
            }));
        }
    }

    /// Gives back one use of `handle`, and closes its proxy if that was the last. `release` is the
    /// runtime's function that gives back the real queue.
    ///
    /// # Safety
    /// The program is destroying or releasing `handle`.
    pub(crate) unsafe fn release(
        &self,
        handle: *mut hsa_queue_t,
        last_use: LastUse,
        release: impl FnOnce(*mut hsa_queue_t) -> hsa_status_t,
    ) -> hsa_status_t {
        // SAFETY: only this function frees the proxy, and it has not done so yet.
        let Some(&Proxy { real, shared, .. }) = (unsafe { self.context.by_handle.get(handle) })
        else {
            return release(handle);
        };
        let _sharing = shared.then(|| self.sharing.lock().unpoison());
        // SAFETY: the real queue lives as long as its proxy.
        let ring = unsafe { (*real).base_address.addr() };
        let mut open = self.open.lock().unpoison();
        if let Some(later) = open
            .get_mut(&ring)
            .and_then(|open| open.later_handles.pop())
        {
            drop(open);
            return release(ptr::with_exposed_provenance_mut(later));
        }
        if last_use == LastUse::Keep && shared {
            return SUCCESS;
        }
        let last = open.remove(&ring);
        drop(open);
        match last {
            Some(open) => self.close(open, release),
            None => release(real),
        }
    }

    /// Stops the proxy's packets, has `release` give back its real queue, and ends the proxy.
    fn close(
        &self,
        open: OpenProxy,
        release: impl FnOnce(*mut hsa_queue_t) -> hsa_status_t,
    ) -> hsa_status_t {
        let proxy = open.proxy;
        self.context.by_handle.set(proxy.handle, None);
        let (id, pipeline) = (proxy.queue.id(), proxy.connect(None));
        proxy.control.close();
        let status = release(proxy.real);
        proxy.close(pipeline, status == SUCCESS);
        if let Some(recorder) = self.context.recorder {
            recorder.queue_destroyed(id, now_ns());
        }
        status
    }

    /// Ends every proxy as the runtime shuts down. The runtime destroys the queues themselves later.
    pub(crate) fn close_all(&self) {
        self.own_rings.stop_polling();
        let open = mem::take(&mut *self.open.lock().unpoison());
        let mut proxies: Vec<_> = open.into_values().collect();
        proxies.sort_by_key(|open| open.proxy.queue.id());
        for open in proxies {
            // No real queue is given back here, so each proxy ends as it does when that fails.
            self.close(open, |_| hsa_status_t::HSA_STATUS_ERROR);
        }
        self.own_rings.destroy_spare_signals();
    }

    /// Destroys the signals of ours that no packet or queue is using, so that the runtime does not
    /// report them as leaked if it shuts down now. Queues make new ones if they need them.
    pub(crate) fn destroy_idle_signals(&self) {
        // The caller may be exiting from a signal handler that has interrupted one of our hooks.
        unless_holding_locks(|| {
            if let Ok(open) = self.open.try_lock() {
                (open.values()).for_each(|open| open.proxy.give_back_tickets());
                self.context.reaper.destroy_spare_tickets();
                self.own_rings.destroy_spare_signals();
            }
        });
    }

    /// Warns if no queue was seen under a runtime that is newer than any we know. Such a runtime may
    /// create its queues through a function that we do not hook.
    pub(crate) fn warn_if_bypassed(&self) {
        if tables::saved().release() > Release::NEWEST_KNOWN && !self.used.load(Relaxed) {
            warning_once!(
                "no queue was seen, and this ROCm is newer than aqltap knows: it may create queues in a new way"
            );
        }
    }
}
