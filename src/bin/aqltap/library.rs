//! `aqltap lib`: prints where a shared library is, unpacking it first.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use crate::embedded::{self, HIP, REGISTER, SOFTWARE_GPU, TOOL};

#[derive(clap::Args)]
#[group(multiple = false)]
#[command(after_help = "Example:\n  HSA_TOOLS_LIB=$(aqltap lib) ./app")]
pub struct Args {
    /// Print the software GPU's library instead, for LD_PRELOAD
    #[arg(long)]
    software_gpu: bool,

    /// Print the library through which HIP calls are seen, for LD_PRELOAD
    #[arg(long)]
    hip: bool,

    /// Print the library through which roctx calls are seen. It also stands in for roctx
    #[arg(long)]
    roctx: bool,

    /// Print the receiver of HIP's own tables, for LD_PRELOAD and ROCPROFILER_REGISTER_LIBRARY
    #[arg(long)]
    register: bool,

    /// Print the text of aqltap.h instead, for writing a tool in C or C++
    #[arg(long)]
    header: bool,

    /// Print the text of aqltap_functions.h, with each API function's id and arguments
    #[arg(long)]
    functions_header: bool,
}

pub fn main(args: Args) -> anyhow::Result<ExitCode> {
    if args.header || args.functions_header {
        let text: &[u8] = if args.header {
            include_bytes!("../../../include/aqltap.h")
        } else {
            include_bytes!("../../../include/aqltap_functions.h")
        };
        io::stdout().write_all(text)?;
        return Ok(ExitCode::SUCCESS);
    }
    let path = match args {
        Args {
            software_gpu: true, ..
        } => SOFTWARE_GPU.unpack(),
        Args { hip: true, .. } => HIP.unpack(),
        Args { roctx: true, .. } => embedded::roctx(),
        Args { register: true, .. } => REGISTER.unpack(),
        _ => TOOL.unpack(),
    }?;
    io::stdout().write_all(&[path.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(ExitCode::SUCCESS)
}
