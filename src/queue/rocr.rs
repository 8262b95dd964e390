//! The runtime's back end: a handler on ROCr's own intercept queue.

use std::ffi::c_void;
use std::sync::Mutex;
use std::{ptr, slice};

use hsa_sys::{hsa_amd_queue_intercept_packet_writer, hsa_queue_t};

use super::SubmitCallback;
use super::pipeline::GuardedPipeline;
use crate::aql::Packet;
use crate::hsa::Runtime;
use crate::hsa::tables::{check, next, saved};
use crate::intercept::Writer;
use crate::intercept::early::Outlet;
use crate::os::Unpoison;
use crate::trace::warning_once;

/// Our handler on one intercept queue. The runtime has no way to remove a handler, so this must
/// outlive the queue.
pub(super) struct Handler {
    runtime: &'static Runtime,
    /// Whether a second call of the runtime's writer would crash it.
    takes_one_write: bool,
    /// The pipeline is `None` before the proxy is ready and after it is closed. Packets then pass
    /// straight through. The flag says whether the pipeline needs an [`Outlet`].
    connection: Mutex<(Option<Box<GuardedPipeline>>, Writer, bool)>,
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
            takes_one_write: saved().is_rocm_5(),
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
        if let Ok((Some(pipeline), ..)) = self.connection.try_lock().as_deref_mut() {
            work(pipeline);
        }
    }

    /// Puts `pipeline` in place of the one that handles the queue's packets, and returns that.
    pub(super) fn connect(
        &self,
        pipeline: Option<Box<GuardedPipeline>>,
    ) -> Option<Box<GuardedPipeline>> {
        let (connected, _, may_wait) = &mut *self.connection.lock().unpoison();
        *may_wait = pipeline.as_ref().is_some_and(|it| it.may_wait());
        std::mem::replace(connected, pipeline)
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
        let Some((Some(pipeline), writer, may_wait)) = connection.as_deref_mut() else {
            return write(packets, count);
        };
        let packets = slice::from_raw_parts(packets.cast::<Packet>(), count as usize);
        if *may_wait {
            let outlet = RuntimeOutlet {
                writer,
                write,
                takes_one_write: handler.takes_one_write,
                has_sent: false,
            };
            return outlet.serve(pipeline, packets, index);
        }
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

/// The runtime's writer, during one call of our handler.
struct RuntimeOutlet<'a> {
    writer: &'a mut Writer,
    write: unsafe extern "C-unwind" fn(*const c_void, u64),
    takes_one_write: bool,
    has_sent: bool,
}

impl RuntimeOutlet<'_> {
    /// Passes packets on for a tool that may wait for them. Unless it does, they go in one write.
    #[inline(never)]
    fn serve(mut self, pipeline: &mut GuardedPipeline, packets: &[Packet], first: u64) {
        for (packet, index) in packets.iter().zip(first..) {
            pipeline.submit_to(packet, index, &mut self);
        }
        self.send();
    }
}

impl Outlet for RuntimeOutlet<'_> {
    #[inline(always)]
    fn writer(&mut self) -> &mut Writer {
        self.writer
    }

    #[inline(always)]
    fn send(&mut self) -> bool {
        self.writer.flush(|packets| {
            if std::mem::replace(&mut self.has_sent, true) && self.takes_one_write {
                warning_once!(
                    "a tool wrote packets after it had waited for others, which would crash ROCm 5's intercept \
                     queue, so they wait for the program's next packet; unset ROCP_PROXY_QUEUE to use aqltap's own ring"
                );
                return 0;
            }
            // SAFETY: the outlet exists only during the handler's call, in which the writer may be used.
            unsafe { (self.write)(packets.as_ptr().cast(), packets.len() as u64) };
            packets.len()
        });
        false
    }

    fn has_sent(&self) -> bool {
        self.has_sent
    }
}
