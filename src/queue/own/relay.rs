//! Moves packets from the program's ring, through the submit callback, to the real ring.
//!
//! The relay itself never waits. The real ring may be full because the GPU is stopped at a barrier that
//! only the ringing thread will release, so waiting for room could hang the program. Instead, what
//! does not fit stays in the writer as a backlog, and later packets stay in the program's ring. The
//! program then waits for room in its own ring, just as it would without us.
//!
//! Like a GPU, the relay takes only packets that a doorbell has announced. HIP 6.1 and 6.2 replay a
//! graph by copying packets whose headers are valid already, so a packet that has not been announced
//! may be half written even though its header says otherwise.

use std::borrow::Borrow;
use std::collections::VecDeque;
use std::sync::Arc;

use super::program::ProgramRing;
use super::ring::{RealRing, RealWriter};
use crate::intercept::Writer;
use crate::intercept::early::Outlet;
use crate::intercept::work::Announcement;
use crate::queue::SubmitCallback;

/// What a call to [`Relay::serve`] left undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Left {
    Nothing,
    /// There is a backlog, or there are packets that are announced but not ready. The relay must be
    /// called again, even if no doorbell rings.
    Work,
}

pub(crate) struct Relay<R, C> {
    program: Arc<ProgramRing<R>>,
    /// The index of the next packet to take from the program's ring.
    read: u64,
    /// A doorbell has announced the packets below this index.
    rung: u64,
    /// Whether the last call left a backlog, or announced packets that it could not take.
    behind: bool,
    /// Whether the callback needs an [`Outlet`].
    may_wait: bool,
    /// The doorbells of the packets that had to wait, oldest first. Each is for the packets below
    /// the index that is kept with it.
    announcements: VecDeque<(u64, Announcement)>,
    callback: Box<C>,
    backlog: Writer,
    real: RealWriter<R>,
}

impl<R: RealRing, C: SubmitCallback> Relay<R, C> {
    pub(crate) fn new(program: Arc<ProgramRing<R>>, callback: Box<C>, backlog: Writer) -> Self {
        Self {
            real: RealWriter::new(program.real().clone()),
            program,
            read: 0,
            rung: 0,
            behind: false,
            may_wait: callback.may_wait(),
            announcements: VecDeque::new(),
            callback,
            backlog,
        }
    }

    pub(crate) fn into_callback(self) -> Box<C> {
        self.callback
    }

    #[inline(always)]
    pub(super) fn program(&self) -> &ProgramRing<R> {
        &self.program
    }

    pub(super) fn callback(&mut self) -> &mut C {
        &mut self.callback
    }

    /// A number that rises whenever a packet reaches the real queue.
    pub(super) fn progress(&self) -> u64 {
        self.real.position()
    }

    /// Passes on what it can without waiting. A doorbell has announced the packets below `rung`.
    #[inline(always)]
    pub(crate) fn serve(&mut self, rung: u64) -> Left {
        self.rung = self.rung.max(rung);
        if self.behind {
            self.catch_up();
        } else if self.may_wait {
            self.serve_with_outlet();
        } else if !self.drain::<false>(|_, _| {}) {
            self.fall_behind();
        }
        if self.behind {
            Left::Work
        } else {
            Left::Nothing
        }
    }

    #[inline(never)]
    fn serve_with_outlet(&mut self) {
        if !self.drain::<true>(|_, _| {}) {
            self.fall_behind();
        }
    }

    /// Notes that the packets announced so far have to wait, and when they were announced.
    #[cold]
    fn fall_behind(&mut self) {
        self.behind = true;
        if self.rung > self.announcements.back().map_or(self.read, |last| last.0) {
            let announcement = self.callback.announcement();
            self.announcements.push_back((self.rung, announcement));
        }
    }

    /// Sends the backlog on and then, only if all of it went, the packets that waited behind it.
    #[inline(never)]
    fn catch_up(&mut self) {
        self.fall_behind();
        self.backlog.flush(|packets| self.real.submit(packets));
        if !self.backlog.is_empty() {
            return;
        }
        let mut announcements = std::mem::take(&mut self.announcements);
        self.behind = !self.drain::<true>(|callback, index| {
            callback.backdate(announcements.front().map(|first| first.1));
            announcements.pop_front_if(|first| first.0 == index + 1);
        });
        self.announcements = announcements;
        self.callback.backdate(None);
    }

    /// Passes on every announced packet, or returns `false` where it has to stop. `before` is called
    /// with the index of each packet that is about to be submitted. With `EARLY`, the callback gets an
    /// [`Outlet`].
    #[inline(always)]
    fn drain<const EARLY: bool>(&mut self, mut before: impl FnMut(&mut C, u64)) -> bool {
        while self.read < self.rung {
            self.real.skip_others();
            let all_ready = self.take_batch::<EARLY>(&mut before);
            self.backlog.flush(
                #[inline(always)]
                |packets| self.real.submit(packets),
            );
            if !all_ready || !self.backlog.is_empty() {
                return false;
            }
        }
        true
    }

    /// Gives the callback announced packets, in place, until the writer is full or none is left.
    /// Returns `false` if it met a packet that its producer is still writing.
    #[inline(always)]
    fn take_batch<const EARLY: bool>(&mut self, before: &mut impl FnMut(&mut C, u64)) -> bool {
        loop {
            // SAFETY: `&mut self` makes us the ring's one relay, and we are done with the packet
            // before we note it as passed on.
            let Some(packet) = (unsafe { self.program.packet(self.read) }) else {
                return false;
            };
            before(&mut self.callback, self.read);
            if EARLY {
                let (packet, index) = (*packet.borrow(), self.read);
                let mut outlet = EarlyOutlet {
                    program: &self.program,
                    index,
                    backlog: &mut self.backlog,
                    real: &mut self.real,
                    has_sent: false,
                };
                self.callback.submit_to(&packet, index, &mut outlet);
                if outlet.has_sent {
                    self.backlog.end_of_submission();
                    self.read += 1;
                    return true;
                }
            } else {
                (self.callback).submit(packet.borrow(), self.read, &mut self.backlog);
            }
            let end = self.real.position() + self.backlog.end_of_submission();
            self.program.passed_on(self.read, end);
            self.read += 1;
            if self.read == self.rung || self.backlog.is_full() {
                return true;
            }
        }
    }
}

/// The way to the real ring while the callback has the program's packet at `index`.
struct EarlyOutlet<'a, R> {
    program: &'a ProgramRing<R>,
    index: u64,
    backlog: &'a mut Writer,
    real: &'a mut RealWriter<R>,
    has_sent: bool,
}

impl<R: RealRing> Outlet for EarlyOutlet<'_, R> {
    #[inline(always)]
    fn writer(&mut self) -> &mut Writer {
        self.backlog
    }

    fn send(&mut self) -> bool {
        // The callback has a copy of the packet, so its entry can go back with what is sent now.
        if !std::mem::replace(&mut self.has_sent, true) {
            let end = self.real.position() + self.backlog.end_of_submission();
            self.program.passed_on(self.index, end);
        }
        self.backlog.flush(|packets| self.real.submit(packets));
        !self.backlog.is_empty()
    }

    fn has_sent(&self) -> bool {
        self.has_sent
    }
}
