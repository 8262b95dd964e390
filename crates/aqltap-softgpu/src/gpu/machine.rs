//! All GPUs together: their queues, their memory, and one round of work over them.

use std::fmt::Write as _;
use std::ops::Range;
use std::sync::atomic::AtomicU64;

use super::Violation;
use super::checks::PendingCompletions;
use super::kernel::Kernels;
use super::queue::Queue;
use super::sdma::Engine;
use super::signal::Releases;
use crate::clock::{self, Nanos};
use crate::config::{COMPUTE_UNITS, Config};
use crate::driver::Errno;
use crate::driver::events::Events;
use crate::log::write::Writer;
use crate::memory::AddressSpace;
use crate::report;

/// How long a packet's use of unmapped memory goes unreported. The runtime unmaps memory under
/// running queues when it shuts down, and that must not stop the process.
const SHUTDOWN_GRACE: Nanos = 1_000_000_000;

/// The id of the first copy engine's queue. These ids are kept apart so that the ids of AQL queues,
/// which the log shows, have no gaps.
const FIRST_ENGINE: u32 = 1 << 30;

/// The runtime's description of a queue that it asks the driver to create.
pub struct QueueRequest {
    pub gpu: u32,
    pub ring: u64,
    pub ring_bytes: u32,
    /// The address of the read index, within the queue's `amd_queue_t`.
    pub read_index: u64,
    pub active: bool,
    pub priority: u32,
    /// If queue errors are reported as exceptions: the address at which to store the exception's
    /// code, and the id of the event to raise.
    pub exception: Option<(u64, u32)>,
    /// All doorbells of the queue's GPU, of which the new queue gets a free one.
    pub doorbells: &'static [AtomicU64],
}

/// What the packet processor found in one pass over all queues, from which it decides how long to
/// sleep.
#[derive(Clone, Copy, Debug, Default)]
pub struct Round {
    /// The time at which the packet processor last read the real clock.
    pub now: Nanos,
    pub progressed: bool,
    /// Whether a doorbell rang, a queue became empty or a barrier was released, so that the host is likely
    /// to do more soon.
    pub expects_host: bool,
    /// The earliest time at which a packet is due to start or to end.
    pub next_due: Nanos,
}

/// The state that all queues share.
pub(super) struct Shared {
    pub config: &'static Config,
    pub events: &'static Events,
    pub log: Writer,
    pub kernels: Kernels,
    pub releases: Releases,
    pub pending_completions: PendingCompletions,
    /// How many of the program's own kernels have been started. Injected faults choose a dispatch
    /// by this count.
    pub dispatches: u64,
    /// The GPUs that a memory fault has stopped for good, a bit each.
    pub faulted: u32,
    pub round: Round,
    pub clock: fn() -> Nanos,
}

impl Shared {
    pub fn read_clock(&mut self) -> Nanos {
        self.round.now = (self.clock)();
        self.round.now
    }

    /// Whether the real clock has reached `time`. If it has not, `time` is noted as a time by which
    /// the packet processor must wake up.
    #[inline]
    pub fn is_due(&mut self, time: Nanos) -> bool {
        if time <= self.round.now || time <= self.read_clock() {
            return true;
        }
        self.round.next_due = self.round.next_due.min(time);
        false
    }
}

/// A packet's use of unmapped memory, which stops the process after a grace period unless the
/// runtime shuts down first.
struct DeferredViolation {
    queue: u32,
    since: Nanos,
    message: String,
}

pub struct Machine {
    pub memory: AddressSpace,
    pub(super) shared: Shared,
    queues: Vec<Queue>,
    created: u32,
    engines: Vec<Engine>,
    next_engine: u32,
    /// The GPUs that the program has stalled, a bit each.
    stalled: u32,
    deferred: Vec<DeferredViolation>,
}

impl Machine {
    pub fn new(config: &'static Config, events: &'static Events) -> Self {
        Self {
            memory: AddressSpace::default(),
            shared: Shared {
                config,
                events,
                log: Writer::new(config.log.clone()),
                kernels: Kernels::default(),
                releases: Releases::default(),
                pending_completions: PendingCompletions::default(),
                dispatches: 0,
                faulted: 0,
                round: Round::default(),
                clock: clock::now,
            },
            queues: Vec::new(),
            created: 0,
            engines: Vec::new(),
            next_engine: FIRST_ENGINE,
            stalled: 0,
            deferred: Vec::new(),
        }
    }

    pub fn needs_polling(&self) -> bool {
        !self.queues.is_empty() || !self.engines.is_empty() || !self.deferred.is_empty()
    }

    /// Makes one pass over all queues and copy engines. An error holds the message with which the
    /// process must be stopped.
    pub fn round(&mut self) -> Result<Round, String> {
        let shared = &mut self.shared;
        shared.round = Round {
            now: (shared.clock)(),
            next_due: Nanos::MAX,
            ..Round::default()
        };
        let mut violations = Vec::new();
        for queue in &mut self.queues {
            let stalled = self.stalled >> queue.gpu & 1 != 0;
            if shared.faulted >> queue.gpu & 1 == 0
                && let Err(violation) = queue.serve(self.memory.view(queue.gpu), shared, stalled)
            {
                queue.halt();
                let place = format!(
                    "GPU {}, queue {}, packet {}",
                    queue.gpu, queue.id, queue.current_packet
                );
                violations.push((queue.id, place, violation));
            }
        }
        for engine in self.engines.iter_mut().filter(|engine| !engine.halted) {
            if let Err(violation) = engine.serve(self.memory.view(engine.gpu), shared) {
                engine.halted = true;
                violations.push((
                    engine.id,
                    format!("GPU {}, copy engine", engine.gpu),
                    violation,
                ));
            }
        }
        shared.log.flush();
        for (queue, place, violation) in violations {
            match violation {
                Violation::Protocol(what) => return Err(format!("{place}: {what}")),
                Violation::Dangling(what) => self.deferred.push(DeferredViolation {
                    queue,
                    since: shared.round.now,
                    message: format!("{place}: {what}"),
                }),
            }
        }
        match self.deferred.first() {
            Some(violation) if shared.round.now >= violation.since + SHUTDOWN_GRACE => {
                Err(violation.message.clone())
            }
            _ => Ok(shared.round),
        }
    }

    fn free_doorbell(&self, request: &QueueRequest) -> Result<usize, Errno> {
        let is_free = |bell: &AtomicU64| {
            self.queues.iter().all(|queue| !queue.doorbell.is(bell))
                && self
                    .engines
                    .iter()
                    .all(|engine| !std::ptr::eq(engine.doorbell, bell))
        };
        request
            .doorbells
            .iter()
            .position(is_free)
            .ok_or(libc::ENOMEM)
    }

    /// Creates a queue for a copy engine, and returns its id and the number of its doorbell.
    pub fn create_engine(&mut self, request: &QueueRequest) -> Result<(u32, usize), Errno> {
        let (id, number) = (self.next_engine, self.free_doorbell(request)?);
        self.engines.push(Engine::new(
            id,
            request,
            &request.doorbells[number],
            self.shared.config,
        ));
        self.next_engine += 1;
        Ok((id, number))
    }

    /// Creates an AQL queue, and returns its id and the number of its doorbell.
    pub fn create_queue(&mut self, request: &QueueRequest) -> Result<(u32, usize), Errno> {
        let number = self.free_doorbell(request)?;
        let (id, gpu) = (self.created, request.gpu);
        let view = self.memory.view(gpu);
        // SAFETY: a queue must not be used once its ring is unmapped, and `Machine::unmap` drops
        // every queue whose ring it unmaps.
        let queue = unsafe {
            Queue::new(
                id,
                request,
                &request.doorbells[number],
                view,
                self.shared.config,
            )
        }?;
        let log = &mut self.shared.log;
        log.note(format_args!("queue\t{id}\t{gpu}\t{}", queue.ring.slots()));
        log.note(format_args!("priority\t{id}\t0\t{}", request.priority));
        self.queues.push(queue);
        self.created += 1;
        Ok((id, number))
    }

    fn position(&self, id: u32) -> Result<usize, Errno> {
        self.queues
            .iter()
            .position(|queue| queue.id == id)
            .ok_or(libc::EINVAL)
    }

    /// Destroys a queue. Its packets that are still waiting or running are dropped, and their
    /// signals are never completed.
    pub fn destroy_queue(&mut self, id: u32) -> Result<(), Errno> {
        if let Some(violation) = self.deferred.iter().find(|violation| violation.queue == id) {
            report::stop(&violation.message);
        }
        if id >= FIRST_ENGINE {
            self.engines.retain(|engine| engine.id != id);
            return Ok(());
        } else if id >= self.created {
            return Err(libc::EINVAL);
        }
        self.drop_queues(|queue, _| queue.id == id);
        self.shared.log.note(format_args!("destroyed\t{id}"));
        Ok(())
    }

    /// Drops the queues that the program had not destroyed when the runtime shut down.
    pub fn abandon_queues(&mut self) {
        self.drop_queues(|_, _| true);
        self.deferred.clear();
    }

    fn drop_queues(&mut self, is_over: impl Fn(&Queue, &AddressSpace) -> bool) {
        for queue in self
            .queues
            .extract_if(.., |queue| is_over(queue, &self.memory))
        {
            self.shared.pending_completions.forget_queue(queue.id);
        }
    }

    pub fn update_queue(&mut self, id: u32, active: bool, priority: u32) -> Result<(), Errno> {
        let position = self.position(id)?;
        let queue = &mut self.queues[position];
        queue.active = active;
        if std::mem::replace(&mut queue.priority, priority) != priority {
            let from = queue.ring.read();
            self.shared
                .log
                .note(format_args!("priority\t{id}\t{from}\t{priority}"));
        }
        Ok(())
    }

    pub fn set_cu_mask(&mut self, id: u32, mask: &[u32]) -> Result<(), Errno> {
        let position = self.position(id)?;
        let queue = &mut self.queues[position];
        let first = mask.first().ok_or(libc::EINVAL)?;
        queue.compute_units = (first & ((1 << COMPUTE_UNITS) - 1)).count_ones();
        let mut record = format!("cu_mask\t{id}\t{}", queue.ring.read());
        for word in mask {
            let _ = write!(record, "\t{word:x}");
        }
        self.shared.log.note(format_args!("{record}"));
        Ok(())
    }

    pub fn make_cooperative(&mut self, id: u32) -> Result<(), Errno> {
        self.position(id)?;
        self.shared.log.note(format_args!("cooperative\t{id}"));
        Ok(())
    }

    pub fn set_stalled(&mut self, gpus: u32, stalled: bool) {
        self.stalled = if stalled {
            self.stalled | gpus
        } else {
            self.stalled & !gpus
        };
    }

    /// Takes the mapping at the GPU address `start` away from the GPUs in `gpus`, unless that
    /// address has since been mapped to memory outside `host`. Queues whose rings were in it are
    /// dropped.
    pub fn unmap(&mut self, start: u64, gpus: u32, host: Range<u64>) {
        if self
            .memory
            .host_of(start)
            .is_some_and(|address| host.contains(&address))
        {
            self.memory.unmap(start, gpus);
            self.shared.kernels.forget();
            self.drop_queues(|queue, memory| !queue.ring.is_mapped(memory.view(queue.gpu)));
        }
    }
}
