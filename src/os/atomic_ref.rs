//! A reference to a value that is never freed, which threads can read and replace without a lock.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

/// An optional reference to something that is never freed, which threads share and replace.
pub(crate) struct AtomicRef<T: 'static>(AtomicPtr<T>);

impl<T: Sync> Default for AtomicRef<T> {
    fn default() -> Self {
        Self::none()
    }
}

impl<T: Sync> AtomicRef<T> {
    pub(crate) const fn none() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Option<&'static T> {
        // SAFETY: the pointer is either null or was made from a `'static` reference.
        // Acquire: pairs with the writes in `set`, `replace` and `get_or_set`, so that this thread
        // sees the referenced value fully initialised.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    /// Stores `value` unless a reference is stored already, and returns the one that is stored
    /// afterwards. Threads that race to call this all get the same reference.
    pub(crate) fn get_or_set(&self, value: &'static T) -> &'static T {
        let new = ptr::from_ref(value).cast_mut();
        // AcqRel: a successful exchange publishes `value` to the load in `get`. A failed one pairs
        // with the write of the reference that it found, so that we can read what that refers to.
        match self
            .0
            .compare_exchange(ptr::null_mut(), new, AcqRel, Acquire)
        {
            Ok(_) => value,
            // SAFETY: the exchange failed, so the pointer that it found is not null, and every such
            // pointer was made from a `'static` reference.
            Err(held) => unsafe { &*held },
        }
    }

    /// The stored reference, or else one to the value that `make` gives, which is never freed.
    pub(crate) fn get_or_make(&self, make: impl FnOnce() -> T) -> &'static T {
        self.get()
            .unwrap_or_else(|| self.get_or_set(Box::leak(Box::new(make()))))
    }

    #[inline]
    pub(crate) fn set(&self, value: Option<&'static T>) {
        let value = value.map_or(ptr::null_mut(), |value| ptr::from_ref(value).cast_mut());
        // Release: publishes the new value to the load in `get`.
        self.0.store(value, Release);
    }

    /// Stores `value`, and returns the reference that was stored before.
    #[inline]
    pub(crate) fn replace(&self, value: Option<&'static T>) -> Option<&'static T> {
        let value = value.map_or(ptr::null_mut(), |value| ptr::from_ref(value).cast_mut());
        // SAFETY: the old pointer is either null or was made from a `'static` reference.
        // AcqRel: publishes the new value to the load in `get`, and pairs with the write of the old
        // reference, so that the caller can read what that refers to.
        unsafe { self.0.swap(value, AcqRel).as_ref() }
    }
}
