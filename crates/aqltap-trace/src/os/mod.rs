//! What the trace's writer needs of the operating system: clocks, threads, locks and facts about
//! processes. The tool library and the command use the same ones.

pub mod clock;
pub(crate) mod fate;
pub(crate) mod host;
pub mod threads;

pub use host::{allow_more_descriptors, name as host_name};

use std::sync::{LockResult, PoisonError};

/// Takes a lock's guard even if a thread panicked while it held the lock. Inside someone else's
/// process, a second panic would do more harm than carrying on.
pub trait Unpoison<T> {
    /// Returns the guard, whether or not the lock is poisoned.
    fn unpoison(self) -> T;
}

impl<T> Unpoison<T> for LockResult<T> {
    #[inline]
    fn unpoison(self) -> T {
        self.unwrap_or_else(PoisonError::into_inner)
    }
}
