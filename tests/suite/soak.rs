//! A stress test that mixes threads, queues, GPU stalls, forks and code loads at random.
//!
//! It runs for a second on each set-up. `AQLTAP_TEST_SOAK_SECONDS` makes it longer, and
//! `AQLTAP_TEST_SOAK_SEED` varies its random choices.

use std::env;
use std::time::Duration;

use aqltap_testbed::{Backend, Rocm};

use crate::support::{BED, assert_trace_equals_gpu_log, test_with_a_full_ring};

fn setting(name: &str) -> u64 {
    env::var(name).map_or(1, |text| text.parse().expect("a whole number"))
}

test_with_a_full_ring!(everything_at_once_keeps_order_and_signals_and_is_traced_whole);
fn everything_at_once_keeps_order_and_signals_and_is_traced_whole(rocm: &Rocm, backend: Backend) {
    let (seed, seconds) = (
        setting("AQLTAP_TEST_SOAK_SEED"),
        setting("AQLTAP_TEST_SOAK_SECONDS"),
    );
    let run = BED
        .run("soak.cpp")
        .args(["soak".into(), seed.to_string(), seconds.to_string()]);
    let run = run.on(rocm).gpus(2).kernel_ns(2000).traced(backend);
    let outcome = run.timeout(Duration::from_secs(seconds + 90)).success();
    let dispatches = assert_trace_equals_gpu_log(&outcome).dispatches().len();
    assert_eq!(dispatches, outcome.value::<usize>("dispatches"));
    println!(
        "ROCm {rocm}, {}: {dispatches} dispatches in {seconds} s",
        backend.name()
    );
}
