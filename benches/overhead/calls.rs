//! The section that measures the CPU time which tracing adds to a HIP, HSA or roctx call.

use std::collections::HashMap;

use aqltap_testbed::Outcome;
use aqltap_trace::model::{Call, Definitions};
use aqltap_trace::read::{TraceSet, Visitor};

use crate::bench::{Bench, cost, workload};
use crate::figures::{median, number, print_figure, ratio, spread};

/// Memory use counts as flat if the long run needs at most this many MiB more than the short run.
const SAME_MIB: f64 = 1.0;
/// The target for a call that is not traced, as a fraction of the time of one `clock_gettime`. Such
/// a call should cost nothing extra, and this allows for the noise between two runs.
const NOISE: f64 = 0.1;

/// A way to run the program: the options to give `aqltap run`, or `None` to run without aqltap.
type Setup = Option<&'static [&'static str]>;

const UNTRACED: Setup = None;
const KERNELS_ONLY: Setup = Some(&[]);
const HIP: Setup = Some(&["--hip-trace"]);
const HSA: Setup = Some(&["--hsa-trace"]);
const HIP_WITH_ARGS: Setup = Some(&["--hip-trace", "--args"]);
const MARKERS: Setup = Some(&["--marker-trace"]);

fn run(flags: Setup, count: u64) -> Outcome {
    let run = workload("calls.hip").env("LOAD_COUNT", count.to_string());
    flags
        .map_or(run.clone(), |flags| run.launched(flags))
        .success()
}

fn recorded(outcome: &Outcome) -> u64 {
    struct Count(u64);
    impl Visitor for Count {
        fn call(&mut self, _: &Definitions, _: &Call<'_>) {
            self.0 += 1;
        }
    }
    let mut count = Count(0);
    for trace in TraceSet::open([outcome.trace_dir()])
        .expect("there is a trace")
        .traces
    {
        trace.read(&mut count).expect("it is readable");
    }
    count.0
}

pub fn calls(bench: &Bench) {
    check_times(bench);
    check_memory(bench);
}

/// Measures what a launch pays for its stream's id. The launch is one that HIP refuses at once, since the
/// noise in a real one is many times that cost. The real one is shown beside it.
pub fn streams(bench: &Bench) {
    let count = bench.sized(200_000).to_string();
    let run = |flags| {
        workload("streams.hip")
            .env("LOAD_COUNT", &count)
            .launched(flags)
            .success()
    };
    let pairs = Vec::from_iter((0..bench.rounds).map(|_| [run(&[]), run(&["-f", "folded"])]));
    let added = |key| {
        Vec::from_iter(
            pairs
                .iter()
                .map(|[plain, ids]| cost(ids, key)[0] - cost(plain, key)[0]),
        )
    };
    println!(
        "  added to a launch that runs: {} ns",
        spread(&added("launch"))
    );
    println!(
        "  added to a launch that is refused: {} ns",
        spread(&added("refused"))
    );
    bench.target("ns added to the call", median(&added("refused")), 20.0);
}

fn check_times(bench: &Bench) {
    let count = bench.sized(500_000);
    let setups = [UNTRACED, KERNELS_ONLY, HIP, HSA, HIP_WITH_ARGS, MARKERS];
    let rounds: Vec<_> = (0..bench.rounds)
        .map(|_| HashMap::from(setups.map(|setup| (setup, run(setup, count)))))
        .collect();
    let means_and_p99s = |setup: Setup, key: &str| -> (Vec<f64>, Vec<f64>) {
        let costs = rounds.iter().map(|round| cost(&round[&setup], key));
        costs.map(|[mean, p99]| (mean, p99)).unzip()
    };
    let (clock, _) = means_and_p99s(UNTRACED, "clock");
    println!("\n  clock_gettime: {} ns", spread(&clock));
    for (what, setup, key, at_most) in [
        (
            "a HIP call, with its domain off",
            KERNELS_ONLY,
            "hip",
            Some(NOISE),
        ),
        (
            "an HSA call, with its domain off",
            KERNELS_ONLY,
            "hsa",
            Some(NOISE),
        ),
        ("a HIP call, traced", HIP, "hip", Some(4.0)),
        ("an HSA call, traced", HSA, "hsa", Some(4.0)),
        (
            "a HIP call with one output, with --args",
            HIP_WITH_ARGS,
            "hip",
            None,
        ),
        (
            "a roctx mark, with a literal",
            MARKERS,
            "literal",
            Some(4.0),
        ),
        (
            "a roctx mark, with text on the stack",
            MARKERS,
            "stack",
            Some(4.0),
        ),
        (
            "a roctx mark, with text anywhere else",
            MARKERS,
            "heap",
            None,
        ),
        ("a roctx push or pop", MARKERS, "push_pop", Some(4.0)),
        ("a roctx start or stop", MARKERS, "start_stop", Some(4.0)),
    ] {
        let (mut added, p99) = means_and_p99s(setup, key);
        // Without aqltap the program has no roctx library to call, so there is nothing to subtract
        // from a roctx call: its whole time counts as added.
        if setup != MARKERS {
            let (untraced, _) = means_and_p99s(UNTRACED, key);
            for (added, untraced) in added.iter_mut().zip(untraced) {
                *added -= untraced;
            }
        }
        println!(
            "  {what}: {} ns added; whole, 99th percentile: {} ns",
            spread(&added),
            spread(&p99)
        );
        let (label, clocks) = (
            "added, over one clock_gettime",
            ratio(median(&added), median(&clock)),
        );
        match at_most {
            Some(at_most) => bench.target(label, clocks, at_most),
            None => print_figure(label, clocks),
        }
    }
}

fn check_memory(bench: &Bench) {
    let [short, long] = [1_000_000, 10_000_000].map(|count| {
        let count = bench.sized(count);
        let outcome = run(HIP, count);
        let (mib, lost) = (
            outcome.value::<f64>("resident_kib") / 1024.0,
            outcome
                .value::<u64>("hip_calls")
                .saturating_sub(recorded(&outcome)),
        );
        println!(
            "  {count:>8} calls: {lost} lost, {} MiB resident at most",
            number(mib)
        );
        (mib, lost)
    });
    bench.target("calls lost", (short.1 + long.1) as f64, 0.0);
    bench.target("MiB more than in the short run", long.0 - short.0, SAME_MIB);
}
