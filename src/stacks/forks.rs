//! Keeps forks out of the moments in which we hold the dynamic linker's lock.
//!
//! glibc does not free the lock of `dl_iterate_phdr` in a child. A child that was forked while
//! another thread was taking a stack would wait for ever in its first `dlopen`.
//!
//! Each side waits only for a while, because the other may be waiting for a lock of the program's.

use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::thread;
use std::time::Duration;

use crate::os::{keeping_errno, now_ns};

const PATIENCE_NS: u64 = 250_000_000;

// Each side raises its own count and then reads the other's, all with SeqCst. So at least one of
// them sees the other.
static ASKING: AtomicU32 = AtomicU32::new(0);
static FORKING: AtomicU32 = AtomicU32::new(0);
/// When both sides stop waiting for the latest fork. It is stored before `FORKING` is raised, which
/// orders it.
static DEADLINE_NS: AtomicU64 = AtomicU64::new(0);

/// Makes every later `fork` wait for [`between_forks`].
pub(crate) fn hear_of_forks() {
    extern "C" fn before() {
        DEADLINE_NS.store(now_ns() + PATIENCE_NS, Relaxed);
        FORKING.fetch_add(1, SeqCst);
        keeping_errno(|| _ = has_fallen_to_zero(&ASKING));
    }
    extern "C" fn in_parent() {
        _ = FORKING.fetch_update(SeqCst, SeqCst, |forks| forks.checked_sub(1));
    }
    extern "C" fn in_child() {
        // Relaxed: the child has a single thread.
        FORKING.store(0, Relaxed);
        ASKING.store(0, Relaxed);
    }
    // SAFETY: the handlers use only atomics, the clock and sleeps, and the C library forgets them if
    // this library is unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// Waits until `count` is 0. Returns false if the deadline comes first.
#[cold]
fn has_fallen_to_zero(count: &AtomicU32) -> bool {
    while count.load(SeqCst) != 0 {
        if now_ns() > DEADLINE_NS.load(Relaxed) {
            return false;
        }
        crate::os::threads::uncancelled(|| thread::sleep(Duration::from_micros(20)));
    }
    true
}

/// Runs `ask`, which takes the dynamic linker's lock, while no thread is forking.
#[inline]
pub(super) fn between_forks(ask: impl FnOnce()) {
    ASKING.fetch_add(1, SeqCst);
    let mut may_wait = true;
    while may_wait && FORKING.load(SeqCst) != 0 {
        ASKING.fetch_sub(1, SeqCst);
        may_wait = has_fallen_to_zero(&FORKING);
        ASKING.fetch_add(1, SeqCst);
    }
    ask();
    // Release: pairs with the load of a forking thread, which then finds the lock free. The count is
    // already 0 in a child that a signal handler forked meanwhile.
    _ = ASKING.fetch_update(Release, Relaxed, |asking| asking.checked_sub(1));
}
