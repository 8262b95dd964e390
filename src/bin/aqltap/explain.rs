//! `aqltap explain`: what a live, hung or dead job's queues wait for.

use std::process::ExitCode;
use std::time::Duration;

use aqltap_report::explain::{Options, explain};

use crate::print::PrintOptions;
use crate::traces::{Input, SymbolOptions};
use crate::window::{Window, length};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// Call a process hung once it has had work pending, and finished none, for this long
    #[arg(long, value_name = "TIME", value_parser = length, default_value = "1s")]
    hang_timeout: Duration,

    /// Include the folder's earlier runs
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    printing: PrintOptions,

    #[command(flatten)]
    window: Window,

    #[command(flatten)]
    names: SymbolOptions,
}

pub fn main(args: Args) -> anyhow::Result<ExitCode> {
    let options = Options {
        hang_timeout: args.hang_timeout,
        all: args.all,
        naming: args.names.naming(),
    };
    let explanation = explain(&args.input.open_within(&args.window)?, options);
    if explanation.processes.is_empty() {
        anyhow::bail!("{}", explanation.unreadable.join("\n  "));
    }
    args.printing
        .print(&explanation, |layout| explanation.display(layout))?;
    Ok(ExitCode::SUCCESS)
}
