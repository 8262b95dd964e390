//! Moves packets from their slots into records.

use super::Recorder;
use super::pool::{Outlet, Pool};
use crate::format::definition::Definition;
use crate::format::event::PacketRow;
use crate::format::record::put;
use crate::format::{dispatch, stream};
use crate::model::Flags;
use crate::segment::census::{self, Handover};
use crate::slot::Slot;
use std::sync::MutexGuard;
use std::sync::atomic::Ordering::{Relaxed, Release};

pub(super) struct Packets {
    pub dispatches: Outlet,
    pub barriers: Outlet,
    dispatch_state: dispatch::State,
    barrier_state: PacketRow,
}

impl Packets {
    pub fn new(pool: &'static Pool) -> Self {
        Self {
            dispatches: Outlet::new(pool, stream::DISPATCHES),
            barriers: Outlet::new(pool, stream::BARRIERS),
            dispatch_state: dispatch::State::default(),
            barrier_state: PacketRow::default(),
        }
    }
}

/// The right to record packets, held for a batch.
///
/// Both methods clear [`Flags::RECORDED`] in the slot, which the caller then frees when it likes.
/// Wherever the process dies, a reader finds the packet either in its slot or in a record.
pub struct PacketWriter<'a> {
    pub(super) recorder: &'a Recorder,
    /// `None` in a forked child.
    pub(super) packets: Option<MutexGuard<'a, Packets>>,
}

impl PacketWriter<'_> {
    /// Records a packet with these flags in place of the slot's. It can be read on return, unless
    /// the log is too far behind, and then it is counted as lost.
    #[inline]
    pub fn finished(&mut self, slot: &Slot, flags: Flags, start_ns: u64, end_ns: u64) {
        let Some(packets) = self.packets.as_deref_mut() else {
            return;
        };
        if census::is_dispatch(slot) {
            let to = Handover {
                to: stream::DISPATCHES,
                count: packets.dispatches.count(),
            };
            hand_over(self.recorder, slot, to, || {
                let dispatch = census::dispatch(slot, flags, start_ns, end_ns);
                put(
                    &mut packets.dispatches,
                    &mut packets.dispatch_state,
                    &dispatch,
                );
            });
        } else {
            let to = Handover {
                to: stream::BARRIERS,
                count: packets.barriers.count(),
            };
            hand_over(self.recorder, slot, to, || {
                let barrier = census::packet(slot, flags, start_ns, end_ns);
                put(&mut packets.barriers, &mut packets.barrier_state, &barrier);
            });
        }
    }

    /// Records that a packet's queue was destroyed under it. It stays in flight for ever.
    pub fn abandoned(&mut self, slot: &Slot) {
        if self.packets.is_none() {
            return;
        }
        let abandoned = &self.recorder.control.abandoned;
        // Relaxed: the lock orders the count.
        let count = abandoned.load(Relaxed);
        let flags = slot.flags() - Flags::UNRECORDED;
        let packet = census::packet(slot, flags, 0, 0);
        hand_over(
            self.recorder,
            slot,
            Handover {
                to: Handover::ABANDONED,
                count,
            },
            || {
                self.recorder.define(&Definition::Abandoned(&packet));
                // Release: pairs with `Census::take`.
                abandoned.store(count + u64::from(census::is_dispatch(slot)), Release);
            },
        );
    }
}

#[inline(always)]
fn hand_over(recorder: &Recorder, slot: &Slot, to: Handover, record: impl FnOnce()) {
    let flags = slot.flags();
    // Release, three times: the process may die after any store, so they must land in this order
    // for `Census::take`.
    recorder.control.handover.0.store(to.word(), Release);
    slot.flags.store((flags | Flags::LEAVING).bits(), Release);
    record();
    slot.flags.store((flags - Flags::RECORDED).bits(), Release);
}
