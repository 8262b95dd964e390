//! What it takes to time one packet: a slot to describe it in, and a signal to attach to it.

use std::mem;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use aqltap_trace::slot::{Slot, state};
use aqltap_trace::write::Recorder;

use super::borrow;
use super::signals::KnownSignal;
use crate::aql::{Packet, Signal};
use crate::hsa::signal::{self, SignalMemory, Ticks};
use crate::os::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::os::{PerProcess, Span, Unpoison, prefetch};
use crate::trace::slots;

/// Tickets are made, and finished packets are recorded, this many at a time.
pub(super) const BLOCK: usize = 256;

/// Words for [`Ticket::arguments`] that no ticket has. They are kept when the runtime restarts.
static SPARE_WORDS: PerProcess<Vec<&'static AtomicU64>> = PerProcess::new();

fn spare_word() -> &'static AtomicU64 {
    let mut words = SPARE_WORDS.lock();
    if words.is_empty() {
        // The words are not zero, so that their pages are touched here and not in the doorbell.
        let block = Vec::from_iter((0..BLOCK).map(|_| AtomicU64::new(u64::MAX)));
        words.extend((*block.leak()).iter().rev());
    }
    words.pop().expect("a block has been added")
}

#[derive(Clone, Copy)]
pub(super) struct Ticket {
    pub slot: &'static Slot,
    /// One of our own signals. Its value is 1 whenever the ticket is free.
    pub signal: &'static SignalMemory,
    /// The signal's end stamp after its last use, by which we tell whether the GPU wrote a new one.
    /// We cannot clear the stamps between uses, as a tool below us may be borrowing the signal too.
    last_end: Ticks,
    /// The address of a dispatch's arguments, for which the slot has no room. Accesses are relaxed,
    /// because it is published with the slot.
    arguments: &'static AtomicU64,
}

/// How far a packet has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Progress {
    /// It is waiting or running.
    Running,
    /// It is done, and the GPU wrote when it started and ended.
    Stamped(Span<Ticks>),
    /// It is done, but we have no stamps for it.
    Unstamped,
}

impl Progress {
    /// That of a finished packet with these stamps. A stamp of 0 is one that the GPU did not write.
    #[inline]
    pub(super) fn finished(stamps: Span<Ticks>) -> Self {
        if stamps.start == Ticks(0) || stamps.end == Ticks(0) {
            Self::Unstamped
        } else {
            Self::Stamped(stamps)
        }
    }

    #[inline]
    pub(super) fn stamps(self) -> Option<Span<Ticks>> {
        match self {
            Self::Stamped(stamps) => Some(stamps),
            Self::Running | Self::Unstamped => None,
        }
    }
}

impl Ticket {
    pub(super) fn new(slot: &'static Slot, signal: &'static SignalMemory) -> Self {
        Self {
            slot,
            signal,
            last_end: signal.stamps().end,
            arguments: spare_word(),
        }
    }

    /// Notes where the arguments of the ticket's packet are, before its slot is published.
    #[inline(always)]
    pub(super) fn keep_arguments(&self, packet: &Packet) {
        self.arguments.store(packet.arguments(), Relaxed);
    }

    /// The address of the arguments, if the ticket's packet is a dispatch.
    pub(super) fn arguments(&self) -> u64 {
        self.arguments.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn prefetch_slot(&self) {
        prefetch::<0>(self.slot);
        prefetch::<64>(self.slot);
    }

    /// Fetches our own signal, if the ticket's packet has that. The ticket must be used.
    #[inline(always)]
    pub(super) fn prefetch_signal(&self) {
        if self.slot.signal() == 0 {
            prefetch::<0>(self.signal);
        }
    }

    /// Whether the timer has given the ticket to a packet.
    #[inline]
    pub(super) fn is_used(&self) -> bool {
        // Acquire: pairs with the timer's store of the state, so that the slot's fields can be read.
        self.slot.state.load(Acquire) != state::FREE
    }

    /// Looks at how far the ticket's packet has come. Once it is done, the ticket's signal is set
    /// back to 1 for the next packet.
    ///
    /// `known_finished` says that the packet is done even if the program's signal does not show it.
    /// `known` looks such a signal up.
    #[inline]
    pub(super) fn poll(
        &mut self,
        known_finished: bool,
        known: impl Fn(Signal) -> &'static KnownSignal,
    ) -> Progress {
        loop {
            // Acquire: pairs with the store of the state by the timer, or by a thread that has ended
            // a loan, so that the slot's flags and stamps are those that go with it.
            match (
                self.slot.state.load(Acquire),
                Signal::new(self.slot.signal()),
            ) {
                (state::PENDING, _) => return self.poll_our_signal(),
                (state::LENT | state::BUSY, _) => match borrow::poll(self.slot, known_finished) {
                    Some(progress) => return progress,
                    None => continue,
                },
                (state::SHARING, Some(signal)) => {
                    let is_done = known(signal).take_sharer(signal, known_finished);
                    return if is_done {
                        Progress::Unstamped
                    } else {
                        Progress::Running
                    };
                }
                _ => return Progress::finished(borrow::kept_stamps(self.slot)),
            }
        }
    }

    #[inline]
    fn poll_our_signal(&mut self) -> Progress {
        if self.signal.value() > 0 {
            return Progress::Running;
        }
        let stamps = self.signal.stamps();
        self.signal.set(1);
        if mem::replace(&mut self.last_end, stamps.end) == stamps.end {
            return Progress::Unstamped;
        }
        Progress::finished(stamps)
    }

    /// Marks the ticket's slot as describing nothing.
    #[inline]
    pub(super) fn free(&self) {
        // Release: pairs with a reader of the live segment. One that finds the slot free must also
        // find the record that was made from it. The timer gets the ticket back through a lock.
        self.slot.state.store(state::FREE, Release);
    }
}

/// The tickets that no queue is using.
#[derive(Default)]
pub(super) struct SpareTickets(Mutex<Vec<Ticket>>);

impl SpareTickets {
    /// Up to [`BLOCK`] free tickets, which are made if there are no spare ones. The result is empty
    /// if the runtime has no signal left.
    pub(super) fn take(&self, recorder: Option<&Recorder>) -> Vec<Ticket> {
        let mut spare = self.0.lock().unpoison();
        if !spare.is_empty() {
            let keep = spare.len().saturating_sub(BLOCK);
            return spare.split_off(keep);
        }
        drop(spare);
        // SAFETY: a ticket's signal is destroyed only in `destroy`, which drops the ticket too.
        let ticket =
            |signal| Ticket::new(slots::take(recorder), unsafe { SignalMemory::of(signal) });
        let signals = std::iter::from_fn(signal::create_gpu_only);
        signals.take(BLOCK).map(ticket).collect()
    }

    pub(super) fn keep(&self, tickets: impl IntoIterator<Item = Ticket>) {
        self.0.lock().unpoison().extend(tickets);
    }

    /// Destroys the tickets' signals and gives back their slots.
    pub(super) fn destroy(&self) {
        let tickets = mem::take(&mut *self.0.lock().unpoison());
        for ticket in tickets {
            // SAFETY: no packet has a spare ticket's signal, and the ticket is dropped here.
            unsafe { signal::destroy(ticket.signal.signal()) };
            slots::keep(ticket.slot);
            SPARE_WORDS.lock().push(ticket.arguments);
        }
    }
}
