//! What tracing adds to an API call.

use aqltap_testbed::Outcome;
use aqltap_trace::model::{Call, Definitions};
use aqltap_trace::read::{TraceSet, Visitor};

use crate::bench::{Bench, workload};
use crate::figures::{number, quartiles, ratio, spread};

/// How much memory may differ between two runs that count as the same.
const SAME_MIB: f64 = 1.0;
/// How much of one `clock_gettime` the noise between two runs may come to.
const NOISE: f64 = 0.1;

/// The options of `aqltap run`; `None` runs without it.
const SETUPS: [Option<&[&str]>; 6] = [
    None,
    Some(&[]),
    Some(&["--hip-trace"]),
    Some(&["--hsa-trace"]),
    Some(&["--hip-trace", "--args"]),
    Some(&["--marker-trace"]),
];

fn run(flags: Option<&[&str]>, count: u64) -> Outcome {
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
    let count = bench.sized(500_000);
    let rounds: Vec<_> = (0..bench.rounds)
        .map(|_| SETUPS.map(|flags| run(flags, count)))
        .collect();
    let ns = |setup: usize, key: &str| -> Vec<f64> {
        rounds
            .iter()
            .map(|round| round[setup].value::<f64>(key) / 1000.0)
            .collect()
    };
    let clock = quartiles(&ns(0, "clock_ps"))[1];
    println!("\n  clock_gettime: {} ns", spread(&ns(0, "clock_ps")));
    for (what, setup, key, limit) in [
        ("a HIP call, with its domain off", 1, "hip_ps", Some(NOISE)),
        ("an HSA call, with its domain off", 1, "hsa_ps", Some(NOISE)),
        ("a HIP call, traced", 2, "hip_ps", Some(4.0)),
        ("an HSA call, traced", 3, "hsa_ps", Some(4.0)),
        ("a HIP call with one output, with --args", 4, "hip_ps", None),
    ] {
        let added: Vec<_> = ns(setup, key)
            .iter()
            .zip(ns(0, key))
            .map(|(with, without)| with - without)
            .collect();
        println!("  {what}: {} ns added", spread(&added));
        if let Some(limit) = limit {
            bench.target(
                "added, over one clock_gettime",
                ratio(quartiles(&added)[1], clock),
                limit,
            );
        }
    }
    // Untraced, the program has no roctx library, so the whole of each call counts as added.
    for (what, key, calls, judged) in [
        (
            "a roctx mark, with a library's literal",
            "literal_ps",
            1.0,
            true,
        ),
        ("the same, with text on the stack", "stack_ps", 1.0, true),
        ("the same, on the main heap", "heap_ps", 1.0, true),
        ("the same, on a thread's heap", "thread_heap_ps", 1.0, true),
        (
            "the same, in a mapping that the kernel must vouch for",
            "mapped_ps",
            1.0,
            false,
        ),
        ("a push or a pop", "push_pop_ps", 2.0, true),
        ("a start or a stop", "start_stop_ps", 2.0, true),
    ] {
        let each = Vec::from_iter(ns(5, key).iter().map(|ns| ns / calls));
        println!("  {what}: {} ns", spread(&each));
        if judged {
            bench.target(
                "over one clock_gettime",
                ratio(quartiles(&each)[1], clock),
                4.0,
            );
        }
    }

    let [short, long] = [1_000_000, 10_000_000].map(|count| {
        let count = bench.sized(count);
        let outcome = run(Some(&["--hip-trace"]), count);
        let (mib, lost) = (
            outcome.value::<f64>("resident_kib") / 1024.0,
            count.saturating_sub(recorded(&outcome)),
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
