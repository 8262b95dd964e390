//! Wrappers: functions that fit a table's entries, and hand each call to one untyped function.

use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use crate::Function;

/// Calls `next` with a record of arguments, and stores its result.
pub type Invoke = unsafe fn(next: usize, arguments: *const u8, result: *mut u8);

/// Gets every wrapped call. It must call `invoke` once, with the pointers that it was given and the
/// function that the wrapper replaced.
pub type Around = unsafe fn(id: u32, arguments: *const u8, result: *mut u8, invoke: Invoke);

/// The [`Around`] function that every wrapper calls. Its accesses are relaxed: it points to code,
/// not to data, and it is stored before any wrapper is published in a table.
static AROUND: AtomicPtr<()> = AtomicPtr::new(std::ptr::null_mut());

/// The address of `function`'s wrapper.
///
/// # Safety
/// From now on every wrapper calls `around`, including those that are in tables already. It must
/// therefore do what [`Around`] demands for each function whose wrapper was ever handed out.
pub unsafe fn wrapper(function: &Function, around: Around) -> usize {
    AROUND.store(around as *mut (), Relaxed);
    crate::rows::wrappers()[function.id() as usize] as usize
}

/// # Safety
/// The arguments are those of the wrapper of function `id`.
#[inline]
pub(crate) unsafe fn around(id: u32, arguments: *const u8, result: *mut u8, invoke: Invoke) {
    // SAFETY: a wrapper's address is known only from `wrapper`, which has stored an `Around`.
    unsafe {
        std::mem::transmute::<*mut (), Around>(AROUND.load(Relaxed))(id, arguments, result, invoke)
    }
}
