//! `aqltap demo`: traces a built-in workload, on the GPU if there is one.

#[path = "../../../../demo/heat.rs"]
mod heat;
pub mod workload;

use std::env;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::{gpu, run, say};

const SOURCE: &str = include_str!("../../../../demo/heat.rs");
/// What only the line with the planted problem holds.
const PLANTED: &str = "read_next_job());";

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    #[command(flatten)]
    options: run::Options,
}

pub fn main(Args { mut options }: Args) -> Result<ExitCode> {
    if !options.recording.software_gpu
        && let Err(absence) = gpu::check()
    {
        let absence = absence.to_string();
        let reason = absence.lines().next().unwrap_or_default();
        say(format_args!(
            "aqltap: {reason}, so the demo runs on the software GPU"
        ));
        options.recording.software_gpu = true;
    }
    // An installed aqltap has no source files, so the line that the finding will name is shown here.
    if let Some((number, line)) = (1..).zip(SOURCE.lines()).find(|it| it.1.contains(PLANTED)) {
        say(format_args!(
            "aqltap: the demo has a problem planted at demo/heat.rs:{number}\n    {}",
            line.trim()
        ));
    }
    options.tracing.stacks = true;
    let mut workload = Command::new(env::current_exe().context("cannot find our own program")?);
    workload.arg("demo-workload");
    run::trace(&options, workload)
}
