//! Moves packets from their slots into records.
//!
//! The process may be killed at any instruction, and a reader must then find each packet exactly
//! once: in its slot, as in flight, or in a record. No single store can both add the record and
//! clear the slot, so the move has four steps, under the lock on the packet streams:
//!
//! 1. Store in `Control::leaving_to` which stream the record goes to, and the number it will get.
//! 2. Set `Flags::LEAVING` in the slot.
//! 3. Append the record, which raises the stream's count past that number.
//! 4. Clear `Flags::LEAVING` and `Flags::RECORDED` in the slot, after which readers ignore it.
//!
//! A reader that finds a slot with `LEAVING` compares the stream's count with the number in
//! `leaving_to`. If the count has passed it, the record exists and the slot is ignored. If not, the
//! packet counts as in flight. The lock lets only one packet move at a time, so one word serves all
//! slots.

use super::Recorder;
use super::buffers::{BufferPool, StreamWriter};
use crate::format::definition::Definition;
use crate::format::event::PreviousPacket;
use crate::format::record::put;
use crate::format::{dispatch, stream};
use crate::model::Flags;
use crate::segment::{pack, scan};
use crate::slot::Slot;
use std::sync::MutexGuard;
use std::sync::atomic::Ordering::{Relaxed, Release};

/// The streams of dispatches and of barriers, each with what its encoder remembers of earlier
/// records.
pub(super) struct PacketStreams {
    pub dispatches: StreamWriter,
    pub barriers: StreamWriter,
    dispatch_state: dispatch::State,
    barrier_state: PreviousPacket,
}

impl PacketStreams {
    pub fn new(pool: &'static BufferPool) -> Self {
        Self {
            dispatches: StreamWriter::new(pool, stream::DISPATCHES),
            barriers: StreamWriter::new(pool, stream::BARRIERS),
            dispatch_state: dispatch::State::default(),
            barrier_state: PreviousPacket::default(),
        }
    }
}

/// Records packets. It holds the lock on their streams, so keep it for one batch and no longer.
///
/// Both methods clear [`Flags::RECORDED`] in the slot, and the caller may free the slot at any
/// later time. Wherever the process dies, a reader finds the packet either in its slot or in a
/// record.
pub struct PacketWriter<'a> {
    pub(super) recorder: &'a Recorder,
    /// The locked streams. This is `None` in a forked child, which records nothing and must not
    /// wait for a lock that one of its parent's threads held at the fork.
    pub(super) packets: Option<MutexGuard<'a, PacketStreams>>,
}

impl PacketWriter<'_> {
    /// Fetches what the encoder remembers of these packets' kernels. Another core may have it, and
    /// fetching it all at once is quicker than for one record after another.
    #[inline]
    pub fn expect<'a>(&self, slots: impl Iterator<Item = &'a Slot>) {
        if let Some(packets) = &self.packets {
            // Relaxed: the caller has acquired the slots.
            (packets.dispatch_state).touch(slots.map(|slot| slot.kernel.load(Relaxed)));
        }
    }

    /// Records a finished packet, with `flags` in place of the slot's. The record can be read on
    /// return, unless the log thread is so far behind that no buffer is free; then it is counted as
    /// lost.
    #[inline]
    pub fn finished(&mut self, slot: &Slot, flags: Flags, start_ns: u64, end_ns: u64) {
        let Some(packets) = self.packets.as_deref_mut() else {
            return;
        };
        self.recorder.lasted(start_ns, end_ns);
        if scan::is_dispatch(slot) {
            let to = pack(packets.dispatches.count(), stream::DISPATCHES);
            move_to_record(self.recorder, slot, to, || {
                let dispatch = scan::dispatch(slot, flags, start_ns, end_ns);
                put(
                    &mut packets.dispatches,
                    &mut packets.dispatch_state,
                    &dispatch,
                );
            });
        } else {
            let to = pack(packets.barriers.count(), stream::BARRIERS);
            move_to_record(self.recorder, slot, to, || {
                let barrier = scan::packet(slot, flags, start_ns, end_ns);
                put(&mut packets.barriers, &mut packets.barrier_state, &barrier);
            });
        }
    }

    /// Records that a packet's queue was destroyed before the packet finished. Readers list the
    /// packet as in flight for ever.
    pub fn abandoned(&mut self, slot: &Slot) {
        if self.packets.is_none() {
            return;
        }
        let abandoned = &self.recorder.control.abandoned;
        // Relaxed: the count of abandoned dispatches is written only under the lock on the packet
        // streams, which this thread holds.
        let count = abandoned.load(Relaxed);
        let flags = slot.flags() - Flags::UNRECORDED;
        let packet = scan::packet(slot, flags, 0, 0);
        move_to_record(self.recorder, slot, pack(count, scan::ABANDONED), || {
            self.recorder.define(&Definition::Abandoned(&packet));
            // Release: pairs with the Acquire in `SlotScan::checkpoint`, so that a reader that
            // sees the new count also sees the record of the abandoned packet.
            abandoned.store(count + u64::from(scan::is_dispatch(slot)), Release);
        });
    }
}

/// Takes the four steps that this module's documentation lists. `to` is the packed number and
/// stream of the packet's record, and `record` appends that record.
#[inline(always)]
fn move_to_record(recorder: &Recorder, slot: &Slot, to: u64, record: impl FnOnce()) {
    let flags = slot.flags();
    // Release, three times: the process may die after any of these stores, so each must reach
    // memory after everything before it. They pair with the Acquire loads in
    // `SlotScan::checkpoint`.
    recorder.control.leaving_to.0.store(to, Release);
    slot.flags.store((flags | Flags::LEAVING).bits(), Release);
    record();
    slot.flags.store((flags - Flags::RECORDED).bits(), Release);
}
