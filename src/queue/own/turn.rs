//! Mutual exclusion for a doorbell, which must never wait.

use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicU32, AtomicU64};
use crate::sync::{UnsafeCell, yield_now};

const HELD: u32 = 1;
/// Someone wanted a turn during the holder's.
const ASKED: u32 = 2;

/// How many further turns a holder takes for others before it goes back to its own work.
const FAVOURS: usize = 4;

/// Lets one thread at a time work on a `T`. A thread that finds it taken leaves its request with
/// the holder and returns. So a doorbell cannot deadlock, even when rung from inside a callback,
/// and a descheduled holder blocks no other thread.
#[derive(Default)]
pub(crate) struct Turns<T> {
    state: AtomicU32,
    /// The largest request left with the holder.
    request: AtomicU64,
    value: UnsafeCell<T>,
}

// SAFETY: `value` is reached only by the thread that has set `HELD`.
unsafe impl<T: Send> Sync for Turns<T> {}

impl<T> Turns<T> {
    /// Has `work` done with `request`, or a larger one, by this thread or by the holder.
    ///
    /// Returns whether someone must come back for another turn: because the last call of `work`
    /// said so, or because requests kept coming.
    #[inline(always)]
    pub(crate) fn take(&self, request: u64, mut work: impl FnMut(&mut T, u64) -> bool) -> bool {
        // Acquire: pairs with the release by which the last holder left.
        if self
            .state
            .compare_exchange(0, HELD, Acquire, Relaxed)
            .is_err()
        {
            return self.leave_request(request) && self.do_favours(work);
        }
        // SAFETY: we set `HELD`.
        let again = self.value.with_mut(
            #[inline(always)]
            |value| work(unsafe { &mut *value }, request),
        );
        if self.try_leave() {
            again
        } else {
            self.do_favours(work)
        }
    }

    /// Fails if someone has asked for a turn.
    #[inline(always)]
    fn try_leave(&self) -> bool {
        // Release: pairs with the acquire of the next holder.
        self.state
            .compare_exchange(HELD, 0, Release, Relaxed)
            .is_ok()
    }

    /// The holder takes the turns that were asked for, and leaves.
    #[cold]
    fn do_favours(&self, mut work: impl FnMut(&mut T, u64) -> bool) -> bool {
        for _ in 0..FAVOURS {
            // Acquire: pairs with the `fetch_or` in `leave_request`.
            self.state.swap(HELD, Acquire);
            let request = self.request.load(Relaxed);
            // SAFETY: we set `HELD`.
            let again = self
                .value
                .with_mut(|value| work(unsafe { &mut *value }, request));
            if self.try_leave() {
                return again;
            }
        }
        // Release: as in `try_leave`. `ASKED` stays, so that the next holder reads the request.
        self.state.fetch_and(!HELD, Release);
        true
    }

    /// Returns whether that made us the holder after all.
    #[cold]
    fn leave_request(&self, request: u64) -> bool {
        // Relaxed: the `fetch_or` publishes it.
        self.request.fetch_max(request, Relaxed);
        // AcqRel: gives the holder the request and the packets behind it, or takes over from the
        // last holder's release.
        self.state.fetch_or(HELD | ASKED, AcqRel) & HELD == 0
    }

    /// Waits for the holder, then swaps the value and forgets all requests. Not for the doorbell.
    pub(crate) fn replace(&self, new: T) -> T {
        // Acquire and Release: as in `take`.
        while self.state.fetch_or(HELD, Acquire) & HELD != 0 {
            yield_now();
        }
        // SAFETY: we set `HELD`.
        let old = self.value.with_mut(|value| unsafe { value.replace(new) });
        self.request.store(0, Relaxed);
        self.state.store(0, Release);
        old
    }
}
