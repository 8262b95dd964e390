//! Options for what is traced, under rocprofv3's names.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Environment, OptionGroup};
use crate::options;
use crate::{embedded, rocm, say};

#[derive(clap::Args)]
#[command(next_help_heading = "What to trace")]
pub struct Tracing {
    /// Kernel dispatches. On unless given as --kernel-trace=no; given, it adds their HIP streams
    #[arg(long, env = options::KERNEL_TRACE.name)]
    kernel_trace: Option<bool>,

    /// Asynchronous memory copies
    #[arg(long, env = options::MEMORY_COPY_TRACE.name)]
    memory_copy_trace: Option<bool>,

    /// Export each allocation and free. The trace has them either way
    #[arg(long, env = options::MEMORY_ALLOCATION_TRACE.name)]
    memory_allocation_trace: Option<bool>,

    /// roctx marks and ranges
    #[arg(long, env = options::MARKER_TRACE.name)]
    marker_trace: Option<bool>,

    /// HIP calls: both of the next two
    #[arg(long, env = options::HIP_TRACE.name)]
    hip_trace: Option<bool>,

    /// Calls to the HIP runtime
    #[arg(long, env = options::HIP_RUNTIME_TRACE.name)]
    hip_runtime_trace: Option<bool>,

    /// Calls that HIP's compiler generates
    #[arg(long, env = options::HIP_COMPILER_TRACE.name)]
    hip_compiler_trace: Option<bool>,

    /// HSA calls: both of the next two
    #[arg(long, env = options::HSA_TRACE.name)]
    hsa_trace: Option<bool>,

    /// Calls to HSA's core
    #[arg(long, env = options::HSA_CORE_TRACE.name)]
    hsa_core_trace: Option<bool>,

    /// Calls to AMD's extensions of HSA
    #[arg(long, env = options::HSA_AMD_TRACE.name)]
    hsa_amd_trace: Option<bool>,

    /// RCCL's kernels, which are traced like any other. Its calls are not
    #[arg(long, env = "AQLTAP_RCCL_TRACE")]
    rccl_trace: bool,

    /// HIP runtime calls, markers, copies and allocations
    #[arg(short = 'r', long, env = options::RUNTIME_TRACE.name)]
    runtime_trace: bool,

    /// All of the above, but for any that is given as `no`
    #[arg(short = 's', long, env = options::SYS_TRACE.name)]
    sys_trace: bool,

    /// Record each call's arguments, for `aqltap log`. Alone, it implies --hip-runtime-trace
    #[arg(long = "args", env = options::ARGS.name)]
    call_arguments: bool,

    /// Record which line launched each kernel, copy and allocation, for `report --by caller`
    #[arg(long, env = options::STACKS.name)]
    pub stacks: bool,

    /// Take HIP's own dispatch tables where a build has them. This displaces rocprofiler-sdk
    #[arg(long, env = "AQLTAP_HIP_TABLES")]
    hip_tables: bool,
}

impl Tracing {
    /// Whether any kind of trace was asked for by name, as in a script written for rocprofv3.
    pub fn is_given(&self) -> bool {
        let kinds = [
            self.kernel_trace,
            self.memory_copy_trace,
            self.memory_allocation_trace,
            self.marker_trace,
            self.hip_trace,
            self.hip_runtime_trace,
            self.hip_compiler_trace,
            self.hsa_trace,
            self.hsa_core_trace,
            self.hsa_amd_trace,
        ];
        kinds.contains(&Some(true)) || self.rccl_trace || self.runtime_trace || self.sys_trace
    }

    /// Whether the exported files are to list allocations and frees.
    pub fn wants_allocations(&self) -> bool {
        (self.memory_allocation_trace).unwrap_or(self.runtime_trace || self.sys_trace)
    }

    /// Whether any kind of trace is on.
    pub fn records_anything(&self) -> bool {
        self.kernel_trace != Some(false) || self.is_given() || self.call_arguments
    }
}

impl OptionGroup for Tracing {
    fn configure(&self, environment: &mut Environment) -> Result<()> {
        let runtime = self.runtime_trace || self.sys_trace;
        // An option for several kinds gives way to the option for one of them.
        let hip = self.hip_trace.unwrap_or(self.sys_trace);
        let hsa = self.hsa_trace.unwrap_or(self.sys_trace);
        let (core, amd) = (
            self.hsa_core_trace.unwrap_or(hsa),
            self.hsa_amd_trace.unwrap_or(hsa),
        );
        let compiler = self.hip_compiler_trace.unwrap_or(hip);
        let markers = self.marker_trace.unwrap_or(runtime);
        let only_arguments = self.call_arguments && !(core || amd || compiler || markers);
        let hip_runtime =
            (self.hip_runtime_trace).unwrap_or(hip || self.runtime_trace || only_arguments);
        if self.rccl_trace {
            anyhow::ensure!(
                self.kernel_trace != Some(false),
                "--rccl-trace traces only RCCL's kernels, and --kernel-trace=no leaves those out"
            );
            say("note: --rccl-trace traces RCCL's kernels, but not the calls to RCCL");
        }

        let no_kernels = self.kernel_trace == Some(false);
        environment.option(options::KERNEL_TRACE.name, no_kernels.then_some(0));
        for (variable, on) in [
            (
                options::MEMORY_COPY_TRACE.name,
                self.memory_copy_trace.unwrap_or(runtime),
            ),
            (
                options::MEMORY_ALLOCATION_TRACE.name,
                self.memory_allocation_trace == Some(true),
            ),
            (options::HIP_RUNTIME_TRACE.name, hip_runtime),
            (options::HIP_COMPILER_TRACE.name, compiler),
            (options::HSA_CORE_TRACE.name, core),
            (options::HSA_AMD_TRACE.name, amd),
            (options::ARGS.name, self.call_arguments),
            (options::STACKS.name, self.stacks),
            ("AQLTAP_HIP_TABLES", self.hip_tables),
            // Options that stand for several kinds of trace have been expanded into the single
            // kinds, so their own variables are unset.
            (options::HIP_TRACE.name, false),
            (options::HSA_TRACE.name, false),
            (options::RUNTIME_TRACE.name, false),
            (options::SYS_TRACE.name, false),
            (options::MARKER_TRACE.name, false),
        ] {
            environment.switch(variable, on);
        }
        if hip_runtime || compiler || self.hip_tables || self.stacks {
            environment.preload(&embedded::HIP.unpack()?);
        }
        if markers {
            trace_markers(environment)?;
        }
        if self.hip_tables {
            let receiver = embedded::REGISTER.unpack()?;
            environment.preload(&receiver);
            environment.set("ROCPROFILER_REGISTER_LIBRARY", receiver);
        }
        Ok(())
    }
}

/// Has kernels and copies given the streams and the ids of the HIP calls that submit them, unless the
/// user has switched that off.
pub fn record_streams(environment: &mut Environment) -> Result<()> {
    let setting = environment
        .get(options::STREAMS.name)
        .filter(|it| !it.is_empty());
    if setting.is_some_and(|it| options::truth(&it.to_string_lossy()).is_ok_and(|is_on| !is_on)) {
        return Ok(());
    }
    environment.switch(options::STREAMS.name, true);
    environment.preload(&embedded::HIP.unpack()?);
    Ok(())
}

/// Undoes every option that makes a process record something. Limits, rules and patches stay.
pub fn record_nothing(environment: &mut Environment) {
    environment.set(options::KERNEL_TRACE.name, "0");
    for variable in [
        options::MEMORY_COPY_TRACE.name,
        options::MEMORY_ALLOCATION_TRACE.name,
        options::MARKER_TRACE.name,
        options::HIP_RUNTIME_TRACE.name,
        options::HIP_COMPILER_TRACE.name,
        options::HSA_CORE_TRACE.name,
        options::HSA_AMD_TRACE.name,
        options::STACKS.name,
        options::STREAMS.name,
        options::RANGE.name,
        options::SELECTED_REGIONS.name,
        options::COLLECTION_PERIOD.name,
    ] {
        environment.switch(variable, false);
    }
}

/// Switches the tracing of roctx marks and ranges on. If the machine has no roctx library, aqltap's
/// is put on `LD_LIBRARY_PATH`, so that a program which asks for roctx still starts.
pub fn trace_markers(environment: &mut Environment) -> Result<()> {
    let ours = embedded::roctx()?;
    environment.switch(options::MARKER_TRACE.name, true);
    environment.preload(&ours);

    let search = environment.get("LD_LIBRARY_PATH").unwrap_or_default();
    let system = [
        "/usr/lib/x86_64-linux-gnu",
        "/usr/lib64",
        "/usr/lib",
        "/usr/local/lib",
    ]
    .map(PathBuf::from);
    if !env::split_paths(&search)
        .chain(system)
        .chain([rocm::library_folder()])
        .any(|folder| has_roctx(&folder))
    {
        environment.search_last(ours.parent().unwrap_or(&ours));
    }
    Ok(())
}

fn has_roctx(folder: &Path) -> bool {
    embedded::ROCTX_NAMES
        .iter()
        .any(|name| folder.join(name).exists())
}
