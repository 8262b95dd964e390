//! The marker ranges that a reader has seen open, and not yet close.

use crate::model::Range;
use std::collections::BTreeMap;

/// The most ranges that are remembered, and the most bytes of their texts.
const MOST_RANGES: usize = 1 << 18;
const MOST_TEXT: usize = 64 << 20;

#[derive(Debug, Default)]
pub struct OpenRanges {
    by_id: BTreeMap<u64, Range>,
    text_bytes: usize,
    /// How many were forgotten to stay within the limits.
    pub forgotten: u64,
}

impl OpenRanges {
    /// The ranges, in the order of their ids.
    pub fn all(&self) -> impl Iterator<Item = &Range> {
        self.by_id.values()
    }

    /// Adds a range, and forgets the oldest ones if there are then too many.
    pub fn open(&mut self, range: Range) {
        self.text_bytes += range.text.len();
        let old = self.by_id.insert(range.id, range);
        self.text_bytes -= old.map_or(0, |old| old.text.len());
        while (self.by_id.len() > MOST_RANGES || self.text_bytes > MOST_TEXT)
            && let Some((_, oldest)) = self.by_id.pop_first()
        {
            self.text_bytes -= oldest.text.len();
            self.forgotten += 1;
        }
    }

    /// Takes a range out and returns it with its end, unless it is not open.
    pub fn close(&mut self, id: u64, end_ns: u64) -> Option<Range> {
        let range = self.by_id.remove(&id)?;
        self.text_bytes -= range.text.len();
        Some(Range { end_ns, ..range })
    }

    /// Takes all the ranges out, and returns them by their ids.
    pub fn take(&mut self) -> BTreeMap<u64, Range> {
        self.text_bytes = 0;
        std::mem::take(&mut self.by_id)
    }
}
