//! Wrappers for traced functions. Each has the signature of its function, so that it can replace it
//! in a dispatch table, and hands every call to one untyped function.

use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use crate::Function;

/// Calls the function at the address `next` with the arguments in a record, and stores what it
/// returns in `result`.
pub type Invoke = unsafe fn(next: usize, arguments: *const u8, result: *mut u8);

/// The function that every wrapped call goes through. It must call `invoke` exactly once, with the
/// two pointers that it was given and the address of the function that the wrapper replaced.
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
    crate::expand::wrappers()[function.id() as usize] as usize
}

/// # Safety
/// Only the wrapper of the function `id` may call this, with its own record of arguments, place for
/// the result and `invoke`.
#[inline]
pub(crate) unsafe fn around(id: u32, arguments: *const u8, result: *mut u8, invoke: Invoke) {
    // SAFETY: only a wrapper calls this, and its address can have come only from the function
    // `wrapper`, which first stored a valid `Around` in `AROUND`.
    unsafe {
        std::mem::transmute::<*mut (), Around>(AROUND.load(Relaxed))(id, arguments, result, invoke)
    }
}
