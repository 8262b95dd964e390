//! Finds what a run recorded, and tells the user.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use aqltap_report::Naming;
use aqltap_report::explain::{self, explain};
use aqltap_report::summary::summarize;
use aqltap_report::text::Layout;
use aqltap_trace::launcher::Shortfall;
use aqltap_trace::read::TraceSet;

use super::{Environment, Options};
use crate::{gpu, options, say};

/// The traces of the run `id` in `folder`, including those of any `aqltap run` that was nested in it.
pub fn of_run(folder: &Path, id: &str) -> TraceSet {
    let mut traces = TraceSet::directly_in(folder).traces;
    traces.retain(|trace| trace.process().run.starts_with(id));
    TraceSet::of(traces)
}

/// Prints the summary if the user wants it, or if the trace is empty or lost records. Returns
/// whether `--strict` makes the run fail.
pub fn conclude(
    options: &Options,
    traces: &TraceSet,
    shortfalls: Vec<Shortfall>,
    folder: &Path,
) -> bool {
    let mut report = summarize(traces, options.names.naming());
    report.include(shortfalls);
    options.summary.print(&report, folder);
    if report.processes.iter().any(|it| !it.faults.is_empty()) {
        faults(traces, options.names.naming());
    }
    let failed = options.recording.strict && report.lost_anything();
    if failed {
        say("error: records were lost, and --strict is set");
    }
    failed
}

/// Describes the GPU faults of a run that had some.
fn faults(traces: &TraceSet, naming: Naming) {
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
