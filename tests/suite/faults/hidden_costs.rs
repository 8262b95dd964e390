//! Tests that the own ring neither spins while the program is idle, nor enters the kernel while the
//! program submits.

use aqltap_testbed::{Backend, Rocm};

use super::{assert_whole_trace, only_trace, scenario};

#[test]
fn an_idle_process_does_not_spin_once_the_drivers_events_have_run_out() {
    // A thread that spins takes more than this of a second, even on a busy machine.
    const MOST_CPU_NS: u64 = 30_000_000;
    for rocm in Rocm::all() {
        let run = scenario("hidden_costs.cpp", "idle_without_events").on(rocm);
        let (untraced, traced) = (run.success(), run.traced(Backend::OwnRing).success());
        let cpu_ns = [&untraced, &traced].map(|outcome| outcome.value::<u64>("cpu_ns"));
        println!("on ROCm {rocm}, untraced and traced: {cpu_ns:?} ns");
        assert!(cpu_ns.iter().all(|&ns| ns <= MOST_CPU_NS));
        assert_whole_trace(&traced, 2);
    }
}

#[test]
fn a_million_dispatches_take_next_to_no_page_faults_or_system_calls() {
    const MOST_FAULTS: u64 = 10;
    // Now and then the thread meets another at a lock, and more often on a busy machine.
    const MOST_CALLS: u64 = 500;
    for rocm in Rocm::all() {
        let run = scenario("hidden_costs.cpp", "million_dispatches").on(rocm);
        let run = run.kernel_ns(0).gpu_log(false);
        let (untraced, traced) = (run.success(), run.traced(Backend::OwnRing).success());
        let counts = [&untraced, &traced]
            .map(|outcome| ["page_faults", "system_calls"].map(|key| outcome.value::<u64>(key)));
        println!("on ROCm {rocm}, faults and calls, untraced and traced: {counts:?}");
        for [faults, calls] in counts {
            assert!(faults <= MOST_FAULTS && calls <= MOST_CALLS);
        }
        let ledger = only_trace(&traced.trace_dir()).summary().unwrap().ledger;
        assert_eq!((ledger.seen, ledger.recorded), (1_020_000, ledger.seen));
    }
}
