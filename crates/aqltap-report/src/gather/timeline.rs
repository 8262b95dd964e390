//! The timeline that the HTML page draws. Each queue is a lane of bars. Neighbouring kernels are
//! merged into one bar as needed, so the size is bounded for any number of dispatches.

use std::ops::Range;

use super::names::entry;
use super::totals::Sum;

/// When bars first have to be merged, a merged bar may span this long.
const FIRST_GRAIN_NS: u64 = 1000;
/// The most parts in all bars together.
pub const MAX_PARTS: usize = 250_000;
/// The most kernels that are kept from merging, in all places of interest together.
const MAX_KEPT: usize = 30_000;

/// One kernel, or several consecutive kernels of one queue.
#[derive(Clone, Debug)]
pub struct Bar {
    pub start: u64,
    pub end: u64,
    /// The calls and the time of each kernel in it, in the order of the kernels' numbers.
    pub parts: Vec<(u32, Sum)>,
    /// It lies in a place of interest, and is never merged.
    is_kept: bool,
}

impl Bar {
    #[inline]
    fn reaches(&self, start: u64, end: u64, grain_ns: u64) -> bool {
        !self.is_kept && grain_ns > 0 && self.end.max(end) - self.start.min(start) <= grain_ns
    }

    /// Adds calls of a kernel that ran between two times. Returns whether that took a new part.
    #[inline]
    fn add(&mut self, time: Range<u64>, kernel: u32, sum: Sum) -> bool {
        (self.start, self.end) = (self.start.min(time.start), self.end.max(time.end));
        let place = self.parts.binary_search_by_key(&kernel, |part| part.0);
        match place {
            Ok(place) => self.parts[place].1.add(sum.count, sum.ns),
            Err(place) => self.parts.insert(place, (kernel, sum)),
        }
        place.is_err()
    }
}

/// The bars of all lanes. Neighbouring bars are merged as long as together they span no more than
/// `grain_ns`, which is doubled whenever there are too many parts.
pub struct Timeline {
    pub lanes: Vec<Vec<Bar>>,
    pub grain_ns: u64,
    /// Kernels with a lower number are told apart. All others have this one.
    pub named: u32,
    parts: usize,
    /// The places of interest in order, each with how many more kernels it may keep.
    places: Vec<(Range<u64>, usize)>,
}

impl Timeline {
    /// An empty timeline that will merge no kernels around `places`, as far as there is room.
    pub fn new(named: u32, mut places: Vec<Range<u64>>) -> Self {
        let each = MAX_KEPT / places.len().max(1);
        places.sort_by_key(|place| place.start);
        let mut places = Vec::from_iter(places.into_iter().map(|place| (place, each)));
        places.dedup_by(|(later, more), (earlier, room)| {
            let overlaps = later.start <= earlier.end;
            if overlaps {
                (earlier.end, *room) = (earlier.end.max(later.end), *room + *more);
            }
            overlaps
        });
        Self {
            lanes: Vec::new(),
            grain_ns: 0,
            named,
            parts: 0,
            places,
        }
    }

    #[inline]
    fn keeps(&mut self, start: u64, end: u64) -> bool {
        let first = self.places.partition_point(|(place, _)| place.end < start);
        match self.places.get_mut(first) {
            Some((place, room @ 1..)) if place.start <= end => {
                *room -= 1;
                true
            }
            _ => false,
        }
    }

    /// Adds a kernel that ran for `ns` to a lane.
    #[inline]
    pub fn add(&mut self, lane: usize, start: u64, ns: u64, kernel: u32) {
        let (end, sum) = (start.saturating_add(ns), Sum { count: 1, ns });
        let (kernel, is_kept) = (kernel.min(self.named), self.keeps(start, end));
        let lane = entry(&mut self.lanes, lane);
        match lane.last_mut() {
            Some(last) if !is_kept && last.reaches(start, end, self.grain_ns) => {
                self.parts += usize::from(last.add(start..end, kernel, sum));
            }
            _ => {
                lane.push(Bar {
                    start,
                    end,
                    parts: vec![(kernel, sum)],
                    is_kept,
                });
                self.parts += 1;
            }
        }
        if self.parts > MAX_PARTS {
            self.shrink_to(MAX_PARTS * 3 / 4);
        }
    }

    /// Sorts each lane's bars by their start, and merges them until they have at most `parts` parts.
    /// If the widest bars are not enough for that, fewer kernels are told apart.
    #[cold]
    pub fn shrink_to(&mut self, parts: usize) {
        (self.lanes.iter_mut()).for_each(|lane| lane.sort_by_key(|bar| bar.start));
        while self.parts > parts && (self.grain_ns < u64::MAX || self.named > 0) {
            match self.grain_ns {
                u64::MAX => self.name_fewer(),
                _ => self.widen(),
            }
            self.parts = self.lanes.iter().flatten().map(|bar| bar.parts.len()).sum();
        }
    }

    fn widen(&mut self) {
        self.grain_ns = self.grain_ns.saturating_mul(2).max(FIRST_GRAIN_NS);
        for lane in &mut self.lanes {
            lane.dedup_by(|later, earlier| {
                let fits = !later.is_kept && earlier.reaches(later.start, later.end, self.grain_ns);
                for &(kernel, sum) in later.parts.iter().filter(|_| fits) {
                    earlier.add(later.start..later.end, kernel, sum);
                }
                fits
            });
            lane.shrink_to_fit();
        }
    }

    fn name_fewer(&mut self) {
        self.named /= 2;
        for bar in self.lanes.iter_mut().flatten() {
            for (kernel, sum) in std::mem::take(&mut bar.parts) {
                bar.add(bar.start..bar.end, kernel.min(self.named), sum);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls(timeline: &Timeline, kernel: u32) -> u64 {
        let parts = timeline.lanes.iter().flatten().flat_map(|bar| &bar.parts);
        let own = parts.filter(|part| part.0 == kernel);
        own.map(|part| part.1.count).sum()
    }

    #[test]
    fn merging_keeps_each_kernels_calls_and_spares_the_places_of_interest() {
        let mut timeline = Timeline::new(3, vec![500_000..500_900, 500_500..501_000]);
        (0..10_000).for_each(|n| timeline.add(0, 100 * n, 50, n as u32 % 5));
        timeline.shrink_to(100);
        assert!(timeline.parts <= 100);
        let counts = [0, 1, 2, 3].map(|kernel| calls(&timeline, kernel));
        assert_eq!(counts, [2000, 2000, 2000, 4000]);
        let single = timeline.lanes[0].iter().filter(|b| b.end - b.start == 50);
        let starts = Vec::from_iter(single.map(|bar| bar.start));
        assert_eq!(starts, Vec::from_iter((5000..=5010).map(|n| 100 * n)));
    }

    #[test]
    fn many_lanes_of_many_kernels_fit_by_naming_fewer() {
        let mut timeline = Timeline::new(64, Vec::new());
        (0..6400).for_each(|n| timeline.add(n / 64, n as u64, 1, n as u32 % 64));
        timeline.shrink_to(1000);
        assert_eq!((timeline.named, timeline.parts), (8, 900));
        assert_eq!([7, 8].map(|kernel| calls(&timeline, kernel)), [100, 5600]);
    }
}
