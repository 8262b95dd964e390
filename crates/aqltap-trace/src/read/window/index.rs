//! Lists a trace's chunks from their headers, and finds those of a window by bisection.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::ends::{ends_at, ends_in};
use super::opening::{Inheritance, Launches};
use super::{Part, Window};
use crate::format::chunk::{ChunkHeader, RecordSpan};
use crate::format::event::{self, Marker, PreviousMarker};
use crate::format::{record, stream};
use crate::model::Ending;
use crate::read::file::{ChunkCursor, FileReader};
use crate::read::waypoints::Waypoints;
use crate::read::{Error, ErrorKind, Follower, Trace, open_segment};

/// A record may follow one of its stream that ended up to this much later.
const DISORDER_NS: u64 = 250_000_000;

type Located = (u64, ChunkHeader);

/// Where one trace's chunks lie. It takes 48 bytes for each, and holds no open file.
#[derive(Debug)]
pub struct Index<'a> {
    trace: &'a Trace,
    /// Every chunk, in the order of their writing.
    chunks: Vec<Located>,
    waypoints: Waypoints,
    newest_ns: u64,
}

/// A trace that is confined to a window.
#[derive(Debug)]
#[non_exhaustive]
pub struct Narrowed {
    /// The trace.
    pub trace: Trace,
    /// Whether its process lived at any time in the window.
    pub has_lived: bool,
    /// How many dispatches the window holds.
    pub dispatches: u64,
}

impl<'a> Index<'a> {
    pub(in crate::read) fn of(trace: &'a Trace) -> Result<Self, ErrorKind> {
        let mut reader = FileReader::open(&trace.path, false)?;
        let live = open_segment(&reader).map_or_else(Vec::new, |it| it.chunks(|_| true));
        reader.refresh()?;
        let (mut chunks, mut waypoints) = (Vec::new(), Waypoints::default());
        let mut last = [None; stream::COUNT];
        ChunkCursor::default().resume(&mut reader, |_, offset, found| {
            if let Ok(header) = found {
                chunks.push((offset, header));
                match header.span.stream {
                    stream::WAYPOINTS => waypoints.note(offset, header),
                    other if other < stream::COUNT => last[other] = Some((offset, header)),
                    _ => {}
                }
            }
            Ok(true)
        })?;
        let stored = (last.iter().flatten()).filter_map(|chunk| ends_at(&mut reader, chunk));
        let live = live.iter().filter_map(|it| ends_in(it.span, &it.body));
        let newest = stored.chain(live).map(|ends| ends.latest);
        Ok(Self {
            trace,
            newest_ns: newest.fold(trace.process().start_ns, u64::max),
            chunks,
            waypoints,
        })
    }

    /// The latest time in any record, or the trace's start if it has none.
    pub fn newest_ns(&self) -> u64 {
        self.newest_ns
    }

    /// The same trace with only the records that overlap `span`, on the process's clock. The ranges
    /// that launched those records come too, and an inventory of the memory that was held before.
    pub fn window(&self, span: RangeInclusive<u64>) -> Result<Narrowed, Error> {
        let (trace, from, to) = (self.trace, *span.start(), *span.end());
        let fail = |kind| Error::new(&trace.path, kind);
        let reader = &mut FileReader::open(&trace.path, false).map_err(fail)?;
        // Records are in the order of their ends, and one that began in the window may end after it.
        let last_end = match to < self.newest_ns {
            true => self.longest_ns()?.saturating_add(to),
            false => u64::MAX,
        };
        let part = self.with_jumps(self.part(reader, from, last_end));
        let mut launches = Launches::new(span.clone());
        let mut follower = self.follow(&part)?;
        let summary = follower.poll(&mut launches)?;
        let had_ended =
            summary.ending != Ending::Running && summary.as_of_ns.max(self.newest_ns) < from;
        launches.unfinished(&summary.in_flight);
        let open = summary
            .in_flight
            .ranges
            .iter()
            .filter(|it| it.start_ns <= to);
        let closings = self.closings(
            reader,
            part.end[stream::MARKERS],
            open.map(|it| it.id).collect(),
        );

        let mut before = self.part(reader, launches.first_ns, from);
        (before.start[stream::MEMORY], before.end[stream::MEMORY]) = (0, u64::MAX);
        let dispatches = launches.dispatches;
        let mut inheritance = Inheritance::new(from, launches);
        (self.follow(&self.with_jumps(before))?).poll(&mut inheritance)?;

        let window = Window {
            span,
            part,
            opening: inheritance.into(),
            closings,
            dispatches,
            kept_from_ns: self.kept_from_ns(reader).filter(|&ns| ns > from),
        };
        Ok(Narrowed {
            trace: Trace {
                window: Some(Arc::new(window)),
                ..trace.clone()
            },
            has_lived: !had_ended && trace.process().start_ns <= to,
            dispatches,
        })
    }

    fn follow(&self, part: &Part) -> Result<Follower, Error> {
        let mut follower = Follower::open(&self.trace.path)?.only(part);
        follower.look_up_symbols(false);
        Ok(follower)
    }

    /// Finds when these ranges close, among the markers from number `first` on. Waypoints say which
    /// of those need not be read.
    fn closings(
        &self,
        reader: &mut FileReader,
        mut first: u64,
        mut open: HashSet<u64>,
    ) -> Vec<(u64, u64)> {
        let mut closings = Vec::new();
        while !open.is_empty() && first < u64::MAX {
            let (early, late) = self.waypoints.around(reader, |it| {
                it.next[stream::MARKERS] <= first
                    || open.iter().all(|id| it.ranges.contains_key(id))
            });
            let start = early.map_or(0, |it| it.next[stream::MARKERS]).max(first);
            first = late.map_or(u64::MAX, |it| it.next[stream::MARKERS]);
            let is_between = |it: &&Located| it.1.span.end() > start && it.1.span.first < first;
            for (offset, header) in self.of_stream(stream::MARKERS).filter(is_between) {
                let body = reader
                    .body(*offset, header)
                    .ok()
                    .flatten()
                    .unwrap_or_default();
                let mut state = PreviousMarker::default();
                let markers =
                    record::each(header.span, body).filter(|it| event::is_marker_kind(it.1));
                for marker in markers
                    .map_while(|(_, kind, body)| event::decode_marker(kind, body, &mut state))
                {
                    if let Marker::Closed { id, end_ns } = marker
                        && open.remove(&id)
                    {
                        closings.push((id, end_ns));
                    }
                }
            }
        }
        closings
    }

    /// The bound on the records' durations. A trace that gives none is read to its end.
    fn longest_ns(&self) -> Result<u64, Error> {
        let nothing = Part {
            end: std::array::from_fn(|it| {
                if it == stream::DEFINITIONS {
                    u64::MAX
                } else {
                    0
                }
            }),
            ..self.whole()
        };
        let follower = self.follow(&self.with_jumps(nothing))?;
        Ok(follower.into_longest_ns()?.unwrap_or(u64::MAX))
    }

    fn kept_from_ns(&self, reader: &mut FileReader) -> Option<u64> {
        let oldest = self.of_stream(stream::DISPATCHES).next()?;
        let is_overwritten = oldest.1.span.first > 0 && reader.layout.is_full(reader.len);
        Some(ends_at(reader, oldest).filter(|_| is_overwritten)?.earliest)
    }

    fn of_stream(&self, stream: usize) -> impl Iterator<Item = &Located> {
        (self.chunks.iter()).filter(move |chunk| chunk.1.span.stream == stream)
    }

    fn whole(&self) -> Part {
        Part {
            start: [0; stream::COUNT],
            end: [u64::MAX; stream::COUNT],
            jumps: HashMap::new(),
            waypoints: self.waypoints.clone(),
        }
    }

    /// The chunks that may hold a record that ended between two times.
    fn part(&self, reader: &mut FileReader, first_end: u64, last_end: u64) -> Part {
        let first_end = first_end.saturating_sub(DISORDER_NS);
        let last_end = last_end.saturating_add(DISORDER_NS);
        let mut part = self.whole();
        let mut by_stream = vec![Vec::new(); stream::COUNT];
        for chunk in self.chunks.iter().filter(|it| has_times(it.1.span.stream)) {
            by_stream[chunk.1.span.stream].push(chunk);
        }
        let (waypoint, _) = self.waypoints.around(reader, |it| it.at_ns < first_end);
        for (stream, chunks) in by_stream.iter().enumerate() {
            let Some((_, oldest)) = chunks.first() else {
                continue;
            };
            // A chunk whose times are not known counts as lying within.
            let mut ends = |chunk| ends_at(reader, chunk).filter(|ends| ends.are_exact);
            let early =
                chunks.partition_point(|it| ends(it).is_some_and(|it| it.latest < first_end));
            let start = match stream {
                // Only at a waypoint is it known which ranges and copies are open.
                stream::MARKERS | stream::COPIES => waypoint.as_ref().map(|it| it.next[stream]),
                _ => chunks[..early].last().map(|(_, header)| header.span.end()),
            };
            part.start[stream] = start.unwrap_or(0).max(oldest.span.first);
            let late =
                chunks.partition_point(|it| ends(it).is_none_or(|it| it.earliest <= last_end));
            if let Some((_, header)) = chunks.get(late) {
                part.end[stream] = header.span.first.max(part.start[stream]);
            }
        }
        part
    }

    fn with_jumps(&self, part: Part) -> Part {
        let is_needed = |span: RecordSpan| match span.stream {
            stream::WAYPOINTS => self.trace.max_size().is_some(),
            it if has_times(it) => span.end() > part.start[it] && span.first < part.end[it],
            _ => true,
        };
        let end = |(offset, header): &Located| offset + header.size();
        let runs = (self.chunks)
            .chunk_by(|a, b| end(a) == b.0 && is_needed(a.1.span) == is_needed(b.1.span));
        let skipped = runs.filter(|run| !is_needed(run[0].1.span));
        let jumps = (skipped.map(|run| (run[0].1.serial, end(&run[run.len() - 1])))).collect();
        Part { jumps, ..part }
    }
}

fn has_times(stream: usize) -> bool {
    stream::is_numbered(stream) && stream != stream::DEFINITIONS
}
