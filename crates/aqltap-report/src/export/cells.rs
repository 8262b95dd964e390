//! Lines of CSV as AMD's profilers write them: text always in quotes, numbers never.

use std::io::{self, Write};

use crate::files::Writer;

/// The line being built. It is reused, so that rows cost no allocation.
#[derive(Default)]
pub struct Line(Vec<u8>);

/// Whether a spreadsheet would run `text`. Quotes do not stop it; a leading apostrophe does.
fn is_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

impl Line {
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.joined(text, "")
    }

    /// One cell of `text` and then `suffix`, which is ours and needs no escaping.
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

    /// A cell that is a number already written out.
    pub fn bare(&mut self, number: &str) -> &mut Self {
        self.0.extend_from_slice(number.as_bytes());
        self.0.push(b',');
        self
    }

    pub fn numbers<T: itoa::Integer>(&mut self, numbers: impl IntoIterator<Item = T>) -> &mut Self {
        for number in numbers {
            self.bare(itoa::Buffer::new().format(number));
        }
        self
    }

    /// Writes the line of column names, which `names` separates by commas.
    pub fn header(&mut self, names: &str, file: &mut Writer) -> io::Result<()> {
        for name in names.split(',') {
            self.text(name);
        }
        self.end(file)
    }

    /// Writes the line, and starts the next.
    pub fn end(&mut self, file: &mut Writer) -> io::Result<()> {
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
        let mut line = Line::default();
        line.text("a\"\"b,\n")
            .text("=1+1")
            .text(" @x")
            .text("12")
            .numbers([-3]);
        assert_eq!(line.0, b"\"a\"\"\"\"b,\n\",\"'=1+1\",\"' @x\",\"12\",-3,");
    }
}
