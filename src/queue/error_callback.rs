//! Passing a real queue's errors on to the program's error callback.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use hsa_sys::newer::QueueErrorCallback;
use hsa_sys::{hsa_queue_t, hsa_status_t};

/// A wrapper round the error callback that the program gave for a queue. The runtime reports an
/// error with the real queue's handle, which the program may never have seen. The wrapper puts the
/// proxy's handle in its place.
pub(crate) struct ErrorCallback {
    callback: unsafe extern "C-unwind" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void),
    data: *mut c_void,
    /// The handle that the program holds for the queue. It is null until the queue has a proxy.
    handle: AtomicPtr<hsa_queue_t>,
}

impl ErrorCallback {
    /// Wraps the program's error callback and its data. Returns the wrapper, which must outlive the
    /// real queue, and the callback and data to create that queue with.
    ///
    /// If the program gave no callback, there is no wrapper and no callback either, so that the
    /// runtime's default handler still deals with errors.
    pub(crate) fn new(
        callback: QueueErrorCallback,
        data: *mut c_void,
    ) -> (Option<Box<Self>>, QueueErrorCallback, *mut c_void) {
        unsafe extern "C-unwind" fn pass_on(
            status: hsa_status_t,
            source: *mut hsa_queue_t,
            wrapper: *mut c_void,
        ) {
            // SAFETY: the runtime passes the address of the boxed wrapper, which outlives the real
            // queue. The program's callback is called with the data that the program gave for it.
            unsafe {
                let ErrorCallback {
                    callback,
                    data,
                    handle,
                } = &*wrapper.cast();
                // Acquire: pairs with the store in `report_as`, so that the program's callback
                // finds the queue behind the handle fully set up.
                let handle = handle.load(Acquire);
                callback(
                    status,
                    if handle.is_null() { source } else { handle },
                    *data,
                );
            }
        }
        let Some(callback) = callback else {
            return (None, None, data);
        };
        let wrapper = Box::new(Self {
            callback,
            data,
            handle: AtomicPtr::default(),
        });
        let address = ptr::from_ref(&*wrapper).cast_mut().cast();
        (Some(wrapper), Some(pass_on), address)
    }

    /// From now on, errors are reported to the program as coming from the queue `handle`.
    pub(crate) fn report_as(&self, handle: *mut hsa_queue_t) {
        // Release: pairs with the load in `pass_on`, on the thread where the runtime reports an
        // error.
        self.handle.store(handle, Release);
    }
}
