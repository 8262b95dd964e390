//! Timing a packet through the application's own signal.
//!
//! The application may reset, resubmit or destroy the signal the moment that it fires. Resetting
//! leaves the stamps, and the other two pass through our hooks, which [`settle`] the loan first.
//! So the reaper and the application race for the stamps, and the slot's state decides:
//!
//! `LENT` → `BUSY` (one thread reads the signal) → `LENT` again, or `STAMPED` (nobody will again).

use aqltap_trace::model::Flags;
use aqltap_trace::slot::{Slot, state};

use super::ticket::Ticks;
use crate::runtime::signal::SignalMemory;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::yield_now;

/// Slot fields are accessed relaxed here: the state's acquire and release hand them over.
fn signal_in(slot: &Slot) -> u64 {
    slot.signal()
}

/// Notes the stamps that `signal` has before the packet in `slot` gives it new ones.
#[inline(always)]
pub(super) fn begin(slot: &Slot, signal: &SignalMemory) {
    set_stamps(slot, signal.ticks());
}

#[inline(always)]
fn set_stamps(slot: &Slot, ticks: [u64; 2]) {
    slot.stamps[0].store(ticks[0], Relaxed);
    slot.stamps[1].store(ticks[1], Relaxed);
}

fn stamps(slot: &Slot) -> [u64; 2] {
    slot.stamps.each_ref().map(|stamp| stamp.load(Relaxed))
}

/// Takes the right to read the slot's signal. Fails if the slot is not on loan.
fn claim(slot: &Slot) -> bool {
    loop {
        // Acquire: pairs with `release`, and with the timer's store of `LENT`.
        match slot
            .state
            .compare_exchange(state::LENT, state::BUSY, Acquire, Acquire)
        {
            Ok(_) => return true,
            // For the length of three loads, unless that thread is descheduled.
            Err(state::BUSY) => pause(),
            Err(_) => return false,
        }
    }
}

/// Gives way to any thread, even one of a lower real-time priority.
#[cold]
#[inline(never)]
fn pause() {
    yield_now();
    #[cfg(not(loom))]
    aqltap_trace::os::threads::uncancelled(|| {
        std::thread::sleep(std::time::Duration::from_nanos(1))
    });
}

fn release(slot: &Slot, next: u32) {
    // Release: pairs with `claim`; also orders our reads of the signal before its destruction.
    slot.state.store(next, Release);
}

/// Ends the loan if the packet is done, or if `ending`. Returns the new stamps, if there are any.
fn look(slot: &Slot, ending: bool, flags_if_unstamped: Flags) -> Option<Ticks> {
    // SAFETY: we hold the claim, for which `settle` waits before the signal is destroyed.
    let signal = unsafe { SignalMemory::of(signal_in(slot)) };
    let fired = signal.value() <= 0;
    let (before, now) = (stamps(slot), signal.ticks());
    // The signal may have been reset already; then two new stamps show that the packet is done.
    if !(ending || fired || (now[0] != before[0] && now[1] != before[1])) {
        release(slot, state::LENT);
        return None;
    }
    let ticks = (now[1] != before[1]).then_some(now);
    if ticks.is_none() {
        slot.flags.fetch_or(flags_if_unstamped.bits(), Relaxed);
    }
    set_stamps(slot, ticks.unwrap_or_default());
    release(slot, state::STAMPED);
    Some(ticks)
}

/// The reaper's side: the packet's ticks, once it is done or `proven` to be.
pub(super) fn poll(slot: &Slot, proven: bool) -> Option<Ticks> {
    // Acquire: pairs with `release`.
    if slot.state.load(Acquire) != state::STAMPED && claim(slot) {
        return look(slot, proven, Flags::empty());
    }
    Some(Some(stamps(slot)))
}

/// The application's side: ends any loan of `signal` to `slot`, before the signal's next use.
///
/// Returns `false` if the packet had not stamped it. That packet may still be in flight, so the
/// signal is shared, and the packet's record says so in place of times.
#[inline]
pub(super) fn settle(slot: &Slot, signal: u64) -> bool {
    // Acquire: pairs with `release`, so that the reaper's reads precede the signal's next use.
    if !matches!(slot.state.load(Acquire), state::LENT | state::BUSY) || !claim(slot) {
        return true;
    }
    // The slot may have gone to another packet since.
    if signal_in(slot) != signal {
        release(slot, state::LENT);
        return true;
    }
    look(slot, true, Flags::SHARED).flatten().is_some()
}
