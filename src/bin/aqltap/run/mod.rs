//! `aqltap run`: starts a program under the tool library, and summarises what it did.

mod child;
mod environment;
mod recording;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitCode};
use std::time::SystemTime;
use std::{fs, path};

use anyhow::{Context, Result, anyhow};

pub use child::CannotStart;
pub use environment::Environment;

use crate::embedded;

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

/// A group of options. To add one, give it a field of [`Options`] and a place in `topics`.
///
/// Every option names an `AQLTAP_*` variable with `env =`. A plain `bool` field then accepts
/// `--switch=no` as well.
pub trait Topic {
    /// Checks the options, and passes them to the tool library. An error stops the run before the
    /// program starts.
    fn configure(&self, environment: &mut Environment) -> Result<()>;
}

/// Everything about a run but its program.
#[derive(clap::Args)]
pub struct Options {
    /// The folder for the trace
    #[arg(short = 'd', long, env = "AQLTAP_OUTPUT", value_name = "DIR")]
    #[arg(default_value = "aqltap-out")]
    pub output_directory: PathBuf,

    #[command(flatten)]
    pub recording: recording::Recording,
}

impl Options {
    fn topics(&self) -> Vec<&dyn Topic> {
        vec![&self.recording]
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
    for topic in options.topics() {
        topic.configure(&mut environment)?;
    }
    // Some programs overwrite HSA_TOOLS_LIB, and some runtimes skip it. Preloading gets in anyway.
    let tool = embedded::TOOL.unpack()?;
    environment.load_tool(&tool);
    environment.preload(&tool);
    environment.switch("HSA_TOOLS_ROCPROFILER_V1_TOOLS", true);

    let folder = prepare_folder(&options.output_directory)?;
    environment.set("AQLTAP_OUTPUT", &folder);
    let id = run_id(&environment);
    environment.set("AQLTAP_RUN_ID", &id);

    environment.apply(&mut command);
    let ended = child::run(&mut command)?;
    let _ = ended.pid;
    if !options.recording.software_gpu {
        crate::gpu::check().unwrap_or_else(|error| crate::say(format_args!("error: {error}")));
    }
    Ok(child::end_like(ended.status))
}

/// Makes the folder and proves that it takes files, so that no long job runs for nothing.
fn prepare_folder(folder: &Path) -> Result<PathBuf> {
    let absolute = path::absolute(folder).context("cannot tell where the output folder is")?;
    fs::create_dir_all(&absolute)
        .and_then(|()| tempfile::tempfile_in(&absolute))
        .map_err(|cause| {
            anyhow!(
                "cannot write to the output folder {}: {cause}\n  Choose another with `-d DIR`.",
                folder.display()
            )
        })?;
    Ok(absolute)
}

/// A mark that the run's processes put in their traces. A run inside a run extends the outer one's,
/// so that both find them.
fn run_id(environment: &Environment) -> String {
    let outer = environment.get("AQLTAP_RUN_ID").unwrap_or_default();
    let seed = (process::id(), SystemTime::now());
    let own = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), seed);
    format!("{}{own:016x}", outer.to_string_lossy())
}
