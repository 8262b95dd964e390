//! A queue's doorbell: which packets have been rung for, and since when.
//!
//! Hardware sees every store to a doorbell, but a poller sees only the last. When two producers
//! ring out of order, the lower value can hide the higher. Only a packet that was already valid
//! when another value was seen can have been hidden so. Such a packet runs after a long wait, with
//! a warning. Any other packet that nobody rang for never runs.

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
    /// One past the last packet that was rung for.
    rung: u64,
    /// For each rise of `rung`: its new value, and when that was seen.
    rises: VecDeque<(u64, Nanos)>,
    /// One past the last packet whose ring may have been hidden.
    perhaps_rung: u64,
    /// Since when the next packet has been valid with no ring, and whether that has been said.
    unrung: Option<(Nanos, bool)>,
}

impl Doorbell {
    pub fn new(register: &'static AtomicU64) -> Self {
        // Relaxed: no producer knows of this doorbell until the ioctl returns.
        register.store(NEVER_RUNG, Ordering::Relaxed);
        Self {
            register,
            last_value: NEVER_RUNG,
            rung: 0,
            rises: VecDeque::new(),
            perhaps_rung: 0,
            unrung: None,
        }
    }

    pub fn is(&self, register: &AtomicU64) -> bool {
        std::ptr::eq(self.register, register)
    }

    /// When the ring for the packet at `index` was seen. Indices must not go down between calls.
    #[inline]
    pub fn rung_at(&mut self, index: u64) -> Option<Nanos> {
        while self.rises.front()?.0 <= index {
            self.rises.pop_front();
        }
        Some(self.rises.front()?.1)
    }

    pub fn poll(&mut self, ring: &Ring, shared: &mut Shared) -> Result<(), Violation> {
        // Acquire: pairs with the producer's store, which follows its packets and its reservation.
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
            self.rise(value + 1, shared.read_clock());
        }
        self.perhaps_rung = self.perhaps_rung.max(self.rung);
        while self.perhaps_rung < write && ring.peek(self.perhaps_rung).is_some() {
            self.perhaps_rung += 1;
        }
        shared.round.expects_host = true;
        Ok(())
    }

    fn rise(&mut self, rung: u64, now: Nanos) {
        self.rung = rung;
        self.rises.push_back((rung, next_tick(now)));
        self.unrung = None;
    }

    /// Looks for a packet with no ring. Called when all that were rung for have been consumed.
    pub fn watch_for_unrung(&mut self, queue: u32, ring: &Ring, shared: &mut Shared) {
        let (index, now) = (self.rung, shared.round.now);
        let perhaps_hidden = self.perhaps_rung > index;
        // Without prefetching, stay off the cache line that a producer is about to write.
        if !perhaps_hidden && (!shared.config.prefetch || ring.peek(index).is_none()) {
            return;
        }
        let (since, said) = self.unrung.get_or_insert((now, false));
        if perhaps_hidden && now >= *since + HIDDEN_RING_WAIT {
            report::warn(format_args!(
                "queue {queue}: saw no doorbell for packet {index}; running it, \
                 since a producer that rang out of order could have overwritten one"
            ));
            shared.log.note(format_args!("assumed_ring\t{queue}"));
            self.rise(self.perhaps_rung, now);
        } else if now >= *since + MISSED_RING_WAIT && !std::mem::replace(said, true) {
            report::warn(format_args!(
                "queue {queue}: packet {index} has been valid for 2 s, but no doorbell has rung for it"
            ));
        }
    }
}
