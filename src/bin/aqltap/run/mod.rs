//! `aqltap run`: starts a program under the tool library, and summarises what it did.

mod child;
mod environment;
mod files;
mod keys;
mod limits;
mod outcome;
mod patching;
mod platforms;
mod ranks;
mod recording;
mod refused;
mod rules;
mod selection;
mod tools;
mod tracing;
mod watching;

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitCode};
use std::time::SystemTime;
use std::{fs, path};

use anyhow::{Context, Result, anyhow};
use aqltap_report::summary::summarize;
use aqltap_trace::fold;
use aqltap_trace::launcher::{Keeper, Shortfall};
use aqltap_trace::read::TraceSet;

pub use child::CannotStart;
pub use environment::Environment;

use crate::options;
use crate::traces::NameOptions;
use crate::{embedded, say};
use keys::Keys;
use ranks::JobLock;

const DEFAULT_FOLDER: &str = "aqltap-out";

const EXAMPLES: &str = "\
Examples:
  aqltap run -- ./app
  aqltap run -d traces -- python train.py
  mpirun -n 8 aqltap run -d traces -- ./app";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct Args {
    /// The program and its arguments
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,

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
    /// The folder for the trace and any exports; %rank% and other keys are replaced
    #[arg(short = 'd', long, env = options::OUTPUT.name, value_name = "DIR")]
    #[arg(default_value = DEFAULT_FOLDER)]
    pub output_directory: PathBuf,

    /// Print the summary on stderr. With `no`, it is printed only if something is missing
    #[arg(short = 'S', long, env = "AQLTAP_SUMMARY", value_name = "BOOL")]
    #[arg(action = clap::ArgAction::Set, value_parser = options::truth)]
    #[arg(num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "yes", default_missing_value = "yes")]
    summary: bool,

    #[command(flatten)]
    tracing: tracing::Tracing,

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
    limits: limits::Limits,

    #[command(flatten)]
    files: files::Files,

    #[command(flatten)]
    names: NameOptions,

    #[command(flatten)]
    refused: refused::Refused,
}

impl Options {
    fn groups(&self) -> Vec<&dyn OptionGroup> {
        vec![
            &self.refused,
            &self.tracing,
            &self.recording,
            &self.selection,
            &self.watching,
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
    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]);
    trace(&args.options, command)
}

/// Runs `command` traced, prints the summary, and ends as the command did.
pub fn trace(options: &Options, mut command: Command) -> Result<ExitCode> {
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

    let keys = Keys::new(&command);
    let folder = match keys.known_part(&options.output_directory) {
        none if none.as_os_str().is_empty() => DEFAULT_FOLDER.into(),
        folder => folder,
    };
    environment.set(options::OUTPUT.name, prepare_folder(&folder)?);

    let naming = options.names.naming();
    let plan = (options.files).plan(&options.output_directory, naming, &options.tracing);
    if plan.is_some() {
        tracing::record_streams(&mut environment)?;
    }
    let shared_name = plan.as_ref().and_then(|plan| plan.name(&keys));
    let job = shared_name.and_then(ranks::job);
    let job_lock = job.as_ref().map(|job| JobLock::join(&folder, job));
    // Every traced process writes the run's id into its trace. The id starts with that of any
    // enclosing `aqltap run`, followed by that of the parallel job, so that the enclosing run and
    // the job can each find their traces by a prefix.
    let outer = environment.get("AQLTAP_RUN_ID").unwrap_or_default();
    let job_prefix = format!("{}{}", outer.to_string_lossy(), job.unwrap_or_default());
    let own = RandomState::new().hash_one((process::id(), SystemTime::now()));
    let id = format!("{job_prefix}{own:016x}");
    environment.set("AQLTAP_RUN_ID", &id);

    environment.apply(&mut command);
    let keeper = Keeper::start(&id).inspect_err(|error| {
        say(format_args!(
            "warning: cannot listen for the program's processes, so one that leaves no trace will go unnoticed: {error}"
        ));
    });
    let started = |pid| keeper.iter().for_each(|it| it.program_has_started(pid));
    let run = || child::run(&mut command, started);
    let status = (options.watching).during(&folder, &id, naming, run)?;
    let shortfalls = keeper.map_or_else(|_| Vec::new(), |keeper| keeper.finish(status));

    let ours = outcome::of_run(&TraceSet::directly_in(&folder).traces, &id);
    for error in ours
        .traces
        .iter()
        .flat_map(|trace| fold::fold(trace.path()))
    {
        say(format_args!("warning: {error}"));
    }
    fold::sweep();
    let mut failed = if ours.traces.is_empty() && shortfalls.is_empty() {
        outcome::no_trace(&environment, &folder, options.tracing.records_anything())
    } else {
        // A run that has lost its whole folder fails even without `--strict`.
        conclude(options, &ours, shortfalls, &folder) || !folder.is_dir()
    };
    if let Some(plan) = plan
        && let Err(error) = match job_lock {
            None => plan.export(&ours.traces, &keys),
            Some(job_lock) => {
                let whole_job =
                    || outcome::of_job(&TraceSet::directly_in(&folder).traces, &job_prefix, &id);
                let export = || plan.export(&whole_job(), &keys);
                job_lock.if_last(export).unwrap_or(Ok(()))
            }
        }
    {
        say(format_args!(
            "error: {error:#}\n  The trace is whole; `aqltap export {} -f {}` tries again.",
            folder.display(),
            plan.formats()
        ));
        failed = true;
    }
    if failed && status.success() {
        return Ok(ExitCode::FAILURE);
    }
    Ok(child::end_like(status))
}

/// Prints the summary if the user wants it, or if the trace is empty or lost records. Returns
/// whether `--strict` makes the run fail.
fn conclude(
    options: &Options,
    traces: &TraceSet,
    shortfalls: Vec<Shortfall>,
    folder: &Path,
) -> bool {
    let mut report = summarize(traces, options.names.naming());
    report.include(shortfalls);
    if options.summary || report.empty_because.is_some() || report.lost_anything() {
        outcome::summary(&report, folder);
    }
    if report.processes.iter().any(|it| !it.faults.is_empty()) {
        outcome::faults(traces, options.names.naming());
    }
    let failed = options.recording.strict && report.lost_anything();
    if failed {
        say("error: records were lost, and --strict is set");
    }
    failed
}

/// Creates the output folder and checks that a file can be made in it, so that a long job does not
/// run only to lose its trace. Returns the folder's absolute path.
fn prepare_folder(folder: &Path) -> Result<PathBuf> {
    let absolute = path::absolute(folder).context("cannot tell where the output folder is")?;
    // The folder is never writable by all users, whatever the umask, so that strangers cannot
    // replace a trace.
    let made = fs::DirBuilder::new()
        .recursive(true)
        .mode(0o775)
        .create(&absolute);
    made.and_then(|()| tempfile::tempfile_in(&absolute))
        .map_err(|cause| {
            anyhow!(
                "cannot write to the output folder {}: {cause}\n  Choose another with `-d DIR`.",
                folder.display()
            )
        })?;
    Ok(absolute)
}
