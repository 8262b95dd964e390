//! Reads a trace file together with its live segment, up to one checkpoint at a time.
//!
//! Each poll first gets a checkpoint, which says how many records each stream has. It then copies
//! the segment's buffers, and reads the file last. Records move only from the segment to the file,
//! so in this order none can be missed in both. One that is found in both is recognised by its
//! number.

use super::decode::Decoder;
use super::file::{ChunkCursor, FileReader};
use super::{Error, ErrorKind, Visitor, apparent_ending, is_alive, open_segment, writer_liveness};
use crate::format::bytes::ByteReader;
use crate::format::checkpoint::{Checkpoint, decode_packets};
use crate::format::chunk::{Chunk, ChunkHeader};
use crate::format::stream;
use crate::model::{
    Counter, Damage, DamageKind, Ending, InFlight, Ledger, Losses, MemoryTotals, Packet, Stacks,
    Summary,
};
use crate::os::clock;
use crate::os::host::Liveness;
use crate::segment::reader::SegmentReader;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

const MAX_DAMAGE: usize = 100;
/// If we cannot check a process directly, as on another host, we take it for dead once its last
/// checkpoint is this old.
const SILENCE_NS: u64 = 30_000_000_000;

/// Reads a growing trace a little at a time.
#[derive(Debug)]
pub struct Follower {
    path: PathBuf,
    reader: FileReader,
    segment: Option<SegmentReader>,
    definitions_cursor: ChunkCursor,
    records_cursor: ChunkCursor,
    decoder: Decoder,
    /// The number of the latest checkpoint that had more packets in flight than fitted in it, and
    /// those further packets, by the serial of the chunk that held them.
    overflow: (u64, BTreeMap<u64, Vec<Packet>>),
    /// The number of the checkpoint that `Decoder::unfinished` was made from.
    listed_from: Option<u64>,
    summary: Summary,
}

/// What one poll has gathered before it reads the file's chunks.
struct PollInput {
    checkpoint: Checkpoint,
    /// Copies of the live segment's buffers that have unread records.
    chunks: Vec<Chunk>,
    /// The process has ended and the checkpoint comes from the file, so the file may hold records
    /// that were written after that checkpoint.
    outdated: bool,
    /// From this offset on, the file may be in the middle of a write, or may end in a torn chunk
    /// that the segment still has. Bytes that look damaged there are not reported.
    being_written_from: u64,
}

impl PollInput {
    /// Adds `damage` to `list`, unless it is there already or may be only an unfinished write.
    /// Returns whether the damage is permanent, so that later polls need not look at those bytes
    /// again.
    fn damaged(&self, list: &mut Vec<Damage>, damage: Damage) -> bool {
        let real = damage.offset < self.being_written_from;
        let known = |other: &Damage| {
            other.kind == damage.kind
                && (other.offset == damage.offset || damage.kind == DamageKind::Truncated)
        };
        if real && list.len() < MAX_DAMAGE && !list.iter().any(known) {
            list.push(damage);
        }
        real && damage.kind == DamageKind::Corrupt
    }
}

fn corrupt(offset: u64, header: &ChunkHeader) -> Damage {
    Damage {
        kind: DamageKind::Corrupt,
        offset,
        bytes: header.size(),
    }
}

impl Follower {
    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        let reader = FileReader::open(path, false).map_err(|kind| Error::new(path, kind))?;
        let mut summary = Summary {
            max_size: reader.header.max_size,
            ..Summary::default()
        };
        summary.definitions.process = reader.header.process.clone();
        Ok(Self {
            path: path.to_owned(),
            segment: open_segment(&reader),
            reader,
            definitions_cursor: ChunkCursor::default(),
            records_cursor: ChunkCursor::default(),
            decoder: Decoder::new(),
            overflow: Default::default(),
            listed_from: None,
            summary,
        })
    }

    pub(super) fn into_summary(self) -> Summary {
        self.summary
    }

    /// The stacks with only the symbols that the trace itself holds.
    pub(crate) fn into_stored_stacks(mut self) -> Result<Stacks, ErrorKind> {
        self.catch_up_with_definitions()?;
        Ok(self.summary.definitions.stacks)
    }

    /// Gives the visitor the records that are new since the last call. Poll with `&mut ()` to skip.
    ///
    /// The traced process does nothing for it, and never waits for it.
    pub fn poll<V: Visitor + ?Sized>(&mut self, visitor: &mut V) -> Result<&Summary, Error> {
        match self.try_poll(visitor) {
            Ok(()) => Ok(&self.summary),
            Err(kind) => Err(Error::new(&self.path, kind)),
        }
    }

    /// Takes a checkpoint, and reads the definitions up to it.
    fn catch_up_with_definitions(&mut self) -> Result<PollInput, ErrorKind> {
        // Only corruption is permanent. A file that was cut short or had no checkpoint at the last
        // poll may have been in the middle of being copied, and may be whole by now.
        self.summary
            .damage
            .retain(|damage| damage.kind == DamageKind::Corrupt);
        let input = self.gather_input()?;
        self.reader.refresh()?;
        self.decoder.limits = if input.outdated {
            [u64::MAX; stream::COUNT]
        } else {
            input.checkpoint.counts
        };
        self.read_definitions(&input)?;
        if self.summary.max_size.is_some() && input.being_written_from == 0 {
            // The writer may meanwhile have moved definitions to a cell that we had passed.
            self.reader.refresh()?;
            self.read_definitions(&input)?;
        }
        self.decoder
            .apply_definitions(&mut self.summary.definitions);
        Ok(input)
    }

    fn try_poll<V: Visitor + ?Sized>(&mut self, visitor: &mut V) -> Result<(), ErrorKind> {
        let mut input = self.catch_up_with_definitions()?;
        #[cfg(feature = "symbols")]
        crate::symbols::resolve(&mut self.summary.definitions.stacks, &Default::default());
        let checkpoint = &mut input.checkpoint;
        if self.overflow.0 == checkpoint.number {
            checkpoint
                .packets
                .extend(self.overflow.1.values().flatten());
        }
        let from = input.outdated.then_some(checkpoint.number);
        if std::mem::replace(&mut self.listed_from, from) != from {
            self.decoder.unfinished = from.map(|_| {
                (
                    checkpoint.counts,
                    checkpoint.packets.iter().map(Packet::place).collect(),
                )
            });
        }
        visitor.begin(&self.summary.definitions);
        self.read_records(&input, visitor)?;
        if self.reader.len < input.checkpoint.file_len.max(self.reader.layout.data) {
            let bytes = input.checkpoint.file_len.saturating_sub(self.reader.len);
            input.damaged(
                &mut self.summary.damage,
                Damage {
                    kind: DamageKind::Truncated,
                    offset: self.reader.len,
                    bytes,
                },
            );
        }
        self.summarize(input.checkpoint);
        Ok(())
    }

    fn gather_input(&mut self) -> io::Result<PollInput> {
        let header = &self.reader.header;
        self.segment.take_if(|segment| !segment.is_linked());
        // Whether the process lives is asked before any checkpoint is read. In the other order, a
        // process that exited normally in between would look as if it had been killed.
        let liveness = match &self.segment {
            Some(segment) if is_alive(segment, header) => Liveness::Alive,
            Some(_) => Liveness::Dead,
            None => writer_liveness(header),
        };
        let live = self.segment.as_ref().and_then(|segment| {
            let alive = liveness == Liveness::Alive;
            let checkpoint = segment.checkpoint(alive);
            segment.has_ledger(alive).then_some(checkpoint)
        });
        let stored = self.reader.checkpoint()?;
        let file_len = stored.as_ref().map_or(0, |stored| stored.file_len);
        let from_segment = live.is_some();
        let mut checkpoint = live.or(stored).unwrap_or_else(|| {
            self.summary.damage.push(Damage {
                kind: DamageKind::NoCheckpoint,
                offset: 0,
                bytes: 0,
            });
            Checkpoint {
                at_ns: header.process.start_ns,
                ..Checkpoint::default()
            }
        });
        checkpoint.file_len = file_len;
        if checkpoint.ending == Ending::Running {
            let age_ns = clock::unix_ns().saturating_sub(checkpoint.unix_ns);
            match liveness {
                Liveness::Alive => checkpoint.at_ns = clock::boottime_ns(),
                Liveness::Unknown if age_ns < SILENCE_NS => {}
                _ => checkpoint.ending = Ending::CutShort,
            }
        }
        if checkpoint.ending == Ending::CutShort && self.segment.is_some() {
            checkpoint.ending = apparent_ending(header);
        }
        let writing = checkpoint.ending == Ending::Running || liveness == Liveness::Alive;
        let outdated = !from_segment && checkpoint.ending != Ending::Running;
        let segment = self.segment.as_ref().filter(|_| from_segment || !writing);
        let chunks = segment.map_or_else(Vec::new, |segment| {
            segment.chunks(|span| span.end() > self.decoder.streams[span.stream].next)
        });
        let being_written_from = match self.reader.layout.cell_layout {
            Some(_) if writing => 0,
            None if writing || segment.is_some() => file_len,
            _ => u64::MAX,
        };
        Ok(PollInput {
            checkpoint,
            chunks,
            outdated,
            being_written_from,
        })
    }

    fn read_definitions(&mut self, input: &PollInput) -> Result<(), ErrorKind> {
        let Self {
            decoder,
            overflow,
            summary,
            ..
        } = self;
        self.definitions_cursor
            .resume(&mut self.reader, |reader, offset, found| {
                let header = match found {
                    Ok(header) => header,
                    Err(damage) => return Ok(input.damaged(&mut summary.damage, damage)),
                };
                let span = header.span;
                let is_done = if stream::holds_definitions(span.stream) {
                    let body = reader.body(offset, &header)?;
                    body.and_then(|body| decoder.collect_definitions(span, body))
                } else if span.stream == stream::IN_FLIGHT && span.first >= overflow.0.max(1) {
                    if span.first > overflow.0 {
                        *overflow = (span.first, BTreeMap::new());
                    }
                    let packets = overflow
                        .1
                        .entry(header.serial)
                        .insert_entry(Vec::new())
                        .into_mut();
                    reader
                        .body(offset, &header)?
                        .and_then(|body| decode_packets(ByteReader::new(body), packets))
                        .map(|()| true)
                } else {
                    Some(true)
                };
                Ok(is_done.unwrap_or_else(|| {
                    input.damaged(&mut summary.damage, corrupt(offset, &header))
                }))
            })?;
        for chunk in input
            .chunks
            .iter()
            .filter(|chunk| chunk.span.stream == stream::DEFINITIONS)
        {
            // A malformed definition in the segment is not reported as damage to the file. It stays
            // unread, and so is counted as lost.
            let _ = decoder.collect_definitions(chunk.span, &chunk.body);
        }
        Ok(())
    }

    fn read_records<V: Visitor + ?Sized>(
        &mut self,
        input: &PollInput,
        visitor: &mut V,
    ) -> Result<(), ErrorKind> {
        let Self {
            decoder, summary, ..
        } = self;
        let wants = visitor.wants();
        self.records_cursor
            .resume(&mut self.reader, |reader, offset, found| {
                if visitor.stop() {
                    return Err(ErrorKind::Stopped);
                }
                let header = match found {
                    Ok(header) => header,
                    Err(damage) => return Ok(input.damaged(&mut summary.damage, damage)),
                };
                let span = header.span;
                visitor.progress(header.size());
                if stream::holds_definitions(span.stream) {
                    return Ok(true);
                }
                if decoder.has_unread(span) {
                    if !decoder.needs(span, wants) {
                        decoder.skip(span);
                    } else if reader
                        .body(offset, &header)?
                        .and_then(|body| decoder.records(span, body, &summary.definitions, visitor))
                        .is_none()
                    {
                        return Ok(input.damaged(&mut summary.damage, corrupt(offset, &header)));
                    }
                }
                Ok(!decoder.has_later(span))
            })?;
        for Chunk { span, body } in &input.chunks {
            if span.stream == stream::DEFINITIONS || !decoder.has_unread(*span) {
                continue;
            }
            if decoder.needs(*span, wants) {
                // A malformed record in the segment is not reported as damage to the file. It stays
                // unread, and so is counted as lost.
                let _ = decoder.records(*span, body, &summary.definitions, visitor);
            } else {
                decoder.skip(*span);
            }
        }
        Ok(())
    }

    fn summarize(&mut self, checkpoint: Checkpoint) {
        let Self {
            decoder, summary, ..
        } = self;
        let missing = |stream: usize| {
            checkpoint.counts[stream].max(decoder.streams[stream].next)
                - decoder.streams[stream].read
        };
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
        };
        summary.losses = Losses {
            overwritten: match (summary.max_size, dispatches.read) {
                (None, _) => 0,
                (Some(_), 0) => missing(stream::DISPATCHES),
                (Some(_), _) => dispatches.missing_at_start,
            },
            barriers: missing(stream::BARRIERS),
            calls: stream::CALLS.map(missing).fold(0, u64::saturating_add),
            markers: missing(stream::MARKERS).saturating_add(decoder.forgotten_ranges),
            copies: missing(stream::COPIES),
            memory: missing(stream::MEMORY),
            definitions: missing(stream::DEFINITIONS),
        };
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
        ranges: decoder.open_ranges.values().cloned().collect(),
    }
}
