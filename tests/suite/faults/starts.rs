//! Tests that the trace is complete, whatever the program does just before and after `hsa_init`.

use aqltap_testbed::{Backend, Rocm, Run};

use super::{Kernels, assert_whole_trace, library, scenario, traced_whole, unharmed_with};
use crate::support::test_with_a_full_ring;

fn start(name: &str) -> Run {
    scenario("starts.cpp", name)
}

#[test]
fn the_folder_and_the_rank_are_those_at_the_start_of_the_runtime() {
    let run = start("moves_away").env("AQLTAP_OUTPUT", "aqltap-out");
    traced_whole(&run, Kernels::Repeatable, 1, |_, trace| {
        assert_eq!(trace.summary.definitions.process.rank, Some(3));
    });
}

#[test]
fn a_fork_before_the_first_queue_leaves_the_trace_to_the_parent() {
    traced_whole(&start("forks"), Kernels::Repeatable, 1, |_, _| {});
}

test_with_a_full_ring!(a_librarys_constructor_can_start_the_runtime_and_run_kernels);
fn a_librarys_constructor_can_start_the_runtime_and_run_kernels(rocm: &Rocm, backend: Backend) {
    let run = start("in_a_constructor").arg(library("starts.cpp"));
    unharmed_with(&[backend], &run.on(rocm), Kernels::Repeatable, |outcome| {
        assert_whole_trace(outcome, 50);
        assert!(!outcome.stderr.contains("the disk is slow"));
    });
}

#[test]
fn a_warning_from_before_the_trace_is_open_reaches_it() {
    let run = start("forks").env("AQLTAP_MEMORY_LIMIT", "lots");
    traced_whole(&run, Kernels::Repeatable, 1, |_, trace| {
        let notes = &trace.summary.definitions.notes;
        assert!(
            notes[0]
                .as_str()
                .contains("AQLTAP_MEMORY_LIMIT=lots is ignored")
        );
    });
}
