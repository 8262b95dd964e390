//! Replacements for the libc functions through which the runtime uses the driver's devices. Calls
//! that concern any other file are passed on to libc.
//!
//! `open` and `ioctl` are variadic in C, but on x86-64 a fixed third argument is passed in the same
//! way. Each function has the safety contract of the libc function that it replaces.

use std::ffi::{c_char, c_int, c_uint, c_ulong, c_void};

use super::interpose::{next, or_errno, text};
use super::sysfs_files::open_in_topology;
use crate::driver::{Driver, Errno, device, topology};

pub(super) fn open_render_node(minor: u32) -> Result<c_int, Errno> {
    let gpu = minor.wrapping_sub(topology::FIRST_RENDER_MINOR);
    let node = Driver::get().devices.render.get(gpu as usize);
    node.ok_or(libc::ENOENT)?.device.open()
}

#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
    // SAFETY: the caller of `open` passes its path as a C string, which outlives the call.
    let name = unsafe { text(path) };
    if name == "/dev/kfd" {
        return or_errno(Driver::get().devices.kfd.open(), -1);
    }
    if let Some(Ok(minor)) = name.strip_prefix("/dev/dri/renderD").map(str::parse) {
        return or_errno(open_render_node(minor), -1);
    }
    if let Some(descriptor) = open_in_topology(name) {
        return descriptor;
    }
    // SAFETY: the program's own arguments go unchanged to the libc function that it meant to call,
    // which has this signature.
    unsafe {
        next!(
            c"open" as unsafe extern "C" fn(*const c_char, c_int, ...) -> c_int,
            path,
            flags,
            mode
        )
    }
}

#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn ioctl(fd: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    if (request >> 8) as u8 == b'K'
        && let Some(driver) = Driver::existing()
        && driver.devices.is_kfd(fd)
    {
        // SAFETY: the descriptor is the software GPU's `/dev/kfd`, so the caller has prepared the
        // argument as the real driver requires for this request.
        return or_errno(
            unsafe { driver.ioctl(request as u32, argument.cast()) }.map(|()| 0),
            -1,
        );
    }
    // SAFETY: the program's own arguments go unchanged to the libc function that it meant to call,
    // which has this signature.
    unsafe {
        next!(
            c"ioctl" as unsafe extern "C" fn(c_int, c_ulong, ...) -> c_int,
            fd,
            request,
            argument
        )
    }
}

/// Replaces `mmap`. Memory allocators call it before `dlsym` is safe to use, so calls for other
/// files go straight to the kernel instead of to libc.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn mmap(
    address: *mut c_void,
    len: usize,
    prot: c_int,
    flags: c_int,
    fd: c_int,
    offset: i64,
) -> *mut c_void {
    let (address, len, offset) = (address as u64, len as u64, offset as u64);
    let owner = Driver::existing().filter(|driver| {
        flags & libc::MAP_ANONYMOUS == 0
            && (driver.devices.is_kfd(fd) || driver.devices.gpu_of(fd).is_some())
    });
    // SAFETY: these are the arguments of the program's own `mmap` call, so the program answers for
    // any range that the mapping replaces.
    let result = unsafe {
        match owner {
            Some(driver) => driver.mmap(address, len, prot, flags, offset),
            None => device::mmap(address, len, prot, flags, fd, offset),
        }
    };
    or_errno(
        result.map(|address| address as *mut c_void),
        libc::MAP_FAILED,
    )
}
