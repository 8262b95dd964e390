//! Options that change or save code objects as they load.

use std::fs;
use std::path::{self, PathBuf};

use anyhow::{Context, Result};
use aqltap_codeobj::Rules;

use super::{Environment, OptionGroup};
use crate::options;

#[derive(clap::Args)]
#[command(next_help_heading = "Patching")]
pub struct Patching {
    /// Patch kernels as they load, as in '--wait-after-memory --kernel gemm'. See `aqltap patch --help`
    #[arg(
        long,
        env = options::PATCH.name,
        value_name = "RULES",
        allow_hyphen_values = true
    )]
    patch: Vec<Rules>,

    /// Save each loaded code object in this folder, named by its content
    #[arg(long, env = options::DUMP_CODE.name, value_name = "DIR")]
    dump_code: Option<PathBuf>,

    /// Load the file of that name in this folder instead, where there is one
    #[arg(long, env = options::REPLACE_CODE.name, value_name = "DIR")]
    replace_code: Option<PathBuf>,
}

impl OptionGroup for Patching {
    fn configure(&self, environment: &mut Environment) -> Result<()> {
        if !self.patch.is_empty() {
            // When a rule is displayed, it carries its own `--kernel` and `--sites`. The rules of
            // several `--patch` options can therefore be joined without one narrowing another.
            let lines: Vec<_> = self.patch.iter().map(Rules::to_string).collect();
            environment.set(
                options::PATCH.name,
                lines.join(" ").parse::<Rules>()?.to_string(),
            );
        }
        if let Some(folder) = &self.dump_code {
            let writable = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
            writable
                .with_context(|| format!("--dump-code: cannot write to {}", folder.display()))?;
            environment.set(options::DUMP_CODE.name, path::absolute(folder)?);
        }
        if let Some(folder) = &self.replace_code {
            fs::read_dir(folder)
                .with_context(|| format!("--replace-code: cannot read {}", folder.display()))?;
            environment.set(options::REPLACE_CODE.name, path::absolute(folder)?);
        }
        Ok(())
    }
}
