//! The stock tool's allocator. It gets memory from the process's `malloc`, even if the program has
//! replaced that with one of its own.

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

/// Runs `allocate` so that no API call that it makes is traced, and no leak checker reports its
/// block.
fn obtain(allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    let mut block = ptr::null_mut();
    untraced(|| block = sanitizer::ignoring_leaks(allocate));
    block
}

// SAFETY: each method passes its arguments to the same method of `System` and returns the result,
// so this allocator keeps the trait's contract because `System` does.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: `GlobalAlloc::alloc` requires of our caller that the layout's size is not zero.
        obtain(|| unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: `GlobalAlloc::alloc_zeroed` requires of our caller that the layout's size is not
        // zero.
        obtain(|| unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: our caller promises a valid new size, and a block that this allocator gave out
        // with this layout. All such blocks come from `System`.
        obtain(|| unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: our caller promises a block that this allocator gave out with this layout, and
        // all such blocks come from `System`.
        untraced(|| unsafe { System.dealloc(block, layout) })
    }
}
