//! Tests on ROCr releases that cannot be installed here. The tool `present.c` imitates their API
//! tables on top of an installed runtime.

use aqltap_testbed::{Backend, Rocm, Run};

use super::{Kernels, library, scenario, traced_whole, unharmed};
use crate::support::{BED, Traced, assert_trace_equals_gpu_log, each_setup};

/// The layout of an imitated runtime's tables: the AMD table's major version, the AMD table's
/// number of entries, and the core table's number of entries.
type Shape = (u32, u32, u32);

const NEWEST_KNOWN: Shape = (2, 93, 125);
const NEWER_THAN_KNOWN: Shape = (2, 140, 160);

fn presented(run: Run, (major, amd, core): Shape) -> Run {
    run.tool(library("present.c"))
        .env("PRESENT", format!("{major}:{amd}:{core}"))
}

/// Traces three scenarios on a runtime whose tables have this layout. Together the scenarios use
/// functions from before and after each place where a release inserted entries, so a wrong offset
/// fails one of them.
fn everything_works_on(shape: Shape) {
    for (program, name) in [
        ("queues.cpp", "cu_mask"),
        ("queues.cpp", "priority"),
        ("dispatch.cpp", "counted_signal"),
    ] {
        each_setup(|rocm, backend| {
            let run = presented(BED.run(program).arg(name).on(rocm), shape);
            let trace = assert_trace_equals_gpu_log(&run.traced(backend).success());
            let queue = &trace.summary.definitions.queues[&1];
            assert_eq!(queue.runtime_back_end, backend == Backend::Runtime);
        });
    }
}

#[test]
fn the_table_of_rocm_5_5_is_understood() {
    everything_works_on((1, 51, 125));
}

#[test]
fn the_table_of_rocm_5_6_is_understood() {
    everything_works_on((1, 55, 125));
}

#[test]
fn a_longer_table_works_and_its_unknown_entries_are_left_alone() {
    everything_works_on(NEWER_THAN_KNOWN);
}

#[test]
fn nothing_past_the_end_of_a_short_table_is_touched() {
    let worker = || scenario("processes.cpp", "worker").arg("5");
    // This AMD table ends just before the functions of ROCr's intercept queue. aqltap must then use
    // its own ring, even when the other back end is asked for.
    traced_whole(
        &presented(worker(), (2, 37, 110)),
        Kernels::Repeatable,
        5,
        |_, trace| {
            assert!(!trace.summary.definitions.queues[&1].runtime_back_end);
        },
    );
    unharmed(
        &presented(worker(), (2, 20, 125)),
        Kernels::Repeatable,
        |outcome| {
            assert!(outcome.status.success());
            assert!(outcome.stderr.contains("lacks hsa_amd_signal_create"));
            assert!(
                Traced::of(outcome).summary.definitions.notes[0]
                    .as_str()
                    .contains("nothing will be traced")
            );
        },
    );
}

#[test]
fn a_runtime_newer_than_we_know_draws_a_warning_if_no_queue_was_seen() {
    for (name, argument, shape, warned) in [
        ("no_queue", "0", NEWER_THAN_KNOWN, 1),
        ("no_queue", "1", NEWER_THAN_KNOWN, 1),
        ("no_queue", "1", NEWEST_KNOWN, 0),
        ("worker", "1", NEWER_THAN_KNOWN, 0),
    ] {
        let run = presented(scenario("processes.cpp", name).arg(argument), shape);
        let outcome = run.traced(Backend::OwnRing).success();
        assert_eq!(
            outcome.stderr.matches("newer than aqltap knows").count(),
            warned
        );
    }
}

#[test]
fn the_last_kernels_are_timed_though_the_runtime_closes_before_it_unloads_us() {
    let run = presented(BED.run("dispatch.cpp").arg("shut_down"), NEWEST_KNOWN);
    traced_whole(&run, Kernels::Repeatable, 10, |_, _| {});
}

fn newer(name: &str) -> Run {
    presented(scenario("newer.cpp", name), NEWEST_KNOWN)
}

#[test]
fn the_real_queue_gives_each_attribute_that_does_not_lead_to_its_indices() {
    for rocm in Rocm::all() {
        let run = newer("attributes").env("PRESENT_QUEUE_INFO", "1").on(rocm);
        let answered = |run: Run| run.success().values::<u32>("answered");
        assert_eq!(answered(run.clone()), Vec::from_iter(0..20));
        let traced = answered(run.traced(Backend::OwnRing));
        assert_eq!(traced, [0, 1, 2, 3, 9, 10, 11, 12, 13, 14]);
    }
}

#[test]
fn queues_made_from_descriptors_are_traced_and_keep_their_settings() {
    each_setup(|rocm, backend| {
        let run = newer("descriptors").on(rocm);
        let [untraced, traced] = [run.clone(), run.traced(backend)].map(|run| run.success());
        let [before, after] = [&untraced, &traced].map(|outcome| {
            let log = outcome.gpu_log();
            let queue = &log.queues[log.application_dispatches().next().unwrap().queue as usize];
            (queue.priority, queue.cu_mask.clone())
        });
        assert_eq!(after, before);
        assert!(after.0 > 7 && after.1[0] == 0x0ff0);
        let trace = assert_trace_equals_gpu_log(&traced);
        assert_eq!(
            (
                trace.dispatches().len(),
                trace.summary.definitions.queues.len()
            ),
            (10, 2)
        );
    });
}

#[test]
fn a_limit_narrows_a_descriptors_mask() {
    let run = newer("descriptors").env("AQLTAP_CU_MASK", "0-7");
    let log = run.traced(Backend::OwnRing).success().gpu_log();
    let queue = log.application_dispatches().next().unwrap().queue;
    assert_eq!(log.queues[queue as usize].cu_mask[0], 0x00f0);
}

#[test]
fn users_of_a_counted_queue_keep_their_order_and_are_traced() {
    unharmed(&newer("counted"), Kernels::Repeatable, |outcome| {
        assert!(outcome.status.success());
        let (log, trace) = (outcome.gpu_log(), Traced::of(outcome));
        assert_eq!(trace.dispatches().len(), 3 * 62);
        for (ours, truth) in trace.dispatches().iter().zip(log.application_dispatches()) {
            assert!(ours.grid == truth.grid && ours.end_ns.abs_diff(truth.end_ns) <= 1000);
        }
    });
}

#[test]
fn what_was_submitted_to_a_counted_queue_still_runs_after_its_release() {
    unharmed(
        &newer("released_while_busy"),
        Kernels::Repeatable,
        |outcome| {
            assert!(outcome.status.success());
            let ledger = Traced::of(outcome).summary.ledger;
            assert_eq!((ledger.seen, ledger.recorded), (60, 60));
        },
    );
}

#[test]
fn the_presented_tables_alone_change_nothing() {
    for rocm in Rocm::all() {
        for shape in [(1, 48, 125), (1, 51, 125), (1, 55, 125), NEWER_THAN_KNOWN] {
            let run = BED.run("queues.cpp").arg("cu_mask").on(rocm);
            assert_eq!(
                presented(run.clone(), shape).success().stdout,
                run.success().stdout
            );
        }
    }
}
