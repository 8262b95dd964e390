//! The sections that measure a traced process as it starts, idles, exits and is killed.

use aqltap_testbed::{Backend, Outcome};
use aqltap_trace::fold::fold;
use aqltap_trace::read::TraceSet;

use crate::bench::{Bench, DEFAULT, interleave, workload};
use crate::figures::{median, number, print_figure, quartiles};

/// The time to exit counts as independent of the run's length if the long run takes at most this
/// many milliseconds more than the short run.
const SAME_MS: f64 = 1.0;

pub fn start_up(bench: &Bench) {
    let workloads = [workload("process.cpp").arg("start_up")];
    let [[init, first]] = interleave(&bench.contenders, bench.rounds * 7, &workloads, |outcome| {
        ["init_ns", "first_kernel_ns"].map(|key| outcome.value::<f64>(key) / 1e6)
    });
    init.print("hsa_init, in ms");
    print_figure("% longer", 100.0 * (init.over_untraced() - 1.0));
    first.print("From there to the end of the first kernel, hsa_init included");

    let workloads = [workload("launches.hip").env("LOAD_COUNT", "0")];
    let [[first]] = interleave(&bench.contenders, bench.rounds, &workloads, |outcome| {
        [outcome.value::<f64>("first_kernel_ns") / 1e6]
    });
    first.print("The same for HIP");
}

pub fn idle(bench: &Bench) {
    let period_ms = bench.sized(5000).to_string();
    let percent = |kernel_runs| {
        let outcome = DEFAULT.run(&workload("process.cpp").args(["idle", &period_ms, kernel_runs]));
        100.0 * outcome.value::<f64>("cpu_ns") / outcome.value::<f64>("wall_ns")
    };
    bench.target("% of a core for aqltap's threads", percent("0"), 0.1);
    print_figure("while one long kernel runs", percent("1"));
}

pub fn exit(bench: &Bench) {
    let counts = [100_000, 10_000_000].map(|count| bench.sized(count));
    let workloads =
        counts.map(|count| workload("process.cpp").args(["long_run", &count.to_string()]));
    let exit_ms = |workload| {
        let round = |_| DEFAULT.run(workload).value::<f64>("exit_ns") / 1e6;
        median(&Vec::from_iter((0..bench.rounds.min(5)).map(round)))
    };
    let [short, long] = workloads.each_ref().map(exit_ms);
    for (count, ms) in counts.into_iter().zip([short, long]) {
        println!(
            "  {count:>8} dispatches: {} ms in exit handlers",
            number(ms)
        );
    }
    bench.target("ms more after the long run", long - short, SAME_MS);
}

/// Returns how far the trace of a killed process lagged behind the GPU: the milliseconds from the
/// end of the newest kernel in the trace to the kill. Kernels run back to back, so no kernel that
/// the trace lacks had been finished for longer than this.
fn lag_ms(outcome: &Outcome) -> f64 {
    assert!(fold(&outcome.trace_dir()).is_empty());
    let traces = TraceSet::open([outcome.trace_dir()]).expect("there is a trace");
    let (records, _) = traces.traces[0].load().expect("it is readable");
    let newest = records
        .dispatches
        .iter()
        .map(|dispatch| dispatch.end_ns)
        .max();
    let killed = outcome.value::<u64>("killed_ns");
    killed.saturating_sub(newest.expect("a kernel finished")) as f64 / 1e6
}

pub fn kill(bench: &Bench) {
    let lags = Vec::from_iter((0..bench.rounds * 7).map(|round| {
        // Each run is killed 1,137 µs later than the one before. The step is not a round number, so
        // that the kills land at many different points in the polling cycle of the thread that
        // records finished kernels.
        let after_us = (50_000 + 1_137 * round).to_string();
        let run = workload("process.cpp").args(["killed", &after_us]);
        lag_ms(&run.traced(Backend::OwnRing).output())
    }));
    let [_, median, high] = quartiles(&lags);
    let worst = lags.iter().copied().fold(0.0, f64::max);
    println!(
        "  {} kills: median {} ms, worst {} ms",
        lags.len(),
        number(median),
        number(worst)
    );
    bench.target("ms, upper quartile", high, 2.0);
}
