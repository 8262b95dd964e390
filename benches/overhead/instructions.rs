//! Instruction counts, which the machine's load does not move.

use std::fs;

use aqltap_testbed::{Outcome, Run};

use crate::bench::{Bench, Contender, DEFAULT, interleave, load};
use crate::figures::Figures;
use crate::timing::SIGNALS;

/// The workload switches both instrumentation and collection on, the latter for one thread only.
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

/// For CI: the counts as they stand, with a twentieth to spare for another compiler or machine.
pub fn guard(bench: &Bench) {
    check_targets(bench, [0.92, 1.04]);
}

/// `limits` are for the two kinds of burst, as shares of what the baseline adds.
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
