//! The section that measures what `--stacks` costs.

use aqltap_testbed::{Outcome, Rocm, Run, repository};
use aqltap_trace::read::TraceSet;

use crate::bench::{BED, Bench, unrecorded, workload};
use crate::figures::{median, number, print_figure, ratio, spread};

/// Memory use counts as flat if the long run needs at most this many MiB more than the short run.
const SAME_MIB: f64 = 1.0;

/// Runs `program` untraced, traced, and traced with stacks, in each round.
fn rounds(bench: &Bench, program: &Run) -> Vec<[Outcome; 3]> {
    let traced = |flags| program.clone().launched(flags).success();
    let round = |_| [program.success(), traced(&[]), traced(&["--stacks"])];
    (0..bench.rounds).map(round).collect()
}

/// Prints a figure of each round, and returns the median.
fn figure(what: &str, rounds: &[[Outcome; 3]], of: impl Fn(&[Outcome; 3]) -> f64) -> f64 {
    let values = Vec::from_iter(rounds.iter().map(of));
    println!("  {what}: {} ns", spread(&values));
    median(&values)
}

fn ns(outcome: &Outcome, key: &str) -> f64 {
    outcome.value::<f64>(&format!("{key}_ps")) / 1000.0
}

fn added_by_stack([_, traced, stacks]: &[Outcome; 3]) -> f64 {
    ns(stacks, "free") - ns(traced, "free")
}

pub fn stacks(bench: &Bench) {
    let count = bench.sized(200_000).to_string();
    let all = rounds(bench, &workload("stacks.hip").env("LOAD_COUNT", &count));
    let ours = figure("a known native stack of 30 frames", &all, added_by_stack);
    let theirs = figure("backtrace()", &all, |it| ns(&it[0], "backtrace"));
    bench.target("the stack over backtrace()", ratio(ours, theirs), 0.25);

    let [untraced, traced, stacks] =
        [(0, "untraced"), (1, "traced"), (2, "with --stacks")].map(|(run, how)| {
            figure(&format!("a HIP launch, {how}"), &all, |it| {
                ns(&it[run], "launch")
            })
        });
    print_figure("traced over untraced", ratio(traced, untraced));
    bench.target("with --stacks over untraced", ratio(stacks, untraced), 1.6);

    everything(bench, &count);

    let rocm = Rocm::newest().or_installed();
    let script = repository().join("benches/programs/stacks.py");
    let python = BED.run("/usr/bin/python3").on(rocm).arg(script);
    let python = python.arg(rocm.lib_dir.join("libamdhip64.so")).arg(count);
    let all = rounds(bench, &python);
    let ours = figure("a known stack of 30 Python frames", &all, added_by_stack);
    let theirs = figure("extract_stack()", &all, |it| ns(&it[0], "extract"));
    bench.target("the stack over extract_stack()", ratio(ours, theirs), 0.1);

    footprint(bench);
}

/// Measures a launch with stacks, HIP's calls, copies and markers all on.
fn everything(bench: &Bench, count: &str) {
    let program = workload("stacks.hip").env("LOAD_COUNT", count);
    let traced = program
        .clone()
        .launched(&["--stacks", "--runtime-trace", "-f", "none"]);
    let round = |_| [&program, &traced].map(|run| ns(&run.success(), "launch"));
    let (untraced, traced): (Vec<_>, Vec<_>) = (0..bench.rounds).map(round).map(Into::into).unzip();
    println!(
        "  a HIP launch, untraced: {} ns; with everything on: {} ns",
        spread(&untraced),
        spread(&traced)
    );
    bench.target(
        "with everything on over untraced",
        ratio(median(&traced), median(&untraced)),
        1.8,
    );
}

/// Measures memory and disk while one kernel is launched from two lines in turn.
fn footprint(bench: &Bench) {
    let runs: [(_, &[_]); 3] = [(1, &[]), (1, &["--stacks"]), (10, &["--stacks"])];
    let [plain, short, long] = runs.map(|(millions, flags)| {
        let count = bench.sized(millions * 1_000_000);
        let run = workload("stacks.hip").env("LOAD_COUNT", count.to_string());
        let outcome = run.arg("launch").launched(flags).success();
        assert_eq!(unrecorded(&outcome), 0, "dispatches missing from the trace");
        let traces = TraceSet::open([outcome.trace_dir()]).expect("there is a trace");
        let bytes = traces.traces[0].size() as f64 / count as f64;
        let mib = outcome.value::<f64>("resident_kib") / 1024.0;
        println!(
            "  {count:>8} launches {flags:?}: {} bytes each, {} MiB resident at most",
            number(bytes),
            number(mib)
        );
        (bytes, mib)
    });
    bench.target("bytes that a stack adds", short.0 - plain.0, 2.0);
    bench.target("MiB more than in the short run", long.1 - short.1, SAME_MIB);
}
