//! Recording a real queue's errors, telling the interceptors, and passing them on to whatever would
//! get them without us.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::{env, ptr};

use aqltap_trace::model::FaultKind;
use hsa_sys::newer::QueueErrorCallback;
use hsa_sys::{hsa_queue_t, hsa_status_t};

use crate::faults::{Faults, Heard};
use crate::hsa::tables::{self, next};
use crate::hsa::{Gpu, Queue, Release};
use crate::intercept::Stack;

type Callback = unsafe extern "C-unwind" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void);

/// A wrapper round the error callback that the program gave for a queue. The runtime reports an
/// error with the real queue's handle, which the program may never have seen. The wrapper puts the
/// proxy's handle in its place.
pub(crate) struct ErrorCallback {
    callback: Callback,
    data: *mut c_void,
    /// The queue, once it has a proxy, with the handle that the program holds.
    proxy: OnceLock<(Queue, usize)>,
    stack: &'static Stack,
    gpu: Gpu,
    /// `None` if the process has no trace.
    faults: Option<&'static Faults>,
}

impl ErrorCallback {
    /// Wraps the program's error callback and its data. Returns the wrapper, which must outlive the
    /// real queue, and the callback and data to create that queue with.
    ///
    /// If the program gave no callback, the wrapper stands in for the runtime's default one. Where it
    /// cannot, there is no wrapper and no callback either.
    pub(crate) fn new(
        callback: QueueErrorCallback,
        data: *mut c_void,
        gpu: &Gpu,
        stack: &'static Stack,
        faults: Option<&'static Faults>,
    ) -> (Option<Box<Self>>, QueueErrorCallback, *mut c_void) {
        let Some(callback) = callback.or_else(runtimes_default) else {
            return (None, None, data);
        };
        let wrapper = Box::new(Self {
            callback,
            data,
            proxy: OnceLock::new(),
            stack,
            gpu: gpu.clone(),
            faults,
        });
        let address = ptr::from_ref(&*wrapper).cast_mut().cast();
        (Some(wrapper), Some(pass_on), address)
    }

    /// From now on, errors are those of `queue`, which the program knows as `handle`.
    pub(crate) fn report_as(&self, handle: *mut hsa_queue_t, queue: &Queue) {
        _ = self.proxy.set((queue.clone(), handle.expose_provenance()));
    }
}

unsafe extern "C-unwind" fn pass_on(
    status: hsa_status_t,
    source: *mut hsa_queue_t,
    wrapper: *mut c_void,
) {
    // SAFETY: the runtime passes the address of the boxed wrapper, which outlives the real queue.
    let wrapper: &ErrorCallback = unsafe { &*wrapper.cast() };
    let proxy = wrapper.proxy.get();
    if let Some(faults) = wrapper.faults {
        faults.record(Heard {
            kind: FaultKind::Queue,
            code: status.0,
            gpu: wrapper.gpu.clone(),
            queue: proxy.map_or(0, |(queue, _)| queue.id()),
            address: 0,
        });
    }
    let source = proxy.map_or(source, |(queue, handle)| {
        (wrapper.stack).each(|interceptor| interceptor.on_queue_error(queue, status.0));
        ptr::with_exposed_provenance_mut(*handle)
    });
    // SAFETY: the program's callback is called with the data that the program gave for it.
    unsafe { (wrapper.callback)(status, source, wrapper.data) }
}

/// A callback that does what the runtime does for a queue that has none.
///
/// The runtime's own cannot be called, and giving it any callback takes its place. It is the same
/// from ROCm 5.0 to 7.2. For a later release the result is `None`, since we cannot know.
fn runtimes_default() -> Option<Callback> {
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
    let is_known = tables::saved().release() <= Release::ROCM_7_2;
    is_known.then_some(if is_silenced { ignore } else { abort })
}
