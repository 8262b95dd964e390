//! Tests of the C ABI in real programs, using the tool in `tests/programs/c_tool.cpp`.

use std::fs;
use std::process::Command;

use aqltap_testbed::{Backend, Program, Run, repository};
use aqltap_trace::model::Flags;

use super::*;
use crate::support::{Traced, assert_trace_equals_gpu_log, run_on_each_setup};

fn c_tool() -> PathBuf {
    Program::new("c_tool.cpp").library()
}

fn exercise(name: &str, what: &str) -> Run {
    scenario(name)
        .traced(Backend::OwnRing)
        .env("AQLTAP_TOOLS", c_tool())
        .env("EXERCISE", what)
}

#[test]
fn the_header_is_valid_c_and_cpp() {
    let dialects = [
        ["gcc", "-xc", "-std=c99"],
        ["g++", "-xc++", "-std=c++11"],
        ["g++", "-xc++", "-fno-exceptions"],
        ["clang-22", "-xc++", "-std=c++20"],
    ];
    for [compiler, flags @ ..] in dialects {
        let mut check = Command::new(compiler);
        check
            .args(flags)
            .args(["-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror"]);
        let output = check
            .args(["aqltap.h", "aqltap_functions.h"])
            .current_dir(repository().join("include"))
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}

#[test]
fn the_header_keeps_the_layouts_and_constants_of_its_first_version() {
    Program::new("first_abi.c").library();
}

#[test]
fn the_header_declares_what_the_library_exports() {
    let header = BED.aqltap(["lib", "--header"]).success().stdout.clone();
    let exports = include_str!("../exports.txt").lines();
    let exports: Vec<_> = exports.filter(|name| name.starts_with("aqltap_")).collect();
    let declarations = header
        .lines()
        .filter(|line| line.starts_with("AQLTAP_API") && !line.contains("inline"));
    let name = |line: &'_ str| {
        line.split('(')
            .next()
            .unwrap()
            .rsplit([' ', '*'])
            .next()
            .unwrap()
            .to_owned()
    };
    let mut declared: Vec<_> = declarations.map(name).collect();
    // The header declares `aqltap_configure`, which a tool defines and the library does not export.
    // The library exports `aqltap_attach`, which is only for aqltap's preload libraries and is not
    // in the header, and the entry point of a tool in Rust.
    declared.retain(|name| name != "aqltap_configure");
    declared.extend(["aqltap_attach", "aqltap_join_1"].map(String::from));
    declared.sort();
    assert_eq!(declared, exports);
}

#[test]
fn a_handler_of_rocrs_shape_writes_none_one_or_many() {
    run_on_each_setup(exercise("no_signals", "none_one_many"), |outcome| {
        assert_eq!(outline(&outcome), rounds("store_order | | beta |"));
        assert_eq!(
            outcome.value::<String>("version"),
            env!("CARGO_PKG_VERSION")
        );

        let trace = Traced::of(&outcome);
        let ledger = trace.summary.ledger;
        assert_eq!(
            (ledger.seen, ledger.recorded, ledger.filtered),
            (300, 200, 100)
        );
        assert_eq!(trace.flagged(Flags::DROPPED), [0, 100]);
        assert_eq!(trace.flagged(Flags::INJECTED), [0, 200]);
    });
}

#[test]
fn a_packet_keeps_what_was_asked_for_it_through_a_handler_that_edits_it() {
    run_on_each_setup(exercise("signal_each", "time move_signal"), |outcome| {
        assert_eq!(outline(&outcome), ["spin_ns |"; 50].join(" "));
        assert_timed_as(&timed(&outcome), &dispatches(&outcome));
        let trace = assert_trace_equals_gpu_log(&outcome);
        assert_eq!(trace.flagged(Flags::INJECTED)[0], 0);
    });
}

#[test]
fn only_what_a_callbacks_copy_holds_as_it_is_written_goes_on() {
    run_on_each_setup(exercise("no_signals", "watched scribble"), |outcome| {
        assert_eq!(outline(&outcome), rounds("store_order alpha beta"));
        for dispatch in dispatches(&outcome) {
            assert_eq!(dispatch.grid[0] == 77, dispatch.name == "beta");
        }
    });
}

#[test]
fn each_callback_sees_once_what_those_ahead_of_it_wrote() {
    // Count how often a watching callback sees each of the first 300 packets, which are 100 rounds
    // of three kernels. `watched` registers one such callback before the others and one after them.
    let passes = |what| {
        let outcome = exercise("no_signals", what).success();
        let mut passes = vec![0; 300];
        for index in outcome.values::<usize>("passed") {
            if let Some(count) = passes.get_mut(index) {
                *count += 1;
            }
        }
        passes
    };
    assert_eq!(passes("watched scribble throw_later"), [2; 300]);
    // The middle callback drops `alpha`, so the last callback sees the barrier that aqltap writes
    // in its place. For `beta` it sees three packets.
    assert_eq!(passes("watched none_one_many"), [2, 2, 4].repeat(100));
}

#[test]
fn timing_packets_keep_their_place_among_what_is_written() {
    run_on_each_setup(exercise("signal_each", "bracket"), |outcome| {
        assert_eq!(outline(&outcome), ["| spin_ns |"; 50].join(" "));
        let mut barriers = ran(&outcome);
        barriers.retain(|packet| packet.kind == Kind::BarrierAnd);
        assert_timed_as(&timed(&outcome), &barriers);
    });
}

#[test]
fn two_callbacks_get_each_completion_that_they_asked_for_once() {
    let outcome = exercise("signal_each", "time bracket").success();
    assert_eq!(outline(&outcome), ["| spin_ns |"; 50].join(" "));
    let (barriers, kernels): (Vec<_>, _) = timed(&outcome)
        .into_iter()
        .partition(|done| done.name == "-");
    assert_timed_as(&kernels, &dispatches(&outcome));
    assert!(barriers.iter().map(|done| done.tag).eq(0..100));
}

#[test]
fn a_callback_may_ring_another_queue_before_it_writes() {
    let outcome = exercise("no_signals", "watched another_queue").success();
    let names = Vec::from_iter(dispatches(&outcome).into_iter().map(|packet| packet.name));
    assert_eq!(names, ["store_order", "alpha", "beta"].repeat(100));
    let trace = assert_trace_equals_gpu_log(&outcome);
    let others = trace.barriers().iter().filter(|barrier| barrier.queue == 1);
    assert_eq!(others.count(), 100);
}

#[test]
fn a_skipped_packet_still_completes_its_signal() {
    run_on_each_setup(exercise("short_lived_signals", "skip"), |outcome| {
        assert_eq!(outline(&outcome), ["|"; 100].join(" "));
        assert_eq!(Traced::of(&outcome).summary.ledger.filtered, 100);
    });
}

#[test]
fn a_gate_holds_even_when_a_later_handler_rewrites_its_barrier() {
    run_on_each_setup(exercise("no_signals", "hold move_signal"), |outcome| {
        assert!(dispatches(&outcome)[0].start_ns + 1000 >= outcome.value("opened"));
        assert_eq!(said(&outcome, "outside its submit callback").len(), 1);
    });
}

#[test]
fn a_c_tool_hears_of_queues_code_and_exit() {
    run_on_each_setup(exercise("two_gpus", "events").gpus(2), |outcome| {
        assert_eq!(outcome.values::<String>("event"), EVENTS_OF_TWO_GPUS);
    });
}

#[test]
fn table_callbacks_run_in_order_at_each_start_and_their_patches_take_effect() {
    let start = |n| format!("table 0 of instance {n}, table 1 of instance {n}, call 1, call 0");
    run_on_each_setup(exercise("restart", "tables"), |outcome| {
        assert_eq!(
            outcome.values::<String>("event").join(", "),
            [0, 1, 2].map(start).join(", ")
        );
        assert_eq!(
            said(&outcome, "threw an exception (no table wanted)").len(),
            1
        );
        assert_trace_equals_gpu_log(&outcome);
    });
}

#[test]
fn what_would_stop_a_queue_is_left_out() {
    let outcome = exercise("no_signals", "rubbish").success();
    assert_eq!(outline(&outcome), rounds("store_order alpha beta"));
    assert_eq!(said(&outcome, "INVALID").len(), 1);
}

#[test]
fn a_handler_that_swallows_a_signal_draws_a_warning() {
    for what in ["none_one_many", "forget"] {
        let running = exercise("shut_down", what).spawn();
        running.wait_until("the warning", || {
            running.stderr().contains("aqltap_write_skipped")
        });
        running.signal(libc::SIGKILL);
        assert!(dispatches(&running.wait()).is_empty());
    }
}

#[test]
fn a_handler_that_doubles_a_signal_draws_a_warning() {
    // A signal that is completed twice may make the program fail or hang, so the test waits only
    // for the warning and then kills the program.
    let running = exercise("shut_down", "repeat").spawn();
    running.wait_until("the warning", || {
        running.stderr().contains("more than once")
    });
    running.signal(libc::SIGKILL);
    running.wait();
}

#[test]
fn structs_of_older_and_newer_headers_are_read_by_their_size() {
    let outcome = exercise("shut_down", "versions").success();
    assert_trace_equals_gpu_log(&outcome);
    for cause in ["its size is 0", "newer"] {
        assert_eq!(said(&outcome, cause).len(), 1, "{cause}");
    }
}

#[test]
fn an_exception_switches_the_interceptor_off_and_the_packet_goes_on_once() {
    run_on_each_setup(exercise("no_signals", "throw_later"), |outcome| {
        assert_eq!(outline(&outcome), rounds("store_order alpha beta"));
        assert_eq!(
            said(
                &outcome,
                "Exercise threw an exception (out of cheese) and is switched off"
            )
            .len(),
            1
        );
    });
}

#[test]
fn a_tool_that_cannot_be_configured_is_left_out_and_the_trace_goes_on() {
    let plain = Program::new("benches/programs/forward.c").library();
    for (tool, what, cause) in [
        (c_tool(), "skip tables fail", "returned 1 (error)"),
        (c_tool(), "skip throw_now", "threw an exception"),
        (plain, "", "exports no aqltap_configure"),
        ("./missing.so".into(), "", "No such file"),
    ] {
        let outcome = exercise("shut_down", what)
            .env("AQLTAP_TOOLS", tool)
            .success();
        assert!(
            matches!(said(&outcome, "is left out")[..], [line] if line.contains(cause)),
            "{cause}"
        );
        assert!(outcome.values::<String>("event").is_empty());
        assert_trace_equals_gpu_log(&outcome);
    }
}

#[test]
fn tools_see_a_packet_in_the_order_given_and_each_is_configured_once() {
    let tools = [c_tool(), Program::new("examples/slowest.c").library()];
    let [dropper, timer] = tools.each_ref().map(|path| path.to_str().unwrap());
    // The program dispatches 300 kernels, and one tool drops a third of them. The timing tool
    // counts 200 if it comes after that tool, and 300 if it comes before.
    let timed = [[dropper, timer, dropper], [timer, dropper, timer]].map(|order| {
        let options = order.map(|tool| ["--tool", tool]);
        let outcome = scenario("no_signals")
            .env("EXERCISE", "none_one_many")
            .launched(options.as_flattened())
            .success();
        assert_eq!(outcome.values::<String>("version").len(), 1);
        ["of 200 dispatches", "of 300 dispatches"].map(|count| said(&outcome, count).len())
    });
    assert_eq!(timed, [[1, 0], [0, 1]]);
}

#[test]
fn the_launcher_refuses_what_is_no_tool_before_the_program_starts() {
    let folder = tempfile::tempdir().unwrap();
    let [text, missing] = ["tool.c", "missing.so"].map(|name| folder.path().join(name));
    fs::write(&text, "int x;").unwrap();
    for (tool, cause) in [
        (text, "not a shared library"),
        (missing, "No such file"),
        (folder.path().into(), "not a file"),
        (BED.softgpu.into(), "exports no `aqltap_configure`"),
    ] {
        let run = BED.aqltap(["run", "--tool"]).arg(tool);
        run.args(["--", "echo", "started"]).refused(cause);
    }
}
