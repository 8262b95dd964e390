//! The parts of libdrm that the runtime uses: facts about a GPU, and the virtual-memory API.
//!
//! libdrm's opaque handles are plain numbers here. Functions fail with a negated `errno`, and each
//! has the safety contract of the libdrm function that it replaces.

use std::ffi::{c_char, c_int, c_ulong, c_void};

use super::devices::open_render_node;
use super::interpose::or_errno;
use crate::driver::allocations::Placement;
use crate::driver::device::Offset;
use crate::driver::{Driver, Errno};

/// The software GPU's `amdgpu_device_handle`. It is the GPU's number plus one, so that it is never
/// null.
#[repr(transparent)]
#[derive(Clone, Copy)]
struct DeviceHandle(u64);

impl DeviceHandle {
    fn gpu(self) -> u32 {
        self.0.wrapping_sub(1) as u32
    }
}

/// The software GPU's `amdgpu_bo_handle`. Its low five bits are the number of the GPU that imported
/// the buffer, and the rest is the driver's handle for the buffer.
#[repr(transparent)]
#[derive(Clone, Copy)]
struct BufferHandle(u64);

impl BufferHandle {
    fn new(handle: u64, gpu: u32) -> Self {
        Self(handle << 5 | u64::from(gpu))
    }

    fn handle(self) -> u64 {
        self.0 >> 5
    }

    fn gpus(self) -> u32 {
        1 << (self.0 & 31)
    }
}

fn status(result: Result<(), Errno>) -> c_int {
    result.map_or_else(|errno| -errno, |()| 0)
}

#[cfg_attr(payload, unsafe(export_name = "drmOpenRender"))]
extern "C" fn open_render(minor: c_int) -> c_int {
    or_errno(open_render_node(minor as u32), -1)
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn amdgpu_device_initialize(
    fd: c_int,
    major: &mut u32,
    minor: &mut u32,
    device: &mut DeviceHandle,
) -> c_int {
    let Some(gpu) = Driver::get().devices.gpu_of(fd) else {
        return -libc::EBADF;
    };
    (*major, *minor, *device) = (3, 57, DeviceHandle(u64::from(gpu) + 1));
    0
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn amdgpu_device_deinitialize(_: DeviceHandle) -> c_int {
    0
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn amdgpu_device_get_fd(device: DeviceHandle) -> c_int {
    let node = Driver::get().devices.render.get(device.gpu() as usize);
    node.map_or(-libc::EINVAL, |node| node.device.descriptor())
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn amdgpu_get_marketing_name(_: DeviceHandle) -> *const c_char {
    c"aqltap software GPU".as_ptr()
}

/// The start of `struct amdgpu_gpu_info`, as far as the runtime reads it.
#[repr(C)]
#[derive(Default)]
struct GpuInfo {
    asic_id: u32,
    revisions: [u32; 2],
    family_id: u32,
    flags_and_clocks: [u64; 3],
    shaders_and_pipes: [u32; 7],
    gpu_counter_freq: u32,
}

#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn amdgpu_query_gpu_info(device: DeviceHandle, info: *mut GpuInfo) -> c_int {
    let config = Driver::get().config;
    let answer = GpuInfo {
        asic_id: config.target.device_id,
        family_id: config.target.family,
        gpu_counter_freq: config.counter(device.gpu()).kilohertz(),
        ..GpuInfo::default()
    };
    // SAFETY: the caller passes a whole `struct amdgpu_gpu_info`, of which `GpuInfo` is the leading
    // part.
    unsafe { info.write(answer) };
    0
}

/// The result of importing a buffer, laid out as libdrm's `struct amdgpu_bo_import_result`.
#[repr(C)]
struct Imported {
    buffer: BufferHandle,
    size: u64,
}

#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn amdgpu_bo_import(
    device: DeviceHandle,
    kind: c_int,
    fd: c_int,
    result: *mut Imported,
) -> c_int {
    const DMA_BUF_FD: c_int = 2;
    if kind != DMA_BUF_FD {
        return -libc::EINVAL;
    }
    status(
        Driver::get()
            .allocations()
            .import(fd)
            .map(|(handle, size)| {
                let buffer = BufferHandle::new(handle, device.gpu());
                // SAFETY: the caller of `amdgpu_bo_import` passes a pointer to a result structure
                // for it to fill.
                unsafe { result.write(Imported { buffer, size }) };
            }),
    )
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn amdgpu_bo_export(buffer: BufferHandle, kind: c_int, shared: &mut u32) -> c_int {
    const KMS_HANDLE: c_int = 1;
    if kind != KMS_HANDLE {
        return -libc::EINVAL;
    }
    *shared = buffer.handle() as u32;
    0
}

/// Freeing an imported buffer does nothing. The memory belongs to the driver's own handle for the
/// buffer, which the runtime frees afterwards.
#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn amdgpu_bo_free(_: BufferHandle) -> c_int {
    0
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn amdgpu_bo_va_op(
    buffer: BufferHandle,
    offset: u64,
    len: u64,
    address: u64,
    _flags: u64,
    operation: u32,
) -> c_int {
    const MAP: u32 = 1;
    const UNMAP: u32 = 2;
    let (driver, placement) = (
        Driver::get(),
        Placement {
            address,
            offset,
            len,
        },
    );
    status(match operation {
        MAP => driver.map(buffer.handle(), buffer.gpus(), Some(placement)),
        UNMAP => driver.unmap(buffer.handle(), buffer.gpus(), Some(address)),
        _ => Err(libc::EINVAL),
    })
}

/// Replaces libdrm's `drmCommandWriteRead`. The only command that is modelled is the one that gives
/// a buffer's `mmap` offset.
#[cfg_attr(payload, unsafe(export_name = "drmCommandWriteRead"))]
unsafe extern "C" fn command_write_read(
    fd: c_int,
    command: c_ulong,
    data: *mut c_void,
    size: c_ulong,
) -> c_int {
    const GEM_MMAP: c_ulong = 1;
    if command != GEM_MMAP || size != 8 || Driver::get().devices.gpu_of(fd).is_none() {
        return -libc::EINVAL;
    }
    // SAFETY: `data` is a union of a 32-bit handle going in and a 64-bit offset coming out.
    unsafe {
        let handle = data.cast::<u32>().read().into();
        data.cast::<u64>().write(Offset::Memory { handle }.encode());
    }
    0
}

/// Always fails, since sharing memory between processes is not modelled. It is replaced all the
/// same, because libdrm's own function would take the software GPU's handles for pointers.
#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn amdgpu_bo_cpu_map(_: BufferHandle, _: *mut *mut c_void) -> c_int {
    -libc::ENOSYS
}
