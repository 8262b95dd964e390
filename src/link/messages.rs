//! What a host and a guest say to each other.

#![allow(missing_docs, reason = "only the hidden entry point shows these types")]

use std::ffi::c_void;

use super::{GuestFn, Handle, Slice};

type Bytes<'a> = Slice<'a, u8>;

/// What a guest asks of its host. A GPU, a kernel, a queue, a gate and a submission are the host's.
#[repr(C, u32)]
pub enum Ask<'a> {
    /// Adds an interceptor of the guest's, with its name. Only while the guest is joining.
    AddInterceptor(Handle, Bytes<'a>),
    /// Has a callback of the guest's told of the tables of a mask of libraries. Answers whether it
    /// will be.
    OnTables(GuestFn, Handle, u32),
    /// The same for the calls of some functions.
    OnCalls(GuestFn, Handle, Calls),

    OpenTrace,
    Note(Bytes<'a>),
    Warn(Bytes<'a>),
    IsCapturing,
    SetCapturing(bool),
    /// Answers with the address of the value of a counter: of a logical node, or with `u32::MAX` of none.
    Counter(Bytes<'a>, u32),
    /// Answers with the flag.
    Label(Bytes<'a>),
    KeepStacks,
    /// These two reply with the text of the stack or the range that has this id.
    StackText(u32),
    RangeText(u64),

    /// Replies with the name and the UUID, with a NUL between them.
    DescribeGpu(Handle, &'a mut GpuFacts),
    /// Replies with the name.
    DescribeKernel(Handle, &'a mut KernelFacts),
    /// These two reply with a kernel's code as it is loaded and as a file, if that is known.
    KernelImage(Handle),
    KernelFile(Handle),

    /// Answers with a handle that is good until `DropQueue`, for one that is good during an event.
    KeepQueue(Handle, &'a mut QueueFacts),
    DropQueue(Handle),
    Priority(Handle),
    SetPriority(Handle, u32),
    /// Replies with the mask's bytes.
    ComputeUnits(Handle),
    SetComputeUnits(Handle, Slice<'a, u32>),

    /// Answers with the buffer's size or 0, and fills in its start.
    BufferAt(Handle, u64, &'a mut u64),
    /// Reads from an address into that many bytes of the guest's. The flag says that they are arguments.
    Read(Handle, u64, *mut u8, usize, bool),
    /// Answers with the address. The flag says that the contents are arguments.
    Allocate(Handle, Bytes<'a>, bool),
    Free(Handle, u64),
    /// Answers with the executable, and replies with the bytes of its kernels' handles.
    Load(Handle, Bytes<'a>),

    /// Answers with a gate that has this deadline, or with `u64::MAX` none.
    NewGate(u64),
    DropGate(Handle),
    /// Puts a packet with these flags in a submission.
    Put(Handle, Put, &'a [u8; 64], u32, Slice<'a, Wish<'a>>),
}

#[derive(Clone, Copy)]
#[repr(C, u32)]
pub enum Calls {
    All,
    Domain(u32),
    Function(u32),
}

#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
pub enum Put {
    Before,
    Instead,
    After,
}

/// What a guest wants done for a packet. Each stands for a `Request`.
#[repr(C, u32)]
pub enum Wish<'a> {
    Time(u64),
    Wait(Handle),
    Defer(Handle),
    /// A job of the guest's, and whether it comes after the packet.
    Stop(Handle, bool),
    /// The address of memory that the guest has allocated.
    Keep(u64),
    SignalLast(u64),
    Annotate(Bytes<'a>, i64),
}

/// What a host tells a guest. The first handle is the guest's own: unless stated, of an interceptor.
#[repr(C, u32)]
pub enum Event<'a> {
    /// For an interceptor's state of a queue, with a submission. Answers with the flags to add.
    Packet(Handle, Handle, &'a PacketFacts<'a>),
    /// Answers with the bits of the `Setup`.
    Load(Handle),
    Unload(Handle),
    Exit(Handle),
    /// Answers with the interceptor's state for the queue.
    QueueCreated(Handle, QueueName),
    /// For such a state.
    QueueDestroyed(Handle, QueueName),
    QueueError(Handle, QueueName, u32),
    Completion(Handle, &'a CompletionFacts),
    CompletionsMissed(Handle, u64),
    /// With a GPU. Replies with a replacement, if there is one.
    CodeLoading(Handle, Handle, Bytes<'a>, &'a mut LoadVerdict),
    /// With an executable and its kernels. The flag says that they have been loaded, and not unloaded.
    Code(Handle, u64, Slice<'a, Handle>, bool),
    /// With a GPU, and whether each unit is allowed. Replies with a byte for each.
    ComputeUnits(Handle, Handle, Slice<'a, bool>),
    /// With a GPU, a size, and whether it has been refused, which is also the answer.
    Allocation(Handle, Moment, Handle, u64, bool),
    /// With a GPU, and the caps on its total and free memory.
    MemoryQuery(Handle, Handle, &'a mut [u64; 2]),
    /// For a job: runs it with this GPU, or with 0 drops it.
    Stop(Handle, Handle),
    /// For a callback: the library, its version, its instance and its tables.
    Tables(Handle, u32, u64, u64, Slice<'a, *mut c_void>),
    /// For a callback: the function, thread, correlation id, arguments, and result or null.
    Call(Handle, u32, u32, u64, *const u8, *const u8),
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Moment {
    Allocating,
    Allocated,
    Freed,
}

/// A queue, with a handle that is good during the event.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct QueueName {
    pub id: u32,
    pub handle: Handle,
}

#[repr(C)]
pub struct LoadVerdict {
    pub fallback: bool,
    pub failed: bool,
}

#[derive(Default)]
#[repr(C)]
pub struct GpuFacts {
    pub handle: u64,
    pub index: u32,
    pub logical_node: u32,
    pub pci: [u32; 2],
    pub compute_units: u32,
    /// `u32::MAX` if it is not known.
    pub asic_revision: u32,
}

#[derive(Default)]
#[repr(C)]
pub struct KernelFacts {
    pub id: u32,
    pub address: u64,
    /// Static LDS and scratch, arguments, the three kinds of registers, and the wave.
    pub sizes: [u32; 7],
    pub is_loaded: bool,
}

#[derive(Default)]
#[repr(C)]
pub struct QueueFacts {
    pub handle: u64,
    pub gpu: Handle,
    pub size: u32,
    pub is_own_ring: bool,
}

#[repr(C)]
pub struct PacketFacts<'a> {
    pub packet: &'a [u8; 64],
    pub kernel: Handle,
    pub index: u64,
    pub correlation: u64,
    pub range: u64,
    /// 0 if it has just been submitted.
    pub submit_ns: u64,
    pub flags: u32,
    pub thread: u32,
    pub stream: u32,
    pub stack: u32,
    pub is_captured: bool,
}

#[repr(C)]
pub struct CompletionFacts {
    pub tag: u64,
    pub queue: QueueName,
    pub kernel: Handle,
    pub submit_ns: u64,
    /// Both 0 if it has no times.
    pub times: [u64; 2],
    pub clock_offset_ns: i64,
    pub may_still_run: bool,
}
