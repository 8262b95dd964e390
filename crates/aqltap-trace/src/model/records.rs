//! The records of a trace: dispatches, barriers, API calls, markers and copies.

use super::{Domain, Flags};

/// A kernel dispatch. Its start and end are 0 while it is in flight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dispatch {
    /// Unique in the process, and rising along a queue.
    pub id: u64,
    /// The queue's id.
    pub queue: u32,
    /// Rises along the queue, over packets of every kind.
    pub sequence: u64,
    /// The kernel's id.
    pub kernel: u32,
    /// The thread that submitted it.
    pub thread: u32,
    /// The stream of the call that launched it, or 0.
    pub stream: u32,
    /// The correlation id of the call that launched it, or 0.
    pub correlation: u64,
    /// The innermost range that enclosed the launch, or 0.
    pub range: u64,
    /// The id of the call stack that launched it, or 0.
    pub stack: u32,
    /// How it was timed, and what interceptors did to it.
    pub flags: Flags,
    /// The AQL header: kind, barrier bit and fence scopes.
    pub header: u16,
    /// The AQL setup field, whose low two bits count the dimensions.
    pub setup: u16,
    /// The size of a workgroup, in work-items.
    pub workgroup: [u16; 3],
    /// The size of the grid, in work-items and not in workgroups.
    pub grid: [u32; 3],
    /// Bytes of LDS for each workgroup, static and dynamic.
    pub lds: u32,
    /// Bytes of scratch for each work-item.
    pub scratch: u32,
    /// The program's completion signal, or 0.
    pub signal: u64,
    /// When it was submitted.
    pub submit_ns: u64,
    /// When it started, as the GPU reported. For a dispatch in flight this is 0, unless it was
    /// deferred and has since been sent on to the GPU; then it is the time of that.
    pub start_ns: u64,
    /// When it ended, as the GPU reported.
    pub end_ns: u64,
}

impl Dispatch {
    /// How long it ran, or 0 if it ends before it starts.
    pub fn duration_ns(&self) -> u64 {
        self.end_ns.saturating_sub(self.start_ns)
    }

    /// For a dispatch in flight, returns when it was sent to the GPU, or `None` if an interceptor
    /// is still keeping it on the host.
    pub fn sent_ns(&self) -> Option<u64> {
        (!self.flags.contains(Flags::DEFERRED) || self.start_ns != 0)
            .then(|| self.submit_ns.max(self.start_ns))
    }

    /// Whether its times cannot be trusted. Any that came from a shared signal could be another
    /// packet's.
    pub fn suspect(&self) -> bool {
        !self.has_times() && !self.untimed()
    }

    /// Whether it was left untimed on purpose, because timing it would have held other kernels
    /// back. That does not make it suspect.
    pub fn untimed(&self) -> bool {
        self.flags & Flags::WITHOUT_TIMES == Flags::SHARED && self.end_ns == 0
    }

    /// Whether a finished dispatch has times to use, being neither suspect nor untimed.
    pub fn has_times(&self) -> bool {
        !self.flags.intersects(Flags::WITHOUT_TIMES)
    }

    /// Makes a [`Barrier`] of `words` and of the fields that every kind of packet has.
    pub(crate) fn as_barrier(&self, words: [u64; 5]) -> Barrier {
        Barrier {
            queue: self.queue,
            sequence: self.sequence,
            kernel: self.kernel,
            thread: self.thread,
            stream: self.stream,
            correlation: self.correlation,
            range: self.range,
            stack: self.stack,
            flags: self.flags,
            header: self.header,
            setup: self.setup,
            words,
            signal: self.signal,
            submit_ns: self.submit_ns,
            start_ns: self.start_ns,
            end_ns: self.end_ns,
        }
    }
}

/// A barrier, or any other packet that is no dispatch. Its start and end are 0 unless it was timed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Barrier {
    /// The queue's id.
    pub queue: u32,
    /// Rises along the queue, over packets of every kind.
    pub sequence: u64,
    /// The kernel of the dropped dispatch that it stands for, or 0.
    pub kernel: u32,
    /// The thread that submitted it.
    pub thread: u32,
    /// The stream of the call that made it, or 0.
    pub stream: u32,
    /// The correlation id of the call that made it, or 0.
    pub correlation: u64,
    /// The innermost range that enclosed that call, or 0.
    pub range: u64,
    /// The id of the call stack that submitted it, or 0.
    pub stack: u32,
    /// How it was timed, and what interceptors did to it.
    pub flags: Flags,
    /// The AQL header: kind, barrier bit and fence scopes.
    pub header: u16,
    /// The 16 bits after the header. A vendor packet has its format in the low 8.
    pub setup: u16,
    /// Words 1 to 5 of the packet: five dependency signals, or, for [`BarrierKind::Value`], the
    /// signal, value, mask and condition.
    pub words: [u64; 5],
    /// The program's completion signal, or 0.
    pub signal: u64,
    /// When it was submitted.
    pub submit_ns: u64,
    /// When it started.
    pub start_ns: u64,
    /// When it ended.
    pub end_ns: u64,
}

/// What a [`Barrier`] waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BarrierKind {
    /// All of its dependencies to reach 0. Its header has kind 3.
    And,
    /// Any of its dependencies to reach 0. Its header has kind 5.
    Or,
    /// One signal to meet a condition. It is AMD's vendor packet of format 2.
    Value,
    /// Nothing that we know of.
    Other,
}

impl Barrier {
    /// Its kind, from its header.
    pub fn kind(&self) -> BarrierKind {
        const VENDOR_SPECIFIC: u8 = 0;
        const BARRIER_AND: u8 = 3;
        const BARRIER_OR: u8 = 5;
        const AMD_BARRIER_VALUE: u8 = 2;
        match (self.header as u8, self.setup as u8) {
            (BARRIER_AND, _) => BarrierKind::And,
            (BARRIER_OR, _) => BarrierKind::Or,
            (VENDOR_SPECIFIC, AMD_BARRIER_VALUE) => BarrierKind::Value,
            _ => BarrierKind::Other,
        }
    }

    /// Whether its times cannot be trusted.
    pub fn suspect(&self) -> bool {
        self.flags.intersects(Flags::SUSPECT)
    }

    /// Whether a finished barrier has times to use.
    pub fn has_times(&self) -> bool {
        !self.flags.intersects(Flags::WITHOUT_TIMES)
    }

    /// The signals that it waits on.
    pub fn dependencies(&self) -> impl Iterator<Item = u64> + '_ {
        let count = match self.kind() {
            BarrierKind::And | BarrierKind::Or => 5,
            BarrierKind::Value => 1,
            BarrierKind::Other => 0,
        };
        self.words[..count].iter().copied().filter(|&s| s != 0)
    }
}

/// A packet of either kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packet {
    /// A kernel dispatch.
    Dispatch(Dispatch),
    /// Anything else.
    Barrier(Barrier),
}

impl Packet {
    /// Its queue and sequence, which no other packet of the process has.
    pub fn place(&self) -> (u32, u64) {
        match self {
            Self::Dispatch(d) => (d.queue, d.sequence),
            Self::Barrier(b) => (b.queue, b.sequence),
        }
    }

    /// When it was submitted.
    pub fn submit_ns(&self) -> u64 {
        match self {
            Self::Dispatch(d) => d.submit_ns,
            Self::Barrier(b) => b.submit_ns,
        }
    }

    /// Its start and its end. If it has no times to use, both are its submission.
    #[inline]
    pub(crate) fn span(&self) -> (u64, u64) {
        match self {
            Self::Dispatch(d) if d.has_times() && d.end_ns != 0 => (d.start_ns, d.end_ns),
            Self::Barrier(b) if b.has_times() && b.end_ns != 0 => (b.start_ns, b.end_ns),
            _ => (self.submit_ns(), self.submit_ns()),
        }
    }

    /// The id of its call stack, or 0.
    pub fn stack(&self) -> u32 {
        match self {
            Self::Dispatch(d) => d.stack,
            Self::Barrier(b) => b.stack,
        }
    }

    /// The program's completion signal, or 0.
    pub fn signal(&self) -> u64 {
        match self {
            Self::Dispatch(d) => d.signal,
            Self::Barrier(b) => b.signal,
        }
    }
}

/// An API call that has returned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call<'a> {
    /// The function's family.
    pub domain: Domain,
    /// The function's id within the family.
    pub api: u32,
    /// The calling thread.
    pub thread: u32,
    /// The id that the packets and copies of this call carry.
    pub correlation: u64,
    /// The innermost range that enclosed it, or 0.
    pub range: u64,
    /// The id of its call stack, or 0. Only HIP calls that launch, copy, allocate or wait have one.
    pub stack: u32,
    /// When it was entered.
    pub start_ns: u64,
    /// When it returned.
    pub end_ns: u64,
    /// The bits that it returned.
    pub result: u64,
    /// Its arguments, in the caller's own layout; empty if they were not recorded.
    pub args: &'a [u8],
}

/// A number that a tool recorded with a packet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Annotation {
    /// The id of the packet's queue.
    pub queue: u32,
    /// The packet's sequence number in that queue.
    pub sequence: u64,
    /// The id of the dispatch, or 0 for any other packet.
    pub dispatch: u64,
    /// The id of the packet's kernel, or 0.
    pub kernel: u32,
    /// When the packet passed the tool.
    pub at_ns: u64,
    /// What the number stands for.
    pub key: String,
    /// The number.
    pub value: i64,
}

/// An instant that the program named.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mark<Text = Vec<u8>> {
    /// The thread that made it.
    pub thread: u32,
    /// The correlation id of the call that made it, or 0.
    pub correlation: u64,
    /// The innermost range that enclosed it, or 0.
    pub range: u64,
    /// When it was made.
    pub at_ns: u64,
    /// The mark's text. It may be invalid UTF-8.
    pub text: Text,
}

impl Mark<&[u8]> {
    pub(crate) fn owned(&self) -> Mark {
        Mark {
            thread: self.thread,
            correlation: self.correlation,
            range: self.range,
            at_ns: self.at_ns,
            text: self.text.to_vec(),
        }
    }
}

/// A span of time that the program named.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Range<Text = Vec<u8>> {
    /// Its id. Ids start at 1 and are unique in the process.
    pub id: u64,
    /// The range that enclosed it, or 0.
    pub parent: u64,
    /// The thread that opened it.
    pub thread: u32,
    /// The correlation id of the call that opened it, or 0.
    pub correlation: u64,
    /// It was started, not pushed: any thread may stop it, in any order.
    pub detached: bool,
    /// When it was opened.
    pub start_ns: u64,
    /// When it was closed, or 0 while it is open.
    pub end_ns: u64,
    /// The range's text. It may be invalid UTF-8.
    pub text: Text,
}

impl Range<&[u8]> {
    pub(crate) fn owned(&self) -> Range {
        Range {
            id: self.id,
            parent: self.parent,
            thread: self.thread,
            correlation: self.correlation,
            detached: self.detached,
            start_ns: self.start_ns,
            end_ns: self.end_ns,
            text: self.text.to_vec(),
        }
    }
}

/// Which way a copy goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Direction {
    /// The direction could not be determined.
    #[default]
    Unknown,
    /// Within the host's memory.
    HostToHost,
    /// To a GPU.
    HostToDevice,
    /// From a GPU.
    DeviceToHost,
    /// Within a GPU, or between two.
    DeviceToDevice,
}

impl Direction {
    /// Every direction, in the order of their numbers in a trace.
    pub const ALL: &[Self] = &[
        Self::Unknown,
        Self::HostToHost,
        Self::HostToDevice,
        Self::DeviceToHost,
        Self::DeviceToDevice,
    ];
}

/// An asynchronous memory copy. Its start and end are 0 while it is in flight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryCopy {
    /// Unique among the process's copies.
    pub id: u64,
    /// Which way it goes.
    pub direction: Direction,
    /// Its size.
    pub bytes: u64,
    /// The logical node of the agent that it reads from.
    pub source: u32,
    /// The logical node of the agent that it writes to.
    pub destination: u32,
    /// The stream of the call that made it, or 0.
    pub stream: u32,
    /// The thread that submitted it.
    pub thread: u32,
    /// The correlation id of the call that made it, or 0.
    pub correlation: u64,
    /// The innermost range that enclosed that call, or 0.
    pub range: u64,
    /// The id of the call stack that submitted it, or 0.
    pub stack: u32,
    /// The program's completion signal, or 0.
    pub signal: u64,
    /// The first five signals that it waits on; the rest of the array is 0.
    pub dependencies: [u64; 5],
    /// When it was submitted.
    pub submit_ns: u64,
    /// When it started.
    pub start_ns: u64,
    /// When it ended.
    pub end_ns: u64,
    /// Its times cannot be trusted.
    pub suspect: bool,
}

impl MemoryCopy {
    /// Its start and its end. If it has no times to use, both are its submission.
    pub(crate) fn span(&self) -> (u64, u64) {
        match self.suspect || self.end_ns == 0 {
            true => (self.submit_ns, self.submit_ns),
            false => (self.start_ns, self.end_ns),
        }
    }
}
