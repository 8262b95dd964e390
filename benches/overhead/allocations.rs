//! The section that measures the memory ledger's own memory over millions of allocations.

use aqltap_testbed::Backend;

use crate::bench::{BED, Bench};

/// The program allocates and frees on this many threads.
const THREADS: u64 = 4;

pub fn growth(bench: &Bench) {
    let counts = [100_000, 1_000_000].map(|count| bench.sized(count));
    let run = BED.run("memory/ledger.cpp").arg("threads");
    let run = run.args(counts.map(|count| count.to_string()));
    let growth: f64 = run.traced(Backend::OwnRing).success().value("growth");
    let what = format!("MiB added by {} more allocations", THREADS * counts[1]);
    bench.target(&what, growth / f64::from(1 << 20), 4.0);
}
