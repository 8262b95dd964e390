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

/// Where a kernel's store to the signal at `handle` lands. A doorbell's holds the register's address.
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
    /// The live signal at `handle`. `role` says what the packet uses it for.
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
        // Relaxed: these are set before the signal goes into a packet, whose header was acquired.
        self.words[index].load(Ordering::Relaxed)
    }

    pub fn value(self) -> i64 {
        // Acquire: pairs with the release of whoever set the value.
        self.words[VALUE].load(Ordering::Acquire) as i64
    }

    /// Whether a change raises an event, so that host threads can sleep on it.
    pub fn interrupts(self) -> bool {
        self.field(MAILBOX) != 0
    }

    pub fn stamp(self, [start, end]: [u64; 2]) {
        // Relaxed: `decrement` publishes them.
        self.words[START].store(start, Ordering::Relaxed);
        self.words[END].store(end, Ordering::Relaxed);
    }

    /// Gives the new value.
    #[inline]
    pub fn decrement(self, events: &Events) -> Result<i64, Violation> {
        // Release: pairs with the waiter's acquire, for the stamps and the kernel's writes.
        let before = self.change(events, |value| value.fetch_sub(1, Ordering::AcqRel))?;
        Ok((before as i64).wrapping_sub(1))
    }

    /// Wakes whoever waits on it, after a kernel's store.
    pub fn announce(self, events: &Events) -> Result<(), Violation> {
        self.change(events, |_| ())
    }

    /// Puts a request for the runtime in a queue's error signal, unless the signal is in use.
    pub fn post(self, code: u64, events: &Events) -> Result<bool, Violation> {
        if self.value() != 0 {
            return Ok(false);
        }
        // Release: pairs with the runtime's handler, which goes on to read the read index.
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
        // The owner may destroy the signal the moment that its value changes.
        let (mailbox, event) = (self.field(MAILBOX), self.field(EVENT_ID) as u32);
        let result = change(&self.words[VALUE]);
        if mailbox != 0 {
            let mailbox = self.view.word64(mailbox).map_err(bad("event mailbox"))?;
            // Relaxed: only the driver reads a mailbox.
            mailbox.store(event.into(), Ordering::Relaxed);
            // The event may have gone with the signal, and then nobody waits on it.
            let _ = events.raise(event);
        }
        Ok(result)
    }
}

/// When a packet brought a signal to zero.
#[derive(Clone, Copy, Default)]
struct Release {
    handle: u64,
    modelled: Nanos,
    real: Nanos,
}

/// The latest releases, so that a barrier can end when its dependency did on the timeline.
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

    /// The modelled time at which a packet released the signal, if that really happened at or
    /// after `since`. An older release says nothing: the host may have reused the signal.
    pub fn since(&self, handle: u64, since: Nanos) -> Option<Nanos> {
        let release = self.0[Self::place(handle)];
        (release.handle == handle && release.real >= since).then_some(release.modelled)
    }
}
