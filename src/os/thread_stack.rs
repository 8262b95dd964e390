//! Where the calling thread's stack lies.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

use super::threads;

/// The most bytes below the top of a thread's stack that we take to be part of that stack.
const LARGEST_STACK: usize = 64 << 20;

/// The part of this thread's stack that holds our callers' frames. The range is empty if we are
/// running on some other stack, such as a fibre's or a signal handler's.
#[inline]
pub(crate) fn live() -> Range<usize> {
    thread_local! {
        static BOUNDS: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
    }
    let (bottom, top) = BOUNDS.get().unwrap_or_else(|| {
        let bounds = threads::uncancelled(stack_bounds);
        BOUNDS.set(Some(bounds));
        bounds
    });
    let here = (&raw const top).addr();
    if here >= bottom { here..top } else { 0..0 }
}

/// The lowest address of the calling thread's stack and the address just above it, or two zeros if
/// the C library cannot tell.
#[cold]
fn stack_bounds() -> (usize, usize) {
    let (mut attributes, mut bottom, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only if `pthread_getattr_np` has initialised
    // them.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut bottom, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    // We cap the size. Under `ulimit -s unlimited`, the bounds that are reported for the main
    // thread take in addresses at which other things may be mapped later.
    let top = bottom.addr() + size;
    (top - size.min(LARGEST_STACK), top)
}
