//! The runtime's back end: a handler on ROCr's intercept queue.

use std::ffi::c_void;
use std::sync::Mutex;
use std::{ptr, slice};

use hsa_sys::{hsa_amd_queue_intercept_packet_writer, hsa_queue_t};

use super::pipeline::Pipeline;
use super::{SubmitCallback, Writer};
use crate::runtime::session::Session;
use crate::runtime::tables::{check, next};
use crate::sync::Unpoison;

/// Holds the callback for an intercept queue. Handlers cannot be removed, so it must outlive that.
pub(super) struct Handler(Box<Mutex<Connection>>);

#[derive(Default)]
struct Connection {
    callback: Option<Box<Pipeline>>,
    writer: Writer,
}

impl Handler {
    /// # Safety
    /// `queue` is an intercept queue that nobody is submitting to yet.
    pub(super) unsafe fn register(queue: *mut hsa_queue_t) -> Result<Self, String> {
        let handler = Self(Box::default());
        let data = ptr::from_ref(&*handler.0).cast_mut().cast();
        // SAFETY: the caller's promise; `handle` gets the data that it expects.
        check(unsafe { next!(amd.hsa_amd_queue_intercept_register_fn(queue, Some(handle), data)) })
            .map_err(|status| format!("the runtime refused a handler (status {:#x})", status.0))?;
        Ok(handler)
    }

    pub(super) fn set_callback(&self, callback: Box<Pipeline>) {
        self.0.lock().unpoison().callback = Some(callback);
    }

    pub(super) fn take_callback(&self) -> Option<Box<Pipeline>> {
        self.0.lock().unpoison().callback.take()
    }
}

unsafe extern "C-unwind" fn handle(
    packets: *const c_void,
    count: u64,
    index: u64,
    data: *mut c_void,
    write: hsa_amd_queue_intercept_packet_writer,
) {
    let Some(write) = write else { return };
    // SAFETY: `data` is the connection that `register` gave. The runtime passes `count` packets
    // that stay put during the call, and its writer, which is for use here only.
    unsafe {
        let mut connection =
            Session::current().map(|_| (*data.cast::<Mutex<Connection>>()).lock().unpoison());
        let Some(Connection {
            callback: Some(callback),
            writer,
        }) = connection.as_deref_mut()
        else {
            return write(packets, count);
        };
        callback.submit(
            slice::from_raw_parts(packets.cast(), count as usize),
            index,
            writer,
        );
        // One call only: a second one crashes ROCm 5, and on ROCm 6 can overtake the first.
        writer.flush(|packets| {
            write(packets.as_ptr().cast(), packets.len() as u64);
            packets.len()
        });
    }
}
