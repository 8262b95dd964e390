//! A queue's doorbell: which packets have been rung for, and since when.
//!
//! Hardware sees every store to a doorbell, but the software GPU polls, and sees only the last.
//! When two producers ring out of order, the lower value can overwrite the higher before it is
//! seen. That can have happened only to a packet that was already valid when another value was
//! seen, so such a packet runs after a long wait, with a warning. Any other packet that nobody rang
//! for never runs.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Violation;
use super::machine::Shared;
use super::ring::Ring;
use crate::clock::{Nanos, next_tick};
use crate::report;

const NEVER_RUNG: u64 = u64::MAX;
const HIDDEN_RING_WAIT: Nanos = 250_000_000;
const MISSED_RING_WAIT: Nanos = 2_000_000_000;

pub struct Doorbell {
    register: &'static AtomicU64,
    last_value: u64,
    /// The index after that of the last packet for which the doorbell was rung.
    rung: u64,
    /// Each ring of the doorbell whose packets have not all started: the index after its last
    /// packet, and the time at which the ring was seen.
    rings_seen: VecDeque<(u64, Nanos)>,
    /// The index after that of the last packet whose ring may have been overwritten by a lower one
    /// before it was seen.
    perhaps_rung: u64,
    /// If the next packet is valid but its doorbell has not rung: since when, and whether a warning
    /// has been printed.
    unrung: Option<(Nanos, bool)>,
}

impl Doorbell {
    pub fn new(register: &'static AtomicU64) -> Self {
        // Relaxed: no producer knows of this doorbell until the ioctl that creates the queue has
        // returned.
        register.store(NEVER_RUNG, Ordering::Relaxed);
        Self {
            register,
            last_value: NEVER_RUNG,
            rung: 0,
            rings_seen: VecDeque::new(),
            perhaps_rung: 0,
            unrung: None,
        }
    }

    pub fn is(&self, register: &AtomicU64) -> bool {
        std::ptr::eq(self.register, register)
    }

    /// The time at which the doorbell was seen to ring for the packet at `index`, or `None` if it
    /// has not rung. Each call's index must be at least that of the previous call.
    #[inline]
    pub fn rung_at(&mut self, index: u64) -> Option<Nanos> {
        while self.rings_seen.front()?.0 <= index {
            self.rings_seen.pop_front();
        }
        Some(self.rings_seen.front()?.1)
    }

    pub fn poll(&mut self, ring: &Ring, shared: &mut Shared) -> Result<(), Violation> {
        // Acquire: pairs with the producer's store to the doorbell, so that the write index and the
        // packets that it wrote before ringing are visible.
        let value = self.register.load(Ordering::Acquire);
        if value == std::mem::replace(&mut self.last_value, value) || value == NEVER_RUNG {
            return Ok(());
        }
        let write = ring.write_index();
        if value >= self.rung {
            if value >= write || ring.peek(value).is_none() {
                return Err(Violation::Protocol(format!(
                    "doorbell past what is published: it names packet {value}, which is not valid \
                     (the write index is {write})"
                )));
            }
            self.record_ring(value + 1, shared.read_clock());
        }
        self.perhaps_rung = self.perhaps_rung.max(self.rung);
        while self.perhaps_rung < write && ring.peek(self.perhaps_rung).is_some() {
            self.perhaps_rung += 1;
        }
        shared.round.expects_host = true;
        Ok(())
    }

    fn record_ring(&mut self, rung: u64, now: Nanos) {
        self.rung = rung;
        self.rings_seen.push_back((rung, next_tick(now)));
        self.unrung = None;
    }

    /// Checks whether the next packet is valid although its doorbell has not rung. After a wait, it
    /// warns, and runs the packet if its ring may have been overwritten. It is called once all
    /// packets that were rung for have started.
    pub fn watch_for_unrung(&mut self, queue: u32, ring: &Ring, shared: &mut Shared) {
        let (index, now) = (self.rung, shared.round.now);
        let perhaps_hidden = self.perhaps_rung > index;
        // Unless prefetching is on, the next slot is not read. Reading it would take its cache line
        // from a producer that is about to write there, and distort benchmarks.
        if !perhaps_hidden && (!shared.config.prefetch || ring.peek(index).is_none()) {
            return;
        }
        let (since, warned) = self.unrung.get_or_insert((now, false));
        if perhaps_hidden && now >= *since + HIDDEN_RING_WAIT {
            report::warn(format_args!(
                "queue {queue}: saw no doorbell for packet {index}; running it, \
                 since a producer that rang out of order could have overwritten one"
            ));
            shared.log.note(format_args!("assumed_ring\t{queue}"));
            self.record_ring(self.perhaps_rung, now);
        } else if now >= *since + MISSED_RING_WAIT && !std::mem::replace(warned, true) {
            report::warn(format_args!(
                "queue {queue}: packet {index} has been valid for 2 s, but no doorbell has rung for it"
            ));
        }
    }
}
