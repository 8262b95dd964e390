//! Reads a trace file together with its live segment, up to one checkpoint at a time.
//!
//! Each poll first gets a checkpoint, which says how many records each stream has. It then copies
//! the segment's buffers, and reads the file last. Records move only from the segment to the file,
//! so in this order none can be missed in both. One that is found in both is recognised by its
//! number.

use super::counting::Counting;
use super::decode::Decoder;
use super::file::{ChunkCursor, FileReader};
use super::poll_input::PollInput;
use super::summarize::{Turnover, summarize};
use super::waypoints::Waypoints;
use super::window::{Filter, Part, Passed, Window};
use super::{Error, ErrorKind, Visitor, open_segment};
use crate::format::bytes::ByteReader;
use crate::format::checkpoint::{Checkpoint, decode_packets};
use crate::format::chunk::{Chunk, ChunkHeader, RecordSpan};
use crate::format::{PerStream, stream};
use crate::model::{Damage, DamageKind, Packet, Stacks, Summary};
use crate::segment::reader::SegmentReader;
use crate::totals::Totals;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How often the totals are counted afresh if the writer keeps overwriting them as they are read.
const MOST_RECOUNTS: usize = 16;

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
    waypoints: Waypoints,
    /// For each stream, the number of the first record that is never to be read.
    end: PerStream,
    window: Option<(Arc<Window>, Passed)>,
    has_polled: bool,
    wants_symbols: bool,
    summary: Summary,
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
            waypoints: Waypoints::default(),
            end: [u64::MAX; stream::COUNT],
            window: None,
            has_polled: false,
            wants_symbols: true,
            summary,
        })
    }

    /// Has a follower that has not been polled pass over all records but these.
    pub(super) fn only(mut self, part: &Part) -> Self {
        for (progress, &start) in self.decoder.streams.iter_mut().zip(&part.start) {
            (progress.next, progress.read) = (start, start);
        }
        self.definitions_cursor.jumps.clone_from(&part.jumps);
        self.records_cursor.jumps.clone_from(&part.jumps);
        (self.end, self.waypoints) = (part.end, part.waypoints.clone());
        self
    }

    pub(super) fn within(self, window: &Arc<Window>) -> Self {
        Self {
            window: Some((window.clone(), Passed::default())),
            ..self.only(&window.part)
        }
    }

    /// The bound that the trace gives on the durations of its records.
    pub(super) fn into_longest_ns(mut self) -> Result<Option<u64>, Error> {
        (self.catch_up_with_definitions()).map_err(|kind| Error::new(&self.path, kind))?;
        Ok(self.decoder.extras.longest_ns)
    }

    /// The kinds and bodies of the definitions that later polls read are kept here.
    pub(crate) fn encoded_definitions(&mut self) -> &mut Vec<(u8, Vec<u8>)> {
        self.decoder.definitions.encoded.get_or_insert_default()
    }

    /// Sets whether polls look up the symbols of stacks, as they do at first. That can take seconds.
    pub fn look_up_symbols(&mut self, on: bool) {
        self.wants_symbols = on;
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

    /// As [`Self::poll`], and also returns the totals since the process began, overwritten dispatches
    /// included. In a window they are those of the window. Use it from the first poll on.
    pub fn poll_totals<V: Visitor + ?Sized>(
        &mut self,
        visitor: &mut V,
    ) -> Result<(&Totals, &Summary), Error> {
        let room = self.reader.layout.room_for_totals();
        let window = self.window.as_ref().map(|(window, _)| window.span.clone());
        let start = || Counting::new(room, window.clone());
        self.decoder.counting.get_or_insert_with(start);
        self.poll(visitor)?;
        let mut was_overtaken = self.was_overtaken();
        for _ in 0..MOST_RECOUNTS {
            if !was_overtaken {
                break;
            }
            let mut fresh = Self::open(&self.path)?;
            (fresh.decoder.counting, fresh.wants_symbols) = (Some(start()), false);
            fresh.poll(&mut ())?;
            was_overtaken = fresh.was_overtaken();
            self.decoder.counting = fresh.decoder.counting;
        }
        let counting = self.decoder.counting.get_or_insert_with(start);
        Ok((&counting.adder.totals, &self.summary))
    }

    fn was_overtaken(&self) -> bool {
        let both = self
            .decoder
            .counting
            .as_ref()
            .zip(self.waypoints.newest.as_ref());
        both.is_some_and(|(counting, newest)| counting.was_overtaken_by(&newest.0))
    }

    /// Takes a checkpoint, and reads the definitions up to it.
    fn catch_up_with_definitions(&mut self) -> Result<PollInput, ErrorKind> {
        // Only corruption is permanent. A file that was cut short or had no checkpoint at the last
        // poll may have been in the middle of being copied, and may be whole by now.
        self.summary
            .damage
            .retain(|damage| damage.kind == DamageKind::Corrupt);
        self.segment.take_if(|segment| !segment.is_linked());
        let mut input = PollInput::gather(
            &self.reader,
            self.segment.as_ref(),
            |span| span.end() > self.decoder.streams[span.stream].next,
            &mut self.summary.damage,
        )?;
        self.reader.refresh()?;
        self.decoder.limits = std::array::from_fn(|stream| match input.outdated {
            true => self.end[stream],
            false => self.end[stream].min(input.checkpoint.counts[stream]),
        });
        self.read_definitions(&mut input)?;
        if self.summary.max_size.is_some() && input.being_written_from == 0 {
            // The writer may meanwhile have moved definitions to a cell that we had passed.
            self.reader.refresh()?;
            self.read_definitions(&mut input)?;
        }
        self.decoder
            .apply_definitions(&mut self.summary.definitions);
        Ok(input)
    }

    fn try_poll<V: Visitor + ?Sized>(&mut self, visitor: &mut V) -> Result<(), ErrorKind> {
        let mut input = self.catch_up_with_definitions()?;
        #[cfg(feature = "symbols")]
        if self.wants_symbols {
            crate::symbols::resolve(&mut self.summary.definitions.stacks, &Default::default());
        }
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
        if let (Some(counting), Some(newest)) = (&mut self.decoder.counting, &self.waypoints.newest)
        {
            counting.catch_up(newest);
        }
        match self.window.take() {
            Some((window, mut passed)) => {
                window.narrow_definitions(&mut self.summary.definitions);
                let filter: &mut dyn Visitor = &mut Filter {
                    window: &window,
                    passed: &mut passed,
                    visitor,
                };
                let read = self.read_records(&input, filter);
                for &(id, end_ns) in &window.closings {
                    if let Some(range) = self.decoder.open_ranges.close(id, end_ns) {
                        filter.range(&self.summary.definitions, &range);
                    }
                }
                self.window = Some((window, passed));
                read?;
            }
            None => self.read_records(&input, visitor)?,
        }
        if self.summary.max_size.is_some() && self.lacks_the_newest(&input.checkpoint) {
            // They may have been overwritten while we read. A newer waypoint then counts them.
            self.reader.refresh()?;
            self.read_definitions(&mut input)?;
        }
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
        let newest = self.waypoints.newest.as_ref().map(|newest| &newest.0);
        let turnover = self.summary.max_size.map(|_| Turnover {
            is_full: self.reader.layout.is_full(self.reader.len),
            holes_are_losses: self.window.is_some() || !self.summary.damage.is_empty(),
            newest,
        });
        summarize(&mut self.summary, input.checkpoint, &self.decoder, turnover);
        for (progress, next) in self
            .decoder
            .streams
            .iter_mut()
            .zip(newest.iter().flat_map(|it| it.next))
        {
            progress.gaps.retain(|gap| gap.end > next);
        }
        if let Some((window, passed)) = &self.window {
            window.narrow(passed, &mut self.summary);
        }
        Ok(())
    }

    /// Whether records are missing that came after the newest waypoint.
    fn lacks_the_newest(&self, checkpoint: &Checkpoint) -> bool {
        self.decoder
            .streams
            .iter()
            .enumerate()
            .any(|(stream, progress)| {
                let counted = self.waypoints.newest.as_ref().map(|it| it.0.next[stream]);
                progress.missing_from(counted.unwrap_or(0), checkpoint.counts[stream]) > 0
            })
    }

    /// Asks a waypoint which ranges and copies are open, if the records that say so are missing or
    /// have been passed over.
    fn reopen<V: Visitor + ?Sized>(&mut self, input: &PollInput, visitor: &mut V) {
        let is_first = !std::mem::replace(&mut self.has_polled, true);
        for stream in [stream::MARKERS, stream::COPIES] {
            let next = self.decoder.streams[stream].next;
            let count = input.checkpoint.counts[stream].min(self.end[stream]);
            let number = input.first_unread[stream].min(count).max(next);
            if number == if is_first { 0 } else { next } {
                continue;
            }
            let (_, waypoint) =
                (self.waypoints).around(&mut self.reader, |it| it.next[stream] < number);
            if stream == stream::COPIES {
                self.decoder.reopen_copies(waypoint, number);
            } else if let Some(waypoint) = waypoint {
                (self.decoder).reopen_ranges(
                    (waypoint, number),
                    &self.summary.definitions,
                    visitor,
                );
            }
        }
    }

    /// Reads the definitions and the lists of packets in flight, and notes where the other chunks begin.
    fn read_definitions(&mut self, input: &mut PollInput) -> Result<(), ErrorKind> {
        let Self {
            decoder,
            overflow,
            summary,
            waypoints,
            ..
        } = self;
        let mut first_unread = input.first_unread;
        let mut note = |decoder: &Decoder, span: RecordSpan| {
            if decoder.has_unread(span) {
                first_unread[span.stream] = first_unread[span.stream].min(span.first);
            }
        };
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
                    if span.stream == stream::WAYPOINTS && summary.max_size.is_some() {
                        waypoints.note(offset, header);
                    }
                    note(decoder, span);
                    Some(!decoder.has_later(span))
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
        input
            .chunks
            .iter()
            .for_each(|chunk| note(decoder, chunk.span));
        input.first_unread = first_unread;
        if summary.max_size.is_some() {
            waypoints.read_newest(&mut self.reader);
        }
        Ok(())
    }

    fn read_records<V: Visitor + ?Sized>(
        &mut self,
        input: &PollInput,
        visitor: &mut V,
    ) -> Result<(), ErrorKind> {
        visitor.begin(&self.summary.definitions);
        self.reopen(input, visitor);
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
                        .and_then(|body| decoder.take(span, body, &summary.definitions, visitor))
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
                let _ = decoder.take(*span, body, &summary.definitions, visitor);
            } else {
                decoder.skip(*span);
            }
        }
        Ok(())
    }
}
