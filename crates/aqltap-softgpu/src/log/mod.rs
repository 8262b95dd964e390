//! The software GPU's own account of what it ran: the ground truth for tests.
//!
//! With `AQLTAP_SOFTGPU_LOG=DIR`, each process that creates a queue appends lines of text to a
//! file of its own in `DIR`. A packet is written before its signal fires, so the file is complete
//! up to the last finished packet however the process ends.

mod read;
pub(crate) mod write;

pub use read::read_dir;

/// The extension of a log file.
pub(crate) const EXTENSION: &str = "softgpu";

/// All that one process ran.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Process {
    /// The process id. A process that runs `exec` and uses the GPU again appears twice.
    pub pid: u32,
    /// Its queues in order of creation, so that `queues[id].id == id`.
    pub queues: Vec<Queue>,
    /// Its finished packets, ordered by queue and then by index.
    pub packets: Vec<Packet>,
    /// What its copy engines did, in order. Empty unless `AQLTAP_SOFTGPU_SDMA` is 1.
    pub transfers: Vec<Transfer>,
}

impl Process {
    /// The packets of every queue but the runtime's own.
    pub fn application_packets(&self) -> impl Iterator<Item = &Packet> {
        let internal = |id: u32| self.queues.get(id as usize).is_some_and(|q| q.internal);
        self.packets.iter().filter(move |p| !internal(p.queue))
    }

    /// The kernel dispatches of every queue but the runtime's own.
    pub fn application_dispatches(&self) -> impl Iterator<Item = &Packet> {
        self.application_packets()
            .filter(|p| p.kind == Kind::Dispatch)
    }
}

/// A hardware queue.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Queue {
    /// Its place in the order of creation, from 0. Never reused.
    pub id: u32,
    /// The physical GPU, from 0, whatever `ROCR_VISIBLE_DEVICES` says. Its node is one higher.
    pub gpu: u32,
    /// The number of packets that its ring holds.
    pub slots: u32,
    /// The last priority, on the driver's scale of 0 to 15: low is 0 to 5, normal 7, high 9 to 15.
    pub priority: u32,
    /// Every priority that it had, from creation on.
    pub priorities: Vec<Change<u32>>,
    /// The last CU mask, 32 compute units to a word. Empty if none was ever set.
    pub cu_mask: Vec<u32>,
    /// Every CU mask that was set.
    pub cu_masks: Vec<Change<Vec<u32>>>,
    /// Whether it is the runtime's own, as far as can be told: it ran the runtime's copy kernels
    /// or command buffers, and no kernel from a code object.
    pub internal: bool,
    /// Whether it was given the hardware that cooperative launches need.
    pub cooperative: bool,
    /// Whether it was destroyed before the process ended.
    pub destroyed: bool,
    /// How often it stopped to ask the runtime for scratch memory.
    pub scratch_requests: u32,
    /// How often it ran packets for which it had seen no doorbell, because a lower value could have
    /// overwritten theirs. Always 0 for a queue whose producers ring in order and ring for all.
    pub assumed_rings: u32,
    /// The error that stopped it, as the code that hardware reports.
    pub error: Option<u32>,
    /// The name of its kernel that raised a memory fault or trapped.
    pub faulted_kernel: Option<String>,
}

/// A new value for one of a queue's settings.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change<T> {
    /// The index of the first packet that ran with it.
    pub from_index: u64,
    /// The new value.
    pub value: T,
}

/// One copy or fill by a copy engine. The runtime splits long copies into several.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// The physical GPU, as in [`Queue::gpu`].
    pub gpu: u32,
    /// How much it wrote.
    pub bytes: u64,
    /// Its start, in nanoseconds of `CLOCK_BOOTTIME`.
    pub start_ns: u64,
    /// Its end, in nanoseconds of `CLOCK_BOOTTIME`.
    pub end_ns: u64,
}

/// What a packet asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A kernel dispatch, in the standard or the vendor format.
    Dispatch,
    /// A wait for all of up to five signals.
    BarrierAnd,
    /// A wait for one of up to five signals.
    BarrierOr,
    /// The vendor's wait for a condition on one signal.
    BarrierValue,
    /// A command buffer.
    #[default]
    Other,
}

/// A finished packet. The fields that describe a kernel are zero or empty for other kinds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packet {
    /// The [`Queue::id`] of its queue.
    pub queue: u32,
    /// The physical GPU, as in [`Queue::gpu`].
    pub gpu: u32,
    /// Its index in the hardware queue.
    pub index: u64,
    /// Its place in the order in which the process's packets finished, from 0.
    pub sequence: u64,
    /// What it asked for.
    pub kind: Kind,
    /// The header: type, barrier bit and fence scopes.
    pub header: u16,
    /// The kernel's symbol without `.kd`. The runtime's own kernels have no symbols, and are
    /// called `<copy aligned>`, `<copy unaligned>` and `<fill>`. Others without one have no name.
    pub name: String,
    /// The address of the kernel's descriptor.
    pub kernel_object: u64,
    /// The grid, in work-items.
    pub grid: [u32; 3],
    /// The workgroup, in work-items.
    pub workgroup: [u16; 3],
    /// Bytes of scratch for each work-item.
    pub private_segment_size: u32,
    /// Bytes of LDS for each workgroup.
    pub group_segment_size: u32,
    /// The signals that it waited for, without the null ones.
    pub dependencies: Vec<u64>,
    /// The handle of its completion signal, or 0.
    pub completion_signal: u64,
    /// The start that the GPU reported, in nanoseconds of `CLOCK_BOOTTIME`; 0 for a zero stamp.
    pub start_ns: u64,
    /// The end that the GPU reported, in nanoseconds of `CLOCK_BOOTTIME`; 0 for a zero stamp.
    pub end_ns: u64,
    /// All 64 bytes, as little-endian words.
    pub words: [u64; 8],
}

impl Packet {
    /// Whether it waited for all earlier packets of its queue.
    pub fn barrier_bit(&self) -> bool {
        self.header & crate::packet::BARRIER_BIT != 0
    }
}
