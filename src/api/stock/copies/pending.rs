//! Copies in flight, by completion signal. The signal is the application's, and is only ever read:
//! by a polling thread, and first thing when the application reuses, changes or destroys it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, Once};
use std::time::Duration;

use aqltap_trace::model::MemoryCopy;
use hsa_sys::{hsa_amd_profiling_async_copy_time_t, hsa_signal_t};

use crate::handle_map::HandleMap;
use crate::runtime::life::contain;
use crate::runtime::log::warning_once;
use crate::runtime::session::Session;
use crate::runtime::signal::SignalMemory;
use crate::runtime::tables::{SUCCESS, next};
use crate::runtime::worker::Worker;
use crate::sync::{AtomicRef, Unpoison};
use crate::trace;

/// The most copies that wait on one signal. Beyond it, the oldest are recorded with no times.
const MAX_SHARING: usize = 4096;
/// Delay costs no accuracy, as the GPU wrote the stamps.
const NAP: Duration = Duration::from_millis(5);
const IDLE: Duration = Duration::from_secs(3600);
/// How far the GPU's clock, converted, may be from the host's.
const SKEW_NS: u64 = 1_000_000;

/// The copies that will complete one signal.
struct Waiting {
    /// The signal's value once they all have.
    done_at: i64,
    copies: Vec<MemoryCopy>,
}

#[derive(Default)]
struct Pending {
    by_signal: BTreeMap<u64, Waiting>,
    /// The polling thread sleeps until it is woken.
    parked: bool,
}

/// Its lock also keeps a signal from being destroyed while it is read.
static PENDING: Mutex<Pending> = Mutex::new(Pending {
    by_signal: BTreeMap::new(),
    parked: false,
});
/// Whether a signal is in `PENDING`, for the many stores to other signals. Relaxed: the application
/// orders its own uses of a signal, and a stale `true` only costs the lock.
static WATCHED: HandleMap<AtomicBool, 1024> = HandleMap::new();
static POLLER: AtomicRef<Worker> = AtomicRef::none();

thread_local! {
    /// Whether this thread holds `PENDING`, or is about to.
    static HOLDING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` under the lock. It does nothing in a signal handler, or an `exit` from one, that
/// interrupted such work on this thread.
fn with_pending<R>(work: impl FnOnce(&mut Pending) -> R) -> Option<R> {
    if HOLDING.replace(true) {
        return None;
    }
    let result = work(&mut PENDING.lock().unpoison());
    HOLDING.set(false);
    Some(result)
}

#[inline]
fn if_watched<R>(signal: u64, work: impl FnOnce(&mut Pending) -> R) -> Option<R> {
    // A forked child has no session, and may have inherited the lock held.
    let watched = WATCHED.get(signal)?.load(Relaxed) && Session::current().is_some();
    watched.then(|| with_pending(work))?
}

/// Records copies. A signal holds one pair of stamps, so those that shared it are all suspect.
fn record(copies: Vec<MemoryCopy>, times: Option<hsa_amd_profiling_async_copy_time_t>) {
    let (shared, now) = (copies.len() > 1, crate::now_ns());
    for mut copy in copies {
        let times = times.map(|times| (times.start, times.end));
        let is_sound = |&(start, end): &(u64, u64)| {
            copy.submit_ns <= start.saturating_add(SKEW_NS) && start <= end && end <= now + SKEW_NS
        };
        let times = times.filter(is_sound);
        copy.suspect |= shared || times.is_none();
        (copy.start_ns, copy.end_ns) = times.unwrap_or((copy.submit_ns, copy.submit_ns));
        trace::recorder().inspect(|recorder| recorder.copy_finished(&copy));
    }
}

impl Waiting {
    /// Records the copies and returns true, if they are done or if we must `give_up` on them.
    fn settle(&mut self, signal: u64, give_up: bool) -> bool {
        // SAFETY: the application has not destroyed the signal, as that removes it from `PENDING`.
        let done = unsafe { SignalMemory::of(signal) }.value() <= self.done_at;
        if done || give_up {
            let (handle, mut times) = (hsa_signal_t { handle: signal }, Default::default());
            // SAFETY: as above, and `times` takes the result.
            let timed = done
                && unsafe {
                    next!(amd.hsa_amd_profiling_get_async_copy_time_fn(handle, &mut times))
                } == SUCCESS;
            record(std::mem::take(&mut self.copies), timed.then_some(times));
            WATCHED.entry(signal).store(false, Relaxed);
        }
        done || give_up
    }
}

impl Pending {
    /// Returns what still waits on `signal`.
    fn settle(&mut self, signal: u64, give_up: bool) -> Option<&mut Waiting> {
        if self.by_signal.get_mut(&signal)?.settle(signal, give_up) {
            self.by_signal.remove(&signal);
        }
        self.by_signal.get_mut(&signal)
    }

    fn poll(&mut self) {
        self.by_signal
            .retain(|&signal, waiting| !waiting.settle(signal, false));
    }
}

/// The signal is about to be set or destroyed, and can then tell us nothing more.
#[inline]
pub(super) fn before_overwrite(signal: u64) {
    if_watched(signal, |pending| _ = pending.settle(signal, true));
}

/// The signal is about to be given to a copy. Returns whether others still wait on it.
pub(super) fn before_reuse(signal: u64) -> bool {
    if_watched(signal, |pending| pending.settle(signal, false).is_some()) == Some(true)
}

/// `add` adds `amount` to the signal. It runs under the lock, so that no poll sees half the change.
#[inline]
pub(super) fn around_add(signal: u64, amount: i64, add: impl Fn()) {
    let counted = if_watched(signal, |pending| {
        if let Some(waiting) = pending.settle(signal, false) {
            waiting.done_at = waiting.done_at.wrapping_add(amount);
        }
        add();
    });
    counted.unwrap_or_else(add);
}

/// Watches for the end of `copy`, which is about to be submitted. Its signal has `value` now.
pub(super) fn add(copy: MemoryCopy, value: i64) {
    with_pending(|pending| watch(pending, copy, value));
}

fn watch(pending: &mut Pending, copy: MemoryCopy, value: i64) {
    let waiting = pending.by_signal.entry(copy.signal).or_insert(Waiting {
        done_at: value,
        copies: Vec::new(),
    });
    waiting.done_at = waiting.done_at.wrapping_sub(1);
    if waiting.copies.len() == MAX_SHARING {
        record(waiting.copies.drain(..MAX_SHARING / 2).collect(), None);
    }
    waiting.copies.push(copy);
    WATCHED.entry(copy.signal).store(true, Relaxed);
    if let Some(poller) = POLLER.get().filter(|_| std::mem::take(&mut pending.parked)) {
        poller.wake();
    }
}

/// Enters `copy` in the trace as in flight, or withdraws it if the runtime has not `accepted` it.
pub(super) fn conclude(copy: &MemoryCopy, accepted: bool) {
    with_pending(|pending| enter_or_withdraw(pending, copy, accepted));
}

fn enter_or_withdraw(pending: &mut Pending, copy: &MemoryCopy, accepted: bool) {
    // If it is gone, it has finished and been recorded already.
    let Some(waiting) = pending.by_signal.get_mut(&copy.signal) else {
        return;
    };
    let Some(place) = waiting.copies.iter().rposition(|other| other.id == copy.id) else {
        return;
    };
    if accepted {
        // A count that would pass 0 was reset in the signal's memory, unseen, and would never end.
        if waiting.done_at == -1 && place > 0 {
            record(waiting.copies.drain(..place).collect(), None);
            waiting.done_at = 0;
        }
        trace::recorder().inspect(|recorder| recorder.copy_submitted(copy));
        return;
    }
    waiting.copies.remove(place);
    waiting.done_at = waiting.done_at.wrapping_add(1);
    if waiting.copies.is_empty() {
        pending.by_signal.remove(&copy.signal);
        WATCHED.entry(copy.signal).store(false, Relaxed);
    }
}

fn round() -> Duration {
    let mut pending = PENDING.lock().unpoison();
    // It parks only after a round that found nothing, so a stream of copies wakes nobody.
    pending.parked = pending.by_signal.is_empty();
    pending.poll();
    if pending.parked { IDLE } else { NAP }
}

/// Starts polling, as the runtime starts.
pub(super) fn start() {
    static ONCE: Once = Once::new();
    let poller: &'static Worker = Box::leak(Box::default());
    POLLER.replace(Some(poller));
    if let Err(error) = poller.start(c"aqltap-copies", round) {
        warning_once!("cannot start a thread ({error}), so copies will be recorded late");
    }
    // SAFETY: the handler is in a library that is never unloaded.
    ONCE.call_once(|| _ = unsafe { libc::atexit(at_exit) });
}

extern "C" fn at_exit() {
    contain("the exit handler", catch_up);
}

/// Records what has finished.
pub(crate) fn catch_up() {
    Session::current().inspect(|session| session.while_running(|| _ = with_pending(Pending::poll)));
}

/// Records what has finished, as the runtime shuts down. The rest stays in flight in the trace.
pub(crate) fn stop() {
    // The polling thread could not end while this one holds the lock.
    if let Some(poller) = POLLER.replace(None).filter(|_| !HOLDING.get()) {
        poller.stop();
        let mut pending = PENDING.lock().unpoison();
        pending.poll();
        *pending = Pending::default();
        WATCHED
            .values()
            .for_each(|watched| watched.store(false, Relaxed));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handler_that_interrupts_the_locks_holder_does_not_wait_for_it() {
        assert_eq!(with_pending(|_| with_pending(|_| 1)), Some(None));
        assert_eq!(with_pending(|_| 2), Some(2));
    }
}
