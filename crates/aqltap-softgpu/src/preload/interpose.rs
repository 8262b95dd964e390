//! Helpers for replacing a C library function from a preloaded library.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::driver::Errno;

/// Calls the definition of a C function that the program would have reached without this library.
/// It must stand in an `unsafe` block.
macro_rules! next {
    ($name:literal as $signature:ty, $($argument:expr),*) => {{
        let function = $crate::preload::interpose::resolve($name);
        std::mem::transmute::<*mut std::ffi::c_void, $signature>(function)($($argument),*)
    }};
}
pub(super) use next;

/// The functions that `next!` can call, and their addresses.
const NAMES: [&CStr; 8] = [
    c"ioctl",
    c"open",
    c"open64",
    c"fopen",
    c"popen",
    c"opendir",
    c"readdir",
    c"closedir",
];
static ADDRESSES: [AtomicPtr<c_void>; NAMES.len()] = [const { AtomicPtr::new(null_mut()) }; _];

/// Looks them all up as the library loads. A later look-up would wait for any thread that is in the
/// dynamic linker, which the program's own call would not.
#[cfg(payload)]
#[used]
// SAFETY: the section holds pointers to functions, which may ignore their arguments.
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn resolve_all() {
        NAMES.into_iter().for_each(|name| _ = resolve(name));
    }
    resolve_all
};

/// Another library's constructor may call this before ours has run.
pub(super) fn resolve(name: &CStr) -> *mut c_void {
    let index = NAMES.iter().position(|known| *known == name);
    let cache = &ADDRESSES[index.expect("the function is among `NAMES`")];
    // Relaxed: every thread that looks the function up finds the same address, and that address
    // leads to code, not to newly written data.
    let mut function = cache.load(Ordering::Relaxed);
    if function.is_null() {
        // SAFETY: `RTLD_NEXT` is a valid handle for `dlsym`, and the function's name is a C string.
        function = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) };
        cache.store(function, Ordering::Relaxed);
    }
    function
}

/// Returns the result's value, or else sets `errno` and returns `failure`, as a C function does.
pub(super) fn or_errno<T>(result: Result<T, Errno>, failure: T) -> T {
    result.unwrap_or_else(|errno| {
        // SAFETY: `__errno_location` gives a valid pointer to the calling thread's own `errno`.
        unsafe { *libc::__errno_location() = errno };
        failure
    })
}

/// Reads a C string. The result is empty if the pointer is null or the text is not UTF-8.
///
/// # Safety
/// `text` must be null or a C string that outlives the result.
pub(super) unsafe fn text<'a>(text: *const c_char) -> &'a str {
    // SAFETY: the pointer is not null, so the caller promises that it is a C string which outlives
    // the result.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.and_then(|text| text.to_str().ok()).unwrap_or("")
}
