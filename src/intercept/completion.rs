//! The times of a packet that is done.

use std::ops::Range;
use std::time::Duration;

use crate::hsa::{Kernel, Queue};
use crate::os::{Nanos, Span};

/// What became of a packet that an interceptor asked to have timed.
///
/// Times are nanoseconds of `CLOCK_BOOTTIME`, which [`now_ns`](crate::now_ns) reads. The start and
/// the end are as the GPU reported them, and its clock may be a little off the host's; see
/// [`Self::on_host_clock`].
#[derive(Clone, Debug)]
pub struct Completion {
    pub(crate) tag: u64,
    pub(crate) queue: Queue,
    pub(crate) kernel: Option<&'static Kernel>,
    pub(crate) submitted: Nanos,
    pub(crate) times: Option<Span<Nanos>>,
    pub(crate) may_still_run: bool,
    /// By how much the GPU's times are later than the host's.
    pub(crate) clock_offset_ns: i64,
}

impl Completion {
    /// The tag that the interceptor gave when it asked for the packet to be timed.
    pub fn tag(&self) -> u64 {
        self.tag
    }

    /// The packet's queue, which may have been destroyed since.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// The kernel, if the packet was a dispatch that no interceptor skipped.
    pub fn kernel(&self) -> Option<&'static Kernel> {
        self.kernel
    }

    /// When the packet was submitted.
    pub fn submit_ns(&self) -> u64 {
        self.submitted.0
    }

    /// Whether this completion may have come before the packet has finished. That is so if too many
    /// packets were in flight to time it, and if it has no barrier bit and a signal that is shared or
    /// that the program built by hand. A [timed barrier](crate::Barrier::timed) after it tells its end.
    pub fn may_still_run(&self) -> bool {
        self.may_still_run
    }

    /// When the GPU started it. `None` if the GPU's stamps cannot be trusted, or if the queue was
    /// destroyed first, or if the packet [may still run](Self::may_still_run).
    pub fn start_ns(&self) -> Option<u64> {
        self.times.map(|times| times.start.0)
    }

    /// When the GPU finished it. `None` whenever [`Self::start_ns`] is.
    pub fn end_ns(&self) -> Option<u64> {
        self.times.map(|times| times.end.0)
    }

    /// The start and the end, corrected by the estimated offset of the GPU's clock, to compare with
    /// [`now_ns`](crate::now_ns). `None` whenever [`Self::start_ns`] is.
    pub fn on_host_clock(&self) -> Option<Range<u64>> {
        let Span { start, end } = self.times?;
        let offset_ns = self.clock_offset_ns;
        Some(start.0.saturating_sub_signed(offset_ns)..end.0.saturating_sub_signed(offset_ns))
    }

    /// The time from the packet's start to its end, if those are known.
    pub fn duration(&self) -> Option<Duration> {
        self.times
            .map(|times| Duration::from_nanos(times.end.0.saturating_sub(times.start.0)))
    }
}
