//! Plain tables for terminals and log files.

use std::fmt;

use crate::text::{printable, shorten_apart};

/// The fewest characters that a table's last column gets, however narrow the terminal is.
const NARROWEST: usize = 24;

/// Columns of figures, aligned right, then one column of free text.
///
/// The text comes last so that wide characters and long names cannot push the figures apart.
pub struct Table {
    rows: Vec<Vec<String>>,
    width: usize,
}

impl Table {
    /// Returns a table with these column headings. The text in its last column is shortened so that
    /// lines fit in `width` characters.
    pub fn new(heading: &[&str], width: usize) -> Self {
        let rows = vec![heading.iter().map(|&cell| cell.to_owned()).collect()];
        Self { rows, width }
    }

    /// Adds a row. Its cells may hold any text, since control characters are escaped here.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        let cells = cells.into_iter().map(|cell| printable(&cell).into_owned());
        self.rows.push(cells.collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut widths = vec![0; self.rows[0].len().saturating_sub(1)];
        for row in &self.rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.chars().count().max(*width);
            }
        }
        let used = widths.iter().map(|width| width + 2).sum::<usize>() + 2;
        let room = self.width.saturating_sub(used).max(NARROWEST);
        let texts = self
            .rows
            .iter()
            .map(|row| row.last().map_or("", |text| text));
        let texts = shorten_apart(&texts.collect::<Vec<_>>(), room);
        for (row, text) in self.rows.iter().zip(texts) {
            for (width, cell) in widths.iter().zip(row) {
                write!(f, "  {cell:>width$}")?;
            }
            writeln!(f, "{}{text}", if text.is_empty() { "" } else { "  " })?;
        }
        Ok(())
    }
}
