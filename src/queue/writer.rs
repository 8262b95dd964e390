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
    /// Appends a copy of `packet`, and gives that for a last edit.
    #[inline(always)]
    pub(crate) fn write(&mut self, packet: &Packet) -> &mut Packet {
        // Unlike `push`, this copies the packet once, straight to its place.
        let place = self.packets.len();
        self.packets.extend_from_slice(std::slice::from_ref(packet));
        &mut self.packets[place]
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

    /// Whether it should be flushed before more is written. That bounds the backlog.
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        const BATCH: usize = 128;
        self.packets.len() >= BATCH || !self.gates.is_empty()
    }

    /// Offers the packets that may go to `send`, which says how many it took.
    #[inline(always)]
    pub(super) fn flush(&mut self, mut send: impl FnMut(&[Packet]) -> usize) {
        // The usual case, for which `send` is compiled apart. A lone packet cannot be half sent.
        if let ([_], true) = (self.packets.as_slice(), self.gates.is_empty()) {
            if send(&self.packets[..1]) == 1 {
                self.packets.clear();
            }
        } else {
            self.flush_many(send);
        }
    }

    #[inline(never)]
    fn flush_many(&mut self, mut send: impl FnMut(&[Packet]) -> usize) {
        let end = if self.gates.is_empty() {
            self.packets.len()
        } else {
            self.first_held()
        };
        let ready = &self.packets[self.sent..end];
        if !ready.is_empty() {
            self.sent += send(ready);
        }
        if self.sent == self.packets.len() {
            self.packets.clear();
            self.sent = 0;
        }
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
