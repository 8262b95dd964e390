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

    /// Print the text of aqltap.h instead, for writing a tool in C or C++
    #[arg(long, conflicts_with = "software_gpu")]
    header: bool,
}

pub fn main(args: Args) -> anyhow::Result<ExitCode> {
    if args.header {
        io::stdout().write_all(include_bytes!("../../../include/aqltap.h"))?;
        return Ok(ExitCode::SUCCESS);
    }
    let library = if args.software_gpu {
        &SOFTWARE_GPU
    } else {
        &TOOL
    };
    let path = library.unpack()?;
    io::stdout().write_all(&[path.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(ExitCode::SUCCESS)
}
