//! What the trace's writer needs of the operating system: clocks, threads and locks. The tool
//! library uses the same, so that a traced process has one of each.

pub mod clock;
pub mod threads;

use std::sync::{LockResult, PoisonError};

/// Takes a lock's guard even if a thread panicked while it held the lock. Inside someone else's
/// process, a second panic would do more harm than carrying on.
pub trait Unpoison<T> {
    /// The guard.
    fn unpoison(self) -> T;
}

impl<T> Unpoison<T> for LockResult<T> {
    #[inline]
    fn unpoison(self) -> T {
        self.unwrap_or_else(PoisonError::into_inner)
    }
}
