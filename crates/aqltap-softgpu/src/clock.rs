//! The system clock, and each GPU's counter.

/// Nanoseconds of `CLOCK_BOOTTIME`, which is the runtime's system clock.
pub type Nanos = u64;

/// The period of a GPU's timestamp counter. Every modelled time is a multiple of it.
pub const TICK: Nanos = 10;

pub fn now() -> Nanos {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `clock_gettime` writes one `timespec`, to the local `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The first tick at or after `time`.
pub fn next_tick(time: Nanos) -> Nanos {
    time.next_multiple_of(TICK)
}

/// A GPU's timestamp counter. Each GPU's has its own offset, far from the system clock's, so that a
/// test notices ticks that were taken for nanoseconds or converted for the wrong GPU.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    offset: u64,
    period: Nanos,
}

impl Counter {
    pub fn new(gpu: u32, period: Nanos) -> Self {
        let offset = (1 << 50) + (u64::from(gpu) << 44);
        Self { offset, period }
    }

    /// The counter's value at the system time `time`. A time of 0 gives 0, which stands for a
    /// timestamp that the GPU never wrote.
    pub fn at(self, time: Nanos) -> u64 {
        match time {
            0 => 0,
            _ => self.offset + time / self.period,
        }
    }

    pub fn kilohertz(self) -> u32 {
        (1_000_000 / self.period) as u32
    }
}
