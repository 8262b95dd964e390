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

/// The value that fills a slot once its packet is consumed. If a producer later makes the header
/// valid without writing the body, the packet is recognised by this value.
pub const POISON: u64 = 0xdead_5107_dead_5107;

pub struct Ring {
    /// The GPU addresses of the ring's slots and of the queue's `amd_queue_t`.
    addresses: [u64; 2],
    /// The addresses at which this process reaches the ring's slots and the queue's `amd_queue_t`.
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
        // SAFETY: the index is masked to the ring's size, `Ring::new` checked that the ring is
        // aligned and mapped, and its caller promises not to use the ring after it is unmapped.
        unsafe { &*((self.host[0] + 64 * (index & (self.slots - 1))) as *const _) }
    }

    fn field64(&self, offset: u64) -> &AtomicU64 {
        // SAFETY: every caller passes the offset of an aligned 64-bit field of `amd_queue_t`, which
        // stays mapped for as long as the ring is used.
        unsafe { AtomicU64::from_ptr((self.host[1] + offset) as *mut _) }
    }

    fn field32(&self, offset: u64) -> &AtomicU32 {
        // SAFETY: every caller passes the offset of an aligned 32-bit field of `amd_queue_t`, which
        // stays mapped for as long as the ring is used.
        unsafe { AtomicU32::from_ptr((self.host[1] + offset) as *mut _) }
    }

    /// The packet at `index`, if its header is valid and its slot is not still an older packet's.
    #[inline]
    pub fn peek(&self, index: u64) -> Option<Raw> {
        let slot = self.slot(index);
        // Acquire: pairs with the producer's release of the header, so that the relaxed loads of
        // the packet's body see what the producer wrote before it.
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

    /// Hands the slot at the read index, which holds `packet`, back to the producers, and advances
    /// the read index.
    #[inline]
    pub fn consume(&mut self, packet: &Raw) {
        let slot = self.slot(self.read);
        // Relaxed: the release of the header publishes these stores.
        slot[1..]
            .iter()
            .for_each(|word| word.store(POISON, Ordering::Relaxed));
        // Release: pairs with the load of a producer that waits for the header to turn invalid, and
        // then writes the slot. As on hardware, only the type is changed in the header.
        slot[0].store(packet.0[0] & !0xff | u64::from(INVALID), Ordering::Release);
        self.read += 1;
        // Release: pairs with the producer's load of the read index, before it reuses the slot.
        self.field64(READ_INDEX).store(self.read, Ordering::Release);
    }

    pub fn write_index(&self) -> u64 {
        // Relaxed: the write index is read only after the doorbell was read with acquire ordering,
        // and a producer advances the write index before it rings.
        self.field64(WRITE_INDEX).load(Ordering::Relaxed)
    }

    fn has_property(&self, property: u32) -> bool {
        // Acquire: pairs with the release by which the runtime updates the queue's properties after
        // it has taken scratch memory back.
        self.field32(PROPERTIES).load(Ordering::Acquire) & property != 0
    }

    pub fn is_profiling(&self) -> bool {
        self.has_property(PROFILING)
    }

    /// Whether the runtime wants the queue's scratch back after one dispatch.
    pub fn scratch_is_single_use(&self) -> bool {
        self.has_property(USE_SCRATCH_ONCE)
    }

    /// The bytes of scratch memory that the queue now has for each work-item of a 64-wide
    /// wavefront.
    pub fn scratch_per_lane(&self) -> u64 {
        // Relaxed: the runtime writes the scratch size before it clears the queue's error signal,
        // and that signal is read with acquire ordering first.
        self.field32(SCRATCH_PER_LANE)
            .load(Ordering::Relaxed)
            .into()
    }

    pub fn error_signal(&self) -> u64 {
        // Relaxed: the runtime writes the error signal's handle before the queue's doorbell first
        // rings, and the doorbell is read with acquire ordering.
        self.field64(ERROR_SIGNAL).load(Ordering::Relaxed)
    }
}
