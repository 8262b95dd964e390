//! `aqltap run`: starts a program under the tool library, and summarises what it did.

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
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, SystemTime};
use std::{fs, path};

use anyhow::{Context, Result, anyhow, ensure};
use aqltap_report::summary::summarize;
use aqltap_trace::fold;
use aqltap_trace::launcher::{Keeper, Shortfall};
use aqltap_trace::read::TraceSet;

pub use child::CannotStart;
pub use environment::Environment;

use crate::options;
use crate::traces::NameOptions;
use crate::{embedded, say};
use cap::Cap;
use files::Plan;
use keys::Keys;
use locks::Member;
use sharing::{Exporting, RunId, digest};

const DEFAULT_FOLDER: &str = "aqltap-out";

/// How long `--process-sync` keeps a rank whose program has failed. The others may be waiting for
/// that program, and are stopped only once their launcher hears of the failure.
const PATIENCE_AFTER_FAILURE: Duration = Duration::from_secs(10);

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

/// Runs `command` traced, prints the summary, and ends as the command did.
pub fn trace(options: &Options, mut command: Command) -> Result<ExitCode> {
    let mut environment = environment(options)?;
    let place = options.ranks.place();
    let is_selected = options.ranks.selects(place.as_ref())?;
    if !is_selected {
        tracing::record_nothing(&mut environment);
    }
    if options.loading.echo {
        options.loading.describe(&options.given, &environment);
        writeln!(io::stdout(), "command: {command:?}")?;
        return Ok(ExitCode::SUCCESS);
    }

    let keys = Keys::new(&command, place.as_ref());
    let folder = match keys.known_part(&options.output_directory) {
        none if none.as_os_str().is_empty() => DEFAULT_FOLDER.into(),
        folder => folder,
    };
    let (absolute, began) = prepare_folder(&folder)?;
    environment.set(options::OUTPUT.name, absolute);

    let outer = environment.get("AQLTAP_RUN_ID").unwrap_or_default();
    let launch = (outer.to_string_lossy(), ranks::launch(place.as_ref()));
    let plan = Plan::of(options).filter(|_| is_selected);
    if plan.is_some() {
        tracing::record_streams(&mut environment)?;
    }
    // The ranks whose files have the same name form a job, whose last rank to end exports for all.
    let name = (plan.as_ref())
        .and_then(|plan| plan.name(&keys))
        .filter(|_| place.is_some());
    let job = name.map(|name| digest((&launch, files::full_path(&name))));
    let in_job = job
        .as_ref()
        .map(|job| Member::join(&folder, &format!("job-{job}")));
    let in_launch = options.ranks.process_sync.then(|| {
        let common = keys::fixed_part(&options.output_directory);
        Member::join(common, &format!("sync-{}", digest(&launch)))
    });
    let exporting = plan.as_ref().map(|plan| Exporting {
        pattern: plan.pattern(&keys),
        job,
        began,
    });
    let run_id = RunId::new(&launch.0, exporting);
    let (id, naming) = (&run_id.text, options.names.naming());
    environment.set("AQLTAP_RUN_ID", id);

    options.loading.describe(&options.given, &environment);
    environment.apply(&mut command);
    let keeper = Keeper::start(id).inspect_err(|error| {
        say(format_args!(
            "warning: cannot listen for the program's processes, so one that leaves no trace will go unnoticed: {error}"
        ));
    });
    let started = |pid| keeper.iter().for_each(|it| it.program_has_started(pid));
    let run = || child::run(&mut command, started);
    let mut of_ranks = keys.folders_of_ranks(&options.output_directory);
    of_ranks.retain(|it| !it.as_os_str().is_empty());
    if !of_ranks.contains(&folder) {
        of_ranks.push(folder.clone());
    }
    let place = snapshots::Place {
        run: id,
        folder: &folder,
        of_ranks: &of_ranks,
    };
    let run = || options.snapshots.during(place, naming, run);
    let run = || (options.watching).during(&folder, id, naming, run);
    let cap = (options.recording.max_folder_size).map(|bytes| Cap::new(&folder, bytes, id));
    let mut cap = cap.transpose()?;
    let status = match &mut cap {
        Some(cap) => cap.during(run),
        None => run(),
    }?;
    let mut shortfalls = keeper.map_or_else(|_| Vec::new(), |keeper| keeper.finish(status));
    let were_removed = cap.is_some() && cap::excuse_removed(&mut shortfalls);

    let ours = outcome::of_run(&TraceSet::directly_in(&folder).traces, id);
    for error in ours
        .traces
        .iter()
        .flat_map(|trace| fold::fold(trace.path()))
    {
        say(format_args!("warning: {error}"));
    }
    fold::sweep();
    let mut failed = if !is_selected {
        false
    } else if ours.traces.is_empty() && shortfalls.is_empty() {
        let expected = options.tracing.records_anything() && !were_removed;
        outcome::no_trace(&environment, &folder, expected) || were_removed && !folder.is_dir()
    } else {
        // A run that has lost its whole folder fails even without `--strict`.
        conclude(options, &ours, shortfalls, &folder) || !folder.is_dir()
    };
    sharing::mark_the_end(&ours.traces);
    if let Some(plan) = plan
        && let Err(error) = export_if_last(&plan, in_job, &folder, &run_id, &keys)
    {
        let again = match plan.formats() {
            none if none.is_empty() => format!("report {}", folder.display()),
            formats => format!("export {} -f {formats}", folder.display()),
        };
        say(format_args!(
            "error: {error:#}\n  The trace is whole; `aqltap {again}` tries again."
        ));
        failed = true;
    }
    cap.iter().for_each(Cap::enforce);
    if let Some(in_launch) = in_launch {
        in_launch.leave((!status.success()).then_some(PATIENCE_AFTER_FAILURE));
    }
    if failed && status.success() {
        return Ok(ExitCode::FAILURE);
    }
    Ok(child::end_like(status))
}

/// Exports the files, unless another rank of this run's job still runs, and so will do it for all.
fn export_if_last(
    plan: &Plan,
    in_job: Option<Member>,
    folder: &Path,
    id: &RunId,
    keys: &Keys,
) -> Result<()> {
    match in_job.map(|member| member.leave(Some(Duration::ZERO))) {
        Some(None) => Ok(()),
        // The last rank holds the job's lock until the files are written.
        _lock => plan.export(folder, id, keys),
    }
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
    options.summary.print(&report, folder);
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
/// run only to lose its trace. Returns the folder's absolute path, and the time by the clock
/// that dates its files.
fn prepare_folder(folder: &Path) -> Result<(PathBuf, SystemTime)> {
    let absolute = path::absolute(folder).context("cannot tell where the output folder is")?;
    // The folder is never writable by all users, whatever the umask, so that strangers cannot
    // replace a trace.
    let made = fs::DirBuilder::new()
        .recursive(true)
        .mode(0o775)
        .create(&absolute);
    let now = made
        .and_then(|()| tempfile::tempfile_in(&absolute)?.metadata()?.modified())
        .map_err(|cause| {
            anyhow!(
                "cannot write to the output folder {}: {cause}\n  Choose another with `-d DIR`.",
                folder.display()
            )
        })?;
    Ok((absolute, now))
}
