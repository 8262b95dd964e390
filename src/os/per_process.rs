//! State that a forked child starts afresh.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use crate::os::{AtomicRef, Unpoison};

/// How many forks lie between this process and the one that loaded us. Relaxed: it changes only
/// while the process has one thread.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// How many forks lie between this process and the one that loaded the library. State that
/// remembers this number can tell later whether it has been inherited by a child.
#[inline]
pub(crate) fn forks() -> u32 {
    FORKS.load(Relaxed)
}

/// Counts a fork. The child calls this before anything else of ours runs in it.
pub(crate) fn forked() {
    FORKS.fetch_add(1, Relaxed);
}

/// A lock of which each process has its own, since a thread that a child lacks may hold its parent's.
pub(crate) struct PerProcess<T: 'static>(AtomicRef<Generation<T>>);

struct Generation<T: 'static> {
    value: Mutex<T>,
    child: AtomicRef<Self>,
}

impl<T: Default + Send> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self(AtomicRef::none())
    }

    pub(crate) fn lock(&self) -> MutexGuard<'static, T> {
        let made = |link: &AtomicRef<Generation<T>>| {
            link.get().unwrap_or_else(|| {
                link.get_or_set(Box::leak(Box::new(Generation {
                    value: Mutex::default(),
                    child: AtomicRef::none(),
                })))
            })
        };
        let ours = (0..forks()).fold(made(&self.0), |parent, _| made(&parent.child));
        ours.value.lock().unpoison()
    }
}
