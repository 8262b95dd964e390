//! What it takes to time one packet: a slot to describe it in, and a signal to offer it.

use std::sync::Mutex;

use aqltap_trace::slot::{Slot, Tally, state};

use super::borrow;
use crate::runtime::per_process::PerProcess;
use crate::runtime::signal::{self, SignalMemory};
use crate::sync::Unpoison;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::trace;

/// Tickets are made this many at a time.
pub(super) const BLOCK: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Ticket {
    pub slot: &'static Slot,
    /// Of value 1 whenever the ticket is free.
    pub signal: &'static SignalMemory,
    /// The signal's end stamp after its last use. The stamps are not cleared between uses, since a
    /// tool below us may be borrowing the signal in turn.
    last_end: u64,
}

/// What the GPU wrote for a finished packet: its start and end ticks, if any.
pub(super) type Ticks = Option<[u64; 2]>;

impl Ticket {
    pub(super) fn new(slot: &'static Slot, signal: &'static SignalMemory) -> Self {
        Self {
            slot,
            signal,
            last_end: signal.ticks()[1],
        }
    }

    /// The handle of its signal.
    #[inline(always)]
    pub(super) fn handle(&self) -> u64 {
        std::ptr::from_ref(self.signal).expose_provenance() as u64
    }

    /// Whether the timer has given it to a packet.
    #[inline]
    pub(super) fn is_used(&self) -> bool {
        // Acquire: pairs with the timer's store of the state, which follows the slot's fields.
        self.slot.state.load(Acquire) != state::FREE
    }

    /// The packet's ticks, once it has finished; the signal is then made ready for the next one.
    /// `proven` says that it is known to have finished, even if a borrowed signal does not show it.
    #[inline]
    pub(super) fn poll(&mut self, proven: bool) -> Option<Ticks> {
        // Relaxed: `is_used` has acquired the slot, and no other thread changes this state.
        if self.slot.state.load(Relaxed) != state::PENDING {
            return borrow::poll(self.slot, proven);
        }
        if self.signal.value() > 0 {
            return None;
        }
        let ticks = self.signal.ticks();
        self.signal.set(1);
        let stamped = std::mem::replace(&mut self.last_end, ticks[1]) != ticks[1];
        Some(stamped.then_some(ticks))
    }

    /// Empties the slot. The ticket goes back to a timer through a lock.
    #[inline]
    pub(super) fn free(&self) {
        // Release: a reader that finds the slot free also finds the record made from it.
        self.slot.state.store(state::FREE, Release);
    }
}

/// What no queue is using.
#[derive(Default)]
pub(super) struct Pool {
    tickets: Mutex<Vec<Ticket>>,
}

/// Slots without a signal, and tallies. They outlive a run of the runtime, but not a fork, so they
/// are kept with the trace that they belong to.
#[derive(Default)]
pub(crate) struct Spares {
    slots: Vec<&'static Slot>,
    tallies: Vec<&'static Tally>,
}

impl Spares {
    fn with<R>(work: impl FnOnce(&mut Self) -> R) -> R {
        static SPARES: PerProcess<Spares> = PerProcess::new();
        work(&mut SPARES.lock())
    }

    fn slot(&mut self) -> Option<&'static Slot> {
        if self.slots.is_empty() {
            let block = trace::recorder().map_or_else(
                || &*Vec::from_iter((0..BLOCK).map(|_| Slot::default())).leak(),
                |recorder| recorder.slots(),
            );
            self.slots.extend(block.iter().rev());
        }
        self.slots.pop()
    }

    /// A tally for a new queue, if there is a trace.
    pub(super) fn tally() -> Option<&'static Tally> {
        let recorder = trace::recorder()?;
        Some(Self::with(|spares| spares.tallies.pop()).unwrap_or_else(|| recorder.tally()))
    }

    pub(super) fn keep_tally(tally: &'static Tally) {
        Self::with(|spares| spares.tallies.push(tally));
    }

    pub(super) fn keep_slot(slot: &'static Slot) {
        Self::with(|spares| spares.slots.push(slot));
    }
}

impl Pool {
    /// Up to [`BLOCK`] free tickets. None if the runtime has no signal left.
    pub(super) fn take(&self) -> Vec<Ticket> {
        let mut spare = self.tickets.lock().unpoison();
        if !spare.is_empty() {
            let keep = spare.len().saturating_sub(BLOCK);
            return spare.split_off(keep);
        }
        drop(spare);
        let signals: Vec<u64> = std::iter::from_fn(signal::create_gpu_only)
            .take(BLOCK)
            .collect();
        Spares::with(|spares| {
            let ticket = |handle| {
                // SAFETY: a ticket's signal is destroyed only in `close`, with the ticket.
                let signal = unsafe { SignalMemory::of(handle) };
                Some(Ticket::new(spares.slot()?, signal))
            };
            signals.into_iter().filter_map(ticket).collect()
        })
    }

    pub(super) fn keep(&self, tickets: impl IntoIterator<Item = Ticket>) {
        self.tickets.lock().unpoison().extend(tickets);
    }

    /// Destroys the signals, as the runtime shuts down.
    pub(super) fn close(&self) {
        let tickets = std::mem::take(&mut *self.tickets.lock().unpoison());
        for ticket in &tickets {
            // SAFETY: the ticket is free, and is dropped here.
            unsafe { signal::destroy(ticket.handle()) };
        }
        Spares::with(|spares| {
            spares
                .slots
                .extend(tickets.iter().map(|ticket| ticket.slot))
        });
    }
}
