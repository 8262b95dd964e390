//! Tests that the trace equals what the GPU ran, however a program submits its kernels, and that
//! the program sees no difference. The scenarios are in `dispatch.cpp` and `streams.hip`.

use std::collections::BTreeSet;

use aqltap_softgpu::log::Kind;
use aqltap_testbed::{Backend, Outcome, Rocm, Run};
use aqltap_trace::model::BarrierKind;
use aqltap_trace::model::Flags;

use crate::support::{
    BED, Traced, aborts_on_a_full_ring, assert_trace_equals_gpu_log, each_setup, run_on_each_setup,
    stamp_error_ns, test_with_a_full_ring,
};

fn scenario(name: &str) -> Run {
    BED.run("dispatch.cpp").arg(name)
}

/// Runs a program traced, and checks that the trace equals the software GPU's log and holds `count`
/// dispatches.
#[track_caller]
fn trace(run: &Run, rocm: &Rocm, backend: Backend, count: usize) -> (Outcome, Traced) {
    let outcome = run.clone().on(rocm).traced(backend).success();
    let trace = assert_trace_equals_gpu_log(&outcome);
    assert_eq!(trace.dispatches().len(), count);
    for queue in trace.summary.definitions.queues.values() {
        assert_eq!(queue.runtime_back_end, backend == Backend::Runtime);
    }
    (outcome, trace)
}

/// Runs a program untraced on each release, to show that its own checks pass without aqltap. It
/// then traces the program on each release with each back end, and passes each run to `check`.
fn everywhere(run: &Run, count: usize, check: impl Fn(&Outcome, &Traced)) {
    for rocm in Rocm::all() {
        run.clone().on(rocm).success();
    }
    each_setup(|rocm, backend| {
        let (outcome, trace) = trace(run, rocm, backend, count);
        check(&outcome, &trace);
    });
}

fn barriers_run(outcome: &Outcome) -> usize {
    let log = outcome.gpu_log();
    log.application_packets()
        .filter(|packet| packet.kind == Kind::BarrierAnd)
        .count()
}

/// Checks that the times which the program read from its own signals are the times at which the
/// software GPU ran the last `count` kernels.
#[track_caller]
fn assert_program_read_true_times(outcome: &Outcome, count: usize) {
    let (starts, ends) = (outcome.values::<u64>("start"), outcome.values::<u64>("end"));
    assert_eq!(starts.len(), count);
    let log = outcome.gpu_log();
    let ran: Vec<_> = log.application_dispatches().collect();
    for (truth, (start, end)) in ran[ran.len() - count..].iter().zip(starts.iter().zip(ends)) {
        let error_ns = stamp_error_ns(truth, *start, end);
        assert!(error_ns <= 1000, "read {start} to {end} for {truth:?}");
    }
}

fn all_have(trace: &Traced, way: Flags) -> bool {
    let ways = Flags::BORROWED | Flags::SERIALIZED;
    trace
        .dispatches()
        .iter()
        .all(|dispatch| dispatch.flags & ways == way)
}

#[test]
fn dispatches_without_signals_are_timed_with_no_added_packet() {
    everywhere(&scenario("no_signals"), 300, |outcome, trace| {
        assert!(all_have(trace, Flags::empty()));
        assert!(
            trace
                .dispatches()
                .iter()
                .all(|dispatch| dispatch.signal == 0)
        );
        assert_eq!(barriers_run(outcome), 1);
    });
}

#[test]
fn a_signal_of_its_own_is_borrowed_and_keeps_its_times() {
    everywhere(&scenario("signal_each"), 50, |outcome, trace| {
        assert!(all_have(trace, Flags::BORROWED));
        assert_eq!(barriers_run(outcome), 0);
        assert_program_read_true_times(outcome, 50);
        let log = outcome.gpu_log();
        let signals = log
            .application_dispatches()
            .map(|packet| packet.completion_signal);
        assert!(signals.eq(trace.dispatches().iter().map(|dispatch| dispatch.signal)));
    });
}

#[test]
fn a_signal_is_read_before_it_is_reused_or_destroyed() {
    everywhere(&scenario("short_lived_signals"), 100, |_, trace| {
        assert!(all_have(trace, Flags::BORROWED));
    });
}

#[test]
fn a_counted_signal_falls_by_one_for_each_packet_and_keeps_its_times() {
    everywhere(&scenario("counted_signal"), 10, |outcome, trace| {
        assert!(all_have(trace, Flags::SERIALIZED));
        assert_eq!(barriers_run(outcome), 10);
        assert_program_read_true_times(outcome, 1);
    });
}

#[test]
fn signalled_kernels_without_the_barrier_bit_still_overlap() {
    everywhere(&scenario("overlap"), 8, |_, trace| {
        let last_start = trace.dispatches().iter().map(|d| d.start_ns).max();
        let first_end = trace.dispatches().iter().map(|d| d.end_ns).min();
        assert!(last_start.unwrap() <= first_end.unwrap() + 1000);
    });
}

#[test]
fn short_batches_run_in_order() {
    each_setup(|rocm, backend| {
        trace(&scenario("batches").arg("64"), rocm, backend, 2 + 7 + 64);
    });
}

test_with_a_full_ring!(batches_up_to_the_whole_ring_run_in_order);
fn batches_up_to_the_whole_ring_run_in_order(rocm: &Rocm, backend: Backend) {
    let count = 2 + 7 + 64 + 257 + 1000 + 1024;
    trace(&scenario("batches").arg("1024"), rocm, backend, count);
}

#[test]
fn four_threads_share_a_queue_and_each_dispatch_names_its_own() {
    everywhere(&scenario("four_threads").kernel_ns(0), 2000, |_, trace| {
        let threads: BTreeSet<_> = trace.dispatches().iter().map(|d| d.thread).collect();
        assert_eq!(threads.len(), 4);
        for dispatch in trace.dispatches() {
            assert_eq!(dispatch.thread, dispatch.grid[0], "{dispatch:?}");
        }
    });
}

test_with_a_full_ring!(a_small_queue_under_a_slow_gpu_loses_nothing);
fn a_small_queue_under_a_slow_gpu_loses_nothing(rocm: &Rocm, backend: Backend) {
    scenario("slow_gpu").on(rocm).success();
    trace(&scenario("slow_gpu"), rocm, backend, 600);
}

test_with_a_full_ring!(the_doorbell_does_not_wait_for_room_in_the_real_ring);
fn the_doorbell_does_not_wait_for_room_in_the_real_ring(rocm: &Rocm, backend: Backend) {
    scenario("full_ring").on(rocm).success();
    trace(&scenario("full_ring"), rocm, backend, 500);
}

#[test]
fn picking_a_runtime_queue_that_is_known_to_abort_draws_a_warning() {
    each_setup(|rocm, backend| {
        let (outcome, _) = trace(&scenario("shut_down"), rocm, backend, 10);
        let warned = outcome.stderr.contains("ROCP_PROXY_QUEUE");
        assert_eq!(warned, aborts_on_a_full_ring(rocm, backend));
    });
}

#[test]
fn barriers_are_recorded_with_the_signals_that_they_wait_on() {
    everywhere(&scenario("cross_queue"), 5, |outcome, trace| {
        let [first, second, third, never, passed] =
            ["first", "second", "third", "never", "passed"].map(|key| outcome.value::<u64>(key));
        let [and, or] = trace.barriers() else {
            panic!("expected two barriers: {:?}", trace.barriers());
        };
        assert_eq!((and.kind(), and.signal), (BarrierKind::And, passed));
        assert_eq!(and.dependencies().collect::<Vec<_>>(), [first, second]);
        assert_eq!((or.kind(), or.signal), (BarrierKind::Or, 0));
        assert_eq!(or.dependencies().collect::<Vec<_>>(), [never, third]);
        assert_ne!(and.queue, or.queue);

        let log = outcome.gpu_log();
        let truth = log
            .packets
            .iter()
            .find(|packet| packet.completion_signal == passed);
        assert!(
            and.end_ns.abs_diff(truth.unwrap().end_ns) <= 1000,
            "{and:?}"
        );
    });
}

#[test]
fn scratch_is_granted_with_injected_packets_ahead_of_the_dispatch() {
    everywhere(&scenario("scratch"), 6, |outcome, _| {
        let requests = outcome
            .gpu_log()
            .queues
            .into_iter()
            .map(|queue| queue.scratch_requests);
        assert!(requests.sum::<u32>() >= 2);
    });
}

#[test]
fn each_of_two_gpus_has_its_own_records_and_clock() {
    everywhere(&scenario("two_gpus").gpus(2), 42, |_, trace| {
        for (name, gpu) in [("alpha", 0), ("beta", 1)] {
            let agent = trace
                .summary
                .definitions
                .agent_of_queue(trace.named(name)[0].queue);
            let agent = agent.unwrap();
            assert_eq!(
                (agent.gpu_index, agent.name.as_str()),
                (Some(gpu), "gfx90a")
            );
        }
    });
}

#[test]
fn resources_and_the_time_of_submission_are_recorded() {
    everywhere(&scenario("resources"), 3, |outcome, trace| {
        let [lds, scratch, registers] = trace.dispatches() else {
            unreachable!()
        };
        let kernel = |id| &trace.summary.definitions.kernels[&id];
        assert_eq!((kernel(lds.kernel).static_lds, lds.lds), (2048, 2560));
        assert_eq!(kernel(lds.kernel).kernarg_size, 12);
        assert!((1024..1100).contains(&scratch.scratch));
        assert_eq!(kernel(scratch.kernel).static_scratch, scratch.scratch);
        // The kernel needs 42 vector registers, and gfx90a rounds that up to 48. The first 44,
        // which is 42 rounded up to a multiple of four, are ordinary registers, and the other 4
        // count as accumulators.
        let large_kernel = kernel(registers.kernel);
        assert_eq!((large_kernel.vgprs, large_kernel.accum_vgprs), (44, 4));
        assert_eq!((large_kernel.sgprs, large_kernel.wave_size), (16, 64));

        // The tracer takes submission times from the CPU's time-stamp counter, which can differ
        // slightly from the clock that the program read. The window allows 20 µs on each side.
        let window =
            outcome.value::<u64>("before") - 20_000..outcome.value::<u64>("after") + 20_000;
        for dispatch in trace.dispatches() {
            assert!(window.contains(&dispatch.submit_ns), "{dispatch:?}");
            assert_eq!(dispatch.thread, outcome.pid);
        }
    });
}

#[test]
fn a_hip_program_with_templates_streams_events_and_a_graph_is_traced_whole() {
    run_on_each_setup(BED.run("streams.hip").tool(BED.tool), |outcome| {
        let trace = assert_trace_equals_gpu_log(&outcome);
        for (name, count) in [
            ("_Z5scaleIfLi2EEvPT_", 5),
            ("_Z5scaleIiLi3EEvPT_", 5),
            ("spin_ns", 1),
            ("store_order", 5),
            ("add_word", 12),
        ] {
            assert_eq!(trace.named(name).len(), count, "{name}");
        }
        assert!(!trace.named("__amd_rocclr_fillBuffer").is_empty());
        assert_eq!(trace.named("scaleIi")[4].grid, [160, 8, 1]);
        assert!(trace.named("spin_ns")[0].duration_ns().abs_diff(5_000_000) <= 2000);
        assert!(!trace.barriers().is_empty());
        let by_value =
            |barrier: &&aqltap_trace::model::Barrier| barrier.kind() == BarrierKind::Value;
        for barrier in trace.barriers().iter().filter(by_value) {
            assert_eq!([barrier.words[3] >> 32, barrier.words[4]], [0, 0]);
        }
    });
}
