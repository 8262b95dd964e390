//! Waypoints. A waypoint sums up the records before it, for a reader that lacks them or skips them:
//! how many never reached the file, which ranges and copies are open, and the totals.

use std::collections::BTreeMap;

use super::bytes::{ByteReader, ByteWriter, MAX_UINT};
use super::chunk::RecordSpan;
use super::event::{
    CopyEvent, Marker, PreviousCopy, PreviousMarker, decode_copy, decode_marker, is_marker_kind,
};
use super::header::FileLayout;
use super::record::{self, MAIN, PartJoiner, Record};
use super::{PerStream, dispatch, stream, totals};
use crate::model::{Dispatch, MemoryCopy, Range};
use crate::totals::{Adder, Lookup, Totals};

/// Under a size limit, a waypoint is due whenever this many cells of records have been begun. At
/// least twice as many are kept, so the file always has one, and all records after it.
const CELLS_APART: u64 = 4;
/// Without a limit, one is due after this many bytes of markers and copies.
const BYTES_APART: u64 = 1 << 20;
/// About how many bytes an open range takes apart from its text, and an open copy.
const OPEN_BYTES: usize = 48;

/// Things that are open, by id. Each has the number of the record that opened it.
pub type Open<T> = BTreeMap<u64, (u64, T)>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waypoint {
    /// The latest time in any marker or copy before it.
    pub at_ns: u64,
    /// For each stream, the number after that of the last record before it.
    pub next: PerStream,
    /// For each stream, how many of those records never reached the file.
    pub dropped: PerStream,
    pub ranges: Open<Range>,
    pub copies: Open<MemoryCopy>,
}

impl Default for Waypoint {
    fn default() -> Self {
        Self {
            at_ns: 0,
            next: [0; stream::COUNT],
            dropped: [0; stream::COUNT],
            ranges: Open::new(),
            copies: Open::new(),
        }
    }
}

/// The record of a waypoint. Its totals are empty in a file with no size limit.
pub struct WaypointRecord<'a>(pub &'a Waypoint, pub &'a Totals);

impl Record for WaypointRecord<'_> {
    type State = ();

    fn max_len(&self) -> usize {
        let ranges = self.0.ranges.values().map(|(_, it)| opening(it).max_len());
        let copies = self.0.copies.values();
        let copies = copies.map(|(_, copy)| submission(copy).max_len());
        let open: usize = ranges.chain(copies).map(|len| len + 2 * MAX_UINT).sum();
        (4 + 2 * stream::COUNT) * MAX_UINT + open + totals::max_len(self.1)
    }

    fn encode(&self, (): &mut (), out: &mut ByteWriter<'_>) {
        let Self(waypoint, sums) = self;
        out.uint(waypoint.at_ns);
        let used = waypoint.next.iter().rposition(|&next| next > 0);
        let used = used.map_or(0, |last| last + 1);
        out.uint(used as u64);
        for stream in 0..used {
            out.uint(waypoint.next[stream]);
            out.uint(waypoint.dropped[stream]);
        }
        encode_open(&waypoint.ranges, opening, out);
        encode_open(&waypoint.copies, submission, out);
        totals::encode(sums, out);
    }
}

fn opening(range: &Range) -> Marker<&crate::model::Mark, &Range> {
    Marker::Opened(range)
}

fn submission(&copy: &MemoryCopy) -> CopyEvent {
    let finished = false;
    CopyEvent { copy, finished }
}

fn encode_open<'a, T, R: Record>(
    open: &'a Open<T>,
    record: impl Fn(&'a T) -> R,
    out: &mut ByteWriter<'_>,
) {
    let mut state = R::State::default();
    out.uint(open.len() as u64);
    for (number, item) in open.values() {
        let item = record(item);
        out.uint(*number);
        out.len += record::frame(&mut out.bytes[out.len..], item.kind(), |out| {
            item.encode(&mut state, out);
        });
    }
}

fn decode(mut input: ByteReader<'_>) -> Option<(Waypoint, Totals)> {
    let mut waypoint = Waypoint {
        at_ns: input.uint(),
        ..Waypoint::default()
    };
    let counts = input.list(|i| (i.uint(), i.uint()));
    for (stream, (next, dropped)) in (0..stream::COUNT).zip(counts) {
        (waypoint.next[stream], waypoint.dropped[stream]) = (next, dropped);
    }
    let mut state = PreviousMarker::default();
    input.list(|i| {
        let (number, (kind, body)) = (i.uint(), record::next(i)?);
        if let Marker::Opened(range) = decode_marker(kind, body, &mut state)? {
            waypoint.ranges.insert(range.id, (number, range.owned()));
        }
        Some(())
    });
    let mut state = PreviousCopy::default();
    input.list(|i| {
        let (number, (_, body)) = (i.uint(), record::next(i)?);
        let copy = decode_copy(body, &mut state)?.copy;
        waypoint.copies.insert(copy.id, (number, copy));
        Some(())
    });
    Some((waypoint, totals::decode(&mut input)?))
}

/// Takes in a chunk of the stream of waypoints, and returns the waypoint that it completes.
pub fn read(span: RecordSpan, body: &[u8], parts: &mut PartJoiner) -> Option<(Waypoint, Totals)> {
    let (kind, body) = record::next(&mut ByteReader::new(body))?;
    if !record::is_part(kind) {
        return decode(body).filter(|_| kind == MAIN);
    }
    let mut whole = None;
    parts.add(span.first, body, &mut |kind, body| {
        whole = decode(body).filter(|_| kind == MAIN);
        Some(())
    });
    whole
}

/// Calls `visit` with each dispatch of a chunk whose number is in `wanted`.
pub fn each_dispatch(
    span: RecordSpan,
    body: &[u8],
    wanted: std::ops::Range<u64>,
    mut visit: impl FnMut(&Dispatch),
) {
    let mut state = Box::default();
    for (number, _, body) in record::each(span, body).take_while(|it| it.0 < wanted.end) {
        match dispatch::decode(body, &mut state) {
            Some(dispatch) if number >= wanted.start => visit(&dispatch),
            Some(_) => {}
            None => return,
        }
    }
}

/// Follows the chunks that go into a file, to have the next waypoint ready.
#[derive(Debug, Default)]
pub struct WaypointMaker {
    pub waypoint: Waypoint,
    pub adder: Adder,
    is_limited: bool,
    /// The most bytes that the open ranges and copies may take, and how many the ranges do.
    room: usize,
    range_bytes: usize,
    /// How many bytes of markers and copies, or under a limit how many cells, since the last one.
    since: u64,
    /// Something that is open has been left out. Without a size limit, that ends the waypoints,
    /// since a reader can still find the record itself.
    pub is_incomplete: bool,
}

impl WaypointMaker {
    pub fn new(layout: &FileLayout, (waypoint, totals): (Waypoint, Totals)) -> Self {
        let texts = waypoint.ranges.values().map(|(_, range)| range.text.len());
        Self {
            range_bytes: texts.map(|len| len + OPEN_BYTES).sum(),
            waypoint,
            adder: Adder::new(totals, layout.room_for_totals()),
            is_limited: layout.cell_layout.is_some(),
            room: layout.room_for_open(),
            ..Self::default()
        }
    }

    pub fn is_due(&self) -> bool {
        match self.is_limited {
            true => self.since >= CELLS_APART,
            false => self.since >= BYTES_APART && !self.is_incomplete,
        }
    }

    pub fn written(&mut self) {
        self.since = 0;
    }

    pub fn cell_begun(&mut self) {
        self.since += 1;
    }

    /// Makes a waypoint due, if there is a size limit.
    pub fn hurry(&mut self) {
        self.since = self.since.max(CELLS_APART);
    }

    /// Takes in a chunk that is in the file.
    pub fn take(&mut self, span: RecordSpan, body: &[u8], lookup: &impl Lookup) {
        if !stream::is_numbered(span.stream) {
            return;
        }
        let next = self.waypoint.next[span.stream];
        let dropped = &mut self.waypoint.dropped[span.stream];
        *dropped = dropped.saturating_add(span.first.saturating_sub(next));
        self.waypoint.next[span.stream] = next.max(span.end());
        match span.stream {
            // Nothing else tells a reader which missing definitions were given up on purpose.
            stream::DEFINITIONS if span.first > next => self.hurry(),
            stream::DISPATCHES if self.is_limited => {
                each_dispatch(span, body, next..u64::MAX, |it| self.adder.add(it, lookup));
            }
            stream::MARKERS | stream::COPIES if self.is_limited || !self.is_incomplete => {
                self.since += if self.is_limited {
                    0
                } else {
                    body.len() as u64
                };
                if span.stream == stream::MARKERS {
                    self.take_markers(span, body, next);
                } else {
                    self.take_copies(span, body, next);
                }
                self.forget_the_oldest();
            }
            _ => {}
        }
    }

    fn take_markers(&mut self, span: RecordSpan, body: &[u8], from: u64) {
        /// How far back a closing is looked for among the openings of the same chunk.
        const NEAR: usize = 16;
        // Most ranges close within the chunk, so their texts are not copied until it ends.
        let (mut opened, mut closed) = (Vec::new(), Vec::new());
        let (mut state, at_ns) = (PreviousMarker::default(), &mut self.waypoint.at_ns);
        for (number, kind, body) in record::each(span, body) {
            self.is_incomplete |= record::is_part(kind);
            let marker = is_marker_kind(kind).then(|| decode_marker(kind, body, &mut state));
            match marker.flatten().filter(|_| number >= from) {
                Some(Marker::Opened(range)) => {
                    *at_ns = range.start_ns.max(*at_ns);
                    opened.push((number, range));
                }
                Some(Marker::Closed { id, end_ns }) => {
                    *at_ns = end_ns.max(*at_ns);
                    match opened.iter().rev().take(NEAR).position(|it| it.1.id == id) {
                        Some(back) => _ = opened.remove(opened.len() - 1 - back),
                        None => closed.push(id),
                    }
                }
                Some(Marker::Mark(mark)) => *at_ns = mark.at_ns.max(*at_ns),
                None => {}
            }
        }
        let ranges = &mut self.waypoint.ranges;
        let bytes = |old: Option<(u64, Range)>| old.map_or(0, |it| OPEN_BYTES + it.1.text.len());
        for (number, range) in opened {
            self.range_bytes += OPEN_BYTES + range.text.len();
            self.range_bytes -= bytes(ranges.insert(range.id, (number, range.owned())));
        }
        self.range_bytes -= (closed.iter().map(|id| bytes(ranges.remove(id)))).sum::<usize>();
    }

    fn take_copies(&mut self, span: RecordSpan, body: &[u8], from: u64) {
        let (mut state, waypoint) = (PreviousCopy::default(), &mut self.waypoint);
        if span.first > from {
            // The missing records may be the completions of the open ones.
            waypoint.copies.clear();
        }
        for (number, kind, body) in record::each(span, body) {
            let event = (kind == MAIN).then(|| decode_copy(body, &mut state));
            if let Some(CopyEvent { copy, finished }) = event.flatten().filter(|_| number >= from) {
                waypoint.at_ns = waypoint.at_ns.max(copy.submit_ns).max(copy.end_ns);
                match finished {
                    true => waypoint.copies.remove(&copy.id),
                    false => waypoint.copies.insert(copy.id, (number, copy)),
                };
            }
        }
    }

    fn forget_the_oldest(&mut self) {
        let Waypoint { ranges, copies, .. } = &mut self.waypoint;
        while self.range_bytes > self.room
            && let Some((_, (_, range))) = ranges.pop_first()
        {
            self.range_bytes -= OPEN_BYTES + range.text.len();
            self.is_incomplete = true;
        }
        while copies.len() * OPEN_BYTES > self.room {
            copies.pop_first();
            self.is_incomplete = true;
        }
    }
}
