//! State that a forked child starts afresh.

use std::marker::PhantomData;
use std::ptr;
use std::sync::{Mutex, MutexGuard, TryLockError};

use aqltap_shim::forks::WipedWord;
pub(crate) use aqltap_shim::forks::{generation, is_child, is_current};

use crate::os::{AtomicRef, Unpoison};

/// An optional reference to something that is never freed, which a forked child finds empty.
/// Reading it takes one load. It is for a `static`.
pub(crate) struct ProcessRef<T: 'static>(WipedWord, PhantomData<&'static T>);

impl<T: Sync> ProcessRef<T> {
    pub(crate) const fn none() -> Self {
        Self(WipedWord::new(), PhantomData)
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Option<&'static T> {
        // SAFETY: the word is 0, or the address of a `'static` reference that `set` stored.
        unsafe { ptr::with_exposed_provenance::<T>(self.0.get()).as_ref() }
    }

    pub(crate) fn set(&'static self, value: Option<&'static T>) {
        let address = value.map_or(0, |value| ptr::from_ref(value).expose_provenance());
        self.0.set(address);
    }
}

/// A value behind a mutex, which a forked child replaces with a new mutex and a default value.
///
/// A child cannot use its parent's mutex: another thread may have held it at the moment of the
/// fork, and that thread does not exist in the child to unlock it.
pub(crate) struct PerProcess<T: 'static>(AtomicRef<Generation<T>>);

/// The mutex and value of one process, in a list that runs from the process that loaded the library
/// down through its forked descendants.
struct Generation<T: 'static> {
    value: Mutex<T>,
    child: AtomicRef<Self>,
}

impl<T: Default + Send> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self(AtomicRef::none())
    }

    /// Locks the calling process's own value.
    pub(crate) fn lock(&self) -> MutexGuard<'static, T> {
        self.own().lock().unpoison()
    }

    /// As [`Self::lock`], but returns `None` if another thread has the value.
    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'static, T>> {
        match self.own().try_lock() {
            Ok(value) => Some(value),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    /// The calling process's value. It lies one step down the list for each generation, and is made
    /// on first use.
    fn own(&self) -> &'static Mutex<T> {
        let get_or_make = |link: &AtomicRef<Generation<T>>| {
            link.get_or_make(|| Generation {
                value: Mutex::default(),
                child: AtomicRef::none(),
            })
        };
        let ours =
            (1..generation()).fold(get_or_make(&self.0), |parent, _| get_or_make(&parent.child));
        &ours.value
    }
}
