//! What `aqltap doctor` runs, with and without aqltap: an HSA program that reports what it saw.

use std::ffi::CStr;
use std::hash::{DefaultHasher, Hasher};
use std::process::ExitCode;
use std::time::Duration;
use std::{ptr, slice, thread};

use anyhow::Result;
use aqltap_trace::os::clock::boottime_ns;
use hsa_sys::hsa_signal_t;
use serde::{Deserialize, Serialize};

use crate::demo::workload::{Arguments, DIFFUSE, HEAT_EDGE, TILE, pick_gpu};
use crate::hsa::queue::Queue;
use crate::hsa::{Memory, Runtime};

const SPILL: &CStr = c"_Z5spilljPfPKf.kd";

const SIDE: u32 = 256;
/// Each step carries heat one row further, so one out of its turn changes the result.
pub const STEPS: usize = 64;
/// The dispatches that share a counted signal.
pub const COUNTED: usize = 4;
/// Bursts fit in the queue, since some runtimes' intercept queues abort when they are full.
pub const BURST: usize = 400;
pub const BURSTS: usize = 15;

/// What the program saw.
#[derive(Serialize, Deserialize)]
pub struct Seen {
    /// The targets of all GPUs, and that of the one tested.
    pub targets: Vec<String>,
    pub target: String,
    /// Digests of the memory after the steps, and after the kernel that uses scratch.
    pub plate: u64,
    pub spilled: u64,
    pub scratch_bytes: u32,
    /// What each signal held, by name.
    pub signals: Vec<(String, i64)>,
    /// The host's clock just before the steps could start, and just after they had ended.
    pub steps_ns: [u64; 2],
    /// The submitting thread's CPU time for one dispatch.
    pub submit_ns: u64,
}

pub fn main() -> Result<ExitCode> {
    println!("{}", serde_json::to_string(&work()?)?);
    Ok(ExitCode::SUCCESS)
}

fn work() -> Result<Seen> {
    let runtime = Runtime::start()?;
    let gpus = runtime.gpus()?;
    let targets = gpus.iter().map(|gpu| gpu.target.clone()).collect();
    let (gpu, code) = pick_gpu(gpus)?;
    let executable = runtime.load(&gpu, code)?;

    let cells = (SIDE * SIDE) as usize;
    let square = || -> Result<*mut f32> {
        let memory = runtime.allocate::<f32>(&gpu, Memory::Shared, cells)?;
        // SAFETY: it is new, that large, and reachable from the host.
        unsafe { memory.write_bytes(0, cells) };
        Ok(memory)
    };
    let (plate, next, spilled) = (square()?, square()?, square()?);
    let digest = |square: *mut f32| {
        let mut hasher = DefaultHasher::new();
        // SAFETY: it is one of the squares, and is only asked for while no kernel runs.
        hasher.write(unsafe { slice::from_raw_parts(square.cast(), cells * size_of::<f32>()) });
        hasher.finish()
    };
    let prepare = |symbol, side, out, input| -> Result<_> {
        let kernel = runtime.kernel(&gpu, executable, symbol)?;
        let arguments = runtime.allocate::<Arguments>(&gpu, Memory::Shared, 1)?;
        let inputs = [input, ptr::null_mut()];
        // SAFETY: the memory is new, page-aligned, large enough, and reachable from the host.
        unsafe { arguments.write(Arguments { side, out, inputs }) };
        // SAFETY: each side is a multiple of `TILE` and at most the squares' own. Neither they nor
        // the arguments are freed before shut-down, and each signal belongs to a live queue.
        Ok(move |queue: &Queue, done| unsafe {
            queue.dispatch_signalled(kernel, side, TILE, arguments.cast(), done)
        })
    };
    let heat = prepare(HEAT_EDGE, SIDE, plate, ptr::null_mut())?;
    let steps = [
        prepare(DIFFUSE, SIDE, next, plate)?,
        prepare(DIFFUSE, SIDE, plate, next)?,
    ];
    let spill = prepare(SPILL, SIDE, spilled, plate)?;
    let small = prepare(HEAT_EDGE, TILE.into(), next, ptr::null_mut())?;
    let none = hsa_signal_t::default();

    // `other` waits for a signal of `queue`, so it is dropped first.
    let queue = Queue::new(&runtime, &gpu)?;
    let other = Queue::new(&runtime, &gpu)?;
    let (gate, own) = (queue.signal(1)?, queue.signal(1)?);
    let counted = queue.signal(COUNTED as i64 + 1)?;
    queue.barrier(Some(gate))?;
    heat(&queue, none)?;
    for step in 0..STEPS {
        let done = match STEPS - step {
            1 => own,
            left if left <= 1 + COUNTED => counted,
            _ => none,
        };
        steps[step % 2](&queue, done)?;
    }
    let relayed = other.barrier(Some(own))?;
    let mut signals = Vec::new();
    let mut look = |when: &str| -> Result<()> {
        signals.extend([
            (format!("own {when}"), queue.value(own)?),
            (format!("counted {when}"), queue.value(counted)?),
            (format!("relayed {when}"), other.value(relayed)?),
        ]);
        Ok(())
    };
    thread::sleep(Duration::from_millis(20));
    look("while held")?;
    let released = boottime_ns();
    queue.set(gate, 0)?;
    other.finish()?;
    queue.finish()?;
    let steps_ns = [released, boottime_ns()];
    look("at the end")?;

    spill(&queue, none)?;
    queue.finish()?;

    let mut spent = Vec::new();
    for _ in 0..BURSTS {
        let gate = queue.signal(1)?;
        queue.barrier(Some(gate))?;
        let start = thread_cpu_ns();
        (0..BURST).try_for_each(|_| small(&queue, none))?;
        spent.push(thread_cpu_ns() - start);
        queue.set(gate, 0)?;
        queue.finish()?;
    }
    spent.sort_unstable();
    Ok(Seen {
        targets,
        target: gpu.target.clone(),
        plate: digest(plate),
        spilled: digest(spilled),
        scratch_bytes: runtime.kernel(&gpu, executable, SPILL)?.scratch_bytes,
        signals,
        steps_ns,
        submit_ns: spent[BURSTS / 2] / BURST as u64,
    })
}

fn thread_cpu_ns() -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: it writes only `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
