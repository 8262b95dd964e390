//! What the commands that read traces share.

use std::os::fd::{AsFd, AsRawFd};
use std::path::PathBuf;

use anyhow::{Result, bail};
use aqltap_report::names::Naming;
use aqltap_trace::read::TraceSet;

/// The traces to read.
#[derive(clap::Args)]
pub struct Input {
    /// Folders of traces, or single traces
    #[arg(value_name = "DIR", default_value = "aqltap-out")]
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
}

/// How kernels are named.
#[derive(clap::Args)]
#[command(next_help_heading = "Kernel names")]
pub struct NameOptions {
    /// Leave kernel names mangled
    #[arg(short = 'M', long, env = "AQLTAP_MANGLED_KERNELS")]
    mangled_kernels: bool,

    /// Show bare function names, without scope, template arguments or parameters
    #[arg(short = 'T', long, env = "AQLTAP_TRUNCATE_KERNELS")]
    truncate_kernels: bool,

    /// Name each dispatch after the innermost roctx range around its launch
    #[arg(long, env = "AQLTAP_KERNEL_RENAME")]
    pub kernel_rename: bool,
}

impl NameOptions {
    pub fn naming(&self) -> Naming {
        Naming {
            mangled: self.mangled_kernels,
            truncated: self.truncate_kernels,
            after_range: self.kernel_rename,
        }
    }
}

/// The number of columns, if `stream` is a terminal.
pub fn terminal_width(stream: impl AsFd) -> Option<usize> {
    // SAFETY: all zero is a valid `winsize`, and that is all that this request writes to.
    let size = unsafe {
        let mut size: libc::winsize = std::mem::zeroed();
        libc::ioctl(stream.as_fd().as_raw_fd(), libc::TIOCGWINSZ, &mut size);
        size
    };
    (size.ws_col > 0).then_some(size.ws_col.into())
}
