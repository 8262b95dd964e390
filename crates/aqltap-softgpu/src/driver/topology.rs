//! The files under `/sys` that describe the machine: one CPU node, then a node for each GPU.

use super::Errno;
use crate::config::{COMPUTE_UNITS, Config, LDS_BYTES};

/// The topology's folder, and the link that leads to it.
const ROOTS: [&str; 2] = [
    "/sys/devices/virtual/kfd/kfd/topology/",
    "/sys/class/kfd/kfd/topology/",
];
pub const FIRST_RENDER_MINOR: u32 = 128;
const FIRST_GPU_ID: u32 = 0x5a00;

const DOORBELL_IS_PACKET_INDEX: u64 = 2 << 12;
const DEBUGGER_INTERFACE: u64 = 1 << 29;

/// The number by which ioctls name a GPU.
pub fn gpu_id(gpu: u32) -> u32 {
    FIRST_GPU_ID + gpu
}

pub fn gpu_of(config: &Config, id: u32) -> Result<u32, Errno> {
    let gpu = id.wrapping_sub(FIRST_GPU_ID);
    (gpu < config.gpus).then_some(gpu).ok_or(libc::EINVAL)
}

/// The rest of `path`, if it leads into the topology.
pub fn within(path: &str) -> Option<&str> {
    ROOTS.iter().find_map(|root| path.strip_prefix(root))
}

/// Whether `path`, which is within the topology, is the folder of all nodes or of one.
pub fn is_folder(config: &Config, path: &str) -> bool {
    path.trim_matches('/') == "nodes" || file(config, &format!("{path}/gpu_id")).is_some()
}

/// The text of the file at `path`, which is within the topology.
pub fn file(config: &Config, path: &str) -> Option<String> {
    let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    match parts[..] {
        ["generation_id"] => Some("1\n".into()),
        ["system_properties"] => {
            lines(&[("platform_oem", 0), ("platform_id", 0), ("platform_rev", 0)])
        }
        ["nodes", "0", ref rest @ ..] => cpu_file(config, rest),
        ["nodes", node, ref rest @ ..] => {
            let node = node
                .parse()
                .ok()
                .filter(|n| (1..=config.gpus).contains(n))?;
            gpu_file(config, node - 1, rest)
        }
        _ => None,
    }
}

fn lines(properties: &[(&str, u64)]) -> Option<String> {
    let line = |(name, value): &(&str, u64)| format!("{name} {value}\n");
    Some(properties.iter().map(line).collect())
}

fn pcie_link(from: u64, to: u64) -> Option<String> {
    lines(&[
        ("type", 2),
        ("node_from", from),
        ("node_to", to),
        ("weight", 20),
        ("flags", 1),
    ])
}

fn cpu_file(config: &Config, path: &[&str]) -> Option<String> {
    // SAFETY: `sysconf` has no preconditions.
    let system = |name| unsafe { libc::sysconf(name) } as u64;
    // The topology lists a link from the CPU to a GPU only if the CPU can reach that GPU's memory.
    let links = u64::from(config.gpus) * u64::from(config.large_bar);
    match path {
        ["gpu_id"] => Some("0\n".into()),
        ["properties"] => lines(&[
            ("cpu_cores_count", system(libc::_SC_NPROCESSORS_ONLN)),
            ("mem_banks_count", 1),
            ("io_links_count", links),
        ]),
        ["mem_banks", "0", "properties"] => {
            let bytes = system(libc::_SC_PHYS_PAGES) * system(libc::_SC_PAGESIZE);
            lines(&[("heap_type", 0), ("size_in_bytes", bytes)])
        }
        ["io_links", link, "properties"] => {
            pcie_link(0, link.parse().ok().filter(|&link: &u64| link < links)? + 1)
        }
        _ => None,
    }
}

fn gpu_file(config: &Config, gpu: u32, path: &[&str]) -> Option<String> {
    let node = u64::from(gpu) + 1;
    let first_simd = 0x8000_0000 + (node << 12);
    let target = config.target;
    let simds_per_cu = if target.is_rdna() { 2 } else { 4 };
    let cache = |level, kib| {
        lines(&[
            ("processor_id_low", first_simd),
            ("level", level),
            ("size", kib),
            ("cache_line_size", 64),
            ("type", 9),
        ])
    };
    match path {
        ["gpu_id"] => Some(format!("{}\n", gpu_id(gpu))),
        ["properties"] => lines(&[
            ("simd_count", u64::from(COMPUTE_UNITS) * simds_per_cu),
            ("simd_per_cu", simds_per_cu),
            ("simd_id_base", first_simd),
            ("array_count", 2),
            ("simd_arrays_per_engine", 1),
            ("cu_per_simd_array", u64::from(COMPUTE_UNITS) / 2),
            ("max_waves_per_simd", 32 / simds_per_cu),
            ("wave_front_size", if target.is_rdna() { 32 } else { 64 }),
            ("lds_size_in_kb", u64::from(LDS_BYTES >> 10)),
            ("max_slots_scratch_cu", 32),
            ("num_gws", 64),
            ("mem_banks_count", 1),
            ("caches_count", 2),
            ("io_links_count", 1),
            ("gfx_target_version", target.version.into()),
            ("vendor_id", 0x1002),
            ("device_id", target.device_id.into()),
            ("location_id", node << 8),
            ("unique_id", 0x50f7_0000_0000_0000 + node),
            ("drm_render_minor", (FIRST_RENDER_MINOR + gpu).into()),
            ("num_sdma_engines", 2),
            ("num_sdma_queues_per_engine", 8),
            ("num_cp_queues", 24),
            ("max_engine_clk_fcompute", 1700),
            ("fw_version", target.firmware.into()),
            (
                "capability",
                DOORBELL_IS_PACKET_INDEX | (DEBUGGER_INTERFACE * u64::from(config.exceptions)),
            ),
        ]),
        ["mem_banks", "0", "properties"] => lines(&[
            ("heap_type", if config.large_bar { 1 } else { 2 }),
            ("size_in_bytes", config.vram_bytes),
            ("width", 4096),
            ("mem_clk_max", 1600),
        ]),
        ["caches", "0", "properties"] => cache(1, 16),
        ["caches", "1", "properties"] => cache(2, 8192),
        ["io_links", "0", "properties"] => pcie_link(node, 0),
        _ => None,
    }
}
