//! What the commands that read traces share.

use std::path::PathBuf;

use anyhow::{Result, bail};
use aqltap_report::Naming;
use aqltap_trace::read::{Trace, TraceSet};

use crate::window::Window;

/// Where `run` writes its traces, and the other commands look, unless they are told.
pub const DEFAULT_FOLDER: &str = "aqltap-out";

/// The traces to read.
#[derive(clap::Args)]
pub struct Input {
    /// Folders of traces, or single traces
    #[arg(value_name = "DIR", default_value = DEFAULT_FOLDER)]
    pub paths: Vec<PathBuf>,
}

impl Input {
    /// Finds the traces. It is an error if there is none that can be read.
    pub fn open(&self) -> Result<TraceSet> {
        let mut set = TraceSet::open(&self.paths)?;
        if !set.traces.is_empty() {
            return Ok(set);
        }
        if !set.unreadable.is_empty() {
            return Err(set.unreadable.swap_remove(0).into());
        }
        let paths: Vec<_> = self.paths.iter().map(|path| format!("{path:?}")).collect();
        bail!(
            "there is no trace in {}\n  \
             A process writes a *.aqltap file once it starts the ROCm runtime under aqltap.",
            paths.join(" or ")
        )
    }

    /// Finds the traces, and confines them to a window.
    pub fn open_within(&self, window: &Window) -> Result<TraceSet> {
        let mut set = self.open()?;
        window.apply(&mut set)?;
        Ok(set)
    }

    /// The same for a command that adds them all up. It tells the user if they come from more than
    /// one run.
    pub fn open_to_merge(&self, window: &Window) -> Result<TraceSet> {
        let set = self.open_within(window)?;
        let is_snapshot = |it: &Trace| it.process().snapshot_reason.is_some();
        if self.paths.len() == 1
            && !set.traces.iter().all(is_snapshot)
            && set.latest_job().len() < set.traces.len()
        {
            crate::say(
                "note: the folder holds more than one run, and all count. `run -d DIR` keeps runs apart.",
            );
        }
        Ok(set)
    }
}

/// How kernels' symbols are shown.
#[derive(clap::Args)]
#[command(next_help_heading = "Kernel names")]
pub struct SymbolOptions {
    /// Leave kernel names mangled
    #[arg(short = 'M', long, env = "AQLTAP_MANGLED_KERNELS")]
    mangled_kernels: bool,

    /// Show bare function names, without scope, template arguments or parameters
    #[arg(short = 'T', long, env = "AQLTAP_TRUNCATE_KERNELS")]
    truncate_kernels: bool,
}

impl SymbolOptions {
    pub fn naming(&self) -> Naming {
        Naming {
            mangled: self.mangled_kernels,
            truncated: self.truncate_kernels,
            after_range: false,
        }
    }
}

/// How kernels are named.
#[derive(clap::Args)]
#[command(next_help_heading = "Kernel names")]
pub struct NameOptions {
    #[command(flatten)]
    symbols: SymbolOptions,

    /// Name each dispatch after the innermost roctx range around its launch
    #[arg(long, env = "AQLTAP_KERNEL_RENAME")]
    pub kernel_rename: bool,
}

impl NameOptions {
    pub fn naming(&self) -> Naming {
        Naming {
            after_range: self.kernel_rename,
            ..self.symbols.naming()
        }
    }
}
