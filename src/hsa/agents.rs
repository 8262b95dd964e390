//! The CPUs and GPUs that the runtime shows to this process.

use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use aqltap_trace::make;
use aqltap_trace::model;
use hsa_sys::{
    hsa_agent_info_t as Info, hsa_agent_t, hsa_amd_agent_info_t as AmdInfo, hsa_device_type_t,
};

use super::clock::Clock;
use super::device::Device;
use super::tables::{SUCCESS, collect, next};
use super::topology;
use crate::trace::Counter;

/// A GPU.
#[derive(Clone, Debug)]
pub struct Gpu(pub(crate) Arc<Agent>);

impl Gpu {
    /// Its place among the GPUs that this process sees, from 0.
    pub fn index(&self) -> u32 {
        self.0.about.gpu_index.unwrap_or_default()
    }

    /// Its instruction set, such as `gfx90a`.
    pub fn name(&self) -> &str {
        &self.0.about.name
    }

    /// What tells it from every other GPU, whichever of them a process sees.
    pub fn uuid(&self) -> &str {
        &self.0.about.uuid
    }

    /// Where it is on the PCI bus, as in `0000:c1:00.0`.
    pub fn pci_address(&self) -> String {
        self.0.about.pci_address()
    }

    /// The runtime's `hsa_agent_t` for it.
    pub fn handle(&self) -> u64 {
        self.0.handle
    }

    /// How many compute units it has.
    pub fn compute_units(&self) -> u32 {
        self.0.compute_units
    }

    /// By how many nanoseconds this GPU's times are later than the host's, going by the packets that
    /// have been timed so far.
    pub(crate) fn clock_offset_ns(&self) -> i64 {
        self.0.clock.offset().estimate_ns()
    }

    /// The sizes, in packets, that the runtime allows for the GPU's queues.
    pub(crate) fn queue_sizes(&self) -> Option<RangeInclusive<u32>> {
        let least = known_number(self.agent(), Info::HSA_AGENT_INFO_QUEUE_MIN_SIZE.0)?;
        Some(least..=known_number(self.agent(), Info::HSA_AGENT_INFO_QUEUE_MAX_SIZE.0)?)
    }

    pub(crate) fn agent(&self) -> hsa_agent_t {
        self.0.as_hsa()
    }
}

impl Counter {
    /// The counter with this name, of one GPU or of the process. It is kept only if the trace is
    /// open by now, and has fewer than 128.
    pub fn new(name: &str, gpu: Option<&Gpu>) -> Self {
        Self::of_node(name, gpu.map(|gpu| gpu.0.about.logical_node))
    }
}

/// What we know of one of the runtime's agents, which is a CPU or a GPU.
#[derive(Debug, Default)]
pub(crate) struct Agent {
    pub handle: u64,
    pub about: model::Agent,
    pub compute_units: u32,
    /// Its stepping, where 0 is A0, if the runtime tells it.
    pub asic_revision: Option<u32>,
    pub clock: Clock,
    pub device: OnceLock<Arc<dyn Device>>,
}

/// Asks the runtime for all of its agents, and describes them in the order in which it lists them.
pub(crate) fn discover() -> Vec<Arc<Agent>> {
    let mut handles = Vec::<hsa_agent_t>::new();
    // SAFETY: the runtime passes each agent to `collect` with our pointer, which is to a vector of
    // agents that outlives the call.
    unsafe { next!(core.hsa_iterate_agents_fn(Some(collect), (&raw mut handles).cast())) };
    let mut gpus = 0..;
    let describe = |(position, agent): (usize, hsa_agent_t)| {
        let is_gpu = number(agent, Info::HSA_AGENT_INFO_DEVICE.0)
            == hsa_device_type_t::HSA_DEVICE_TYPE_GPU.0;
        let about = make!(model::Agent {
            node: number(agent, AmdInfo::HSA_AMD_AGENT_INFO_DRIVER_NODE_ID.0),
            logical_node: position as u32,
            gpu_index: if is_gpu { gpus.next() } else { None },
            name: text(agent, Info::HSA_AGENT_INFO_NAME.0),
            product: text(agent, AmdInfo::HSA_AMD_AGENT_INFO_PRODUCT_NAME.0),
            vendor: text(agent, Info::HSA_AGENT_INFO_VENDOR_NAME.0),
            uuid: text(agent, AmdInfo::HSA_AMD_AGENT_INFO_UUID.0),
            pci_domain: number(agent, AmdInfo::HSA_AMD_AGENT_INFO_DOMAIN.0),
            pci_bdf: number(agent, AmdInfo::HSA_AMD_AGENT_INFO_BDFID.0),
        });
        Arc::new(Agent {
            handle: agent.handle,
            about,
            compute_units: number(agent, AmdInfo::HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT.0),
            asic_revision: known_number(agent, AmdInfo::HSA_AMD_AGENT_INFO_ASIC_REVISION.0),
            clock: Clock::default(),
            device: OnceLock::new(),
        })
    };
    handles.into_iter().enumerate().map(describe).collect()
}

/// The size of the buffer that an agent's attribute is read into.
const ATTRIBUTE_BYTES: usize = 128;

/// Reads an attribute of `agent` into a buffer of zeros, if the runtime knows it.
fn attribute(agent: hsa_agent_t, id: u32) -> Option<[u8; ATTRIBUTE_BYTES]> {
    #[repr(align(8))]
    struct Buffer([u8; ATTRIBUTE_BYTES]);
    let mut buffer = Buffer([0; ATTRIBUTE_BYTES]);
    let into = buffer.0.as_mut_ptr().cast();
    // SAFETY: no attribute that this module asks for is longer than 64 bytes, so the runtime's
    // write fits in the buffer, which is aligned for any of them.
    let status = unsafe { next!(core.hsa_agent_get_info_fn(agent, Info(id), into)) };
    (status == SUCCESS).then_some(buffer.0)
}

fn known_number(agent: hsa_agent_t, id: u32) -> Option<u32> {
    let [a, b, c, d, ..] = attribute(agent, id)?;
    Some(u32::from_ne_bytes([a, b, c, d]))
}

fn number(agent: hsa_agent_t, id: u32) -> u32 {
    known_number(agent, id).unwrap_or(0)
}

fn text(agent: hsa_agent_t, id: u32) -> String {
    let bytes = attribute(agent, id).unwrap_or([0; _]);
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

impl Agent {
    pub(super) fn as_hsa(&self) -> hsa_agent_t {
        hsa_agent_t {
            handle: self.handle,
        }
    }

    pub(crate) fn is_gpu(&self) -> bool {
        self.about.gpu_index.is_some()
    }

    /// The agent's description for the trace, with its properties as the kernel driver reports them
    /// and its size limits as the runtime does.
    pub(crate) fn with_properties(&self) -> model::Agent {
        let agent = self.as_hsa();
        let mut properties = topology::properties(self);
        let mut add = |name: &str, value: u32| properties.push((name.into(), value.into()));
        add("cu_count", self.compute_units);
        add(
            "workgroup_max_size",
            number(agent, Info::HSA_AGENT_INFO_WORKGROUP_MAX_SIZE.0),
        );
        add(
            "grid_max_size",
            number(agent, Info::HSA_AGENT_INFO_GRID_MAX_SIZE.0),
        );
        let workgroup =
            attribute(agent, Info::HSA_AGENT_INFO_WORKGROUP_MAX_DIM.0).unwrap_or([0; _]);
        let grid = attribute(agent, Info::HSA_AGENT_INFO_GRID_MAX_DIM.0).unwrap_or([0; _]);
        for (n, axis) in ["x", "y", "z"].into_iter().enumerate() {
            add(
                &format!("workgroup_max_dim_{axis}"),
                u16::from_ne_bytes(workgroup.as_chunks().0[n]).into(),
            );
            add(
                &format!("grid_max_dim_{axis}"),
                u32::from_ne_bytes(grid.as_chunks().0[n]),
            );
        }
        make!(model::Agent {
            properties,
            ..self.about.clone()
        })
    }
}
