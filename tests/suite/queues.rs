//! Tests that a proxy queue behaves as the real queue would. The scenarios are in `queues.cpp`.

use aqltap_softgpu::log;
use aqltap_testbed::{Backend, Outcome, Rocm, Run};

use crate::support::{BED, Traced, assert_trace_equals_gpu_log, each_setup, test_setups};

fn scenario(name: &str, rocm: &Rocm) -> Run {
    BED.run("queues.cpp").arg(name).on(rocm)
}

/// Returns the final state of each of the program's queues, as the software GPU's driver saw it:
/// its priority, its compute-unit mask, its error, and whether it was destroyed.
fn settings(outcome: &Outcome) -> Vec<(u32, Vec<u32>, Option<u32>, bool)> {
    let queues = outcome
        .gpu_log()
        .queues
        .into_iter()
        .filter(|queue| !queue.internal);
    queues
        .map(|q| (q.priority, q.cu_mask, q.error, q.destroyed))
        .collect()
}

/// Checks that a scenario prints the same and leaves its queues in the same state, traced and
/// untraced, on each release with each back end. Each traced run is then passed to `check`.
fn same_as_untraced(name: &str, check: impl Fn(&Outcome)) {
    each_setup(|rocm, backend| {
        let untraced = scenario(name, rocm).success();
        let traced = scenario(name, rocm).traced(backend).success();
        assert_eq!(traced.stdout, untraced.stdout);
        assert_eq!(settings(&traced), settings(&untraced));
        check(&traced);
    });
}

fn traced_whole(count: usize) -> impl Fn(&Outcome) {
    move |outcome| {
        assert_eq!(
            assert_trace_equals_gpu_log(outcome).dispatches().len(),
            count
        )
    }
}

fn only_queue(outcome: &Outcome) -> log::Queue {
    let log = outcome.gpu_log();
    let first = log.application_dispatches().next().expect("a kernel ran");
    log.queues[first.queue as usize].clone()
}

#[test]
fn priority_reaches_the_real_queue() {
    same_as_untraced("priority", |outcome| {
        traced_whole(2)(outcome);
        let changes = only_queue(outcome).priorities;
        let [.., low, high] = changes.as_slice() else {
            panic!("{changes:?}")
        };
        assert!(low.value < 7 && high.value > 7, "{changes:?}");
    });
}

#[test]
fn a_cu_mask_reaches_the_real_queue() {
    same_as_untraced("cu_mask", |outcome| {
        traced_whole(1)(outcome);
        assert_eq!(only_queue(outcome).cu_mask[0], 0x0f0f);
    });
}

#[test]
fn the_handle_describes_the_real_queue() {
    same_as_untraced("info", traced_whole(2));
}

#[test]
fn every_way_to_reserve_and_to_ring_works() {
    same_as_untraced("indices", traced_whole(12));
}

test_setups!(
    the_relaxed_indices_show_what_the_gpu_has_yet_to_read,
    unless: |_, backend| backend == Backend::Runtime,
    because: "ROCr's intercept queue advances the read index before the GPU has read the packets",
);
fn the_relaxed_indices_show_what_the_gpu_has_yet_to_read(rocm: &Rocm, backend: Backend) {
    scenario("depth", rocm).success();
    traced_whole(150)(&scenario("depth", rocm).traced(backend).success());
}

#[test]
fn sizes_and_bad_arguments_get_the_runtimes_own_answers() {
    same_as_untraced("size_limits", traced_whole(2));
}

#[test]
fn the_error_callback_gets_the_programs_handle() {
    same_as_untraced("error_callback", |outcome| {
        let trace = Traced::of(outcome);
        let ledger = trace.summary.ledger;
        assert!(ledger.balances(), "{ledger:?}");
        assert_eq!((ledger.seen, ledger.recorded), (2, 1));
        assert_eq!(trace.name(&trace.dispatches()[0]), "alpha");
    });
}

#[test]
fn switching_the_profiler_off_does_not_stop_the_timing() {
    same_as_untraced("profiler_off", traced_whole(2));
}

#[test]
fn a_queues_id_is_never_reused() {
    same_as_untraced("short_lived_queues", |outcome| {
        let definitions = assert_trace_equals_gpu_log(outcome).summary.definitions;
        assert_eq!(definitions.queues.len(), 20);
        assert_eq!(definitions.destroyed_queues.len(), 20);
    });
}

#[test]
fn six_hundred_queues_at_once_are_all_traced() {
    let run = scenario("many_queues", Rocm::newest());
    traced_whole(600)(&run.traced(Backend::OwnRing).success());
}
