//! The stock library's allocator: the program's `malloc`, whatever has replaced that.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr;

use crate::api::calls::wrappers::untraced;
use crate::os::sanitizer;

#[cfg_attr(payload, global_allocator)]
static ALLOCATOR: Allocator = Allocator;

/// Calls the program's `malloc` so that the program does not notice.
///
/// That `malloc` may call roctx, as a memory profiler's does. Those calls are not traced while it
/// works for us, because we may be holding the locks that recording them would take.
struct Allocator;

fn obtain(allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    let mut block = ptr::null_mut();
    untraced(|| block = sanitizer::ignoring_leaks(allocate));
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
        untraced(|| unsafe { System.dealloc(block, layout) })
    }
}
