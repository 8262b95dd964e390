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

/// The most packets to start before the next queue gets its turn.
const TURN: usize = 256;
/// How often an idle queue looks at its next slot in one turn, when prefetching.
const EAGER_LOOKS: u32 = 256;

/// Why the next packet did not start.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Blocked {
    /// There is none that has been rung for.
    Empty,
    /// Its header is not valid yet, although a later packet's doorbell has rung.
    Unwritten,
    Dependency,
    /// It waits for the clock, for earlier packets or for the runtime.
    Busy,
}

pub struct Queue {
    pub id: u32,
    pub gpu: u32,
    pub ring: Ring,
    pub doorbell: Doorbell,
    /// False while the runtime has paused it.
    pub active: bool,
    pub priority: u32,
    pub compute_units: u32,
    /// The index of the packet being worked on, for messages.
    pub suspect: u64,
    counter: Counter,
    exception: Option<(u64, u32)>,
    state: State,
    timeline: Timeline,
    prefetch: Option<Prefetch>,
    blocked: Option<Blocked>,
    /// Whether a pause or a stall held it at its last turn.
    was_held: bool,
    /// Whether it has run the runtime's own work, which a stall lets through.
    is_runtimes: bool,
    last_start: Nanos,
}

impl Queue {
    /// # Safety
    /// As for [`Ring::new`].
    pub unsafe fn new(
        id: u32,
        request: &QueueRequest,
        doorbell: &'static AtomicU64,
        view: View<'_>,
        config: &Config,
    ) -> Result<Self, Errno> {
        // SAFETY: the caller's duty.
        let ring = unsafe { Ring::new(view, request.ring, request.ring_bytes, request.read_index) };
        Ok(Self {
            id,
            gpu: request.gpu,
            ring: ring.ok_or(libc::EINVAL)?,
            doorbell: Doorbell::new(doorbell),
            active: request.active,
            priority: request.priority,
            compute_units: COMPUTE_UNITS,
            suspect: 0,
            counter: config.counter(request.gpu),
            exception: request.exception,
            state: State::Ready,
            timeline: Timeline::new(config),
            prefetch: config.prefetch.then(Prefetch::default),
            blocked: None,
            was_held: false,
            is_runtimes: false,
            last_start: 0,
        })
    }

    /// Stops the queue for good.
    pub fn halt(&mut self) {
        self.state = State::Halted;
    }

    /// Gives the queue its turn.
    pub(super) fn serve(
        &mut self,
        view: View<'_>,
        shared: &mut Shared,
        stalled: bool,
    ) -> Result<(), Violation> {
        if self.state == State::Halted {
            return Ok(());
        }
        self.listen(view, shared)?;
        if !self.active || self.is_held(view, shared, stalled) {
            self.was_held = true;
            return Ok(());
        }
        if std::mem::take(&mut self.was_held) {
            self.timeline.resume(shared.read_clock());
        }
        self.poll_kernels(view, shared)?;
        for _ in 0..TURN {
            while let Some(running) = self.timeline.take_finished(|end| shared.has_come(end)) {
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

    /// Takes note of what the producers have done.
    fn listen(&mut self, view: View<'_>, shared: &mut Shared) -> Result<(), Violation> {
        self.suspect = self.ring.read();
        let Some(prefetch) = &mut self.prefetch else {
            // Benchmarks hold a queue behind a barrier to time its producer. Leave it in peace.
            if self.blocked == Some(Blocked::Dependency) {
                return Ok(());
            }
            return self.doorbell.poll(&self.ring, shared);
        };
        let looks = if shared.round.now < self.last_start + 50_000 {
            EAGER_LOOKS
        } else {
            1
        };
        let fetched = prefetch.advance(self.id, &self.ring, view, &mut shared.promises, looks);
        fetched.inspect_err(|_| self.suspect = prefetch.next(&self.ring))?;
        self.doorbell.poll(&self.ring, shared)
    }

    /// Whether a stall holds this queue. Code must still load, so the runtime's own queues go on.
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
        if self.is_runtimes || !has_work || !(stalled || by_file()) {
            return false;
        }
        self.is_runtimes = self
            .ring
            .peek(next)
            .is_some_and(|packet| match packet.packet_type() {
                Type::CommandBuffer => true,
                Type::Dispatch => (shared.kernels.get(view, packet.kernel_object()))
                    .is_ok_and(|kernel| kernel.owner == Owner::Runtime),
                _ => false,
            });
        !self.is_runtimes
    }

    /// Gives an end to each kernel whose wait is over.
    fn poll_kernels(&mut self, view: View<'_>, shared: &mut Shared) -> Result<(), Violation> {
        let mut position = 0;
        while let Some((condition, running)) = self.timeline.polling.get(position) {
            self.suspect = running.index;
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
        self.suspect = index;
        if self.state != State::Ready && !self.settle(view, shared)? {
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
        let Some(start) = start.filter(|&start| shared.has_come(start)) else {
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
            // The runtime sends one after each load of code, to invalidate the GPU's caches.
            shared.kernels.forget();
            self.is_runtimes = true;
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
        self.suspect = running.index;
        shared.round.progressed = true;
        shared.round.expects_host |=
            self.timeline.is_idle() && self.doorbell.rung_at(self.ring.read()).is_none();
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
                signal.announce(shared.events)?;
            }
            if self.is_runtimes {
                // The copy may have been of code.
                shared.kernels.forget();
            }
        }
        let Some(signal) = signal else {
            return Ok(());
        };
        shared.log.flush();
        shared.promises.keep(handle, self.id);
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
