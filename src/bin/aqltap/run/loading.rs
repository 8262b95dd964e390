//! Options for the libraries that the program starts with, and for diagnostics.

use std::path::{self, PathBuf};

use anyhow::{Result, ensure};

use super::given::Given;
use super::{Environment, OptionGroup};
use crate::{options, say};

#[derive(clap::Args)]
#[command(next_help_heading = "Starting the program")]
pub struct Loading {
    /// Put these libraries first in the program's LD_PRELOAD, as a sanitizer needs
    #[arg(long, env = "AQLTAP_PRELOAD", value_name = "LIB")]
    #[arg(num_args = 0.., value_delimiter = ':')]
    preload: Vec<String>,

    /// Put PATH/lib last in the program's LD_LIBRARY_PATH
    #[arg(long, env = "AQLTAP_ROCM_ROOT", value_name = "PATH")]
    rocm_root: Option<PathBuf>,

    /// Which diagnostics go to stderr. `config` prints the options, and `env` the variables
    #[arg(
        long,
        env = "AQLTAP_LOG_LEVEL",
        value_name = "LEVEL",
        ignore_case = true
    )]
    log_level: Option<LogLevel>,

    /// Check the options and print the command, but do not run it
    #[arg(long, env = "AQLTAP_ECHO")]
    pub echo: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogLevel {
    Fatal,
    Error,
    Warning,
    Info,
    Trace,
    Env,
    Config,
}

impl OptionGroup for Loading {
    fn configure(&self, environment: &mut Environment) -> Result<()> {
        let theirs = environment.get("LD_PRELOAD").unwrap_or_default();
        let libraries = self.preload.iter().filter(|library| !library.is_empty());
        let first = String::from_iter(libraries.map(|library| format!("{library}:")));
        if !first.is_empty() {
            environment.set("LD_PRELOAD", [first.into(), theirs].join("".as_ref()));
        }
        if let Some(root) = &self.rocm_root {
            let folder = path::absolute(root.join("lib"))?;
            ensure!(
                folder.is_dir(),
                "--rocm-root: there is no folder {folder:?}"
            );
            environment.search_last(&folder);
        }
        let level = match self.log_level {
            Some(LogLevel::Fatal | LogLevel::Error) => "error",
            Some(LogLevel::Warning) => "warn",
            Some(LogLevel::Info) => "info",
            Some(LogLevel::Trace) => "trace",
            Some(LogLevel::Env | LogLevel::Config) | None => return Ok(()),
        };
        environment.set(options::LOG.name, level);
        Ok(())
    }
}

impl Loading {
    /// Prints the run's options and the variables that it sets, if the log level asks for them.
    pub fn describe(&self, given: &Given, environment: &Environment) {
        use LogLevel::*;
        if matches!(self.log_level, Some(Config | Info | Trace)) {
            say(format_args!("aqltap: options: {}", given.as_input_file()));
        }
        if matches!(self.log_level, Some(Env | Info | Trace)) {
            let line =
                |(name, value): (_, &std::ffi::OsStr)| format!("\n  {name}={}", value.display());
            let lines = String::from_iter(environment.settings().map(line));
            say(format_args!("aqltap: variables:{lines}"));
        }
    }
}
