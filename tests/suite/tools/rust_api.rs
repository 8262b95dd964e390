//! Tests of the Rust API in real programs, using the tool in `tests/tools/exerciser.rs`.

use aqltap_testbed::{Backend, Rocm, Run};

use super::*;
use crate::support::{
    assert_trace_equals_gpu_log, each_setup, run_on_each_setup, test_releases,
    test_with_a_full_ring,
};

fn exercise(name: &str, what: &str) -> Run {
    scenario(name)
        .tool(rust_tool("exerciser"))
        .env("EXERCISE", what)
}

/// The exercise by itself, and as a guest of the stock library.
fn both_ways(name: &str, what: &str) -> [Run; 2] {
    let guest = joined(scenario(name), rust_tool("exerciser"));
    [exercise(name, what), guest.env("EXERCISE", what)]
}

#[test]
fn queues_and_code_are_announced_and_each_queue_has_its_own_state() {
    for run in both_ways("two_gpus", "events") {
        run_on_each_setup(run.gpus(2), |outcome| {
            let events = outcome.values::<String>("event");
            assert_eq!(events[0], "load");
            assert_eq!(events[1..], EVENTS_OF_TWO_GPUS);
        });
    }
}

#[test]
fn an_interceptor_outlives_restarts_of_the_runtime() {
    for run in both_ways("restart", "events") {
        let outcome = run.success();
        assert_eq!(outcome.values::<u32>("unloaded"), [1; 3]);
        let events = outcome.values::<String>("event");
        let count = |text| events.iter().filter(|event| event.contains(text)).count();
        assert_eq!(["load", "gone after 10", "exit"].map(count), [3, 3, 1]);
    }
}

#[test]
fn a_timed_packet_is_reported_once_with_the_gpus_own_times() {
    each_setup(|rocm, backend| {
        for name in [
            "no_signals",
            "signal_each",
            "short_lived_signals",
            "counted_signal",
            "overlap",
            "no_shut_down",
            "restart",
        ] {
            let outcome = exercise(name, "time").on(rocm).backend(backend).success();
            assert_timed_as(&timed(&outcome), &dispatches(&outcome));
        }
    });
}

#[test]
fn a_completion_has_no_times_when_the_stamps_cannot_be_trusted() {
    let outcome = exercise("shut_down", "time")
        .env("AQLTAP_SOFTGPU_INJECT", "zero@2,reversed@5")
        .success();
    let untimed: Vec<_> = timed(&outcome)
        .iter()
        .filter(|done| done.end_ns == 0)
        .map(|done| done.tag)
        .collect();
    assert_eq!((untimed, timed(&outcome).len()), (vec![2, 5], 10));
}

#[track_caller]
fn assert_nothing_ran_before_the_gate_opened(outcome: &Outcome) {
    let opened_ns: u64 = outcome.value("opened");
    let first_ns = dispatches(outcome)
        .iter()
        .map(|packet| packet.start_ns)
        .min()
        .unwrap();
    assert!(
        first_ns + 1000 >= opened_ns,
        "a kernel started {} ns early",
        opened_ns - first_ns
    );
}

#[test]
fn one_gate_holds_several_queues_until_another_thread_opens_it() {
    run_on_each_setup(exercise("two_gpus", "hold").gpus(2), |outcome| {
        assert_nothing_ran_before_the_gate_opened(&outcome);
    });
}

test_releases!(
    a_gate_that_the_tool_keeps_leaks_no_signal,
    unless: |rocm| matches!(rocm.version, [7, 2, _]),
    because: "ROCr 7.2 refuses to destroy signals while it unloads its tools",
);
fn a_gate_that_the_tool_keeps_leaks_no_signal(rocm: &Rocm) {
    // Debian's builds of the runtime print a warning if any signal still exists at shutdown.
    for backend in Backend::ALL {
        let run = exercise("two_gpus", "hold").gpus(2);
        let outcome = run.on(rocm).backend(backend).success();
        assert_eq!(said(&outcome, "leak"), [""; 0]);
    }
}

#[test]
fn a_program_may_fill_its_ring_behind_a_gate() {
    for rocm in Rocm::all() {
        for what in ["hold", "defer"] {
            assert_nothing_ran_before_the_gate_opened(
                &exercise("slow_gpu", what).on(rocm).success(),
            );
        }
    }
}

#[test]
fn deferring_adds_no_packet_and_needs_the_own_ring() {
    each_setup(|rocm, backend| {
        let outcome = exercise("no_signals", "defer")
            .on(rocm)
            .backend(backend)
            .success();
        assert_eq!(outline(&outcome), rounds("store_order alpha beta"));
        match backend {
            Backend::OwnRing => assert_nothing_ran_before_the_gate_opened(&outcome),
            Backend::Runtime => assert_eq!(outcome.values::<u8>("cannot_defer").len(), 300),
        }
    });
}

#[test]
fn a_completion_can_release_the_next_packet() {
    for run in both_ways("signal_each", "pace") {
        let outcome = run.success();
        assert_eq!(
            (dispatches(&outcome).len(), said(&outcome, "aqltap:")),
            (50, vec![])
        );
    }
}

#[test]
fn raw_packets_go_where_they_are_put_and_the_tracer_sees_them() {
    let run = scenario("no_signals").tool(BED.tool);
    let run = run.tool(rust_tool("exerciser")).env("EXERCISE", "raw");
    run_on_each_setup(run, |outcome| {
        assert_eq!(
            outline(&outcome),
            rounds("store_order alpha alpha alpha beta")
        );
        let trace = assert_trace_equals_gpu_log(&outcome);
        assert!(
            trace
                .named("beta")
                .iter()
                .all(|beta| beta.grid == [8, 4, 2])
        );
    });
}

/// Runs a scenario under four interceptors that act at random. The scenario itself checks the order
/// of its kernels and the value of every signal.
fn run_under_a_random_chain(name: &str, rocm: &Rocm, backend: Backend) {
    let seed = format!("{name} {rocm} {backend:?}");
    for run in both_ways(name, &format!("random:{seed}")) {
        let outcome = run.on(rocm).backend(backend).success();
        let asked = outcome.values::<u64>("asked");
        assert_eq!(asked.len(), 4, "an interceptor was switched off");
        assert_eq!(asked, outcome.values::<u64>("told"));
    }
}

#[test]
fn programs_see_no_difference_under_random_chains() {
    each_setup(|rocm, backend| {
        for name in [
            "no_signals",
            "short_lived_signals",
            "counted_signal",
            "cross_queue",
            "scratch",
            "restart",
        ] {
            run_under_a_random_chain(name, rocm, backend);
        }
    });
}

test_with_a_full_ring!(programs_that_fill_a_ring_see_no_difference_under_random_chains);
fn programs_that_fill_a_ring_see_no_difference_under_random_chains(rocm: &Rocm, backend: Backend) {
    for name in ["slow_gpu", "full_ring"] {
        run_under_a_random_chain(name, rocm, backend);
    }
}

#[test]
fn a_panic_is_reported_once_and_the_packet_goes_on_once_as_it_came() {
    for run in both_ways("no_signals", "panic:on_packet") {
        run_on_each_setup(run.env("RUST_BACKTRACE", "1"), |outcome| {
            let [message] = said(&outcome, "switched off")[..] else {
                panic!("not one message")
            };
            assert!(
                message.contains("exerciser::Panics panicked (in on_packet)"),
                "{message}"
            );
            // Rust's own report says where in the tool's source the panic was.
            assert!(
                matches!(said(&outcome, "panicked at")[..], [line] if line.contains("exerciser.rs:"))
            );
            // The one extra barrier is where the interceptor held a packet behind a gate before it
            // panicked. The interceptor never opens that gate, so aqltap must have opened it.
            assert_eq!(
                outline(&outcome),
                rounds("store_order alpha beta").replacen("beta", "| beta", 1)
            );
            assert!(!outcome.stdout.contains("called_again"));
            assert_timed_as(&timed(&outcome), &dispatches(&outcome));
        });
    }
}

#[test]
fn a_panic_anywhere_else_is_reported_once_and_spares_the_program() {
    let places = "stack on_load on_completion on_queue_created on_queue_destroyed drop on_code_loaded on_code_unloaded on_exit";
    for place in places.split(' ') {
        for run in both_ways("no_signals", &format!("panic:{place}")) {
            let outcome = run.success();
            let ours = said(&outcome, "aqltap: ");
            assert!(
                matches!(ours[..], [line] if line.contains(&format!("{place})"))),
                "{ours:?}"
            );
            assert_eq!(dispatches(&outcome).len(), 300);
            assert_eq!(
                timed(&outcome).len(),
                if place == "stack" { 0 } else { 300 }
            );
        }
    }
}
