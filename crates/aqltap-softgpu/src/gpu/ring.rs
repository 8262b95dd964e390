//! A queue's ring and its `amd_queue_t`: all memory that the processor shares with producers.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use crate::memory::View;
use crate::packet::{INVALID, Raw};

const WRITE_INDEX: u64 = 56;
const READ_INDEX: u64 = 128;
const SCRATCH_PER_LANE: u64 = 176;
const PROPERTIES: u64 = 180;
const ERROR_SIGNAL: u64 = 192;
const QUEUE_BYTES: u64 = 200;

const PROFILING: u32 = 1 << 3;
const USE_SCRATCH_ONCE: u32 = 1 << 4;

/// What a consumed slot is filled with, so that a packet written in part cannot pass for whole.
pub const POISON: u64 = 0xdead_5107_dead_5107;

pub struct Ring {
    /// The GPU addresses of the slots and of the `amd_queue_t`.
    addresses: [u64; 2],
    /// The same, in this process.
    host: [u64; 2],
    slots: u64,
    read: u64,
}

impl Ring {
    /// # Safety
    /// The ring must not be used once [`Self::is_mapped`] would be false.
    pub unsafe fn new(view: View<'_>, base: u64, bytes: u32, read_index: u64) -> Option<Self> {
        let addresses = [base, read_index.checked_sub(READ_INDEX)?];
        let host = [
            view.locate(addresses[0], bytes.into(), 64).ok()? as u64,
            view.locate(addresses[1], QUEUE_BYTES, 64).ok()? as u64,
        ];
        let slots = u64::from(bytes / 64);
        slots.is_power_of_two().then_some(Self {
            addresses,
            host,
            slots,
            read: 0,
        })
    }

    pub fn is_mapped(&self, view: View<'_>) -> bool {
        self.addresses
            .iter()
            .all(|&address| view.mapping(address).is_ok())
    }

    pub fn slots(&self) -> u64 {
        self.slots
    }

    /// The index of the next packet to consume.
    pub fn read(&self) -> u64 {
        self.read
    }

    fn slot(&self, index: u64) -> &[AtomicU64; 8] {
        // SAFETY: the slot lies within the ring, which is aligned and mapped (see `new`).
        unsafe { &*((self.host[0] + 64 * (index & (self.slots - 1))) as *const _) }
    }

    fn field64(&self, offset: u64) -> &AtomicU64 {
        // SAFETY: each offset above is that of an aligned field within the mapped structure.
        unsafe { AtomicU64::from_ptr((self.host[1] + offset) as *mut _) }
    }

    fn field32(&self, offset: u64) -> &AtomicU32 {
        // SAFETY: as in `field64`.
        unsafe { AtomicU32::from_ptr((self.host[1] + offset) as *mut _) }
    }

    /// The packet at `index`, if its header is valid and its slot is not still an older packet's.
    #[inline]
    pub fn peek(&self, index: u64) -> Option<Raw> {
        let slot = self.slot(index);
        // Acquire: pairs with the producer's release of the header, and orders the body after it.
        let first = slot[0].load(Ordering::Acquire);
        if first as u8 == INVALID || index >= self.read + self.slots {
            return None;
        }
        let mut packet = Raw([first; 8]);
        for (copy, word) in packet.0.iter_mut().zip(slot).skip(1) {
            *copy = word.load(Ordering::Relaxed);
        }
        Some(packet)
    }

    /// Hands the slot of `packet`, the next one, back to the producers.
    #[inline]
    pub fn consume(&mut self, packet: &Raw) {
        let slot = self.slot(self.read);
        // Relaxed: the store of the read index publishes these. Like hardware, this changes only
        // the type in the header.
        slot[0].store(packet.0[0] & !0xff | u64::from(INVALID), Ordering::Relaxed);
        slot[1..]
            .iter()
            .for_each(|word| word.store(POISON, Ordering::Relaxed));
        self.read += 1;
        // Release: pairs with the producer's load of the read index, before it reuses the slot.
        self.field64(READ_INDEX).store(self.read, Ordering::Release);
    }

    pub fn write_index(&self) -> u64 {
        // Relaxed: read after the acquire of a doorbell, which the reservation came before.
        self.field64(WRITE_INDEX).load(Ordering::Relaxed)
    }

    fn has_property(&self, property: u32) -> bool {
        // Acquire: pairs with the runtime's release when it has taken scratch back.
        self.field32(PROPERTIES).load(Ordering::Acquire) & property != 0
    }

    pub fn is_profiling(&self) -> bool {
        self.has_property(PROFILING)
    }

    /// Whether the runtime wants the queue's scratch back after one dispatch.
    pub fn scratch_is_on_loan(&self) -> bool {
        self.has_property(USE_SCRATCH_ONCE)
    }

    /// Bytes of scratch for each lane of a 64-lane wave.
    pub fn scratch_per_lane(&self) -> u64 {
        // Relaxed: read after the acquire of the error signal, which the runtime clears last.
        self.field32(SCRATCH_PER_LANE)
            .load(Ordering::Relaxed)
            .into()
    }

    pub fn error_signal(&self) -> u64 {
        // Relaxed: written before the first doorbell.
        self.field64(ERROR_SIGNAL).load(Ordering::Relaxed)
    }
}
