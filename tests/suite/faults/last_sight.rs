//! Tests of what a process leaves behind when it ends: a record of every kernel that it has seen
//! finish, and no signal of aqltap's for the runtime to complain about.

use aqltap_testbed::{Backend, Outcome, Rocm};
use aqltap_trace::model::Flags;

use super::{assert_whole_trace, scenario};
use crate::support::{Traced, each_setup};

#[test]
fn what_the_program_has_seen_finish_is_recorded_though_it_ends_at_once() {
    let ways_to_see = ["wait", "load", "wait_any", "group", "handler"];
    let ways_to_end = ["_exit", "exec", "kill"].into_iter().cycle();
    each_setup(|rocm, backend| {
        for (seen_by, ended_by) in ways_to_see.into_iter().zip(ways_to_end.clone()) {
            let run = scenario("last_sight.cpp", "sees_and_ends").args([seen_by, ended_by]);
            let outcome = run.on(rocm).traced(backend).output();
            assert_eq!(outcome.status.success(), ended_by != "kill");
            let trace = Traced::of(&outcome);
            let ledger = trace.summary.ledger;
            assert_eq!((ledger.recorded, ledger.in_flight), (202, 0), "{seen_by}");
            let mut dispatches = trace.dispatches().iter();
            assert!(dispatches.all(|it| !it.flags.intersects(Flags::WITHOUT_TIMES)));
            assert!(aqltap_trace::fold::fold(&outcome.trace_dir()).is_empty());
        }
    });
}

#[test]
fn exit_from_a_signal_handler_that_interrupted_a_wait_does_not_hang() {
    each_setup(|rocm, backend| {
        let run = scenario("last_sight.cpp", "exits_from_a_wait").on(rocm);
        assert_eq!(run.traced(backend).output().status.code(), Some(7));
    });
}

/// How many signals the runtime says were leaked. Only a build with assertions says so.
fn leaked(outcome: &Outcome) -> Option<u32> {
    let (before, _) = outcome.stderr.split_once(" Signals leaked")?;
    before.rsplit(' ').next()?.parse().ok()
}

#[test]
fn the_runtimes_leak_warning_counts_no_signal_of_ours() {
    for (rocm, leaves_queue) in Rocm::all().iter().flat_map(|rocm| [(rocm, 0), (rocm, 1)]) {
        let run = scenario("last_sight.cpp", "leaves_signals").on(rocm);
        let run = run.arg(leaves_queue.to_string());
        let (untraced, traced) = (run.success(), run.traced(Backend::OwnRing).success());
        assert_whole_trace(&traced, 3002);
        assert!(leaked(&untraced) >= Some(170) || rocm.major() > 5);
        // ROCm 7 lets no signal be destroyed once it is sure to shut down. Until then, a queue that
        // the program has left open needs its doorbell.
        let doorbells = if rocm.major() >= 7 { leaves_queue } else { 0 };
        assert_eq!(
            leaked(&traced),
            leaked(&untraced).map(|count| count + doorbells)
        );
    }
}
