//! Memory that a GPU can reach, and what happens to it.

use std::sync::Arc;

/// How the program got a [`Buffer`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum BufferKind {
    /// A later release knows it.
    #[default]
    Unknown,
    /// From one of a GPU's pools or regions.
    Device,
    /// From one of a CPU's pools or regions.
    Host,
    /// The program's own memory, which it has pinned.
    Locked,
    /// The program's own memory, which it has given to `hsa_memory_register`.
    Registered,
    /// Virtual memory as it is created. Its address is its handle, which no kernel can use.
    Handle,
    /// Virtual memory at an address that the program chose.
    Mapping,
    /// Another process's memory.
    Ipc,
    /// Another API's memory.
    Interop,
    /// Shared virtual memory, whose pages move between the host and the GPUs. HSA does not show
    /// when it is freed.
    Managed,
}

impl BufferKind {
    /// Every kind, in the order of their numbers in a trace.
    pub const ALL: &[Self] = &[
        Self::Unknown,
        Self::Device,
        Self::Host,
        Self::Locked,
        Self::Registered,
        Self::Handle,
        Self::Mapping,
        Self::Ipc,
        Self::Interop,
        Self::Managed,
    ];

    /// What to call memory of this kind, such as `device memory`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unknown => "memory",
            Self::Device => "device memory",
            Self::Host => "host memory",
            Self::Locked => "pinned host memory",
            Self::Registered => "registered host memory",
            Self::Handle => "virtual memory",
            Self::Mapping => "mapped virtual memory",
            Self::Ipc => "memory of another process",
            Self::Interop => "memory of another API",
            Self::Managed => "managed memory",
        }
    }
}

/// A piece of memory that a GPU can reach.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Buffer {
    /// Where a kernel finds its first byte.
    pub address: u64,
    /// The size that the program asked for.
    pub bytes: u64,
    /// How the program got it.
    pub kind: BufferKind,
    /// The [logical node](super::Agent::logical_node) of the GPU or CPU whose memory it is, if that
    /// is known.
    pub agent: Option<u32>,
    /// The id of the innermost range in which it was allocated, or 0.
    pub range: u64,
    /// The stack that allocated it, or 0.
    pub stack: u32,
    /// The thread that allocated it.
    pub thread: u32,
    /// When it was allocated.
    pub allocated_ns: u64,
    /// When it was freed, or 0 while it is live.
    pub freed_ns: u64,
    /// The stack that freed it, or 0.
    pub freed_stack: u32,
}

impl Buffer {
    /// The address after its last byte.
    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.bytes)
    }

    /// Whether `address` is that of one of its bytes.
    pub fn holds(&self, address: u64) -> bool {
        (self.address..self.end()).contains(&address)
    }
}

/// What happened to a [`Buffer`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryAction {
    /// The program got it.
    #[default]
    Allocated,
    /// The program gave it back.
    Freed,
    /// It went with no call of its own, as when the runtime shuts down.
    Dropped,
    /// The runtime had no room for it.
    Failed,
    /// A memory limit or a tool refused it.
    Refused,
}

impl MemoryAction {
    /// Every action, in the order of their numbers in a trace.
    pub(crate) const ALL: &[Self] = &[
        Self::Allocated,
        Self::Freed,
        Self::Dropped,
        Self::Failed,
        Self::Refused,
    ];

    /// Whether the program asked for memory and did not get it.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Refused)
    }
}

/// Who holds some memory: the place in the program that allocated it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Holder {
    /// The stack, or 0.
    pub stack: u32,
    /// The text of the innermost range, which is empty if there is none. It may be invalid UTF-8.
    pub range: Arc<[u8]>,
}

impl Holder {
    /// A range's text is cut at this many bytes.
    pub const MOST_TEXT: usize = 255;
}

/// An allocation, a free, or a failure to allocate.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryEvent {
    /// What happened.
    pub action: MemoryAction,
    /// The memory. After a failure, its address is 0 and `allocated_ns` is the failure's time.
    pub buffer: Buffer,
    /// The text of the buffer's range, which a size limit may have overwritten elsewhere.
    pub range_text: Arc<[u8]>,
    /// The thread that made the call.
    pub thread: u32,
    /// The correlation id of the traced API call that the thread was in, or 0.
    pub correlation: u64,
    /// How long the runtime's call took. It ended at [`Self::at_ns`].
    pub duration_ns: u64,
    /// What the buffer counts toward its agent's total: its size, rounded up to its pool's granule.
    /// It is 0 for memory that is counted elsewhere, such as a mapping or an import.
    pub counted: u64,
    /// The agent's total afterwards.
    pub held: u64,
    /// How many times that total has changed, this time included. A jump shows that events are
    /// missing.
    pub number: u64,
}

impl MemoryEvent {
    /// When it happened.
    pub fn at_ns(&self) -> u64 {
        self.buffer.allocated_ns.max(self.buffer.freed_ns)
    }

    /// Who allocated the buffer, or tried to.
    pub fn holder(&self) -> Holder {
        Holder {
            stack: self.buffer.stack,
            range: self.range_text.clone(),
        }
    }
}

/// Some buffers taken together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    /// What they [count](MemoryEvent::counted) in all.
    pub bytes: u64,
    /// How many they are.
    pub buffers: u64,
}

/// One line of an *inventory*, which lists the largest holders of an agent's memory. A process
/// writes one where earlier events may be missing from its trace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct InventoryLine {
    /// The agent's logical node.
    pub agent: u32,
    /// The [`MemoryEvent::number`] of the last change to the agent's total.
    pub number: u64,
    /// When that change was made.
    pub changed_ns: u64,
    /// The agent's total.
    pub held: u64,
    /// The most that the total has been.
    pub peak: u64,
    /// When it was first that much.
    pub peak_ns: u64,
    /// Whom this line is about.
    pub holder: Holder,
    /// What that holder has.
    pub now: Amount,
    /// What it had at the peak.
    pub at_peak: Amount,
}

/// What is known of one agent's memory, whichever records are missing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryTotals {
    /// The most bytes that the process held at once.
    pub peak: u64,
    /// How many allocations failed or were refused.
    pub failures: u64,
}

impl MemoryTotals {
    /// The names of the counters in which a trace stores the two numbers.
    pub(crate) const PEAK: &str = "the most memory that was held";
    pub(crate) const FAILURES: &str = "how many allocations failed";
}
