//! Tests that the own ring's read index and slots follow the GPU.

use aqltap_testbed::{Backend, Rocm, Run};

use super::{Kernels, assert_whole_trace, only_trace, scenario, unfinished, unharmed_with};

fn program(name: &str, rocm: &Rocm) -> Run {
    scenario("read_index.cpp", name).on(rocm)
}

#[test]
fn arguments_may_be_reused_once_the_read_index_has_passed_their_packet() {
    for rocm in Rocm::all() {
        for way in ["0", "1", "2"] {
            let run = program("reused_arguments", rocm).arg(way).kernel_ns(50_000);
            unharmed_with(&[Backend::OwnRing], &run, Kernels::Repeatable, |outcome| {
                assert_whole_trace(outcome, 2000);
            });
        }
    }
}

#[test]
fn the_read_index_and_the_slots_stay_as_they_are_behind_a_shut_barrier() {
    for rocm in Rocm::all() {
        let untraced = program("full_ring", rocm).arg("64");
        for run in [untraced.clone(), untraced.traced(Backend::OwnRing)] {
            let mut running = run.spawn();
            running.send_line("open");
            assert!(running.wait().status.success());
        }
    }
}

#[test]
fn every_packet_of_a_full_ring_is_recorded_as_in_flight() {
    for rocm in Rocm::all() {
        for size in [64, 4096] {
            let run = program("full_ring", rocm).arg(size.to_string());
            let mut running = run.kernel_ns(0).traced(Backend::OwnRing).spawn();
            running.wait_for_output("full=");
            let trace = only_trace(&running.trace_dir());
            running.wait_until("the trace to list every waiting kernel", || {
                unfinished(&trace.summary().unwrap()) == vec!["beta"; size - 1]
            });
            running.send_line("open");
            assert_whole_trace(&running.wait(), size);
        }
    }
}

#[test]
fn the_packet_that_stopped_a_queue_is_still_in_its_slot_at_the_read_index() {
    for rocm in Rocm::all() {
        let run = program("refused_packet", rocm);
        run.success();
        run.traced(Backend::OwnRing).success();
    }
}
