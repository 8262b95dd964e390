//! Telling which other tools are in the process, and whether one lies between us and the GPU.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_void};

use crate::hsa::tables::{Tables, tool_at};
use crate::os::linker;
use crate::trace::warning_once;

/// Finds a function in the library that contains `address`, or in one that it depends on.
///
/// # Safety
/// `F` is the type of a pointer to that function.
pub(super) unsafe fn function_seen_from<F: Copy>(address: *const c_void, name: &CStr) -> Option<F> {
    let library = linker::reopen(linker::object_at(address)?, 0);
    // SAFETY: the handle is open until it is closed here, and whoever loaded the library still
    // holds it then. The caller vouches for `F`. `dlerror` only clears our failure to open it.
    unsafe {
        if library.is_null() {
            libc::dlerror();
            return None;
        }
        let function = linker::function(library, name);
        libc::dlclose(library);
        function
    }
}

/// Whether the library that contains `address` was made with `export_tool!`.
pub(super) fn is_built_on_aqltap(address: *const c_void) -> bool {
    // SAFETY: the function is never called, so its real type does not matter.
    let mark = unsafe { function_seen_from::<unsafe extern "C" fn()>(address, c"aqltap_attach") };
    mark.is_some_and(|mark| linker::object_at(mark as _) == linker::object_at(address))
}

/// Warns if another tool will handle our packets after us. `below` holds the functions that were in
/// the runtime's tables before ours.
///
/// Such a tool may move our signal from a kernel to a barrier behind it, and the stamps do not show
/// whether it has. A tool that is built on aqltap leaves a kernel's stamps in our signal.
pub(super) fn warn_of_tools_below(below: &Tables) {
    let core = &below.core;
    let ways_to_packets = [
        core.hsa_queue_create_fn.map(|f| f as *const c_void),
        core.hsa_signal_store_screlease_fn.map(|f| f as _),
        (below.amd.hsa_amd_queue_intercept_create_fn).map(|f| f as _),
    ];
    let foreign = (ways_to_packets.into_iter().flatten())
        .filter_map(|function| tool_at(function).filter(|_| !is_built_on_aqltap(function)));
    let tools = Vec::from_iter(BTreeSet::from_iter(foreign)).join(" and ");
    if !tools.is_empty() {
        warning_once!(
            "another tool lies between aqltap and the GPU: {tools}. If it moves completion signals, \
             as profilers do, the times may be a barrier's and not the kernel's. Use `aqltap run`, \
             or preload aqltap and put it first in HSA_TOOLS_LIB"
        );
    }
}
