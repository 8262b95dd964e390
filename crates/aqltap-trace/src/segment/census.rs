//! Reads the slots and tallies into a checkpoint, without stopping their writers.

use super::{Control, SlotBlock, TallyBlock};
use crate::format::checkpoint::Checkpoint;
use crate::format::{PerStream, stream};
use crate::model::{Barrier, BarrierKind, Dispatch, Ending, Flags, Packet};
use crate::os::clock;
use crate::slot::{Slot, state, word};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::fence;

const KERNEL_DISPATCH: u8 = 2;

/// Says where the [`Flags::LEAVING`] packet is going, so that whenever the process dies it counts once:
/// it has arrived when that count has passed `count`.
#[derive(Clone, Copy)]
pub struct Handover {
    /// A stream, or [`Handover::ABANDONED`].
    pub to: usize,
    pub count: u64,
}

impl Handover {
    pub const ABANDONED: usize = 0xff;

    #[inline(always)]
    pub fn word(self) -> u64 {
        self.count << 8 | self.to as u64
    }
}

// Relaxed, in the next three: the caller owns the slot, or checks afterwards that it held still.

#[inline(always)]
pub fn is_dispatch(slot: &Slot) -> bool {
    slot.packet[0].load(Relaxed) as u8 == KERNEL_DISPATCH
}

#[inline(always)]
pub fn dispatch(slot: &Slot, flags: Flags, start_ns: u64, end_ns: u64) -> Dispatch {
    let word = |index: usize| slot.packet[index].load(Relaxed);
    let (w0, w1, w2, w3) = (word(0), word(1), word(2), word(3));
    Dispatch {
        id: word(word::DISPATCH_ID),
        queue: slot.queue.load(Relaxed),
        sequence: slot.sequence.load(Relaxed),
        kernel: slot.kernel.load(Relaxed),
        thread: slot.thread.load(Relaxed),
        stream: slot.stream.load(Relaxed),
        correlation: word(word::CORRELATION),
        range: slot.range.load(Relaxed),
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

pub fn packet(slot: &Slot, flags: Flags, start_ns: u64, end_ns: u64) -> Packet {
    let dispatch = dispatch(slot, flags, start_ns, end_ns);
    if dispatch.header as u8 == KERNEL_DISPATCH {
        return Packet::Dispatch(dispatch);
    }
    let Dispatch {
        queue,
        sequence,
        kernel,
        thread,
        stream,
        correlation,
        range,
        header,
        setup,
        signal,
        submit_ns,
        ..
    } = dispatch;
    let words = std::array::from_fn(|index| slot.packet[1 + index].load(Relaxed));
    let mut barrier = Barrier {
        queue,
        sequence,
        kernel,
        thread,
        stream,
        correlation,
        range,
        flags,
        header,
        setup,
        words,
        signal,
        submit_ns,
        start_ns,
        end_ns,
    };
    // HIP leaves bytes of its stack in the reserved fields.
    if barrier.kind() == BarrierKind::Value {
        barrier.setup &= 0xff;
        barrier.words[3] &= u64::from(u32::MAX);
        barrier.words[4] = 0;
    }
    Packet::Barrier(barrier)
}

/// The slot's packet, if it has one that belongs to the trace and it held still.
fn in_flight(slot: &Slot, has_left: bool) -> Option<Packet> {
    // Acquire: pairs with the tracer's Release of the state, for the other fields.
    if slot.state.load(Acquire) == state::FREE {
        return None;
    }
    let place = || (slot.queue.load(Acquire), slot.sequence.load(Acquire));
    let before = place();
    // Acquire: a place from the slot's next use comes with that use's state, or with FREE.
    let filled = slot.state.load(Acquire) != state::FREE;
    let flags = slot.flags();
    if !filled || !flags.contains(Flags::RECORDED) || (flags.contains(Flags::LEAVING) && has_left) {
        return None;
    }
    let released_ns = match is_dispatch(slot) && flags.contains(Flags::DEFERRED) {
        true => slot.packet[word::RELEASED].load(Relaxed),
        false => 0,
    };
    let packet = packet(slot, flags - Flags::UNRECORDED, released_ns, released_ns);
    // Keeps the copy before the second look.
    fence(Acquire);
    (slot.state.load(Acquire) != state::FREE && place() == before).then_some(packet)
}

pub struct Census<'a> {
    pub control: &'a Control,
    pub slots: &'a [&'a SlotBlock],
    pub tallies: &'a [&'a TallyBlock],
}

impl Census<'_> {
    /// Seen, filtered and untimed.
    pub fn tally(&self) -> [u64; 3] {
        self.tallies
            .iter()
            .copied()
            .flatten()
            .fold([0; 3], |sum, tally| {
                // Acquire: `seen` is counted last, so it is read first.
                let own =
                    [&tally.seen, &tally.filtered, &tally.lost].map(|count| count.load(Acquire));
                std::array::from_fn(|i| sum[i].saturating_add(own[i]))
            })
    }

    /// A checkpoint as of `counts`, which were read before this call, with up to `listed` packets
    /// of each queue. `ended` says that the process is dead or exiting.
    pub fn take(&self, counts: PerStream, listed: usize, ended: bool) -> Checkpoint {
        let control = self.control;
        let before = self.tally();
        // Acquire, twice: pairs with `PacketWriter`.
        let abandoned = control.abandoned.load(Acquire);
        let handover = control.handover.0.load(Acquire);
        let arrived = counts.get((handover & 0xff) as usize).unwrap_or(&abandoned);
        let has_left = *arrived > handover >> 8;

        let mut queues = BTreeMap::<u32, Oldest>::new();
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

        let [seen, filtered, untimed] = self.tally();
        let settled = counts[stream::DISPATCHES]
            .saturating_add(filtered)
            .saturating_add(untimed);
        let still = ended
            && before == [seen, filtered, untimed]
            && control.count(stream::DISPATCHES) <= counts[stream::DISPATCHES]
            && control.abandoned.load(Acquire) == abandoned;
        // While packets move, no scan finds them all at one instant. What was in flight during the
        // scan is what was seen by its end and not settled at its start.
        let in_flight = if still {
            counted
        } else {
            seen.saturating_sub(settled)
        };
        // A dispatch is counted as seen last of all, so a submitter that was stopped in between
        // is behind by one. Any greater difference is left to show.
        let submitters = self
            .tallies
            .iter()
            .copied()
            .flatten()
            .filter(|tally| tally.seen.load(Relaxed) != 0)
            .count();
        let uncounted = settled.saturating_add(in_flight).saturating_sub(seen);
        let seen = if !still || uncounted <= submitters as u64 + 1 {
            seen + uncounted
        } else {
            seen
        };

        // Relaxed: each of these stands alone.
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
            packets: heads_first(queues, listed),
            ..Checkpoint::default()
        }
    }
}

/// The oldest of one queue's packets.
#[derive(Default)]
struct Oldest {
    packets: Vec<Packet>,
    /// No packet from this sequence on can be among them.
    too_new: Option<u64>,
    depth: u64,
}

impl Oldest {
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

/// Every queue's oldest packet, then every queue's second, and so on.
fn heads_first(queues: BTreeMap<u32, Oldest>, most: usize) -> Vec<Packet> {
    let mut ranked = Vec::new();
    for mut oldest in queues.into_values() {
        oldest.trim(most);
        ranked.extend(oldest.packets.into_iter().enumerate());
    }
    ranked.sort_unstable_by_key(|(rank, packet)| (*rank, packet.place()));
    ranked.into_iter().map(|(_, packet)| packet).collect()
}
