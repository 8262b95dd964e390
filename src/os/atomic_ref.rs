//! A shared reference that can be replaced.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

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
        // SAFETY: the pointer is only ever written from a `'static` reference.
        // Acquire: pairs with the swap in `replace`.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    /// What it holds, after storing `value` if that was nothing.
    pub(crate) fn get_or_set(&self, value: &'static T) -> &'static T {
        let new = ptr::from_ref(value).cast_mut();
        // AcqRel: as in `replace`.
        match self
            .0
            .compare_exchange(ptr::null_mut(), new, AcqRel, Acquire)
        {
            Ok(_) => value,
            // SAFETY: as in `get`; the exchange failed, so it is not null.
            Err(held) => unsafe { &*held },
        }
    }

    #[inline]
    pub(crate) fn replace(&self, value: Option<&'static T>) -> Option<&'static T> {
        let value = value.map_or(ptr::null_mut(), |value| ptr::from_ref(value).cast_mut());
        // SAFETY: as in `get`.
        // AcqRel: publishes the referent to `get` and to a later `replace`.
        unsafe { self.0.swap(value, AcqRel).as_ref() }
    }
}
