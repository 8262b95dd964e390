//! `aqltap manual`: the man pages, made from the same grammar as `--help`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};

pub fn main(folder: &Path) -> Result<ExitCode> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(crate::grammar(), folder))
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}
