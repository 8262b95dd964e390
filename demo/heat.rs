//! The program that `aqltap demo` traces. In each round it multiplies two matrices, and spreads heat
//! over a plate.
//!
//! `build.rs` compiles this file into a library of its own, with line numbers, so that its stacks name
//! lines however the command was built. The command includes it too, for its types.

#![cfg_attr(payload, no_std)]

use core::ffi::c_void;

const ROUNDS: u32 = 10;
const STEPS_PER_ROUND: u32 = 40;

/// What the GPU can be given to do.
#[repr(C)]
pub enum Work {
    Prepare,
    Multiply,
    StepOut,
    StepBack,
    /// It ends a round, and is waited for.
    Measure,
}

pub type Launch<Gpu> = extern "C" fn(&Gpu, Work);
pub type Solve<Gpu> = extern "C" fn(&Gpu, Launch<Gpu>);
const _: Solve<c_void> = solve;

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn solve(gpu: &c_void, launch: Launch<c_void>) {
    launch(gpu, Work::Prepare);
    for _ in 0..ROUNDS {
        launch(gpu, read_next_job()); // The GPU has no work during the read.
        for _ in 0..STEPS_PER_ROUND / 2 {
            launch(gpu, Work::StepOut);
            launch(gpu, Work::StepBack);
        }
        launch(gpu, Work::Measure);
    }
}

/// Takes as long as a read from a slow disk.
fn read_next_job() -> Work {
    usleep(2000);
    Work::Multiply
}

// SAFETY: these are the C library's signatures, and neither function has a precondition.
unsafe extern "C" {
    safe fn usleep(microseconds: u32) -> i32;
    #[cfg(payload)]
    safe fn abort() -> !;
}

#[cfg(payload)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    abort()
}
