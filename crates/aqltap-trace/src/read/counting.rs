//! Keeps a reader's totals: those of the newest waypoint, and the dispatches after it.

use std::ops::RangeInclusive;

use super::window::overlaps;
use crate::format::chunk::RecordSpan;
use crate::format::stream;
use crate::format::waypoint::{Waypoint, each_dispatch};
use crate::model::{Definitions, Packet};
use crate::totals::{Adder, Totals};

#[derive(Debug)]
pub struct Counting {
    pub adder: Adder,
    room: usize,
    /// Only the dispatches in this window count.
    window: Option<RangeInclusive<u64>>,
    /// The number of the first dispatch that is not in the totals.
    next: u64,
    /// The number at which the first run of missing dispatches ended.
    gap_end: Option<u64>,
}

impl Counting {
    pub fn new(room: usize, window: Option<RangeInclusive<u64>>) -> Self {
        Self {
            adder: Adder::new(Totals::default(), room),
            room,
            window,
            next: 0,
            gap_end: None,
        }
    }

    /// Takes over a waypoint's totals, if they go further than ours.
    pub fn catch_up(&mut self, (waypoint, totals): &(Waypoint, Totals)) {
        let next = waypoint.next[stream::DISPATCHES];
        if next > self.next && self.window.is_none() {
            self.adder = Adder::new(totals.clone(), self.room);
            (self.next, self.gap_end) = (next, None);
        }
    }

    /// Whether the totals lack dispatches that this waypoint has, since the writer overwrote them
    /// while we read.
    pub fn was_overtaken_by(&self, waypoint: &Waypoint) -> bool {
        let next = waypoint.next[stream::DISPATCHES];
        self.window.is_none() && (next > self.next || self.gap_end.is_some_and(|end| end <= next))
    }

    pub fn needs(&self, span: RecordSpan) -> bool {
        span.stream == stream::DISPATCHES && span.end() > self.next
    }

    /// Adds a chunk's dispatches whose numbers are below `limit`.
    pub fn take(&mut self, span: RecordSpan, body: &[u8], limit: u64, definitions: &Definitions) {
        if span.first > self.next {
            self.gap_end.get_or_insert(span.first);
        }
        let wanted = self.next..span.end().min(limit);
        self.next = self.next.max(wanted.end);
        each_dispatch(span, body, wanted, |dispatch| {
            let window = self.window.as_ref();
            if window.is_none_or(|window| overlaps(window, Packet::Dispatch(*dispatch).span())) {
                self.adder.add(dispatch, definitions);
            }
        });
    }
}
