//! The intercept writer.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::aql::Packet;
use crate::intercept::gate::Latch;

/// Collects what a submit callback writes; the back end sends it once the callback has returned.
/// What the real queue has no room for stays here, as the backlog.
#[derive(Default)]
pub(crate) struct Writer {
    packets: Vec<Packet>,
    /// How many of `packets` have been sent.
    sent: usize,
    /// Positions in `packets` from which nothing is sent until a gate opens.
    gates: VecDeque<(usize, Arc<Latch>)>,
}

impl Writer {
    #[inline]
    pub(crate) fn write(&mut self, packet: Packet) {
        self.packets.push(packet);
    }

    /// Keeps the next packet written, and all after it, until `latch` opens.
    pub(crate) fn defer(&mut self, latch: Arc<Latch>) {
        latch.expect_backlog();
        self.gates.push_back((self.packets.len(), latch));
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.packets.is_empty()
    }

    /// Offers the packets that may go to `send`, which says how many it took. Returns that number.
    #[inline]
    pub(super) fn flush(&mut self, send: impl FnOnce(&[Packet]) -> usize) -> usize {
        let end = if self.gates.is_empty() {
            self.packets.len()
        } else {
            self.first_held()
        };
        let ready = &self.packets[self.sent..end];
        let taken = if ready.is_empty() { 0 } else { send(ready) };
        self.sent += taken;
        if self.sent == self.packets.len() {
            self.packets.clear();
            self.sent = 0;
        }
        taken
    }

    #[cold]
    fn first_held(&mut self) -> usize {
        while self
            .gates
            .pop_front_if(|(_, latch)| latch.is_open())
            .is_some()
        {}
        self.gates
            .front()
            .map_or(self.packets.len(), |&(position, _)| position)
    }
}
