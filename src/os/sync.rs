//! The atomics, locks and cell that the lock-free code is built from. They are the standard
//! library's, except under `--cfg=loom`, where the loom model checker supplies them.

#[cfg(loom)]
pub(crate) use loom::{
    cell::UnsafeCell, sync::Mutex, sync::RwLock, sync::atomic, thread::yield_now,
};
#[cfg(not(loom))]
pub(crate) use std::{sync::Mutex, sync::RwLock, sync::atomic, thread::yield_now};

/// The standard library's `UnsafeCell`, wrapped to have the interface of loom's. Loom's cell hands
/// its pointer to a closure, so that the model checker sees where each access begins and ends.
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

/// Has loom run `model` under every interleaving of its threads that needs at most three
/// preemptions, and with every result of an atomic load that the memory orderings allow.
#[cfg(all(test, loom))]
pub(crate) fn model_check(model: impl Fn() + Send + Sync + 'static) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound.get_or_insert(3);
    checker.check(model);
}
