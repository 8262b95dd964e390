//! Spreads slices over tracks so that a viewer shows each with its true length.
//!
//! On one track, an end closes the newest open slice. So slices there must follow each other or
//! nest, and those that overlap in any other way need a track beside it.

use std::collections::VecDeque;

/// How many of a lane's outermost slices are remembered, to check what encloses them.
const MEMORY: usize = 256;

/// The slices of one row of the timeline. They should come roughly in the order of their ends.
#[derive(Default)]
pub struct Lanes {
    /// For each lane, its latest outermost slices.
    lanes: Vec<VecDeque<(u64, u64)>>,
}

impl Lanes {
    /// The first lane in which a slice follows all others.
    pub fn beside(&mut self, start: u64, end: u64) -> usize {
        let is_free = |lane: &VecDeque<(u64, u64)>| lane.back().is_none_or(|last| last.1 <= start);
        let lane = self.lanes.iter().position(is_free).unwrap_or_else(|| {
            self.lanes.push(VecDeque::new());
            self.lanes.len() - 1
        });
        self.lanes[lane].clear();
        self.lanes[lane].push_back((start, end));
        lane
    }

    /// The first lane in which a slice follows or encloses each of the others. It is for slices
    /// that nest by nature, such as a thread's calls: those that have been forgotten are not checked.
    pub fn around(&mut self, start: u64, end: u64) -> usize {
        // Viewers keep the file's order for equal times, and an outer slice is written after its
        // inner ones. So the two may end together, but not start together.
        let fits = |lane: &VecDeque<(u64, u64)>| {
            let before = lane.iter().rev().find(|other| other.0 <= start);
            lane.back().is_none_or(|last| last.1 <= end)
                && before.is_none_or(|other| other.1 <= start)
        };
        let index = self.lanes.iter().position(fits).unwrap_or_else(|| {
            self.lanes.push(VecDeque::new());
            self.lanes.len() - 1
        });
        let lane = &mut self.lanes[index];
        while lane.pop_back_if(|inner| inner.0 > start).is_some() {}
        if lane.len() == MEMORY {
            lane.pop_front();
        }
        lane.push_back((start, end));
        index
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_share_a_lane_only_if_they_do_not_overlap() {
        let mut lanes = Lanes::default();
        let slices = [(10, 20), (20, 30), (29, 50), (32, 35), (31, 60), (60, 61)];
        assert_eq!(slices.map(|(s, e)| lanes.beside(s, e)), [0, 0, 1, 0, 2, 0]);
    }

    #[test]
    fn calls_share_a_lane_if_they_nest() {
        let mut lanes = Lanes::default();
        let slices = [(12, 14), (14, 20), (10, 20), (10, 25), (15, 30), (5, 40)];
        assert_eq!(slices.map(|(s, e)| lanes.around(s, e)), [0, 0, 0, 1, 2, 0]);
    }
}
