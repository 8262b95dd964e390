//! Tools that users write, in Rust and in C, and the built-in rules.

mod c_abi;
mod examples;
mod rules;
mod rust_api;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use aqltap_softgpu::log::{Kind, Packet};
use aqltap_testbed::{Outcome, OutsideCrate, Run};

use crate::support::BED;

fn outside() -> OutsideCrate {
    OutsideCrate::new(env!("CARGO_TARGET_TMPDIR"), false)
}

/// The tool whose Rust source has this stem, built outside the workspace.
fn rust_tool(name: &'static str) -> PathBuf {
    static BUILT: Mutex<BTreeMap<&str, PathBuf>> = Mutex::new(BTreeMap::new());
    let mut built = BUILT.lock().expect("no tool has failed to build");
    built
        .entry(name)
        .or_insert_with(|| outside().build(name))
        .clone()
}

fn scenario(name: &str) -> Run {
    BED.run("dispatch.cpp").arg(name)
}

/// What the software GPU ran for the application, in each queue's order.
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

/// The same as a word for each packet: a kernel's name, or `|` for a barrier.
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

/// The outline of `no_signals` if each of its hundred rounds became `round`.
fn rounds(round: &str) -> String {
    format!("{round} ").repeat(100) + "|"
}

/// The lines of stderr that contain `text`.
fn said<'a>(outcome: &'a Outcome, text: &str) -> Vec<&'a str> {
    outcome
        .stderr
        .lines()
        .filter(|line| line.contains(text))
        .collect()
}

/// A completion, as the exercising tools print it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Timed {
    queue: u32,
    tag: u64,
    start_ns: u64,
    end_ns: u64,
    name: String,
}

/// The completions that a tool got, by queue and tag.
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

/// Checks that there was one completion for each of `truth`, with its name and times.
#[track_caller]
fn assert_timed_as(completions: &[Timed], truth: &[Packet]) {
    assert_eq!(completions.len(), truth.len(), "completions and packets");
    for (ours, truth) in completions.iter().zip(truth) {
        let error_ns = ours
            .start_ns
            .abs_diff(truth.start_ns)
            .max(ours.end_ns.abs_diff(truth.end_ns));
        assert!(
            ours.name.trim_matches('-') == truth.name && error_ns <= 1000,
            "{ours:?}\n{truth:?}"
        );
    }
}

/// What the exercising tools hear in `two_gpus`, once the runtime has loaded them.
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
