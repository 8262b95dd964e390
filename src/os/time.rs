//! Points in time on the host's clock, and waiting with a limit.

use std::ops::Add;
use std::time::{Duration, Instant};

use super::threads::uncancelled;

/// The time on the clock that all of aqltap's times use: nanoseconds of `CLOCK_BOOTTIME`.
pub fn now_ns() -> u64 {
    super::clock::boottime_ns()
}

/// A point in time, in nanoseconds of `CLOCK_BOOTTIME`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Nanos(pub u64);

impl Nanos {
    pub(crate) fn now() -> Self {
        Self(now_ns())
    }
}

impl Add<Duration> for Nanos {
    type Output = Self;

    #[inline]
    fn add(self, later: Duration) -> Self {
        Self(self.0.saturating_add(later.as_nanos() as u64))
    }
}

/// When something started and ended, on the host's clock or on a GPU's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span<T> {
    pub start: T,
    pub end: T,
}

/// Calls `look` until it gives a value, and sleeps for `pause` between calls. The result is `None` if
/// `patience` runs out first. The thread cannot be cancelled while it sleeps.
pub(crate) fn poll_for<T>(
    patience: Duration,
    pause: Duration,
    mut look: impl FnMut() -> Option<T>,
) -> Option<T> {
    let began = Instant::now();
    loop {
        let found = look();
        if found.is_some() || began.elapsed() >= patience {
            return found;
        }
        uncancelled(|| std::thread::sleep(pause));
    }
}
