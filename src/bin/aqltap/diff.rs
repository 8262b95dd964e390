//! `aqltap diff`: how two runs differ, and whether the second is a regression.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use aqltap_report::diff::{Outcome, Run, compare};
use aqltap_report::groups::Key;
use aqltap_report::summary::summarize;
use aqltap_trace::model::Note;

use crate::print::PrintOptions;
use crate::say;
use crate::traces::{Input, NameOptions};
use crate::window::Window;

/// The exit status when the runs cannot be compared. That of a regression is 1.
const INCOMPARABLE: u8 = 2;

#[derive(clap::Args)]
pub struct Args {
    /// The run to compare with: a folder of traces, one trace, or a saved `report --json`
    #[arg(value_name = "A")]
    before: PathBuf,

    /// The run to judge
    #[arg(value_name = "B")]
    after: PathBuf,

    /// Fail if kernel time, step time or a kernel's mean for one grid rose by more than this, and by more than noise
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_above: Option<f64>,

    /// Compare the total time of each kernel, grid, range, caller, stream, gpu or rank, or of each mix of several
    #[arg(long, value_name = "KEY[,KEY…]", value_delimiter = ',')]
    by: Vec<Key>,

    #[command(flatten)]
    printing: PrintOptions,

    #[command(flatten)]
    window: Window,

    #[command(flatten)]
    names: NameOptions,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text
        .strip_suffix('%')
        .unwrap_or(text)
        .trim()
        .parse::<f64>()
        .ok();
    let number = number.filter(|number| number.is_finite() && *number >= 0.0);
    number.ok_or("expected a percentage that is not negative, such as 5 or 2.5%")
}

/// Opens `path` if it is a file that begins as JSON does.
fn open_json(path: &Path) -> Option<impl BufRead> {
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    let mut reader = BufReader::new(file);
    let is_json = reader.fill_buf().ok()?.trim_ascii_start().starts_with(b"{");
    is_json.then_some(reader)
}

fn read(path: &Path, args: &Args) -> Result<Run> {
    let (run, why) = match open_json(path) {
        Some(json) => {
            let context = || format!("{path:?} is not what `aqltap report --json` prints");
            ensure!(
                !args.window.is_given(),
                "{path:?} is a summary, which has no window of time; give the run's traces"
            );
            let why = "none was timed".to_owned();
            let run = Run::from_json(json).with_context(context)?;
            ensure!(
                !run.has_times() || run.knows(&args.by),
                "{path:?} is a summary, which lacks those keys of --by; give the run's traces"
            );
            (run, why)
        }
        None => {
            let paths = vec![path.to_owned()];
            let (set, naming) = (
                Input { paths }.open_within(&args.window)?,
                args.names.naming(),
            );
            let report = summarize(&set, naming);
            let why = match &report.empty_because {
                Some(reason) => reason,
                None if report.ledger.recorded == 0 => Note::KernelTracingOff.as_str(),
                None if report.untimed > 0 => "none of its kernels was timed",
                None => "all its times are suspect",
            };
            let why = why.to_owned();
            let mut run = Run::from(report);
            if !run.knows(&args.by) {
                run.divide(&set, &args.by, naming);
            }
            (run, why)
        }
    };
    ensure!(run.has_times(), "{path:?} has no kernel to compare: {why}");
    Ok(run)
}

pub fn main(args: Args) -> Result<ExitCode> {
    let runs = read(&args.before, &args).and_then(|a| Ok((a, read(&args.after, &args)?)));
    let diff = match runs {
        Ok((before, after)) => compare(before, after, &args.by, args.fail_above),
        Err(error) => {
            say(format_args!("error: {error:#}"));
            return Ok(INCOMPARABLE.into());
        }
    };
    let printed = args.printing.print(&diff, |layout| diff.display(layout));

    // The verdict comes before any error from printing. A closed pipe counts as success, and would
    // otherwise let a slower run pass.
    let status = match diff.verdict.outcome {
        Outcome::Pass | Outcome::Inconclusive => return printed.map(|()| ExitCode::SUCCESS),
        Outcome::Fail => ExitCode::FAILURE,
        Outcome::Incomparable => INCOMPARABLE.into(),
    };
    if args.printing.is_json() || printed.is_err() {
        say(&diff.verdict);
    }
    Ok(status)
}
