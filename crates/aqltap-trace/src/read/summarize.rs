//! Makes a trace's summary from a checkpoint and from what has been read up to it.

use super::decode::{Decoder, StreamProgress};
use crate::format::checkpoint::Checkpoint;
use crate::format::stream;
use crate::format::waypoint::Waypoint;
use crate::model::{Counter, InFlight, Ledger, Losses, MemoryTotals, Packet, Summary};
use std::collections::BTreeMap;

/// What is needed to tell turnover from loss, in a file with a size limit.
#[derive(Clone, Copy)]
pub struct Turnover<'a> {
    /// The file has reached its limit.
    pub is_full: bool,
    /// Records that are missing between others count as lost, whatever became of them. That holds in
    /// a damaged file, and in a window, which is to be whole.
    pub holes_are_losses: bool,
    pub newest: Option<&'a Waypoint>,
}

impl Turnover<'_> {
    /// How many of a stream's `missing` records were lost. A record is overwritten only after a
    /// waypoint has counted it, so the lost ones are those that it says never reached the file, and
    /// those that are missing after it.
    fn lost(&self, stream: usize, progress: &StreamProgress, count: u64, missing: u64) -> u64 {
        let (counted, dropped) = match self.newest {
            // Definitions are given up out of order, and before the file is full.
            _ if stream == stream::DEFINITIONS => {
                let (next, dropped) =
                    (self.newest).map_or((0, 0), |it| (it.next[stream], it.dropped[stream]));
                (next.max(progress.next), dropped)
            }
            _ if !self.is_full => return missing,
            Some(newest) => (newest.next[stream], newest.dropped[stream]),
            None if !progress.has_begun => (count, 0),
            None => (
                progress
                    .gaps
                    .first()
                    .filter(|_| progress.missing_at_start > 0)
                    .map_or(0, |it| it.end),
                0,
            ),
        };
        let mut lost = dropped.saturating_add(progress.missing_from(counted, count));
        if self.holes_are_losses && progress.has_begun {
            lost = lost.max(missing.saturating_sub(progress.missing_at_start));
        }
        lost.min(missing)
    }
}

impl StreamProgress {
    /// How many of the records with numbers from `first` up to `count` are missing.
    pub fn missing_from(&self, first: u64, count: u64) -> u64 {
        let gaps = self.gaps.iter().cloned().chain(Some(self.next..count));
        (gaps.map(|gap| gap.end.saturating_sub(gap.start.max(first)))).fold(0, u64::saturating_add)
    }
}

fn losses(of: impl Fn(usize) -> u64) -> Losses {
    Losses {
        barriers: of(stream::BARRIERS),
        calls: stream::CALLS.map(&of).fold(0, u64::saturating_add),
        markers: of(stream::MARKERS),
        copies: of(stream::COPIES),
        memory: of(stream::MEMORY),
        definitions: of(stream::DEFINITIONS),
    }
}

pub fn summarize(
    summary: &mut Summary,
    checkpoint: Checkpoint,
    decoder: &Decoder,
    turnover: Option<Turnover<'_>>,
) {
    let count = |stream: usize| checkpoint.counts[stream].min(decoder.limits[stream]);
    let missing = |stream: usize| {
        count(stream).max(decoder.streams[stream].next) - decoder.streams[stream].read
    };
    let lost = |stream: usize| match turnover {
        Some(it) => it.lost(
            stream,
            &decoder.streams[stream],
            count(stream),
            missing(stream),
        ),
        None => missing(stream),
    };
    let overwritten = |stream| missing(stream) - lost(stream);
    let dispatches = &decoder.streams[stream::DISPATCHES];
    // Each dispatch that was recorded after the checkpoint was either in flight at the
    // checkpoint or submitted after it. We take as many as we can from those in flight, and add
    // the rest to those seen.
    let later = dispatches
        .next
        .saturating_sub(checkpoint.counts[stream::DISPATCHES]);
    let landed = later.min(checkpoint.in_flight);
    summary.ledger = Ledger {
        seen: checkpoint.seen.saturating_add(later - landed),
        recorded: dispatches.read,
        filtered: checkpoint.filtered,
        in_flight: checkpoint.in_flight - landed,
        lost: checkpoint
            .untimed
            .saturating_add(missing(stream::DISPATCHES)),
        overwritten: overwritten(stream::DISPATCHES),
    };
    (summary.losses, summary.overwritten) = (losses(lost), losses(overwritten));
    summary.losses.markers = (summary.losses.markers).saturating_add(decoder.open_ranges.forgotten);
    summary.kept_from_ns = (decoder.kept_from_ns).filter(|_| summary.ledger.overwritten > 0);
    let counter = |(&index, counter): (&u32, &Counter)| Counter {
        value: checkpoint
            .counters
            .get(index as usize)
            .copied()
            .unwrap_or(0),
        ..counter.clone()
    };
    summary.counters = decoder.extras.counters.iter().map(counter).collect();
    let is_time = |counter: &mut Counter| counter.name == Counter::LAST_UNTIMED_END;
    let time = summary.counters.extract_if(.., is_time).last();
    summary.last_untimed_end_ns = time.map_or(0, |time| time.value);
    summary.memory = take_memory_totals(&mut summary.counters);
    (summary.ending, summary.capturing, summary.as_of_ns) =
        (checkpoint.ending, checkpoint.capturing, checkpoint.at_ns);
    summary.exact = checkpoint.exact && later == 0;
    summary.in_flight = in_flight(checkpoint, decoder);
}

/// Takes the counters that hold the agents' memory totals out of `counters`.
fn take_memory_totals(counters: &mut Vec<Counter>) -> BTreeMap<u32, MemoryTotals> {
    let mut all = BTreeMap::<u32, MemoryTotals>::new();
    counters.retain(|counter| {
        match (&*counter.name, counter.agent) {
            (MemoryTotals::PEAK, Some(agent)) => all.entry(agent).or_default().peak = counter.value,
            (MemoryTotals::FAILURES, Some(agent)) => {
                all.entry(agent).or_default().failures = counter.value;
            }
            _ => return true,
        }
        false
    });
    all
}

fn in_flight(checkpoint: Checkpoint, decoder: &Decoder) -> InFlight {
    let Checkpoint {
        mut packets,
        mut depths,
        ..
    } = checkpoint;
    if let Some((_, unfinished)) = &decoder.unfinished {
        for finished in packets.extract_if(.., |packet| !unfinished.contains(&packet.place())) {
            depths
                .entry(finished.place().0)
                .and_modify(|depth| *depth = depth.saturating_sub(1));
        }
    }
    packets.sort_unstable_by_key(Packet::place);
    let in_slots = packets.len();
    for abandoned in &decoder.extras.abandoned {
        if packets[..in_slots]
            .binary_search_by_key(&abandoned.place(), Packet::place)
            .is_err()
        {
            let depth = depths.entry(abandoned.place().0).or_default();
            *depth = depth.saturating_add(1);
            packets.push(*abandoned);
        }
    }
    packets.sort_by_key(Packet::place);
    // A checkpoint has room for the depths of only a limited number of queues. For any other queue,
    // the number of its listed packets is the best that we know.
    for queue in packets.chunk_by(|a, b| a.place().0 == b.place().0) {
        let depth = depths.entry(queue[0].place().0).or_default();
        *depth = (queue.len() as u64).max(*depth);
    }
    depths.retain(|_, depth| *depth > 0);
    InFlight {
        packets,
        depths,
        copies: decoder.open_copies.values().copied().collect(),
        ranges: decoder.open_ranges.all().cloned().collect(),
    }
}
