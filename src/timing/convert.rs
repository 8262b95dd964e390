//! Turning a GPU's ticks into the host's nanoseconds.

use crate::hsa::Gpu;
use crate::hsa::signal::Ticks;
use crate::hsa::tables::next;
use crate::os::{Nanos, Span};

/// Converts one batch of a GPU's stamps to the driver's clock. That clock is `CLOCK_BOOTTIME` in
/// nanoseconds, whatever frequency the runtime reports for its own time stamps.
///
/// The runtime converts along a straight line, and takes a lock for each stamp. So we ask it only
/// about the two ends of a batch, and work out the rest. It corrects its line from time to time, so
/// we do that only for a short batch.
pub(super) struct Converter<'a> {
    gpu: &'a Gpu,
    line: Option<Line>,
}

/// The runtime's conversion, between the first and the last stamp of a batch.
struct Line {
    first_tick: Ticks,
    first_time: Nanos,
    /// How many ticks lie between those two stamps.
    length: u64,
    /// The nanoseconds in a tick, times 2^32.
    slope: u64,
}

impl<'a> Converter<'a> {
    /// `batch` runs from the first packet's start to the last packet's end. It is `None` if that is
    /// not known, or if there are too few packets to gain from knowing it.
    pub(super) fn new(gpu: &'a Gpu, batch: Option<Span<Ticks>>) -> Self {
        const LONGEST_BATCH_NS: u64 = 10_000_000;
        let line = batch
            .filter(|batch| batch.start < batch.end)
            .and_then(|batch| {
                let (last_time, first_time) = (ask(gpu, batch.end), ask(gpu, batch.start));
                let (ns, length) = (
                    last_time.0.checked_sub(first_time.0)?,
                    batch.end.0 - batch.start.0,
                );
                (ns < LONGEST_BATCH_NS).then(|| Line {
                    first_tick: batch.start,
                    first_time,
                    length,
                    slope: (ns << 32) / length,
                })
            });
        Self { gpu, line }
    }

    #[inline]
    fn one(&self, tick: Ticks) -> Nanos {
        if let Some(line) = &self.line
            && let ticks = tick.0.wrapping_sub(line.first_tick.0)
            && ticks <= line.length
        {
            return Nanos(line.first_time.0 + ((ticks * line.slope + (1 << 31)) >> 32));
        }
        ask(self.gpu, tick)
    }

    /// Returns `None` if the runtime refuses to convert, as ROCr 7.2 does while it shuts down.
    #[inline]
    pub(super) fn both(&self, stamps: Span<Ticks>) -> Option<Span<Nanos>> {
        // The end goes first. A recent tick may make the runtime correct its line, and the start
        // must then be converted along the same line.
        let end = self.one(stamps.end);
        let start = self.one(stamps.start);
        (start != Nanos(0) && end != Nanos(0)).then_some(Span { start, end })
    }
}

/// The runtime's conversion of one tick, or 0 if it refuses.
fn ask(gpu: &Gpu, tick: Ticks) -> Nanos {
    let (agent, mut ns) = (gpu.agent(), 0);
    // SAFETY: the agent is one of the runtime's GPUs, and `ns` takes the result.
    unsafe {
        next!(amd.hsa_amd_profiling_convert_tick_to_system_domain_fn(agent, tick.0, &mut ns))
    };
    Nanos(ns)
}
