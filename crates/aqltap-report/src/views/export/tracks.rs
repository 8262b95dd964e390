//! Spreads slices of time over the tracks of a timeline, so that a viewer shows each with its true
//! length.
//!
//! Viewers take an end on a track to close the newest slice that is open there. So the slices on
//! one track must follow each other or nest, and a slice that overlaps in any other way needs
//! another track.

use std::collections::VecDeque;

/// How many of a track's latest outermost slices are remembered, to check that a new slice encloses
/// them properly.
const REMEMBERED_SLICES: usize = 256;

/// Chooses a track for each slice of one group, such as one queue's kernels. The slices should come
/// roughly in the order of their ends.
#[derive(Default)]
pub struct TrackChooser {
    /// For each track, the start and end of its latest slices that no other slice encloses.
    tracks: Vec<VecDeque<(u64, u64)>>,
}

impl TrackChooser {
    /// Puts a slice on the first track where it starts after all the others have ended, and returns
    /// that track's index.
    pub fn beside(&mut self, start: u64, end: u64) -> usize {
        let is_free =
            |track: &VecDeque<(u64, u64)>| track.back().is_none_or(|last| last.1 <= start);
        let track = self.tracks.iter().position(is_free).unwrap_or_else(|| {
            self.tracks.push(VecDeque::new());
            self.tracks.len() - 1
        });
        self.tracks[track].clear();
        self.tracks[track].push_back((start, end));
        track
    }

    /// Puts a slice on the first track where it either follows or encloses each of the others, and
    /// returns that track's index. Use it only for slices that nest by nature, such as one thread's
    /// calls, because slices that are no longer remembered are not checked.
    pub fn around(&mut self, start: u64, end: u64) -> usize {
        // Viewers keep the file's order for events with equal times, and an outer slice is written
        // after its inner ones. So an outer and an inner slice may end together, but if they
        // started together the viewer would nest them the wrong way round.
        let fits = |track: &VecDeque<(u64, u64)>| {
            let before = track.iter().rev().find(|other| other.0 <= start);
            track.back().is_none_or(|last| last.1 <= end)
                && before.is_none_or(|other| other.1 <= start)
        };
        let index = self.tracks.iter().position(fits).unwrap_or_else(|| {
            self.tracks.push(VecDeque::new());
            self.tracks.len() - 1
        });
        let track = &mut self.tracks[index];
        while track.pop_back_if(|inner| inner.0 > start).is_some() {}
        if track.len() == REMEMBERED_SLICES {
            track.pop_front();
        }
        track.push_back((start, end));
        index
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_share_a_track_only_if_they_do_not_overlap() {
        let mut tracks = TrackChooser::default();
        let slices = [(10, 20), (20, 30), (29, 50), (32, 35), (31, 60), (60, 61)];
        assert_eq!(slices.map(|(s, e)| tracks.beside(s, e)), [0, 0, 1, 0, 2, 0]);
    }

    #[test]
    fn calls_share_a_track_if_they_nest() {
        let mut tracks = TrackChooser::default();
        let slices = [(12, 14), (14, 20), (10, 20), (10, 25), (15, 30), (5, 40)];
        assert_eq!(slices.map(|(s, e)| tracks.around(s, e)), [0, 0, 0, 1, 2, 0]);
    }
}
