//! The checks that need no running GPU: the machine, ROCm, and the environment.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::path::Path;
use std::{env, thread};

use anyhow::{Context, Result, bail};

use super::Checklist;
use aqltap::BackEnd;

use crate::options;
use crate::{embedded, gpu, rocm};

/// The doctor lists the environment variables that start with one of these prefixes, since they
/// affect ROCm or aqltap.
const PREFIXES: &[&str] = &[
    "AQLTAP_",
    "CUDA_VISIBLE_",
    "GPU_",
    "HIP_",
    "HSA_",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "ROCM_",
    "ROCP",
    "ROCR_",
];

/// Checks ROCm, the GPU, the tool library and the environment, and returns whether the self-test
/// can run.
pub fn check(checklist: &mut Checklist, software_gpu: bool) -> bool {
    checklist.section("Set-up");
    checklist.note("system", system());
    let rocm = checklist.check("ROCm", rocm());
    let gpu = match software_gpu {
        true => checklist.check(
            "GPU",
            embedded::SOFTWARE_GPU
                .unpack()
                .map(|_| "the software GPU, with modelled times".into()),
        ),
        false => checklist.check("GPU", hardware()),
    };
    let library = embedded::TOOL.unpack();
    let library = checklist.check("library", library.map(|path| path.display().to_string()));
    if let Err(error) = tempfile::tempfile_in("/dev/shm").and_then(|file| file.set_len(1)) {
        checklist.warn(
            "/dev/shm",
            format_args!(
                "cannot be written: {error}\n\
                 Without it, `start` and `stop` do not work, and a kill loses the newest records."
            ),
        );
    }

    checklist.section("Environment");
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    let mut variables: BTreeMap<_, _> = env::vars_os().map(|(k, v)| (text(k), text(v))).collect();
    variables.retain(|name, _| PREFIXES.iter().any(|prefix| name.starts_with(prefix)));
    for (name, value) in &variables {
        let setting = format!("{name}={}", value.escape_debug());
        match warning_about(name, value) {
            Some(why) => checklist.warn("variable", format_args!("{setting}\n{why}")),
            None => checklist.note("variable", setting),
        }
    }
    if variables.is_empty() {
        checklist.row("ok", "variables", "none of ROCm's or aqltap's is set");
    }
    rocm && gpu && library
}

fn first_line(path: impl AsRef<Path>) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.lines().next()?.to_owned())
}

fn system() -> String {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let name = release.lines().find_map(|l| l.strip_prefix("PRETTY_NAME="));
    let driver = first_line("/sys/module/amdgpu/version").map(|v| format!(", amdgpu {v}"));
    format!(
        "{}, Linux {}, {}, {} cores{}",
        name.unwrap_or("an unknown system").trim_matches('"'),
        first_line("/proc/sys/kernel/osrelease").unwrap_or_default(),
        env::consts::ARCH,
        thread::available_parallelism().map_or(1, usize::from),
        driver.unwrap_or_default(),
    )
}

/// The path of the HSA runtime that the loader finds, after the ROCm release if the install has a
/// version file.
fn rocm() -> Result<String> {
    let path = rocm::Library::runtime()?.file_with(c"hsa_init");
    let path = fs::canonicalize(path.context("the ROCm runtime lacks hsa_init")?)?;
    let mut folders = path.ancestors().skip(2).take(2);
    let release = folders.find_map(|at| first_line(at.join(".info/version")));
    Ok(match release {
        Some(release) => format!("{release}, {}", path.display()),
        None => path.display().to_string(),
    })
}

/// Checks that this user can open `/dev/kfd` and at least one render node in `/dev/dri`. The HSA
/// runtime needs both.
fn hardware() -> Result<String> {
    gpu::check()?;
    if !Path::new("/dev/kfd").exists() {
        return Ok("reached through WSL".into());
    }
    let devices = fs::read_dir("/dev/dri").into_iter().flatten().flatten();
    let nodes = devices.filter(|node| node.file_name().to_string_lossy().starts_with("renderD"));
    let open = |node: fs::DirEntry| OpenOptions::new().read(true).write(true).open(node.path());
    let opened: Vec<_> = nodes.map(open).map(|file| file.is_ok()).collect();
    match (opened.iter().filter(|&&ok| ok).count(), opened.len()) {
        (_, 0) => {
            bail!("there is no /dev/dri/renderD*\nStart the container with `--device /dev/dri`.")
        }
        (0, _) => bail!(
            "cannot open any /dev/dri/renderD*\nJoin their group, which `ls -l /dev/dri` shows."
        ),
        (usable, all) => Ok(format!("/dev/kfd and {usable} of {all} render nodes open")),
    }
}

/// A warning for the user, if this environment variable's value would keep aqltap from loading or
/// from seeing kernels.
fn warning_about(name: &str, value: &str) -> Option<&'static str> {
    let files = || value.split([' ', ':']).filter(|file| !file.is_empty());
    let is_profiler = |file: &str| file.contains("rocprof") || file.contains("roctracer");
    Some(match name {
        "ROCR_VISIBLE_DEVICES" | "HIP_VISIBLE_DEVICES" | "CUDA_VISIBLE_DEVICES"
            if value.is_empty() || value.starts_with('-') =>
        {
            "It can hide every GPU from a program. Unset it."
        }
        _ if value.is_empty() => return None,
        "ROCP_TOOL_LIBRARIES"
        | "ROCPROFILER_REGISTER_LIBRARY"
        | "ROCPROFILER_REGISTER_FORCE_LOAD" => {
            "From ROCm 6.1, it makes the runtime skip HSA_TOOLS_LIB in silence. `aqltap run` and \
             LD_PRELOAD get past that; without them, set HSA_TOOLS_ROCPROFILER_V1_TOOLS=1."
        }
        "HSA_TOOLS_ROCPROFILER_V1_TOOLS" if value != "1" => {
            "The runtime then skips HSA_TOOLS_LIB in a program that uses rocprofiler-sdk, as \
             PyTorch does. `aqltap run` and a preloaded aqltap set it to 1."
        }
        "HSA_TOOLS_LIB" | "LD_PRELOAD"
            if !value.contains(['"', '\\', '$'])
                && files().any(|file| file.contains('/') && !Path::new(file).exists()) =>
        {
            "It names a file that does not exist. `aqltap lib` prints the path of aqltap's."
        }
        "HSA_TOOLS_LIB" | "LD_PRELOAD" if files().any(is_profiler) => {
            "Another profiler is loaded too. Use `aqltap run`, or it may get between aqltap and the GPU."
        }
        "ROCP_PROXY_QUEUE" if BackEnd::named(value.as_ref()) != BackEnd::OwnRing => {
            "It selects the runtime's intercept queue, which aborts on a full ring in some \
             releases. Unset it for aqltap's own."
        }
        "AQLTAP_PAUSED" if options::truth(value) == Ok(true) => {
            "Nothing is recorded until `aqltap start`."
        }
        _ => return None,
    })
}
