//! Reads the slots and tallies into a checkpoint, without stopping the threads that write them. The
//! log thread does this for its own process, and a reader does it for another process's segment.

use super::{Control, SlotBlock, TallyBlock, unpack};
use crate::format::checkpoint::Checkpoint;
use crate::format::{PerStream, stream};
use crate::model::{BarrierKind, Dispatch, Ending, Flags, Packet};
use crate::os::clock;
use crate::slot::{Slot, state, word};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::fence;

const KERNEL_DISPATCH: u8 = 2;

/// Stands in [`Control::leaving_to`] in place of a stream when the packet is being abandoned. The
/// number beside it is then compared with [`Control::abandoned`].
pub const ABANDONED: usize = 0xff;

/// Whether a slot holds a kernel dispatch. The load is Relaxed, as in [`dispatch`]: the caller
/// either owns the slot or checks afterwards that the slot was not reused.
#[inline(always)]
pub fn is_dispatch(slot: &Slot) -> bool {
    slot.packet[0].load(Relaxed) as u8 == KERNEL_DISPATCH
}

/// Reads a slot as a dispatch, by the layout of an AQL kernel dispatch packet.
///
/// Every load is Relaxed. The caller either owns the slot, or has acquired it through its state and
/// checks afterwards that it was not reused.
#[inline(always)]
pub fn dispatch(slot: &Slot, flags: Flags, start_ns: u64, end_ns: u64) -> Dispatch {
    let word = |index: usize| slot.packet[index].load(Relaxed);
    let (w0, w1, w2, w3) = (word(0), word(1), word(2), word(3));
    let context = slot.context.load(Relaxed);
    Dispatch {
        id: word(word::DISPATCH_ID),
        queue: slot.queue.load(Relaxed),
        sequence: slot.sequence.load(Relaxed),
        kernel: slot.kernel.load(Relaxed),
        thread: slot.thread.load(Relaxed),
        stream: slot.stream.load(Relaxed),
        correlation: word(word::CORRELATION),
        range: context >> u16::BITS,
        stack: (context as u16).into(),
        flags,
        header: w0 as u16,
        setup: (w0 >> 16) as u16,
        workgroup: [(w0 >> 32) as u16, (w0 >> 48) as u16, w1 as u16],
        grid: [(w1 >> 32) as u32, w2 as u32, (w2 >> 32) as u32],
        scratch: w3 as u32,
        lds: (w3 >> 32) as u32,
        signal: slot.signal(),
        submit_ns: slot.submit_ns.load(Relaxed),
        start_ns,
        end_ns,
    }
}

/// Reads a slot as the kind of packet that its header names. The loads are Relaxed for the reason
/// that [`dispatch`] gives.
pub fn packet(slot: &Slot, flags: Flags, start_ns: u64, end_ns: u64) -> Packet {
    let dispatch = dispatch(slot, flags, start_ns, end_ns);
    if dispatch.header as u8 == KERNEL_DISPATCH {
        return Packet::Dispatch(dispatch);
    }
    let mut barrier = dispatch.as_barrier(std::array::from_fn(|index| {
        slot.packet[1 + index].load(Relaxed)
    }));
    // HIP does not clear the reserved fields of a barrier-value packet, so they hold stray bytes of
    // its stack. We clear them to keep those bytes out of the trace.
    if barrier.kind() == BarrierKind::Value {
        barrier.setup &= 0xff;
        barrier.words[3] &= u64::from(u32::MAX);
        barrier.words[4] = 0;
    }
    Packet::Barrier(barrier)
}

/// Reads a slot as a packet that has not finished. The load is Relaxed for the reason that
/// [`dispatch`] gives.
pub fn unfinished(slot: &Slot, flags: Flags) -> Packet {
    let released_ns = match is_dispatch(slot) && flags.contains(Flags::DEFERRED) {
        true => slot.packet[word::RELEASED].load(Relaxed),
        false => 0,
    };
    packet(slot, flags - Flags::UNRECORDED, released_ns, released_ns)
}

/// Copies the packet in a slot that another thread or process may be changing. Returns `None` if
/// the slot is free, if its packet is not part of the trace, or if the slot was reused during the
/// copy. `has_left` says that the record of the packet with `Flags::LEAVING` already exists.
///
/// A packet is identified by its queue and sequence number, which never repeat. We read that pair
/// before and after copying the other fields, and each time also check that the slot is not free.
/// The writer frees a slot before it refills it, and marks it as in use only when all fields are
/// stored. So if the pair is unchanged and the slot was in use both times, all fields are of one
/// packet. A packet that finishes during the copy is missed, which is right: it is no longer in
/// flight.
fn in_flight(slot: &Slot, has_left: bool) -> Option<Packet> {
    // Acquire: pairs with the Release by which the tool library publishes a slot's state, so that
    // we see the fields that it stored before.
    if slot.state.load(Acquire) == state::FREE {
        return None;
    }
    let place = || (slot.queue.load(Acquire), slot.sequence.load(Acquire));
    let before = place();
    // The state is loaded again because the queue and sequence that we just read may belong to the
    // slot's next packet, which may be only half stored. Their Acquire loads keep this load after
    // them, so it sees either FREE or the Release that published that packet whole.
    let filled = slot.state.load(Acquire) != state::FREE;
    let flags = slot.flags();
    if !filled || !flags.contains(Flags::RECORDED) || (flags.contains(Flags::LEAVING) && has_left) {
        return None;
    }
    let packet = unfinished(slot, flags);
    // This fence keeps the Relaxed loads of the copy ahead of the checks below, which tell whether
    // the slot was freed or reused in the meantime.
    fence(Acquire);
    (slot.state.load(Acquire) != state::FREE && place() == before).then_some(packet)
}

/// The parts of a live segment that a checkpoint is made from.
pub struct SlotScan<'a> {
    pub control: &'a Control,
    pub slots: Vec<&'a SlotBlock>,
    pub tallies: Vec<&'a TallyBlock>,
}

impl SlotScan<'_> {
    /// Sums the tallies. Returns how many dispatches were seen, how many filtered, and how many
    /// went untimed.
    fn ledger_counts(&self) -> [u64; 3] {
        self.tallies
            .iter()
            .copied()
            .flatten()
            .fold([0; 3], |sum, tally| {
                // Acquire: pairs with the Release by which a submitter counts a dispatch. The
                // submitter raises `seen` last and we read it first, so every dispatch in `seen` is
                // also in a slot or in one of the other counts.
                let own =
                    [&tally.seen, &tally.filtered, &tally.lost].map(|count| count.load(Acquire));
                std::array::from_fn(|i| sum[i].saturating_add(own[i]))
            })
    }

    /// Makes a checkpoint that lists up to `listed` packets of each queue. `counts` holds each
    /// stream's count of records, and must have been read before this call. `ended` says that the
    /// process is dead or exiting.
    pub fn checkpoint(&self, counts: PerStream, listed: usize, ended: bool) -> Checkpoint {
        let control = self.control;
        let before = self.ledger_counts();
        // Acquire, twice: these pair with the Release stores in `PacketWriter::abandoned` and
        // `move_to_record`. They tell us whether the packet that is leaving its slot has a record
        // yet.
        let abandoned = control.abandoned.load(Acquire);
        let (number, stream) = unpack(control.leaving_to.0.load(Acquire));
        let has_left = *counts.get(stream).unwrap_or(&abandoned) > number;

        let mut queues = BTreeMap::<u32, OldestPackets>::new();
        let mut counted = abandoned;
        for packet in self
            .slots
            .iter()
            .copied()
            .flatten()
            .filter_map(|slot| in_flight(slot, has_left))
        {
            counted = counted.saturating_add(matches!(packet, Packet::Dispatch(_)).into());
            queues
                .entry(packet.place().0)
                .or_default()
                .offer(packet, listed);
        }

        let [seen, filtered, untimed] = self.ledger_counts();
        let accounted = counts[stream::DISPATCHES]
            .saturating_add(filtered)
            .saturating_add(untimed);
        let is_settled = ended
            && before == [seen, filtered, untimed]
            && control.count(stream::DISPATCHES) <= counts[stream::DISPATCHES]
            && control.abandoned.load(Acquire) == abandoned;
        // If nothing changed during the scan, the dispatches in flight are those that we found.
        // While packets are being submitted and recorded, no scan finds them all at one instant.
        // Then we take the dispatches that had been seen by the end of the scan, less those that
        // were recorded, filtered or untimed. The Acquire load just above pairs with
        // `PacketWriter::abandoned`.
        let in_flight = if is_settled {
            counted
        } else {
            seen.saturating_sub(accounted)
        };
        // A submitter counts a dispatch as seen only after it has published the slot. One that was
        // stopped between the two leaves `seen` too low by one, and we correct that. In a process
        // that has ended, a greater difference is a real fault, and is left to unbalance the
        // ledger. The load of `seen` is Relaxed, since it only asks whether a tally was ever used.
        let submitters = self
            .tallies
            .iter()
            .copied()
            .flatten()
            .filter(|tally| tally.seen.load(Relaxed) != 0)
            .count();
        let uncounted = accounted.saturating_add(in_flight).saturating_sub(seen);
        let seen = if !is_settled || uncounted <= submitters as u64 + 1 {
            seen + uncounted
        } else {
            seen
        };

        // Relaxed, for the counters and the two switches below: each is a value by itself and
        // publishes no other data.
        let counters = control
            .counters
            .iter()
            .take(control.counters_used.load(Relaxed) as usize);
        Checkpoint {
            at_ns: clock::boottime_ns(),
            unix_ns: clock::unix_ns(),
            ending: if control.exited.load(Relaxed) != 0 {
                Ending::Exited
            } else {
                Ending::Running
            },
            capturing: control.capturing.load(Relaxed) != 0,
            exact: ended,
            seen,
            filtered,
            untimed,
            in_flight,
            counts,
            counters: counters.map(|counter| counter.load(Relaxed)).collect(),
            depths: queues
                .iter()
                .map(|(&queue, oldest)| (queue, oldest.depth))
                .collect(),
            packets: oldest_of_each_queue_first(queues, listed),
            ..Checkpoint::default()
        }
    }
}

/// Collects the oldest packets in flight on one queue, from a scan that meets them in any order.
#[derive(Default)]
struct OldestPackets {
    packets: Vec<Packet>,
    /// Enough older packets have been found that none with this sequence number or a later one
    /// needs to be kept.
    too_new: Option<u64>,
    /// How many packets of the queue the scan has met, whether or not they were kept.
    depth: u64,
}

impl OldestPackets {
    fn offer(&mut self, packet: Packet, most: usize) {
        self.depth += 1;
        if self
            .too_new
            .is_none_or(|sequence| packet.place().1 < sequence)
        {
            self.packets.push(packet);
            if self.packets.len() / 2 > most {
                self.trim(most);
            }
        }
    }

    fn trim(&mut self, most: usize) {
        self.packets.sort_unstable_by_key(Packet::place);
        self.too_new = self.packets.get(most).map(|packet| packet.place().1);
        self.packets.truncate(most);
    }
}

/// Lists every queue's oldest packet, then every queue's second oldest, and so on. A checkpoint
/// that has room for only part of the list then still says what each queue is stuck at.
fn oldest_of_each_queue_first(queues: BTreeMap<u32, OldestPackets>, most: usize) -> Vec<Packet> {
    let mut ranked = Vec::new();
    for mut oldest in queues.into_values() {
        oldest.trim(most);
        ranked.extend(oldest.packets.into_iter().enumerate());
    }
    ranked.sort_unstable_by_key(|(rank, packet)| (*rank, packet.place()));
    ranked.into_iter().map(|(_, packet)| packet).collect()
}
