//! Signals, as the packet processor uses them: the 64 bytes of `amd_signal_t`.

use std::sync::atomic::{AtomicU64, Ordering};

use super::{Violation, bad};
use crate::clock::Nanos;
use crate::driver::events::Events;
use crate::memory::{BadAddress, View};

const KIND: usize = 0;
const VALUE: usize = 1;
const MAILBOX: usize = 2;
const EVENT_ID: usize = 3;
const START: usize = 4;
const END: usize = 5;

const USER_SIGNAL: u64 = 1;
const DOORBELL: u64 = -1i64 as u64;

/// The word that a kernel writes when it stores to the signal at `handle`. For a doorbell signal
/// that is the doorbell register, whose address the signal holds in place of a value.
pub fn value_word(view: View<'_>, handle: u64) -> Result<&AtomicU64, BadAddress> {
    let value = handle + 8 * VALUE as u64;
    view.word64(match view.read64(handle)? {
        DOORBELL => view.read64(value)?,
        _ => value,
    })
}

#[derive(Clone, Copy)]
pub struct Signal<'a> {
    words: &'a [AtomicU64; 8],
    view: View<'a>,
}

impl<'a> Signal<'a> {
    /// The signal at `handle`, or an error if no live signal is there. `role` says, for the error
    /// message, what the packet uses the signal for.
    #[inline]
    pub fn at(view: View<'a>, handle: u64, role: &'static str) -> Result<Self, Violation> {
        let signal = Self {
            words: view.words(handle, 64).map_err(bad(role))?,
            view,
        };
        match signal.field(KIND) {
            USER_SIGNAL => Ok(signal),
            kind => Err(Violation::Dangling(format!(
                "bad {role}: {handle:#x} was destroyed, or is no signal (its kind is {})",
                kind as i64
            ))),
        }
    }

    fn field(self, index: usize) -> u64 {
        // Relaxed: a signal's kind, mailbox and event are set before the signal is put into a
        // packet, and that packet's header was read with acquire ordering.
        self.words[index].load(Ordering::Relaxed)
    }

    pub fn value(self) -> i64 {
        // Acquire: pairs with the release by the host thread or the queue that last set the
        // signal's value.
        self.words[VALUE].load(Ordering::Acquire) as i64
    }

    /// Whether a change of the signal's value raises a driver event, so that host threads can sleep
    /// while they wait for it.
    pub fn interrupts(self) -> bool {
        self.field(MAILBOX) != 0
    }

    pub fn stamp(self, [start, end]: [u64; 2]) {
        // Relaxed: the signal's value is decremented next, with release ordering, and that
        // publishes the two timestamps.
        self.words[START].store(start, Ordering::Relaxed);
        self.words[END].store(end, Ordering::Relaxed);
    }

    /// Subtracts 1 from the signal, wakes the threads that wait for it, and returns the new value.
    #[inline]
    pub fn decrement(self, events: &Events) -> Result<i64, Violation> {
        // The release pairs with the acquire of the thread that waits for the signal, which then
        // sees the timestamps and the kernel's writes. The acquire pairs with earlier changes to
        // the signal.
        let before = self.change(events, |value| value.fetch_sub(1, Ordering::AcqRel))?;
        Ok((before as i64).wrapping_sub(1))
    }

    /// Wakes the host threads that wait for the signal, after a kernel has stored to its value.
    pub fn wake_waiters(self, events: &Events) -> Result<(), Violation> {
        self.change(events, |_| ())
    }

    /// Puts a request for the runtime in a queue's error signal, unless the signal is in use.
    pub fn post(self, code: u64, events: &Events) -> Result<bool, Violation> {
        if self.value() != 0 {
            return Ok(false);
        }
        // Release: pairs with the acquire by which the runtime's handler reads the error signal, so
        // that it then sees the queue's current read index. A failed exchange publishes nothing.
        self.change(events, |value| {
            value
                .compare_exchange(0, code, Ordering::Release, Ordering::Relaxed)
                .is_ok()
        })
    }

    #[inline]
    fn change<T>(
        self,
        events: &Events,
        change: impl FnOnce(&AtomicU64) -> T,
    ) -> Result<T, Violation> {
        // The mailbox and the event are read first, because the signal's owner may destroy it as
        // soon as its value changes.
        let (mailbox, event) = (self.field(MAILBOX), self.field(EVENT_ID) as u32);
        let result = change(&self.words[VALUE]);
        if mailbox != 0 {
            let mailbox = self.view.word64(mailbox).map_err(bad("event mailbox"))?;
            // Relaxed: only a real kernel driver would read the event's mailbox, so nothing pairs
            // with this store.
            mailbox.store(event.into(), Ordering::Relaxed);
            // Raising the event fails if it was destroyed together with its signal. That is
            // ignored, since then nobody waits for it.
            let _ = events.raise(event);
        }
        Ok(result)
    }
}

/// A record that a packet brought a signal to zero, with the modelled and the real time at which it
/// did.
#[derive(Clone, Copy, Default)]
struct Release {
    handle: u64,
    modelled: Nanos,
    real: Nanos,
}

/// The most recent times at which packets brought signals to zero. A barrier that waits for such a
/// signal takes its modelled end from here, however late it is served.
pub struct Releases(Box<[Release; 256]>);

impl Default for Releases {
    fn default() -> Self {
        Self(Box::new([Release::default(); 256]))
    }
}

impl Releases {
    fn place(handle: u64) -> usize {
        (handle / 128) as u8 as usize
    }

    pub fn record(&mut self, handle: u64, modelled: Nanos, real: Nanos) {
        self.0[Self::place(handle)] = Release {
            handle,
            modelled,
            real,
        };
    }

    /// The modelled time at which a packet brought the signal `handle` to zero, if that happened at
    /// or after the real time `since`. An older record is ignored, because the host may have reused
    /// the signal.
    pub fn since(&self, handle: u64, since: Nanos) -> Option<Nanos> {
        let release = self.0[Self::place(handle)];
        (release.handle == handle && release.real >= since).then_some(release.modelled)
    }
}
