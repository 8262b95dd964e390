//! Replacements for the libc functions through which programs read the driver's topology in `/sys`
//! and check that the driver is loaded. All other calls are passed on to libc.
//!
//! Each function has the safety contract of the libc function that it replaces.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{c_char, c_int};
use std::ptr::null_mut;

use libc::{DIR, FILE, dirent};

use super::interpose::{next, or_errno, text};
use crate::driver::{Driver, topology};

/// Opens a C stream from which `contents` can be read. The stream owns a copy of the text.
fn stream(contents: &str) -> *mut FILE {
    // SAFETY: given a null buffer, `fmemopen` allocates its own. The stream is used only if that
    // succeeded, and `fwrite` reads only the bytes of `contents`.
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
    // SAFETY: the caller of `fopen` passes its path as a C string, which outlives the call.
    if let Some(file) = topology::within(unsafe { text(path) }) {
        let contents = topology::file(Driver::get().config, file).ok_or(libc::ENOENT);
        return or_errno(contents.map(|contents| stream(&contents)), null_mut());
    }
    // SAFETY: the program's own arguments go unchanged to the libc function that it meant to call,
    // which has this signature.
    unsafe {
        next!(
            c"fopen" as unsafe extern "C" fn(*const c_char, *const c_char) -> *mut FILE,
            path,
            mode
        )
    }
}

/// Replaces `popen`, to answer a search for `amdgpu` in the output of `lsmod`. `rocminfo` refuses
/// to start unless that search finds the driver.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn popen(command: *const c_char, mode: *const c_char) -> *mut FILE {
    // SAFETY: the caller of `popen` passes its command as a C string, which outlives the call.
    let line = unsafe { text(command) };
    let asks_for_driver = line.contains("lsmod") && line.contains("amdgpu");
    let command = if asks_for_driver {
        c"echo amdgpu".as_ptr()
    } else {
        command
    };
    // SAFETY: libc's `popen` has this signature. It gets the program's own mode, and either the
    // program's command or a C string literal.
    unsafe {
        next!(
            c"popen" as unsafe extern "C" fn(*const c_char, *const c_char) -> *mut FILE,
            command,
            mode
        )
    }
}

/// A thread's progress in listing the topology's `nodes` folder, which does not exist on disk. The
/// program holds a real directory stream of `/`, whose entries `readdir` replaces.
struct Listing {
    stream: Cell<*mut DIR>,
    next_node: Cell<u32>,
    entry: UnsafeCell<dirent>,
}

thread_local! {
    // SAFETY: a `Listing` holds a raw pointer, an integer and a `dirent`, and all zero is valid for
    // each.
    static LISTING: Listing = const { unsafe { std::mem::zeroed() } };
}

#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn opendir(path: *const c_char) -> *mut DIR {
    // SAFETY: the caller of `opendir` passes its path as a C string, which outlives the call.
    let within = topology::within(unsafe { text(path) });
    let lists_nodes = within.is_some_and(|rest| rest.trim_matches('/') == "nodes");
    let path = if lists_nodes { c"/".as_ptr() } else { path };
    // SAFETY: libc's `opendir` has this signature. It gets either the program's own path or a C
    // string literal.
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
            // SAFETY: the program's own arguments go unchanged to the libc function that it meant
            // to call, which has this signature.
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
        // SAFETY: the directory entry belongs to this thread alone, and C lets each `readdir` call
        // overwrite the entry that the previous one returned.
        let entry = unsafe { &mut *listing.entry.get() };
        entry.d_type = libc::DT_DIR;
        for (to, from) in entry.d_name.iter_mut().zip(format!("{node}\0").bytes()) {
            *to = from as c_char;
        }
        entry
    })
}

#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn readdir64(stream: *mut DIR) -> *mut dirent {
    // SAFETY: on x86-64, the two functions and their entries are the same.
    unsafe { readdir(stream) }
}

#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn closedir(stream: *mut DIR) -> c_int {
    LISTING.with(|listing| {
        if listing.stream.get() == stream {
            listing.stream.set(null_mut());
        }
    });
    // SAFETY: the program's own arguments go unchanged to the libc function that it meant to call,
    // which has this signature.
    unsafe {
        next!(
            c"closedir" as unsafe extern "C" fn(*mut DIR) -> c_int,
            stream
        )
    }
}
