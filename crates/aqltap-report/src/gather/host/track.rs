//! The spans of time of one sort, such as one thread's calls.

use std::cell::Cell;
use std::cmp::Reverse;
use std::ops::Range;

use aqltap_trace::model;

use crate::gather::families::Label;

use rustc_hash::FxHashMap;

/// How many pieces a look-up tries in turn, before it searches them all.
const NEAR: usize = 8;

/// A call, a marker range or a copy.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: u64,
    /// It is [`Span::OPEN`] for a range that has not closed.
    pub end: u64,
    /// The index of the function's name or of the range's text, or the copy's direction.
    pub name: u32,
    /// A call's stack, a range's label, or a copy's thread.
    pub tag: u32,
}

impl Span {
    pub const OPEN: u64 = u64::MAX;

    pub fn of_range(range: &model::Range, name: usize, label: Label) -> Self {
        Self {
            start: range.start_ns,
            end: if range.end_ns == 0 {
                Self::OPEN
            } else {
                range.end_ns
            },
            name: name as u32,
            tag: label.0,
        }
    }

    pub fn length(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }

    /// How much of `time` it covers.
    #[inline]
    pub fn overlap(&self, time: &Range<u64>) -> u64 {
        (self.end.min(time.end)).saturating_sub(self.start.max(time.start))
    }
}

/// Spans that may nest and overlap.
#[derive(Default)]
pub struct Track {
    /// After [`Track::prepare`] they are sorted by their starts, with the outer one first.
    pub spans: Vec<Span>,
    /// The time that the spans cover, divided so that each moment belongs to one of them.
    pieces: Vec<Span>,
    /// Where the last look-up among the pieces ended. The next one is mostly close behind it.
    last_found: Cell<usize>,
}

impl Track {
    /// Sorts the spans, and gives each moment to the one that began last. A span inside another is
    /// passed over unless `shows(inner, outer)`.
    pub fn prepare(&mut self, shows: impl Fn(&Span, &Span) -> bool) {
        (self.spans).sort_by_key(|span| (span.start, Reverse(span.end)));
        self.pieces.clear();
        let end = Span {
            start: u64::MAX,
            ..Span::default()
        };
        let (mut around, mut at) = (Vec::<Span>::new(), 0);
        for span in self.spans.iter().chain([&end]) {
            while let Some(&outer) = around.last().filter(|outer| outer.end <= span.start) {
                self.pieces.extend(piece(outer, &mut at, outer.end));
                around.pop();
            }
            if let Some(outer) = around.last() {
                if !shows(span, outer) {
                    continue;
                }
                self.pieces.extend(piece(*outer, &mut at, span.start));
            }
            at = span.start;
            around.push(*span);
        }
    }

    /// The pieces that overlap `time`, in order.
    #[inline]
    pub fn pieces(&self, time: Range<u64>) -> impl Iterator<Item = &Span> {
        let is_over = |piece: &Span| piece.end <= time.start;
        let last = self.last_found.get().min(self.pieces.len());
        let near = &self.pieces[last..self.pieces.len().min(last + NEAR)];
        let passed = near.iter().take_while(|piece| is_over(piece)).count();
        let first = match passed < NEAR && self.pieces[..last].last().is_none_or(is_over) {
            true => last + passed,
            false => self.pieces.partition_point(is_over),
        };
        self.last_found.set(first);
        (self.pieces[first..].iter()).take_while(move |piece| piece.start < time.end)
    }

    /// The last piece that had ended by `ns`.
    pub fn last_before(&self, ns: u64) -> Option<&Span> {
        self.pieces[..self.pieces.partition_point(|piece| piece.end <= ns)].last()
    }

    /// Returns the innermost name whose spans together cover more than half of `time`.
    pub fn most_of(&self, time: &Range<u64>) -> Option<u32> {
        // For each name: the time that it covers, until when that is counted, and how deep it lies.
        let mut covered = FxHashMap::<u32, (u64, u64, usize)>::default();
        let mut ends_around = Vec::new();
        for span in self.spans.iter().take_while(|span| span.start < time.end) {
            if span.end > time.start {
                while ends_around.pop_if(|end| *end <= span.start).is_some() {}
                let (ns, until, depth) = covered.entry(span.name).or_default();
                *ns += span.overlap(&(time.start.max(*until)..time.end));
                (*until, *depth) = (span.end.max(*until), ends_around.len().max(*depth));
                ends_around.push(span.end);
            }
        }
        covered.retain(|_, (ns, ..)| *ns > (time.end - time.start) / 2);
        let innermost =
            |&(name, (ns, _, depth)): &(u32, (u64, u64, usize))| (depth, Reverse(ns), name);
        covered
            .into_iter()
            .max_by_key(innermost)
            .map(|(name, _)| name)
    }

    /// Keeps the spans for which `keep` is true, and gives back memory that is not needed.
    pub fn retain(&mut self, keep: impl FnMut(&Span) -> bool) {
        let most = self.spans.len();
        self.spans.retain(keep);
        self.spans.shrink_to(2 * most);
        self.pieces.clear();
        self.pieces.shrink_to(2 * most);
    }
}

/// Returns the part of `span` from `at` to `end`, if there is one, and moves `at` past it.
fn piece(span: Span, at: &mut u64, end: u64) -> Option<Span> {
    let start = std::mem::replace(at, end.max(*at));
    (start < end).then_some(Span { start, end, ..span })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn track(spans: &[(u64, u64)]) -> Track {
        let span = |(name, &(start, end))| Span {
            start,
            end,
            name,
            tag: 0,
        };
        Track {
            spans: (0..).zip(spans).map(span).collect(),
            ..Track::default()
        }
    }

    #[test]
    fn each_moment_goes_to_the_innermost_span_that_shows() {
        let mut track = track(&[(20, 30), (40, 60), (10, 100), (200, Span::OPEN)]);
        track.prepare(|inner, _| inner.name != 0);
        let pieces = track.pieces(0..300).map(|p| (p.start, p.end, p.name));
        let expected = [(10, 40, 2), (40, 60, 1), (60, 100, 2), (200, Span::OPEN, 3)];
        assert_eq!(pieces.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn the_innermost_span_must_cover_more_than_half() {
        let mut track = track(&[(0, 100), (10, 50), (50, 90)]);
        track.prepare(|_, _| true);
        assert_eq!(track.most_of(&(0..100)), Some(0));
        assert_eq!(track.most_of(&(40..100)), Some(2));
        assert_eq!(track.most_of(&(80..200)), None);
    }
}
