//! The primitives of the concurrent core. Under `--cfg=loom` they are the model checker's.

mod atomic_ref;

pub(crate) use atomic_ref::AtomicRef;
#[cfg(loom)]
pub(crate) use loom::{cell::UnsafeCell, sync::Mutex, sync::atomic, thread::yield_now};
#[cfg(not(loom))]
pub(crate) use std::{sync::Mutex, sync::atomic, thread::yield_now};

use std::sync::{LockResult, PoisonError};

/// `std`'s cell with loom's interface, through which loom sees each access.
#[cfg(not(loom))]
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

#[cfg(not(loom))]
impl<T> UnsafeCell<T> {
    #[cfg(test)]
    pub(crate) fn new(value: T) -> Self {
        Self(value.into())
    }

    #[inline(always)]
    pub(crate) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        access(self.0.get())
    }
}

/// Takes a lock's guard even after a panic: inside another's process we carry on.
pub(crate) trait Unpoison<T> {
    fn unpoison(self) -> T;
}

impl<T> Unpoison<T> for LockResult<T> {
    #[inline]
    fn unpoison(self) -> T {
        self.unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs `model` under every interleaving with up to three preemptions, and every outcome of each
/// that the orderings allow.
#[cfg(all(test, loom))]
pub(crate) fn model_check(model: impl Fn() + Send + Sync + 'static) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound.get_or_insert(3);
    checker.check(model);
}
