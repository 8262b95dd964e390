//! The intercept writer: where packets gather between the interceptors and the real queue.

use std::collections::VecDeque;
use std::sync::Arc;

use super::gate::GateWait;
use crate::aql::Packet;
use crate::os::sync::atomic::{AtomicU64, Ordering::Relaxed};
use crate::os::{Worker, now_ns};

/// Collects the packets that a submit callback writes, for the back end to send once the callback
/// has returned. Packets that the real queue has no room for, or that a gate defers, stay here as
/// the queue's backlog.
#[derive(Default)]
pub(crate) struct Writer {
    packets: Vec<Packet>,
    /// How many of `packets` have been sent.
    sent: usize,
    /// The length of `packets` just after the current submission's last follower, or 0 if it has none.
    follower_end: usize,
    /// The closed gates among `packets`, in order.
    deferrals: VecDeque<Deferral>,
    /// The thread that tries a backlog again, which is woken when one of those gates opens.
    poller: Option<&'static Worker>,
}

/// A gate that keeps one packet, and all that follow it, on the host.
struct Deferral {
    /// The place of that packet among the writer's packets.
    position: usize,
    wait: Arc<GateWait>,
    /// The word of the packet's slot that gets the time at which the packet went on.
    released: Option<&'static AtomicU64>,
}

impl Writer {
    /// A writer whose backlog `thread` tries again.
    pub(crate) fn retried_by(thread: &'static Worker) -> Self {
        Self {
            poller: Some(thread),
            ..Self::default()
        }
    }

    /// Appends a copy of `packet`, and returns the copy for a last edit.
    #[inline(always)]
    pub(crate) fn write(&mut self, packet: &Packet) -> &mut Packet {
        // `push` would copy the packet to the stack first. This copies it straight to its place.
        let place = self.packets.len();
        self.packets.extend_from_slice(std::slice::from_ref(packet));
        &mut self.packets[place]
    }

    /// Appends a packet of our own that the program must not notice: the program's read index
    /// passes the packet before it without waiting for this one.
    pub(crate) fn write_follower(&mut self, packet: &Packet) {
        self.write(packet);
        self.follower_end = self.packets.len();
    }

    /// How many packets the GPU must take from here to have taken what a submit callback has just
    /// written. Call it once after each callback, while none of the packets has been sent.
    #[inline(always)]
    pub(crate) fn end_of_submission(&mut self) -> u64 {
        let length = self.packets.len();
        if self.follower_end != 0 && std::mem::take(&mut self.follower_end) == length {
            return length as u64 - 1;
        }
        length as u64
    }

    /// Keeps the next packet that is written, and all after it, until the gate of `wait` opens.
    pub(crate) fn defer(&mut self, wait: Arc<GateWait>) {
        wait.wake_on_opening(self.poller);
        self.deferrals.push_back(Deferral {
            position: self.packets.len(),
            wait,
            released: None,
        });
    }

    /// Has `word` set to the time at which the packet that was last deferred goes on.
    pub(crate) fn note_release_in(&mut self, word: &'static AtomicU64) {
        if let Some(deferral) = self.deferrals.back_mut() {
            deferral.released = Some(word);
        }
    }

    /// How many packets have been written since the writer was last empty.
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.packets.len()
    }

    /// Whether a packet that has not been sent completes `signal`.
    pub(crate) fn completes(&self, signal: u64) -> bool {
        let mut unsent = self.packets[self.sent..].iter();
        unsent.any(|packet| packet.completion_signal() == Some(signal))
    }

    /// Takes back all that was written or deferred since [`Self::len`] gave `length`.
    pub(crate) fn rewind(&mut self, length: usize) {
        self.packets.truncate(length);
        (self.deferrals).retain(|deferral| deferral.position < length);
        self.follower_end = 0;
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.packets.is_empty()
    }

    /// Whether to flush before taking in another packet. That keeps the backlog short, and leaves
    /// the packets behind a deferred one in the program's ring.
    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        const BATCH: usize = 128;
        self.packets.len() >= BATCH || !self.deferrals.is_empty()
    }

    /// Offers `send` the packets that no gate keeps back. `send` returns how many of them it took.
    #[inline(always)]
    pub(crate) fn flush(&mut self, mut send: impl FnMut(&[Packet]) -> usize) {
        // Most doorbells announce one packet. Compiling `send` apart for that case saves over a
        // twentieth of a dispatch's instructions. A lone packet cannot have been partly sent.
        if self.packets.len() != 1 || !self.deferrals.is_empty() {
            self.flush_many(send);
        } else if send(&self.packets[..1]) == 1 {
            self.packets.clear();
        }
    }

    /// Does the work of [`Self::flush`] for any number of packets, with or without gates among them.
    #[inline(never)]
    fn flush_many(&mut self, mut send: impl FnMut(&[Packet]) -> usize) {
        let end = if self.deferrals.is_empty() {
            self.packets.len()
        } else {
            self.first_deferred()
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

    /// Forgets the gates that have opened, and returns the place of the first packet that is still
    /// kept back. If none is, that is the number of packets.
    #[cold]
    fn first_deferred(&mut self) -> usize {
        while let Some(opened) = self.deferrals.pop_front_if(|first| first.wait.is_open()) {
            if let Some(word) = opened.released {
                // Relaxed: only readers of the live trace use the time, and it guards no other data.
                word.store(now_ns(), Relaxed);
            }
        }
        let first = self.deferrals.front();
        first.map_or(self.packets.len(), |deferral| deferral.position)
    }
}
