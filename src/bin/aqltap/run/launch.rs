//! One run from start to end: its folder and its id, the program and the threads beside it, and then
//! the summary and the exports.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use aqltap_trace::fold;
use aqltap_trace::launcher::Keeper;

use super::cap::{self, Cap};
use super::files::{self, Plan};
use super::keys::{self, Keys};
use super::locks::Member;
use super::sharing::{self, Exporting, RunId, digest};
use super::{Options, child, environment, outcome, ranks, snapshots, tracing};
use crate::traces::DEFAULT_FOLDER;
use crate::{options, say};

/// How long `--process-sync` keeps a rank whose program has failed. The others may be waiting for
/// that program, and are stopped only once their launcher hears of the failure.
const PATIENCE_AFTER_FAILURE: Duration = Duration::from_secs(10);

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

    let ours = outcome::of_run(&folder, id);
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
        outcome::conclude(options, &ours, shortfalls, &folder) || !folder.is_dir()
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
