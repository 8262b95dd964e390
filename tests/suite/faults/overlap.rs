//! Tests that kernels with a counted or hand-built signal overlap as they do untraced, and are timed
//! where that holds nothing back.

use aqltap_testbed::Run;
use aqltap_trace::model::Flags;

use super::{Kernels, scenario, traced_whole, unharmed};
use crate::support::Traced;

/// The scenario with a counted signal, and with a hand-built one.
fn with_each_signal(name: &str) -> [Run; 2] {
    ["0", "1"].map(|signal| scenario("overlap.cpp", name).arg(signal))
}

fn ends_with_every_kernel_recorded(name: &str, count: usize) {
    for run in with_each_signal(name) {
        unharmed(&run, Kernels::Repeatable, |outcome| {
            assert!(outcome.status.success());
            assert_eq!(Traced::of(outcome).dispatches().len(), count);
        });
    }
}

#[test]
fn kernels_that_share_a_signal_do_not_wait_for_a_kernel_ahead_of_them() {
    ends_with_every_kernel_recorded("short_behind_long", 3);
}

#[test]
fn kernels_that_share_a_signal_run_at_once() {
    ends_with_every_kernel_recorded("seven_at_once", 7);
}

#[test]
fn a_kernel_with_the_barrier_bit_keeps_its_times_whatever_its_signal() {
    for run in with_each_signal("six_lengths") {
        traced_whole(&run.arg("1"), Kernels::Repeatable, 6, |_, trace| {
            for (number, dispatch) in (1..).zip(trace.dispatches()) {
                assert!(dispatch.duration_ns().abs_diff(20_000 * number) <= 20);
            }
        });
    }
}

#[test]
fn a_kernel_without_the_barrier_bit_gets_no_barrier_and_is_recorded_without_times() {
    for run in with_each_signal("six_lengths") {
        unharmed(&run.arg("0"), Kernels::Repeatable, |outcome| {
            assert!(outcome.status.success());
            let (log, trace) = (outcome.gpu_log(), Traced::of(outcome));
            // The one other packet is the program's own barrier.
            assert_eq!(log.application_packets().count(), 1 + 6);
            assert_eq!(trace.dispatches().len(), 6);
            for (ours, truth) in trace.dispatches().iter().zip(log.application_dispatches()) {
                assert_eq!(truth.completion_signal, ours.signal);
                assert_eq!((ours.start_ns, ours.end_ns), (0, 0), "{ours:?}");
                assert!(!ours.flags.contains(Flags::SERIALIZED), "{ours:?}");
            }
            let ledger = trace.summary.ledger;
            assert_eq!((ledger.seen, ledger.recorded), (6, 6));
        });
    }
}
