//! The structs that describe queues, kernels and completions to a C tool.

use std::ffi::{CString, c_char};

use crate::aql::Packet;
use crate::hooks::session::KERNELS;
use crate::stock::per_kernel::PerKernel;
use crate::{Completion, Kernel, Queue};

/// The most bytes that the runtime's name for a GPU can have.
const LONGEST_GPU_NAME: usize = 64;

/// A queue as a C tool sees it: the header's `aqltap_queue_t`.
#[repr(C)]
pub(super) struct CQueue {
    size: usize,
    id: u32,
    packets: u32,
    agent: u64,
    gpu_index: u32,
    gpu_name: [u8; 68],
    handle: u64,
    gpu_compute_units: u64,
    /// This is ours, and lies beyond `size`.
    pub queue: Queue,
}

impl CQueue {
    pub(super) fn of(queue: &Queue) -> Self {
        let gpu = queue.gpu();
        let mut gpu_name = [0; _];
        // The array is longer than the longest name, so the name always has a terminating NUL after
        // it.
        gpu_name
            .iter_mut()
            .zip(gpu.name().bytes().take(LONGEST_GPU_NAME))
            .for_each(|(to, from)| *to = from);
        Self {
            size: std::mem::offset_of!(Self, queue),
            id: queue.id(),
            packets: queue.size(),
            agent: gpu.handle(),
            gpu_index: gpu.index(),
            gpu_name,
            handle: queue.handle(),
            gpu_compute_units: gpu.compute_units().into(),
            queue: queue.clone(),
        }
    }
}

/// A kernel as a C tool sees it: the header's `aqltap_kernel_t`.
#[repr(C)]
pub(super) struct CKernel {
    size: usize,
    name: &'static c_char,
    demangled_name: &'static c_char,
    kernel_object: u64,
    id: u32,
    kernarg_bytes: u32,
    static_lds_bytes: u32,
    static_scratch_bytes: u32,
    vgprs: u32,
    accum_vgprs: u32,
    sgprs: u32,
    wave_size: u32,
    /// This is ours, and lies beyond `size`.
    pub kernel: &'static Kernel,
}

impl CKernel {
    /// The description of `kernel`. It is made once and never freed, because the header promises
    /// tools that it stays valid until exit.
    pub(super) fn of(kernel: &'static Kernel) -> &'static Self {
        static DESCRIBED: PerKernel<&CKernel> = PerKernel::new();
        DESCRIBED.get(kernel, || {
            Box::leak(Box::new(Self {
                size: std::mem::offset_of!(Self, kernel),
                name: leaked_c_string(kernel.name_bytes()),
                demangled_name: leaked_c_string(kernel.demangled_name().as_bytes()),
                kernel_object: kernel.address(),
                id: kernel.id(),
                kernarg_bytes: kernel.kernarg_bytes(),
                static_lds_bytes: kernel.static_lds_bytes(),
                static_scratch_bytes: kernel.static_scratch_bytes(),
                vgprs: kernel.vgprs(),
                accum_vgprs: kernel.accum_vgprs(),
                sgprs: kernel.sgprs(),
                wave_size: kernel.wave_size(),
                kernel,
            }))
        })
    }
}

/// Copies a name into a C string that is never freed. A name with a NUL in it would come out empty,
/// but no symbol has one.
pub(super) fn leaked_c_string(text: &[u8]) -> &'static c_char {
    // SAFETY: the string is never freed, and even an empty one has a first byte, its terminating
    // NUL.
    unsafe { &*CString::new(text).unwrap_or_default().into_raw() }
}

/// A finished packet as a C tool sees it: the header's `aqltap_completion_t`.
#[repr(C)]
pub(super) struct CCompletion<'a> {
    size: usize,
    tag: u64,
    queue: &'a CQueue,
    kernel: Option<&'static CKernel>,
    submit_ns: u64,
    start_ns: u64,
    end_ns: u64,
    may_still_run: u64,
}

impl<'a> CCompletion<'a> {
    pub(super) fn of(completion: &Completion, queue: &'a CQueue) -> Self {
        Self {
            size: size_of::<Self>(),
            tag: completion.tag(),
            queue,
            kernel: completion.kernel().map(CKernel::of),
            submit_ns: completion.submit_ns(),
            start_ns: completion.start_ns().unwrap_or(0),
            end_ns: completion.end_ns().unwrap_or(0),
            may_still_run: completion.may_still_run().into(),
        }
    }
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_kernel_at(kernel_object: u64) -> &'static CKernel {
    CKernel::of(KERNELS.at(kernel_object))
}

/// The bytes of a packet that a C tool passes to us. Unlike a [`Packet`], they need not be aligned.
pub(crate) type Bytes = [u8; size_of::<Packet>()];

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_kernel_of(packet: Option<&Bytes>) -> Option<&'static CKernel> {
    Some(aqltap_kernel_at(
        Packet::from_bytes(*packet?).as_dispatch()?.kernel_object(),
    ))
}
