//! The intercept writer.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::aql::Packet;
use crate::intercept::gate::Latch;
use crate::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Collects what a submit callback writes; the back end sends it once the callback has returned.
/// What the real queue has no room for stays here, as the backlog.
#[derive(Default)]
pub(crate) struct Writer {
    packets: Vec<Packet>,
    /// How many of `packets` have been sent.
    sent: usize,
    gates: VecDeque<Hold>,
}

/// Nothing is sent from `position` in the packets on, until `latch` opens.
struct Hold {
    position: usize,
    latch: Arc<Latch>,
    /// Where to write the time at which it did.
    released: Option<&'static AtomicU64>,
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
        self.gates.push_back(Hold {
            position: self.packets.len(),
            latch,
            released: None,
        });
    }

    /// Has `word` get the time at which the packet that was last deferred goes on.
    pub(crate) fn note_release_in(&mut self, word: &'static AtomicU64) {
        if let Some(hold) = self.gates.back_mut() {
            hold.released = Some(word);
        }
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
        while let Some(hold) = self.gates.pop_front_if(|hold| hold.latch.is_open()) {
            // Relaxed: it only informs readers of the live trace.
            hold.released
                .inspect(|word| word.store(crate::now_ns(), Relaxed));
        }
        self.gates
            .front()
            .map_or(self.packets.len(), |hold| hold.position)
    }
}
