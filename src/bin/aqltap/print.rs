//! Prints results, as text that fits the terminal or as JSON.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::os::fd::{AsFd, AsRawFd};

use anyhow::Result;
use aqltap_report::text::Layout;

/// How a result is printed.
#[derive(clap::Args)]
pub struct PrintOptions {
    /// Print JSON, with every row and whole names
    #[arg(long)]
    json: bool,

    /// Show at most N rows of each table, or all with 0 [default: what suits a terminal, else all]
    #[arg(long, value_name = "N", conflicts_with = "json")]
    top: Option<usize>,
}

impl PrintOptions {
    /// Whether the result is printed as JSON.
    pub fn is_json(&self) -> bool {
        self.json
    }

    /// Prints `value` as JSON if `--json` was given. Otherwise prints what `text` makes for the
    /// terminal's layout.
    pub fn print<T: Display>(
        &self,
        value: &impl serde::Serialize,
        text: impl FnOnce(Layout) -> T,
    ) -> Result<()> {
        self.print_briefly(Layout::ROWS, value, text)
    }

    /// Prints as [`Self::print`] does, but gives a terminal `rows` rows of each table by default.
    pub fn print_briefly<T: Display>(
        &self,
        rows: usize,
        value: &impl serde::Serialize,
        text: impl FnOnce(Layout) -> T,
    ) -> Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        if self.json {
            write_json(&mut out, value)?;
        } else {
            let width = terminal_width(io::stdout());
            let rows = self.top.or(width.map(|_| rows)).filter(|&rows| rows > 0);
            let layout = Layout {
                width: width.unwrap_or(usize::MAX),
                rows: rows.unwrap_or(usize::MAX),
            };
            write!(out, "{}", text(layout))?;
        }
        Ok(out.flush()?)
    }
}

/// Writes indented JSON and a newline. A failed write comes back as the `io::Error` of `out`, so
/// that the caller can recognise a closed pipe.
pub fn write_json(mut out: impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)
}

/// The number of columns of the terminal that `stream` is, or `None` if it is no terminal.
pub fn terminal_width(stream: impl AsFd) -> Option<usize> {
    terminal_size(stream).map(|(columns, _)| columns)
}

/// The numbers of columns and rows of the terminal that `stream` is, or `None` if it is no
/// terminal.
pub fn terminal_size(stream: impl AsFd) -> Option<(usize, usize)> {
    // SAFETY: `winsize` holds only integers, so all zero is valid, and the `TIOCGWINSZ` request
    // writes one `winsize` and nothing else.
    let size = unsafe {
        let mut size: libc::winsize = std::mem::zeroed();
        libc::ioctl(stream.as_fd().as_raw_fd(), libc::TIOCGWINSZ, &mut size);
        size
    };
    (size.ws_col > 0).then_some((size.ws_col.into(), size.ws_row.into()))
}
