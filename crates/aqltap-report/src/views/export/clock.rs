//! Moves a process's times to the clock that all hosts share, and checks them against the window of
//! time that the user chose to export.

use std::ops::RangeInclusive;

pub struct ExportClock {
    pub shift: u64,
    pub window: RangeInclusive<u64>,
}

impl ExportClock {
    /// Converts a time of the current process to the common clock. Zero, which means that there is
    /// no time, stays zero.
    pub fn common(&self, ns: u64) -> u64 {
        if ns == 0 {
            0
        } else {
            ns.saturating_add(self.shift)
        }
    }

    /// Moves a record's submission, start and end to the common clock, and returns whether the
    /// record overlaps the window. If its start and end are not `trusted`, its submission decides.
    pub fn shift_and_test(&self, times: [&mut u64; 3], trusted: bool) -> bool {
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
