//! `libaqltap_shim_register.so`: takes the tables that rocprofiler-register would give to
//! rocprofiler-sdk. A process has only one such receiver, so this one is loaded only on request.

#![cfg(payload)]

use std::ffi::{CStr, c_char, c_int};
use std::slice;

use aqltap_shim::is_defined;
use aqltap_shim::offer::{self, Offer, Receiver, library};

#[unsafe(no_mangle)]
extern "C" fn aqltap_register_subscribe(receiver: Receiver) {
    offer::subscribe(receiver);
}

/// # Safety
/// `name` is a string, and `tables` holds `count` tables that are never freed.
#[unsafe(no_mangle)]
unsafe extern "C" fn rocprofiler_set_api_table(
    name: *const c_char,
    version: u64,
    instance: u64,
    tables: *const usize,
    count: u64,
) -> c_int {
    if name.is_null() || tables.is_null() {
        return 1;
    }
    // SAFETY: the caller's promise.
    let (name, tables) = unsafe {
        (
            CStr::from_ptr(name),
            slice::from_raw_parts(tables, count as usize),
        )
    };
    let library = match name.to_bytes() {
        // Once its table is accepted, the HSA runtime loads no tool.
        b"hsa" => return 1,
        b"hip" => library::HIP_RUNTIME,
        b"hip_compiler" => library::HIP_COMPILER,
        // With the roctx preload library in the process, tools would see each call twice.
        b"roctx" if !is_defined(c"aqltap_roctx_subscribe") => library::ROCTX,
        _ => return 0,
    };
    offer::publish(Offer {
        library,
        version,
        instance,
        tables: tables.to_vec(),
    });
    0
}
