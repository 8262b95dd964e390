//! The functions by which a test program stalls, resumes, settles and asks the software GPU. The
//! program finds them with `dlsym(RTLD_DEFAULT, …)`.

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

/// Stalls the physical GPU `gpu`, or all GPUs if it is -1. Once this returns, none of the program's
/// packets starts or ends there. Returns 0, or -1 if there is no such GPU.
#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_softgpu_stall(gpu: c_int) -> c_int {
    set_stalled(gpu, true)
}

/// Lets a GPU that [`aqltap_softgpu_stall`] stalled run again.
#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_softgpu_resume(gpu: c_int) -> c_int {
    set_stalled(gpu, false)
}

/// Returns once the GPUs have done all that they can do without the host, apart from what is due
/// more than a millisecond later.
#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_softgpu_settle() {
    Driver::get().processor.settle();
}

/// Returns how many bytes of the physical GPU `gpu`'s memory are allocated, or -1 if there is no such
/// GPU.
#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_softgpu_memory_in_use(gpu: c_int) -> i64 {
    let driver = Driver::get();
    let available = driver.allocations().available.get(gpu as usize).copied();
    available.map_or(-1, |left| (driver.config.vram_bytes - left) as i64)
}
