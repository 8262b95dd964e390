//! `aqltap lib`: prints where a shared library is, unpacking it first.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use crate::embedded::{SOFTWARE_GPU, TOOL};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  HSA_TOOLS_LIB=$(aqltap lib) ./app")]
pub struct Args {
    /// Print the software GPU's library instead, for LD_PRELOAD
    #[arg(long)]
    software_gpu: bool,
}

pub fn main(args: Args) -> anyhow::Result<ExitCode> {
    let library = if args.software_gpu {
        &SOFTWARE_GPU
    } else {
        &TOOL
    };
    let path = library.unpack()?;
    io::stdout().write_all(&[path.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(ExitCode::SUCCESS)
}
