//! The stock library's allocator: the program's `malloc`, whatever has replaced that.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::sync::OnceLock;
use std::{mem, ptr};

use super::{preload, sanitizer};
use crate::api::wrappers::aside;

type Ignore = unsafe extern "C" fn(*mut u8);

static IGNORE: OnceLock<Ignore> = OnceLock::new();

/// Much of our memory is never freed, since other threads may still be in a hook. A leak checker
/// would fail the program for that, so from now on it is told to ignore all that we allocate.
pub(crate) fn excuse_leaks() {
    if sanitizer::is_present() {
        let address = preload::global(c"__lsan_ignore_object");
        // SAFETY: the function has this type, and null is `None`.
        if let Some(ignore) = unsafe { mem::transmute::<*mut c_void, Option<Ignore>>(address) } {
            _ = IGNORE.set(ignore);
        }
    }
}

/// A `malloc` may call roctx, as a memory profiler's does. Those calls are not traced when it works
/// for us, since we may hold the locks that recording them takes.
pub(crate) struct Allocator;

fn obtain(allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    let mut block = ptr::null_mut();
    aside(|| block = allocate());
    if let Some(ignore) = IGNORE.get().filter(|_| !block.is_null()) {
        // SAFETY: the block has just come from the sanitizer's allocator.
        unsafe { ignore(block) };
    }
    block
}

// SAFETY: each method is `System`'s, with the caller's own arguments.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        obtain(|| unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        obtain(|| unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        obtain(|| unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        aside(|| unsafe { System.dealloc(block, layout) })
    }
}
