//! What a program can ask of the software GPU. It finds these with `dlsym(RTLD_DEFAULT, …)`.

use std::ffi::c_int;

use crate::driver::Driver;

fn set_stalled(gpu: c_int, stalled: bool) -> c_int {
    let driver = Driver::get();
    let gpus = match u32::try_from(gpu) {
        Ok(gpu) if gpu < driver.config.gpus => 1 << gpu,
        _ if gpu == -1 => u32::MAX,
        _ => return -1,
    };
    driver.processor.lock().set_stalled(gpus, stalled);
    driver.processor.wake();
    0
}

/// Once this returns, no packet of the application starts or ends on that physical GPU, or on any
/// if `gpu` is -1. Gives 0, or -1 if there is no such GPU.
#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_softgpu_stall(gpu: c_int) -> c_int {
    set_stalled(gpu, true)
}

/// Undoes [`aqltap_softgpu_stall`].
#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_softgpu_resume(gpu: c_int) -> c_int {
    set_stalled(gpu, false)
}
