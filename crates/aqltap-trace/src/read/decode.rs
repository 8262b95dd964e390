//! Decodes chunks and passes their records to a visitor. Each record is passed once, even if it is
//! in both the segment and the file, and records in missing chunks are counted.

use super::counting::Counting;
use super::definitions::DefinitionReader;
use super::open_ranges::OpenRanges;
use super::{Visitor, Wants};
use crate::format::bytes::ByteReader;
use crate::format::chunk::RecordSpan;
use crate::format::definition::OtherDefinitions;
use crate::format::event::{self, Marker, MemoryRecord};
use crate::format::record::{self, MAIN, PartJoiner};
use crate::format::waypoint::{Waypoint, each_dispatch};
use crate::format::{PerStream, dispatch, stream};
use crate::model::{Definitions, MemoryCopy, Packet};
use std::collections::{BTreeMap, HashSet};

/// The most unfinished copies that a reader remembers.
const MAX_OPEN_COPIES: usize = 1 << 18;

/// How far the records of one stream have been read, and how many of them were missing.
#[derive(Debug, Default)]
pub struct StreamProgress {
    /// The number of the first record that has been neither read nor given up as missing.
    pub next: u64,
    /// How many records have been read, or passed over as lying before a window.
    pub read: u64,
    /// Whether any has been read.
    pub has_begun: bool,
    /// How many records were missing before the first one that was read. Under a size limit, those
    /// are the ones that were overwritten.
    pub missing_at_start: u64,
    /// The numbers of the missing records, apart from those that a waypoint has accounted for.
    pub gaps: Vec<std::ops::Range<u64>>,
    parts: PartJoiner,
}

impl StreamProgress {
    /// Counts the records with numbers from `from` up to, but not including, `to` as read.
    fn advance(&mut self, from: u64, to: u64) {
        if from < to {
            if !std::mem::replace(&mut self.has_begun, true) {
                self.missing_at_start = from - self.next;
            }
            if from > self.next {
                self.gaps.push(self.next..from);
            }
            self.read += to - from;
            self.next = to;
        }
    }

    /// Calls `decode` on each of a chunk's records whose number is below `limit`, and tells it
    /// whether the record is new. Records that were read before are decoded again, because later
    /// ones are encoded against them. Returns `None` if a record is malformed.
    #[inline(always)]
    fn each<S: Default>(
        &mut self,
        (span, body, limit): (RecordSpan, &[u8], u64),
        mut decode: impl FnMut(u8, ByteReader<'_>, &mut S, bool) -> Option<()>,
    ) -> Option<()> {
        let (from, to) = (span.first.max(self.next), span.end().min(limit));
        let (mut input, mut state) = (ByteReader::new(body), S::default());
        let mut ordinal = span.first;
        while ordinal < to {
            let Some((kind, body)) = record::next(&mut input) else {
                break;
            };
            let new = ordinal >= from;
            let decoded = match record::is_part(kind) {
                false => decode(kind, body, &mut state, new),
                true if new => self.parts.add(ordinal, body, &mut |kind, body| {
                    decode(kind, body, &mut S::default(), true)
                }),
                true => Some(()),
            };
            if decoded.is_none() {
                break;
            }
            ordinal += 1;
        }
        self.advance(from, ordinal);
        (ordinal >= to).then_some(())
    }
}

#[derive(Debug)]
pub struct Decoder {
    pub streams: [StreamProgress; stream::COUNT],
    /// For each stream, the number of the first record that the current checkpoint does not count.
    /// Such records are left for a later poll.
    pub limits: PerStream,
    pub definitions: DefinitionReader,
    /// The totals, if the reader wants them.
    pub counting: Option<Counting>,
    /// When the first dispatch that was read ended, if some before it are missing.
    pub kept_from_ns: Option<u64>,
    pub extras: OtherDefinitions,
    pub open_ranges: OpenRanges,
    pub open_copies: BTreeMap<u64, MemoryCopy>,
    /// The number of the record of a copy before which `open_copies` was last put right.
    copies_known_from: u64,
    /// Set only when the file may hold records that are newer than its last checkpoint, as after a
    /// kill. It holds that checkpoint's counts of records, and the queue and sequence of each
    /// packet that the checkpoint lists as in flight and that no later record has shown to have
    /// finished.
    pub unfinished: Option<(PerStream, HashSet<(u32, u64)>)>,
}

impl Decoder {
    pub fn new() -> Self {
        Self {
            streams: std::array::from_fn(|_| StreamProgress::default()),
            limits: [0; stream::COUNT],
            definitions: DefinitionReader::default(),
            counting: None,
            kept_from_ns: None,
            extras: OtherDefinitions::default(),
            open_ranges: OpenRanges::default(),
            open_copies: BTreeMap::new(),
            copies_known_from: 0,
            unfinished: None,
        }
    }

    /// Whether a chunk has records that the current checkpoint counts and that have not been read
    /// yet.
    pub fn has_unread(&self, span: RecordSpan) -> bool {
        let news = |progress: &StreamProgress| {
            span.first.max(progress.next) < span.end().min(self.limits[span.stream])
        };
        span.stream != stream::IN_FLIGHT && self.streams.get(span.stream).is_some_and(news)
    }

    /// Whether a chunk has records that are newer than the current checkpoint, so that a later poll
    /// must visit it again.
    pub fn has_later(&self, span: RecordSpan) -> bool {
        span.stream != stream::IN_FLIGHT
            && self
                .limits
                .get(span.stream)
                .is_some_and(|&limit| span.end() > limit)
    }

    /// Whether a chunk with unread records must be given to [`Self::take`]. If not, it is enough to
    /// [skip](Self::skip) it.
    pub fn needs(&self, span: RecordSpan, wants: Wants) -> bool {
        let is_counted = self.counting.as_ref().is_some_and(|it| it.needs(span));
        is_counted || self.is_oldest_kept(span) || self.is_visited(span, wants)
    }

    fn is_oldest_kept(&self, span: RecordSpan) -> bool {
        let progress = &self.streams[stream::DISPATCHES];
        span.stream == stream::DISPATCHES && span.first > progress.next && !progress.has_begun
    }

    /// Takes in a chunk of anything but definitions. Returns `None` if it is malformed.
    pub fn take<V: Visitor + ?Sized>(
        &mut self,
        span: RecordSpan,
        body: &[u8],
        definitions: &Definitions,
        visitor: &mut V,
    ) -> Option<()> {
        if self.is_oldest_kept(span) {
            each_dispatch(span, body, span.first..span.first + 1, |oldest| {
                self.kept_from_ns = Some(Packet::Dispatch(*oldest).span().1);
            });
        }
        if let Some(counting) = self.counting.as_mut().filter(|it| it.needs(span)) {
            counting.take(span, body, self.limits[span.stream], definitions);
        }
        if self.is_visited(span, visitor.wants()) {
            return self.records(span, body, definitions, visitor);
        }
        self.skip(span);
        Some(())
    }

    /// Takes a waypoint's word for which ranges were opened before the marker with this number, and
    /// are still open.
    pub fn reopen_ranges<V: Visitor + ?Sized>(
        &mut self,
        (waypoint, number): (Waypoint, u64),
        definitions: &Definitions,
        visitor: &mut V,
    ) {
        let mut open = Vec::from_iter(waypoint.ranges.into_values().filter(|it| it.0 < number));
        open.sort_by_key(|(number, _)| *number);
        let known = self.open_ranges.take();
        for (_, range) in open {
            if !known.contains_key(&range.id) {
                visitor.range_opened(definitions, &range);
            }
            self.open_ranges.open(range);
        }
    }

    /// Does for copies what [`Self::reopen_ranges`] does. With no waypoint, we cannot say that any
    /// is still in flight, since the missing records may be their completions.
    pub fn reopen_copies(&mut self, waypoint: Option<Waypoint>, number: u64) {
        let open = waypoint.into_iter().flat_map(|it| it.copies.into_values());
        let earlier = open.filter(|it| it.0 < number);
        self.open_copies = earlier.map(|(_, copy)| (copy.id, copy)).collect();
        self.copies_known_from = number;
    }

    /// Whether the visitor, or the list of packets in flight, needs a chunk's records.
    fn is_visited(&self, span: RecordSpan, wants: Wants) -> bool {
        let late = || {
            self.unfinished.as_ref().is_some_and(|(counts, listed)| {
                !listed.is_empty() && span.end() > counts[span.stream]
            })
        };
        match span.stream {
            stream::DISPATCHES => wants.contains(Wants::DISPATCHES) || late(),
            stream::BARRIERS => wants.contains(Wants::BARRIERS) || late(),
            stream::MARKERS | stream::COPIES => true,
            stream::MEMORY => wants.contains(Wants::MEMORY),
            other => wants.contains(Wants::CALLS) && stream::CALLS.contains(&other),
        }
    }

    /// Counts a chunk's unread records as read, without decoding them.
    pub fn skip(&mut self, span: RecordSpan) {
        let progress = &mut self.streams[span.stream];
        progress.advance(
            span.first.max(progress.next),
            span.end().min(self.limits[span.stream]),
        );
    }

    /// Takes in a chunk of definitions or of their copies. Returns whether a later poll can do
    /// without the chunk, or `None` if it is malformed.
    pub fn collect_definitions(&mut self, span: RecordSpan, body: &[u8]) -> Option<bool> {
        let limit = self.limits[stream::DEFINITIONS];
        self.definitions.collect(span, body, limit)
    }

    /// Adds the definitions that have been taken in to `into`.
    pub fn apply_definitions(&mut self, into: &mut Definitions) {
        let progress = &mut self.streams[stream::DEFINITIONS];
        self.definitions.apply(into, &mut self.extras, progress);
    }

    /// Decodes a chunk, and passes its unread records to the visitor.
    fn records<V: Visitor + ?Sized>(
        &mut self,
        span: RecordSpan,
        body: &[u8],
        definitions: &Definitions,
        visitor: &mut V,
    ) -> Option<()> {
        let wants = visitor.wants();
        let chunk = (span, body, self.limits[span.stream]);
        let progress = &mut self.streams[span.stream];
        let late = self
            .unfinished
            .as_mut()
            .filter(|(counts, _)| span.end() > counts[span.stream]);
        let mut listed = late.map(|(_, listed)| listed);
        match span.stream {
            stream::DISPATCHES => progress.each(chunk, |kind, body, state, new| {
                // The ledger counts every record of the dispatch stream as a dispatch, so a record
                // of another kind cannot be skipped here and is treated as damage.
                let dispatch = if kind == MAIN {
                    dispatch::decode(body, state)?
                } else {
                    return None;
                };
                if let Some(listed) = &mut listed {
                    listed.remove(&(dispatch.queue, dispatch.sequence));
                }
                if new && wants.contains(Wants::DISPATCHES) {
                    visitor.dispatch(definitions, &dispatch);
                }
                Some(())
            }),
            stream::BARRIERS => progress.each(chunk, |kind, mut body, state, new| {
                if kind == MAIN
                    && let Packet::Barrier(barrier) = event::decode_packet(&mut body, state)?
                {
                    if let Some(listed) = &mut listed {
                        listed.remove(&(barrier.queue, barrier.sequence));
                    }
                    if new && wants.contains(Wants::BARRIERS) {
                        visitor.barrier(definitions, &barrier);
                    }
                }
                Some(())
            }),
            stream::MARKERS => self.markers(chunk, definitions, visitor),
            stream::COPIES => self.copies(chunk, definitions, visitor),
            stream::MEMORY => progress.each(chunk, |kind, body, state, new| {
                match event::decode_memory(kind, body, state)? {
                    MemoryRecord::Event(event) if new => visitor.memory(definitions, &event),
                    MemoryRecord::Line(line) if new => visitor.inventory(definitions, &line),
                    _ => {}
                }
                Some(())
            }),
            _ => progress.each(chunk, |kind, body, state, new| {
                if kind == MAIN
                    && let (call, true) = (event::decode_call(body, state)?, new)
                {
                    visitor.call(definitions, &call);
                }
                Some(())
            }),
        }
    }

    fn markers<V: Visitor + ?Sized>(
        &mut self,
        chunk: (RecordSpan, &[u8], u64),
        definitions: &Definitions,
        visitor: &mut V,
    ) -> Option<()> {
        self.streams[stream::MARKERS].each(chunk, |kind, body, state, new| {
            if kind == event::ANNOTATION && new {
                visitor.annotation(definitions, &event::decode_annotation(body)?);
                return Some(());
            }
            if !event::is_marker_kind(kind) {
                return Some(());
            }
            match event::decode_marker(kind, body, state)? {
                _ if !new => {}
                Marker::Mark(mark) => visitor.mark(definitions, &mark.owned()),
                Marker::Opened(range) => {
                    let range = range.owned();
                    visitor.range_opened(definitions, &range);
                    self.open_ranges.open(range);
                }
                Marker::Closed { id, end_ns } => {
                    if let Some(range) = self.open_ranges.close(id, end_ns) {
                        visitor.range(definitions, &range);
                    }
                }
            }
            Some(())
        })
    }

    fn copies<V: Visitor + ?Sized>(
        &mut self,
        chunk: (RecordSpan, &[u8], u64),
        definitions: &Definitions,
        visitor: &mut V,
    ) -> Option<()> {
        let progress = &mut self.streams[stream::COPIES];
        if chunk.0.first > progress.next.max(self.copies_known_from) {
            // Some records of copies are missing before this chunk. They may include the
            // completions of the copies that we remember as unfinished, so we can no longer say
            // that those are in flight.
            self.open_copies.clear();
        }
        progress.each(chunk, |kind, body, state, new| {
            if kind == MAIN
                && let (event, true) = (event::decode_copy(body, state)?, new)
            {
                if event.finished {
                    self.open_copies.remove(&event.copy.id);
                    visitor.copy(definitions, &event.copy);
                } else if self.open_copies.len() < MAX_OPEN_COPIES {
                    self.open_copies.insert(event.copy.id, event.copy);
                }
            }
            Some(())
        })
    }
}
