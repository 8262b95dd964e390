//! The C ABI's functions for a tool's own kernels. A pointer to the header's `aqltap_memory_t` is a
//! boxed [`Memory`].

use std::io;

use super::Status;
use super::describe::CKernel;
use super::pointers::{copy_all, input, output};
use super::status::status_of;
use super::writer::{self, with_current};
use crate::hooks::session;
use crate::os::invalid;
use crate::{Gpu, Launch, Memory, Place};

/// The header's `aqltap_argument_t`.
#[repr(C)]
struct CArgument<'a> {
    value: *const u8,
    bytes: usize,
    memory: Option<&'a Memory>,
}

/// The header's `aqltap_launch_t`.
#[repr(C)]
struct CLaunch<'a> {
    size: usize,
    kernel: Option<&'a CKernel>,
    arguments: *const CArgument<'a>,
    argument_count: usize,
    same_arguments: u32,
    grid: [u32; 3],
    workgroup: [u32; 3],
    dynamic_lds_bytes: u32,
}

fn gpu(agent: u64) -> io::Result<Gpu> {
    session::gpu(agent).ok_or_else(|| invalid("the agent is no GPU of a running runtime"))
}

/// # Safety
/// `elf` points to a whole code object of that many bytes, or is null.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_load(
    agent: u64,
    elf: *const u8,
    bytes: usize,
    kernels: Option<&mut *const &'static CKernel>,
    count: Option<&mut usize>,
) -> Status {
    let load = || {
        let (kernels, count) = (kernels.zip(count)).ok_or_else(|| invalid("a pointer is NULL"))?;
        // SAFETY: the caller promises a whole code object.
        let code = unsafe { gpu(agent)?.load(input(elf, bytes)?) }?;
        let list = Vec::from_iter(code.kernels().iter().map(|kernel| CKernel::of(kernel))).leak();
        (*kernels, *count) = (list.as_ptr(), list.len());
        Ok(())
    };
    status_of(load())
}

/// # Safety
/// `contents` is null, or points to `bytes` bytes.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_memory_create(
    agent: u64,
    contents: *const u8,
    bytes: usize,
) -> Option<Box<Memory>> {
    let mut memory = None;
    // SAFETY: the caller promises that many bytes.
    let made = unsafe { input(contents, bytes) }.and_then(|it| gpu(agent)?.allocate(it));
    status_of(made.map(|made| memory = Some(Box::new(made))));
    memory
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_memory_address(memory: Option<&Memory>) -> u64 {
    memory.map_or(0, Memory::address)
}

/// # Safety
/// `into` is null, or points to `size` bytes.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_memory_read(
    memory: Option<&Memory>,
    into: *mut u8,
    size: usize,
) -> Status {
    let read = || {
        let contents = (memory.ok_or_else(|| invalid("the memory is NULL"))?).read()?;
        // SAFETY: the caller promises that many bytes.
        let into = unsafe { output(into, size) }?;
        copy_all(&contents, into, "there is no room for all of the memory")
    };
    status_of(read())
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_memory_destroy(memory: Option<Box<Memory>>) {
    drop(memory);
}

/// # Safety
/// `theirs` is null, or points to as many bytes as its first field says. What it points to is as the
/// header describes.
unsafe fn read_launch(theirs: *const CLaunch) -> io::Result<Launch> {
    const LARGEST: usize = 4096;
    // SAFETY: the caller promises that the pointer is null, or to a struct that starts with its size.
    let size = unsafe { theirs.cast::<usize>().as_ref() }.copied();
    let size = (size.filter(|size| (size_of::<CLaunch>()..=LARGEST).contains(size)))
        .ok_or_else(|| invalid("set the launch's `size` to sizeof(aqltap_launch_t)"))?;
    // SAFETY: the struct has that many bytes, which are at least ours.
    let (bytes, theirs) = unsafe { (input(theirs.cast::<u8>(), size)?, &*theirs) };
    if bytes[size_of::<CLaunch>()..].iter().any(|&byte| byte != 0) {
        return Err(invalid("the launch sets a field that needs a newer aqltap"));
    }
    let kernel = theirs.kernel.ok_or_else(|| invalid("the kernel is NULL"))?;
    let mut launch = Launch::new(kernel.kernel);
    if theirs.same_arguments != 0 {
        launch = launch.same_arguments();
    }
    // SAFETY: the caller promises that many arguments.
    for argument in unsafe { input(theirs.arguments, theirs.argument_count) }? {
        launch = match argument.memory {
            Some(memory) => launch.memory(memory),
            // SAFETY: the caller promises that many bytes.
            None => launch.argument(unsafe { input(argument.value, argument.bytes) }?),
        };
    }
    if theirs.grid != [0; 3] {
        let workgroup = (theirs.workgroup).map(|size| size.try_into().unwrap_or(u16::MAX));
        launch = launch.size(theirs.grid, workgroup, theirs.dynamic_lds_bytes);
    }
    Ok(launch)
}

/// # Safety
/// As for [`read_launch`] and [`Submission::launch`](crate::Submission::launch).
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_launch(place: u32, launch: *const CLaunch) -> Status {
    let places = [Place::Before, Place::Instead, Place::After];
    let prepared = with_current(|current| {
        let place = places.get(place as usize);
        let place = *place.ok_or_else(|| invalid("there is no such place"))?;
        // SAFETY: the caller vouches for the struct.
        current.prepare(place, unsafe { read_launch(launch) }?)
    });
    match prepared {
        None => Status::NOT_IN_CALLBACK,
        Some(Err(error)) => status_of(Err(error)),
        Some(Ok(prepared)) => writer::afterwards(prepared.place == Place::Instead, |packet| {
            // SAFETY: the caller promises that the GPU can safely run the kernel.
            unsafe { packet.launch_prepared(prepared) }
        }),
    }
}
