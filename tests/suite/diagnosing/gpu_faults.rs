//! Tests that a GPU's faults change nothing by being heard, and that they are reported truly.

use std::os::unix::process::ExitStatusExt;

use aqltap_testbed::{Program, Rocm};
use aqltap_trace::names::demangle;
use serde_json::json;

use super::*;
use crate::formats::synthetic::columns;
use crate::support::{Traced, each_setup, embedded_library, only_trace};

// What the program's own handler does, as `gpu_faults.cpp` numbers it.
const NO_HANDLER: &str = "0";
const DECLINES: &str = "1";
const HANDLES: &str = "2";

fn faulty(arguments: &[&str]) -> Run {
    let kernels = Program::new("faults/suspects.cl").flags(["-cl-kernel-arg-info"]);
    let run = BED.run("faults/gpu_faults.cpp").args(arguments);
    run.env("TEST_KERNELS", kernels.code_object("gfx90a"))
}

fn hip_program() -> Program {
    Program::new("faults/gpu_faults.hip").flags(["-gline-tables-only"])
}

/// The text of the first finding, which must be a fault, and the description of that fault.
#[track_caller]
fn reported(outcome: &Outcome) -> (String, Value) {
    let explanation = json(&["explain"], &outcome.trace_dir());
    let finding = &explanation["findings"][0];
    assert_eq!(finding["cause"], "fault", "{explanation:#}");
    let text = finding["text"].as_str().unwrap().to_owned();
    (text, explanation["processes"][0]["faults"][0].clone())
}

fn suspects(fault: &Value) -> Vec<&str> {
    let running = fault["running"].as_array().unwrap().iter();
    (running.map(|it| it["kernel"]["name"].as_str().unwrap())).collect()
}

/// All that can be seen of a run from outside, without what differs between any two runs.
fn appearance(outcome: &Outcome) -> (std::process::ExitStatus, Vec<String>) {
    let mut stderr = outcome.stderr.clone();
    if let Some(&queue) = outcome.values::<u64>("queue").first() {
        stderr = stderr.replace(&format!("{queue:#x}"), "QUEUE");
    }
    // A runtime with assertions lists the memory near a fault, which is at other addresses each time.
    let (mut lines, mut in_map) = (Vec::new(), false);
    for line in stderr.lines().chain(outcome.stdout.lines()) {
        let of_map = line.is_empty()
            || ["0x", "\t", "PtrInfo"]
                .iter()
                .any(|it| line.starts_with(it));
        in_map = line.starts_with("Nearby memory map") || in_map && of_map;
        let around_handle = line.split_once("(Agent handle: ");
        let around_handle = around_handle.and_then(|(a, b)| Some([a, b.split_once(')')?.1]));
        if !in_map && !line.starts_with("queue=") && !line.contains("ntercept queue") {
            lines.push(around_handle.map_or(line.into(), |parts| parts.concat()));
        }
    }
    (outcome.status, lines)
}

/// Runs a program with and without aqltap, checks that it looks the same, and gives the traced run.
#[track_caller]
fn same_as_untraced(run: Run, backend: Backend) -> Outcome {
    let (untraced, traced) = (run.output(), run.traced(backend).output());
    assert_eq!(appearance(&traced), appearance(&untraced));
    traced
}

#[test]
fn a_memory_fault_ends_as_it_would_whatever_handler_the_program_has() {
    each_setup(|rocm, backend| {
        for handler in [NO_HANDLER, DECLINES, HANDLES] {
            let outcome = same_as_untraced(faulty(&["wild_pointer", handler]).on(rocm), backend);
            let aborted = outcome.status.signal() == Some(libc::SIGABRT);
            assert_eq!(aborted, handler != HANDLES);
            assert_eq!(aborted, outcome.stderr.contains("Memory access fault"));
            assert_eq!(outcome.stdout.is_empty(), handler == NO_HANDLER);
            let (text, fault) = reported(&outcome);
            let start =
                "Memory fault at 0xbad0000 on GPU 0 (page not present), in kernel poke_word.";
            assert!(text.starts_with(start), "{text}");
            assert_eq!(fault["buffer"], Value::Null);
            assert_eq!(Traced::of(&outcome).dispatches().len(), 50);
        }
    });
}

#[test]
fn a_silenced_memory_fault_stays_silent() {
    for rocm in Rocm::all() {
        for handler in [NO_HANDLER, DECLINES] {
            let run = faulty(&["wild_pointer", handler]).on(rocm);
            let run = run.env("HSA_ENABLE_VM_FAULT_MESSAGE", "0");
            let outcome = same_as_untraced(run, Backend::OwnRing);
            let definitions = Traced::of(&outcome).summary.definitions;
            let said_why =
                (definitions.notes.iter()).any(|it| it.as_str().contains("FAULT_MESSAGE"));
            assert!(definitions.faults.len() == 1 || handler == NO_HANDLER && said_why);
        }
    }
}

#[test]
fn a_queue_error_ends_as_it_would_and_blames_only_its_own_queue() {
    each_setup(|rocm, backend| {
        for handler in [NO_HANDLER, HANDLES] {
            let refused = faulty(&["queue_error", handler, "0"]);
            let trapped = faulty(&["queue_error", handler, "1"]);
            let trapped = trapped.env("AQLTAP_SOFTGPU_INJECT", "trap@51");
            for (run, reason) in [(refused, "invalid dimensions"), (trapped, "a trap")] {
                let outcome = same_as_untraced(run.on(rocm), backend);
                let by_default = outcome.stderr.contains("inactivated due to async error");
                assert_eq!(by_default, handler == NO_HANDLER);
                assert_eq!(outcome.status.code(), (!by_default).then_some(3));
                let (text, fault) = reported(&outcome);
                assert!(text.starts_with(&format!("Error on queue 1 of GPU 0 ({reason}")));
                assert_eq!(suspects(&fault), ["poke_word"]);
            }
        }
    });
}

#[test]
fn a_silenced_queue_error_leaves_the_program_running() {
    for rocm in Rocm::all() {
        let run = faulty(&["queue_error", NO_HANDLER, "0"]).on(rocm);
        let run = run.env("HSA_ENABLE_QUEUE_FAULT_MESSAGE", "0");
        let mut job = run.traced(Backend::OwnRing).spawn();
        job.wait_for_output("queue=");
        // The other queue's kernel comes to count as stuck only well after the error.
        job.wait_until("the error and the hang", || {
            let findings = &json(&["explain"], &job.trace_dir())["findings"];
            columns(findings, &["cause", "queues"]) == json!([["fault", [1]], ["kernel", [2]]])
        });
        job.send_line("");
        let outcome = job.wait();
        assert_eq!(outcome.status.code(), Some(4));
        assert!(!outcome.stderr.contains("inactivated"));
    }
}

#[test]
fn an_overflow_is_put_down_to_the_kernel_that_has_the_buffer_even_under_a_size_limit() {
    for rocm in Rocm::all() {
        let run = faulty(&["overflow", "40000"]).on(rocm).gpus(2);
        let run = run.kernel_ns(0).gpu_log(false);
        let outcome = run.launched(&["--max-size=64K"]).output();
        assert!(only_trace(&outcome.trace_dir()).size() <= 64 << 10);
        assert!(Traced::of(&outcome).summary.ledger.overwritten > 0);
        let (buffer, (text, fault)) = (outcome.value::<u64>("buffer"), reported(&outcome));
        assert_eq!(suspects(&fault), ["poke_word", "wait_word"]);
        let parts = [
            format!("Memory fault at {:#x} on GPU 0", buffer + (8 << 20)),
            "probably in kernel poke_word".into(),
            format!(" of device memory at {buffer:#x} on GPU 0"),
            "just past the end of 8".into(),
        ];
        assert!(parts.iter().all(|part| text.contains(part)), "{text}");
        assert!(!text.contains("may also"), "{text}");
        let argument = format!("#0 uint* words = {buffer:#x}, at the start of");
        assert!(outcome.stderr.contains(&text) && outcome.stderr.contains(&argument));
    }
}

#[test]
fn a_use_after_free_names_the_freed_buffer() {
    for rocm in Rocm::all() {
        // The runtime would otherwise keep the freed memory mapped, for its next allocation.
        let run = faulty(&["use_after_free"]).env("HSA_DISABLE_FRAGMENT_ALLOCATOR", "1");
        let outcome = run.on(rocm).traced(Backend::OwnRing).output();
        let (text, fault) = reported(&outcome);
        let buffer = &fault["buffer"];
        assert_eq!(
            buffer["address"],
            format!("{:#x}", outcome.value::<u64>("buffer"))
        );
        assert_eq!([&buffer["bytes"], &buffer["offset"]], [8 << 20, 1 << 20]);
        assert!(text.contains(", freed ") && buffer["freed_ns"].as_u64() > Some(0));
    }
}

#[test]
fn a_kernel_that_was_filtered_out_does_not_pass_its_blame_to_the_next() {
    let run = faulty(&["wild_pointer"]).launched(&["--kernel-exclude-regex", "poke"]);
    let (text, _) = reported(&run.output());
    assert!(
        text.contains("may also have been a kernel that was not recorded"),
        "{text}"
    );
}

#[test]
fn arguments_in_device_memory_are_read_only_if_the_host_can() {
    for rocm in Rocm::all() {
        for (large_bar, values) in [
            ("1", json!([["0xbad0000"], ["5"]])),
            ("0", json!([[null], [null]])),
        ] {
            let run = faulty(&["fault_with_device_arguments"]).on(rocm);
            let run = run.env("AQLTAP_SOFTGPU_LARGE_BAR", large_bar);
            let (_, fault) = reported(&same_as_untraced(run, Backend::OwnRing));
            let arguments = &fault["running"][0]["kernel"]["arguments"];
            assert_eq!(columns(arguments, &["value"]), values);
        }
    }
}

#[test]
fn only_a_kernel_that_has_stalled_for_a_second_has_its_arguments_stored() {
    let cases = Rocm::all()
        .iter()
        .flat_map(|rocm| [(rocm, "1"), (rocm, "0")]);
    let jobs = Vec::from_iter(cases.map(|(rocm, large_bar)| {
        let run = faulty(&["stall_with_device_arguments"]).on(rocm);
        let run = run.env("AQLTAP_SOFTGPU_LARGE_BAR", large_bar);
        (start(run.traced(Backend::OwnRing)), large_bar == "1")
    }));
    for (job, is_readable) in jobs {
        let mut text = String::new();
        job.wait_until("the arguments", || {
            text = BED
                .aqltap(["explain"])
                .arg(job.trace_dir())
                .success()
                .stdout
                .clone();
            text.contains("arguments:") && text.contains("wait_word")
        });
        let outcome = finish(job);
        let word = outcome.value::<u64>("word");
        let pointer = format!("#0 uint* word = {word:#x}, at the start of 4 B of host memory");
        assert_eq!(text.contains(&pointer), is_readable, "{text}");
        assert_eq!(text.contains("#1 uint value = 9\n"), is_readable, "{text}");
        assert_eq!(
            text.contains("the host cannot read"),
            !is_readable,
            "{text}"
        );
        let trace = Traced::of(&outcome);
        let definitions = &trace.summary.definitions;
        for dispatch in trace.dispatches() {
            let stored = definitions.arguments_of(dispatch);
            assert!(stored.is_none_or(|it| it.at_ns - dispatch.submit_ns >= 1_000_000_000));
        }
    }
}

#[test]
fn a_hip_kernel_is_shown_with_its_line_its_range_and_typed_arguments_also_when_patched() {
    for (rocm, patch) in Rocm::all().iter().zip([true, false].into_iter().cycle()) {
        let run = BED.run(hip_program()).arg("many_types").on(rocm);
        let run = run.env("ROCTX_LIBRARY", embedded_library("--roctx"));
        let mut options = vec!["--kernel-trace", "--marker-trace", "--stacks"];
        if patch {
            options.extend(["--patch", "--wait-after-memory"]);
        }
        let run = run.env("AQLTAP_SOFTGPU_INJECT", "fault@0");
        let outcome = run.launched(&options).output();
        let (text, fault) = reported(&outcome);
        assert!(text.contains("0xdead0000") && text.contains("in kernel blend("));
        let line = outcome.value::<u32>("line");
        let launch = format!("gpu_faults.hip:{line}), inside forward");
        assert!(text.contains(&launch), "{text}");
        let (out, data) = (outcome.value::<u64>("out"), outcome.value::<u64>("in"));
        let arguments = &fault["running"][0]["kernel"]["arguments"];
        let expected = json!([
            ["float*", format!("{:#x}", out + 1024)],
            [
                "View",
                format!("{{0x3, 0x4, {:#x}, {:#x}}}", data as u32, data >> 32)
            ],
            ["int", "-7"],
            ["float", "1.5"],
            ["double", "0.25"],
            ["bool", "true"],
        ]);
        assert_eq!(columns(arguments, &["type", "value"]), expected);
        let buffer = |place: usize| {
            let buffer = &arguments[place]["pointers"][0]["buffer"];
            json!([buffer["bytes"], buffer["offset"], buffer["range"]])
        };
        assert_eq!(buffer(0), json!([4096, 1024, "setup"]));
        assert_eq!(buffer(1), json!([8192, 0, "setup"]));
    }
}

#[test]
fn a_fault_in_the_last_node_of_a_replay_gives_the_line_of_the_capture_and_of_the_replay() {
    for rocm in Rocm::all() {
        let run = BED.run(hip_program()).arg("replays").on(rocm);
        let run = run.env("AQLTAP_SOFTGPU_INJECT", format!("fault@{}", 6 * 49 - 1));
        let outcome = run.launched(&["--stacks"]).output();
        let (text, fault) = reported(&outcome);
        let place = |key| format!("gpu_faults.hip:{})", outcome.value::<u32>(key));
        assert!(text.contains("in kernel void poke_word<2"), "{text}");
        assert!(text.contains(&place("last_node")), "{text}");
        let (_, replayed) = outcome.stderr.split_once("replayed:").unwrap();
        assert!(replayed.contains(&place("replay")), "{replayed}");
        assert_eq!(fault["running"][0]["kernel"]["arguments"][1]["value"], "48");
    }
}

/// Half the faults are overflows, where the kernel's arguments must single it out. The others are at
/// an address that nothing points to, so the kernel can only be one of those that were running.
#[test]
fn a_fault_at_a_random_place_in_streams_and_graphs_names_the_right_kernel() {
    let faults = std::env::var("AQLTAP_TEST_GPU_FAULTS").map_or(4, |it| it.parse().unwrap());
    for rocm in Rocm::all() {
        let mut singled_out = 0;
        for seed in 0..faults {
            let (mut random, is_overflow) = (fastrand::Rng::with_seed(seed), seed % 2 == 0);
            let run = BED.run(hip_program()).on(rocm);
            let run = run.args(["streams_and_graphs", &seed.to_string()]);
            let run = match is_overflow {
                true => run.arg(random.u32(..30).to_string()),
                false => run.env(
                    "AQLTAP_SOFTGPU_INJECT",
                    format!("fault@{}", random.u32(..700)),
                ),
            };
            let outcome = run.launched(&[]).output();
            assert_eq!(outcome.status.signal(), Some(libc::SIGABRT));
            let mut queues = outcome.gpu_log().queues.into_iter();
            let truth = queues.find_map(|queue| queue.faulted_kernel).unwrap();
            let (truth, (text, fault)) = (demangle(truth.as_bytes()), reported(&outcome));
            let address = fault["address"].as_str().unwrap();
            assert!(outcome.stderr.contains(&format!("on address {address}")));
            assert!(
                text.contains(address) && text.contains(&truth),
                "{truth}: {text}"
            );
            assert!(outcome.stderr.contains(&text));
            let is_alone = text.contains(&format!("in kernel {truth}"));
            let is_one_of_few = text.contains("in one of the") && suspects(&fault).len() <= 3;
            assert!(is_alone || !is_overflow && is_one_of_few, "{truth}: {text}");
            singled_out += u64::from(is_alone);
        }
        println!(
            "ROCm {:?}: {singled_out} of {faults} singled out",
            rocm.version
        );
    }
}
