//! Tests of findings, steps, idle gaps, explanations, comparisons, exports and live frames, on traces
//! that are made from plain data.

mod clocks;
mod diff;
mod explain;
mod export;
mod faults;
mod findings;
mod gate;
mod idle;
mod live;
mod memory;
mod pace;
mod program;
mod ranks;
mod steps;
mod triggers;
mod untimed;

use std::path::Path;

use aqltap_report::Naming;
use aqltap_report::summary::{Report, summarize};
use aqltap_report::text::Layout;
use aqltap_trace::build::Builder;
use aqltap_trace::make;
use aqltap_trace::model::{Agent, Barrier, Dispatch, Ending, Kernel, Process, Queue};
use aqltap_trace::read::TraceSet;

const SECOND: u64 = 1_000_000_000;
const WIDE: Layout = Layout {
    width: usize::MAX,
    rows: usize::MAX,
};

/// The names of the kernels that every test trace defines. Their ids are `A`, `B` and `C`.
const KERNELS: [&str; 3] = ["first", "second", "third\x1b[2J"];
const A: u32 = 1;
const B: u32 = 2;
const C: u32 = 3;

/// Begins the trace of a process that starts at time 0 and has queues 1 to 4 on one GPU.
fn made(folder: &Path, pid: u32, rank: Option<u32>) -> Builder {
    let process = make!(Process {
        pid,
        rank,
        host: "node".into(),
    });
    made_as(folder, &process)
}

fn made_as(folder: &Path, process: &Process) -> Builder {
    let file = folder.join(format!("{}.aqltap", process.pid));
    let mut builder = Builder::create(file, process).unwrap();
    builder.agent(&make!(Agent { gpu_index: Some(0) }));
    for id in 1..=4 {
        builder.queue(&make!(Queue { id }));
    }
    for (id, name) in (1..).zip(KERNELS) {
        builder.kernel(&make!(Kernel {
            id,
            name: name.into(),
        }));
    }
    builder
}

/// Makes a dispatch with the given times. Its time of submission also serves as its sequence
/// number.
fn dispatch(queue: u32, kernel: u32, [submit_ns, start_ns, end_ns]: [u64; 3]) -> Dispatch {
    make!(Dispatch {
        queue,
        sequence: submit_ns,
        kernel,
        header: 2,
        submit_ns,
        start_ns,
        end_ns,
    })
}

/// Makes a barrier-AND that waits for `signals`. Its time of submission also serves as its sequence
/// number.
fn barrier(queue: u32, signals: &[u64], [submit_ns, start_ns, end_ns]: [u64; 3]) -> Barrier {
    make!(Barrier {
        queue,
        sequence: submit_ns,
        header: 3,
        words: std::array::from_fn(|n| signals.get(n).copied().unwrap_or(0)),
        submit_ns,
        start_ns,
        end_ns,
    })
}

fn exit(builder: Builder) {
    builder.finish(Ending::Exited, 10 * SECOND).unwrap();
}

fn report(folder: &Path) -> Report {
    summarize(&TraceSet::open([folder]).unwrap(), Naming::default())
}
