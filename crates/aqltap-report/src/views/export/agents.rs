//! How rocprofv3's formats name and describe an agent.

use aqltap_trace::model::Agent;
use serde_json::{Value, json};

use super::AgentIndex;
use super::records::ProcessAgent;
use crate::gather::machines::Device;

/// The numeric columns of `agent_info.csv`. In lower case, they are the names of the driver's
/// topology properties.
pub const AGENT_NUMBERS: &str = "Cpu_Cores_Count,Simd_Count,Cpu_Core_Id_Base,Simd_Id_Base,\
    Max_Waves_Per_Simd,Lds_Size_In_Kb,Gds_Size_In_Kb,Num_Gws,Wave_Front_Size,Num_Xcc,Cu_Count,\
    Array_Count,Num_Shader_Banks,Simd_Arrays_Per_Engine,Cu_Per_Simd_Array,Simd_Per_Cu,\
    Max_Slots_Scratch_Cu,Gfx_Target_Version,Vendor_Id,Device_Id,Location_Id,Domain,\
    Drm_Render_Minor,Num_Sdma_Engines,Num_Sdma_Xgmi_Engines,Num_Sdma_Queues_Per_Engine,\
    Num_Cp_Queues,Max_Engine_Clk_Ccompute,Max_Engine_Clk_Fcompute,Sdma_Fw_Version,Fw_Version,\
    Capability,Cu_Per_Engine,Max_Waves_Per_Cu,Family_Id,Workgroup_Max_Size,Grid_Max_Size,\
    Local_Mem_Size,Hive_Id,Gpu_Id,Workgroup_Max_Dim_X,Workgroup_Max_Dim_Y,Workgroup_Max_Dim_Z,\
    Grid_Max_Dim_X,Grid_Max_Dim_Y,Grid_Max_Dim_Z";

/// Returns a device's value for one of the columns in [`AGENT_NUMBERS`]. A value that the driver
/// does not report is computed from others if possible, and is otherwise 0.
pub fn agent_number(device: &Device, column: &str) -> u64 {
    let name = column.to_ascii_lowercase();
    let of = |name| agent_number(device, name);
    let ratio = |a, b| u64::checked_div(of(a), of(b)).unwrap_or(0);
    device
        .agent
        .property(&name)
        .unwrap_or_else(|| match &*name {
            "cu_count" => ratio("simd_count", "simd_per_cu"),
            "num_shader_banks" => ratio("array_count", "simd_arrays_per_engine"),
            "cu_per_engine" => ratio("cu_count", "num_shader_banks"),
            "max_waves_per_cu" => of("max_waves_per_simd").saturating_mul(of("simd_per_cu")),
            "num_xcc" => device.agent.gpu_index.is_some().into(),
            "location_id" => device.agent.pci_bdf.into(),
            "domain" => device.agent.pci_domain.into(),
            _ => 0,
        })
}

/// The driver's properties that pack several fields into one number. Each field has its name and
/// its width in bits, starting from the lowest bit.
const PACKED: [(&str, &[(&str, u32)]); 3] = [
    ("sdma_fw_version", &[("uCodeSDMA", 10), ("uCodeRes", 10)]),
    (
        "fw_version",
        &[("uCode", 10), ("Major", 6), ("Minor", 8), ("Stepping", 8)],
    ),
    ("capability", CAPABILITY),
];
const CAPABILITY: &[(&str, u32)] = &[
    ("HotPluggable", 1),
    ("HSAMMUPresent", 1),
    ("SharedWithGraphics", 1),
    ("QueueSizePowerOfTwo", 1),
    ("QueueSize32bit", 1),
    ("QueueIdleEvent", 1),
    ("VALimit", 1),
    ("WatchPointsSupported", 1),
    ("WatchPointsTotalBits", 4),
    ("DoorbellType", 2),
    ("AQLQueueDoubleMap", 1),
    ("DebugTrapSupported", 1),
    ("WaveLaunchTrapOverrideSupported", 1),
    ("WaveLaunchModeSupported", 1),
    ("PreciseMemoryOperationsSupported", 1),
    ("DEPRECATED_SRAM_EDCSupport", 1),
    ("Mem_EDCSupport", 1),
    ("RASEventNotify", 1),
    ("ASICRevision", 4),
    ("SRAM_EDCSupport", 1),
    ("SVMAPISupported", 1),
    ("CoherentHostAccess", 1),
    ("DebugSupportedFirmware", 1),
];

/// `CPU` or `GPU`.
pub fn type_name(agent: &Agent) -> &'static str {
    agent.gpu_index.map_or("CPU", |_| "GPU")
}

/// An agent's place among those of its type. The runtime lists the CPUs first.
pub fn type_index(agent: &Agent) -> u32 {
    agent.gpu_index.unwrap_or(agent.logical_node)
}

impl AgentIndex {
    /// The word and the number that name an agent, such as `Agent` and 1.
    pub(super) fn label(self, device: &ProcessAgent) -> (&'static str, u32) {
        match self {
            Self::Absolute => ("Agent", device.agent.node),
            Self::Relative => ("Agent", device.id),
            Self::TypeRelative => (type_name(&device.agent), type_index(&device.agent)),
        }
    }
}

/// The handle by which JSON records refer to the device with this id. The handle 0 means no agent,
/// so the device with that id gets a number that is beyond all ids.
pub fn handle(id: u32) -> u64 {
    if id == 0 { 1 << 32 } else { id.into() }
}

/// A device as an element of the JSON's `agents`. rocpd keeps the same text with each agent, and
/// its converters need every key.
pub fn describe(device: &Device) -> Value {
    const STRUCT_SIZE: u32 = 312;
    const CPU: u8 = 1;
    const GPU: u8 = 2;
    let agent = &device.agent;
    let mut value = json!({
        "size": STRUCT_SIZE, "id": {"handle": handle(device.id)},
        "type": agent.gpu_index.map_or(CPU, |_| GPU),
        "node_id": agent.node, "logical_node_id": device.id,
        "logical_node_type_id": type_index(agent),
        "gpu_index": agent.gpu_index.map_or(-1, i64::from),
        "name": agent.name, "vendor_name": agent.vendor, "product_name": agent.product,
        "model_name": agent.gpu_index.map_or("", |_| &agent.name), "hostname": device.host,
    });
    for column in AGENT_NUMBERS.split(',') {
        let (key, number) = (column.to_ascii_lowercase(), agent_number(device, column));
        match key.rsplit_once('_') {
            Some((triple, axis @ ("x" | "y" | "z"))) => value[triple][axis] = number.into(),
            _ => value[key] = number.into(),
        }
    }
    for (key, fields) in PACKED {
        let mut bits = agent_number(device, key);
        let unpacked = fields.iter().map(|&(name, width)| {
            let field = bits & ((1 << width) - 1);
            bits >>= width;
            (name, field)
        });
        value[key] = unpacked.collect();
    }
    // A trace has the number of each of these, but not their descriptions.
    for list in ["mem_banks", "caches", "io_links"] {
        let count = format!("{list}_count");
        value[&count] = agent_number(device, &count).into();
        value[list] = json!([]);
    }
    value
}
