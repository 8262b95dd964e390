//! What the commands that read traces share.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::path::PathBuf;

use anyhow::{Result, bail};
use aqltap_report::explain::latest_job;
use aqltap_report::names::Naming;
use aqltap_report::summary::Layout;
use aqltap_trace::read::TraceSet;

use crate::report::ROWS;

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

    /// The same, for a command that adds all traces up. It says so if they are of several runs.
    pub fn open_to_merge(&self) -> Result<TraceSet> {
        let set = self.open()?;
        if self.paths.len() == 1 && latest_job(&set.traces).len() < set.traces.len() {
            crate::say(
                "note: the folder holds more than one run, and all count. `run -d DIR` keeps runs apart.",
            );
        }
        Ok(set)
    }
}

/// How a result is printed.
#[derive(clap::Args)]
pub struct Output {
    /// Print JSON, with every row and whole names
    #[arg(long)]
    json: bool,

    /// Show at most N rows of each table, or all with 0 [default: 30 on a terminal, else all]
    #[arg(long, value_name = "N", conflicts_with = "json")]
    top: Option<usize>,
}

impl Output {
    /// Prints `value` as JSON, or else `text`.
    pub fn print<T: Display>(
        &self,
        value: &impl serde::Serialize,
        text: impl FnOnce(Layout) -> T,
    ) -> Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        if self.json {
            serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from)?;
            writeln!(out)?;
        } else {
            let width = terminal_width(io::stdout());
            let rows = self.top.or(width.map(|_| ROWS)).filter(|&rows| rows > 0);
            let layout = Layout {
                width: width.unwrap_or(usize::MAX),
                rows: rows.unwrap_or(usize::MAX),
            };
            write!(out, "{}", text(layout))?;
        }
        Ok(out.flush()?)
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

/// The number of columns, if `stream` is a terminal.
pub fn terminal_width(stream: impl AsFd) -> Option<usize> {
    terminal_size(stream).map(|(columns, _)| columns)
}

/// The columns and the rows, if `stream` is a terminal.
pub fn terminal_size(stream: impl AsFd) -> Option<(usize, usize)> {
    // SAFETY: all zero is a valid `winsize`, and that is all that this request writes to.
    let size = unsafe {
        let mut size: libc::winsize = std::mem::zeroed();
        libc::ioctl(stream.as_fd().as_raw_fd(), libc::TIOCGWINSZ, &mut size);
        size
    };
    (size.ws_col > 0).then_some((size.ws_col.into(), size.ws_row.into()))
}
