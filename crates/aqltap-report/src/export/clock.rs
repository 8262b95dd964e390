//! Puts a process's times on the common clock, and holds them against the window.

use std::ops::RangeInclusive;

pub struct Clock {
    pub shift: u64,
    pub window: RangeInclusive<u64>,
}

impl Clock {
    /// A time of the current process on the common clock. Zero, which means no time, stays zero.
    pub fn common(&self, ns: u64) -> u64 {
        if ns == 0 {
            0
        } else {
            ns.saturating_add(self.shift)
        }
    }

    /// Moves a record's submission, start and end to the common clock, and says whether it touches
    /// the window. One without trusted times does so if its submission does.
    pub fn admit(&self, times: [&mut u64; 3], trusted: bool) -> bool {
        let [submit, start, end] = times.map(|ns| {
            *ns = self.common(*ns);
            *ns
        });
        let (start, end) = if trusted {
            (start, end)
        } else {
            (submit, submit)
        };
        start <= *self.window.end() && end >= *self.window.start()
    }
}
