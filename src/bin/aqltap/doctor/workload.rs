//! What `aqltap doctor` runs, with and without aqltap: an HSA program that reports what it saw.

use std::ffi::CStr;
use std::hash::{DefaultHasher, Hasher};
use std::time::Duration;
use std::{ptr, slice, thread};

use anyhow::Result;
use aqltap_trace::os::clock::boottime_ns;
use nix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use crate::demo::workload::{Arguments, DIFFUSE, HEAT_EDGE, TILE, pick_gpu};
use crate::hsa::queue::Queue;
use crate::hsa::{Memory, Runtime};

const SPILL: &CStr = c"_Z5spilljPfPKf.kd";

const SIDE: u32 = 256;
/// The number of diffusion kernels in the ordering test. Each carries heat one row further, so one
/// that runs out of order changes the result.
pub const STEPS: usize = 64;
/// The number of dispatches that share one completion signal, from which each subtracts 1.
pub const COUNTED: usize = 4;
/// The number of dispatches in a burst that measures the cost of submitting. A burst must fit in
/// the queue, since some runtimes' intercept queues abort when they are full.
pub const BURST: usize = 400;
pub const BURSTS: usize = 15;

/// What the doctor's workload observed in one run. It prints this as JSON for the doctor to read.
#[derive(Serialize, Deserialize)]
pub struct Observed {
    /// The targets, such as `gfx90a`, of all GPUs that the runtime lists.
    pub targets: Vec<String>,
    /// The target of the GPU that the test ran on.
    pub target: String,
    /// A hash of the plate's memory after the diffusion steps.
    pub plate: u64,
    /// A hash of the output of the kernel that uses scratch memory.
    pub spilled: u64,
    pub scratch_bytes: u32,
    /// The value of each test signal while the queue was held and again at the end, with a label
    /// for messages.
    pub signals: Vec<(String, i64)>,
    /// The host's clock just before the diffusion steps were allowed to start, and just after they
    /// were seen to have ended.
    pub steps_ns: [u64; 2],
    /// The mean CPU time that the submitting thread spent on one dispatch.
    pub submit_ns: u64,
}

pub fn work() -> Result<Observed> {
    let runtime = Runtime::start()?;
    let gpus = runtime.gpus()?;
    let targets = gpus.iter().map(|gpu| gpu.target.clone()).collect();
    let (gpu, code) = pick_gpu(gpus)?;
    let executable = runtime.load(&gpu, code)?;

    let cells = (SIDE * SIDE) as usize;
    let square = || -> Result<*mut f32> {
        let memory = runtime.allocate::<f32>(&gpu, Memory::Shared, cells)?;
        // SAFETY: the allocation is new, holds `cells` floats, and is shared memory that the host
        // can write.
        unsafe { memory.write_bytes(0, cells) };
        Ok(memory)
    };
    let (plate, next, spilled) = (square()?, square()?, square()?);
    let digest = |square: *mut f32| {
        let mut hasher = DefaultHasher::new();
        // SAFETY: `square` is one of the test's three buffers of `cells` floats, and it is hashed
        // only after every kernel has ended.
        hasher.write(unsafe { slice::from_raw_parts(square.cast(), cells * size_of::<f32>()) });
        hasher.finish()
    };
    let prepare = |symbol, side, out, input| -> Result<_> {
        let inputs = [input, ptr::null_mut()];
        let launch = runtime.prepare(&gpu, executable, symbol, Arguments { side, out, inputs })?;
        // SAFETY: each grid's side is a multiple of `TILE` and at most the buffers' side. No
        // buffer is freed before the runtime shuts down, and each signal belongs to a live queue.
        Ok(move |queue: &Queue, done| unsafe { queue.dispatch(launch, side, TILE, done) })
    };
    let heat = prepare(HEAT_EDGE, SIDE, plate, ptr::null_mut())?;
    let steps = [
        prepare(DIFFUSE, SIDE, next, plate)?,
        prepare(DIFFUSE, SIDE, plate, next)?,
    ];
    let spill = prepare(SPILL, SIDE, spilled, plate)?;
    let small = prepare(HEAT_EDGE, TILE.into(), next, ptr::null_mut())?;

    // The second queue waits for a signal that the first one owns. It is declared last, so that it
    // is dropped before that signal is destroyed.
    let queue = Queue::new(&runtime, &gpu)?;
    let other = Queue::new(&runtime, &gpu)?;
    let (hold, own) = (queue.signal(1)?, queue.signal(1)?);
    let counted = queue.signal(COUNTED as i64 + 1)?;
    queue.barrier(Some(hold))?;
    heat(&queue, None)?;
    for step in 0..STEPS {
        let done = match STEPS - step {
            1 => Some(own),
            left if left <= 1 + COUNTED => Some(counted),
            _ => None,
        };
        steps[step % 2](&queue, done)?;
    }
    let cross_queue = other.barrier(Some(own))?;
    let mut signals = Vec::new();
    let mut read_signals = |when: &str| -> Result<()> {
        signals.extend([
            (format!("own {when}"), queue.value(own)?),
            (format!("counted {when}"), queue.value(counted)?),
            (format!("relayed {when}"), other.value(cross_queue)?),
        ]);
        Ok(())
    };
    thread::sleep(Duration::from_millis(20));
    read_signals("while held")?;
    let released = boottime_ns();
    queue.set(hold, 0)?;
    other.finish()?;
    queue.finish()?;
    let steps_ns = [released, boottime_ns()];
    read_signals("at the end")?;

    spill(&queue, None)?;
    queue.finish()?;

    let mut spent = Duration::ZERO;
    for _ in 0..BURSTS {
        let hold = queue.signal(1)?;
        queue.barrier(Some(hold))?;
        let start = thread_cpu_time()?;
        (0..BURST).try_for_each(|_| small(&queue, None))?;
        spent += thread_cpu_time()? - start;
        queue.set(hold, 0)?;
        queue.finish()?;
    }
    Ok(Observed {
        targets,
        target: gpu.target.clone(),
        plate: digest(plate),
        spilled: digest(spilled),
        scratch_bytes: runtime.kernel(&gpu, executable, SPILL)?.scratch_bytes,
        signals,
        steps_ns,
        submit_ns: spent.as_nanos() as u64 / (BURSTS * BURST) as u64,
    })
}

fn thread_cpu_time() -> Result<Duration> {
    Ok(clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID)?.into())
}
