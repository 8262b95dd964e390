//! What the runtime reported when a GPU faulted, and the arguments of kernels that faulted or stalled.

use super::{Buffer, Definitions, Dispatch};

/// An error that the runtime reported of a GPU or of a queue.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// When the runtime reported it.
    pub at_ns: u64,
    /// What sort of error it is.
    pub kind: FaultKind,
    /// The runtime's number for its reason. [`FaultKind`] says what sort of number that is.
    pub code: u32,
    /// The GPU's [`logical_node`](super::Agent::logical_node).
    pub agent: u32,
    /// The id of the queue, or 0 if the runtime named none or the queue is not traced.
    pub queue: u32,
    /// The address of a memory fault. The driver gives the start of its page.
    pub address: u64,
    /// The buffer that the address lies in or beside.
    pub pointee: Option<Pointee>,
    /// How many recorded dispatches could have been running on that queue or, with no queue, on that
    /// GPU. It is `None` if the process could not find that out in time.
    pub running_count: Option<u32>,
    /// The first of those dispatches.
    pub running: Vec<Dispatch>,
}

/// What sort of error a [`Fault`] is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// One that a later release of aqltap has recorded.
    #[default]
    Unknown,
    /// An access to memory failed. The code is a mask of `hsa_amd_memory_fault_reason_t`.
    Memory,
    /// A queue was stopped. The code is an `hsa_status_t`.
    Queue,
    /// The GPU was reset. The code is an `hsa_amd_hw_exception_reset_cause_t`.
    Reset,
}

impl FaultKind {
    /// Every kind, in the order of their numbers in a trace.
    pub(crate) const ALL: &[Self] = &[Self::Unknown, Self::Memory, Self::Queue, Self::Reset];
}

/// The arguments of a dispatch that was running at a fault, or that had stalled.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Arguments {
    /// The dispatch's queue.
    pub queue: u32,
    /// The dispatch's id.
    pub dispatch: u64,
    /// When they were read.
    pub at_ns: u64,
    /// One for each parameter in the kernel's source. If the kernel has no metadata, one value
    /// stands for the whole block.
    pub values: Vec<Argument>,
}

/// One argument of a dispatch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Argument {
    /// The parameter's name, or empty if the metadata gives none.
    pub name: String,
    /// The parameter's type, or empty if the metadata gives none.
    pub type_name: String,
    /// The metadata says that it is a pointer to global memory.
    pub is_pointer: bool,
    /// Its value. It is empty if the host could not read it.
    pub bytes: Vec<u8>,
    /// The buffer of a pointer, or those that the aligned words of another value lie in.
    pub pointees: Vec<Pointee>,
}

/// An address, and the buffer that it lay in or beside. It needs no record of the buffer's
/// allocation, which a size limit may have overwritten.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pointee {
    /// The address.
    pub address: u64,
    /// The buffer, which may have been freed.
    pub buffer: Buffer,
    /// The text of the buffer's range, which is empty if it has none. It may be invalid UTF-8.
    pub range: Vec<u8>,
}

impl Definitions {
    /// The arguments of a dispatch, if they were stored.
    pub fn arguments_of(&self, dispatch: &Dispatch) -> Option<&Arguments> {
        self.arguments.get(&dispatch.queue)?.get(&dispatch.id)
    }
}
