//! Queue errors, on their way from the real queue to the program.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use hsa_sys::newer::QueueErrorCallback;
use hsa_sys::{hsa_queue_t, hsa_status_t};

/// Gives the program's error callback the handle that the program knows.
pub(crate) struct ErrorCallback {
    callback: unsafe extern "C-unwind" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void),
    data: *mut c_void,
    handle: AtomicPtr<hsa_queue_t>,
}

impl ErrorCallback {
    /// A pass_on, and the callback and data to create the real queue with. With no callback there is
    /// none, so that the runtime's default handler stays.
    pub(crate) fn new(
        callback: QueueErrorCallback,
        data: *mut c_void,
    ) -> (Option<Box<Self>>, QueueErrorCallback, *mut c_void) {
        unsafe extern "C-unwind" fn pass_on(
            status: hsa_status_t,
            source: *mut hsa_queue_t,
            pass_on: *mut c_void,
        ) {
            // SAFETY: a pass_on outlives its real queue. The callback is the program's own.
            unsafe {
                let ErrorCallback {
                    callback,
                    data,
                    handle,
                } = &*pass_on.cast();
                // Acquire: pairs with the store in `report_as`.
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
        let boxed = Box::new(Self {
            callback,
            data,
            handle: AtomicPtr::default(),
        });
        let address = ptr::from_ref(&*boxed).cast_mut().cast();
        (Some(boxed), Some(pass_on), address)
    }

    /// Names `handle` as the source of errors from now on.
    pub(crate) fn report_as(&self, handle: *mut hsa_queue_t) {
        // Release: pairs with the load in the pass_on.
        self.handle.store(handle, Release);
    }
}
