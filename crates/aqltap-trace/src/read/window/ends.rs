//! Finds out when the records of one chunk ended.

use crate::format::chunk::{ChunkHeader, RecordSpan};
use crate::format::event::{self, Marker, MemoryRecord};
use crate::format::record::{self, MAIN};
use crate::format::{dispatch, stream};
use crate::model::Packet;
use crate::read::file::FileReader;

/// The earliest and the latest time at which the records of a chunk ended.
#[derive(Clone, Copy)]
pub struct Ends {
    pub earliest: u64,
    pub latest: u64,
    /// Some record has its true end. One that was not timed has only its submission.
    pub are_exact: bool,
}

pub fn ends_at(reader: &mut FileReader, (offset, header): &(u64, ChunkHeader)) -> Option<Ends> {
    ends_in(header.span, reader.body(*offset, header).ok()??)
}

pub fn ends_in(span: RecordSpan, body: &[u8]) -> Option<Ends> {
    let whole = record::each(span, body).filter(|(_, kind, _)| !record::is_part(*kind));
    let records = whole.map(|(_, kind, body)| (kind, body));
    let of_packet = |packet: Packet| (packet.span().1, packet.span().1 != packet.submit_ns());
    match span.stream {
        stream::DISPATCHES => ends(records, |_, body, state| {
            Some(of_packet(Packet::Dispatch(dispatch::decode(body, state)?)))
        }),
        stream::BARRIERS => ends(records.filter(|it| it.0 == MAIN), |_, mut body, state| {
            Some(of_packet(event::decode_packet(&mut body, state)?))
        }),
        stream::COPIES => ends(records.filter(|it| it.0 == MAIN), |_, body, state| {
            Some((event::decode_copy(body, state)?.copy.span().1, true))
        }),
        stream::MARKERS => ends(records, |kind, body, state| match kind {
            event::ANNOTATION => Some((event::decode_annotation(body)?.at_ns, true)),
            _ if !event::is_marker_kind(kind) => None,
            _ => match event::decode_marker(kind, body, state)? {
                Marker::Mark(mark) => Some((mark.at_ns, true)),
                Marker::Opened(range) => Some((range.start_ns, true)),
                Marker::Closed { end_ns, .. } => Some((end_ns, true)),
            },
        }),
        stream::MEMORY => ends(records, |kind, body, state| {
            match event::decode_memory(kind, body, state)? {
                MemoryRecord::Event(event) => Some((event.at_ns(), true)),
                _ => None,
            }
        }),
        other if stream::CALLS.contains(&other) => {
            ends(records.filter(|it| it.0 == MAIN), |_, body, state| {
                Some((event::decode_call(body, state)?.end_ns, true))
            })
        }
        _ => None,
    }
}

/// `end` gives a record's end, and whether that is exact.
fn ends<B, S: Default>(
    records: impl Iterator<Item = (u8, B)>,
    end: impl Fn(u8, B, &mut S) -> Option<(u64, bool)>,
) -> Option<Ends> {
    let mut state = Box::<S>::default();
    let all = records.filter_map(|(kind, body)| end(kind, body, &mut state));
    let all = all.map(|(ns, are_exact)| Ends {
        earliest: ns,
        latest: ns,
        are_exact,
    });
    all.reduce(|a, b| Ends {
        earliest: a.earliest.min(b.earliest),
        latest: a.latest.max(b.latest),
        are_exact: a.are_exact || b.are_exact,
    })
}
