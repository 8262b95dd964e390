//! Memory events as rocprofv3 has them: the calls that allocate and free the runtime's own memory.

use aqltap_trace::model::{BufferKind, MemoryAction, MemoryEvent};

use super::records::ProcessAgent;

/// rocprofv3's operations. Its JSON gives each by its place here.
pub const OPERATIONS: [&str; 5] = [
    "MEMORY_ALLOCATION_NONE",
    "MEMORY_ALLOCATION_ALLOCATE",
    "MEMORY_ALLOCATION_VMEM_ALLOCATE",
    "MEMORY_ALLOCATION_FREE",
    "MEMORY_ALLOCATION_VMEM_FREE",
];

pub struct ExportedAllocation<'a> {
    pub is_free: bool,
    pub is_virtual: bool,
    /// Whose memory it is. rocprofv3 gives that only for an allocation.
    pub device: Option<&'a ProcessAgent>,
    /// The size that was asked for, or 0 for a free.
    pub bytes: u64,
    /// The address, or the handle of virtual memory. It is 0 if the allocation failed.
    pub address: u64,
    pub thread: u32,
    pub correlation: u64,
    pub start_ns: u64,
    pub end_ns: u64,
}

impl<'a> ExportedAllocation<'a> {
    /// The row of an event on `device`, if rocprofv3 has one for it.
    pub fn of(event: &MemoryEvent, device: &'a ProcessAgent) -> Option<Self> {
        let is_virtual = match event.buffer.kind {
            BufferKind::Device | BufferKind::Host => false,
            BufferKind::Handle => true,
            _ => return None,
        };
        let is_free = event.action == MemoryAction::Freed;
        (event.action != MemoryAction::Dropped).then(|| Self {
            is_free,
            is_virtual,
            device: (!is_free).then_some(device),
            bytes: if is_free { 0 } else { event.buffer.bytes },
            address: event.buffer.address,
            thread: event.thread,
            correlation: event.correlation,
            start_ns: event.at_ns().saturating_sub(event.duration_ns),
            end_ns: event.at_ns(),
        })
    }

    /// Its place in [`OPERATIONS`].
    pub fn operation(&self) -> usize {
        1 + usize::from(self.is_virtual) + 2 * usize::from(self.is_free)
    }

    pub fn name(&self) -> &'static str {
        OPERATIONS[self.operation()]
    }

    pub fn address_text(&self) -> String {
        format!("{:#018x}", self.address)
    }
}
