//! What the kernel driver says of an agent, in its topology in sysfs.

use std::ffi::CString;

use super::agents::Agent;

/// Reads the name and the value of each of an agent's properties.
///
/// In a container, the runtime numbers only the nodes that it may open, so a GPU's number in sysfs
/// can be higher than the runtime's. The search therefore starts at the runtime's number, and goes
/// on until a node has the GPU's PCI address.
pub(super) fn properties(agent: &Agent) -> Vec<(String, u64)> {
    const MOST_NODES: u32 = 256;
    for node in agent.about.node..MOST_NODES {
        let folder = format!("/sys/devices/virtual/kfd/kfd/topology/nodes/{node}");
        let Some(id) = read_small_file(&format!("{folder}/gpu_id")) else {
            break;
        };
        let lines = read_small_file(&format!("{folder}/properties")).unwrap_or_default();
        let properties: Vec<(String, u64)> = format!("gpu_id {id}\n{lines}")
            .lines()
            .filter_map(|line| line.split_once(' '))
            .filter_map(|(name, value)| Some((name.into(), value.trim().parse().ok()?)))
            .collect();
        let get = |name| {
            properties
                .iter()
                .find(|(key, _)| key == name)
                .map_or(0, |pair| pair.1)
        };
        let address = (agent.about.pci_domain.into(), agent.about.pci_bdf.into());
        if !agent.is_gpu() || (get("domain"), get("location_id")) == address {
            return properties;
        }
    }
    Vec::new()
}

/// Reads a sysfs file with stdio, as the runtime does, so that both see the same topology.
fn read_small_file(path: &str) -> Option<String> {
    /// A file in sysfs holds at most one page.
    const MOST_BYTES: usize = 4096;
    let path = CString::new(path).ok()?;
    let mut bytes = [0u8; MOST_BYTES];
    // SAFETY: the path and the mode end with null bytes, `fread` writes no more than the length of
    // `bytes`, and the file is not used after it is closed.
    let length = unsafe {
        let file = std::ptr::NonNull::new(libc::fopen(path.as_ptr(), c"re".as_ptr()))?.as_ptr();
        let length = libc::fread(bytes.as_mut_ptr().cast(), 1, bytes.len(), file);
        libc::fclose(file);
        length
    };
    Some(String::from_utf8_lossy(&bytes[..length]).into_owned())
}
