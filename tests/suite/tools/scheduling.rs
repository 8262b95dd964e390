//! Tests of tools that schedule queues, or wait for what they have written.

use aqltap_testbed::Program;
use aqltap_trace::model::Flags;

use super::*;
use crate::support::{Traced, assert_trace_equals_gpu_log, run_on_each_setup};

fn queues(scenario: &str) -> Run {
    BED.run("stops/queues.cpp").arg(scenario)
}

fn start_and_end(outcome: &Outcome, name: &str) -> Vec<(u64, u64)> {
    let named = dispatches(outcome).into_iter().filter(|it| it.name == name);
    named.map(|it| (it.start_ns, it.end_ns)).collect()
}

#[test]
fn priority_holds_a_low_queue_while_a_high_one_has_work() {
    let run = queues("urgent").env("PRIORITY_PATIENCE_MS", "600000");
    everywhere(|place, _| {
        let outcome = place(run.clone().tool(rust_tool("priority"))).success();
        let [high, low] = ["spin_ns", "alpha"].map(|name| start_and_end(&outcome, name)[0]);
        assert!(low.0 >= high.1, "{high:?} {low:?}");
        println!("the low queue went on after {} ns", low.0 - high.1);
    });
}

#[test]
fn priority_lets_a_low_queue_go_that_a_high_one_waits_for() {
    everywhere(|place, _| {
        let alone = queues("inversion").tool(rust_tool("priority"));
        for run in [alone, joined(queues("inversion"), rust_tool("priority"))] {
            let outcome = place(run).success();
            let (start_ns, _) = start_and_end(&outcome, "alpha")[0];
            assert!(start_ns >= outcome.value::<u64>("submitted") + 99_000_000);
        }
    });
}

#[test]
fn a_tool_sees_and_sets_a_queues_priority_and_compute_units() {
    for run in steered(queues("pair"), "schedule") {
        each_setup(|rocm, backend| {
            let outcome = run.clone().on(rocm).backend(backend).success();
            let handle: u64 = outcome.value("handle");
            assert_eq!(outcome.value::<u64>("seen_handle"), handle);
            assert_eq!(outcome.values::<u32>("priority"), [0, 2]);
            // ROCr 7.2 applies a mask, but does not give it back.
            let mask: u64 = outcome.value("mask");
            assert!(
                mask == 0xf || matches!(rocm.version, [7, 2, _]),
                "{mask:#x}"
            );
            let (start_ns, _) = start_and_end(&outcome, "beta")[0];
            assert!(start_ns >= outcome.value::<u64>("held") + 29_000_000);

            let (log, beta) = (outcome.gpu_log(), dispatches(&outcome).pop().unwrap());
            let queue = log.queues.iter().find(|it| it.id == beta.queue).unwrap();
            let [first, .., last] = &queue.priorities[..] else {
                panic!("{queue:?}")
            };
            assert!(last.value > first.value, "{queue:?}");
            let mask = queue.cu_masks.last().unwrap();
            let units: u32 = mask.value.iter().map(|word| word.count_ones()).sum();
            assert!(units == 4 && mask.from_index <= beta.index, "{queue:?}");
        });
    }
}

#[test]
fn a_tool_hears_of_a_queues_error_before_the_program_does() {
    for run in steered(queues("refused"), "nothing") {
        run_on_each_setup(run, |outcome| {
            let [theirs, ours] = ["own_status", "status"].map(|key| outcome.value::<u32>(key));
            assert!(theirs == ours && ours != 0);
            assert!(outcome.stdout.ends_with(&format!("own_status={ours}\n")));
            let handle: u64 = outcome.value("handle");
            assert_eq!(outcome.value::<u64>("failed_handle"), handle);
        });
    }
}

#[test]
fn a_handler_that_waits_for_its_packet_works_as_on_rocrs_queue() {
    let tool = Program::new("stops/waiting.cpp").library();
    for how in ["block", "load"] {
        for run in [
            scenario("signal_each"),
            scenario("no_signals"),
            BED.run("streams.hip"),
        ] {
            run_on_each_setup(joined(run, &tool).env("WAIT", how), |outcome| {
                assert_eq!(said(&outcome, "submit callback"), [""; 0]);
                let (ran, done) = (dispatches(&outcome), outcome.values::<u64>("done"));
                assert!(done.len() >= ran.len() && ran.len() >= 25);
                assert_trace_equals_gpu_log(&outcome);
            });
        }
    }
    let run = joined(scenario("signal_each"), &tool).env("WAIT", "memory");
    assert_eq!(run.success().values::<u64>("done").len(), 50);
}

fn chained(run: Run, chain: &str) -> Run {
    joined(run, Program::new("stops/chained.cpp").library()).env("CHAIN", chain)
}

#[test]
fn the_programs_signal_is_completed_once_and_last() {
    for (chain, word) in [
        ("instead_then_wait", 1),
        ("wait", 1),
        ("after", 2),
        ("after move_signal", 2),
    ] {
        run_on_each_setup(
            chained(queues("adds"), chain).kernel_ns(20_000_000),
            |outcome| {
                assert_eq!(outcome.values::<u32>("word"), [word; 2], "{chain}");
            },
        );
    }
}

#[test]
fn kernels_that_are_launched_instead_still_overlap() {
    run_on_each_setup(chained(queues("meet"), "instead"), |outcome| {
        assert_eq!(outline(&outcome), "meet_word ".repeat(4) + "|");
    });
}

#[test]
fn a_kernel_that_is_written_ahead_is_not_taken_for_the_programs() {
    run_on_each_setup(chained(queues("adds"), "prologue"), |outcome| {
        let trace = Traced::of(&outcome);
        let injected = trace
            .dispatches()
            .iter()
            .map(|it| it.flags.contains(Flags::INJECTED));
        assert_eq!(Vec::from_iter(injected), [true, false]);
    });
}

#[test]
fn a_program_that_holds_its_own_queue_gets_to_release_it() {
    for (chain, count) in [("pad_then_wait", 4000), ("stop", 300)] {
        let outcome = chained(queues("held").arg(count.to_string()), chain).success();
        assert_eq!(outcome.value::<u32>("word"), count);
    }
}

#[test]
fn a_handler_may_wait_for_a_signal_that_an_earlier_tool_holds_back() {
    let outcome = chained(queues("adds"), "after wait").success();
    assert_eq!(outcome.values::<u32>("word")[1], 2);
}
