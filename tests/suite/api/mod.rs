//! Tests of the tracing of HIP, HSA and roctx calls, and of memory copies.

mod calls;
mod copies;
mod correlation;
mod markers;
mod routes;
mod tools;

use std::fs;
use std::path::{Path, PathBuf};

use aqltap_testbed::{Outcome, Program};
use aqltap_trace::model::{Call, Range};

use crate::support::{BED, Traced};

/// Returns the lines that `aqltap log` prints for a run, without the process, thread, time and
/// duration on each.
fn log(outcome: &Outcome) -> Vec<String> {
    let printed = BED.aqltap(["log"]).arg(outcome.trace_dir()).success();
    let text = |line: &str| {
        let text = line.splitn(4, ' ').nth(3).expect("a line has four parts");
        text.rsplit_once(" <")
            .filter(|_| text.ends_with('>'))
            .map_or(text, |parts| parts.0)
            .to_owned()
    };
    printed.stdout.lines().map(text).collect()
}

/// The names of the recorded calls, in the order in which they began.
fn names(trace: &Traced) -> Vec<&str> {
    let mut calls: Vec<_> = trace.records.calls.iter().map(|call| &call.0).collect();
    calls.sort_by_key(|call| call.correlation);
    calls.into_iter().map(|call| name(trace, call)).collect()
}

fn name<'a>(trace: &'a Traced, call: &Call<'_>) -> &'a str {
    trace
        .summary
        .definitions
        .api_name(call.domain, call.api)
        .expect("a recorded function is named")
}

fn call(trace: &Traced, correlation: u64) -> &Call<'static> {
    let mut calls = trace.records.calls.iter().map(|call| &call.0);
    calls
        .find(|call| call.correlation == correlation)
        .expect("the call is in the trace")
}

fn range(trace: &Traced, id: u64) -> &Range {
    trace
        .records
        .ranges
        .iter()
        .find(|range| range.id == id)
        .expect("the range is in the trace")
}

/// Builds a shared library, and copies it into `folder` under `name`, so that it can pass for one
/// of ROCm's libraries.
fn install(library: Program, folder: &Path, name: &str) -> PathBuf {
    fs::copy(library.library(), folder.join(name)).unwrap();
    folder.join(name)
}

/// Matches `line` with `pattern`, in which `*` stands for any text.
fn is_like(line: &str, pattern: &str) -> bool {
    match pattern.split_once('*') {
        None => line == pattern,
        Some((start, rest)) => line.strip_prefix(start).is_some_and(|line| {
            (0..=line.len()).any(|skip| line.get(skip..).is_some_and(|line| is_like(line, rest)))
        }),
    }
}

#[track_caller]
fn assert_lines(lines: &[String], patterns: &str) {
    let patterns: Vec<_> = patterns.trim().lines().map(str::trim).collect();
    for (line, pattern) in lines.iter().zip(&patterns) {
        assert!(
            is_like(line, pattern),
            "\n{line}\nis not like\n{pattern}\nin {lines:#?}"
        );
    }
    assert_eq!(lines.len(), patterns.len(), "{lines:#?}");
}

/// Puts in `folder` a stand-in for a HIP that offers its dispatch tables, and returns its path.
fn hip_with_tables(folder: &Path) -> PathBuf {
    install(Program::new("stand_in_hip.c"), folder, "libamdhip64.so.6")
}
