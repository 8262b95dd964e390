//! `aqltap report`: the summary of traces.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use aqltap_report::summary::{Layout, summarize};

use crate::traces::{Input, NameOptions, terminal_width};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// Print JSON, with every row and whole names
    #[arg(long)]
    json: bool,

    /// Show at most N rows of each table, or all with 0 [default: 30 on a terminal, else all]
    #[arg(long, value_name = "N", conflicts_with = "json")]
    top: Option<usize>,

    #[command(flatten)]
    names: NameOptions,
}

/// The rows of a table that are shown unasked.
pub const ROWS: usize = 30;

pub fn main(args: Args) -> anyhow::Result<ExitCode> {
    let report = summarize(&args.input.open()?, args.names.naming());
    if report.processes.is_empty() {
        anyhow::bail!("{}", report.unreadable.join("\n  "));
    }
    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        serde_json::to_writer_pretty(&mut out, &report).map_err(io::Error::from)?;
        writeln!(out)?;
    } else {
        let width = terminal_width(io::stdout());
        let rows = args.top.or(width.map(|_| ROWS)).filter(|&rows| rows > 0);
        let layout = Layout {
            width: width.unwrap_or(usize::MAX),
            rows: rows.unwrap_or(usize::MAX),
        };
        write!(out, "{}", report.display(layout))?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}
