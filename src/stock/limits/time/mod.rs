//! The limit on GPU time. It keeps each GPU busy for no more than a share of the time, by measuring
//! how long kernels take and making later kernels wait on the host.
//!
//! Each queue's kernels are cut into slices of about a millisecond, going by how long each kernel
//! took before. At the first kernel of a slice, the GPU's [`Schedule`] decides whether the slice
//! may go on at once. If not, it waits in the queue's backlog behind a gate, which is opened when
//! its time comes. The doorbell never sleeps.
//!
//! Timing a kernel costs far more than passing it on. So every kernel is timed only while the GPU
//! is near its limit. Far from the limit, long kernels and a random sample of the short ones are
//! timed, and the others are charged at their estimates. For one of those others, the doorbell only
//! updates two numbers of the queue's own, and takes no lock.

mod account;
mod estimates;
mod schedule;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, mem};

use self::estimates::Estimates;
use self::schedule::{Finished, Schedule, Slice};
use crate::hooks::session::or_pass_through;
use crate::os::threads::{Alarm, Thread, spawn};
use crate::os::{Span, Unpoison};
use crate::trace::warning_once;
use crate::{BackEnd, Completion, Gate, Kernel, Queue, Submission, now_ns};

/// A millisecond, in nanoseconds.
const MS: u64 = 1_000_000;
/// How much estimated kernel time makes a slice. A longer kernel is a slice by itself.
const SLICE_NS: u64 = MS;
/// A kernel is always timed if its estimate, with those of the untimed kernels just before it,
/// comes to this much.
const SAMPLE_NS: u64 = MS / 2;
/// Far from the limit, about one in this many kernels is timed, however short they are.
const SAMPLE_KERNELS: u32 = 128;
/// How long the thread that opens gates sleeps while none is closed, unless it is woken.
const IDLE_SLEEP_NS: u64 = 3_600_000 * MS;

/// The limit on GPU time, for all the GPUs that the process uses.
pub(in crate::stock) struct TimeLimit {
    /// The fraction of the time for which each GPU may run the process's kernels.
    share: f64,
    /// The state of the limit on each GPU that has had a queue, by the GPU's index.
    gpus: Mutex<BTreeMap<u32, Arc<GpuLimit>>>,
}

/// The state of the limit on one GPU. All the queues of that GPU share it.
struct GpuLimit {
    estimates: Estimates,
    /// Whether the GPU is near its limit, so that every kernel is to be timed. This copy of the
    /// schedule's answer can be read without its lock. Accesses are relaxed and pair with nothing:
    /// a stale value only means that a few more kernels are charged at their estimates, or are
    /// timed.
    near_limit: AtomicBool,
    /// Whether the process is exiting, so that the limit is to be lifted. Accesses are relaxed: the
    /// wake-up that follows the store makes it visible to the thread that opens gates.
    exiting: AtomicBool,
    schedule: Mutex<Schedule>,
    /// Wakes the thread that opens gates: when a gate is due before it meant to wake, when the
    /// GPU's last queue is gone, and when the process exits.
    alarm: Alarm,
    /// The thread that opens gates when their time comes. It runs while the GPU has queues.
    gate_opener: Mutex<Option<Thread>>,
}

/// Cuts one queue's kernels into slices, and chooses which of them are timed. Its times and
/// positions are sums of the kernels' estimates, in nanoseconds, and not measurements.
pub(in crate::stock) struct QueueSlicer {
    gpu: Arc<GpuLimit>,
    /// The estimated time of the kernels that have passed since the last timed one. They are
    /// charged for together, when the next kernel is timed.
    untimed_ns: u64,
    /// Counts down to the next kernel that is timed as a sample. At 1, the very next kernel is
    /// timed.
    countdown: u32,
    /// The state of the random numbers from which the countdown starts.
    random: u32,
    /// The queue's position: the estimated time of all its kernels, up to and including the last
    /// one that was timed.
    position: u64,
    /// The position at which the current slice ends. A timed kernel that ends beyond it starts the
    /// next slice.
    slice_end: u64,
}

impl TimeLimit {
    pub(super) fn new(share: f64) -> Self {
        Self {
            share,
            gpus: Mutex::default(),
        }
    }

    /// Starts limiting a new queue, and returns the state to keep for it. If the queue cannot be
    /// limited, this warns the user and returns `None`.
    pub(super) fn open(&self, queue: &Queue) -> Option<QueueSlicer> {
        let refuse = |why: &str| {
            warning_once!("GPU time is not limited: {why}");
            None
        };
        if queue.back_end() != BackEnd::OwnRing {
            return refuse(
                "the runtime's intercept queue cannot keep packets waiting. ROCP_PROXY_QUEUE \
                 chooses that queue, and so do some profilers",
            );
        }
        let mut gpus = self.gpus.lock().unpoison();
        let gpu = gpus.entry(queue.gpu().index());
        let gpu = gpu.or_insert_with(|| GpuLimit::new(self.share)).clone();
        drop(gpus);
        if let Err(error) = gpu.add_queue(queue.id()) {
            return refuse(&format!("cannot start a thread: {error}"));
        }
        Some(QueueSlicer {
            gpu,
            untimed_ns: 0,
            countdown: 1,
            random: queue.id(),
            position: 0,
            slice_end: 0,
        })
    }

    /// Charges for a timed kernel that has finished, and updates that kernel's estimate. The tag of
    /// the completion is the position in its queue at which the kernel ends.
    pub(super) fn complete(&self, completion: &Completion) {
        let queue = completion.queue();
        let gpu = self
            .gpus
            .lock()
            .unpoison()
            .get(&queue.gpu().index())
            .cloned();
        let (Some(gpu), Some(kernel)) = (gpu, completion.kernel()) else {
            return;
        };
        let estimate = gpu.estimates.of(kernel);
        let finished = Finished {
            queue: queue.id(),
            position: completion.tag(),
            times: (completion.on_host_clock()).map(|Range { start, end }| Span { start, end }),
            usual_ns: estimate.usual_ns(),
            shortest_ns: estimate.shortest_ns(),
        };
        if let Some(ns) = gpu.update(|schedule, now| schedule.finish(&finished, now)) {
            estimate.learn(ns);
        }
    }

    /// Ends the limit as the process exits, so that the program's exit handlers wait for no pause.
    ///
    /// `exit` may have been called by a signal handler that interrupted this thread inside a
    /// doorbell, with a schedule's lock held. So this takes no such lock: it only sets a flag, and
    /// leaves the work to each GPU's thread that opens gates.
    pub(super) fn lift(&self) {
        for gpu in self.gpus.lock().unpoison().values() {
            gpu.exiting.store(true, Relaxed);
            gpu.alarm.wake();
        }
    }
}

impl GpuLimit {
    fn new(share: f64) -> Arc<Self> {
        Arc::new(Self {
            estimates: Estimates::new(),
            near_limit: AtomicBool::new(false),
            exiting: AtomicBool::new(false),
            schedule: Mutex::new(Schedule::new(share)),
            alarm: Alarm::default(),
            gate_opener: Mutex::default(),
        })
    }

    /// Runs `change` on the locked schedule, giving it the current time. Then it opens the gates
    /// that have become due, and wakes the thread that opens gates if the next is due before it
    /// would wake.
    fn update<R>(&self, change: impl FnOnce(&mut Schedule, u64) -> R) -> R {
        let mut schedule = self.schedule.lock().unpoison();
        let now = now_ns();
        let result = change(&mut schedule, now);
        self.near_limit.store(schedule.is_near_limit(now), Relaxed);
        if let Some(due) = schedule
            .open_due_gates(now)
            .filter(|&due| due < schedule.next_wake)
        {
            schedule.next_wake = due;
            self.alarm.wake();
        }
        result
    }

    fn add_queue(self: &Arc<Self>, queue: u32) -> io::Result<()> {
        let mut gate_opener = self.gate_opener.lock().unpoison();
        // The new thread ends as soon as it finds a schedule with no queues. We lock the schedule
        // before we start the thread, so that it cannot look until this queue has been added.
        let mut schedule = self.schedule.lock().unpoison();
        if gate_opener.is_none() {
            let this = self.clone();
            let body =
                move || _ = or_pass_through("limiting GPU time", || this.open_gates_on_time());
            *gate_opener = Some(spawn(c"aqltap-limit", body)?);
        }
        schedule.add_queue(queue);
        Ok(())
    }

    /// Forgets a queue. If it was the GPU's last, this ends the thread that opens gates and waits
    /// for it.
    fn remove_queue(&self, queue: u32) {
        let mut gate_opener = self.gate_opener.lock().unpoison();
        let mut schedule = self.schedule.lock().unpoison();
        schedule.remove_queue(queue);
        if let Some(thread) = gate_opener.take_if(|_| !schedule.has_queues()) {
            drop(schedule);
            self.alarm.wake();
            thread.join();
        }
    }

    /// The body of the thread that opens gates. It sleeps until the next gate is due, and ends when
    /// the GPU has no queues left.
    fn open_gates_on_time(&self) {
        loop {
            let mut schedule = self.schedule.lock().unpoison();
            if !schedule.has_queues() {
                return;
            }
            if self.exiting.load(Relaxed) {
                schedule.lift();
            }
            let now = now_ns();
            schedule.next_wake = schedule.open_due_gates(now).unwrap_or(now + IDLE_SLEEP_NS);
            let sleep = Duration::from_nanos(schedule.next_wake.saturating_sub(now));
            drop(schedule);
            self.alarm.sleep(sleep);
        }
    }
}

/// Counts a packet toward its queue's current slice, and has it timed if it is long or its turn has
/// come. A packet that is no kernel, such as a barrier, is free, and waits only behind a held
/// kernel.
#[inline]
pub(super) fn count_packet(packet: &mut Submission<'_, Option<QueueSlicer>>) {
    let (Some(kernel), Some(slicer)) = (packet.kernel(), packet.state()) else {
        return;
    };
    let usual_ns = slicer.gpu.estimates.of(kernel).usual_ns();
    if slicer.countdown > 1 && slicer.untimed_ns + usual_ns < SAMPLE_NS {
        slicer.countdown -= 1;
        slicer.untimed_ns += usual_ns;
    } else {
        time_and_admit(packet, kernel);
    }
}

/// Has the packet's kernel timed, and keeps it on the host if it starts a slice that must wait.
#[inline(never)]
fn time_and_admit(packet: &mut Submission<'_, Option<QueueSlicer>>, kernel: &Kernel) {
    let (queue, ordered) = (packet.queue().id(), packet.packet().header().barrier());
    let Some(slicer) = packet.state() else { return };
    let gate = slicer.advance(queue, kernel, ordered);
    let position = slicer.position;
    packet.time(position);
    if let Some(gate) = gate {
        // This cannot fail: only a queue on the own ring gets a slicer, and the own ring can defer.
        _ = packet.defer(&gate);
    }
}

impl QueueSlicer {
    /// Moves the queue's position past a kernel that will be timed, charges for the untimed kernels
    /// before it, and chooses the next sample. Returns a gate if the kernel starts a slice that
    /// must wait.
    fn advance(&mut self, queue: u32, kernel: &Kernel, ordered: bool) -> Option<Gate> {
        let estimate = self.gpu.estimates.of(kernel);
        let untimed_ns = mem::take(&mut self.untimed_ns);
        let start = self.position + untimed_ns;
        self.position = start + estimate.usual_ns();
        let slice = (self.position > self.slice_end).then(|| {
            self.slice_end = start + SLICE_NS;
            Slice {
                start,
                ordered,
                shortest_ns: estimate.shortest_ns(),
            }
        });
        let mut gate = None;
        if untimed_ns > 0 || slice.is_some() {
            gate = self.gpu.update(|schedule, now| {
                schedule.charge_estimate(untimed_ns, now);
                schedule.admit(queue, slice?, now)
            });
        }
        self.countdown = 1;
        if !self.gpu.near_limit.load(Relaxed) {
            // The distance to the next sample is random. With a fixed distance, the same kernels of
            // a program's loop could be passed over every time, and their estimates would never be
            // corrected.
            self.countdown += self.next_random() % (2 * SAMPLE_KERNELS);
        }
        gate
    }

    /// A random number of 16 bits: the upper half of a linear congruential generator's state, since
    /// the lower bits of such a generator repeat quickly.
    fn next_random(&mut self) -> u32 {
        const MULTIPLIER: u32 = 1_664_525;
        const INCREMENT: u32 = 1_013_904_223;
        self.random = self.random.wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT);
        self.random >> 16
    }

    /// Stops limiting a queue that is being destroyed.
    pub(super) fn close(self, queue: &Queue) {
        self.gpu.remove_queue(queue.id());
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;

    #[test]
    fn lifting_the_limit_opens_gates_whatever_their_thread_is_doing() {
        const HOUR_NS: u64 = 3_600_000 * MS;
        let queue = Queue::fake(1, 0, BackEnd::OwnRing);
        // Each round lifts the limit a little later in the thread's waking for the new gate.
        for round in 0..500 {
            let limit = TimeLimit::new(0.5);
            let slicer = limit.open(&queue).unwrap();
            let slice = Slice {
                start: 0,
                ordered: true,
                shortest_ns: 0,
            };
            let gate = slicer.gpu.update(|schedule, now| {
                schedule.charge_estimate(HOUR_NS, now);
                schedule.admit(queue.id(), slice, now).unwrap()
            });
            let began = Instant::now();
            while began.elapsed() < Duration::from_nanos(200 * round) {}
            assert!(!gate.is_open());
            limit.lift();
            while !gate.is_open() {
                assert!(began.elapsed() < Duration::from_secs(30), "round {round}");
                std::thread::sleep(Duration::from_micros(50));
            }
            slicer.close(&queue);
        }
    }
}
