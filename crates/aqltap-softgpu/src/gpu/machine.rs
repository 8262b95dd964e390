//! All GPUs together: their queues, their memory, and one round of work over them.

use std::fmt::Write as _;
use std::ops::Range;
use std::sync::atomic::AtomicU64;

use super::Violation;
use super::checks::Promises;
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

/// How long a dangling address goes unreported, in case the runtime is just shutting down.
const SHUTDOWN_GRACE: Nanos = 1_000_000_000;

/// Copy engines are numbered from here, so that the queues' ids have no gaps.
const FIRST_ENGINE: u32 = 1 << 30;

/// What the runtime says of a new queue.
pub struct QueueRequest {
    pub gpu: u32,
    pub ring: u64,
    pub ring_bytes: u32,
    /// The address of the read index, within the queue's `amd_queue_t`.
    pub read_index: u64,
    pub active: bool,
    pub priority: u32,
    /// Where to store an exception, and the event to raise, if errors are reported that way.
    pub exception: Option<(u64, u32)>,
    /// The GPU's doorbells.
    pub doorbells: &'static [AtomicU64],
}

/// What one round found.
#[derive(Clone, Copy, Debug, Default)]
pub struct Round {
    /// The latest reading of the clock.
    pub now: Nanos,
    pub progressed: bool,
    /// Whether a doorbell rang or a queue ran dry, so that more is likely to come soon.
    pub expects_host: bool,
    /// When the next modelled start or end is due.
    pub next_due: Nanos,
}

/// The state that all queues share.
pub(super) struct Shared {
    pub config: &'static Config,
    pub events: &'static Events,
    pub log: Writer,
    pub kernels: Kernels,
    pub releases: Releases,
    pub promises: Promises,
    /// How many of the application's own kernels have been started.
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

    /// Whether the real clock has reached `time`. If not, the processor will be back by then.
    #[inline]
    pub fn has_come(&mut self, time: Nanos) -> bool {
        if time <= self.round.now || time <= self.read_clock() {
            return true;
        }
        self.round.next_due = self.round.next_due.min(time);
        false
    }
}

/// A violation that will be reported unless the runtime shuts down first.
struct Doubt {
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
    doubts: Vec<Doubt>,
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
                promises: Promises::default(),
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
            doubts: Vec::new(),
        }
    }

    pub fn needs_polling(&self) -> bool {
        !self.queues.is_empty() || !self.engines.is_empty() || !self.doubts.is_empty()
    }

    /// Serves each queue for a while. Fails with the reason to stop the process.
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
                    queue.gpu, queue.id, queue.suspect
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
                Violation::Dangling(what) => self.doubts.push(Doubt {
                    queue,
                    since: shared.round.now,
                    message: format!("{place}: {what}"),
                }),
            }
        }
        match self.doubts.first() {
            Some(doubt) if shared.round.now >= doubt.since + SHUTDOWN_GRACE => {
                Err(doubt.message.clone())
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

    /// Gives the new copy engine's id and the number of its doorbell.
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

    /// Gives the new queue's id and the number of its doorbell.
    pub fn create_queue(&mut self, request: &QueueRequest) -> Result<(u32, usize), Errno> {
        let number = self.free_doorbell(request)?;
        let (id, gpu) = (self.created, request.gpu);
        let view = self.memory.view(gpu);
        // SAFETY: `unmap` drops the queue as soon as its ring is no longer mapped.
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

    /// Work that is still queued or running is dropped, and its signals never fire.
    pub fn destroy_queue(&mut self, id: u32) -> Result<(), Errno> {
        if let Some(doubt) = self.doubts.iter().find(|doubt| doubt.queue == id) {
            report::stop(&doubt.message);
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

    /// Forgets the queues that the application left behind when the runtime shut down.
    pub fn abandon_queues(&mut self) {
        self.drop_queues(|_, _| true);
        self.doubts.clear();
    }

    fn drop_queues(&mut self, is_over: impl Fn(&Queue, &AddressSpace) -> bool) {
        for queue in self
            .queues
            .extract_if(.., |queue| is_over(queue, &self.memory))
        {
            self.shared.promises.forget_queue(queue.id);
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

    /// Takes the mapping at `start` away from `gpus`, if it is still backed by memory in `host`.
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
