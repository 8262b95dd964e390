//! Finds an instruction's line in a code object's table. Python's own function for that cannot be
//! used, because some builds need the GIL for it.

/// The formats of the table.
#[derive(Clone, Copy)]
pub(super) enum LineTable {
    /// Python 3.9: pairs of bytes, which say after how many bytes of code the line changes, and by how much.
    Steps,
    /// Python 3.10: pairs of bytes, which give a length of code, and the change of line at its start.
    Spans,
    /// From Python 3.11 on: an entry for each 1 to 8 instructions, which also has columns.
    Locations,
}

impl LineTable {
    /// How many lines after the function's first the instruction at byte `offset` is. It is `None`
    /// for an instruction that stands for no line.
    pub(super) fn line(self, table: &[u8], offset: usize) -> Option<i64> {
        let pairs = (table.as_chunks().0.iter()).map(|&[bytes, lines]| (bytes, lines as i8));
        match self {
            Self::Steps => {
                let steps = pairs.scan(0, |at, (bytes, lines)| {
                    *at += usize::from(bytes);
                    (*at <= offset).then_some(i64::from(lines))
                });
                Some(steps.sum())
            }
            Self::Spans => {
                let span = |(bytes, lines): (u8, i8)| {
                    (bytes.into(), (lines != i8::MIN).then_some(lines.into()))
                };
                line_in(pairs.map(span), offset)
            }
            Self::Locations => {
                // Only an entry's first byte has its high bit set.
                let entries = table.chunk_by(|_, next| next & 0x80 == 0);
                line_in(entries.map(location), offset)
            }
        }
    }
}

/// Finds `offset` among spans of code, each of which has a length in bytes and a change of line.
fn line_in(spans: impl Iterator<Item = (usize, Option<i64>)>, offset: usize) -> Option<i64> {
    let (mut end, mut line) = (0, 0);
    for (bytes, change) in spans {
        (end, line) = (end + bytes, line + change.unwrap_or(0));
        if offset < end {
            return change.map(|_| line);
        }
    }
    None
}

/// The length and the change of line of one entry of a table of locations.
fn location(entry: &[u8]) -> (usize, Option<i64>) {
    let change = match entry[0] >> 3 & 15 {
        form @ 10..=12 => Some(i64::from(form) - 10),
        13 | 14 => {
            // A number of six bits to a byte, lowest first, with its sign in the lowest bit.
            let digits = entry[1..].split_inclusive(|byte| byte & 0x40 == 0).next();
            let digits = digits.unwrap_or_default().iter().take(6).rev();
            let number = digits.fold(0, |number, byte| number << 6 | i64::from(byte & 0x3f));
            Some((number >> 1) * if number & 1 == 0 { 1 } else { -1 })
        }
        15 => None,
        _ => Some(0),
    };
    (2 * (usize::from(entry[0] & 7) + 1), change)
}
