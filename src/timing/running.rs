//! Tells which of a queue's unfinished dispatches the GPU may be running, and notices one that has
//! stalled. The GPU reports only that a packet has ended, so the rest follows from the queue's order.

use std::time::{Duration, Instant};

use aqltap_trace::model::{Dispatch, Flags, Packet};

use super::ticket::Ticket;
use crate::aql::Header;

/// A dispatch has stalled once it has been the oldest packet of its queue for this long.
const STALL: Duration = Duration::from_secs(1);

/// A recorded dispatch that the GPU may be running.
#[derive(Clone, Copy)]
pub(crate) struct Running {
    pub dispatch: Dispatch,
    /// The address of its block of arguments.
    pub arguments: u64,
}

/// The dispatches that nothing keeps from running. `in_flight` is a queue's unfinished packets,
/// oldest first, and the caller keeps their tickets from being freed.
pub(super) fn among<'a>(
    in_flight: impl Iterator<Item = &'a Ticket>,
) -> impl Iterator<Item = Running> {
    let started = in_flight.enumerate().map_while(|(place, ticket)| {
        // No packet starts behind a barrier, or behind one that is still held on the host.
        let Packet::Dispatch(dispatch) = ticket.slot.unfinished() else {
            return None;
        };
        let waits = place > 0 && Header::from_bits(dispatch.header).barrier();
        (!waits && dispatch.sent_ns().is_some()).then(|| Running {
            dispatch,
            arguments: ticket.arguments(),
        })
    });
    started.filter(|running| running.dispatch.flags.contains(Flags::RECORDED))
}

/// Follows the oldest packet of one queue.
#[derive(Default)]
pub(super) struct StallWatch {
    /// The id of the dispatch that was the oldest at the last look.
    dispatch: u64,
    /// When it was first seen to be. This is `None` once its stall has been reported.
    since: Option<Instant>,
}

impl StallWatch {
    /// Returns the dispatch of the `oldest` ticket, once, when it has stalled.
    pub(super) fn look(&mut self, oldest: Option<&Ticket>, now: Instant) -> Option<Running> {
        let running = among(oldest.into_iter()).next()?;
        if self.dispatch != running.dispatch.id {
            (self.dispatch, self.since) = (running.dispatch.id, Some(now));
        }
        let stalled = self.since.take_if(|since| now - *since >= STALL);
        stalled.map(|_| running)
    }
}
