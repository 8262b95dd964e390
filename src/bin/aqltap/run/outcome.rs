//! Finds what a run recorded, and tells the user.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use aqltap_report::Naming;
use aqltap_report::explain::{self, explain};
use aqltap_report::summary::Report;
use aqltap_report::text::{Layout, printable};
use aqltap_trace::read::{Trace, TraceSet};

use super::Environment;
use crate::options;
use crate::print::terminal_width;
use crate::{gpu, say};

/// The width of the summary, in columns, when stderr is not a terminal.
const LOG_WIDTH: usize = 200;

/// Selects the traces of the run `id`, including those of any `aqltap run` that was nested in it.
pub fn of_run(all: &[Trace], id: &str) -> TraceSet {
    let ours = all
        .iter()
        .filter(|trace| trace.process().run.starts_with(id));
    TraceSet {
        traces: ours.cloned().collect(),
        unreadable: Vec::new(),
    }
}

/// Selects the traces of a parallel job: those of this rank's run `id`, and those of the latest run
/// of each other rank of `job`.
pub fn of_job(all: &[Trace], job: &str, id: &str) -> Vec<Trace> {
    let in_job = || {
        all.iter()
            .filter(|trace| trace.process().run.starts_with(job))
    };
    let mut latest = BTreeMap::new();
    for process in in_job().map(Trace::process) {
        let run = process.run.get(..id.len());
        let claim = (run == Some(id), process.start_unix_ns, run);
        let best = latest.entry(process.rank).or_insert(claim);
        *best = claim.max(*best);
    }
    let is_latest = |trace: &&Trace| {
        let process = trace.process();
        latest[&process.rank].2 == process.run.get(..id.len())
    };
    in_job().filter(is_latest).cloned().collect()
}

pub fn summary(report: &Report, folder: &Path) {
    let layout = Layout {
        width: terminal_width(io::stderr()).unwrap_or(LOG_WIDTH),
        rows: Layout::SUMMARY_ROWS,
    };
    let folder = folder.to_string_lossy();
    let text = format!("\n{}trace: {}", report.display(layout), printable(&folder));
    say(text);
}

/// Describes the GPU faults of a run that had some.
pub fn faults(traces: &TraceSet, naming: Naming) {
    let options = explain::Options {
        hang_timeout: Duration::MAX,
        all: true,
        naming,
    };
    let layout = Layout {
        width: usize::MAX,
        rows: Layout::ROWS,
    };
    let text = explain(traces, options).display_faults(layout).to_string();
    say(format_args!("\naqltap: {}", text.trim_end()));
}

/// Says why the program left no trace. Returns whether that is an error.
pub fn no_trace(environment: &Environment, folder: &Path, expected: bool) -> bool {
    let modelled = environment.get(options::MODELLED_TIMES.name).is_some();
    if !modelled && let Err(absence) = gpu::check() {
        say(format_args!("error: nothing was traced: {absence}"));
        return true;
    }
    // If the user switched all tracing off, to use only limits or rules, then a missing trace is no
    // error.
    if !expected {
        return false;
    }
    if let Err(error) = tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&[0])) {
        say(format_args!(
            "error: nothing was traced: cannot write to {folder:?} any more: {error}"
        ));
        return true;
    }
    say(
        "aqltap: nothing was traced: the ROCm runtime never started with aqltap in the program or its children\n  \
         A program that does use the GPU may have failed in hsa_init; have overwritten\n  \
         HSA_TOOLS_LIB, so that a runtime which it later shut down never loaded aqltap; or have started\n  \
         workers without the variables LD_PRELOAD, HSA_TOOLS_LIB and AQLTAP_*, as sudo, ssh and\n  \
         containers do. Put `aqltap run` inside those, right before the program.",
    );
    false
}
