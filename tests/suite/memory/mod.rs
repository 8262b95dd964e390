//! Tests of the memory ledger, and of what the report and the exports make of it.

mod exports;
mod ledger;
mod report;

use aqltap_testbed::{Outcome, Run};
use serde_json::Value;

use crate::support::{BED, json};

const MIB: u64 = 1 << 20;

/// A scenario of `ledger.cpp`, on a GPU of 80 MiB if it is to run out of memory.
fn scenario(words: &[&str]) -> Run {
    let run = BED.run("memory/ledger.cpp").args(words);
    match words[0] {
        "out_of_memory" | "paused" => run.env("AQLTAP_SOFTGPU_VRAM_MIB", "80"),
        _ => run,
    }
}

/// What the report says of one GPU's memory.
#[track_caller]
fn memory(outcome: &Outcome, gpu: usize) -> Value {
    json(&["report"], &outcome.trace_dir())["gpus"][gpu]["memory"].take()
}

/// The range and the bytes of each of a list of holdings. One that is unknown has the range `?`.
#[track_caller]
fn by_range(holdings: &Value) -> Vec<(&str, u64)> {
    let holdings = holdings.as_array().expect("there is a list").iter();
    Vec::from_iter(holdings.map(|holding| {
        let unnamed = if holding["unknown"] == true { "?" } else { "" };
        let range = holding["range"].as_str().unwrap_or(unnamed);
        (range, holding["bytes"].as_u64().unwrap())
    }))
}
