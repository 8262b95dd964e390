//! The `Interceptor` trait with the types that its methods take, and the chain that takes each
//! packet through a tool's interceptors.

mod arguments;
mod barrier;
pub(crate) mod chain;
mod code_load;
mod completion;
mod compute_units;
mod context;
pub(crate) mod early;
pub(crate) mod gate;
mod launch;
mod memory;
mod setup;
pub(crate) mod stack;
pub(crate) mod stop;
mod submission;
mod tracer;
pub(crate) mod work;
mod writer;

pub use barrier::Barrier;
pub use code_load::CodeLoad;
pub use completion::Completion;
pub use compute_units::ComputeUnits;
pub use gate::Gate;
pub use launch::{Launch, Place};
pub use memory::{Allocation, MemoryQuery};
pub use setup::Setup;
pub use stack::Stack;
pub use stop::Stopped;
pub(crate) use submission::Side;
pub use submission::{CannotDefer, Submission};
pub use tracer::Tracer;
pub(crate) use writer::Writer;

use crate::hsa::{CodeObject, Queue};

/// Sees every packet on its way to the GPU. Each method does nothing by default, and a packet
/// goes on unless [`Submission`] is told otherwise.
///
/// `State` is kept for each queue, starting from its `Default`. One value of the implementing type
/// serves all queues and threads. If a method panics, the interceptor is switched off, its gates
/// open, and the packet in hand goes on as it came.
///
/// Queues on different threads share the value, so what it counts must be atomic or locked:
///
/// ```compile_fail,E0277
/// struct Counter(std::cell::Cell<u64>);
/// impl aqltap::Interceptor for Counter {}
/// ```
#[allow(unused_variables)]
pub trait Interceptor<State = ()>: Send + Sync + 'static {
    /// The runtime is starting. This runs again if the program shuts it down and restarts it, and
    /// in a forked child that starts it, whose interceptor is a copy of its parent's.
    fn on_load(&self, setup: &mut Setup) {}

    /// A packet was submitted. Calls for one queue come in order and never overlap.
    ///
    /// This runs in the program's doorbell, though not always on the submitting thread: be
    /// quick, and never wait for the GPU. To hold packets back, use a [`Gate`].
    fn on_packet(&self, packet: &mut Submission<'_, State>) {}

    /// A packet that this interceptor asked to have timed is done. This runs on a thread of its
    /// own, which no packet waits for.
    fn on_completion(&self, completion: &Completion) {}

    /// That many completions will never come, because [`Self::on_completion`] was 65,536 behind. This
    /// runs on the same thread.
    fn on_completions_missed(&self, count: u64) {}

    /// A queue was created. No packet has been submitted to it yet.
    fn on_queue_created(&self, queue: &Queue, state: &mut State) {}

    /// A queue was destroyed, or the runtime shut down. A queue still alive at exit gets no call.
    fn on_queue_destroyed(&self, queue: &Queue, state: &mut State) {}

    /// The runtime has stopped a queue for good, as for a malformed packet. `status` is an
    /// `hsa_status_t`. This runs on a thread of the runtime's, before the program's own handler, which
    /// usually aborts.
    fn on_queue_error(&self, queue: &Queue, status: u32) {}

    /// A code object is about to be loaded, and can still be replaced. This is called only if an
    /// interceptor has asked with [`Setup::intercept_code`] or [`Setup::keep_code`]. It runs on the
    /// loading thread, once for each GPU.
    fn on_code_loading(&self, code: &mut CodeLoad<'_>) {}

    /// An executable, of one or more code objects, was loaded. None of its kernels has been
    /// dispatched yet.
    fn on_code_loaded(&self, code: &CodeObject) {}

    /// Code is about to be unloaded.
    fn on_code_unloaded(&self, code: &CodeObject) {}

    /// A queue is being created, and can be kept from some compute units. Masks that the
    /// program sets later are narrowed to the rest. It needs [`Setup::intercept_compute_units`].
    fn on_compute_units(&self, units: &mut ComputeUnits) {}

    /// The program wants device memory, and can still be refused. Unless this call refuses,
    /// [`Self::on_freed`] follows exactly once, at the latest when the runtime shuts down.
    ///
    /// This and the next three need [`Setup::intercept_memory`], and run on the program's
    /// threads. Host memory, imported memory and the runtime's own are not shown.
    fn on_allocating(&self, allocation: &mut Allocation) {}

    /// The allocation was made.
    fn on_allocated(&self, allocation: &Allocation) {}

    /// The memory is free again, or the allocation failed after all.
    fn on_freed(&self, allocation: &Allocation) {}

    /// The program asks how much memory a GPU has, or has left.
    fn on_memory_query(&self, query: &mut MemoryQuery) {}

    /// The runtime is shutting down, and its queues and code are gone. End your threads here: one
    /// that is left keeps alive a program which ends with its last thread.
    fn on_unload(&self) {}

    /// The process is exiting normally. Stops have run, and completions of what has finished have been
    /// delivered.
    fn on_exit(&self) {}
}
