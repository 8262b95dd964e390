//! `aqltap snapshot`: saves a job's recent past as traces of its own.

pub mod shelf;
mod taking;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use aqltap_report::text::printable;
use aqltap_trace::os::clock;
use aqltap_trace::read::TraceSet;

use crate::traces::{DEFAULT_FOLDER, Input};
use crate::window::{Window, wall_clock};
pub use shelf::{Admission, Shelf};
pub use taking::Taking;

/// How much is saved unless a window is given.
const LAST_NS: u64 = 30_000_000_000;

#[derive(clap::Args)]
#[command(
    after_help = "It saves the last 30s unless a window is given, and prints the new folder."
)]
pub struct Args {
    /// The job's folder of traces
    #[arg(value_name = "DIR", default_value = DEFAULT_FOLDER)]
    folder: PathBuf,

    /// Why it is taken, for whoever reads it later
    #[arg(long, value_name = "TEXT", default_value = "it was asked for")]
    reason: String,

    #[command(flatten)]
    window: Window,
}

pub fn main(mut args: Args) -> Result<ExitCode> {
    let folder = &args.folder;
    ensure!(
        !folder.is_file(),
        "{folder:?} is a file; give the folder that holds the job's traces"
    );
    let paths = vec![folder.clone()];
    let mut set = Input { paths }.open()?;
    if !args.window.is_given() {
        args.window.last = Some(LAST_NS);
        set = TraceSet::of(set.latest_job().into_iter().cloned().collect());
    }
    args.window.apply(&mut set)?;
    let now = clock::unix_ns();
    let reason = format!("{}, at {}", args.reason, wall_clock(now));
    let place = Shelf::open(folder)?.add_by_hand(now)?;
    let saved = Taking::begin(place, &set, &reason)?.finish()?;
    writeln!(io::stdout(), "{}", printable(&saved.to_string_lossy()))?;
    Ok(ExitCode::SUCCESS)
}
