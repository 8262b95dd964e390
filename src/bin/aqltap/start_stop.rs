//! `aqltap start` and `aqltap stop`: switch capture in a running job, through its live segments.

use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use aqltap_report::text::count;
use aqltap_trace::model::Ending;
use aqltap_trace::read::{ErrorKind, Trace};

use crate::say;
use crate::traces::Input;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
}

pub fn main(args: Args, on: bool) -> Result<ExitCode> {
    let (mut reached, mut unchanged, mut failed) = (0, 0, false);
    let set = args.input.open().map_err(|error| {
        anyhow!("{error:#}\n  A job can be switched only once it has started the ROCm runtime.")
    })?;
    for trace in &set.traces {
        match trace.set_capturing(on) {
            Ok(was) => (reached, unchanged) = (reached + 1, unchanged + u64::from(was == on)),
            Err(error) if matches!(error.kind, ErrorKind::NotRunning) || has_ended(trace) => {}
            Err(error) => {
                say(format_args!("error: {error}"));
                failed = true;
            }
        }
    }
    ensure!(
        reached > 0 || failed,
        "there is nothing to switch: every process traced there has ended"
    );
    if reached > 0 {
        let state = if on { "on" } else { "off" };
        let already = match unchanged {
            0 => String::new(),
            _ => format!(" (it was {state} already in {unchanged})"),
        };
        let processes = count(reached, "process");
        say(format_args!(
            "aqltap: capture is {state} in {processes}{already}"
        ));
    }
    Ok(ExitCode::from(u8::from(failed)))
}

/// Whether the process that wrote `trace` has ended. A shared folder may hold another user's old
/// traces, and being unable to switch those is no reason to fail.
fn has_ended(trace: &Trace) -> bool {
    (trace.summary()).is_ok_and(|summary| summary.ending != Ending::Running)
}
