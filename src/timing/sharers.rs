//! Noticing the end of packets that share a completion signal, and that we have left alone.
//!
//! Such packets get no times, and the signal does not say which of them has finished. Its value
//! does say how many have. So we count, and take the oldest to be the ones that are done.

use crate::hsa::signal::{SignalMemory, Ticks};

/// The packets in flight that share one signal.
#[derive(Default)]
pub(super) struct Sharers {
    /// How many such packets have not been recorded yet.
    unrecorded: i64,
    /// How many of those the signal has shown to be done.
    done: i64,
    /// The signal's value and end stamp when we last looked.
    seen: (i64, Ticks),
}

impl Sharers {
    /// Counts a packet that has not finished. `counts_up` is as for [`Self::update`].
    pub(super) fn add(&mut self, signal: &SignalMemory, counts_up: bool) {
        self.update(signal, counts_up);
        self.unrecorded += 1;
    }

    /// Whether a packet is still to finish. Only then is the signal sure to exist.
    pub(super) fn any_running(&self) -> bool {
        self.done < self.unrecorded
    }

    /// Works out how many packets have finished since the last look. `counts_up` says that the
    /// program adds to the signal for each packet, and so may raise it while others are in flight.
    pub(super) fn update(&mut self, signal: &SignalMemory, counts_up: bool) {
        let (value, end) = (signal.value(), signal.stamps().end);
        let (last_value, last_end) = std::mem::replace(&mut self.seen, (value, end));
        let fall = last_value.saturating_sub(value);
        // A packet has finished and yet the value is higher, so the program has set it afresh. It
        // does that once it has seen all the packets finish. An equal value shows nothing, because
        // the GPU writes the stamp before it lowers the value.
        let was_reset = end != last_end && fall < 0 && !counts_up;
        let done = if was_reset || value <= 0 && last_value > 0 {
            self.unrecorded
        } else if counts_up && value > 0 {
            (self.unrecorded - value).max(self.done.saturating_add(fall))
        } else {
            self.done.saturating_add(fall)
        };
        self.done = done.clamp(self.done, self.unrecorded);
    }

    /// Takes one packet off the count if one is done, or if it is `known_finished` in another way.
    /// Returns whether it did.
    pub(super) fn take_one(&mut self, known_finished: bool) -> bool {
        let taken = self.done > 0 || known_finished;
        if taken {
            (self.unrecorded, self.done) = ((self.unrecorded - 1).max(0), (self.done - 1).max(0));
        }
        taken
    }

    /// Takes every packet to be done, as the program destroys the signal.
    pub(super) fn end(&mut self) {
        self.done = self.unrecorded;
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::sync::atomic::Ordering::Relaxed;

    use super::*;

    /// Plays `steps` on one signal: a digit sets its value, `+` adds 1, `s` submits a packet, `f`
    /// finishes one, `t` only writes its stamp, and `?` looks. Returns how many packets each look
    /// found to be done.
    fn found(steps: &str) -> Vec<usize> {
        let (signal, mut sharers) = (SignalMemory::default(), Sharers::default());
        let (counts_up, mut found) = (steps.contains('+'), Vec::new());
        for step in steps.chars() {
            match step {
                '+' => signal.set(signal.value() + 1),
                's' => sharers.add(&signal, counts_up),
                't' => _ = signal.stamps[1].fetch_add(1, Relaxed),
                'f' => {
                    signal.stamps[1].fetch_add(1, Relaxed);
                    signal.set(signal.value() - 1);
                }
                '?' => {
                    sharers.update(&signal, counts_up);
                    found.push((0..).take_while(|_| sharers.take_one(false)).count());
                }
                digit => signal.set(digit.to_digit(10).unwrap().into()),
            }
        }
        found
    }

    #[test]
    fn as_many_packets_count_as_done_as_have_finished_however_the_program_counts() {
        assert_eq!(found("3sss?f?ff?"), [0, 1, 2]);
        assert_eq!(found("9ssf?sf?f?"), [1, 1, 1], "it never reaches 0");
        assert_eq!(found("0ss?f?f?"), [0, 1, 1], "it counts below 0");
        assert_eq!(found("+s+sf+s?f?f?"), [1, 1, 1], "it counts up");
        assert_eq!(
            found("3ssst?2?"),
            [0, 1],
            "we looked between stamp and value"
        );
        assert_eq!(found("2ssf?f2?"), [1, 1], "it was reset before we looked");
        assert_eq!(found("2ssff2ss?ff?"), [0, 4], "we missed a whole round");
    }
}
