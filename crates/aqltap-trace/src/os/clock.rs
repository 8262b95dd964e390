//! The trace's clock, `CLOCK_BOOTTIME`, and a faster way to read it.

fn read(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `clock_gettime` writes only to `time`, which is a valid `timespec`.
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

/// An anchor is a reading of the kernel's clock, paired with the time-stamp counter's value at that
/// instant. Times are extrapolated from one anchor for this long, and then a new one is taken.
const ANCHOR_NS: u64 = 200_000;
/// If reading the kernel's clock takes this many ticks more than the fastest recent reading, the
/// thread was interrupted. The time and the counter then do not match, so the reading is not used.
const MAX_DELAY_TICKS: u64 = 1_000;
/// The counter's rate is measured over at least this long, which makes it accurate to about 1 part
/// in 5,000.
const MIN_BASELINE_NS: u64 = 1_000_000;
/// After this long, a new measurement of the counter's rate begins, so that we follow the kernel
/// when it adjusts the speed of its clock.
const MAX_BASELINE_NS: u64 = 1_000_000_000;

/// A measured rate that differs from the previous one by more than one part in this many is discarded.
const RATE_TOLERANCE: u64 = 500;
/// The most that one slow reading of the kernel's clock raises our estimate of the fastest reading.
const BEST_READ_RISE_TICKS: u64 = MAX_DELAY_TICKS / 8;
/// The length of a tick is a fixed-point number with this many bits of fraction.
const SCALE_BITS: u32 = 32;

/// Reads `CLOCK_BOOTTIME` through the processor's time-stamp counter, for one thread at a time.
///
/// It asks the kernel for the time about every 200 µs, and extrapolates with the counter in
/// between. It learns the counter's rate from those readings, so for its first millisecond it asks
/// the kernel every time. On a processor whose counter does not run at a constant rate, it always
/// asks the kernel.
#[derive(Clone, Debug, Default)]
pub struct FastClock {
    anchor_ticks: u64,
    anchor_ns: u64,
    /// For how many ticks after the anchor we may extrapolate from it. It is 0 if there is no
    /// usable anchor.
    span: u64,
    /// The nanoseconds in one tick, shifted left by `SCALE_BITS`. It is 0 until the rate is known.
    scale: u64,
    last_ns: u64,
    /// The counter and the kernel's clock at the start of the current measurement of the rate.
    base_ticks: u64,
    base_ns: u64,
    /// The fewest ticks that a recent reading of the kernel's clock took, or 0 before the first
    /// one.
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
        let scaled = if self.span == 0 {
            None
        } else {
            self.at(tsc::ticks())
        };
        let ns = scaled.unwrap_or_else(|| self.renew());
        self.last_ns = self.last_ns.max(ns);
        self.last_ns
    }

    /// Converts a value of the counter to nanoseconds, unless the anchor is too old for that.
    #[inline(always)]
    fn at(&self, ticks: u64) -> Option<u64> {
        let elapsed = ticks.wrapping_sub(self.anchor_ticks);
        (elapsed < self.span).then(|| self.anchor_ns + ((elapsed * self.scale) >> SCALE_BITS))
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

    /// Returns whether a reading of the kernel's clock that `took` this many ticks was quick enough
    /// to show that the thread was not interrupted during it.
    fn was_prompt(&mut self, took: u64) -> bool {
        let best = self.best_read;
        // Each slow reading raises our idea of the fastest one a little. Otherwise, if the kernel's
        // clock became slower to read for good, every later reading would be discarded.
        self.best_read = if best == 0 {
            took
        } else {
            took.min(best + BEST_READ_RISE_TICKS)
        };
        took <= best + MAX_DELAY_TICKS
    }

    /// Makes a reading of the kernel's clock the new anchor, and updates the counter's rate. The
    /// counter was read just after the clock, so extrapolated times are slightly early, not late.
    fn anchor(&mut self, ticks: u64, ns: u64) {
        let baseline = ns.saturating_sub(self.base_ns);
        if self.base_ns == 0 || ticks <= self.base_ticks {
            (self.base_ticks, self.base_ns) = (ticks, ns);
        } else if baseline >= MIN_BASELINE_NS {
            let scale = (u128::from(baseline) << SCALE_BITS) / u128::from(ticks - self.base_ticks);
            let scale = u64::try_from(scale).unwrap_or(0);
            // A sudden change in the counter's rate means that the machine was suspended or
            // migrated, so the rate is forgotten and measured again.
            let jumped =
                self.scale != 0 && scale.abs_diff(self.scale) > self.scale / RATE_TOLERANCE;
            self.scale = if jumped { 0 } else { scale };
            if jumped || baseline >= MAX_BASELINE_NS {
                (self.base_ticks, self.base_ns) = (ticks, ns);
            }
        }
        (self.anchor_ticks, self.anchor_ns) = (ticks, ns);
        self.span = (ANCHOR_NS << SCALE_BITS)
            .checked_div(self.scale)
            .unwrap_or(0);
    }
}

mod tsc {
    use std::arch::x86_64::{__cpuid, _rdtsc};
    use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

    const HIGHEST_EXTENDED_LEAF: u32 = 0x8000_0000;
    const POWER_MANAGEMENT_LEAF: u32 = 0x8000_0007;
    const INVARIANT_TSC: u32 = 1 << 8;
    const UNKNOWN: u8 = u8::MAX;

    #[inline]
    pub fn ticks() -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { _rdtsc() }
    }

    /// Whether the time-stamp counter runs at a constant rate in every power state.
    pub fn invariant() -> bool {
        // The answer is cached in an atomic and not in a `OnceLock`, which a fork could leave
        // locked in the child. Relaxed is enough, since every thread computes the same answer.
        static ANSWER: AtomicU8 = AtomicU8::new(UNKNOWN);
        if ANSWER.load(Relaxed) == UNKNOWN {
            let invariant = __cpuid(HIGHEST_EXTENDED_LEAF).eax >= POWER_MANAGEMENT_LEAF
                && __cpuid(POWER_MANAGEMENT_LEAF).edx & INVARIANT_TSC != 0;
            ANSWER.store(invariant.into(), Relaxed);
        }
        ANSWER.load(Relaxed) != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_clock_never_goes_back_when_the_kernel_corrects_it() {
        let mut clock = FastClock::new();
        let (before, first, after) = (boottime_ns(), clock.now(), boottime_ns());
        assert!((before..=after).contains(&first));
        clock.last_ns = u64::MAX;
        assert_eq!(clock.now(), u64::MAX);
    }

    /// A delay in scheduling only widens the bracket, so the machine's load cannot fail this.
    #[test]
    fn the_fast_clock_stays_between_two_readings_of_the_kernels() {
        let mut clock = FastClock::new();
        for _ in 0..200_000 {
            let (before, now, after) = (boottime_ns(), clock.now(), boottime_ns());
            assert!(
                before <= now + 1_000 && now <= after + 1_000,
                "{before} {now} {after}"
            );
        }
    }

    #[test]
    fn between_readings_of_the_kernels_clock_time_follows_the_counter() {
        let mut clock = FastClock::new();
        clock.anchor(2_000, 1_000);
        assert_eq!(clock.at(2_001), None, "the rate is not known yet");
        clock.anchor(4_002_000, 2_001_000);
        assert_eq!(clock.at(4_002_000 + 600), Some(2_001_000 + 300));
        assert_eq!(clock.at(4_002_000 + 2 * ANCHOR_NS), None);
        assert_eq!(clock.at(4_002_000 - 1), None);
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
