//! The runtime's back end: a handler on ROCr's own intercept queue.

use std::ffi::c_void;
use std::sync::Mutex;
use std::{ptr, slice};

use hsa_sys::{hsa_amd_queue_intercept_packet_writer, hsa_queue_t};

use super::SubmitCallback;
use super::pipeline::GuardedPipeline;
use crate::aql::Packet;
use crate::hsa::Runtime;
use crate::hsa::tables::{check, next};
use crate::intercept::Writer;
use crate::os::Unpoison;

/// Our handler on one intercept queue. The runtime has no way to remove a handler, so this must
/// outlive the queue.
pub(super) struct Handler {
    runtime: &'static Runtime,
    /// The pipeline is `None` before the proxy is ready and after it is closed. Packets then pass
    /// straight through.
    connection: Mutex<(Option<Box<GuardedPipeline>>, Writer)>,
}

impl Handler {
    /// # Safety
    /// `queue` is an intercept queue that nobody is submitting to yet.
    pub(super) unsafe fn register(
        runtime: &'static Runtime,
        queue: *mut hsa_queue_t,
    ) -> Result<Box<Self>, String> {
        let connection = Mutex::default();
        let handler = Box::new(Self {
            runtime,
            connection,
        });
        let data = ptr::from_ref(&*handler).cast_mut().cast();
        // SAFETY: the caller vouches for the queue, and `handle` expects a `Handler` as its data.
        check(unsafe { next!(amd.hsa_amd_queue_intercept_register_fn(queue, Some(handle), data)) })
            .map_err(|status| format!("the runtime refused a handler (status {:#x})", status.0))?;
        Ok(handler)
    }

    /// Runs `work` on the pipeline, unless another thread is using that.
    pub(super) fn if_unused(&self, work: impl FnOnce(&mut GuardedPipeline)) {
        if let Ok((Some(pipeline), _)) = self.connection.try_lock().as_deref_mut() {
            work(pipeline);
        }
    }

    /// Puts `pipeline` in place of the one that handles the queue's packets, and returns that.
    pub(super) fn connect(
        &self,
        pipeline: Option<Box<GuardedPipeline>>,
    ) -> Option<Box<GuardedPipeline>> {
        std::mem::replace(&mut self.connection.lock().unpoison().0, pipeline)
    }
}

/// The runtime calls this with `count` packets, the first of which has `index` in the program's queue.
unsafe extern "C-unwind" fn handle(
    packets: *const c_void,
    count: u64,
    index: u64,
    data: *mut c_void,
    write: hsa_amd_queue_intercept_packet_writer,
) {
    let Some(write) = write else { return };
    // SAFETY: `data` is the handler that `register` gave, which outlives the queue. The runtime's
    // packets stay in place during this call, and its writer may be used during this call.
    unsafe {
        let handler = &*data.cast::<Handler>();
        let is_ours = !handler.runtime.is_inherited();
        let mut connection = is_ours.then(|| handler.connection.lock().unpoison());
        let Some((Some(pipeline), writer)) = connection.as_deref_mut() else {
            return write(packets, count);
        };
        let packets = slice::from_raw_parts(packets.cast::<Packet>(), count as usize);
        for (packet, index) in packets.iter().zip(index..) {
            pipeline.submit(packet, index, writer);
        }
        // All packets go to the runtime's writer in one call. A second call crashes ROCm 5, and on
        // ROCm 6 its packets can overtake those of the first.
        writer.flush(|packets| {
            write(packets.as_ptr().cast(), packets.len() as u64);
            packets.len()
        });
    }
}
