//! Writes lines of CSV as AMD's profilers do: text is always in quotes, and numbers never are.

use std::io::{self, Write};

use super::numbers::put_decimal;

/// A line of CSV that is being built. One is reused for all of a file's rows, so that a row costs
/// no allocation.
#[derive(Default)]
pub struct CsvLine(Vec<u8>);

/// Whether a spreadsheet would run `text` as a formula. Quoting the cell does not prevent that, but
/// an apostrophe in front of the text does.
fn is_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

impl CsvLine {
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.joined(text, "")
    }

    /// Adds one cell that holds `text` followed by `suffix`. Only `text` is escaped, so `suffix`
    /// must not come from a trace.
    pub fn joined(&mut self, text: &str, suffix: &str) -> &mut Self {
        self.0.push(b'"');
        if is_formula(text) {
            self.0.push(b'\'');
        }
        for piece in text.split_inclusive('"') {
            self.0.extend_from_slice(piece.as_bytes());
            if piece.ends_with('"') {
                self.0.push(b'"');
            }
        }
        self.0.extend_from_slice(suffix.as_bytes());
        self.0.extend_from_slice(b"\",");
        self
    }

    /// Adds a cell without quotes, for a number that the caller has already formatted.
    pub fn bare(&mut self, number: &str) -> &mut Self {
        self.0.extend_from_slice(number.as_bytes());
        self.0.push(b',');
        self
    }

    #[inline]
    pub fn numbers(&mut self, numbers: impl IntoIterator<Item: Into<u64>>) -> &mut Self {
        for number in numbers {
            put_decimal(&mut self.0, number.into());
            self.0.push(b',');
        }
        self
    }

    /// Adds a number that may be negative, or too large for 64 bits.
    pub fn wide(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.bare(itoa::Buffer::new().format(number))
    }

    /// Adds cells that [`Self::take`] has given.
    pub fn cells(&mut self, cells: &[u8]) -> &mut Self {
        self.0.extend_from_slice(cells);
        self
    }

    /// Removes the cells that it has, and returns them.
    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.0)
    }

    /// Adds a number, or an empty cell if it is not known.
    pub fn optional(&mut self, number: Option<u32>) -> &mut Self {
        match number {
            Some(number) => self.numbers([number]),
            None => self.bare(""),
        }
    }

    /// Adds a cell such as `"Agent 1"`. The word is not escaped.
    pub fn label(&mut self, word: &'static str, number: u32) -> &mut Self {
        for piece in ["\"", word, " ", itoa::Buffer::new().format(number), "\","] {
            self.0.extend_from_slice(piece.as_bytes());
        }
        self
    }

    /// Writes a line of column names. `names` holds them all, separated by commas.
    pub fn header(&mut self, names: &str, file: &mut impl Write) -> io::Result<()> {
        for name in names.split(',') {
            self.text(name);
        }
        self.end(file)
    }

    /// Writes the line to `file`, and empties it for the next row.
    pub fn end(&mut self, file: &mut impl Write) -> io::Result<()> {
        self.0.pop();
        self.0.push(b'\n');
        let written = file.write_all(&self.0);
        self.0.clear();
        written
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        let mut line = CsvLine::default();
        line.text("a\"\"b,\n")
            .text("=1+1")
            .text(" @x")
            .text("12")
            .wide(-3);
        assert_eq!(line.0, b"\"a\"\"\"\"b,\n\",\"'=1+1\",\"' @x\",\"12\",-3,");
    }
}
