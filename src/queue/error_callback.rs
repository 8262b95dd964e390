//! Recording a real queue's errors, and passing them on to whatever would get them without us.

use std::ffi::c_void;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::{env, ptr};

use aqltap_trace::model::FaultKind;
use hsa_sys::newer::QueueErrorCallback;
use hsa_sys::{hsa_queue_t, hsa_status_t};

use crate::faults::{Faults, Heard};
use crate::hsa::Gpu;
use crate::hsa::tables::{self, next};

type Callback = unsafe extern "C-unwind" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void);

/// A wrapper round the error callback that the program gave for a queue. The runtime reports an
/// error with the real queue's handle, which the program may never have seen. The wrapper puts the
/// proxy's handle in its place.
pub(crate) struct ErrorCallback {
    callback: Callback,
    data: *mut c_void,
    /// The handle that the program holds for the queue. It is null until the queue has a proxy.
    handle: AtomicPtr<hsa_queue_t>,
    /// The queue's id in the trace, or 0. Relaxed: it is published with the handle.
    id: AtomicU32,
    gpu: Gpu,
    /// `None` if the process has no trace.
    faults: Option<&'static Faults>,
}

impl ErrorCallback {
    /// Wraps the program's error callback and its data. Returns the wrapper, which must outlive the
    /// real queue, and the callback and data to create that queue with.
    ///
    /// If the program gave no callback, the wrapper stands in for the runtime's default one. Where it
    /// cannot, or has nothing to record, there is no wrapper and no callback either.
    pub(crate) fn new(
        callback: QueueErrorCallback,
        data: *mut c_void,
        gpu: &Gpu,
        faults: Option<&'static Faults>,
    ) -> (Option<Box<Self>>, QueueErrorCallback, *mut c_void) {
        let Some(callback) = callback.or_else(|| faults.and_then(|_| runtimes_default())) else {
            return (None, None, data);
        };
        let wrapper = Box::new(Self {
            callback,
            data,
            handle: AtomicPtr::default(),
            id: AtomicU32::default(),
            gpu: gpu.clone(),
            faults,
        });
        let address = ptr::from_ref(&*wrapper).cast_mut().cast();
        (Some(wrapper), Some(pass_on), address)
    }

    /// From now on, errors are reported to the program as coming from the queue `handle`, and are
    /// recorded for the queue with this `id`.
    pub(crate) fn report_as(&self, handle: *mut hsa_queue_t, id: u32) {
        self.id.store(id, Relaxed);
        // Release: pairs with the load in `pass_on`, on the thread where the runtime reports an
        // error.
        self.handle.store(handle, Release);
    }
}

unsafe extern "C-unwind" fn pass_on(
    status: hsa_status_t,
    source: *mut hsa_queue_t,
    wrapper: *mut c_void,
) {
    // SAFETY: the runtime passes the address of the boxed wrapper, which outlives the real queue.
    let wrapper: &ErrorCallback = unsafe { &*wrapper.cast() };
    // Acquire: pairs with the store in `report_as`, so that the program's callback finds the queue
    // behind the handle fully set up.
    let handle = wrapper.handle.load(Acquire);
    if let Some(faults) = wrapper.faults {
        faults.record(Heard {
            kind: FaultKind::Queue,
            code: status.0,
            gpu: wrapper.gpu.clone(),
            queue: wrapper.id.load(Relaxed),
            address: 0,
        });
    }
    let source = if handle.is_null() { source } else { handle };
    // SAFETY: the program's callback is called with the data that the program gave for it.
    unsafe { (wrapper.callback)(status, source, wrapper.data) }
}

/// A callback that does what the runtime does for a queue that has none.
///
/// The runtime's own cannot be called, and giving it any callback takes its place. It is the same
/// from ROCm 5.0 to 7.2. For a later release the result is `None`, since we cannot know.
fn runtimes_default() -> Option<Callback> {
    /// The size in bytes of ROCm 7.2's AMD table, which a table gives as its minor version.
    const AMD_TABLE_OF_7_2: u32 = 624;
    unsafe extern "C" {
        static stderr: *mut libc::FILE;
    }
    unsafe extern "C-unwind" fn ignore(_: hsa_status_t, _: *mut hsa_queue_t, _: *mut c_void) {}
    unsafe extern "C-unwind" fn abort(
        status: hsa_status_t,
        queue: *mut hsa_queue_t,
        _: *mut c_void,
    ) {
        let format = c"Queue at %p inactivated due to async error:\n\t%s\n";
        let mut text = c"UNKNOWN ERROR".as_ptr();
        // SAFETY: the runtime leaves `text` pointing to a terminated string, and the arguments are
        // those that the format names.
        unsafe {
            next!(core.hsa_status_string_fn(status, &mut text));
            libc::fprintf(stderr, format.as_ptr(), queue, text);
            libc::abort()
        }
    }
    let is_silenced = env::var_os("HSA_ENABLE_QUEUE_FAULT_MESSAGE").is_some_and(|it| it == "0");
    let is_known = tables::saved().amd.version.minor_id <= AMD_TABLE_OF_7_2;
    is_known.then_some(if is_silenced { ignore } else { abort })
}
