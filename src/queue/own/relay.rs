//! Moves packets from the application's ring, through the callback, to the real ring.

use std::borrow::Borrow;
use std::slice;

use aqltap_trace::clock::boottime_ns;

use super::ring::{Destination, RealRing, Source, slot_at};
use crate::queue::{SubmitCallback, Writer};

/// How long a reserved packet may lie unannounced before it is taken all the same.
const UNRUNG_NS: u64 = 1_000_000;

/// What a turn left behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Left {
    Nothing,
    /// A backlog, or packets that are reserved but not ready. Another turn is needed, doorbell or not.
    Work,
}

pub(crate) struct Relay<S, D, C> {
    source: S,
    /// The application's read index.
    read: u64,
    /// Packets below this have been announced by a doorbell.
    rung: u64,
    /// A write index beyond `rung`, and when it was first seen.
    unrung: Option<(u64, u64)>,
    callback: Box<C>,
    backlog: Writer,
    real: RealRing<D>,
}

impl<S: Source, D: Destination, C: SubmitCallback> Relay<S, D, C> {
    pub(crate) fn new(source: S, destination: D, callback: Box<C>) -> Self {
        Self {
            source,
            read: 0,
            rung: 0,
            unrung: None,
            callback,
            backlog: Writer::default(),
            real: RealRing::new(destination),
        }
    }

    pub(crate) fn into_callback(self) -> Box<C> {
        self.callback
    }

    /// It rises whenever a packet reaches the real queue.
    pub(super) fn progress(&self) -> u64 {
        self.real.position()
    }

    /// Passes on what it can without waiting. A doorbell has announced the packets below `rung`.
    ///
    /// Like a GPU, it takes nothing beyond the doorbell: HIP 6.2 replays a graph by copying packets
    /// whose headers are valid already, so an unannounced one may be half written.
    #[inline(always)]
    pub(crate) fn serve(&mut self, rung: u64) -> Left {
        let write = self.source.write_index();
        self.rung = self.rung.max(rung.min(write));
        // Nothing more is taken in while a backlog stands.
        let mut blocked = !self.backlog.is_empty() && !self.flush_backlog();
        while !blocked && self.read < self.rung {
            let stalled = !self.consume();
            self.backlog.flush(
                #[inline(always)]
                |packets| self.real.submit(packets),
            );
            blocked = stalled || !self.backlog.is_empty();
        }
        if blocked || self.read < write {
            Left::Work
        } else {
            Left::Nothing
        }
    }

    /// Returns whether all of it went.
    #[inline(never)]
    fn flush_backlog(&mut self) -> bool {
        self.backlog.flush(|packets| self.real.submit(packets));
        self.backlog.is_empty()
    }

    /// Gives the callback a batch of packets, in place. Returns `false` if it met one that its
    /// producer is still writing.
    #[inline(always)]
    fn consume(&mut self) -> bool {
        loop {
            let slot = slot_at(self.source.slots(), self.read);
            // SAFETY: `&mut self` makes us the one consumer, and the packet's use ends here.
            match unsafe { slot.packet() } {
                Some(packet) => self.callback.submit(
                    slice::from_ref(packet.borrow()),
                    self.read,
                    &mut self.backlog,
                ),
                None => return false,
            }
            slot.invalidate();
            self.read += 1;
            self.source.set_read_index(self.read);
            if self.read == self.rung || self.backlog.is_full() {
                return true;
            }
        }
    }

    /// Counts as announced what has been reserved for long enough. A program that rings with the
    /// wrong value is then delayed, where a GPU might have stalled it, but never hangs through us.
    pub(super) fn overdue(&mut self) -> u64 {
        let (write, now) = (self.source.write_index(), boottime_ns());
        match self.unrung {
            Some((index, since)) if index > self.rung => {
                if now - since >= UNRUNG_NS {
                    index
                } else {
                    0
                }
            }
            _ => {
                self.unrung = Some((write, now));
                0
            }
        }
    }
}
