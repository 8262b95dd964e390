//! Testing an interceptor.
//!
//! A [`Rig`] takes plain [packets] through the chain that a real run uses, to a model of a GPU.
//! It needs no ROCm, and runs everything on the calling thread:
//!
//! ```
//! use aqltap::testing::{Rig, packets};
//! use aqltap::{Interceptor, Submission};
//!
//! struct NoDebugKernels;
//!
//! impl Interceptor for NoDebugKernels {
//!     fn on_packet(&self, packet: &mut Submission) {
//!         if packet.kernel().is_some_and(|kernel| kernel.name().contains("debug")) {
//!             packet.skip();
//!         }
//!     }
//! }
//!
//! let rig = Rig::new(NoDebugKernels);
//! let (gemm, dump) = (rig.load_kernel("gemm"), rig.load_kernel("debug_dump"));
//! let mut queue = rig.queue();
//! queue.submit(packets::dispatch(gemm));
//! queue.submit(packets::dispatch(dump).signal(7));
//!
//! let ran = queue.run();
//! assert_eq!(ran[0].kernel().unwrap().name(), "gemm");
//! assert!(ran[1].is_skipped());
//! assert_eq!(queue.completions_of(7), 1);
//! ```
//!
//! With the `end-to-end` feature, `EndToEnd` runs the built tool in a real program on the software
//! GPU.

mod device;
#[cfg(feature = "end-to-end")]
mod end_to_end;
mod kernels;
pub mod packets;
#[cfg(all(test, not(loom), feature = "built-in"))]
mod properties;
mod queue;
#[cfg(all(test, not(loom)))]
mod stop_tests;
#[cfg(all(test, not(loom)))]
mod tests;

use std::collections::HashMap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

/// The types of [`Outcome::gpu_logs`].
#[cfg(feature = "end-to-end")]
pub use aqltap_softgpu::log as gpu_log;
#[cfg(feature = "end-to-end")]
pub use end_to_end::{EndToEnd, Outcome};
pub use kernels::FakeKernel;
pub use queue::{FakeQueue, Sent};

use crate::hsa::{CodeObject, Kernel, Queue};
use crate::intercept::{Interceptor, Stack};
use crate::options::BackEnd;
use crate::os::Unpoison;
use device::FakeDevice;

/// Stands in for the runtime, the program and the GPU.
///
/// A panic in an interceptor fails the test, unless [`Self::allowing_panics`] was called.
/// What belongs to a real runtime is not called: `on_load`, `on_unload`, and the methods that need
/// a [`Setup`](crate::Setup). Buffers and code are always known, and packets have no stacks.
#[derive(Debug)]
pub struct Rig {
    stack: Stack,
    panics_allowed: bool,
    /// The id of the rig's next queue. Relaxed accesses are enough, because the counter only has to
    /// give each queue a different id.
    next_queue: AtomicU32,
    device: Arc<FakeDevice>,
    /// How many of the program's packets have yet to complete each signal, by signal and queue.
    unfinished: Mutex<HashMap<(u64, u32), u64>>,
}

impl Rig {
    /// A rig with one interceptor.
    pub fn new<State: Default + Send + 'static>(interceptor: impl Interceptor<State>) -> Self {
        Self::stacked(Stack::new().with(interceptor))
    }

    /// A rig with a stack of interceptors.
    pub fn stacked(stack: Stack) -> Self {
        stack.mute();
        Self {
            stack,
            panics_allowed: false,
            next_queue: AtomicU32::new(1),
            device: Arc::default(),
            unfinished: Mutex::default(),
        }
    }

    /// Lets a panic switch its interceptor off and no more, as in a real run.
    #[must_use]
    pub fn allowing_panics(mut self) -> Self {
        self.panics_allowed = true;
        self
    }

    /// What the user would have been told of each interceptor that is switched off.
    pub fn panics(&self) -> Vec<&str> {
        self.stack.failures().collect()
    }

    /// The first interceptor of this type.
    ///
    /// # Panics
    /// If there is none.
    #[track_caller]
    pub fn interceptor<I: 'static>(&self) -> &'static I {
        self.stack
            .find()
            .expect("the rig has an interceptor of that type")
    }

    /// Loads a code object that holds one kernel. A mangled name converts to a [`FakeKernel`].
    #[track_caller]
    pub fn load_kernel(&self, kernel: impl Into<FakeKernel>) -> &'static Kernel {
        self.load_code([kernel]).kernels()[0]
    }

    /// Loads a code object that holds these kernels.
    #[track_caller]
    pub fn load_code(
        &self,
        kernels: impl IntoIterator<Item = impl Into<FakeKernel>>,
    ) -> CodeObject {
        let code = kernels::load(kernels.into_iter().map(Into::into));
        self.stack
            .each(|interceptor| interceptor.on_code_loaded(&code));
        self.check();
        code
    }

    /// Unloads a code object.
    #[track_caller]
    pub fn unload_code(&self, code: CodeObject) {
        self.stack
            .each(|interceptor| interceptor.on_code_unloaded(&code));
        kernels::LOADED.remove(&code);
        self.check();
    }

    /// Has [`Gpu::load`](crate::Gpu::load) find these kernels in `file`. It refuses any other file.
    pub fn offer_code(
        &self,
        file: &[u8],
        kernels: impl IntoIterator<Item = impl Into<FakeKernel>>,
    ) {
        let kernels = kernels.into_iter().map(Into::into).collect();
        (self.device.files.lock().unpoison()).insert(file.into(), kernels);
    }

    /// Makes a buffer of the program's, for data or for a dispatch's arguments, and gives its address.
    pub fn allocate(&self, contents: &[u8]) -> u64 {
        self.device.add(contents, true)
    }

    /// Reads memory of the program's or of a tool's.
    ///
    /// # Panics
    /// If no one buffer holds the bytes.
    #[track_caller]
    pub fn read(&self, address: u64, bytes: usize) -> Vec<u8> {
        let mut copy = Vec::new();
        let read = self.device.with(address, bytes, |part| copy = part.into());
        read.expect("the rig has that memory");
        copy
    }

    /// Writes memory of the program's or of a tool's, as in [`FakeQueue::step_with`].
    ///
    /// # Panics
    /// If no one buffer holds the bytes.
    #[track_caller]
    pub fn write(&self, address: u64, contents: &[u8]) {
        let write = |part: &mut [u8]| part.copy_from_slice(contents);
        (self.device.with(address, contents.len(), write)).expect("the rig has that memory");
    }

    /// Creates a queue on GPU 0, with the default back end.
    #[track_caller]
    pub fn queue(&self) -> FakeQueue<'_> {
        self.queue_on(0, BackEnd::OwnRing)
    }

    /// Creates a queue of 1,024 packets on the GPU with this index, which is a `gfx90a`.
    #[track_caller]
    pub fn queue_on(&self, gpu: u32, back_end: BackEnd) -> FakeQueue<'_> {
        let queue = Queue::fake(self.next_queue.fetch_add(1, Relaxed), gpu, back_end);
        _ = queue.gpu().0.device.set(self.device.clone());
        let queue = FakeQueue::new(self, queue);
        self.check();
        queue
    }

    /// Opens each [gate with a deadline](crate::Gate::with_deadline) that a packet has been put
    /// behind, as if its time had passed.
    pub fn pass_deadlines(&self) {
        self.stack.pass_deadlines();
    }

    /// Tells the interceptors that the process is exiting.
    #[track_caller]
    pub fn exit(&self) {
        self.stack.each(|interceptor| interceptor.on_exit());
        self.check();
    }

    /// Fails the test if an interceptor has panicked, unless panics are allowed.
    #[track_caller]
    fn check(&self) {
        if let Some(failure) = self.stack.failures().find(|_| !self.panics_allowed) {
            panic!("{failure}");
        }
    }
}
