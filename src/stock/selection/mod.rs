//! The tracer, narrowed to the kernels, ranges and times that the environment asks for.

pub(crate) mod periods;
pub(crate) mod ranges;
pub(crate) mod regions;

use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::options::{self, KernelNames, Numbers, Pattern};
use crate::stock::per_kernel::PerKernel;
use crate::{Interceptor, Kernel, Queue, Setup, Submission, Tracer, trace};

/// Whether a filter depends on the program's roctx calls.
pub(crate) fn needs_markers() -> bool {
    ranges::pattern().is_some() || trace::is_on(options::SELECTED_REGIONS)
}

/// Leaves out the dispatches that fail a filter, and records the rest as [`Tracer`] does.
pub(crate) struct FilteredTracer {
    include: Option<Pattern>,
    exclude: Option<Pattern>,
    /// For each kernel, whether its name passes both the `include` and the `exclude` pattern.
    wanted: PerKernel<bool>,
    /// Which of each kernel's dispatches are recorded, counting from 1, if not all are.
    iterations: Option<Numbers>,
    /// How often each kernel has been dispatched. It is counted only for `iterations`.
    dispatched: PerKernel<AtomicU64>,
    /// Whether only the packets that are launched inside a selected roctx range are recorded.
    by_range: bool,
    /// If dispatches are sampled, the N of "one in N".
    one_in: Option<NonZeroU64>,
}

/// The state of the random numbers that choose which dispatches are sampled. Each queue has its
/// own, so that threads which submit to different queues do not contend for a cache line.
#[derive(Default)]
pub(crate) struct Sampler(u64);

impl Sampler {
    /// Returns `true` with a chance of one in `n`. The generator, with its constants, is
    /// SplitMix64. It has no short cycle that a loop in the program could fall into step with.
    #[inline]
    fn one_in(&mut self, n: NonZeroU64) -> bool {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        // One in `n` of all 64-bit numbers is small enough to be multiplied by `n` without
        // overflow.
        (mixed ^ mixed >> 31).checked_mul(n.get()).is_some()
    }
}

impl FilteredTracer {
    /// A tracer with the filters that the environment sets, or `None` if it sets none.
    pub(crate) fn from_environment() -> Option<Self> {
        let one_in = trace::setting(options::SAMPLE);
        let tracer = Self {
            include: trace::setting(options::KERNEL_INCLUDE_REGEX),
            exclude: trace::setting(options::KERNEL_EXCLUDE_REGEX),
            wanted: PerKernel::new(),
            iterations: trace::setting(options::KERNEL_ITERATION_RANGE),
            dispatched: PerKernel::new(),
            by_range: ranges::pattern().is_some(),
            one_in: one_in.filter(|&n| n > NonZeroU64::MIN),
        };
        let by_count = tracer.iterations.is_some() || tracer.one_in.is_some();
        (tracer.by_name() || tracer.by_range || by_count).then_some(tracer)
    }

    fn by_name(&self) -> bool {
        self.include.is_some() || self.exclude.is_some()
    }

    /// Counts a dispatch of `kernel`, and returns whether its number is among those to record.
    #[inline]
    fn wants_iteration(&self, kernel: &Kernel) -> bool {
        self.iterations.as_ref().is_none_or(|wanted| {
            // Relaxed: the count publishes no other data, so it pairs with nothing.
            let before = (self.dispatched.get(kernel, AtomicU64::default)).fetch_add(1, Relaxed);
            wanted.contains(before + 1)
        })
    }

    #[inline]
    fn wants(&self, kernel: &Kernel) -> bool {
        !self.by_name()
            || *self.wanted.get(kernel, || {
                let names = KernelNames::of(kernel.name_bytes());
                let matches = |pattern: &Pattern| pattern.matches(&names);
                self.include.as_ref().is_none_or(matches)
                    && !self.exclude.as_ref().is_some_and(matches)
            })
    }
}

impl Interceptor<Sampler> for FilteredTracer {
    fn on_load(&self, setup: &mut Setup) {
        Tracer::new().on_load(setup);
        if let Some(n) = self.one_in {
            trace::note(&format!(
                "one dispatch in {n} was sampled, so calls and totals are those of the sample"
            ));
        }
    }

    fn on_queue_created(&self, queue: &Queue, sampler: &mut Sampler) {
        // The time goes into the seed because forked children inherit the hasher's keys, and would
        // otherwise all sample the same dispatches.
        sampler.0 = RandomState::new().hash_one((queue.id(), crate::now_ns()));
    }

    #[inline]
    fn on_packet(&self, packet: &mut Submission<'_, Sampler>) {
        let chosen = packet.kernel().is_none_or(|it| self.wants_iteration(it))
            && (!self.by_range || ranges::selects(packet.range_id(), || packet.submit_ns()))
            && packet.kernel().is_none_or(|kernel| {
                self.wants(kernel) && self.one_in.is_none_or(|n| packet.state().one_in(n))
            });
        if chosen {
            Tracer::trace(packet);
        } else {
            packet.leave_out();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sampling_takes_its_share_of_each_step_of_a_loop() {
        let (mut sampler, mut taken) = (Sampler(1), [0; 10]);
        for step in 0..100_000 {
            taken[step % 10] += i32::from(sampler.one_in(NonZeroU64::new(10).unwrap()));
        }
        assert!(taken.iter().all(|n| (900..1100).contains(n)), "{taken:?}");
    }
}
