//! The system clock, and each GPU's counter.

/// Nanoseconds of `CLOCK_BOOTTIME`, which is the runtime's system clock.
pub type Nanos = u64;

/// The period of a GPU's counter. Every modelled time is a multiple of it.
pub const TICK: Nanos = 10;

pub fn now() -> Nanos {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The first tick at or after `time`.
pub fn next_tick(time: Nanos) -> Nanos {
    time.next_multiple_of(TICK)
}

/// A GPU's counter. Each has its own origin, far from the system clock's, so that ticks taken for
/// nanoseconds or converted with the wrong agent stand out.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    origin: u64,
    period: Nanos,
}

impl Counter {
    pub fn new(gpu: u32, period: Nanos) -> Self {
        let origin = (1 << 50) + (u64::from(gpu) << 44);
        Self { origin, period }
    }

    /// The counter's value at `time`. Time 0 stands for a stamp that was left at zero.
    pub fn at(self, time: Nanos) -> u64 {
        match time {
            0 => 0,
            _ => self.origin + time / self.period,
        }
    }

    pub fn kilohertz(self) -> u32 {
        (1_000_000 / self.period) as u32
    }
}
