//! One hardware queue: takes packets from the ring in order, and finishes them when they are due.

mod barrier;
mod dispatch;
mod requests;

use std::sync::atomic::AtomicU64;

use super::checks::{self, Prefetch};
use super::doorbell::Doorbell;
use super::kernel::Owner;
use super::machine::{QueueRequest, Shared};
use super::ring::Ring;
use super::signal::Signal;
use super::timeline::{Running, Timeline};
use super::work::Effect;
use super::{Violation, bad};
use crate::clock::{Counter, Nanos, TICK, next_tick};
use crate::config::{COMPUTE_UNITS, Config};
use crate::driver::Errno;
use crate::memory::View;
use crate::packet::{QueueError, Raw, Type};
use requests::State;

/// The most packets that one queue starts before the packet processor moves on to the next queue.
const MOST_PER_ROUND: usize = 256;
/// How many times in one round a recently active queue's next slot is read when prefetching, in the
/// hope of catching a producer halfway through a packet.
const EAGER_READS: u32 = 256;
/// For how long after a packet has started its queue counts as recently active, and is read eagerly.
const EAGER_PERIOD: Nanos = 50_000;

/// Why the next packet did not start.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Blocked {
    /// The doorbell has not rung for any further packet.
    Empty,
    /// The next packet's header is not valid yet, although the doorbell has rung for a later
    /// packet.
    Unwritten,
    /// The next packet waits for a dependency signal.
    Dependency,
    /// The next packet waits for its modelled start time, for earlier packets to end, or for the
    /// runtime.
    Busy,
}

pub struct Queue {
    pub id: u32,
    pub gpu: u32,
    pub ring: Ring,
    pub doorbell: Doorbell,
    /// Whether the queue may run packets. It is false while the runtime has paused the queue.
    pub active: bool,
    pub priority: u32,
    pub compute_units: u32,
    /// The index of the packet that is being worked on, which error messages name.
    pub current_packet: u64,
    counter: Counter,
    exception: Option<(u64, u32)>,
    state: State,
    timeline: Timeline,
    prefetch: Option<Prefetch>,
    blocked: Option<Blocked>,
    /// Whether the queue was paused by the runtime or stalled by a test when it was last served.
    was_held: bool,
    /// Whether the queue has run the runtime's own kernels or command buffers. Such a queue keeps
    /// running when a test stalls the GPU.
    is_internal: bool,
    last_start: Nanos,
}

impl Queue {
    /// # Safety
    /// The queue must not be used once its ring or its `amd_queue_t` has been unmapped.
    pub unsafe fn new(
        id: u32,
        request: &QueueRequest,
        doorbell: &'static AtomicU64,
        view: View<'_>,
        config: &Config,
    ) -> Result<Self, Errno> {
        // SAFETY: the caller promises to drop the queue, and with it the ring, as soon as the
        // ring's memory is unmapped.
        let ring = unsafe { Ring::new(view, request.ring, request.ring_bytes, request.read_index) };
        Ok(Self {
            id,
            gpu: request.gpu,
            ring: ring.ok_or(libc::EINVAL)?,
            doorbell: Doorbell::new(doorbell),
            active: request.active,
            priority: request.priority,
            compute_units: COMPUTE_UNITS,
            current_packet: 0,
            counter: config.counter(request.gpu),
            exception: request.exception,
            state: State::Ready,
            timeline: Timeline::new(config),
            prefetch: config.prefetch.then(Prefetch::default),
            blocked: None,
            was_held: false,
            is_internal: false,
            last_start: 0,
        })
    }

    /// Stops the queue for good.
    pub fn halt(&mut self) {
        self.state = State::Halted;
    }

    /// Finishes the queue's packets that are due, and starts as many further ones as are ready.
    pub(super) fn serve(
        &mut self,
        view: View<'_>,
        shared: &mut Shared,
        stalled: bool,
    ) -> Result<(), Violation> {
        if self.state == State::Halted {
            return Ok(());
        }
        self.poll_producers(view, shared)?;
        if !self.active || self.is_held(view, shared, stalled) {
            self.was_held = true;
            return Ok(());
        }
        if std::mem::take(&mut self.was_held) {
            self.timeline.resume(shared.read_clock());
        }
        self.poll_kernels(view, shared)?;
        for _ in 0..MOST_PER_ROUND {
            while let Some(running) = self.timeline.take_finished(|end| shared.is_due(end)) {
                self.finish(view, shared, running)?;
            }
            self.blocked = self.start_next(view, shared)?;
            if self.blocked.is_some() {
                break;
            }
            shared.round.progressed = true;
            self.last_start = shared.round.now;
        }
        Ok(())
    }

    /// Reads the queue's doorbell and, when prefetching, copies the packets that producers have
    /// newly written.
    fn poll_producers(&mut self, view: View<'_>, shared: &mut Shared) -> Result<(), Violation> {
        self.current_packet = self.ring.read();
        let Some(prefetch) = &mut self.prefetch else {
            // Benchmarks hold a queue behind a barrier while they time its producer. The doorbell
            // is not read meanwhile, since that would take its cache line from the producer.
            if self.blocked == Some(Blocked::Dependency) {
                return Ok(());
            }
            return self.doorbell.poll(&self.ring, shared);
        };
        let attempts = if shared.round.now < self.last_start + EAGER_PERIOD {
            EAGER_READS
        } else {
            1
        };
        let fetched = prefetch.advance(
            self.id,
            &self.ring,
            view,
            &mut shared.pending_completions,
            attempts,
        );
        if let Err(violation) = fetched {
            self.current_packet = prefetch.next(&self.ring);
            return Err(violation);
        }
        self.doorbell.poll(&self.ring, shared)
    }

    /// Whether this queue must wait because a test has stalled its GPU. The runtime's own queues
    /// are never stalled, because the program could not load code without them.
    fn is_held(&mut self, view: View<'_>, shared: &mut Shared, stalled: bool) -> bool {
        let next = self.ring.read();
        let has_work = self.doorbell.rung_at(next).is_some() || !self.timeline.is_idle();
        let by_file = || {
            shared
                .config
                .stall_file
                .as_ref()
                .is_some_and(|file| file.exists())
        };
        if self.is_internal || !has_work || !(stalled || by_file()) {
            return false;
        }
        self.is_internal = self
            .ring
            .peek(next)
            .is_some_and(|packet| match packet.packet_type() {
                Type::CommandBuffer => true,
                Type::Dispatch => (shared.kernels.get(view, packet.kernel_object()))
                    .is_ok_and(|kernel| kernel.owner == Owner::Runtime),
                _ => false,
            });
        !self.is_internal
    }

    /// Checks the running kernels that wait for a word in memory, and gives an end time to each
    /// whose word now has the awaited value.
    fn poll_kernels(&mut self, view: View<'_>, shared: &mut Shared) -> Result<(), Violation> {
        let mut position = 0;
        while let Some((condition, running)) = self.timeline.polling.get(position) {
            self.current_packet = running.index;
            if condition.holds(view).map_err(bad("address in a kernel"))? {
                let (_, mut running) = self.timeline.polling.remove(position);
                running.end = running.end.max(next_tick(shared.read_clock()));
                self.timeline.schedule(running);
                shared.round.progressed = true;
            } else {
                position += 1;
            }
        }
        Ok(())
    }

    /// Starts the next packet, or says why it cannot start.
    #[inline]
    fn start_next(
        &mut self,
        view: View<'_>,
        shared: &mut Shared,
    ) -> Result<Option<Blocked>, Violation> {
        let index = self.ring.read();
        self.current_packet = index;
        if self.state != State::Ready && !self.continue_scratch_exchange(view, shared)? {
            return Ok(Some(Blocked::Busy));
        }
        let Some(rung) = self.doorbell.rung_at(index) else {
            self.doorbell.watch_for_unrung(self.id, &self.ring, shared);
            return Ok(Some(Blocked::Empty));
        };
        let Some(packet) = self.ring.peek(index) else {
            return Ok(Some(Blocked::Unwritten));
        };
        if self.blocked == Some(Blocked::Unwritten) {
            self.timeline.hold_until(shared.read_clock());
        }
        if let Some(prefetch) = &self.prefetch
            && !prefetch.confirms(&packet)?
        {
            shared.round.progressed = true;
            return Ok(Some(Blocked::Busy));
        }
        let start = self.timeline.start_of(rung, packet.barrier_bit());
        let Some(start) = start.filter(|&start| shared.is_due(start)) else {
            return Ok(Some(Blocked::Busy));
        };
        checks::well_formed(&packet)?;
        if let Some(error) = QueueError::of(&packet) {
            self.fail(view, shared, error)?;
            return Ok(Some(Blocked::Busy));
        }
        let released = match packet.packet_type() {
            Type::Dispatch => start,
            _ => match self.released_at(view, shared, &packet, rung)? {
                Some(released) => released.max(start),
                None => return Ok(Some(Blocked::Dependency)),
            },
        };
        if matches!(packet.packet_type(), Type::Dispatch | Type::ClusterDispatch) {
            return self.dispatch(view, shared, packet, released);
        }
        if packet.packet_type() == Type::CommandBuffer {
            // The runtime sends a command buffer after each load of code, to invalidate the GPU's
            // caches. The cache of known kernels is dropped then too.
            shared.kernels.forget();
            self.is_internal = true;
        }
        let running = self.take(packet, start, released + TICK);
        self.timeline.add(running, None);
        self.timeline.hold_until(released + 2 * TICK);
        Ok(None)
    }

    /// Takes the next packet out of the ring.
    #[inline]
    fn take(&mut self, packet: Raw, start: Nanos, end: Nanos) -> Running {
        let (index, profiled) = (self.ring.read(), self.ring.is_profiling());
        self.ring.consume(&packet);
        if let Some(prefetch) = &mut self.prefetch {
            prefetch.consume();
        }
        Running {
            index,
            packet,
            start,
            end,
            profiled,
            is_dispatch: false,
            name: None,
            effect: None,
            injection: None,
        }
    }

    #[inline]
    fn finish(
        &mut self,
        view: View<'_>,
        shared: &mut Shared,
        running: Running,
    ) -> Result<(), Violation> {
        self.current_packet = running.index;
        shared.round.progressed = true;
        shared.round.expects_host |=
            self.timeline.is_idle() && self.doorbell.rung_at(self.ring.read()).is_none();
        shared.round.expects_host |= running.packet.dependencies().next().is_some();
        let stamps = self.timeline.stamps(&running);
        let handle = running.packet.completion_signal();
        let signal = (handle != 0)
            .then(|| Signal::at(view, handle, "completion signal"))
            .transpose()?;
        if shared.log.is_on() {
            let name = running.name.as_deref().unwrap_or("");
            shared
                .log
                .packet(self.id, running.index, stamps, &running.packet, name);
        }
        if let Some(effect) = &running.effect {
            shared.log.flush();
            effect.apply(view).map_err(bad("address in a kernel"))?;
            if let Effect::Signal { handle, .. } = **effect
                && let Ok(signal) = Signal::at(view, handle, "signal in a kernel")
            {
                signal.wake_waiters(shared.events)?;
            }
            if self.is_internal {
                // The runtime's own copy may have overwritten code, so the cache of known kernels
                // is dropped.
                shared.kernels.forget();
            }
        }
        let Some(signal) = signal else {
            return Ok(());
        };
        shared.log.flush();
        shared.pending_completions.remove(handle, self.id);
        if running.profiled {
            signal.stamp(stamps.map(|time| self.counter.at(time)));
        }
        if signal.decrement(shared.events)? == 0 {
            shared
                .releases
                .record(handle, running.end, shared.round.now);
        }
        Ok(())
    }
}
