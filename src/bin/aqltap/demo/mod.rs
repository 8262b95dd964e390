//! `aqltap demo`: traces a built-in workload, on the GPU if there is one.

pub mod workload;

use std::env;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::{gpu, run, say};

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
    let mut workload = Command::new(env::current_exe().context("cannot find our own program")?);
    workload.arg("demo-workload");
    run::trace(&options, workload)
}
