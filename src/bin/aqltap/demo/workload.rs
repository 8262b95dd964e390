//! What `aqltap demo` traces: an ordinary HSA program, which knows nothing of aqltap.
//!
//! Its loop is in `demo/heat.rs`, and its kernels in `kernels/demo.cpp`. This file gives them their
//! memory, and a queue each for the plate and the matrices.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::mem;
use std::process::ExitCode;
use std::ptr::{self, NonNull};

use anyhow::{Context, Result, bail, ensure};

use super::heat::{Solve, Work};
use crate::embedded;
use crate::hsa::queue::Queue;
use crate::hsa::{Gpu, Memory, Runtime};
use crate::rocm::Library;

/// Each GPU target that the demo supports, with the code object that holds the demo's kernels for
/// it.
const CODE_OBJECTS: &[(&str, &[u8])] = include!("../../../../kernels/built/table.rs");

pub const HEAT_EDGE: &CStr = c"_Z9heat_edgejPf.kd";
pub const DIFFUSE: &CStr = c"_Z7diffusejPfPKf.kd";
const RESIDUAL: &CStr = c"_Z8residualjPfPKfS1_.kd";
const MATRIX_PRODUCT: &CStr = c"_Z14matrix_productjPfPKfS1_.kd";

/// The side of a square workgroup, in work-items. The demo's kernels are compiled for this size.
pub const TILE: u16 = 16;
const PLATE_SIDE: u32 = 1024;
const MATRIX_SIDE: u32 = 2048;

/// The argument block that every demo kernel takes. A kernel with fewer than two inputs reads only
/// the leading fields.
#[repr(C, align(16))]
pub struct Arguments {
    pub side: u32,
    pub out: *mut f32,
    pub inputs: [*mut f32; 2],
}

/// Does a piece of the program's work.
type Worker<'a> = Box<dyn Fn(Work) -> Result<()> + 'a>;

/// What the program's calls lead to.
struct Host<'a> {
    runtime: &'a Runtime,
    /// It is made in the first call, so that the memory belongs to a line of the program. After an
    /// error, calls do nothing.
    worker: Cell<Result<Option<Worker<'a>>>>,
}

extern "C" fn launch(host: &Host, work: Work) {
    let worker = host.worker.replace(Ok(None)).and_then(|worker| {
        let worker = worker.map_or_else(|| set_up(host.runtime), Ok)?;
        worker(work).map(|()| Some(worker))
    });
    host.worker.set(worker);
}

pub fn main() -> Result<ExitCode> {
    let runtime = Runtime::start()?;
    let path = embedded::DEMO.unpack()?;
    let library = Library::at(&path).context("cannot load the demo's program")?;
    let solve = library.function(c"solve").context("it lacks `solve`")?;
    // SAFETY: the library was built from the file that defines `Solve`. It only passes its first
    // argument on, so that may be a reference to anything.
    let solve = unsafe { mem::transmute::<NonNull<c_void>, Solve<Host>>(solve) };
    let host = Host {
        runtime: &runtime,
        worker: Cell::new(Ok(None)),
    };
    solve(&host, launch);
    host.worker.into_inner().map(|_| ExitCode::SUCCESS)
}

fn set_up(runtime: &Runtime) -> Result<Worker<'_>> {
    let (gpu, code) = pick_gpu(runtime.gpus()?)?;
    let executable = runtime.load(&gpu, code)?;

    let square = |side: u32| runtime.allocate::<f32>(&gpu, Memory::Device, (side * side) as usize);
    let (plate, next, change) = (
        square(PLATE_SIDE)?,
        square(PLATE_SIDE)?,
        square(PLATE_SIDE)?,
    );
    let (matrix, product) = (square(MATRIX_SIDE)?, square(MATRIX_SIDE)?);
    let none = ptr::null_mut();

    let prepare = |symbol, side, out, inputs| -> Result<_> {
        let launch = runtime.prepare(&gpu, executable, symbol, Arguments { side, out, inputs })?;
        // SAFETY: every buffer given to a kernel is a square with the side of that kernel's grid,
        // which is a multiple of `TILE`. No buffer is freed before the runtime shuts down.
        Ok(move |queue: &Queue| unsafe { queue.dispatch(launch, side, TILE, None) })
    };
    let heat_plate = prepare(HEAT_EDGE, PLATE_SIDE, plate, [none, none])?;
    let fill_matrix = prepare(HEAT_EDGE, MATRIX_SIDE, matrix, [none, none])?;
    let step_out = prepare(DIFFUSE, PLATE_SIDE, next, [plate, none])?;
    let step_back = prepare(DIFFUSE, PLATE_SIDE, plate, [next, none])?;
    let measure = prepare(RESIDUAL, PLATE_SIDE, change, [next, plate])?;
    let multiply = prepare(MATRIX_PRODUCT, MATRIX_SIDE, product, [matrix, matrix])?;

    // The first queue waits for signals of the second, and a tuple drops it first.
    let queues = (Queue::new(runtime, &gpu)?, Queue::new(runtime, &gpu)?);
    Ok(Box::new(move |work| {
        let (solver, side_job) = &queues;
        match work {
            Work::Prepare => heat_plate(solver).and_then(|()| fill_matrix(side_job)),
            Work::Multiply => {
                multiply(side_job)?;
                solver.barrier(Some(side_job.barrier(None)?)).map(drop)
            }
            Work::StepOut => step_out(solver),
            Work::StepBack => step_back(solver),
            Work::Measure => measure(solver).and_then(|()| solver.finish()),
        }
    }))
}

/// Picks the first GPU that the demo has kernels for, and returns it with their code object.
pub fn pick_gpu(gpus: Vec<Gpu>) -> Result<(Gpu, &'static [u8])> {
    ensure!(!gpus.is_empty(), "the ROCm runtime lists no GPU");
    let mut refused = Vec::new();
    for gpu in gpus {
        match CODE_OBJECTS
            .iter()
            .find(|(target, _)| *target == gpu.target)
        {
            Some((_, code)) => return Ok((gpu, code)),
            None => refused.push(gpu.target),
        }
    }
    refused.dedup();
    let known: Vec<_> = CODE_OBJECTS.iter().map(|(target, _)| *target).collect();
    bail!(
        "the demo has no kernels for {}\n  It has them for {}.\n  \
         `aqltap run` traces your own programs on any GPU, and `aqltap demo --software-gpu` needs none.",
        refused.join(" or "),
        known.join(", ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pick(targets: &[&str]) -> Result<String> {
        let gpu = |target: &&str| Gpu {
            agent: Default::default(),
            target: target.to_string(),
        };
        Ok(pick_gpu(targets.iter().map(gpu).collect())?.0.target)
    }

    #[test]
    fn an_unknown_target_is_passed_over_or_refused_by_name() {
        assert_eq!(pick(&["gfx803", "gfx1201"]).unwrap(), "gfx1201");
        let refusal = pick(&["gfx803", "gfx803"]).unwrap_err().to_string();
        assert!(refusal.starts_with("the demo has no kernels for gfx803\n"));
    }

    #[test]
    fn every_code_object_has_every_kernel() {
        for (target, code) in CODE_OBJECTS {
            for symbol in [HEAT_EDGE, DIFFUSE, RESIDUAL, MATRIX_PRODUCT] {
                let name = symbol.to_bytes_with_nul();
                assert!(
                    code.windows(name.len()).any(|bytes| bytes == name),
                    "{target}"
                );
            }
        }
    }
}
