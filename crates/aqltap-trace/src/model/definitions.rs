//! The things that records refer to by id.

use std::collections::BTreeMap;
use std::fmt;

use super::{Arguments, ClockOffset, Fault, Stacks};

/// The process that wrote a trace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Process {
    /// Its id, as it saw it. Two processes of one job may have the same.
    pub pid: u32,
    /// Its parent's id.
    pub ppid: u32,
    /// The host's name.
    pub host: String,
    /// The kernel's boot id. Times are comparable as they stand where this is equal.
    pub boot_id: String,
    /// Its MPI or Slurm rank.
    pub rank: Option<u32>,
    /// The value of `AQLTAP_RUN_ID`, by which a launcher knows its own processes. It may be empty.
    pub run: String,
    /// Its command line, up to 16 KiB of it.
    pub command: Vec<String>,
    /// When the trace began.
    pub start_ns: u64,
    /// When the trace began, in nanoseconds since 1970.
    pub start_unix_ns: u64,
    /// The times come from a model of a GPU.
    pub modelled_times: bool,
    /// The version of aqltap that wrote the trace.
    pub writer: String,
    /// If the trace is a snapshot of a part of another, why it was taken.
    pub snapshot_reason: Option<String>,
}

impl Process {
    /// Converts one of this process's times to nanoseconds since 1970.
    pub fn unix_ns(&self, ns: u64) -> u64 {
        ns.wrapping_sub(self.start_ns)
            .wrapping_add(self.start_unix_ns)
    }
}

/// A CPU or GPU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Agent {
    /// The driver's node id.
    pub node: u32,
    /// Its position in `hsa_iterate_agents`, CPUs included. Queues and copies name agents by this.
    pub logical_node: u32,
    /// Its position among the GPUs that the process sees; `None` for a CPU.
    pub gpu_index: Option<u32>,
    /// The name of its instruction set, such as `gfx90a`.
    pub name: String,
    /// The marketing name.
    pub product: String,
    /// The vendor's name.
    pub vendor: String,
    /// Its unique id, such as `GPU-0123456789abcdef`.
    pub uuid: String,
    /// The PCI domain.
    pub pci_domain: u32,
    /// The PCI bus, device and function.
    pub pci_bdf: u32,
    /// Values under the driver's topology names, such as `simd_count`.
    pub properties: Vec<(String, u64)>,
}

impl Agent {
    /// The PCI address as `lspci -D` writes it, such as `0000:43:00.0`.
    pub fn pci_address(&self) -> String {
        let (domain, bdf) = (self.pci_domain, self.pci_bdf);
        let (bus, device, function) = (bdf >> 8, bdf >> 3 & 0x1f, bdf & 7);
        format!("{domain:04x}:{bus:02x}:{device:02x}.{function}")
    }

    /// Looks up one of [`Agent::properties`].
    pub fn property(&self, name: &str) -> Option<u64> {
        self.properties.iter().find(|p| p.0 == name).map(|p| p.1)
    }
}

/// A queue of the program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Queue {
    /// Its id. Ids start at 1 and are never reused.
    pub id: u32,
    /// Its agent's [`Agent::logical_node`].
    pub agent: u32,
    /// How many packets its ring holds.
    pub size: u32,
    /// It is the GPU's cooperative queue.
    pub cooperative: bool,
    /// The queue is built on the runtime's intercept queue, and not on a ring of aqltap's own.
    pub runtime_back_end: bool,
    /// When it was created.
    pub created_ns: u64,
    /// What was known of HIP at that time.
    pub hip: Hip,
}

/// A kernel that was dispatched at least once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// Its id. Ids start at 1, and a kernel that is loaded twice has two.
    pub id: u32,
    /// Its mangled symbol, without `.kd`. It may be invalid UTF-8.
    pub name: Vec<u8>,
    /// The packet's `kernel_object`.
    pub address: u64,
    /// Bytes of LDS that the symbol declares.
    pub static_lds: u32,
    /// Bytes of scratch for each work-item that the symbol declares.
    pub static_scratch: u32,
    /// Bytes of arguments.
    pub kernarg_size: u32,
    /// Vector registers.
    pub vgprs: u32,
    /// Accumulation registers.
    pub accum_vgprs: u32,
    /// Scalar registers.
    pub sgprs: u32,
    /// Work-items in a wavefront.
    pub wave_size: u32,
    /// How a tool ran it, unless its dispatches are the program's own. A kernel has an id for each use.
    pub tool_use: Option<ToolUse>,
}

/// How a tool came to run a kernel.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ToolUse {
    /// Beside the program's packets.
    Injected,
    /// As the program asked, but with another grid or other arguments.
    Changed,
    /// In place of the program's kernel with this mangled symbol.
    InPlaceOf(Vec<u8>),
}

/// A call in which the runtime loaded code, or made it ready to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CodeLoad {
    /// The calling thread.
    pub thread: u32,
    /// When the call began.
    pub start_ns: u64,
    /// When it returned.
    pub end_ns: u64,
}

/// Something that a program has given a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Named {
    /// The thread with this id.
    Thread(u32),
    /// The HIP stream with this number.
    Stream(u32),
    /// The GPU with this [`Agent::gpu_index`].
    Gpu(u32),
}

/// A family of API functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Domain(pub u8);

impl Domain {
    /// HSA's core table.
    pub const HSA_CORE: Self = Self(0);
    /// AMD's extensions to HSA.
    pub const HSA_AMD: Self = Self(1);
    /// The HIP runtime.
    pub const HIP_RUNTIME: Self = Self(2);
    /// The calls that HIP's compiler generates.
    pub const HIP_COMPILER: Self = Self(3);
    /// roctx calls other than marks and ranges.
    pub const MARKER: Self = Self(4);
}

/// An API function that was called at least once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Api {
    /// Its family.
    pub domain: Domain,
    /// Its id within the family.
    pub id: u32,
    /// The function's name, such as `hipMalloc`.
    pub name: String,
}

/// Something that the writer wants the user to know. A trace stores it as the text that it prints as.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Note {
    /// The process was told not to trace kernels, so it is no fault that it recorded no dispatch.
    KernelTracingOff,
    /// A warning or a remark, which reports only show.
    Text(String),
}

impl Note {
    /// The words to show.
    pub fn as_str(&self) -> &str {
        match self {
            Self::KernelTracingOff => "kernel tracing was off",
            Self::Text(text) => text,
        }
    }

    /// The note that a trace stores as `text`.
    pub(crate) fn from_stored(text: String) -> Self {
        if text == Self::KernelTracingOff.as_str() {
            Self::KernelTracingOff
        } else {
            Self::Text(text)
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// All that one process has defined. In a trace that is damaged or has a size limit, a record may
/// name an id that is missing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Definitions {
    /// The process itself.
    pub process: Process,
    /// The agents, by [`Agent::logical_node`].
    pub agents: BTreeMap<u32, Agent>,
    /// The offset of each GPU's clock, by [`Agent::logical_node`], if a packet was timed on it.
    pub clocks: BTreeMap<u32, ClockOffset>,
    /// The queues, by id.
    pub queues: BTreeMap<u32, Queue>,
    /// When each destroyed queue was destroyed, by id.
    pub destroyed_queues: BTreeMap<u32, u64>,
    /// The errors that the runtime reported, in order.
    pub faults: Vec<Fault>,
    /// The arguments of the latest dispatches that faulted or stalled, by queue and dispatch id.
    pub arguments: BTreeMap<u32, BTreeMap<u64, Arguments>>,
    /// The kernels, by id.
    pub kernels: BTreeMap<u32, Kernel>,
    /// The calls that loaded code. A trace with a size limit has none.
    pub code_loads: Vec<CodeLoad>,
    /// Function names, by domain and id.
    pub apis: BTreeMap<(Domain, u32), String>,
    /// The text of each label; see [`Flags::label`](super::Flags::label).
    pub labels: BTreeMap<u32, String>,
    /// The latest name that the program gave each thing through roctx.
    pub names: BTreeMap<Named, String>,
    /// What the writer wants the user to know, in order.
    pub notes: Vec<Note>,
    /// The call stacks that records name.
    pub stacks: Stacks,
    /// Whether the process used HIP, and whether its streams were recorded.
    pub hip: Hip,
}

/// What a trace knows of HIP in its process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Hip {
    /// Nothing says that HIP was loaded.
    #[default]
    Absent,
    /// HIP was loaded, and its calls were not followed.
    Unseen,
    /// HIP's calls were followed, so what they submitted has its stream.
    Followed,
}

impl Hip {
    /// The stream of what a call submits if its arguments name none that can be recorded.
    pub const UNKNOWN_STREAM: u32 = u32::MAX;

    /// The stream of a dispatch or a copy that has these two ids, unless that was not recorded. In a
    /// process without HIP it is 0.
    #[inline]
    pub fn stream(self, correlation: u64, stream: u32) -> Option<u32> {
        let is_known = match self {
            Self::Absent => true,
            Self::Unseen => false,
            Self::Followed => correlation != 0,
        };
        (is_known && stream != Self::UNKNOWN_STREAM).then_some(stream)
    }
}

impl Definitions {
    /// What [`Hip::stream`] says for this process.
    #[inline]
    pub fn stream(&self, correlation: u64, stream: u32) -> Option<u32> {
        self.hip.stream(correlation, stream)
    }

    /// The agent that a queue belongs to.
    pub fn agent_of_queue(&self, queue: u32) -> Option<&Agent> {
        self.agents.get(&self.queues.get(&queue)?.agent)
    }

    /// The estimated offset of an agent's clock, or 0 if nothing is known of it.
    pub fn clock_offset_ns(&self, agent: u32) -> i64 {
        let clock = self.clocks.get(&agent);
        clock.map_or(0, |clock| clock.estimate_ns())
    }

    /// The estimated offset of the clock that stamps a queue's packets.
    pub fn clock_offset_of_queue_ns(&self, queue: u32) -> i64 {
        let queue = self.queues.get(&queue);
        queue.map_or(0, |queue| self.clock_offset_ns(queue.agent))
    }

    /// The name of an API function.
    pub fn api_name(&self, domain: Domain, id: u32) -> Option<&str> {
        self.apis.get(&(domain, id)).map(String::as_str)
    }
}
