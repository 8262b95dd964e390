//! Mutual exclusion for a doorbell, which must never wait.
//!
//! Any thread may ring a queue's doorbell, but only one at a time may move its packets. An ordinary
//! lock would not do. An interceptor may ring the same doorbell from inside its callback, which would
//! deadlock; and a holder that the scheduler has put to sleep would stall every other producer.
//!
//! So a thread that finds the lock held does not wait. It leaves its request, a packet index, with
//! the holder and returns. The holder cannot unlock without noticing that, and then does the other
//! thread's work too. Requests combine into the largest, since moving the packets up to one index
//! moves all that come before it.

use crate::os::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::os::sync::atomic::{AtomicU32, AtomicU64};
use crate::os::sync::{UnsafeCell, yield_now};

/// The bit of the state that says that a thread holds the lock.
const HELD: u32 = 1;
/// The bit of the state that says that another thread has left a request.
const ASKED: u32 = 2;

/// How many times in a row a holder does work for other threads. If requests still keep coming, it
/// leaves them to the poller, so that its own call to the doorbell returns.
const MOST_ROUNDS_FOR_OTHERS: usize = 4;

/// Lets one thread at a time work on a `T`, and lets no thread wait for that.
#[derive(Default)]
pub(super) struct CombiningLock<T> {
    state: AtomicU32,
    /// The largest request that has been left with a holder.
    request: AtomicU64,
    value: UnsafeCell<T>,
}

// SAFETY: only the thread that has set `HELD` reaches `value`.
unsafe impl<T: Send> Sync for CombiningLock<T> {}

impl<T> CombiningLock<T> {
    /// Calls `work` with `None` if the lock is free. Otherwise it makes a `request`, and has `work`
    /// called with that or a larger one, by this thread or by the lock's holder.
    ///
    /// Returns whether someone must call this again later: because the last call of `work` returned
    /// `true`, or because a request is still unserved.
    #[inline(always)]
    pub(super) fn run(
        &self,
        request: impl FnOnce() -> u64,
        mut work: impl FnMut(&mut T, Option<u64>) -> bool,
    ) -> bool {
        // Acquire: pairs with the release by which the last holder unlocked.
        if (self.state.compare_exchange(0, HELD, Acquire, Relaxed)).is_err() {
            return self.leave_request(request()) && self.serve_others(work);
        }
        // SAFETY: this thread has set `HELD`, so no other reaches the value.
        let again = self.value.with_mut(
            #[inline(always)]
            |value| work(unsafe { &mut *value }, None),
        );
        if self.try_unlock() {
            again
        } else {
            self.serve_others(work)
        }
    }

    /// Unlocks, unless another thread has left a request.
    #[inline(always)]
    fn try_unlock(&self) -> bool {
        // Release: pairs with the acquire by which the next holder locks.
        (self.state.compare_exchange(HELD, 0, Release, Relaxed)).is_ok()
    }

    /// Does the work that other threads have asked the holder for, and unlocks.
    #[cold]
    fn serve_others(&self, mut work: impl FnMut(&mut T, Option<u64>) -> bool) -> bool {
        for _ in 0..MOST_ROUNDS_FOR_OTHERS {
            // Acquire: pairs with the `fetch_or` in `leave_request`, so that we see the request and
            // the packets that it announces. Clearing `ASKED` first means that no later one is missed.
            self.state.swap(HELD, Acquire);
            let request = Some(self.request.load(Relaxed));
            // SAFETY: this thread has set `HELD`, so no other reaches the value.
            let again = (self.value).with_mut(|value| work(unsafe { &mut *value }, request));
            if self.try_unlock() {
                return again;
            }
        }
        // Release: pairs with the acquire by which the next holder locks. `ASKED` stays set, so that
        // holder reads the request that we leave unserved.
        self.state.fetch_and(!HELD, Release);
        true
    }

    /// Leaves `request` with the holder. Returns `true` if the holder had gone by then, in which case
    /// this thread now holds the lock and must serve the request itself.
    #[cold]
    fn leave_request(&self, request: u64) -> bool {
        // Relaxed: the `fetch_or` below publishes the request.
        self.request.fetch_max(request, Relaxed);
        // AcqRel: releases the request and its packets to the holder's swap in `serve_others`. If
        // there is no holder, it acquires the last one's unlocking instead.
        self.state.fetch_or(HELD | ASKED, AcqRel) & HELD == 0
    }

    /// Waits for the lock, swaps the value, and forgets the work that other threads have asked for.
    /// This waits, so code that handles a ring of the doorbell must not call it.
    pub(super) fn replace(&self, new: T) -> T {
        // Acquire: pairs with the release by which the last holder unlocked.
        while self.state.fetch_or(HELD, Acquire) & HELD != 0 {
            yield_now();
        }
        // SAFETY: this thread has set `HELD`, so no other reaches the value.
        let old = self.value.with_mut(|value| unsafe { value.replace(new) });
        self.request.store(0, Relaxed);
        // Release: pairs with the acquire by which the next holder locks.
        self.state.store(0, Release);
        old
    }
}
