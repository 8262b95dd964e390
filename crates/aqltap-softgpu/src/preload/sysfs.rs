//! The libc functions through which programs read the driver's topology and see that it is loaded.
//! All else is passed on.
//!
//! Each function's safety contract is that of its namesake.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{c_char, c_int};
use std::ptr::null_mut;

use libc::{DIR, FILE, dirent};

use super::interpose::{next, or_errno, text};
use crate::driver::{Driver, topology};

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
