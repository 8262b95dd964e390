//! The stacks of C++ programs, ordinary and awkward.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use aqltap_testbed::{Program, Rocm};
use aqltap_trace::model::Dispatch;

use super::{STACKS, planted, unusual};
use crate::support::{BED, Traced, assert_trace_equals_gpu_log, each_setup, json};

#[test]
fn each_launch_is_put_down_to_its_line() {
    each_setup(|rocm, backend| {
        let run = BED.run(planted()).arg("lines").on(rocm).backend(backend);
        let trace = assert_trace_equals_gpu_log(&run.launched(&["--stacks"]).success());
        assert_eq!(trace.assert_lines("lines.hip"), [14, 7, 7, 7, 7, 7, 1]);

        // The inlined function has a frame of its own, below each of the two lines that call it.
        let stacks = trace.planted().into_iter().map(|d| d.stack);
        let frames = stacks.map(|stack| trace.stacks().frames(stack));
        let inlined = frames.filter(|frames| frames[0].function.ends_with("inlined"));
        assert_eq!(BTreeSet::from_iter(inlined.map(|it| it[1].line)).len(), 2);
    });
}

#[test]
fn a_copy_an_allocation_a_fill_and_a_wait_have_their_lines() {
    for rocm in Rocm::all() {
        let run = BED.run(planted()).arg("copies_and_allocations").on(rocm);
        let outcome = run.launched(&["--stacks", "--runtime-trace"]).success();
        let trace = Traced::of(&outcome);
        let line = |stack| trace.caller(stack).line;
        let copy = trace.records.copies.iter().find(|it| it.bytes == 8 << 20);
        assert_eq!(line(copy.unwrap().stack), outcome.value::<u32>("copy"));
        let fill = trace.named("fillBuffer")[0];
        assert_eq!(line(fill.stack), outcome.value::<u32>("fill"));
        let memory = &trace.records.memory;
        let allocation = memory.iter().find(|it| it.buffer.bytes == 24 << 20);
        let allocated_at = line(allocation.unwrap().buffer.stack);
        assert_eq!(allocated_at, outcome.value::<u32>("allocation"));
        let names = &trace.summary.definitions;
        let mut calls = trace.records.calls.iter().map(|call| call.0);
        let wait =
            calls.find(|it| names.api_name(it.domain, it.api) == Some("hipDeviceSynchronize"));
        assert_eq!(line(wait.unwrap().stack), outcome.value::<u32>("wait"));
    }
}

/// The functions of a dispatch's stack from the line that called `launch` outwards, having checked
/// that line.
#[track_caller]
fn functions_above_launch(trace: &Traced, dispatch: &Dispatch) -> Vec<String> {
    let frames = trace.stacks().frames(dispatch.stack);
    let launch = frames.iter().position(|it| it.function.ends_with("launch"));
    let above = &frames[launch.unwrap_or_else(|| panic!("{frames:#?}")) + 1..];
    assert_eq!(above[0].line, dispatch.lds, "{frames:#?}");
    above.iter().map(|it| it.function.clone()).collect()
}

#[test]
fn a_plain_hsa_program_is_unwound_without_frame_pointers() {
    each_setup(|rocm, backend| {
        let run = unusual("ordinary").on(rocm).backend(backend);
        let trace = assert_trace_equals_gpu_log(&run.launched(STACKS).success());
        let stacks = trace.dispatches().iter();
        let stacks = Vec::from_iter(stacks.map(|d| functions_above_launch(&trace, d)));
        let count = |stack: &[String], end| stack.iter().filter(|it| it.ends_with(end)).count();
        let mains = Vec::from_iter(stacks.iter().map(|stack| count(stack, "_start")));
        assert_eq!(
            mains,
            [1, 1, 1, 0],
            "only the deepest is cut: {:?}",
            &stacks[..3]
        );
        assert_eq!(count(&stacks[1], "realigned"), 1);
        assert_eq!(count(&stacks[2], "descend"), 41);
        assert!((2000..2048).contains(&count(&stacks[3], "descend")));
    });
}

#[test]
fn fibres_handlers_generated_code_and_damage_give_a_shorter_stack() {
    for rocm in Rocm::all() {
        let outcome = unusual("awkward").on(rocm).launched(STACKS).success();
        let trace = assert_trace_equals_gpu_log(&outcome);
        assert_eq!(trace.dispatches().len(), 2004);
        for (place, dispatch) in trace.dispatches().iter().enumerate() {
            let functions = functions_above_launch(&trace, dispatch);
            assert!(place >= 4 || functions.len() <= 3, "{functions:?}");
        }
    }
}

#[test]
fn stacks_beyond_the_cap_are_counted_and_known_ones_still_recognised() {
    const CAP: usize = 65_535;
    let run = unusual("all_different").arg("66000").kernel_ns(0);
    let run = run.timeout(Duration::from_secs(300));
    let outcome = run.gpu_log(false).launched(STACKS).success();
    let trace = Traced::of(&outcome);
    assert_eq!(trace.stacks().ids().count(), CAP);
    let without = trace.dispatches().iter().filter(|d| d.stack == 0).count();
    let barriers = trace.barriers().iter().filter(|b| b.stack == 0).count();
    let allocations = trace
        .records
        .memory
        .iter()
        .filter(|it| it.buffer.stack == 0);
    let counter = (trace.summary.counters.iter()).find(|it| it.name == "stacks not kept");
    let counted = counter.expect("they are counted").value as usize;
    assert!((66_000 - CAP..600).contains(&without), "{without}");
    assert!((without..=without + 1 + barriers + allocations.count()).contains(&counted));
    let [first, last] = [0, 66_000].map(|place| trace.dispatches()[place].stack);
    assert!(first == last && first != 0);
    assert!(outcome.stderr.contains("65535 different stacks"));
}

#[test]
fn a_bounded_trace_keeps_the_stacks_that_its_records_name() {
    let run = BED.run(planted()).args(["lines", "4000"]).kernel_ns(0);
    let outcome = run.launched(&["--stacks", "--max-size", "128K"]).success();
    let trace = Traced::of(&outcome);
    assert!(trace.summary.ledger.overwritten > 0);
    assert_eq!(trace.assert_lines("lines.hip").len(), 7);
    let mut files = fs::read_dir(outcome.trace_dir()).unwrap().flatten();
    assert!(files.all(|file| file.metadata().unwrap().len() <= 128 << 10));
}

#[test]
fn without_the_flag_nothing_has_a_stack_and_the_report_names_the_flag() {
    let outcome = BED.run(planted()).arg("lines").launched(&[]).success();
    assert!(Traced::of(&outcome).stacks().is_empty());
    let report = json(&["report", "--by", "caller"], &outcome.trace_dir());
    assert_eq!(report["groups"][0]["key"]["caller"], "(not recorded)");
    assert!(report["warnings"][0].as_str().unwrap().contains("--stacks"));
}

#[test]
fn no_child_inherits_the_dynamic_linkers_lock_from_a_thread_that_takes_a_stack() {
    let run = unusual("forks_beside_launches").arg(Program::new("stacks/plugin.c").library());
    let run = run.kernel_ns(0).gpu_log(false);
    let outcome = run.launched(&["--stacks", "--max-size", "1M"]).success();
    assert!(!Traced::of(&outcome).stacks().is_empty());
}
