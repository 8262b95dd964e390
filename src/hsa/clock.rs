//! Estimating how far a GPU's clock is from the host's.

use std::sync::Mutex;

use aqltap_trace::model::ClockOffset;

use crate::os::Unpoison;

/// The bounds on the offset of one GPU's clock, from all the packets that have been timed on it.
#[derive(Debug)]
pub(crate) struct Clock(Mutex<ClockOffset>);

impl Default for Clock {
    fn default() -> Self {
        Self(Mutex::new(ClockOffset::UNKNOWN))
    }
}

impl Clock {
    pub(super) fn offset(&self) -> ClockOffset {
        *self.0.lock().unpoison()
    }

    /// Takes in the bounds that some packets gave. Returns the GPU's bounds if they have changed.
    ///
    /// The trace keeps every change for good, so one of less than 100 ns or 0.4% is ignored.
    pub(crate) fn narrow(&self, found: ClockOffset) -> Option<ClockOffset> {
        let mut known = self.0.lock().unpoison();
        let narrower = known.and(found);
        let moved = |old: i64, new: i64| old.abs_diff(new) > (new.unsigned_abs() / 256).max(100);
        let changed = moved(known.at_least_ns, narrower.at_least_ns)
            || moved(known.at_most_ns, narrower.at_most_ns);
        changed.then(|| {
            *known = narrower;
            narrower
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_drifts_for_ever_is_followed_in_few_steps() {
        let clock = Clock::default();
        let drifted = |us: i64| ClockOffset {
            at_least_ns: us * 1000,
            at_most_ns: us * 1000,
        };
        let changes = (0..1_000_000).filter_map(|us| clock.narrow(drifted(us)));
        assert!(changes.count() < 3000);
        assert!(clock.offset().at_least_ns > 995_000_000);
    }
}
