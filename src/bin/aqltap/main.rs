//! The `aqltap` command. Each subcommand is a module with an `Args` and a `main`.

mod apis;
mod code_files;
mod completions;
mod demo;
mod diff;
mod doctor;
mod embedded;
mod explain;
mod export;
mod gpu;
mod help;
mod hsa;
mod inspect;
mod library;
mod log;
mod manual;
mod metrics;
mod patch;
mod print;
mod progress;
mod report;
mod rocm;
mod run;
mod signals;
mod snapshot;
mod start_stop;
mod switches;
mod top;
mod traces;
mod window;

use std::io::{self, Write};
use std::process::ExitCode;

use aqltap::internal::options::{self, units};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

/// Trace and rewrite the packets that ROCm programs send to AMD GPUs.
#[derive(Parser)]
#[command(name = "aqltap", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Trace a program and its children
    Run(Box<run::Args>),
    /// Trace a built-in workload, on the GPU if there is one
    Demo(Box<demo::Args>),
    /// The program that `demo` traces
    #[command(hide = true)]
    DemoWorkload,
    /// Print a trace's API calls, as strace would
    Log(log::Args),
    /// List the functions of this machine's ROCm that are not traced, and why
    Apis(apis::Args),
    /// Insert waits, nops or traps into the kernels of a file
    Patch(patch::Args),
    /// List the targets and kernels of a file, with their registers, LDS and scratch
    Inspect(inspect::Args),
    /// Summarise traces
    Report(report::Args),
    /// Write traces as CSV, JSON, Perfetto, SQLite or Parquet
    Export(export::Args),
    /// Compare two runs, and fail on a regression
    Diff(diff::Args),
    /// Say what a live, hung or dead job's queues wait for
    Explain(explain::Args),
    /// Watch running jobs' GPUs, queues and kernels
    Top(top::Args),
    /// Save a running job's recent past, before a size limit overwrites it
    Snapshot(snapshot::Args),
    /// Print or serve Prometheus metrics of running and ended jobs
    Metrics(metrics::Args),
    /// Switch capture on in a running job
    Start(start_stop::Args),
    /// Switch capture off in a running job
    Stop(start_stop::Args),
    /// Check the set-up, and test aqltap on this machine's GPU
    Doctor(doctor::Args),
    /// The program that `doctor` runs
    #[command(hide = true)]
    DoctorWorkload { program: doctor::Program },
    /// Print the tool library's path, for HSA_TOOLS_LIB or LD_PRELOAD
    Lib(library::Args),
    /// Print a script that makes a shell complete aqltap's options
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    #[command(hide = true)]
    Manual { folder: std::path::PathBuf },
}

impl Command {
    fn main(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(args) => run::main(*args),
            Self::Demo(args) => demo::main(*args),
            Self::DemoWorkload => demo::workload::main(),
            Self::Log(args) => log::main(args),
            Self::Apis(args) => apis::main(args),
            Self::Patch(args) => patch::main(args),
            Self::Inspect(args) => inspect::main(args),
            Self::Report(args) => report::main(args),
            Self::Export(args) => export::main(args),
            Self::Diff(args) => diff::main(args),
            Self::Explain(args) => explain::main(args),
            Self::Top(args) => top::main(args),
            Self::Snapshot(args) => snapshot::main(args),
            Self::Metrics(args) => metrics::main(args),
            Self::Start(args) => start_stop::main(args, true),
            Self::Stop(args) => start_stop::main(args, false),
            Self::Doctor(args) => doctor::main(args),
            Self::DoctorWorkload { program } => program.main(),
            Self::Lib(args) => library::main(args),
            Self::Completions { shell } => completions::main(shell),
            Self::Manual { folder } => manual::main(&folder),
        }
    }
}

/// The whole grammar of the command line.
fn grammar() -> clap::Command {
    help::arrange(Cli::command().mut_subcommands(switches::accept_values))
}

/// Writes a line on stderr. Unlike `eprintln!` it survives a closed pipe or a full disk, which must
/// not change how `run` ends, and it makes one write, so that ranks do not mix their lines.
fn say(line: impl std::fmt::Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// The words that this command was started with, as `grammar` takes them.
fn command_line(grammar: &clap::Command) -> Vec<std::ffi::OsString> {
    switches::join_values(grammar, std::env::args_os().collect())
}

fn main() -> ExitCode {
    let grammar = grammar();
    let words = command_line(&grammar);
    let cli = Cli::from_arg_matches(&grammar.get_matches_from(words));
    let cli = cli.unwrap_or_else(|error| error.exit());
    cli.command.main().unwrap_or_else(|error| {
        let cause = error.root_cause().downcast_ref::<io::Error>();
        if cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
            // A reader that closes the pipe early, as in `aqltap report DIR | head`, has seen all
            // that it wants, so this is not a failure.
            return ExitCode::SUCCESS;
        }
        say(format_args!("error: {error:#}"));
        let status = error.downcast_ref::<run::CannotStart>();
        status.map_or(ExitCode::FAILURE, run::CannotStart::status)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_grammar_is_consistent() {
        super::grammar().debug_assert();
    }

    #[test]
    fn every_option_of_run_has_a_variable() {
        let grammar = <super::Cli as clap::CommandFactory>::command();
        let run = grammar.find_subcommand("run").unwrap();
        for option in run.get_arguments() {
            if !option.is_positional() && !option.is_hide_set() {
                assert!(option.get_env().is_some(), "{}", option.get_id());
            }
        }
    }
}
