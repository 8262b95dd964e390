//! Keeping a signal handler from waiting for a lock that the thread which it interrupted holds.
//!
//! A handler may call `exit`, whose exit handlers then use the runtime and so reach our hooks.

use std::cell::Cell;

thread_local! {
    /// Whether this thread is in [`holding_locks`]. It has a constant start and no destructor, so
    /// that hooks can still use it while the thread or the process is exiting.
    static HOLDING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, which takes locks that the hooks on waits need too.
#[inline]
pub(crate) fn holding_locks<R>(work: impl FnOnce() -> R) -> R {
    struct Before(bool);
    impl Drop for Before {
        fn drop(&mut self) {
            HOLDING.set(self.0);
        }
    }
    let _before = Before(HOLDING.replace(true));
    work()
}

/// Runs `work` as [`holding_locks`] does, unless this thread is in that function already. It then
/// does nothing and returns `None`, since it could wait for ever.
#[inline]
pub(crate) fn unless_holding_locks<R>(work: impl FnOnce() -> R) -> Option<R> {
    (!HOLDING.get()).then(|| holding_locks(work))
}
