//! What it takes to stand in for a C function.

use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::driver::Errno;

/// Calls the next definition of a function. Must be used in an `unsafe` block.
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
pub(super) unsafe fn text<'a>(text: *const c_char) -> &'a str {
    // SAFETY: the caller's duty.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.and_then(|text| text.to_str().ok()).unwrap_or("")
}
