//! When each slice of one GPU's queues may go.
//!
//! A slice waits for two things. While the account is overdrawn, all queues pause; only time ends
//! that. And a queue may not run far ahead of its own completions, since only measured time can be
//! charged; that wait has a deadline. No queue ever waits for another's work to finish, so the
//! limit cannot close a cycle of dependencies.

use std::collections::{BTreeMap, VecDeque};

use super::MS;
use super::account::{Account, MEMORY_NS};
use crate::Gate;

/// The estimated work that a queue may have in flight, on top of the account's credit.
const AHEAD_NS: u64 = 5 * MS;
/// How long a queue with that much in flight waits for a completion, before one more slice goes.
/// It is short if the slice may overlap with earlier kernels, as those may be waiting for it.
const PATIENCE_NS: u64 = 1000 * MS;
const PATIENCE_UNORDERED_NS: u64 = 20 * MS;
/// How long every kernel is timed after the credit was last low.
const VIGILANCE_NS: u64 = 1000 * MS;

/// Consecutive kernels of one queue that go or wait together.
#[derive(Clone, Copy)]
pub(super) struct Slice {
    /// Its position: the sum of the estimates of all earlier kernels of the queue.
    pub start: u64,
    /// Whether its first kernel has the barrier bit.
    pub ordered: bool,
    /// The least that its first kernel has ever taken.
    pub shortest_ns: u64,
}

/// A timed kernel that is done.
pub(super) struct Finished {
    pub queue: u32,
    /// The position of its end.
    pub position: u64,
    pub times: Option<(u64, u64)>,
    pub usual_ns: u64,
    pub shortest_ns: u64,
}

#[derive(Default)]
struct QueueSchedule {
    /// The position up to which the queue has finished.
    done: u64,
    /// When a slice last went or a kernel last finished.
    moved_at: u64,
    waiting: VecDeque<(Slice, Gate)>,
}

impl QueueSchedule {
    /// When `slice` may go, if nothing finishes meanwhile.
    fn due(&self, slice: &Slice, account: &Account, now: u64) -> u64 {
        if slice.start.saturating_sub(self.done) < AHEAD_NS + account.credit_ns(now) {
            return account.settled_at;
        }
        let patience = if slice.ordered {
            PATIENCE_NS
        } else {
            PATIENCE_UNORDERED_NS
        };
        (self.moved_at + patience + 2 * slice.shortest_ns).max(account.settled_at)
    }
}

pub(super) struct Schedule {
    account: Account,
    queues: BTreeMap<u32, QueueSchedule>,
    /// When the current pause began to hold a slice back.
    paused_since: Option<u64>,
    /// The start and the end of the last such pause.
    last_pause: (u64, u64),
    vigilant_until: u64,
    lifted: bool,
    /// When the timer will next call [`Self::release`].
    pub alarm: u64,
}

impl Schedule {
    pub(super) fn new(share: f64) -> Self {
        Self {
            account: Account::new(share),
            queues: BTreeMap::new(),
            paused_since: None,
            last_pause: (0, 0),
            vigilant_until: 0,
            lifted: false,
            alarm: u64::MAX,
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

    /// Ends the limit for good.
    pub(super) fn lift(&mut self) {
        self.lifted = true;
    }

    /// Whether more than half of the credit has been used lately.
    pub(super) fn is_near_limit(&mut self, now: u64) -> bool {
        if now.saturating_sub(self.account.settled_at) < MEMORY_NS / 2 {
            self.vigilant_until = now + VIGILANCE_NS;
        }
        now < self.vigilant_until
    }

    /// Charges the estimates of kernels that are not timed.
    pub(super) fn assume(&mut self, ns: u64, now: u64) {
        if ns > 0 {
            self.account.charge(now, ns);
        }
    }

    /// Lets a queue's next slice go, or returns the gate that it must wait for.
    pub(super) fn admit(&mut self, queue: u32, slice: Slice, now: u64) -> Option<Gate> {
        let lane = self.queues.get_mut(&queue).filter(|_| !self.lifted)?;
        if lane.waiting.is_empty() && lane.due(&slice, &self.account, now) <= now {
            lane.moved_at = now;
            return None;
        }
        let gate = Gate::new();
        lane.waiting.push_back((slice, gate.clone()));
        Some(gate)
    }

    /// Charges a kernel. Returns how long it took of its own accord, if it was measured.
    pub(super) fn finish(&mut self, kernel: &Finished, now: u64) -> Option<u64> {
        let lane = self.queues.get_mut(&kernel.queue).map(|lane| {
            lane.done = lane.done.max(kernel.position);
            lane.moved_at = now;
        });
        let Some((start, end)) = kernel.times.filter(|(start, end)| start <= end) else {
            // What a destroyed queue left undone never ran.
            lane.inspect(|()| self.assume(kernel.usual_ns, now));
            return None;
        };
        // A kernel that outlasted a pause, and took longer than it can, may have been waiting for
        // what the pause held back. Charging for that would make each pause longer than the last.
        let (paused, resumed) = self.last_pause;
        let waived_ns = if (start..=end).contains(&resumed) {
            (resumed - paused.max(start)).min((end - start).saturating_sub(kernel.shortest_ns))
        } else {
            0
        };
        (self.account).charge_kernel((start, end), waived_ns, kernel.shortest_ns);
        Some(end - start - waived_ns)
    }

    /// Opens the gates that are due. Returns when the next one is, if any is closed.
    pub(super) fn release(&mut self, now: u64) -> Option<u64> {
        let mut next = None;
        for lane in self.queues.values_mut() {
            while let Some((slice, gate)) = lane.waiting.front() {
                let due = lane.due(slice, &self.account, now);
                if due > now && !self.lifted {
                    next = Some(due.min(next.unwrap_or(due)));
                    break;
                }
                gate.open();
                lane.waiting.pop_front();
                lane.moved_at = now;
            }
        }
        if now >= self.account.settled_at {
            if let Some(since) = self.paused_since.take() {
                self.last_pause = (since, now);
            }
        } else if next.is_some() {
            self.paused_since.get_or_insert(now);
        }
        // A pause has to be seen to end, even if every queue then waits for its own work.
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
            times: Some((start, end)),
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

    /// The busy share of five seconds of one queue's kernels, if completions come `late_ns` late.
    fn simulate(share: f64, kernel_ns: u64, late_ns: u64) -> f64 {
        const LENGTH: u64 = 5000 * MS;
        let mut schedule = with_two_queues(share);
        let (mut position, mut free_at, mut busy) = (0, START, 0);
        let (mut gate, mut running) = (None::<Gate>, VecDeque::<Finished>::new());
        let end_of = |kernel: &Finished| kernel.times.unwrap().1;
        for now in (START..START + LENGTH).step_by(100_000) {
            while let Some(kernel) = running.pop_front_if(|k| end_of(k) + late_ns <= now) {
                schedule.finish(&kernel, now);
            }
            schedule.release(now);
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
        let due = schedule.release(START).unwrap();
        assert!(!gate.is_open());
        assert_eq!(schedule.release(due), None);
        assert!(gate.is_open());
    }

    #[test]
    fn a_kernel_is_not_charged_for_waiting_out_a_pause() {
        let mut schedule = with_two_queues(0.25);
        let paused = START + 100 * MS;
        schedule.finish(&finished(1, 1, START, paused), paused);
        schedule.admit(2, slice(0, true), paused).unwrap();
        let resumed = schedule.release(paused).unwrap();
        assert_eq!(resumed, START + 300 * MS);
        schedule.release(resumed);
        let waiter = finished(1, 2, paused, resumed + MS);
        assert_eq!(schedule.finish(&waiter, resumed + MS), Some(MS));
    }
}
