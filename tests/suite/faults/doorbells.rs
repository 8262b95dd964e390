//! Tests that the own ring's doorbell looks and works like a GPU's.

use aqltap_testbed::{Backend, Rocm, Run};

use super::{Kernels, assert_whole_trace, scenario, unharmed_with};
use crate::support::test_releases;

fn program(name: &str, rocm: &Rocm) -> Run {
    scenario("doorbells.cpp", name).on(rocm)
}

fn traced_whole_on_the_own_ring(run: &Run, count: usize) {
    unharmed_with(&[Backend::OwnRing], run, Kernels::Repeatable, |outcome| {
        assert_whole_trace(outcome, count);
    });
}

#[test]
fn a_doorbell_has_the_doorbell_kind_and_points_to_the_programs_queue() {
    for rocm in Rocm::all() {
        traced_whole_on_the_own_ring(&program("fields", rocm), 6);
    }
}

#[test]
fn a_plain_store_to_the_address_in_the_doorbell_signal_is_heard() {
    for rocm in Rocm::all() {
        traced_whole_on_the_own_ring(&program("address_in_signal", rocm), 3 * 52);
    }
}

test_releases!(
    the_queues_info_gives_the_same_address_and_a_plain_store_to_it_is_heard,
    unless: |rocm| rocm.version < [6, 2, 0],
    because: "before ROCm 6.2, no function gives a doorbell's address",
);
fn the_queues_info_gives_the_same_address_and_a_plain_store_to_it_is_heard(rocm: &Rocm) {
    traced_whole_on_the_own_ring(&program("address_from_info", rocm), 3 * 52);
}

#[test]
fn a_plain_store_that_a_lower_one_overwrites_is_not_lost() {
    for rocm in Rocm::all() {
        traced_whole_on_the_own_ring(&program("overwritten_store", rocm), 3);
    }
}

#[test]
fn a_half_written_packet_is_left_alone_until_its_doorbell_rings() {
    for rocm in Rocm::all() {
        for plain_store in ["0", "1"] {
            // The software GPU refuses a header that is written first, if it reads packets early.
            let run = program("half_written", rocm).env("AQLTAP_SOFTGPU_PREFETCH", "0");
            traced_whole_on_the_own_ring(&run.arg(plain_store), 2);
        }
    }
}
