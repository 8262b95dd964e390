//! Builds traces directly from data, for cases that are hard to make a real program produce.

use std::path::Path;

use aqltap_testbed::Outcome;
use aqltap_trace::build::Builder;
use aqltap_trace::make;
use aqltap_trace::model::{Agent, Api, Dispatch, Domain, Ending, Kernel, Process, Queue};
use serde_json::Value;

use crate::support::BED;

/// The time at which the process of a synthetic trace starts, in nanoseconds since boot.
pub const T0: u64 = 1_000_000_000_000;
pub const THREAD: u32 = 77;

pub fn process(host: &str, pid: u32, rank: Option<u32>) -> Process {
    make!(Process {
        pid,
        rank,
        host: host.into(),
        boot_id: format!("boot of {host}"),
        command: vec!["/opt/app".into()],
        start_ns: T0,
        start_unix_ns: 1_800_000_000_000_000_000,
    })
}

pub struct SyntheticTrace {
    pub builder: Builder,
    kernels: Vec<Vec<u8>>,
    dispatches: u64,
}

impl SyntheticTrace {
    /// Starts a trace for a process that sees the GPUs with these node ids. The process has one
    /// queue on each GPU, numbered from 1.
    pub fn new(folder: &Path, process: &Process, nodes: &[u32]) -> Self {
        let file = folder.join(format!("{}-{}.aqltap", process.host, process.pid));
        let mut builder = Builder::create(file, process).unwrap();
        builder.agent(&Agent::default());
        for (id, &node) in (1..).zip(nodes) {
            builder.agent(&make!(Agent {
                node,
                logical_node: id,
                gpu_index: Some(id - 1),
                name: "gfx90a".into(),
                pci_bdf: node << 8,
            }));
            builder.queue(&make!(Queue { id, agent: id }));
        }
        Self {
            builder,
            kernels: Vec::new(),
            dispatches: 0,
        }
    }

    /// Starts a trace for a process that has one GPU and one queue.
    pub fn plain(folder: &Path) -> Self {
        Self::new(folder, &process("node", 10, None), &[1])
    }

    /// Returns the next dispatch of queue 1 without recording it. It runs from `start` to `end`, in
    /// nanoseconds after [`T0`].
    pub fn next(&mut self, name: impl AsRef<[u8]>, start: u64, end: u64) -> Dispatch {
        let name = name.as_ref().to_vec();
        let known = self.kernels.iter().position(|known| *known == name);
        let kernel = known.unwrap_or(self.kernels.len()) as u32 + 1;
        if known.is_none() {
            self.kernels.push(name.clone());
            self.builder.kernel(&make!(Kernel { id: kernel, name }));
        }
        self.dispatches += 1;
        make!(Dispatch {
            id: self.dispatches,
            sequence: self.dispatches,
            queue: 1,
            kernel,
            thread: THREAD,
            flags: aqltap_trace::model::Flags::RECORDED,
            header: 2,
            grid: [64, 1, 1],
            workgroup: [64, 1, 1],
            submit_ns: T0 + start - 1,
            start_ns: T0 + start,
            end_ns: T0 + end,
        })
    }

    /// Records a dispatch on queue 1 that runs from `start` to `end`, in nanoseconds after [`T0`].
    pub fn ran(&mut self, name: impl AsRef<[u8]>, start: u64, end: u64) {
        self.ran_with(name, start, end, |_| {});
    }

    /// Records a dispatch as [`Self::ran`] does, but first lets `change` edit it.
    pub fn ran_with(
        &mut self,
        name: impl AsRef<[u8]>,
        start: u64,
        end: u64,
        change: impl FnOnce(&mut Dispatch),
    ) {
        let mut dispatch = self.next(name, start, end);
        change(&mut dispatch);
        self.builder.dispatch(&dispatch);
    }

    /// Gives the HIP function `id` its name.
    pub fn hip_function(&mut self, id: u32, name: &str) {
        let (domain, name) = (Domain::HIP_RUNTIME, name.into());
        self.builder.api(&make!(Api { domain, id, name }));
    }

    pub fn exit(self) {
        self.end(Ending::Exited);
    }

    /// Finishes the trace, saying that the process ended in this way ten seconds after its start.
    pub fn end(self, ending: Ending) {
        self.builder.finish(ending, T0 + 10_000_000_000).unwrap();
    }
}

/// Runs `aqltap export FOLDER -o t OPTIONS`, which writes into that folder.
#[track_caller]
pub fn export(folder: &Path, options: &[&str]) -> Outcome {
    BED.aqltap(["export"])
        .arg(folder)
        .args(["-o", "t"])
        .args(options)
        .success()
}

/// Runs `aqltap report FOLDER --json OPTIONS`, and returns its parsed output.
#[track_caller]
pub fn report(folder: &Path, options: &[&str]) -> Value {
    crate::support::json(&[&["report"], options].concat(), folder)
}

/// Turns a JSON list of objects into a list of rows, each of which holds one object's values for
/// `keys`.
pub fn columns(list: &Value, keys: &[&str]) -> Value {
    let row = |row: &Value| keys.iter().map(|key| row[key].clone()).collect::<Value>();
    list.as_array()
        .expect("it is a list")
        .iter()
        .map(row)
        .collect()
}
