//! State that a forked child starts afresh.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use crate::sync::{AtomicRef, Unpoison};

/// How many forks lie between this process and the one that loaded us. Relaxed: it changes only
/// while the process has one thread.
static FORKS: AtomicU32 = AtomicU32::new(0);

pub(super) fn forked() {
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
        let ours = (0..FORKS.load(Relaxed)).fold(made(&self.0), |parent, _| made(&parent.child));
        ours.value.lock().unpoison()
    }
}
