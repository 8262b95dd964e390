//! Writes the trace that a program would leave, from a simple model of one thread and one queue.

use std::path::Path;

use aqltap_report::summary::Report;
use aqltap_trace::build::Builder;
use aqltap_trace::make;
use aqltap_trace::model::{
    Agent, Api, Call, Direction, Dispatch, Domain, Ending, Kernel, MemoryCopy, Process, Queue,
    Range,
};

pub const US: u64 = 1000;
pub const MS: u64 = 1000 * US;
pub const THREAD: u32 = 7;
pub const COMPUTE_UNITS: u64 = 100;
/// How long a launch takes on the host, and how long after it the kernel can start.
const LAUNCH: u64 = 4 * US;
const LATENCY: u64 = 2 * US;

/// Which records a program leaves, and how much its times vary.
#[derive(Clone, Copy, Debug, Default)]
pub struct Setting {
    pub seed: u64,
    /// Each time is off by up to this share, evenly distributed.
    pub jitter: f64,
    /// The trace has only dispatches.
    pub is_bare: bool,
}

pub struct Program {
    pub trace: Builder,
    setting: Setting,
    random: fastrand::Rng,
    /// The time on the host, and the time at which the GPU will have finished all that it was given.
    pub now: u64,
    pub gpu_free: u64,
    /// The thread that acts, the number of workgroups of a launch, and its stack.
    pub thread: u32,
    pub workgroups: u32,
    pub stack: u32,
    kernels: Vec<String>,
    functions: Vec<String>,
    ids: u64,
    range: u64,
}

impl Program {
    /// Begins the trace of a process whose clock is at its `start_ns`.
    pub fn new(folder: &Path, process: &Process, setting: Setting) -> Self {
        let file = folder.join(format!("{}-{}.aqltap", process.host, process.pid));
        let mut trace = Builder::create(file, process).unwrap();
        trace.agent(&Agent::default());
        trace.agent(&make!(Agent {
            node: 2,
            logical_node: 1,
            gpu_index: Some(0),
            properties: vec![("cu_count".into(), COMPUTE_UNITS)],
        }));
        trace.queue(&make!(Queue { id: 1, agent: 1 }));
        Self {
            trace,
            setting,
            random: fastrand::Rng::with_seed(setting.seed * 1000 + u64::from(process.pid)),
            now: process.start_ns + 1,
            gpu_free: 0,
            thread: THREAD,
            workgroups: 1000,
            stack: 0,
            kernels: Vec::new(),
            functions: Vec::new(),
            ids: 0,
            range: 0,
        }
    }

    /// Returns a random number below `limit`.
    pub fn below(&mut self, limit: u64) -> u64 {
        self.random.u64(..limit)
    }

    /// Returns a time with the setting's jitter.
    pub fn vary(&mut self, ns: u64) -> u64 {
        let unit = self.below(2001) as f64 / 1000.0 - 1.0;
        (ns as f64 * (1.0 + self.setting.jitter * unit)) as u64
    }

    pub fn work(&mut self, ns: u64) {
        self.now += self.vary(ns);
    }

    /// Makes a call to HIP, in which `body` happens.
    pub fn call(&mut self, name: &str, body: impl FnOnce(&mut Self)) {
        let start_ns = self.now;
        body(self);
        if self.setting.is_bare {
            return;
        }
        let domain = Domain::HIP_RUNTIME;
        let (api, is_new) = number(&mut self.functions, name);
        if is_new {
            let name = name.into();
            self.trace.api(&make!(Api {
                domain,
                id: api,
                name
            }));
        }
        self.trace.call(&make!(Call {
            domain,
            api,
            thread: self.thread,
            range: self.range,
            start_ns,
            end_ns: self.now,
        }));
    }

    /// Submits a kernel that lasts exactly `ns`, with no call of its own.
    pub fn submit(&mut self, name: &str, ns: u64) {
        let (kernel, is_new) = number(&mut self.kernels, name);
        if is_new {
            let name = name.into();
            self.trace.kernel(&make!(Kernel { id: kernel, name }));
        }
        let start_ns = self.next_start();
        self.gpu_free = start_ns + ns;
        self.ids += 1;
        self.trace.dispatch(&make!(Dispatch {
            id: self.ids,
            sequence: self.ids,
            queue: 1,
            kernel,
            thread: self.thread,
            range: self.range,
            stack: self.stack,
            grid: [self.workgroups * 64, 1, 1],
            workgroup: [64, 1, 1],
            submit_ns: self.now,
            start_ns,
            end_ns: self.gpu_free,
        }));
        self.now += 1;
    }

    /// When a kernel would start that was submitted now.
    pub fn next_start(&self) -> u64 {
        self.gpu_free.max(self.now + LATENCY)
    }

    pub fn launch(&mut self, name: &str, ns: u64) {
        self.call("hipLaunchKernel", |program| {
            program.work(LAUNCH);
            let ns = program.vary(ns);
            program.submit(name, ns);
        });
    }

    /// Waits until the GPU has finished.
    pub fn wait(&mut self) {
        self.now = self.now.max(self.gpu_free);
        self.work(3 * US);
    }

    pub fn synchronize(&mut self) {
        self.call("hipStreamSynchronize", Self::wait);
    }

    /// Starts a copy to the GPU, and returns when it will end.
    pub fn copy(&mut self, ns: u64) -> u64 {
        let end_ns = self.now + self.vary(ns);
        self.ids += 1;
        self.trace.copy(&make!(MemoryCopy {
            id: self.ids,
            direction: Direction::HostToDevice,
            destination: 1,
            thread: self.thread,
            submit_ns: self.now,
            start_ns: self.now,
            end_ns,
        }));
        end_ns
    }

    /// Runs `body` in a range that is pushed, or else started.
    pub fn in_range(&mut self, text: &str, is_pushed: bool, body: impl FnOnce(&mut Self)) {
        if self.setting.is_bare {
            return body(self);
        }
        self.ids += 1;
        let mut range = make!(Range {
            id: self.ids,
            parent: self.range,
            thread: self.thread,
            detached: !is_pushed,
            start_ns: self.now,
            text: text.into(),
        });
        self.trace.range(&range);
        if is_pushed {
            self.range = range.id;
        }
        body(self);
        self.now += 1;
        (self.range, range.end_ns) = (range.parent, self.now);
        self.trace.close_range(&range);
        self.now += 1;
    }

    pub fn range(&mut self, text: &str, body: impl FnOnce(&mut Self)) {
        self.in_range(text, true, body);
    }

    /// Does what programs do before their loop, all of which would be a fault inside it.
    pub fn set_up(&mut self) {
        self.launch("fill", 20 * US);
        self.synchronize();
        self.call("hipMalloc", |program| program.work(40 * MS));
        self.range("read weights", |program| program.work(300 * MS));
    }

    /// Launches the kernels of one token of a model. Each takes about `ns`.
    pub fn decode(&mut self, layers: u64, ns: u64) {
        self.launch("embed", ns);
        for _ in 0..layers {
            for name in ["norm", "gemm", "attention", "gemm"] {
                self.launch(name, ns);
            }
        }
        self.launch("sample", ns);
    }

    pub fn exit(mut self) {
        self.wait();
        self.trace.finish(Ending::Exited, self.now).unwrap();
    }
}

/// Returns the number of a name among `known`, from 1, and whether it is new.
fn number(known: &mut Vec<String>, name: &str) -> (u32, bool) {
    let place = known.iter().position(|other| other == name);
    if place.is_none() {
        known.push(name.to_owned());
    }
    (place.map_or(known.len(), |n| n + 1) as u32, place.is_none())
}

/// The summary of a run of one process.
pub fn run(setting: Setting, body: impl FnOnce(&mut Program)) -> Report {
    let folder = tempfile::tempdir().unwrap();
    let mut program = Program::new(folder.path(), &Process::default(), setting);
    body(&mut program);
    program.exit();
    super::report(folder.path())
}

/// One setting without jitter, and several with 20% of it.
pub fn settings() -> impl Iterator<Item = Setting> {
    (0..8).map(|seed| Setting {
        seed,
        jitter: if seed == 0 { 0.0 } else { 0.2 },
        is_bare: false,
    })
}
