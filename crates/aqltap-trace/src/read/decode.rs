//! Turns chunks into calls of a visitor, each record once, whichever chunks overlap or are missing.

use super::{Visitor, Wants};
use crate::format::bytes::In;
use crate::format::chunk::Span;
use crate::format::definition::{self, Extras};
use crate::format::event::{self, Marker};
use crate::format::record::{self, Assembler, MAIN};
use crate::format::{PerStream, dispatch, stream};
use crate::model::{Definitions, MemoryCopy, Packet, Range};
use std::collections::{BTreeMap, HashSet};

/// The most ranges and copies that are remembered as open, and the most text that they may have.
const MAX_OPEN: usize = 1 << 18;
const MAX_OPEN_TEXT: usize = 64 << 20;

/// How far one stream has been read.
#[derive(Debug, Default)]
pub struct Progress {
    /// The number of the first record that has been neither read nor passed over.
    pub next: u64,
    /// How many records have been read.
    pub read: u64,
    /// How many were missing before the first that was read.
    pub missing_at_start: u64,
    assembler: Assembler,
}

impl Progress {
    /// Accounts for the records from `from` up to `to`.
    fn advance(&mut self, from: u64, to: u64) {
        if from < to {
            if self.read == 0 {
                self.missing_at_start = from;
            }
            self.read += to - from;
            self.next = to;
        }
    }

    /// Calls `decode` on each record below `limit`, with whether it is new. Earlier ones are
    /// decoded too, for the state that they leave. `None` if a record makes no sense.
    #[inline(always)]
    fn each<S: Default>(
        &mut self,
        (span, body, limit): (Span, &[u8], u64),
        mut decode: impl FnMut(u8, In<'_>, &mut S, bool) -> Option<()>,
    ) -> Option<()> {
        let (from, to) = (span.first.max(self.next), span.end().min(limit));
        let (mut input, mut state) = (In::new(body), S::default());
        let mut ordinal = span.first;
        while ordinal < to {
            let Some((kind, body)) = record::next(&mut input) else {
                break;
            };
            let new = ordinal >= from;
            let decoded = match record::is_part(kind) {
                false => decode(kind, body, &mut state, new),
                true if new => self.assembler.add(ordinal, body, &mut |kind, body| {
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
    pub streams: [Progress; stream::COUNT],
    /// Records from these numbers on are left for later.
    pub limits: PerStream,
    pub extras: Extras,
    pub open_ranges: BTreeMap<u64, Range>,
    open_text: usize,
    /// How many open ranges had to be forgotten.
    pub forgotten_ranges: u64,
    pub open_copies: BTreeMap<u64, MemoryCopy>,
    /// The packets that a checkpoint lists as in flight, less those that later records show finished.
    /// `None` unless records may be newer than the checkpoint.
    pub unfinished: Option<(PerStream, HashSet<(u32, u64)>)>,
}

impl Decoder {
    pub fn new() -> Self {
        Self {
            streams: std::array::from_fn(|_| Progress::default()),
            limits: [0; stream::COUNT],
            extras: Extras::default(),
            open_ranges: BTreeMap::new(),
            open_text: 0,
            forgotten_ranges: 0,
            open_copies: BTreeMap::new(),
            unfinished: None,
        }
    }

    /// Whether the chunk has records that are due and have not been read.
    pub fn has_news(&self, span: Span) -> bool {
        let news = |progress: &Progress| {
            span.first.max(progress.next) < span.end().min(self.limits[span.stream])
        };
        span.stream != stream::IN_FLIGHT && self.streams.get(span.stream).is_some_and(news)
    }

    /// Whether the chunk has records that are not due yet.
    pub fn has_more(&self, span: Span) -> bool {
        span.stream != stream::IN_FLIGHT
            && self
                .limits
                .get(span.stream)
                .is_some_and(|&limit| span.end() > limit)
    }

    /// Whether a chunk with news must be decoded, or only counted.
    pub fn needs(&self, span: Span, wants: Wants) -> bool {
        let late = || {
            self.unfinished.as_ref().is_some_and(|(counts, listed)| {
                !listed.is_empty() && span.end() > counts[span.stream]
            })
        };
        match span.stream {
            stream::DISPATCHES => wants.dispatches || late(),
            stream::BARRIERS => wants.barriers || late(),
            stream::MARKERS | stream::COPIES => true,
            other => wants.calls && stream::CALLS.contains(&other),
        }
    }

    /// Counts a chunk with news as read.
    pub fn skip(&mut self, span: Span) {
        let progress = &mut self.streams[span.stream];
        progress.advance(
            span.first.max(progress.next),
            span.end().min(self.limits[span.stream]),
        );
    }

    pub fn definitions(&mut self, span: Span, body: &[u8], into: &mut Definitions) -> Option<()> {
        let chunk = (span, body, self.limits[stream::DEFINITIONS]);
        self.streams[stream::DEFINITIONS].each(chunk, |kind, body, (), new| match new {
            true => definition::apply(kind, body, into, &mut self.extras),
            false => Some(()),
        })
    }

    /// Decodes a chunk that it [needs](Self::needs).
    pub fn records<V: Visitor + ?Sized>(
        &mut self,
        span: Span,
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
                // The ledger counts every record of this stream as a dispatch.
                let dispatch = if kind == MAIN {
                    dispatch::decode(body, state)?
                } else {
                    return None;
                };
                if let Some(listed) = &mut listed {
                    listed.remove(&(dispatch.queue, dispatch.sequence));
                }
                if new && wants.dispatches {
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
                    if new && wants.barriers {
                        visitor.barrier(definitions, &barrier);
                    }
                }
                Some(())
            }),
            stream::MARKERS => self.markers(chunk, definitions, visitor),
            stream::COPIES => self.copies(chunk, definitions, visitor),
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
        chunk: (Span, &[u8], u64),
        definitions: &Definitions,
        visitor: &mut V,
    ) -> Option<()> {
        self.streams[stream::MARKERS].each(chunk, |kind, body, state, new| {
            match event::decode_marker(kind, body, state)?.filter(|_| new) {
                Some(Marker::Mark(mark)) => visitor.mark(definitions, &mark),
                Some(Marker::Opened(range)) => {
                    visitor.range_opened(definitions, &range);
                    self.open_text += range.text.len();
                    self.open_text -= self
                        .open_ranges
                        .insert(range.id, range)
                        .map_or(0, |old| old.text.len());
                    while self.open_ranges.len() > MAX_OPEN || self.open_text > MAX_OPEN_TEXT {
                        self.open_text -= self.open_ranges.pop_first()?.1.text.len();
                        self.forgotten_ranges += 1;
                    }
                }
                Some(Marker::Closed { id, end_ns }) => {
                    if let Some(range) = self.open_ranges.remove(&id) {
                        self.open_text -= range.text.len();
                        visitor.range(definitions, &Range { end_ns, ..range });
                    }
                }
                None => {}
            }
            Some(())
        })
    }

    fn copies<V: Visitor + ?Sized>(
        &mut self,
        chunk: (Span, &[u8], u64),
        definitions: &Definitions,
        visitor: &mut V,
    ) -> Option<()> {
        let progress = &mut self.streams[stream::COPIES];
        if chunk.0.first > progress.next {
            // Their completions may be among what is missing.
            self.open_copies.clear();
        }
        progress.each(chunk, |kind, body, state, new| {
            if kind == MAIN
                && let (event, true) = (event::decode_copy(body, state)?, new)
            {
                if event.finished {
                    self.open_copies.remove(&event.copy.id);
                    visitor.copy(definitions, &event.copy);
                } else if self.open_copies.len() < MAX_OPEN {
                    self.open_copies.insert(event.copy.id, event.copy);
                }
            }
            Some(())
        })
    }
}
