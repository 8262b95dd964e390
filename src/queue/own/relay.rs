//! Moves packets from the application's ring, through the callback, to the real ring.

use std::borrow::Borrow;
use std::collections::VecDeque;
use std::slice;

use aqltap_trace::os::clock::boottime_ns;

use super::ring::{Destination, RealRing, Source};
use crate::circle::prefetch;
use crate::intercept::work::Moment;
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
    /// Whether the last turn left a backlog, or packets that had been announced.
    behind: bool,
    /// When those were announced: each moment is for the packets below its index.
    announced: VecDeque<(u64, Moment)>,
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
            behind: false,
            announced: VecDeque::new(),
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
    /// Like a GPU, it takes nothing beyond the doorbell: HIP 6.1 and 6.2 replay a graph by copying
    /// packets whose headers are valid already, so an unannounced one may be half written.
    #[inline(always)]
    pub(crate) fn serve(&mut self, rung: u64) -> Left {
        let write = self.source.write_index();
        self.rung = self.rung.max(rung.min(write));
        let done = if self.behind {
            self.catch_up()
        } else {
            self.drain::<false>() || self.fall_behind()
        };
        // A program may ring just before it moves its write index. The pump then looks for a while.
        if done && self.read >= write.max(rung) {
            Left::Nothing
        } else {
            Left::Work
        }
    }

    /// Notes when the packets that must wait were announced. Returns `false`, for not done.
    #[cold]
    fn fall_behind(&mut self) -> bool {
        self.behind = true;
        if self.rung > self.announced.back().map_or(self.read, |last| last.0) {
            self.announced.push_back((self.rung, Moment::now()));
        }
        false
    }

    /// Nothing more is taken in while a backlog stands. Returns whether all has gone.
    #[inline(never)]
    fn catch_up(&mut self) -> bool {
        self.fall_behind();
        self.backlog.flush(|packets| self.real.submit(packets));
        self.behind = !(self.backlog.is_empty() && self.drain::<true>());
        !self.behind
    }

    /// Passes on every announced packet, or else returns `false`.
    #[inline(always)]
    fn drain<const LATE: bool>(&mut self) -> bool {
        while self.read < self.rung {
            let whole = self.consume::<LATE>();
            self.backlog.flush(
                #[inline(always)]
                |packets| self.real.submit(packets),
            );
            if !whole || !self.backlog.is_empty() {
                return false;
            }
        }
        true
    }

    /// Gives the callback a batch of packets, in place. Returns `false` if it met one that its
    /// producer is still writing.
    #[inline(always)]
    fn consume<const LATE: bool>(&mut self) -> bool {
        loop {
            let slots = self.source.slots();
            let slot = slots.at(self.read);
            prefetch::<64>(slot);
            // SAFETY: `&mut self` makes us the one consumer, and the packet's use ends here.
            let Some(packet) = (unsafe { slot.packet() }) else {
                return false;
            };
            let (packets, writer) = (slice::from_ref(packet.borrow()), &mut self.backlog);
            match self.announced.front().filter(|_| LATE) {
                Some(&(_, moment)) => {
                    self.callback
                        .submit_late(packets, self.read, moment, writer);
                    self.announced
                        .pop_front_if(|first| first.0 == self.read + 1);
                }
                None => self.callback.submit(packets, self.read, writer),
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
