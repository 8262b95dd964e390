//! Living beside a sanitizer that has replaced `malloc`, such as ASan.

use std::sync::OnceLock;

use super::preload::global;

/// Whether there is one. It is first asked while the tool is loaded.
pub(crate) fn is_present() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| !global(c"__sanitizer_get_allocated_size").is_null())
}

/// Much of our memory is never freed, since other threads may still be in a hook. A leak checker
/// would fail the program for that, so it is told to ignore all that we allocate.
#[cfg(feature = "built-in")]
// Only the shared library has an allocator.
#[cfg_attr(not(payload), allow(dead_code))]
pub(crate) mod leaks {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::ffi::c_void;
    use std::mem;
    use std::sync::OnceLock;

    type Ignore = unsafe extern "C" fn(*mut u8);

    static IGNORE: OnceLock<Ignore> = OnceLock::new();

    /// From now on, [`Excused`] tells the leak checker, if there is one.
    pub(crate) fn excuse() {
        if super::is_present() {
            let address = super::global(c"__lsan_ignore_object");
            // SAFETY: the function has this type, and null is `None`.
            if let Some(ignore) = unsafe { mem::transmute::<*mut c_void, Option<Ignore>>(address) }
            {
                _ = IGNORE.set(ignore);
            }
        }
    }

    /// The stock library's allocator.
    pub(crate) struct Excused;

    fn excused(block: *mut u8) -> *mut u8 {
        if let Some(ignore) = IGNORE.get().filter(|_| !block.is_null()) {
            // SAFETY: the block has just come from the sanitizer's allocator.
            unsafe { ignore(block) };
        }
        block
    }

    // SAFETY: each method is `System`'s, with the caller's own arguments.
    unsafe impl GlobalAlloc for Excused {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            // SAFETY: as above.
            excused(unsafe { System.alloc(layout) })
        }

        unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
            // SAFETY: as above.
            excused(unsafe { System.alloc_zeroed(layout) })
        }

        unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
            // SAFETY: as above.
            excused(unsafe { System.realloc(block, layout, size) })
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            // SAFETY: as above.
            unsafe { System.dealloc(block, layout) }
        }
    }
}
