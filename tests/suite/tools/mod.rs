//! Tests of the tools that users write, in Rust and in C, and of the built-in rules.

mod c_abi;
mod examples;
mod joined;
mod rules;
mod rust_api;
mod scheduling;
mod stops;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use aqltap_softgpu::log::{Kind, Packet};
use aqltap_testbed::{Backend, Outcome, OutsideCrate, Program, Rocm, Run};

use crate::support::{BED, each_setup};

fn outside() -> OutsideCrate {
    OutsideCrate::new(env!("CARGO_TARGET_TMPDIR"), false)
}

/// Builds the Rust tool whose source file is `NAME.rs` in a crate outside the workspace, and
/// returns the path of its library.
pub fn rust_tool(name: &'static str) -> PathBuf {
    static BUILT: Mutex<BTreeMap<&str, PathBuf>> = Mutex::new(BTreeMap::new());
    let mut built = BUILT.lock().expect("no tool has failed to build");
    built
        .entry(name)
        .or_insert_with(|| outside().build(name))
        .clone()
}

/// Has a tool, in Rust or in C, join the chain of the stock library.
fn joined(run: Run, tool: impl AsRef<Path>) -> Run {
    (run.traced(Backend::OwnRing)).env("AQLTAP_TOOLS", tool.as_ref())
}

/// Runs the steering tool in each way: in Rust by itself, in Rust as a guest, and in C.
fn steered(run: Run, what: &str) -> [Run; 3] {
    let (run, in_rust) = (run.env("EXERCISE", what), rust_tool("steering"));
    [
        (run.clone().traced(Backend::OwnRing)).env("HSA_TOOLS_LIB", &in_rust),
        joined(run.clone(), in_rust),
        joined(run, Program::new("stops/steering.cpp").library()),
    ]
}

/// Calls `test` with a function that puts a run on each set-up, once with device memory that the host
/// can read, and once with memory that it cannot.
fn everywhere(test: impl Fn(&dyn Fn(Run) -> Run, &Rocm)) {
    each_setup(|rocm, backend| {
        for large_bar in ["1", "0"] {
            println!("with LARGE_BAR={large_bar}");
            let place = |run: Run| {
                let run = run.on(rocm).backend(backend);
                run.env("AQLTAP_SOFTGPU_LARGE_BAR", large_bar)
            };
            test(&place, rocm);
        }
    });
}

fn scenario(name: &str) -> Run {
    BED.run("dispatch.cpp").arg(name)
}

/// Returns the packets that the software GPU ran for the program, in each queue's order.
fn ran(outcome: &Outcome) -> Vec<Packet> {
    outcome.gpu_log().application_packets().cloned().collect()
}

fn dispatches(outcome: &Outcome) -> Vec<Packet> {
    outcome
        .gpu_log()
        .application_dispatches()
        .cloned()
        .collect()
}

/// Describes the packets that the software GPU ran as one line of words: a kernel's name for each
/// dispatch, and `|` for each barrier.
fn outline(outcome: &Outcome) -> String {
    let word = |packet: Packet| {
        if packet.kind == Kind::Dispatch {
            packet.name
        } else {
            "|".into()
        }
    };
    ran(outcome)
        .into_iter()
        .map(word)
        .collect::<Vec<_>>()
        .join(" ")
}

/// Returns the line that `outline` should give for the `no_signals` scenario, if a tool turns each
/// of the scenario's hundred rounds into the packets in `round`.
fn rounds(round: &str) -> String {
    format!("{round} ").repeat(100) + "|"
}

/// Returns the lines of the run's stderr that contain `text`.
fn said<'a>(outcome: &'a Outcome, text: &str) -> Vec<&'a str> {
    outcome
        .stderr
        .lines()
        .filter(|line| line.contains(text))
        .collect()
}

/// One packet's completion, parsed from a line that a test tool printed when aqltap reported it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Timed {
    queue: u32,
    tag: u64,
    start_ns: u64,
    end_ns: u64,
    name: String,
}

/// Returns the completions that a test tool printed, sorted by queue and then by tag.
fn timed(outcome: &Outcome) -> Vec<Timed> {
    let read = |line: String| {
        let words: Vec<_> = line.split(' ').collect();
        let number = |n: usize| words[n].parse::<u64>().unwrap();
        Timed {
            queue: number(0) as u32,
            tag: number(1),
            start_ns: number(2),
            end_ns: number(3),
            name: words[4].into(),
        }
    };
    let mut all: Vec<_> = outcome.values("timed").into_iter().map(read).collect();
    all.sort();
    all
}

/// Checks that a tool got exactly one completion for each packet in `truth`, with the name and the
/// times that the software GPU logged for that packet.
#[track_caller]
fn assert_timed_as(completions: &[Timed], truth: &[Packet]) {
    assert_eq!(completions.len(), truth.len(), "completions and packets");
    for (ours, truth) in completions.iter().zip(truth) {
        let error_ns = crate::support::stamp_error_ns(truth, ours.start_ns, ours.end_ns);
        assert!(
            ours.name.trim_matches('-') == truth.name && error_ns <= 1000,
            "{ours:?}\n{truth:?}"
        );
    }
}

/// The events that the C and Rust test tools must print, in order, for the `two_gpus` scenario.
const EVENTS_OF_TWO_GPUS: [&str; 9] = [
    "code with LDS 2048",
    "code with LDS 2048",
    "queue 1 of 1024 on gfx90a 0",
    "queue 2 of 1024 on gfx90a 1",
    "queue 1 gone after 21",
    "queue 2 gone after 21",
    "code gone",
    "code gone",
    "exit",
];
