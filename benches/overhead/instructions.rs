//! The sections that count instructions with callgrind. Unlike times, the counts do not change with
//! the machine's load.

use std::fs;

use aqltap_testbed::{Outcome, Run};

use crate::bench::{Bench, Contender, DEFAULT, interleave, load};
use crate::figures::Figures;
use crate::timing::SIGNALS;

/// The command that runs a workload under callgrind with counting off. The workload turns counting
/// on itself, for the submitting thread only and only around the code that is measured.
pub const CALLGRIND: [&str; 7] = [
    "valgrind",
    "--quiet",
    "--tool=callgrind",
    "--instr-atstart=no",
    "--collect-atstart=no",
    "--fair-sched=yes",
    "--callgrind-out-file=callgrind.out",
];

pub fn instructions_each(outcome: &Outcome) -> [f64; 1] {
    let profile = fs::read_to_string(outcome.dir().join("callgrind.out")).expect("callgrind ran");
    let total = profile
        .lines()
        .find_map(|line| line.strip_prefix("totals:")?.trim().parse().ok());
    let total: f64 = total.expect("the profile has a total");
    assert!(total > 0.0, "callgrind counted nothing");
    [total / outcome.value::<f64>("measured")]
}

fn measure(bench: &Bench, workload: Run) -> Figures {
    let [[figures]] = interleave(
        &bench.contenders,
        1,
        &[workload.under(CALLGRIND)],
        instructions_each,
    );
    figures
}

pub fn count(bench: &Bench) {
    check_targets(bench, [1.0, 1.0]);
}

/// Fails CI if a dispatch takes more instructions than it does today. The limits are the current
/// counts plus 3 to 5%, which allows for another compiler or machine.
pub fn guard(bench: &Bench) {
    check_targets(bench, [1.13, 1.28]);
}

/// Counts instructions and compares them with their targets. `limits` holds the most that aqltap
/// may add to a dispatch, as a fraction of what the baseline adds: first without a completion
/// signal, then with one.
fn check_targets(bench: &Bench, limits: [f64; 2]) {
    for ((kind, mode), limit) in SIGNALS.into_iter().zip(limits) {
        let figures = measure(
            bench,
            load("bursts", bench.sized(10)).env("LOAD_SIGNALS", mode),
        );
        figures.print(&format!("Instructions a dispatch, {kind}"));
        let added = figures.added_over(&Contender::Baseline);
        bench.target("added, over the baseline's", added, limit);
    }
    let figures = measure(bench, load("stores", 10));
    figures.print("Instructions in a signal store that is no doorbell");
    bench.target("added", figures.added(&DEFAULT), 15.0);
}
