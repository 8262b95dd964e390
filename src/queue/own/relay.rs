//! Moves packets from the application's ring, through the callback, to the real ring.

use aqltap_trace::clock::boottime_ns;

use super::ring::{Destination, RealRing, Source, slot_at};
use crate::aql::Packet;
use crate::queue::{SubmitCallback, Writer};

/// The most packets that a callback gets at once, which bounds the backlog.
const BATCH: usize = 128;

/// How long a reserved packet may lie unannounced before it is taken all the same.
const UNRUNG_NS: u64 = 1_000_000;

/// What a turn left behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Left {
    Nothing,
    /// A backlog, or packets that are reserved but not ready. Another turn is needed, doorbell or not.
    Work,
}

pub(crate) struct Relay<S, D> {
    source: S,
    /// The application's read index.
    read: u64,
    /// Packets below this have been announced by a doorbell.
    rung: u64,
    /// A write index beyond `rung`, and when it was first seen.
    unrung: Option<(u64, u64)>,
    batch: Vec<Packet>,
    callback: Box<dyn SubmitCallback>,
    backlog: Writer,
    real: RealRing<D>,
    sent: u64,
}

impl<S: Source, D: Destination> Relay<S, D> {
    pub(crate) fn new(source: S, destination: D, callback: Box<dyn SubmitCallback>) -> Self {
        Self {
            source,
            read: 0,
            rung: 0,
            unrung: None,
            batch: Vec::with_capacity(BATCH),
            callback,
            backlog: Writer::default(),
            real: RealRing::new(destination),
            sent: 0,
        }
    }

    pub(crate) fn into_callback(self) -> Box<dyn SubmitCallback> {
        self.callback
    }

    /// How many packets have reached the real queue.
    pub(super) fn sent(&self) -> u64 {
        self.sent
    }

    /// Passes on what it can without waiting. A doorbell has announced the packets below `rung`.
    ///
    /// Like a GPU, it takes nothing beyond the doorbell: HIP 6.2 replays a graph by copying packets
    /// whose headers are valid already, so an unannounced one may be half written.
    #[inline(always)]
    pub(crate) fn serve(&mut self, rung: u64) -> Left {
        let write = self.source.write_index();
        self.rung = self.rung.max(rung.min(write));
        loop {
            if !self.backlog.is_empty() {
                self.sent += self.backlog.flush(|packets| self.real.submit(packets)) as u64;
                if !self.backlog.is_empty() {
                    return Left::Work;
                }
            }
            if self.read >= self.rung || !self.consume() {
                return if self.read >= write {
                    Left::Nothing
                } else {
                    Left::Work
                };
            }
        }
    }

    /// Gives the callback the next run of valid packets. Returns whether there was one.
    #[inline(always)]
    fn consume(&mut self) -> bool {
        let slots = self.source.slots();
        let first = self.read;
        let end = self.rung.min(first + BATCH.min(slots.len()) as u64);
        self.batch.clear();
        for index in first..end {
            let slot = slot_at(slots, index);
            let Some(packet) = slot.read() else { break };
            self.batch.push(packet);
            slot.invalidate();
        }
        if self.batch.is_empty() {
            return false;
        }
        self.callback.submit(&self.batch, first, &mut self.backlog);
        self.read = first + self.batch.len() as u64;
        self.source.set_read_index(self.read);
        true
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
