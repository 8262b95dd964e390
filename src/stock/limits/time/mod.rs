//! The limit on GPU time: a duty cycle, from the times that kernels took.
//!
//! Each queue's kernels are cut into slices of about a millisecond, going by how long each kernel
//! took before. A slice goes on at once if its GPU's [`Schedule`] allows, and else waits in the
//! backlog behind a gate.
//!
//! Near the limit every kernel is timed. Far from it, only a sample of the short ones is, and the
//! others are charged at their estimates; the doorbell then only adds to two numbers.

mod account;
mod estimates;
mod schedule;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, Once};
use std::time::Duration;
use std::{io, mem};

use crate::os::threads::{Thread, spawn};

use self::estimates::Estimates;
use self::schedule::{Finished, Schedule, Slice};
use super::NEEDS_OWN_RING;
use crate::os::Unpoison;
use crate::{BackEnd, Completion, Gate, Kernel, Queue, Submission, now_ns, trace};

const MS: u64 = 1_000_000;
const SLICE_NS: u64 = MS;
/// Far from the limit, a kernel is timed after this much estimated time, or this many kernels on
/// average.
const SAMPLE_NS: u64 = MS / 2;
const SAMPLE_KERNELS: u32 = 128;

pub(in crate::stock) struct TimeLimit {
    share: f64,
    /// By the GPU's index.
    pacers: Mutex<BTreeMap<u32, Arc<Pacer>>>,
    warned: Once,
}

/// One GPU's.
struct Pacer {
    estimates: Estimates,
    /// Whether every kernel is to be timed. Relaxed: a late sight of it costs one more estimate.
    near_limit: AtomicBool,
    /// Relaxed: a timer that misses it looks again when the next gate is due.
    exiting: AtomicBool,
    schedule: Mutex<Schedule>,
    /// Tells the timer that a gate is due earlier than it thought, or that the last queue is gone.
    changed: Condvar,
    /// The thread that opens gates when their time comes. It runs while the GPU has queues.
    timer: Mutex<Option<Thread>>,
}

/// One queue's. Its times are sums of estimates.
pub(in crate::stock) struct Pace {
    pacer: Arc<Pacer>,
    /// The kernels since the last that was timed.
    untimed_ns: u64,
    /// How many more may go untimed, plus 1.
    countdown: u32,
    random: u32,
    /// All kernels up to the last that was timed: a position along the queue.
    position: u64,
    /// Where the current slice ends.
    slice_end: u64,
}

impl TimeLimit {
    pub(super) fn new(share: f64) -> Self {
        Self {
            share,
            pacers: Mutex::default(),
            warned: Once::new(),
        }
    }

    /// `None`, with a warning, if the queue cannot be limited.
    pub(super) fn open(&self, queue: &Queue) -> Option<Pace> {
        let refuse = |why: &str| {
            (self.warned).call_once(|| trace::warn(&format!("GPU time is not limited: {why}")));
            None
        };
        if queue.back_end() != BackEnd::OwnRing {
            return refuse(NEEDS_OWN_RING);
        }
        let mut pacers = self.pacers.lock().unpoison();
        let pacer = pacers.entry(queue.gpu().index());
        let pacer = pacer.or_insert_with(|| Pacer::new(self.share)).clone();
        drop(pacers);
        if let Err(error) = pacer.add_queue(queue.id()) {
            return refuse(&format!("cannot start a thread: {error}"));
        }
        Some(Pace {
            pacer,
            untimed_ns: 0,
            countdown: 1,
            random: queue.id(),
            position: 0,
            slice_end: 0,
        })
    }

    pub(super) fn complete(&self, completion: &Completion) {
        let queue = completion.queue();
        let pacer = self
            .pacers
            .lock()
            .unpoison()
            .get(&queue.gpu().index())
            .cloned();
        let (Some(pacer), Some(kernel)) = (pacer, completion.kernel()) else {
            return;
        };
        let estimate = pacer.estimates.of(kernel);
        let finished = Finished {
            queue: queue.id(),
            position: completion.tag(),
            times: completion.start_ns().zip(completion.end_ns()),
            usual_ns: estimate.usual_ns(),
            shortest_ns: estimate.shortest_ns(),
        };
        if let Some(ns) = pacer.update(|schedule, now| schedule.finish(&finished, now)) {
            estimate.learn(ns);
        }
    }

    /// Lets everything go from now on, so that the program's exit handlers wait for no pause.
    /// The exiting thread may have been interrupted in the doorbell, so it takes no schedule's lock.
    pub(super) fn lift(&self) {
        for pacer in self.pacers.lock().unpoison().values() {
            pacer.exiting.store(true, Relaxed);
            pacer.changed.notify_one();
        }
    }
}

impl Pacer {
    fn new(share: f64) -> Arc<Self> {
        Arc::new(Self {
            estimates: Estimates::new(),
            near_limit: AtomicBool::new(false),
            exiting: AtomicBool::new(false),
            schedule: Mutex::new(Schedule::new(share)),
            changed: Condvar::new(),
            timer: Mutex::default(),
        })
    }

    /// Changes the schedule, and acts on what follows from that.
    fn update<R>(&self, change: impl FnOnce(&mut Schedule, u64) -> R) -> R {
        let mut schedule = self.schedule.lock().unpoison();
        let now = now_ns();
        let result = change(&mut schedule, now);
        self.near_limit.store(schedule.is_near_limit(now), Relaxed);
        if let Some(due) = schedule.release(now).filter(|&due| due < schedule.alarm) {
            schedule.alarm = due;
            self.changed.notify_one();
        }
        result
    }

    fn add_queue(self: &Arc<Self>, queue: u32) -> io::Result<()> {
        let mut timer = self.timer.lock().unpoison();
        // The thread looks at the schedule only once the queue is in it.
        let mut schedule = self.schedule.lock().unpoison();
        if timer.is_none() {
            let this = self.clone();
            *timer = Some(spawn(c"aqltap-limit", move || this.keep_time())?);
        }
        schedule.add_queue(queue);
        Ok(())
    }

    fn remove_queue(&self, queue: u32) {
        let mut timer = self.timer.lock().unpoison();
        let mut schedule = self.schedule.lock().unpoison();
        schedule.remove_queue(queue);
        if let Some(thread) = timer.take_if(|_| !schedule.has_queues()) {
            drop(schedule);
            self.changed.notify_one();
            thread.join();
        }
    }

    fn keep_time(&self) {
        let mut schedule = self.schedule.lock().unpoison();
        while schedule.has_queues() {
            if self.exiting.load(Relaxed) {
                schedule.lift();
            }
            let now = now_ns();
            schedule.alarm = schedule.release(now).unwrap_or(now + 3_600_000 * MS);
            let nap = Duration::from_nanos(schedule.alarm.saturating_sub(now));
            let woken = self.changed.wait_timeout(schedule, nap);
            schedule = woken.unpoison().0;
        }
    }
}

/// Counts a packet toward its queue's slice. Barriers cost nothing, and are never held for their
/// own sake.
#[inline]
pub(super) fn pace(packet: &mut Submission<'_, Option<Pace>>) {
    let (Some(kernel), Some(pace)) = (packet.kernel(), packet.state()) else {
        return;
    };
    let usual_ns = pace.pacer.estimates.of(kernel).usual_ns();
    if pace.countdown > 1 && pace.untimed_ns + usual_ns < SAMPLE_NS {
        pace.countdown -= 1;
        pace.untimed_ns += usual_ns;
    } else {
        time_and_admit(packet, kernel);
    }
}

#[inline(never)]
fn time_and_admit(packet: &mut Submission<'_, Option<Pace>>, kernel: &Kernel) {
    let (queue, ordered) = (packet.queue().id(), packet.packet().header().barrier());
    let Some(pace) = packet.state() else { return };
    let gate = pace.advance(queue, kernel, ordered);
    let position = pace.position;
    packet.time(position);
    if let Some(gate) = gate {
        // Only queues that can defer have a pace.
        _ = packet.defer(&gate);
    }
}

impl Pace {
    /// Moves past a kernel that will be timed. Returns a gate if it starts a slice that must wait.
    fn advance(&mut self, queue: u32, kernel: &Kernel, ordered: bool) -> Option<Gate> {
        let estimate = self.pacer.estimates.of(kernel);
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
            gate = self.pacer.update(|schedule, now| {
                schedule.assume(untimed_ns, now);
                schedule.admit(queue, slice?, now)
            });
        }
        self.countdown = 1;
        if !self.pacer.near_limit.load(Relaxed) {
            // At random, so that no kernel of a loop is always passed over.
            self.random = (self.random.wrapping_mul(1_664_525)).wrapping_add(1_013_904_223);
            self.countdown += (self.random >> 16) % (2 * SAMPLE_KERNELS);
        }
        gate
    }

    pub(super) fn close(self, queue: &Queue) {
        self.pacer.remove_queue(queue.id());
    }
}
