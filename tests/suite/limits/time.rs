//! Tests of `--gpu-time`. How close the GPU's busy share comes to the limit depends on the load of
//! the machine, so `cargo xtask bench gpu-time` measures that, and no test here does.

use std::thread;

use aqltap_testbed::{Backend, Rocm, Run};
use aqltap_trace::model::Flags;

use super::assert_gpu_mostly_idle;
use crate::support::{BED, assert_trace_equals_gpu_log};

fn limited(scenario: &str, share: &str, rocm: &Rocm) -> Run {
    let run = BED.run("limits/queues.cpp").arg(scenario).on(rocm);
    run.env("AQLTAP_GPU_TIME", share).traced(Backend::OwnRing)
}

/// Calls `test` for each scenario on each release. The programs spend most of their time waiting
/// for the limit, so all of them run at once.
fn on_each_release(scenarios: &[&str], test: impl Fn(&str, &Rocm) + Sync) {
    thread::scope(|scope| {
        for scenario in scenarios {
            for rocm in Rocm::all() {
                scope.spawn(|| test(scenario, rocm));
            }
        }
    });
}

#[test]
fn a_limit_puts_pauses_between_the_kernels_of_queues_and_of_graphs() {
    on_each_release(&["busy", "graphs"], |scenario, rocm| {
        let program = match scenario {
            "busy" => "limits/queues.cpp",
            _ => "limits/app.hip",
        };
        let run = BED.run(program).args([scenario, "5000000", "50"]).on(rocm);
        let run = run.env("AQLTAP_GPU_TIME", "25").traced(Backend::OwnRing);
        assert_gpu_mostly_idle(&run.success());
    });
}

#[test]
fn dependencies_neither_hang_nor_reorder_and_held_packets_are_marked() {
    let scenarios = ["barriers", "spinning", "meeting", "host"];
    on_each_release(&scenarios, |scenario, rocm| {
        let traced = assert_trace_equals_gpu_log(&limited(scenario, "20", rocm).success());
        let [dispatches, barriers] = traced.flagged(Flags::DEFERRED);
        assert!(dispatches > 0 && barriers == 0, "{scenario}");
    });
}

#[test]
fn no_way_of_ending_waits_for_the_limit() {
    let scenarios = ["destroy", "shut_down", "leave", "finish_at_exit"];
    on_each_release(&scenarios, |scenario, rocm| {
        limited(scenario, "0.1%", rocm).success();
    });
}

#[test]
fn a_limit_that_is_not_reached_holds_nothing_back_once_the_kernel_is_known() {
    let run = limited("busy", "90", Rocm::newest()).args(["10", "3000"]);
    let traced = assert_trace_equals_gpu_log(&run.success());
    let mut later = traced.dispatches().iter().skip(500);
    assert!(later.all(|dispatch| !dispatch.flags.contains(Flags::DEFERRED)));
}
