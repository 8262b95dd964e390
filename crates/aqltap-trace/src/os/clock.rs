//! The trace's clock, `CLOCK_BOOTTIME`, and a faster way to read it.

fn read(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is a valid place for the result.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Nanoseconds of `CLOCK_BOOTTIME`.
pub fn boottime_ns() -> u64 {
    read(libc::CLOCK_BOOTTIME)
}

/// Nanoseconds since 1970.
pub fn unix_ns() -> u64 {
    read(libc::CLOCK_REALTIME)
}

/// How long an anchor is used.
const ANCHOR_NS: u64 = 200_000;
/// An anchor is discarded if reading the clock took this many ticks more than it lately has at best:
/// the thread was interrupted.
const MAX_DELAY_TICKS: u64 = 1_000;
/// The rate is measured over at least this long, so that it is good to about 1 part in 5,000.
const MIN_BASELINE_NS: u64 = 1_000_000;
/// The rate is measured afresh after this long, to follow the kernel's adjustments.
const MAX_BASELINE_NS: u64 = 1_000_000_000;

/// Reads `CLOCK_BOOTTIME` through the time-stamp counter, for one owner.
///
/// It asks the kernel about every 200 µs and scales the counter in between. It learns the
/// counter's rate from those readings, so for its first millisecond it asks the kernel every time.
/// So it does for ever where the counter is not invariant.
#[derive(Clone, Debug, Default)]
pub struct FastClock {
    anchor_ticks: u64,
    anchor_ns: u64,
    /// For how many ticks the anchor holds. 0 if there is none.
    span: u64,
    /// Nanoseconds in a tick, times 2^32. 0 until it is known.
    scale: u64,
    last_ns: u64,
    base_ticks: u64,
    base_ns: u64,
    /// The fewest ticks that reading the clock has lately taken. 0 until it has been read.
    best_read: u64,
}

impl FastClock {
    /// A clock that has not been read yet.
    pub const fn new() -> Self {
        Self {
            anchor_ticks: 0,
            anchor_ns: 0,
            span: 0,
            scale: 0,
            last_ns: 0,
            base_ticks: 0,
            base_ns: 0,
            best_read: 0,
        }
    }

    /// The time in nanoseconds. It is never less than the last that this clock gave.
    #[inline]
    pub fn now(&mut self) -> u64 {
        let elapsed = if self.span == 0 {
            0
        } else {
            tsc::ticks().wrapping_sub(self.anchor_ticks)
        };
        let ns = if elapsed < self.span {
            self.anchor_ns + ((elapsed * self.scale) >> 32)
        } else {
            self.renew()
        };
        self.last_ns = self.last_ns.max(ns);
        self.last_ns
    }

    #[cold]
    fn renew(&mut self) -> u64 {
        self.span = 0;
        if !tsc::invariant() {
            return boottime_ns();
        }
        let before = tsc::ticks();
        let ns = boottime_ns();
        let ticks = tsc::ticks();
        if self.was_prompt(ticks.wrapping_sub(before)) {
            self.anchor(ticks, ns);
        }
        ns
    }

    /// Whether a reading that `took` these ticks was not interrupted.
    fn was_prompt(&mut self, took: u64) -> bool {
        let best = self.best_read;
        // It creeps up, or a clock that had become slower to read would never be trusted again.
        self.best_read = if best == 0 {
            took
        } else {
            took.min(best + MAX_DELAY_TICKS / 8)
        };
        took <= best + MAX_DELAY_TICKS
    }

    /// `ticks` was read just after `ns`, so the clock errs on the early side.
    fn anchor(&mut self, ticks: u64, ns: u64) {
        let baseline = ns.saturating_sub(self.base_ns);
        if self.base_ns == 0 || ticks <= self.base_ticks {
            (self.base_ticks, self.base_ns) = (ticks, ns);
        } else if baseline >= MIN_BASELINE_NS {
            let scale = (u128::from(baseline) << 32) / u128::from(ticks - self.base_ticks);
            let scale = u64::try_from(scale).unwrap_or(0);
            // A rate that jumps means a suspend or a migration: start again.
            let jumped = self.scale != 0 && scale.abs_diff(self.scale) > self.scale / 500;
            self.scale = if jumped { 0 } else { scale };
            if jumped || baseline >= MAX_BASELINE_NS {
                (self.base_ticks, self.base_ns) = (ticks, ns);
            }
        }
        (self.anchor_ticks, self.anchor_ns) = (ticks, ns);
        self.span = (ANCHOR_NS << 32).checked_div(self.scale).unwrap_or(0);
    }
}

#[cfg(target_arch = "x86_64")]
mod tsc {
    use std::arch::x86_64::{__cpuid, _rdtsc};
    use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

    #[inline]
    pub fn ticks() -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { _rdtsc() }
    }

    pub fn invariant() -> bool {
        // Relaxed: every thread computes the same answer. A lock could be held across a fork.
        static ANSWER: AtomicU8 = AtomicU8::new(0);
        if ANSWER.load(Relaxed) == 0 {
            let yes =
                __cpuid(0x8000_0000).eax >= 0x8000_0007 && __cpuid(0x8000_0007).edx & (1 << 8) != 0;
            ANSWER.store(1 + u8::from(yes), Relaxed);
        }
        ANSWER.load(Relaxed) == 2
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod tsc {
    pub fn ticks() -> u64 {
        0
    }

    pub fn invariant() -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_clock_stays_with_the_kernels_and_never_goes_back() {
        let mut clock = FastClock::new();
        let (start, mut last) = (boottime_ns(), 0);
        while last < start + 30_000_000 {
            let (before, now, after) = (boottime_ns(), clock.now(), boottime_ns());
            assert!(now >= last);
            assert!(
                before <= now + 1_000 && now <= after + 1_000,
                "{before} {now} {after}"
            );
            last = now;
        }
    }

    #[test]
    fn an_interrupted_reading_is_discarded_and_a_lasting_slowness_is_not() {
        let mut clock = FastClock::new();
        let mut read = |took| clock.was_prompt(took);
        assert_eq!(
            [80, 9_000, 9_000, 80, 1_200].map(&mut read),
            [true, false, false, true, false]
        );
        assert!((0..40).any(|_| read(3_000)));
        assert!(read(3_000));
    }

    #[test]
    fn a_suspend_does_not_spoil_the_rate() {
        let mut clock = FastClock::new();
        clock.anchor(2_000, 1_000);
        clock.anchor(4_002_000, 2_001_000);
        assert_eq!(clock.scale, 1 << 31);
        clock.anchor(4_004_000, 9_000_000_000);
        assert_eq!(clock.span, 0);
        clock.anchor(8_004_000, 9_002_000_000);
        assert_eq!(clock.scale, 1 << 31);
    }
}
