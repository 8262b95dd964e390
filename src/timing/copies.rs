//! Timing asynchronous memory copies, which pass through no queue of ours.
//!
//! A copy keeps the program's completion signal, and we only read that. The reaper polls it. As with
//! a borrowed signal, our hooks also read it first when the program is about to reuse, change or
//! destroy it.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use aqltap_trace::model::MemoryCopy;
use aqltap_trace::write::Recorder;
use hsa_sys::hsa_amd_profiling_async_copy_time_t;

use super::signals::SignalMap;
use crate::aql::Signal;
use crate::hsa::signal::SignalMemory;
use crate::hsa::tables::{check, next};
use crate::os::reentry::unless_holding_locks;
use crate::os::{Nanos, Span, Unpoison};

/// The most copies that wait on one signal. Beyond that, the oldest are recorded with no times.
const MOST_SHARING: usize = 4096;

/// The copies in flight that will complete one signal.
struct SignalCopies {
    /// The value that the signal will have once they have all finished.
    done_at: i64,
    copies: Vec<MemoryCopy>,
}

type InFlight = BTreeMap<Signal, SignalCopies>;

/// The copies that are in flight.
pub(crate) struct Copies {
    pub recorder: &'static Recorder,
    signals: &'static SignalMap,
    /// The hook on a signal's destruction takes this lock too, so a signal that is in the map cannot
    /// be destroyed while the lock's holder reads it.
    in_flight: Mutex<InFlight>,
}

/// Runs `work` under `lock`. In a signal handler that has interrupted such work on the same thread,
/// or in an `exit` called from one, it does nothing and returns `None`, since it would wait for ever.
fn locked<R>(lock: &Mutex<InFlight>, work: impl FnOnce(&mut InFlight) -> R) -> Option<R> {
    unless_holding_locks(|| work(&mut lock.lock().unpoison()))
}

impl Copies {
    pub(super) fn new(recorder: &'static Recorder, signals: &'static SignalMap) -> Self {
        Self {
            recorder,
            signals,
            in_flight: Mutex::default(),
        }
    }

    /// Runs `work` under the lock if copies wait on `signal`. Most signals have none, and cost no lock.
    #[inline]
    fn if_awaited<R>(&self, signal: Signal, work: impl FnOnce(&mut InFlight) -> R) -> Option<R> {
        // Relaxed: the program orders its own uses of a signal, and a stale `true` only costs the lock.
        let has_copies = self.signals.get(signal)?.has_copies.load(Relaxed);
        has_copies.then(|| locked(&self.in_flight, work))?
    }

    fn set_awaited(&self, signal: Signal, awaited: bool) {
        // Relaxed: it is written under the lock, and only tells a hook whether to take that lock.
        self.signals
            .entry(signal)
            .has_copies
            .store(awaited, Relaxed);
    }

    /// Records copies as finished. A signal holds only one pair of times, so copies that shared one
    /// are all suspect.
    fn record(&self, copies: Vec<MemoryCopy>, times: Option<Span<Nanos>>) {
        let (shared, now) = (copies.len() > 1, Nanos::now());
        for mut copy in copies {
            let submitted = Nanos(copy.submit_ns);
            let times = times.filter(|&times| is_stamped(times, submitted, now));
            copy.suspect |= shared || times.is_none_or(|times| times.end < times.start);
            copy.start_ns = times.map_or(submitted, |times| times.start).0;
            copy.end_ns = times.map_or(submitted, |times| times.end).0;
            self.recorder.copy_finished(&copy);
        }
    }

    /// Records the copies that wait on `signal` if they are done, or with no times if we must
    /// `give_up` on them. Returns whether it recorded them.
    fn finish(&self, signal: Signal, waiting: &mut SignalCopies, give_up: bool) -> bool {
        // SAFETY: the program has not destroyed the signal, because that takes it out of the map.
        let done = unsafe { SignalMemory::of(signal) }.value() <= waiting.done_at;
        if done || give_up {
            let times = done.then(|| times_in(signal)).flatten();
            self.record(mem::take(&mut waiting.copies), times);
            self.set_awaited(signal, false);
        }
        done || give_up
    }

    /// Calls [`Self::finish`] for one signal, and returns the copies that still wait on it.
    fn settle<'a>(
        &self,
        all: &'a mut InFlight,
        signal: Signal,
        give_up: bool,
    ) -> Option<&'a mut SignalCopies> {
        if self.finish(signal, all.get_mut(&signal)?, give_up) {
            all.remove(&signal);
        }
        all.get_mut(&signal)
    }

    fn finish_all(&self, all: &mut InFlight) {
        all.retain(|&signal, waiting| !self.finish(signal, waiting, false));
    }

    /// The reaper's poll: records the copies that have finished, and returns whether any is left.
    /// It does not wait for the lock, whose holder may have been interrupted by an exit.
    pub(super) fn poll(&self) -> bool {
        let Ok(mut all) = self.in_flight.try_lock() else {
            return true;
        };
        self.finish_all(&mut all);
        !all.is_empty()
    }

    /// Records every copy that has finished by now. The others stay in flight in the trace.
    pub(super) fn catch_up(&self) {
        locked(&self.in_flight, |all| self.finish_all(all));
    }

    /// Records the copies on `signal` before the program sets or destroys it. After that, the signal
    /// could no longer tell us when they finish.
    #[inline]
    pub(crate) fn before_overwrite(&self, signal: Signal) {
        self.if_awaited(signal, |all| _ = self.settle(all, signal, true));
    }

    /// Records the finished copies on `signal` before another copy is given it, which clears its
    /// times. Returns whether earlier copies still wait on it.
    pub(crate) fn before_reuse(&self, signal: Signal) -> bool {
        self.if_awaited(signal, |all| self.settle(all, signal, false).is_some()) == Some(true)
    }

    /// Calls `add`, which adds `amount` to `signal`, and moves the value that means "done" by as much.
    /// Both happen under the lock, so that no poll sees one without the other.
    #[inline]
    pub(crate) fn around_add(&self, signal: Signal, amount: i64, add: impl Fn()) {
        let added = self.if_awaited(signal, |all| {
            if let Some(waiting) = self.settle(all, signal, false) {
                waiting.done_at = waiting.done_at.wrapping_add(amount);
            }
            add();
        });
        added.unwrap_or_else(add);
    }

    /// Starts to follow `copy`, which is about to be handed to the runtime.
    ///
    /// # Safety
    /// `signal` is the copy's completion signal, and is alive.
    pub(crate) unsafe fn add(&self, signal: Signal, copy: MemoryCopy) {
        // SAFETY: the caller promises that the signal is alive.
        let value = unsafe { SignalMemory::of(signal) }.value();
        locked(&self.in_flight, |all| {
            let waiting = all.entry(signal).or_insert(SignalCopies {
                done_at: value,
                copies: Vec::new(),
            });
            waiting.done_at = waiting.done_at.wrapping_sub(1);
            if waiting.copies.len() == MOST_SHARING {
                self.record(waiting.copies.drain(..MOST_SHARING / 2).collect(), None);
            }
            waiting.copies.push(copy);
            self.set_awaited(signal, true);
        });
    }

    /// Enters `copy` in the trace as in flight, or forgets it if the runtime has not `accepted` it.
    pub(crate) fn conclude(&self, signal: Signal, copy: &MemoryCopy, accepted: bool) {
        locked(&self.in_flight, |all| {
            // A copy that is no longer in the map has finished and been recorded already.
            let waiting = all.get_mut(&signal)?;
            let place = waiting
                .copies
                .iter()
                .rposition(|other| other.id == copy.id)?;
            if accepted {
                // Each copy lowers the signal by one. If those in flight would take it below 0, the
                // program has reset it by writing to its memory, which no hook sees. The earlier
                // copies ended before that, so they are recorded with no times; otherwise we would
                // wait for ever.
                if waiting.done_at == -1 && place > 0 {
                    self.record(waiting.copies.drain(..place).collect(), None);
                    waiting.done_at = 0;
                }
                self.recorder.copy_submitted(copy);
            } else {
                waiting.copies.remove(place);
                waiting.done_at = waiting.done_at.wrapping_add(1);
                if waiting.copies.is_empty() {
                    all.remove(&signal);
                    self.set_awaited(signal, false);
                }
            }
            Some(())
        });
    }
}

/// The times of the last copy that completed `signal`, which must be alive.
fn times_in(signal: Signal) -> Option<Span<Nanos>> {
    let mut times = hsa_amd_profiling_async_copy_time_t::default();
    // SAFETY: the caller has just read the signal's value under the lock that keeps it alive, and
    // `times` takes the result.
    check(unsafe {
        next!(amd.hsa_amd_profiling_get_async_copy_time_fn(signal.into(), &mut times))
    })
    .ok()?;
    Some(Span {
        start: Nanos(times.start),
        end: Nanos(times.end),
    })
}

/// Whether a copy's times come from real stamps. The runtime does not say so: it converts a missing
/// stamp like any other, to a time long ago.
///
/// If both are missing, the times are equal. If one is, they lie further apart than the copy has
/// existed. Neither test depends on the offset of the GPU's clock.
fn is_stamped(times: Span<Nanos>, submitted: Nanos, now: Nanos) -> bool {
    /// This is far more than the two clocks can disagree about the length of one copy.
    const MARGIN_NS: u64 = 1_000_000_000;
    let longest_ns = now.0.saturating_sub(submitted.0) + MARGIN_NS;
    (1..=longest_ns).contains(&times.end.0.abs_diff(times.start.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_stamps_are_told_from_a_clock_offset() {
        const T: u64 = 1 << 40;
        let stamped = |start, end| {
            let (start, end) = (Nanos(start), Nanos(end));
            is_stamped(Span { start, end }, Nanos(T), Nanos(T + 100))
        };
        assert!(stamped(T - 200_000, T - 199_950) && stamped(T + 200_000, T + 200_050));
        assert!(!stamped(7, 7) && !stamped(7, T + 50) && !stamped(T + 50, 7));
    }

    #[test]
    fn a_handler_that_interrupts_the_locks_holder_does_not_wait_for_it() {
        let lock = Mutex::default();
        assert_eq!(locked(&lock, |_| locked(&lock, |_| 1)), Some(None));
        assert_eq!(locked(&lock, |_| 2), Some(2));
    }
}
