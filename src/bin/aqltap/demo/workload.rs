//! What `aqltap demo` traces: an ordinary HSA program, which knows nothing of aqltap.
//!
//! One queue spreads heat over a plate. After each round a second queue, which waits for the
//! first, multiplies two matrices. The kernels are in `kernels/demo.cpp`.

use std::ffi::CStr;
use std::process::ExitCode;
use std::ptr;

use anyhow::{Result, bail, ensure};

use crate::hsa::queue::Queue;
use crate::hsa::{Gpu, Memory, Runtime};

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
const ROUNDS: u32 = 10;
const STEPS_PER_ROUND: u32 = 40;

/// The argument block that every demo kernel takes. A kernel with fewer than two inputs reads only
/// the leading fields.
#[repr(C, align(16))]
pub struct Arguments {
    pub side: u32,
    pub out: *mut f32,
    pub inputs: [*mut f32; 2],
}

pub fn main() -> Result<ExitCode> {
    let runtime = Runtime::start()?;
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

    let (solver, side_job) = (Queue::new(&runtime, &gpu)?, Queue::new(&runtime, &gpu)?);
    heat_plate(&solver)?;
    fill_matrix(&side_job)?;
    for _ in 0..ROUNDS {
        for _ in 0..STEPS_PER_ROUND / 2 {
            step_out(&solver)?;
            step_back(&solver)?;
        }
        measure(&solver)?;
        side_job.barrier(Some(solver.barrier(None)?))?;
        multiply(&side_job)?;
    }
    solver.finish()?;
    side_job.finish()?;
    Ok(ExitCode::SUCCESS)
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
