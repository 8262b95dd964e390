//! Marks, and the opening and closing of ranges.

use super::{MAX_TEXT, Row};
use crate::format::bytes::{In, MAX_UINT, Out, cut};
use crate::format::record::{MAIN, Record};
use crate::model::{Mark, Range};

pub type MarkerRow = Row<6>;

const OPENED: u8 = 1;
const MARK: u8 = 2;

/// A record of the marker stream. The encoder borrows what the decoder owns.
pub enum Marker<M, R> {
    Mark(M),
    Opened(R),
    Closed { id: u64, end_ns: u64 },
}

/// What the encoder takes.
pub type BorrowedMarker<'a, Text = Vec<u8>> = Marker<&'a Mark<Text>, &'a Range<Text>>;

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
    type State = MarkerRow;

    fn kind(&self) -> u8 {
        match self {
            Self::Mark(_) => MARK,
            Self::Opened(_) => OPENED,
            Self::Closed { .. } => MAIN,
        }
    }

    fn max_len(&self) -> usize {
        MarkerRow::MAX_LEN + MAX_UINT + self.text().map_or(0, <[u8]>::len)
    }

    #[inline(always)]
    fn encode(&self, state: &mut MarkerRow, out: &mut Out<'_>) {
        let [_, id, parent, correlation, thread, detached] = state.0;
        let row = match *self {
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
        state.encode(row, out);
        if let Some(text) = self.text() {
            out.string(text);
        }
    }
}

/// Gives `Some(None)` for a kind that it does not know.
pub fn decode_marker(
    kind: u8,
    mut input: In<'_>,
    state: &mut MarkerRow,
) -> Option<Option<Marker<Mark, Range>>> {
    if kind > MARK {
        return Some(None);
    }
    let [at_ns, id, parent, correlation, thread, detached] = state.decode(&mut input);
    let (thread, detached) = (thread as u32, detached != 0);
    let marker = match kind {
        MARK => Marker::Mark(Mark {
            thread,
            correlation,
            range: parent,
            at_ns,
            text: input.string().to_vec(),
        }),
        OPENED => {
            let text = input.string().to_vec();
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
    input.checked(Some(marker))
}
