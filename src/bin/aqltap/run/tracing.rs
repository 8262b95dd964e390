//! Options for what is traced, under rocprofv3's names.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ArgAction;

use super::{Environment, OptionGroup};
use crate::options;
use crate::{embedded, rocm};

#[derive(clap::Args)]
#[command(next_help_heading = "What to trace")]
pub struct Tracing {
    /// Kernel dispatches. On unless given as --kernel-trace=no; given, it adds their HIP streams
    #[arg(long, env = options::KERNEL_TRACE.name, value_name = "BOOL", action = ArgAction::Set)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = options::truth)]
    kernel_trace: Option<bool>,

    /// Asynchronous memory copies
    #[arg(long, env = options::MEMORY_COPY_TRACE.name)]
    memory_copy_trace: bool,

    /// Export each allocation and free. The trace has them either way
    #[arg(long, env = options::MEMORY_ALLOCATION_TRACE.name)]
    memory_allocation_trace: bool,

    /// roctx marks and ranges
    #[arg(long, env = options::MARKER_TRACE.name)]
    marker_trace: bool,

    /// HIP calls: both of the next two
    #[arg(long, env = options::HIP_TRACE.name)]
    hip_trace: bool,

    /// Calls to the HIP runtime
    #[arg(long, env = options::HIP_RUNTIME_TRACE.name)]
    hip_runtime_trace: bool,

    /// Calls that HIP's compiler generates
    #[arg(long, env = options::HIP_COMPILER_TRACE.name)]
    hip_compiler_trace: bool,

    /// HSA calls: both of the next two
    #[arg(long, env = options::HSA_TRACE.name)]
    hsa_trace: bool,

    /// Calls to HSA's core
    #[arg(long, env = options::HSA_CORE_TRACE.name)]
    hsa_core_trace: bool,

    /// Calls to AMD's extensions of HSA
    #[arg(long, env = options::HSA_AMD_TRACE.name)]
    hsa_amd_trace: bool,

    /// HIP runtime calls, markers, copies and allocations
    #[arg(short = 'r', long, env = options::RUNTIME_TRACE.name)]
    runtime_trace: bool,

    /// All of the above
    #[arg(short = 's', long, env = options::SYS_TRACE.name)]
    sys_trace: bool,

    /// Record each call's arguments, for `aqltap log`. Alone, it implies --hip-runtime-trace
    #[arg(long = "args", env = options::ARGS.name)]
    call_arguments: bool,

    /// Record which line launched each kernel, copy and allocation, for `report --by caller`
    #[arg(long, env = options::STACKS.name)]
    stacks: bool,

    /// Take HIP's own dispatch tables where a build has them. This displaces rocprofiler-sdk
    #[arg(long, env = "AQLTAP_HIP_TABLES")]
    hip_tables: bool,
}

impl Tracing {
    /// Whether any kind of trace was asked for by name, as in a script written for rocprofv3.
    pub fn is_given(&self) -> bool {
        [
            self.kernel_trace == Some(true),
            self.memory_copy_trace || self.memory_allocation_trace,
            self.marker_trace,
            self.hip_trace || self.hip_runtime_trace || self.hip_compiler_trace,
            self.hsa_trace || self.hsa_core_trace || self.hsa_amd_trace,
            self.runtime_trace || self.sys_trace,
        ]
        .contains(&true)
    }

    /// Whether the exported files are to list allocations and frees.
    pub fn wants_allocations(&self) -> bool {
        self.memory_allocation_trace || self.runtime_trace || self.sys_trace
    }

    /// Whether any kind of trace is on.
    pub fn records_anything(&self) -> bool {
        self.kernel_trace != Some(false) || self.is_given() || self.call_arguments
    }
}

impl OptionGroup for Tracing {
    fn configure(&self, environment: &mut Environment) -> Result<()> {
        let runtime = self.runtime_trace || self.sys_trace;
        let (hip, hsa) = (
            self.hip_trace || self.sys_trace,
            self.hsa_trace || self.sys_trace,
        );
        let (core, amd) = (hsa || self.hsa_core_trace, hsa || self.hsa_amd_trace);
        let (compiler, markers) = (hip || self.hip_compiler_trace, runtime || self.marker_trace);
        let only_arguments = self.call_arguments && !(core || amd || compiler || markers);
        let hip_runtime = hip || runtime || self.hip_runtime_trace || only_arguments;

        let no_kernels = self.kernel_trace == Some(false);
        environment.option(options::KERNEL_TRACE.name, no_kernels.then_some(0));
        for (variable, on) in [
            (
                options::MEMORY_COPY_TRACE.name,
                runtime || self.memory_copy_trace,
            ),
            (
                options::MEMORY_ALLOCATION_TRACE.name,
                self.memory_allocation_trace,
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

/// Has kernels and copies given the streams and the ids of the HIP calls that submit them.
pub fn record_streams(environment: &mut Environment) -> Result<()> {
    environment.switch(options::STREAMS.name, true);
    environment.preload(&embedded::HIP.unpack()?);
    Ok(())
}

/// Switches the tracing of roctx marks and ranges on. If the machine has no roctx library, aqltap's
/// is put on `LD_LIBRARY_PATH`, so that a program which asks for roctx still starts.
pub fn trace_markers(environment: &mut Environment) -> Result<()> {
    let ours = embedded::roctx()?;
    environment.switch(options::MARKER_TRACE.name, true);
    environment.preload(&ours);

    let mut search = environment.get("LD_LIBRARY_PATH").unwrap_or_default();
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
        search.push(if search.is_empty() { "" } else { ":" });
        search.push(ours.parent().unwrap_or(&ours));
        environment.set("LD_LIBRARY_PATH", search);
    }
    Ok(())
}

fn has_roctx(folder: &Path) -> bool {
    embedded::ROCTX_NAMES
        .iter()
        .any(|name| folder.join(name).exists())
}
