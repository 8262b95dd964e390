//! Getting HSA's table before rocprofiler-sdk does.
//!
//! A runtime that is built with rocprofiler-register offers its table to that library before it
//! loads any tool, and the library hands the table to rocprofiler-sdk. Whoever patches the table
//! first is nearest the real queue, and only there do we see a kernel's own stamps. So a preloaded
//! tool defines the function through which the table is offered, patches the table, and then passes
//! the offer on.
//!
//! The offer is the first step of loading tools, so the runtime allows all that it allows in
//! `OnLoad`.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::{ptr, slice};

use super::session::Session;
use super::{life, neighbours, preload};
use crate::intercept::Stack;
use crate::os::linker;
use crate::trace::contain;

/// rocprofiler-register's answer when a profiler has taken the tables.
const TAKEN: c_int = 0;
/// Its answer when there is no profiler.
const NO_PROFILER: c_int = 1;

/// The name and the type of the function through which a library offers its tables.
const OFFER: &CStr = c"rocprofiler_register_library_api_table";
type Offer = unsafe extern "C-unwind" fn(
    name: *const c_char,
    import: *const c_void,
    version: u32,
    tables: *mut *mut c_void,
    count: u64,
    id: *mut c_void,
) -> c_int;

type OnLoad = unsafe extern "C" fn(*mut c_void, u64, u64, *const *const c_char) -> bool;

/// The handle of a tool that we opened only to find that it is not built on aqltap, or null. It
/// stays open until the runtime has opened it too, so that its constructors run once. Accesses are
/// relaxed and pair with nothing, because the runtime starts on one thread at a time.
static INSPECTED: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// The body of `rocprofiler_register_library_api_table`. The tables of HIP, roctx and other
/// libraries are only passed on.
///
/// # Safety
/// A library is offering its tables, with the arguments that rocprofiler-register asks for.
pub unsafe fn on_tables_offered(
    name: *const c_char,
    import: *const c_void,
    version: u32,
    tables: *mut *mut c_void,
    count: u64,
    id: *mut c_void,
    make_stack: fn() -> Stack,
) -> c_int {
    // SAFETY: the caller promises that `name` is a C string and that `tables` points to `count`
    // addresses, unless they are null.
    let (is_hsa, first_table) = unsafe {
        let tables = (!tables.is_null()).then(|| slice::from_raw_parts(tables, count as usize));
        (
            !name.is_null() && CStr::from_ptr(name) == c"hsa",
            tables.and_then(<[_]>::first).copied(),
        )
    };
    // If there is a session, another tool that is built on aqltap has started us already.
    if let Some(table) = first_table.filter(|_| is_hsa && Session::current().is_none()) {
        // SAFETY: the runtime is offering this table as it begins to load its tools.
        contain("loading the tool", || unsafe {
            start_innermost_tools(table, make_stack);
        });
    }
    let in_caller = [import, first_table.unwrap_or_default().cast_const()];
    // SAFETY: this passes the caller's own arguments to the function that it meant to call.
    let answer = next_offer(in_caller).map_or(NO_PROFILER, |next| unsafe {
        next(name, import, version, tables, count, id)
    });
    // Once a profiler has taken its table, the runtime loads no tool unless a variable says so, and
    // it then unloads none either. We need `OnUnload`, so without that variable the runtime is told
    // that there is no profiler. That changes nothing else, and the profiler keeps the table.
    if is_hsa && answer == TAKEN && !preload::runtime_loads_tools_beside_a_profiler() {
        return NO_PROFILER;
    }
    answer
}

/// Starts the tools at the front of `HSA_TOOLS_LIB` that are built on aqltap, in that list's order.
///
/// The runtime unloads tools in the reverse of that order, and a tool must outlast those above it.
/// So a tool that is listed after one of another kind is left to wait for its `OnLoad`.
///
/// # Safety
/// The runtime is offering `table`.
unsafe fn start_innermost_tools(table: *mut c_void, make_stack: fn() -> Stack) {
    let listed = preload::listed_tools();
    // SAFETY: the caller promises the runtime's table, at a moment when tools may patch it. Tools
    // that are built on aqltap ignore the other arguments of `OnLoad`, and the runtime's own call
    // of it later.
    unsafe {
        for tool in &listed {
            if preload::is_this_library(tool) {
                life::start_before_on_load(table, make_stack);
            } else if let Some(on_load) = open_if_built_on_aqltap(tool) {
                on_load(table, 0, 0, ptr::null());
            } else {
                break;
            }
        }
        // If the program has overwritten the list, the runtime still finds us among the loaded
        // libraries.
        if !listed.iter().any(|tool| preload::is_this_library(tool)) {
            life::start_before_on_load(table, make_stack);
        }
    }
}

/// Opens a listed tool a moment before the runtime would, and returns its `OnLoad` if it is built
/// on aqltap.
fn open_if_built_on_aqltap(tool: &Path) -> Option<OnLoad> {
    let path = CString::new(tool.as_os_str().as_bytes()).ok()?;
    // SAFETY: the runtime is about to open the same library in the same way. `dlerror` only clears
    // a failure, which the runtime will report.
    let library = unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
        libc::dlerror();
        library
    };
    if library.is_null() {
        return None;
    }
    // SAFETY: the handle is open, and every tool's `OnLoad` has this type.
    let on_load = unsafe { linker::function::<OnLoad>(library, c"OnLoad") };
    let on_load = on_load.filter(|&on_load| neighbours::is_built_on_aqltap(on_load as _));
    if on_load.is_none() {
        INSPECTED.store(library, Relaxed);
    }
    on_load
}

/// Gives up our hold on the tool that we inspected, so that the runtime can unload it as usual.
pub(super) fn release_inspected_tool() {
    let library = INSPECTED.swap(ptr::null_mut(), Relaxed);
    if !library.is_null() {
        // SAFETY: the handle is ours and has not been closed, and we call nothing in that library.
        unsafe { libc::dlclose(library) };
    }
}

/// Finds the function that the offer would have reached without us. `in_caller` holds addresses
/// that may lie in the library that makes the offer.
///
/// That function is later in the global scope, unless the caller was opened with `RTLD_LOCAL`, as
/// Python does. It is then among the caller's own dependencies.
fn next_offer(in_caller: [*const c_void; 2]) -> Option<Offer> {
    // SAFETY: every definition of this function has the type `Offer`.
    let global = unsafe { linker::function::<Offer>(libc::RTLD_NEXT, OFFER) };
    global.or_else(|| {
        // SAFETY: as above.
        let find = |address| unsafe { neighbours::function_seen_from::<Offer>(address, OFFER) };
        // The caller may depend on a tool that has passed the offer to us, or on this library.
        (in_caller.into_iter().filter_map(find))
            .find(|&next| !neighbours::is_built_on_aqltap(next as _))
    })
}
