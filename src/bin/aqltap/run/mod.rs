//! `aqltap run`: starts a program under the tool library, and summarises what it did.
//!
//! This file has the options, and `launch` carries a run out.

mod amount;
mod background;
mod cap;
mod child;
mod contents;
mod environment;
mod files;
mod given;
mod input;
mod keys;
mod launch;
mod limits;
mod loading;
mod locks;
mod outcome;
mod patching;
mod platforms;
mod ranks;
mod recording;
mod refused;
mod rules;
mod run_traces;
mod selection;
mod sharing;
mod snapshots;
mod summary;
mod tools;
mod tracing;
mod watching;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use crate::traces::{DEFAULT_FOLDER, NameOptions};
use crate::{embedded, options};
pub use child::CannotStart;
pub use environment::Environment;
pub use launch::trace;

const EXAMPLES: &str = "\
Examples:
  aqltap run -- ./app
  aqltap run -d traces -- python train.py
  mpirun -n 8 aqltap run -d traces -- ./app";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
#[command(version, disable_version_flag = true)]
pub struct Args {
    /// The program and its arguments
    #[arg(value_name = "CMD", trailing_var_arg = true)]
    #[arg(required_unless_present_any = refused::names().chain(["input", "echo"]))]
    command: Vec<OsString>,

    /// Take options from a YAML or JSON file of rocprofv3's, and run CMD once for each of its jobs
    #[arg(short = 'i', long, env = "AQLTAP_INPUT", value_name = "FILE")]
    #[arg(help_heading = "Starting the program")]
    input: Option<PathBuf>,

    #[arg(short = 'v', long, action = clap::ArgAction::Version, hide = true)]
    version: (),

    #[command(flatten)]
    options: Options,
}

/// A group of related options of `aqltap run`. To add a group, give it a field of [`Options`] and a
/// place in `Options::groups`.
///
/// Every option names an `AQLTAP_*` variable with `env =`. A plain `bool` field then accepts
/// `--switch=no` as well.
pub trait OptionGroup {
    /// Checks the options, and passes them to the tool library. An error stops the run before the
    /// program starts.
    fn configure(&self, environment: &mut Environment) -> Result<()>;
}

/// Everything about a run but its program.
#[derive(clap::Args)]
pub struct Options {
    // This comes first, because each later field takes its values away as it is parsed.
    #[command(flatten)]
    given: given::Given,

    /// The folder for the trace and any exports; %rank% and other keys are replaced
    #[arg(short = 'd', long, env = options::OUTPUT.name, value_name = "DIR")]
    #[arg(default_value = DEFAULT_FOLDER)]
    pub output_directory: PathBuf,

    #[command(flatten)]
    pub tracing: tracing::Tracing,

    #[command(flatten)]
    pub recording: recording::Recording,

    #[command(flatten)]
    rules: rules::Rules,

    #[command(flatten)]
    tools: tools::Tools,

    #[command(flatten)]
    patching: patching::Patching,

    #[command(flatten)]
    selection: selection::Selection,

    #[command(flatten)]
    watching: watching::Watching,

    #[command(flatten)]
    snapshots: snapshots::Snapshots,

    #[command(flatten)]
    limits: limits::Limits,

    #[command(flatten)]
    files: files::Files,

    #[command(flatten)]
    summary: summary::Summary,

    #[command(flatten)]
    ranks: ranks::Ranks,

    #[command(flatten)]
    loading: loading::Loading,

    #[command(flatten)]
    names: NameOptions,

    #[command(flatten)]
    refused: refused::Refused,
}

impl Options {
    fn groups(&self) -> Vec<&dyn OptionGroup> {
        vec![
            &self.loading,
            &self.ranks,
            &self.tracing,
            &self.recording,
            &self.selection,
            &self.watching,
            &self.snapshots,
            &self.names,
            &self.patching,
            &self.rules,
            &self.limits,
        ]
    }
}

impl OptionGroup for NameOptions {
    fn configure(&self, environment: &mut Environment) -> Result<()> {
        match self.kernel_rename {
            true => tracing::trace_markers(environment),
            false => Ok(()),
        }
    }
}

pub fn main(args: Args) -> Result<ExitCode> {
    args.options.refused.check()?;
    let mut jobs = match &args.input {
        Some(file) => input::jobs(file, &args.options.given)?,
        None => vec![args],
    };
    let several = jobs.len() > 1;
    for (n, job) in (1..).zip(&mut jobs) {
        ensure!(
            !job.command.is_empty() || job.options.loading.echo,
            "there is no program to run\n  Name it after `--`, as in `aqltap run -- ./app`."
        );
        if several {
            check_pass(&job.options).with_context(|| format!("job {n}"))?;
            job.options.output_directory.push(format!("pass_{n}"));
        }
    }
    let mut status = ExitCode::SUCCESS;
    for job in jobs.iter().take_while(|_| !child::was_asked_to_end()) {
        let mut command = Command::new(job.command.first().cloned().unwrap_or_default());
        command.args(job.command.iter().skip(1));
        let ended = trace(&job.options, command)?;
        if ended != ExitCode::SUCCESS {
            status = ended;
        }
    }
    Ok(status)
}

/// Checks one of several jobs, before the first of them runs.
fn check_pass(options: &Options) -> Result<()> {
    environment(options)?;
    ensure!(
        !(options.files.output_file.as_deref()).is_some_and(Path::is_absolute),
        "each job would replace the files of the last\n  Give the folder with -d, and only the name with -o."
    );
    Ok(())
}

/// The variables for the traced program, but for those that name the run and its folder.
fn environment(options: &Options) -> Result<Environment> {
    options.refused.check()?;
    options.summary.check()?;
    options.files.check()?;
    let mut environment = Environment::default();
    for group in options.groups() {
        group.configure(&mut environment)?;
    }
    // The tool library is preloaded as well as listed in `HSA_TOOLS_LIB`, because some programs
    // overwrite that variable and some runtimes skip it.
    let tool = embedded::TOOL.unpack()?;
    environment.load_tool(&tool);
    environment.preload(&tool);
    options.tools.load(&mut environment)?;
    environment.switch(options::LOAD_OLD_TOOLS.name, true);
    // A run that the program starts has its own options, and is not to repeat this file's jobs.
    environment.switch("AQLTAP_INPUT", false);
    Ok(environment)
}
