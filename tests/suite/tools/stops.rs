//! Tests of tools that read a kernel's context, stop around it, or launch kernels of their own.

use std::fs;
use std::path::Path;
use std::process::Command;

use aqltap_testbed::Program;

use super::*;
use crate::support::run_on_each_setup;

pub fn words() -> Program {
    Program::new("stops/words.hip").flags(["-gline-tables-only"])
}

pub fn own_code(target: &str) -> PathBuf {
    Program::new("stops/own.cl").code_object(target)
}

fn with_c_tool(run: Run, source: &str) -> Run {
    joined(run, Program::new(source).library())
}

fn exercise(run: Run, what: &str) -> Run {
    with_c_tool(run, "stops/tool.cpp").env("EXERCISE", what)
}

fn plain(scenario: &str) -> Run {
    BED.run("stops/plain.cpp").arg(scenario)
}

#[test]
fn the_examples_are_short_and_safe() {
    for (source, most_lines, unsafe_blocks) in [
        (include_str!("../../../examples/nan_check.rs"), 50, 0),
        (include_str!("../../../examples/capture.rs"), 80, 0),
        (include_str!("../../../examples/swap.rs"), 40, 1),
        (include_str!("../../../examples/priority.rs"), 60, 0),
    ] {
        assert!(source.lines().count() <= most_lines, "{source}");
        assert_eq!(source.matches("unsafe ").count(), unsafe_blocks);
    }
}

/// The source lines of the frames that a tool has printed for `program`.
fn lines_in(outcome: &Outcome, program: &Path) -> String {
    let prefix = format!("{}+", program.canonicalize().unwrap().display());
    let offsets = (outcome.stderr.lines()).filter_map(|line| line.strip_prefix(&prefix));
    let mut command = Command::new("addr2line");
    let output = command.arg("-ie").arg(program).args(offsets).output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

#[test]
fn nan_check_names_the_first_kernel_to_leave_a_nan_and_its_line() {
    let run = BED.run(words()).arg("nans").env("NAN_KERNELS", "fill");
    everywhere(|place, rocm| {
        for run in [
            run.clone().tool(rust_tool("nan_check")),
            joined(run.clone(), rust_tool("nan_check")),
            with_c_tool(run.clone(), "examples/nan_check.c"),
        ] {
            // A program that is started through a dynamic loader has that loader's path in its frames.
            let rocm = if rocm.loader.is_some() {
                &Rocm::installed()[0]
            } else {
                rocm
            };
            let outcome = place(run).on(rocm).success();
            let [line] = said(&outcome, "nan_check:")[..] else {
                panic!("{}", outcome.stderr)
            };
            assert!(line.contains("fill_words<2>("), "{line}");
            assert!(line.ends_with("left a NaN at [0] of argument 0"), "{line}");
            let lines = lines_in(&outcome, &words().executable(rocm));
            let wanted = format!("words.hip:{}", outcome.value::<u32>("line"));
            assert!(lines.contains(&wanted), "{lines}\n{}", outcome.stderr);
        }
    });
}

/// The contents of the buffer that the `n`th pointer of a captured dispatch leads to.
fn captured(folder: &Path, n: usize, when: &str) -> Vec<u32> {
    let pointers = fs::read_to_string(folder.join("pointers")).unwrap();
    let (_, buffer) = pointers.lines().nth(n).unwrap().split_once(' ').unwrap();
    let bytes = fs::read(folder.join(format!("{buffer}.{when}"))).unwrap();
    Vec::from_iter((bytes.as_chunks().0.iter()).map(|&word| u32::from_le_bytes(word)))
}

#[test]
fn a_captured_dispatch_replays_to_the_same_output() {
    let before = Vec::from_iter(1000..1_501_000);
    let mut after = before.clone();
    after[1_400_000..][..8].fill(7);
    after[1_400_008..][..56].copy_from_slice(&Vec::from_iter(5_000_016..5_000_072));
    everywhere(|place, _| {
        let capturing = |run: Run| {
            let folder = tempfile::tempdir().unwrap();
            let run = (run.env("CAPTURE_KERNEL", "copy_words")).env("CAPTURE_DIR", folder.path());
            let outcome = place(run).success();
            assert_eq!(said(&outcome, "capture:"), [""; 0]);
            assert!(captured(folder.path(), 0, "before") == before);
            assert!(captured(folder.path(), 0, "after") == after);
            folder
        };
        let folder = capturing(BED.run(words()).arg("copy").tool(rust_tool("capture")));
        let replay = plain("replay").arg(folder.path());
        assert_eq!(place(replay.clone()).success().value::<u32>("buffers"), 2);
        // The replay loads its code from a file, and has its arguments in the GPU's memory.
        capturing(joined(replay, rust_tool("capture")));
    });
}

/// The scratch memory and the LDS that a dispatch had.
fn segments(packet: &Packet) -> [u32; 2] {
    [packet.private_segment_size, packet.group_segment_size]
}

/// The dispatches but for those with which HIP 7 copies memory.
fn not_hips(outcome: &Outcome) -> Vec<Packet> {
    let all = dispatches(outcome).into_iter();
    all.filter(|it| !it.name.starts_with("__amd_rocclr"))
        .collect()
}

fn swapping(code: PathBuf, data: &Path) -> Run {
    let run = BED.run(words()).arg("idle").tool(rust_tool("swap"));
    let run = run.env("SWAP_KERNEL", "untouched").env("SWAP_CODE", code);
    run.env("SWAP_DATA", data)
}

#[test]
fn swap_runs_another_kernel_with_one_more_argument() {
    let data = tempfile::NamedTempFile::new().unwrap();
    fs::write(&data, [[9, 0, 0, 0]; 64].as_flattened()).unwrap();
    everywhere(|place, _| {
        let outcome = place(swapping(own_code("gfx90a"), data.path())).success();
        assert_eq!(outcome.values::<u32>("word"), [9; 3], "{}", outcome.stderr);
        let ran = not_hips(&outcome);
        assert_eq!(ran.len(), 3);
        for packet in ran {
            let [scratch, lds] = segments(&packet);
            assert!(packet.name == "own_copy_words" && scratch >= 256 && lds == 1024 + 128);
        }
    });
    let outcome = swapping(own_code("gfx1030"), data.path()).success();
    assert_eq!(outcome.values::<u32>("word"), [63; 3]);
    let refusal = "swap: the runtime cannot load the code object on a gfx90a";
    assert_eq!(said(&outcome, refusal).len(), 3, "{}", outcome.stderr);
}

#[test]
fn a_c_tool_launches_before_instead_and_after() {
    let run = exercise(BED.run(words()).arg("idle"), "launch").env("OWN_CODE", own_code("gfx90a"));
    everywhere(|place, _| {
        let outcome = place(run.clone()).success();
        for (key, word) in [("read", 5), ("copied", 6), ("word", 6)] {
            assert_eq!(outcome.values::<u32>(key), [word; 3], "{key}");
        }
        let lds = Vec::from_iter(not_hips(&outcome).iter().map(|it| segments(it)[1]));
        assert_eq!(lds, [1152, 1152, 1024].repeat(3));
    });
}

/// `AQLTAP_TEST_ROUNDS` sets how often this is tried on each set-up.
#[test]
fn a_stop_comes_before_the_program_sees_the_kernel_end_and_leaves_its_events_true() {
    let rounds = std::env::var("AQLTAP_TEST_ROUNDS").map_or(25, |it| it.parse().unwrap());
    let run = BED.run(words()).args(["events", &rounds.to_string()]);
    run_on_each_setup(exercise(run, "read").kernel_ns(2_000_000), |outcome| {
        assert_eq!(outcome.values::<u32>("read"), Vec::from_iter(1..=rounds));
        let mut elapsed = outcome.values::<u64>("elapsed_ns");
        elapsed.sort();
        let (least, most) = (elapsed[0], elapsed[rounds as usize - 1]);
        println!("{rounds} rounds took from {least} to {most} ns");
        assert!(least >= 1_990_000 && most <= 2_020_000, "{elapsed:?}");
    });
}

#[test]
fn stops_complete_a_shared_signal_once_each_in_every_run_of_the_runtime() {
    run_on_each_setup(exercise(plain("shares"), "count"), |outcome| {
        assert_eq!(outcome.value::<u32>("calls"), 100);
        assert_eq!(said(&outcome, "dropped"), [""; 0]);
    });
}

#[test]
fn exit_waits_for_slow_stops_and_completions() {
    for (what, waits) in [("count", "0"), ("time", "1")] {
        let run = exercise(plain("exits").arg(waits), what).env("FIRST_CALL", "slow");
        assert_eq!(run.success().value::<u32>("calls"), 100, "{what}");
    }
}

#[test]
fn work_that_is_dropped_is_reported_and_hangs_nothing() {
    let waiting = |what, first| exercise(plain("exits").arg("1"), what).env("FIRST_CALL", first);
    for (run, calls, message) in [
        (
            exercise(plain("stays"), "count").env("FIRST_CALL", "exit"),
            Some(1),
            "100 of a tool's stops are dropped or cut short",
        ),
        (
            waiting("count", "throw"),
            None,
            "threw an exception (on purpose)",
        ),
        (
            exercise(plain("destroys"), "count"),
            Some(0),
            "its queue ended",
        ),
    ] {
        run_on_each_setup(run, |outcome| {
            assert_eq!(outcome.values::<u32>("calls").pop(), calls);
            assert_eq!(said(&outcome, message).len(), 1, "{}", outcome.stderr);
        });
    }
    let outcome = exercise(plain("exits").arg("1"), "time").env("FIRST_CALL", "hang");
    let outcome = outcome.success();
    assert_eq!(said(&outcome, "100 completions may never be").len(), 1);
}
