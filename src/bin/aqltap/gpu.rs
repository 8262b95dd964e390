//! Whether this user can reach an AMD GPU, and what to do if not.

use std::fs::{self, OpenOptions};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;

use anyhow::{Result, anyhow, bail, ensure};
use nix::unistd::Group;

const DEVICE: &str = "/dev/kfd";
pub const NODES: &str = "/sys/class/kfd/kfd/topology/nodes";
/// Under the Windows Subsystem for Linux, the runtime reaches the GPU through this device instead
/// of `/dev/kfd`.
const WSL_DEVICE: &str = "/dev/dxg";

/// Succeeds if the driver can be opened and lists a GPU. The error says why not, and the fix.
pub fn check() -> Result<()> {
    match OpenOptions::new().read(true).write(true).open(DEVICE) {
        Ok(_) => {}
        Err(error) if error.kind() == ErrorKind::NotFound => {
            ensure!(
                fs::exists(WSL_DEVICE).unwrap_or(false),
                "no AMD GPU: {DEVICE} does not exist\n  \
                 Load the amdgpu driver, or start the container with \
                 `--device /dev/kfd --device /dev/dri`.\n  \
                 To try aqltap without a GPU, add `--software-gpu`."
            );
            return Ok(());
        }
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            let group = group_of_device().unwrap_or_else(|| "render".to_owned());
            bail!(
                "no access to the GPU: cannot open {DEVICE}: permission denied\n  \
                 It belongs to group `{group}`.\n  \
                 Run `sudo usermod -aG {group} $USER`, then log in again."
            );
        }
        Err(error) => return Err(anyhow!("no AMD GPU: cannot open {DEVICE}: {error}")),
    }
    let mut nodes = fs::read_dir(NODES).into_iter().flatten().flatten();
    ensure!(
        nodes.any(|node| {
            fs::read_to_string(node.path().join("gpu_id")).is_ok_and(|id| id.trim() != "0")
        }),
        "no AMD GPU: the driver lists none under {NODES}\n  \
         `sudo dmesg | grep -i amdgpu` says why it did not take the card.\n  \
         To try aqltap without a GPU, add `--software-gpu`."
    );
    Ok(())
}

fn group_of_device() -> Option<String> {
    let id = fs::metadata(DEVICE).ok()?.gid();
    let group = Group::from_gid(id.into()).ok().flatten();
    Some(group.map_or(id.to_string(), |group| group.name))
}
