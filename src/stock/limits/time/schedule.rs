//! Decides when each slice of kernels may go to one GPU. A slice is a run of consecutive kernels of
//! one queue, about a millisecond of work, that go or wait together.
//!
//! A slice may have to wait for two reasons:
//!
//! - The GPU's [`Account`] is overdrawn. Then all of the GPU's queues pause, and only the passing
//!   of time ends the pause.
//! - The slice's queue has too much work in flight. A timed kernel is charged only when it has
//!   finished, so without this rule a program could submit minutes of work before the account
//!   showed any of it. This wait ends when enough of the queue's own kernels have finished, or else
//!   after a timeout.
//!
//! No queue ever waits for another queue's work to finish, and every wait ends by the clock. So the
//! limit cannot deadlock a program whose queues depend on each other.
//!
//! Work in flight is measured in positions. A kernel's position is the sum of the estimated times
//! of all the kernels before it in its queue. The work in flight ahead of a slice is then the
//! slice's position, less the position up to which the queue has finished.
//!
//! The schedule reads no clock and has no thread: its caller passes in the time as `now`.

use std::collections::{BTreeMap, VecDeque};

use super::MS;
use super::account::{Account, IDLE_CREDIT_NS};
use crate::Gate;
use crate::os::Span;

/// How much estimated kernel time a queue may have in flight, on top of the account's credit.
const MOST_IN_FLIGHT_NS: u64 = 5 * MS;
/// How long a queue that has too much work in flight waits for one of its kernels to finish, before
/// one more slice is let go all the same. This applies if the slice starts with the barrier bit.
const ORDERED_TIMEOUT_NS: u64 = 1000 * MS;
/// How long such a queue waits if its next slice starts without the barrier bit. That slice could
/// run beside the kernels in flight, and they may be waiting for it, so the timeout is short.
const UNORDERED_TIMEOUT_NS: u64 = 20 * MS;
/// For how long a GPU still counts as near its limit after its credit was last low. During that
/// time every kernel is timed, and not just a sample.
const NEAR_LIMIT_NS: u64 = 1000 * MS;

/// Consecutive kernels of one queue that go or wait together.
#[derive(Clone, Copy)]
pub(super) struct Slice {
    /// The position at which the slice starts: the sum of the estimated times of all earlier
    /// kernels of its queue.
    pub start: u64,
    /// Whether the slice's first kernel has the barrier bit, and so waits for all earlier packets.
    pub ordered: bool,
    /// The least time that the slice's first kernel has ever taken, or 0 if it has never been
    /// timed.
    pub shortest_ns: u64,
}

/// What the schedule is told about a timed kernel that has finished.
pub(super) struct Finished {
    pub queue: u32,
    /// The position in the queue at which the kernel ends. The queue has now finished up to there.
    pub position: u64,
    /// When the kernel ran, or `None` if the GPU gave no times that can be trusted.
    pub times: Option<Span<u64>>,
    /// The kernel's estimated time, which is charged if there are no measured times.
    pub usual_ns: u64,
    /// The least time that the kernel had taken before this run, or 0 if this is its first.
    pub shortest_ns: u64,
}

/// How far one queue has got, and which of its slices are held back.
#[derive(Default)]
struct QueueSchedule {
    /// The position up to which the queue's kernels are known to have finished.
    done: u64,
    /// When the queue last made progress: one of its slices was let go, or one of its timed kernels
    /// finished. The timeout for a queue with too much work in flight counts from then.
    progressed_at: u64,
    /// The slices that are held back, oldest first, each with the closed gate that holds it.
    waiting: VecDeque<(Slice, Gate)>,
}

impl QueueSchedule {
    /// The time at which `slice` may go to the GPU, supposing that no kernel finishes before then.
    fn due(&self, slice: &Slice, account: &Account, now: u64) -> u64 {
        if slice.start.saturating_sub(self.done) < MOST_IN_FLIGHT_NS + account.credit_ns(now) {
            return account.settled_at;
        }
        let timeout = if slice.ordered {
            ORDERED_TIMEOUT_NS
        } else {
            UNORDERED_TIMEOUT_NS
        };
        // The kernel in flight is often another run of the slice's first kernel. So we allow extra
        // time for a kernel that is known to be long, lest it be taken for one that is stuck.
        (self.progressed_at + timeout + 2 * slice.shortest_ns).max(account.settled_at)
    }
}

/// One GPU's account of kernel time, and the slices of all its queues that are held back.
pub(super) struct Schedule {
    account: Account,
    /// The state of each of the GPU's queues, by the queue's id.
    queues: BTreeMap<u32, QueueSchedule>,
    /// When the current pause first held a slice back. It is `None` if the account is not
    /// overdrawn, or if no slice has had to wait for it yet.
    paused_since: Option<u64>,
    /// The start and the end of the last finished pause that held a slice back.
    last_pause: Span<u64>,
    /// The time until which the GPU counts as near its limit, so that every kernel is timed.
    near_limit_until: u64,
    /// Whether the limit has been ended because the process is exiting. No slice waits after that.
    lifted: bool,
    /// When the thread that opens gates will next wake and call [`Self::open_due_gates`].
    pub next_wake: u64,
}

impl Schedule {
    pub(super) fn new(share: f64) -> Self {
        Self {
            account: Account::new(share),
            queues: BTreeMap::new(),
            paused_since: None,
            last_pause: Span::default(),
            near_limit_until: 0,
            lifted: false,
            next_wake: u64::MAX,
        }
    }

    pub(super) fn add_queue(&mut self, queue: u32) {
        self.queues.insert(queue, QueueSchedule::default());
    }

    pub(super) fn remove_queue(&mut self, queue: u32) {
        self.queues.remove(&queue);
    }

    pub(super) fn has_queues(&self) -> bool {
        !self.queues.is_empty()
    }

    /// Ends the limit for good. New slices go at once, and those that are held back go at the next
    /// call of [`Self::open_due_gates`].
    pub(super) fn lift(&mut self) {
        self.lifted = true;
    }

    /// Whether the program is close to its GPU-time limit. It counts as close once a call of this
    /// function finds over half of its credit of GPU time spent, and for [`NEAR_LIMIT_NS`] after.
    pub(super) fn is_near_limit(&mut self, now: u64) -> bool {
        if now.saturating_sub(self.account.settled_at) < IDLE_CREDIT_NS / 2 {
            self.near_limit_until = now + NEAR_LIMIT_NS;
        }
        now < self.near_limit_until
    }

    /// Charges for kernels that have no measured times. `ns` is the sum of their estimates.
    pub(super) fn charge_estimate(&mut self, ns: u64, now: u64) {
        if ns > 0 {
            self.account.charge(now, ns);
        }
    }

    /// Decides about a queue's next slice. Returns `None` if the slice may go now, and otherwise a
    /// closed gate to keep it behind, which [`Self::open_due_gates`] will open.
    pub(super) fn admit(&mut self, queue_id: u32, slice: Slice, now: u64) -> Option<Gate> {
        let queue = self.queues.get_mut(&queue_id).filter(|_| !self.lifted)?;
        if queue.waiting.is_empty() && queue.due(&slice, &self.account, now) <= now {
            queue.progressed_at = now;
            return None;
        }
        let gate = Gate::new();
        queue.waiting.push_back((slice, gate.clone()));
        Some(gate)
    }

    /// Notes that a timed kernel has finished, and charges for it. Returns the time that its
    /// estimate should learn from, which leaves out any time that it may have spent waiting out a
    /// pause. Returns `None` if the kernel has no usable times.
    pub(super) fn finish(&mut self, kernel: &Finished, now: u64) -> Option<u64> {
        if let Some(queue) = self.queues.get_mut(&kernel.queue) {
            queue.done = queue.done.max(kernel.position);
            queue.progressed_at = now;
        }
        let Some(Span { start, end }) = kernel.times.filter(|times| times.start <= times.end)
        else {
            // A kernel with no times is charged at its estimate, unless its queue has been
            // destroyed. In that case we take it that the kernel never ran.
            if self.queues.contains_key(&kernel.queue) {
                self.charge_estimate(kernel.usual_ns, now);
            }
            return None;
        };
        // A kernel that was still running when the last pause ended may have been waiting for a
        // kernel that the pause held back. Charging for that wait would make each pause longer than
        // the one before. So the time that the kernel spent inside the pause is free, except that
        // the kernel always pays for as long as its shortest run took.
        let Span {
            start: paused,
            end: resumed,
        } = self.last_pause;
        let waived_ns = if (start..=end).contains(&resumed) {
            (resumed - paused.max(start)).min((end - start).saturating_sub(kernel.shortest_ns))
        } else {
            0
        };
        (self.account).charge_kernel(Span { start, end }, waived_ns, kernel.shortest_ns);
        Some(end - start - waived_ns)
    }

    /// Opens the gate of every slice whose time has come. Returns when this should be called again,
    /// or `None` if no slice is held back any more.
    pub(super) fn open_due_gates(&mut self, now: u64) -> Option<u64> {
        let mut next = None;
        for queue in self.queues.values_mut() {
            while let Some((slice, gate)) = queue.waiting.front() {
                let due = queue.due(slice, &self.account, now);
                if due > now && !self.lifted {
                    next = Some(due.min(next.unwrap_or(due)));
                    break;
                }
                gate.open();
                queue.waiting.pop_front();
                queue.progressed_at = now;
            }
        }
        if now >= self.account.settled_at {
            if let Some(since) = self.paused_since.take() {
                self.last_pause = Span {
                    start: since,
                    end: now,
                };
            }
        } else if next.is_some() {
            self.paused_since.get_or_insert(now);
        }
        // During a pause we ask to be called as it ends, even if no gate is due until later. The
        // end of the pause must be noted on time, because `finish` waives kernel time up to that
        // moment.
        next.map(|due| self.paused_since.map_or(due, |_| self.account.settled_at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: u64 = 1_000_000 * MS;

    fn slice(start: u64, ordered: bool) -> Slice {
        Slice {
            start,
            ordered,
            shortest_ns: 0,
        }
    }

    fn finished(queue: u32, position: u64, start: u64, end: u64) -> Finished {
        Finished {
            queue,
            position,
            times: Some(Span { start, end }),
            usual_ns: 1,
            shortest_ns: 0,
        }
    }

    fn with_two_queues(share: f64) -> Schedule {
        let mut schedule = Schedule::new(share);
        schedule.add_queue(1);
        schedule.add_queue(2);
        schedule
    }

    /// Simulates five seconds of a queue that always has kernels of `kernel_ns` to run, and whose
    /// completions are reported `late_ns` late. Returns the fraction of the time that the GPU was
    /// busy.
    fn simulate(share: f64, kernel_ns: u64, late_ns: u64) -> f64 {
        const LENGTH: u64 = 5000 * MS;
        let mut schedule = with_two_queues(share);
        let (mut position, mut free_at, mut busy) = (0, START, 0);
        let (mut gate, mut running) = (None::<Gate>, VecDeque::<Finished>::new());
        let end_of = |kernel: &Finished| kernel.times.unwrap().end;
        for now in (START..START + LENGTH).step_by(100_000) {
            while let Some(kernel) = running.pop_front_if(|k| end_of(k) + late_ns <= now) {
                schedule.finish(&kernel, now);
            }
            schedule.open_due_gates(now);
            while gate.as_ref().is_none_or(Gate::is_open) {
                for _ in 0..MS.div_ceil(kernel_ns) {
                    let start = now.max(free_at + 1000);
                    (position, free_at) = (position + kernel_ns, start + kernel_ns);
                    busy += free_at.min(START + LENGTH).saturating_sub(start);
                    running.push_back(Finished {
                        shortest_ns: kernel_ns,
                        ..finished(1, position, start, free_at)
                    });
                }
                gate = schedule.admit(1, slice(position, true), now);
            }
        }
        busy as f64 / LENGTH as f64
    }

    #[test]
    fn the_busy_share_is_within_three_points_even_if_completions_come_late() {
        for share in [0.25, 0.5, 0.75] {
            for (kernel_ns, late_ns) in [(10_000, 20 * MS), (10 * MS, 0), (10 * MS, 20 * MS)] {
                let busy = simulate(share, kernel_ns, late_ns);
                let case = format!("{share}, {kernel_ns} ns, {late_ns} ns late");
                assert!((busy - share).abs() < 0.03, "{case}: {busy}");
            }
        }
    }

    #[test]
    fn work_in_flight_on_one_queue_never_holds_another() {
        let mut schedule = with_two_queues(0.25);
        assert!(schedule.admit(1, slice(0, true), START).is_none());
        assert!(schedule.admit(1, slice(900 * MS, true), START).is_some());
        assert!(schedule.admit(2, slice(0, true), START).is_none());
    }

    #[test]
    fn a_slice_goes_in_the_end_even_if_nothing_finishes() {
        let mut schedule = with_two_queues(0.25);
        schedule.admit(1, slice(0, false), START);
        let gate = schedule.admit(1, slice(900 * MS, false), START).unwrap();
        let due = schedule.open_due_gates(START).unwrap();
        assert!(!gate.is_open());
        assert_eq!(schedule.open_due_gates(due), None);
        assert!(gate.is_open());
    }

    #[test]
    fn a_kernel_is_not_charged_for_waiting_out_a_pause() {
        let mut schedule = with_two_queues(0.25);
        let paused = START + 100 * MS;
        schedule.finish(&finished(1, 1, START, paused), paused);
        schedule.admit(2, slice(0, true), paused).unwrap();
        let resumed = schedule.open_due_gates(paused).unwrap();
        assert_eq!(resumed, START + 300 * MS);
        schedule.open_due_gates(resumed);
        let waiter = finished(1, 2, paused, resumed + MS);
        assert_eq!(schedule.finish(&waiter, resumed + MS), Some(MS));
    }
}
