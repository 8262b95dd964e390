//! The records of marks, and of the opening and closing of ranges.

use super::{MAX_TEXT, Previous};
use crate::format::bytes::{ByteReader, ByteWriter, MAX_UINT, cut};
use crate::format::record::{MAIN, Record};
use crate::model::{Mark, Range};

pub type PreviousMarker = Previous<6>;

const OPENED: u8 = 1;
const MARK: u8 = 2;

/// A record of the marker stream. `M` and `R` are references to a mark and a range when encoding,
/// and values that borrow their text when decoding.
pub enum Marker<M, R> {
    Mark(M),
    Opened(R),
    Closed { id: u64, end_ns: u64 },
}

/// A marker record that borrows its mark or range, so that encoding it copies no text.
pub type BorrowedMarker<'a, Text = Vec<u8>> = Marker<&'a Mark<Text>, &'a Range<Text>>;

/// A marker record whose text lies in its chunk.
pub type DecodedMarker<'a> = Marker<Mark<&'a [u8]>, Range<&'a [u8]>>;

impl<Text: AsRef<[u8]>> BorrowedMarker<'_, Text> {
    #[inline(always)]
    fn text(&self) -> Option<&[u8]> {
        match self {
            Self::Mark(mark) => Some(cut(mark.text.as_ref(), MAX_TEXT)),
            Self::Opened(range) => Some(cut(range.text.as_ref(), MAX_TEXT)),
            Self::Closed { .. } => None,
        }
    }
}

impl<Text: AsRef<[u8]>> Record for BorrowedMarker<'_, Text> {
    type State = PreviousMarker;

    fn kind(&self) -> u8 {
        match self {
            Self::Mark(_) => MARK,
            Self::Opened(_) => OPENED,
            Self::Closed { .. } => MAIN,
        }
    }

    fn max_len(&self) -> usize {
        PreviousMarker::MAX_LEN + MAX_UINT + self.text().map_or(0, <[u8]>::len)
    }

    #[inline(always)]
    fn encode(&self, state: &mut PreviousMarker, out: &mut ByteWriter<'_>) {
        let [_, id, parent, correlation, thread, detached] = state.0;
        let fields = match *self {
            Self::Mark(m) => [
                m.at_ns,
                id,
                m.range,
                m.correlation,
                m.thread.into(),
                detached,
            ],
            Self::Opened(r) => [
                r.start_ns,
                r.id,
                r.parent,
                r.correlation,
                r.thread.into(),
                r.detached.into(),
            ],
            Self::Closed { id, end_ns } => [end_ns, id, parent, correlation, thread, detached],
        };
        state.encode(fields, out);
        if let Some(text) = self.text() {
            out.string(text);
        }
    }
}

/// Whether this version knows a kind of marker record. Readers skip the other kinds.
pub fn is_marker_kind(kind: u8) -> bool {
    kind <= MARK
}

/// Decodes a marker record of a [known](is_marker_kind) kind. Returns `None` if it is cut short.
#[inline]
pub fn decode_marker<'a>(
    kind: u8,
    mut input: ByteReader<'a>,
    state: &mut PreviousMarker,
) -> Option<DecodedMarker<'a>> {
    let [at_ns, id, parent, correlation, thread, detached] = state.decode(&mut input);
    let (thread, detached) = (thread as u32, detached != 0);
    let marker = match kind {
        MARK => Marker::Mark(Mark {
            thread,
            correlation,
            range: parent,
            at_ns,
            text: input.string(),
        }),
        OPENED => {
            let text = input.string();
            Marker::Opened(Range {
                id,
                parent,
                thread,
                correlation,
                detached,
                start_ns: at_ns,
                end_ns: 0,
                text,
            })
        }
        _ => Marker::Closed { id, end_ns: at_ns },
    };
    input.checked(marker)
}
