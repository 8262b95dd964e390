//! From a GPU's ticks to nanoseconds, and whether the result can be believed.

use aqltap_trace::model::Flags;

use crate::Gpu;
use crate::runtime::tables::next;

/// The runtime matches the two clocks only to within a few microseconds.
const TOLERANCE_NS: u64 = 4_000;

/// Converts one batch of a GPU's stamps to the driver's clock. That is `CLOCK_BOOTTIME` in
/// nanoseconds, whatever frequency the runtime reports for its own time stamps.
///
/// The runtime converts along a straight line, under a lock. So it is asked only for the two ends
/// of a batch that is short enough for its line to have held.
pub(super) struct Converter<'a> {
    gpu: &'a Gpu,
    /// The first tick, the ticks spanned, the first tick's time, and the slope in 32.32 fixed point.
    line: Option<(u64, u64, u64, u64)>,
}

impl<'a> Converter<'a> {
    pub(super) fn new(gpu: &'a Gpu, first_tick: u64, last_tick: u64, packets: usize) -> Self {
        const LONGEST_SPAN: u64 = 10_000_000;
        let mut converter = Self { gpu, line: None };
        if packets > 2 && first_tick != 0 && first_tick < last_tick {
            let (last, first) = (converter.ask(last_tick), converter.ask(first_tick));
            let ticks = last_tick - first_tick;
            converter.line = last
                .checked_sub(first)
                .filter(|&span| span < LONGEST_SPAN)
                .map(|span| (first_tick, ticks, first, (span << 32) / ticks));
        }
        converter
    }

    fn ask(&self, tick: u64) -> u64 {
        let mut system = 0;
        // SAFETY: the GPU is one of the runtime's, and `system` takes the result.
        unsafe {
            next!(amd.hsa_amd_profiling_convert_tick_to_system_domain_fn(
                self.gpu.agent(),
                tick,
                &mut system
            ))
        };
        system
    }

    #[inline]
    fn one(&self, tick: u64) -> u64 {
        match self.line {
            Some((first_tick, ticks, first, slope)) if tick.wrapping_sub(first_tick) <= ticks => {
                first + (((tick - first_tick) * slope + (1 << 31)) >> 32)
            }
            _ => self.ask(tick),
        }
    }

    /// The end goes first: converting it may make the runtime redraw its line.
    #[inline]
    pub(super) fn both(&self, [start, end]: [u64; 2]) -> [u64; 2] {
        let end = self.one(end);
        [self.one(start), end]
    }
}

/// [`Flags::SKEWED`] if these times cannot be true, else 0. They are kept either way.
#[inline]
pub(super) fn skew([start, end]: [u64; 2], submit_ns: u64, now_ns: u64) -> Flags {
    let impossible = end < start
        || start < submit_ns.saturating_sub(TOLERANCE_NS)
        || end > now_ns + TOLERANCE_NS;
    if impossible {
        Flags::SKEWED
    } else {
        Flags::empty()
    }
}
