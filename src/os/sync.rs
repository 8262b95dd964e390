//! The primitives of the concurrent core. Under `--cfg=loom` they are the model checker's.

#[cfg(loom)]
pub(crate) use loom::{cell::UnsafeCell, sync::Mutex, sync::atomic, thread::yield_now};
#[cfg(not(loom))]
pub(crate) use std::{sync::Mutex, sync::atomic, thread::yield_now};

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

/// Runs `model` under every interleaving with up to three preemptions, and every outcome of each
/// that the orderings allow.
#[cfg(all(test, loom))]
pub(crate) fn model_check(model: impl Fn() + Send + Sync + 'static) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound.get_or_insert(3);
    checker.check(model);
}
