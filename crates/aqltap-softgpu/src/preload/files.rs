//! The libc functions through which the runtime reaches the driver. All else is passed on.
//!
//! `open` and `ioctl` are variadic in C. On x86-64 a fixed third argument is passed the same way.
//! Each function's safety contract is that of its namesake.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, c_char, c_int, c_uint, c_ulong, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use libc::{DIR, FILE, dirent};

use crate::driver::{Driver, Errno, device, topology};

/// Calls the next definition of a function. Must be used in an `unsafe` block.
macro_rules! next {
    ($name:literal as $signature:ty, $($argument:expr),*) => {{
        static NEXT: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
        std::mem::transmute::<*mut c_void, $signature>(resolve(&NEXT, $name))($($argument),*)
    }};
}

fn resolve(cache: &AtomicPtr<c_void>, name: &CStr) -> *mut c_void {
    // Relaxed: every thread finds the same address, and it leads to code, not to new data.
    let mut function = cache.load(Ordering::Relaxed);
    if function.is_null() {
        // SAFETY: the name is a C string.
        function = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) };
        cache.store(function, Ordering::Relaxed);
    }
    function
}

/// Turns a result into C's convention.
pub(super) fn or_errno<T>(result: Result<T, Errno>, failure: T) -> T {
    result.unwrap_or_else(|errno| {
        // SAFETY: each thread has its own `errno`.
        unsafe { *libc::__errno_location() = errno };
        failure
    })
}

/// # Safety
/// `text` must be null or a C string that outlives the result.
unsafe fn text<'a>(text: *const c_char) -> &'a str {
    // SAFETY: the caller's duty.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.and_then(|text| text.to_str().ok()).unwrap_or("")
}

pub(super) fn open_render_node(minor: u32) -> Result<c_int, Errno> {
    let gpu = minor.wrapping_sub(topology::FIRST_RENDER_MINOR);
    let node = Driver::get().devices.render.get(gpu as usize);
    node.ok_or(libc::ENOENT)?.device.open()
}

#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
    // SAFETY: `open` takes a C string.
    let name = unsafe { text(path) };
    if name == "/dev/kfd" {
        return or_errno(Driver::get().devices.kfd.open(), -1);
    }
    if let Some(Ok(minor)) = name.strip_prefix("/dev/dri/renderD").map(str::parse) {
        return or_errno(open_render_node(minor), -1);
    }
    // SAFETY: the caller's own call, passed on.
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
        // SAFETY: the caller believes that it is talking to the real driver.
        return or_errno(
            unsafe { driver.ioctl(request as u32, argument.cast()) }.map(|()| 0),
            -1,
        );
    }
    // SAFETY: the caller's own call, passed on.
    unsafe {
        next!(
            c"ioctl" as unsafe extern "C" fn(c_int, c_ulong, ...) -> c_int,
            fd,
            request,
            argument
        )
    }
}

/// Allocators call this before `dlsym` is safe, so it passes calls straight to the kernel.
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
    // SAFETY: the caller's own call, passed on.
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

/// A stream that reads `contents`, and owns a copy of it.
fn stream(contents: &str) -> *mut FILE {
    // SAFETY: the stream allocates its own buffer, and is used only if that succeeded.
    unsafe {
        let file = libc::fmemopen(null_mut(), contents.len() + 1, c"w+".as_ptr());
        if !file.is_null() {
            libc::fwrite(contents.as_ptr().cast(), 1, contents.len(), file);
            libc::rewind(file);
        }
        file
    }
}

#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn fopen(path: *const c_char, mode: *const c_char) -> *mut FILE {
    // SAFETY: `fopen` takes a C string.
    if let Some(file) = unsafe { text(path) }.strip_prefix(topology::ROOT) {
        let contents = topology::file(Driver::get().config, file).ok_or(libc::ENOENT);
        return or_errno(contents.map(|contents| stream(&contents)), null_mut());
    }
    // SAFETY: the caller's own call, passed on.
    unsafe {
        next!(
            c"fopen" as unsafe extern "C" fn(*const c_char, *const c_char) -> *mut FILE,
            path,
            mode
        )
    }
}

/// `rocminfo` refuses to start unless `lsmod` lists the driver.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn popen(command: *const c_char, mode: *const c_char) -> *mut FILE {
    // SAFETY: `popen` takes a C string.
    let line = unsafe { text(command) };
    let asks_for_driver = line.contains("lsmod") && line.contains("amdgpu");
    let command = if asks_for_driver {
        c"echo amdgpu".as_ptr()
    } else {
        command
    };
    // SAFETY: the caller's own call, passed on with a C string for a command.
    unsafe {
        next!(
            c"popen" as unsafe extern "C" fn(*const c_char, *const c_char) -> *mut FILE,
            command,
            mode
        )
    }
}

/// A thread's listing of the topology's nodes. A real stream of `/` stands in for it.
struct Listing {
    stream: Cell<*mut DIR>,
    next_node: Cell<u32>,
    entry: UnsafeCell<dirent>,
}

thread_local! {
    // SAFETY: zero is valid for a pointer, an integer and a `dirent`.
    static LISTING: Listing = const { unsafe { std::mem::zeroed() } };
}

#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn opendir(path: *const c_char) -> *mut DIR {
    // SAFETY: `opendir` takes a C string.
    let within = unsafe { text(path) }.strip_prefix(topology::ROOT);
    let lists_nodes = within.is_some_and(|rest| rest.trim_matches('/') == "nodes");
    let path = if lists_nodes { c"/".as_ptr() } else { path };
    // SAFETY: the caller's own call, passed on with a C string for a path.
    let stream = unsafe {
        next!(
            c"opendir" as unsafe extern "C" fn(*const c_char) -> *mut DIR,
            path
        )
    };
    if lists_nodes {
        LISTING.with(|listing| {
            listing.stream.set(stream);
            listing.next_node.set(0);
        });
    }
    stream
}

#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn readdir(stream: *mut DIR) -> *mut dirent {
    LISTING.with(|listing| {
        if listing.stream.get() != stream {
            // SAFETY: the caller's own call, passed on.
            return unsafe {
                next!(
                    c"readdir" as unsafe extern "C" fn(*mut DIR) -> *mut dirent,
                    stream
                )
            };
        }
        let node = listing.next_node.get();
        if node > Driver::get().config.gpus {
            return null_mut();
        }
        listing.next_node.set(node + 1);
        // SAFETY: the entry is this thread's, and the previous one dies with this call.
        let entry = unsafe { &mut *listing.entry.get() };
        entry.d_type = libc::DT_DIR;
        for (to, from) in entry.d_name.iter_mut().zip(format!("{node}\0").bytes()) {
            *to = from as c_char;
        }
        entry
    })
}

#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn closedir(stream: *mut DIR) -> c_int {
    LISTING.with(|listing| {
        if listing.stream.get() == stream {
            listing.stream.set(null_mut());
        }
    });
    // SAFETY: the caller's own call, passed on.
    unsafe {
        next!(
            c"closedir" as unsafe extern "C" fn(*mut DIR) -> c_int,
            stream
        )
    }
}
