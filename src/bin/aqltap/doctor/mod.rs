//! `aqltap doctor`: checks the set-up, then tests aqltap on the GPU. It prints a bug report.

mod probe_checks;
mod probes;
mod self_test;
mod setup;
mod workload;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::{env, result};

use anyhow::Result;
use aqltap_report::text::{count, printable};

#[derive(clap::Args)]
pub struct Args {
    /// Run the self-test on the software GPU, which says nothing about your hardware
    #[arg(long, env = "AQLTAP_SOFTWARE_GPU")]
    software_gpu: bool,
}

/// An HSA program that the self-test runs as a child. The probes are one of their own, so that the other
/// checks are still made if they crash.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Program {
    Workload,
    Probes,
}

impl Program {
    /// Runs it, and prints what it observed as one line of JSON.
    pub fn main(self) -> Result<ExitCode> {
        let seen = match self {
            Self::Workload => serde_json::to_string(&workload::work()?),
            Self::Probes => serde_json::to_string(&probes::work()?),
        };
        println!("{}", seen?);
        Ok(ExitCode::SUCCESS)
    }
}

/// Prints the checks as they are made, and counts those that fail.
#[derive(Default)]
struct Checklist {
    failures: u64,
    warnings: u64,
}

impl Checklist {
    /// Prints a line and ignores a failed write, since the exit status still gives the verdict.
    fn print(&self, line: impl Display) {
        let _ = writeln!(io::stdout(), "{line}");
    }

    fn section(&self, title: impl Display) {
        self.print(format_args!("\n{title}"));
    }

    fn row(&self, verdict: &str, what: &str, text: impl Display) {
        // Users paste the doctor's report in public, so their home folder's path is replaced by
        // `~`.
        let mut text = text.to_string();
        if let Some(home) = env::var("HOME").ok().filter(|home| home.len() > 1) {
            text = text.replace(&format!("{}/", home.trim_end_matches('/')), "~/");
        }
        let mut head = format!("{verdict:4}  {}", printable(what));
        for line in text.lines() {
            self.print(format_args!("  {head:17} {}", printable(line.trim())));
            head.clear();
        }
    }

    fn note(&self, what: &str, text: impl Display) {
        self.row("", what, text);
    }

    fn warn(&mut self, what: &str, text: impl Display) {
        self.warnings += 1;
        self.row("warn", what, text);
    }

    /// Prints the result of one check as `ok` or `FAIL`, and returns whether the check passed.
    fn check(&mut self, what: &str, result: result::Result<String, impl Display>) -> bool {
        match &result {
            Ok(text) => self.row("ok", what, text),
            Err(error) => self.row("FAIL", what, format_args!("{error:#}")),
        }
        self.failures += u64::from(result.is_err());
        result.is_ok()
    }
}

pub fn main(args: Args) -> Result<ExitCode> {
    let mut checklist = Checklist::default();
    checklist.print(concat!("aqltap ", env!("CARGO_PKG_VERSION"), " doctor"));
    let ready = setup::check(&mut checklist, args.software_gpu);
    if ready {
        self_test::run(&mut checklist, args.software_gpu)?;
    } else {
        checklist.section("The self-test cannot run until that is mended.");
    }
    checklist.section(format_args!(
        "{} failed, with {}.",
        count(checklist.failures, "check"),
        count(checklist.warnings, "warning")
    ));
    Ok(ExitCode::from(u8::from(checklist.failures > 0)))
}
