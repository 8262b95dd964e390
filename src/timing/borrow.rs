//! Timing a packet through the program's own signal.
//!
//! The signal stays the program's. The moment that it fires, the program may reset it, give it to
//! another packet or destroy it. Resetting changes only the value and leaves the stamps. The other
//! two would lose the stamps, but they pass through our hooks, which call [`settle`] first.
//!
//! So two threads race to read the stamps: the reaper, which polls, and the program's, which is
//! about to reuse the signal. Exactly one of them must read them, and the reaper must never touch
//! the signal after the program has destroyed it. The state of the packet's slot decides the race:
//!
//! - `LENT`: the stamps have not been read, and no thread is looking at the signal.
//! - `BUSY`: one thread has claimed the slot and is reading the signal. Any other waits.
//! - `STAMPED`: the stamps are in the slot, and nobody will look at the signal again.
//! - `SHARING`: the signal went to another packet before this one finished, so the loan has ended
//!   and the packet gets no times.
//!
//! A thread that finds the packet unfinished goes from `BUSY` back to `LENT`. Taking the claim
//! acquires and giving it up releases, so the slot's other fields need only relaxed accesses.

use aqltap_trace::model::Flags;
use aqltap_trace::slot::{Slot, state};

use super::ticket::Progress;
use crate::aql::Signal;
use crate::hsa::signal::{SignalMemory, Ticks};
use crate::os::Span;
use crate::os::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::os::sync::yield_now;

/// Keeps `stamps` in the slot. While the signal is lent, they are the ones that it had before the
/// packet ran, so that new ones can be told from them. Afterwards they are the packet's own.
#[inline(always)]
pub(super) fn keep_stamps(slot: &Slot, stamps: Span<Ticks>) {
    slot.stamps[0].store(stamps.start.0, Relaxed);
    slot.stamps[1].store(stamps.end.0, Relaxed);
}

pub(super) fn kept_stamps(slot: &Slot) -> Span<Ticks> {
    let [start, end] = slot
        .stamps
        .each_ref()
        .map(|stamp| Ticks(stamp.load(Relaxed)));
    Span { start, end }
}

/// How a try at the sole right to read a slot's signal has ended.
enum Claim {
    Taken(Signal),
    /// Another thread still has it.
    Busy,
    /// The slot has no signal on loan.
    NoLoan,
}

/// Tries at most `tries` times to take the sole right to read the slot's signal.
fn claim(slot: &Slot, tries: usize) -> Claim {
    for _ in 0..tries {
        // Acquire: pairs with the store in `release`, by the timer or by the last claim's holder.
        match (slot.state).compare_exchange(state::LENT, state::BUSY, Acquire, Acquire) {
            Ok(_) => return Signal::new(slot.signal()).map_or(Claim::NoLoan, Claim::Taken),
            // The other thread only makes a few loads, so this wait is short unless the scheduler
            // has put that thread to sleep.
            Err(state::BUSY) => pause(),
            Err(_) => return Claim::NoLoan,
        }
    }
    Claim::Busy
}

/// Lets the thread that holds a claim run. Yielding alone would never let it if its real-time
/// priority is lower than ours, so this also sleeps.
#[cold]
#[inline(never)]
fn pause() {
    yield_now();
    #[cfg(not(loom))]
    crate::os::threads::uncancelled(|| std::thread::sleep(std::time::Duration::from_nanos(1)));
}

/// Gives up the claim, and leaves the slot in the state `next`.
pub(super) fn release(slot: &Slot, next: u32) {
    // Release: pairs with the next thread's load of the state. It also puts our reads of the signal
    // before the program's destruction of it.
    slot.state.store(next, Release);
}

/// Reads the signal of a claimed slot. Returns the packet's stamps if the signal shows that it is
/// done, which are 0 if the GPU wrote none. `known_finished` says that it is done in any case.
fn stamps_if_done(slot: &Slot, signal: Signal, known_finished: bool) -> Option<Span<Ticks>> {
    // SAFETY: we hold the claim, and `settle` waits for that before the program destroys the signal.
    let memory = unsafe { SignalMemory::of(signal) };
    let fired = memory.value() <= 0 && !slot.flags().contains(Flags::ANY_VALUE);
    let (before, now) = (kept_stamps(slot), memory.stamps());
    // The program may have reset the signal's value already. Then the only sign that the packet is
    // done is that both stamps have changed.
    let done = known_finished || fired || (now.start != before.start && now.end != before.end);
    done.then(|| {
        if now.end == before.end {
            Span::default()
        } else {
            now
        }
    })
}

/// Ends the loan of a claimed slot, whose packet has finished with these stamps.
fn finish(slot: &Slot, stamps: Span<Ticks>) {
    keep_stamps(slot, stamps);
    release(slot, state::STAMPED);
}

/// The reaper's side of the race. `known_finished` says that a later packet has shown this one to
/// be done, so the loan ends even if the signal does not show it.
///
/// Returns `None` if another thread has ended the loan first.
pub(super) fn poll(slot: &Slot, known_finished: bool) -> Option<Progress> {
    /// These take about a millisecond. The claim's holder may never go on, if a signal handler has
    /// interrupted it and is exiting.
    const TRIES: usize = if cfg!(loom) { 2 } else { 16 };
    let signal = match claim(slot, TRIES) {
        Claim::Taken(signal) => signal,
        Claim::Busy => return Some(Progress::Running),
        Claim::NoLoan => return None,
    };
    let Some(stamps) = stamps_if_done(slot, signal, known_finished) else {
        release(slot, state::LENT);
        return Some(Progress::Running);
    };
    finish(slot, stamps);
    Some(Progress::finished(stamps))
}

/// The program's side of the race: ends any loan of `signal` to `slot`, before the signal is used
/// again or destroyed.
///
/// If the slot's packet does not show as done, it may still be in flight, so two now share
/// the signal. It then gets the `SHARED` flag and no times, and `share` is called to count it.
#[inline]
pub(super) fn settle(slot: &Slot, signal: Signal, share: impl FnOnce()) {
    // Acquire: pairs with the store in `release`, so that the reaper's reads of the signal come
    // before its next use.
    if !matches!(slot.state.load(Acquire), state::LENT | state::BUSY) {
        return;
    }
    match claim(slot, usize::MAX) {
        Claim::Taken(lent) if lent == signal => {
            if let Some(stamps) = stamps_if_done(slot, signal, false) {
                return finish(slot, stamps);
            }
            share();
            slot.flags.fetch_or(Flags::SHARED.bits(), Relaxed);
            release(slot, state::SHARING);
        }
        // That packet has been recorded, and its slot now describes one with another signal.
        Claim::Taken(_) => release(slot, state::LENT),
        Claim::Busy | Claim::NoLoan => {}
    }
}
