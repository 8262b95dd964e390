//! `aqltap completions`: a shell's completion script, made from the same grammar as `--help`.

use std::io::{self, Write};
use std::process::ExitCode;

pub fn main(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    // `clap_complete` panics if a write fails, so the script is built in memory and then printed.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::grammar(), "aqltap", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
