//! What there is to know of a packet beyond its 64 bytes.

use std::io;

use aqltap_trace::model::Hip;

use super::Submission;
use crate::hsa::Kernel;
use crate::os::invalid;
use crate::stacks::CallStack;
use crate::trace::range_text;

/// Context.
impl<State> Submission<'_, State> {
    /// A copy of the dispatch's arguments, hidden ones included, as they are now.
    /// [`Kernel::parameters`] says what lies where.
    ///
    /// It takes a system call, and a copy by the GPU if the host cannot read them.
    ///
    /// # Errors
    /// If the packet is no dispatch, or its arguments are not in readable memory.
    pub fn arguments(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.dispatched()?.kernarg_bytes() as usize];
        let gpu = self.queue().gpu();
        (gpu.device()).read_arguments(gpu, self.packet().arguments(), &mut bytes)?;
        Ok(bytes)
    }

    /// The call stack that launched it. It needs [`Setup::record_stacks`](crate::Setup::record_stacks).
    pub fn stack(&self) -> Option<CallStack> {
        CallStack::with_id(self.work.origin.stack)
    }

    /// The trace's number for the HIP stream that launched it, where 0 is the default stream. It is
    /// known under `aqltap run` with `--kernel-trace`, `--hip-trace` or `--stacks`.
    pub fn stream(&self) -> Option<u32> {
        Hip::Followed.stream(self.correlation(), self.work.origin.stream)
    }

    /// The first 255 bytes of the innermost roctx range around its launch. That is known under
    /// `aqltap run --marker-trace`, unless the packet had to wait or another thread passes it on.
    pub fn range(&self) -> Option<String> {
        let text = range_text::of(self.range_id())?;
        Some(String::from_utf8_lossy(&text).into_owned())
    }

    /// The trace's id for that range, or 0.
    pub(crate) fn range_id(&self) -> u64 {
        self.work.origin.range
    }

    pub(super) fn dispatched(&self) -> io::Result<&'static Kernel> {
        (self.kernel()).ok_or_else(|| invalid("the packet is no dispatch"))
    }
}
