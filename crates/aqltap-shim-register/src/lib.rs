//! `libaqltap_shim_register.so` takes the dispatch tables that rocprofiler-register would give to
//! rocprofiler-sdk. A process can have only one library that receives them, so this one is loaded
//! only when the user asks for it.

#![cfg(payload)]

use std::ffi::{CStr, c_char, c_int};
use std::slice;

use aqltap_shim::handover::{self, LibraryTables, Receiver, library};
use aqltap_shim::is_defined;

#[unsafe(no_mangle)]
extern "C" fn aqltap_register_subscribe(receiver: Receiver) {
    handover::subscribe(receiver);
}

/// # Safety
/// `name` must be null or a C string, and `tables` must be null or point to `count` addresses of
/// tables that are never freed.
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
    // SAFETY: neither pointer is null, so the caller promises that `name` is a C string and that
    // `tables` points to `count` addresses.
    let (name, tables) = unsafe {
        (
            CStr::from_ptr(name),
            slice::from_raw_parts(tables, count as usize),
        )
    };
    let library = match name.to_bytes() {
        // HSA's table is refused, because the HSA runtime loads no tool from `HSA_TOOLS_LIB` once
        // its table has been accepted here.
        b"hsa" => return 1,
        b"hip" => library::HIP_RUNTIME,
        b"hip_compiler" => library::HIP_COMPILER,
        // roctx's tables are ignored if the roctx preload library is in the process, since tools
        // would then see each call twice.
        b"roctx" if !is_defined(c"aqltap_roctx_subscribe") => library::ROCTX,
        _ => return 0,
    };
    handover::publish(LibraryTables {
        library,
        version,
        instance,
        tables: tables.to_vec(),
    });
    0
}
