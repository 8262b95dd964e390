//! Set-up, tests and benchmarks for aqltap's developers.

#![forbid(unsafe_code)]

mod clients;
mod generate;
mod install_check;
mod later;
mod lint;
mod package;
mod packages;
mod setup;
mod shell;

use anyhow::Result;
use clap::Parser;

use packages::Purpose;
use shell::{Execute, cargo};

/// Set-up, tests and benchmarks. Each task first installs what it needs, and says so.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Trace a built-in workload, on the GPU if there is one
    #[command(disable_help_flag = true)]
    Demo(PassedOn),
    /// Run all tests, or those whose names contain a FILTER; `loom` selects the loom tests
    Test {
        /// Also run the end-to-end tests on later ROCm releases
        #[arg(long)]
        all_releases: bool,
        #[arg(value_name = "FILTER")]
        filters: Vec<String>,
    },
    /// Trace programs on JAX and Triton, and check the results; it downloads several GB
    Clients {
        #[arg(value_name = "FILTER")]
        filters: Vec<String>,
    },
    /// Check the rust, c, shell, python and javascript sources, and the dependencies
    Lint { names: Vec<String> },
    /// Rewrite the generated files
    Generate {
        /// Fail if a file is out of date, and change none
        #[arg(long)]
        check: bool,
        /// First read again what the newest HIP headers add, from Debian experimental
        #[arg(long, conflicts_with = "check")]
        newest_hip: bool,
        names: Vec<String>,
    },
    /// Measure the cost of tracing; --help lists the sections
    #[command(disable_help_flag = true)]
    Bench(PassedOn),
    /// Install with --path and --git, and run the demo outside the checkout
    InstallCheck,
    /// Build the wheel and the tarball in target/dist
    Package {
        /// Build them without optimisation
        #[arg(long)]
        debug: bool,
        /// Try them out, outside the checkout
        #[arg(long)]
        check: bool,
    },
}

/// The arguments that a task passes on to the program that it runs.
#[derive(clap::Args)]
struct PassedOn {
    #[arg(allow_hyphen_values = true)]
    args: Vec<String>,
}

fn demo(args: &[String]) -> Result<()> {
    setup::ensure(Purpose::Demo)?;
    cargo("run --package aqltap -- demo").args(args).execute()
}

fn test(all_releases: bool, filters: &[String]) -> Result<()> {
    setup::ensure(Purpose::Test)?;
    let outcome = cargo("test --workspace --locked --no-fail-fast --")
        .args(filters)
        .execute();
    let later = if all_releases {
        later::test(filters)
    } else {
        Ok(())
    };
    let models = model_check(filters);
    // The warning about a missing ROCm release comes last, so that it is not lost above the tests'
    // output.
    setup::warn_of_missing_release();
    outcome.and(later).and(models)
}

/// Runs the loom tests, which check the lock-free code under many interleavings. They need a build
/// of their own, with loom's atomics, so they run only with no filter or with the filter `loom`.
fn model_check(filters: &[String]) -> Result<()> {
    const MODELS: &str = "::loom_tests::";
    if !filters.is_empty() && !filters.iter().any(|filter| filter == "loom") {
        return Ok(());
    }
    cargo("test --locked --lib --no-default-features --target-dir target/loom")
        .arg(MODELS)
        .env("RUSTFLAGS", "--cfg=loom")
        .execute()
}

fn bench(args: &[String]) -> Result<()> {
    setup::ensure(Purpose::Bench)?;
    cargo("bench --locked --package aqltap --bench overhead --")
        .args(args)
        .execute()
}

fn main() {
    let outcome = match Task::parse() {
        Task::Demo(PassedOn { args }) => demo(&args),
        Task::Test {
            all_releases,
            filters,
        } => test(all_releases, &filters),
        Task::Clients { filters } => clients::run(&filters),
        Task::Lint { names } => lint::run(&names),
        Task::Generate {
            check,
            newest_hip,
            names,
        } => generate::run(check, newest_hip, &names),
        Task::Bench(PassedOn { args }) => bench(&args),
        Task::InstallCheck => install_check::run(),
        Task::Package { debug, check } => package::run(debug, check),
    };
    if let Err(error) = outcome {
        eprintln!("error: {error:#}");
        std::process::exit(1);
    }
}
