//! Merges a file with its live segment, as of one checkpoint at a time.
//!
//! The checkpoint comes first and says how many records each stream has. The segment is copied
//! next, and the file is read last. Records move only from the segment to the file, so none slips
//! between the two, and their numbers tell which have been seen already.

use super::decode::Decoder;
use super::source::{Source, Walk};
use super::{Error, ErrorKind, Visitor, is_alive, open_segment};
use crate::format::bytes::In;
use crate::format::checkpoint::{Checkpoint, decode_packets};
use crate::format::chunk::{self, Chunk};
use crate::format::stream;
use crate::host;
use crate::model::{
    Counter, Damage, DamageKind, Ending, InFlight, Ledger, Losses, Packet, Summary,
};
use crate::os::clock;
use crate::segment::viewer::Viewer;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

const MAX_DAMAGE: usize = 100;
/// A process out of sight is taken for dead once its checkpoint is this old.
const SILENCE_NS: u64 = 30_000_000_000;

/// Reads a growing trace a little at a time.
#[derive(Debug)]
pub struct Follower {
    path: PathBuf,
    source: Source,
    segment: Option<Viewer>,
    definitions_walk: Walk,
    records_walk: Walk,
    decoder: Decoder,
    /// The packets that did not fit in the checkpoint of this number.
    spilled: (u64, BTreeMap<u64, Vec<Packet>>),
    /// The number of the checkpoint that `Decoder::unfinished` was made from.
    listed_from: Option<u64>,
    summary: Summary,
}

/// The state that one poll reads up to.
struct Snapshot {
    checkpoint: Checkpoint,
    /// What was in the segment.
    chunks: Vec<Chunk>,
    /// The file may hold records that the checkpoint does not count.
    outdated: bool,
    /// From this offset on, the file may be in the middle of a write that does no harm.
    unsettled: u64,
}

impl Snapshot {
    /// Notes damage, and says whether that place is done with.
    fn damaged(&self, list: &mut Vec<Damage>, damage: Damage) -> bool {
        let real = damage.offset < self.unsettled;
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

fn corrupt(offset: u64, header: &chunk::Header) -> Damage {
    Damage {
        kind: DamageKind::Corrupt,
        offset,
        bytes: header.size(),
    }
}

impl Follower {
    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        let source = Source::open(path, false).map_err(|kind| Error::new(path, kind))?;
        let mut summary = Summary {
            max_size: source.header.max_size,
            ..Summary::default()
        };
        summary.definitions.process = source.header.process.clone();
        Ok(Self {
            path: path.to_owned(),
            segment: open_segment(&source),
            source,
            definitions_walk: Walk::default(),
            records_walk: Walk::default(),
            decoder: Decoder::new(),
            spilled: Default::default(),
            listed_from: None,
            summary,
        })
    }

    pub(super) fn into_summary(self) -> Summary {
        self.summary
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

    fn try_poll<V: Visitor + ?Sized>(&mut self, visitor: &mut V) -> Result<(), ErrorKind> {
        // A file that was being copied may be whole by now.
        self.summary
            .damage
            .retain(|damage| damage.kind == DamageKind::Corrupt);
        let mut snapshot = self.snapshot()?;
        self.source.refresh()?;
        self.decoder.limits = if snapshot.outdated {
            [u64::MAX; stream::COUNT]
        } else {
            snapshot.checkpoint.counts
        };
        self.read_definitions(&snapshot)?;
        let checkpoint = &mut snapshot.checkpoint;
        if self.spilled.0 == checkpoint.number {
            checkpoint.packets.extend(self.spilled.1.values().flatten());
        }
        let from = snapshot.outdated.then_some(checkpoint.number);
        if std::mem::replace(&mut self.listed_from, from) != from {
            self.decoder.unfinished = from.map(|_| {
                (
                    checkpoint.counts,
                    checkpoint.packets.iter().map(Packet::place).collect(),
                )
            });
        }
        visitor.begin(&self.summary.definitions);
        self.read_records(&snapshot, visitor)?;
        if self.source.len < snapshot.checkpoint.file_len.max(self.source.layout.data) {
            let bytes = snapshot.checkpoint.file_len.saturating_sub(self.source.len);
            snapshot.damaged(
                &mut self.summary.damage,
                Damage {
                    kind: DamageKind::Truncated,
                    offset: self.source.len,
                    bytes,
                },
            );
        }
        self.summarize(snapshot.checkpoint);
        Ok(())
    }

    fn snapshot(&mut self) -> io::Result<Snapshot> {
        let header = &self.source.header;
        self.segment.take_if(|segment| !segment.is_linked());
        let live = self.segment.as_ref().map(|segment| {
            let alive = is_alive(segment, header);
            let checkpoint = segment.checkpoint(alive);
            (alive, (!segment.is_partial()).then_some(checkpoint))
        });
        // Asked before the checkpoint is read, or a normal exit in between would look like a kill.
        let alive = live
            .as_ref()
            .map(|live| live.0)
            .or_else(|| host::writer_exists(header));
        let stored = self.source.checkpoint()?;
        let file_len = stored.as_ref().map_or(0, |stored| stored.file_len);
        let (mut checkpoint, from_segment) = match (live.and_then(|live| live.1), stored) {
            (Some(checkpoint), _) => (
                Checkpoint {
                    file_len,
                    ..checkpoint
                },
                true,
            ),
            (None, Some(checkpoint)) => (checkpoint, false),
            (None, None) => {
                self.summary.damage.push(Damage {
                    kind: DamageKind::NoCheckpoint,
                    offset: 0,
                    bytes: 0,
                });
                (
                    Checkpoint {
                        at_ns: header.process.start_ns,
                        ..Checkpoint::default()
                    },
                    false,
                )
            }
        };
        if checkpoint.ending == Ending::Running {
            if !alive
                .unwrap_or_else(|| clock::unix_ns().saturating_sub(checkpoint.unix_ns) < SILENCE_NS)
            {
                checkpoint.ending = Ending::CutShort;
            } else if alive.is_some() {
                checkpoint.at_ns = clock::boottime_ns();
            }
        }
        let writing = checkpoint.ending == Ending::Running || alive == Some(true);
        let outdated = !from_segment && checkpoint.ending != Ending::Running;
        let segment = self.segment.as_ref().filter(|_| from_segment || !writing);
        let chunks = segment.map_or_else(Vec::new, |segment| {
            segment.chunks(|span| span.end() > self.decoder.streams[span.stream].next)
        });
        let unsettled = match self.source.layout.ring {
            Some(_) if writing => 0,
            None if writing || segment.is_some() => file_len,
            _ => u64::MAX,
        };
        Ok(Snapshot {
            checkpoint,
            chunks,
            outdated,
            unsettled,
        })
    }

    fn read_definitions(&mut self, snapshot: &Snapshot) -> Result<(), ErrorKind> {
        let Self {
            decoder,
            spilled,
            summary,
            ..
        } = self;
        self.definitions_walk
            .resume(&mut self.source, |source, offset, found| {
                let header = match found {
                    Ok(header) => header,
                    Err(damage) => return Ok(snapshot.damaged(&mut summary.damage, damage)),
                };
                let span = header.span;
                let decoded = if span.stream == stream::DEFINITIONS && decoder.has_news(span) {
                    source
                        .body(offset, &header)?
                        .and_then(|body| decoder.definitions(span, body, &mut summary.definitions))
                } else if span.stream == stream::IN_FLIGHT && span.first >= spilled.0.max(1) {
                    if span.first > spilled.0 {
                        *spilled = (span.first, BTreeMap::new());
                    }
                    let packets = spilled
                        .1
                        .entry(header.serial)
                        .insert_entry(Vec::new())
                        .into_mut();
                    source
                        .body(offset, &header)?
                        .and_then(|body| decode_packets(In::new(body), packets))
                } else {
                    Some(())
                };
                Ok(match decoded {
                    Some(()) => span.stream != stream::DEFINITIONS || !decoder.has_more(span),
                    None => snapshot.damaged(&mut summary.damage, corrupt(offset, &header)),
                })
            })?;
        for chunk in snapshot
            .chunks
            .iter()
            .filter(|chunk| chunk.span.stream == stream::DEFINITIONS)
        {
            // What makes no sense is counted as lost.
            let _ = decoder.definitions(chunk.span, &chunk.body, &mut summary.definitions);
        }
        Ok(())
    }

    fn read_records<V: Visitor + ?Sized>(
        &mut self,
        snapshot: &Snapshot,
        visitor: &mut V,
    ) -> Result<(), ErrorKind> {
        let Self {
            decoder, summary, ..
        } = self;
        let wants = visitor.wants();
        self.records_walk
            .resume(&mut self.source, |source, offset, found| {
                if visitor.stop() {
                    return Err(ErrorKind::Stopped);
                }
                let header = match found {
                    Ok(header) => header,
                    Err(damage) => return Ok(snapshot.damaged(&mut summary.damage, damage)),
                };
                let span = header.span;
                visitor.progress(header.size());
                if span.stream == stream::DEFINITIONS {
                    return Ok(true);
                }
                if decoder.has_news(span) {
                    if !decoder.needs(span, wants) {
                        decoder.skip(span);
                    } else if source
                        .body(offset, &header)?
                        .and_then(|body| decoder.records(span, body, &summary.definitions, visitor))
                        .is_none()
                    {
                        return Ok(snapshot.damaged(&mut summary.damage, corrupt(offset, &header)));
                    }
                }
                Ok(!decoder.has_more(span))
            })?;
        for Chunk { span, body } in &snapshot.chunks {
            if span.stream == stream::DEFINITIONS || !decoder.has_news(*span) {
                continue;
            }
            if decoder.needs(*span, wants) {
                // What makes no sense is counted as lost.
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
        // A dispatch recorded after the checkpoint was in flight at it, or was submitted later.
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
        (summary.ending, summary.capturing, summary.as_of_ns) =
            (checkpoint.ending, checkpoint.capturing, checkpoint.at_ns);
        summary.exact = checkpoint.exact && later == 0;
        summary.in_flight = in_flight(checkpoint, decoder);
    }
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
    // A checkpoint has room for the depths of only so many queues.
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
