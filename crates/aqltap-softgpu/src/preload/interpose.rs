//! Helpers for replacing a C library function from a preloaded library.

use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::driver::Errno;

/// Calls the definition of a C function that the program would have reached without this library.
/// It must stand in an `unsafe` block.
macro_rules! next {
    ($name:literal as $signature:ty, $($argument:expr),*) => {{
        use std::{ffi::c_void, ptr::null_mut, sync::atomic::AtomicPtr};
        static NEXT: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
        let function = $crate::preload::interpose::resolve(&NEXT, $name);
        std::mem::transmute::<*mut c_void, $signature>(function)($($argument),*)
    }};
}
pub(super) use next;

pub(super) fn resolve(cache: &AtomicPtr<c_void>, name: &CStr) -> *mut c_void {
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
