//! `aqltap diff`: how each kernel's time changed between two runs.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use aqltap_report::diff::compare;
use aqltap_report::summary::summarize;
use aqltap_report::text::{count, printable, shorten};
use aqltap_trace::model::Note;

use crate::print::PrintOptions;
use crate::traces::{Input, NameOptions};

/// The most slowed kernels that the error message of `--fail-above` lists.
const MOST_LISTED: usize = 10;
/// The length to which a kernel's name is shortened in the error message of `--fail-above`.
const NAME_LENGTH: usize = 160;

#[derive(clap::Args)]
pub struct Args {
    /// The run to compare with: a folder of traces, or one trace
    #[arg(value_name = "A")]
    before: PathBuf,

    /// The run to judge
    #[arg(value_name = "B")]
    after: PathBuf,

    /// Fail if a kernel's mean time rose by more than this, and by more than its 95% margin of error
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_above: Option<f64>,

    #[command(flatten)]
    printing: PrintOptions,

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

pub fn main(args: Args) -> Result<ExitCode> {
    let read = |path: &PathBuf| {
        let paths = vec![path.clone()];
        let report = summarize(&Input { paths }.open()?, args.names.naming());
        let why = match &report.empty_because {
            Some(reason) => reason,
            None if report.ledger.recorded == 0 => Note::KernelTracingOff.as_str(),
            None if report.untimed > 0 => "none of its kernels was timed",
            None => "all its times are suspect",
        };
        ensure!(
            report
                .kernels
                .iter()
                .any(|kernel| kernel.timed.timed_calls() > 0),
            "{path:?} has no kernel to compare: {why}"
        );
        Ok(report)
    };
    let diff = compare(read(&args.before)?, read(&args.after)?);
    let printed = args.printing.print(&diff, |layout| diff.display(layout));

    // `--fail-above` is judged before any error from printing is returned. A closed pipe counts as
    // success, and would otherwise let a slower run pass.
    if let Some(limit) = args.fail_above {
        ensure!(
            diff.kernels.iter().any(|k| k.change_percent.is_some()),
            "the runs have no kernel in common, so --fail-above has nothing to judge"
        );
        let slower = diff.kernels.iter().filter(|k| k.rose_above(limit));
        let lines = slower.clone().take(MOST_LISTED).map(|kernel| {
            let (change, name) = (kernel.change_percent, shorten(&kernel.name, NAME_LENGTH));
            format!("\n  {:+.1}% {}", change.unwrap_or(0.0), printable(&name))
        });
        let lines: String = lines.collect();
        ensure!(
            lines.is_empty(),
            "{} slowed by more than {limit}%{lines}",
            count(slower.count() as u64, "kernel")
        );
    }
    printed.map(|()| ExitCode::SUCCESS)
}
