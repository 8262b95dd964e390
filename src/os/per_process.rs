//! State that a forked child starts afresh.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use crate::os::{AtomicRef, Unpoison};

/// How many forks lie between this process and the one that loaded the library. Relaxed accesses
/// are enough, because the count changes only in a new child, which has a single thread.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// How many forks lie between this process and the one that loaded the library. State that
/// remembers this number can tell later whether it has been inherited by a child.
#[inline]
pub(crate) fn forks() -> u32 {
    FORKS.load(Relaxed)
}

/// Counts a fork. The fork handler calls this in the child, before the child uses any per-process
/// state.
pub(crate) fn forked() {
    FORKS.fetch_add(1, Relaxed);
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

    /// Locks the calling process's own value. That lies one step down the list for each fork, and
    /// is made on first use.
    pub(crate) fn lock(&self) -> MutexGuard<'static, T> {
        let get_or_make = |link: &AtomicRef<Generation<T>>| {
            link.get().unwrap_or_else(|| {
                link.get_or_set(Box::leak(Box::new(Generation {
                    value: Mutex::default(),
                    child: AtomicRef::none(),
                })))
            })
        };
        let ours = (0..forks()).fold(get_or_make(&self.0), |parent, _| get_or_make(&parent.child));
        ours.value.lock().unpoison()
    }
}
