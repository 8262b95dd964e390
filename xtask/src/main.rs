//! Set-up, tests and benchmarks for aqltap's developers.

#![forbid(unsafe_code)]

mod generate;
mod install_check;
mod later;
mod lint;
mod package;
mod packages;
mod setup;
mod shell;

use std::process::ExitCode;

use anyhow::{Result, bail};

use packages::Purpose;
use shell::{Execute, cargo};

struct Task {
    name: &'static str,
    arguments: &'static str,
    about: &'static str,
    run: fn(&[String]) -> Result<()>,
}

const TASKS: &[Task] = &[
    Task {
        name: "demo",
        arguments: "",
        about: "trace a built-in workload, on the GPU if there is one",
        run: demo,
    },
    Task {
        name: "test",
        arguments: "[--all-releases] [FILTER...]",
        about: "run all tests, or those whose names contain a FILTER; `loom` selects the loom tests",
        run: test,
    },
    Task {
        name: "lint",
        arguments: "[NAME...]",
        about: "check the rust, c, shell, python and javascript sources, and the dependencies",
        run: lint::run,
    },
    Task {
        name: "generate",
        arguments: "[--check] [NAME...]",
        about: "rewrite the generated files, or fail if one is out of date",
        run: generate::run,
    },
    Task {
        name: "bench",
        arguments: "[SECTION...] [OPTIONS]",
        about: "measure the cost of tracing; --help lists the sections",
        run: bench,
    },
    Task {
        name: "install-check",
        arguments: "",
        about: "install with --path and --git, and run the demo outside the checkout",
        run: install_check::run,
    },
    Task {
        name: "package",
        arguments: "[--debug] [--check]",
        about: "build the wheel and the tarball in target/dist, and try them out",
        run: package::run,
    },
];

fn demo(args: &[String]) -> Result<()> {
    setup::ensure(Purpose::Demo)?;
    cargo("run --package aqltap -- demo").args(args).execute()
}

fn test(args: &[String]) -> Result<()> {
    let (all_releases, args): (Vec<_>, Vec<_>) = args
        .iter()
        .cloned()
        .partition(|arg| arg == "--all-releases");
    setup::ensure(Purpose::Test)?;
    let outcome = cargo("test --workspace --locked --no-fail-fast --")
        .args(&args)
        .execute();
    let later = if all_releases.is_empty() {
        Ok(())
    } else {
        later::test(&args)
    };
    let models = model_check(&args);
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

fn usage() -> String {
    let mut text = String::from("Usage: cargo xtask TASK\n\n");
    for task in TASKS {
        let call = format!("{} {}", task.name, task.arguments);
        text += &format!("  {call:34} {}\n", task.about);
    }
    text + "\nEach task first installs what it needs, and says so."
}

fn dispatch(args: &[String]) -> Result<()> {
    match args.first().map(String::as_str) {
        None | Some("help" | "--help" | "-h") => {
            println!("{}", usage());
            Ok(())
        }
        Some(name) => match TASKS.iter().find(|task| task.name == name) {
            Some(task) => (task.run)(&args[1..]),
            None => bail!("there is no task `{name}`\n\n{}", usage()),
        },
    }
}

fn main() -> ExitCode {
    match dispatch(&std::env::args().skip(1).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
