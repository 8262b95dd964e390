//! Follows one queue's tickets as they go from the timer to the GPU, to the reaper and back.
//!
//! The doorbell must be quick, so the timer tells nobody that it has used a ticket. Instead it uses
//! its tickets in the order in which it was given them, and [`QueueTickets`] keeps a copy of that
//! order. To find the packets in flight, it searches the copy for the first slot that is not in use.
//!
//! The two sides meet only when the timer has run out, and swaps its empty vector for a full one.

use std::collections::VecDeque;
use std::time::Instant;
use std::{mem, ptr};

use aqltap_trace::model::Flags;
use aqltap_trace::slot::{Slot, state};

use super::completions::Waiters;
use super::running::{self, Running, StallWatch};
use super::signals::KnownSignal;
use super::ticket::{BLOCK, Progress, Ticket};
use crate::aql::{Header, Kind, Signal};
use crate::hsa::Queue;
use crate::os::sync::Mutex;
use crate::os::sync::atomic::Ordering::{Acquire, Relaxed};
use crate::os::{AtomicRef, Unpoison};

/// Where a queue gets new tickets, and where its finished packets go. The reaper does both; the
/// loom tests stand in for it.
pub(super) trait TicketService {
    /// New free tickets. The result is empty if no more can be made.
    fn more_tickets(&self) -> Vec<Ticket>;
    /// What is known of one of the program's signals.
    fn known(&self, signal: Signal) -> &'static KnownSignal;
    /// Records packets that have finished. The caller frees their slots afterwards.
    fn record(&self, queue: &QueueTickets, finished: &[(Ticket, Progress)]);
}

/// How far to look for finished packets behind ones that have not finished.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Search {
    /// Stop where the packets' barrier bits show that nothing later can have finished.
    Quick,
    /// Stop there too, or after one block of finished packets. The doorbell needs no more than that.
    OneBlock,
    /// Look at every packet in flight.
    Thorough,
}

/// What a search for finished packets found.
#[derive(Clone, Copy, Default)]
pub(super) struct Found {
    /// Some packet had finished.
    pub finished: bool,
    /// Some packet is still in flight.
    pub in_flight: bool,
}

/// How fast a queue goes through its tickets.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    /// How many tickets were used between the last two rounds of the reaper.
    pub used: usize,
    /// How many tickets the queue has.
    pub owned: usize,
}

/// The reaper aims to come round this many times while a queue goes once through its tickets. It can
/// then be late by several rounds before the doorbell has to record packets itself.
pub(super) const ROUNDS_PER_LAP: usize = 4;

pub(super) struct QueueTickets {
    pub queue: Queue,
    pub waiters: Waiters,
    /// How many tickets the queue should need: enough for a full ring. Once it has that many, a
    /// timer that runs out first takes back the finished ones, and only then makes more.
    enough: usize,
    lists: Mutex<Lists>,
    /// Free tickets that the timer has not fetched yet. They have a lock of their own, which is held
    /// only to append or swap, so that the doorbell does not wait while packets are being recorded.
    unfetched: Mutex<Vec<Ticket>>,
    /// The slot that the next packet will get, if the last search left nothing in flight. While that
    /// slot is free, there is nothing to search for.
    next_if_idle: AtomicRef<Slot>,
}

/// Every ticket of one queue is in `issued` or in `in_flight`.
#[derive(Default)]
struct Lists {
    /// The tickets that were free when we last looked, in the order in which the timer uses them.
    issued: VecDeque<Ticket>,
    /// The tickets that packets are using, oldest first.
    in_flight: VecDeque<Ticket>,
    /// How many tickets packets have taken since the last call of [`QueueTickets::top_up`].
    used: usize,
    /// The finished packets that a search has found. It is kept only to reuse its memory.
    finished: Vec<(Ticket, Progress)>,
    /// The unfinished packets that a search has gone past. It is kept only to reuse its memory.
    passed: Vec<Ticket>,
    stalls: StallWatch,
}

/// Dispatches without the barrier bit may all run at once and finish in any order. A quick search
/// goes past at most this many of them.
const MOST_OVERLAPPING: usize = 256;

/// How many packets ahead of the one that it polls a search fetches memory.
const LOOK_AHEAD: usize = 8;

fn header_in(slot: &Slot) -> Header {
    // Relaxed: `Ticket::is_used` has acquired the slot's fields.
    Header::from_bits(slot.packet[0].load(Relaxed) as u16)
}

impl QueueTickets {
    /// `capacity` is how many packets the program's ring holds.
    pub(super) fn new(queue: Queue, capacity: u32) -> Self {
        Self {
            queue,
            waiters: Waiters::default(),
            enough: (capacity as usize).max(4096) + BLOCK,
            lists: Mutex::default(),
            unfetched: Mutex::default(),
            next_if_idle: AtomicRef::none(),
        }
    }

    /// Fills the timer's `empty` vector with free tickets. It stays empty if none can be had.
    pub(super) fn refill(&self, empty: &mut Vec<Ticket>, service: &impl TicketService) {
        let mut fetch = || {
            mem::swap(empty, &mut *self.unfetched.lock().unpoison());
            !empty.is_empty()
        };
        if fetch() {
            return;
        }
        let mut lists = self.lists.lock().unpoison();
        if lists.count() >= self.enough {
            self.reap_locked(&mut lists, Search::OneBlock, service);
        }
        if fetch() {
            return;
        }
        // Only a real ring's worth of packets and a backlog can be waiting. If far more tickets are
        // in flight, finished packets are hiding behind unfinished ones, so look for those instead.
        if lists.count() < 4 * self.enough {
            self.issue(&mut lists, service.more_tickets().into_iter());
        } else {
            self.reap_locked(&mut lists, Search::Thorough, service);
        }
        fetch();
    }

    fn issue(&self, lists: &mut Lists, tickets: impl Iterator<Item = Ticket> + Clone) {
        lists.issued.extend(tickets.clone());
        self.unfetched.lock().unpoison().extend(tickets);
    }

    /// Records the packets that have finished, and returns their tickets to the timer.
    pub(super) fn reap(&self, search: Search, service: &impl TicketService) -> Found {
        self.reap_locked(&mut self.lists.lock().unpoison(), search, service)
    }

    /// Records every packet that has finished, and returns the dispatches that may be running.
    pub(super) fn running(&self, service: &impl TicketService) -> Vec<Running> {
        let mut lists = self.lists.lock().unpoison();
        self.reap_locked(&mut lists, Search::Thorough, service);
        running::among(lists.in_flight.iter()).collect()
    }

    /// The oldest packet as of the last search, if it is a dispatch that has just come to count as
    /// stalled.
    pub(super) fn newly_stalled(&self, now: Instant) -> Option<Running> {
        let lists = &mut *self.lists.lock().unpoison();
        lists.stalls.look(lists.in_flight.front(), now)
    }

    /// Whether the queue is sure to have no packet in flight. This takes no lock.
    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        // Acquire: pairs with `Ticket::free`. If the slot is free again and not still, the search
        // that freed it has changed `next_if_idle` before, and the second load sees that.
        let is_free = |slot: &&Slot| slot.state.load(Acquire) == state::FREE;
        let next = || self.next_if_idle.get();
        (next().filter(is_free).zip(next())).is_some_and(|(before, after)| ptr::eq(before, after))
    }

    /// Makes more tickets if the timer is likely to run out, so that the doorbell need not make them.
    /// The reaper calls this once in each round, after its search.
    pub(super) fn top_up(&self, service: &impl TicketService) -> Demand {
        let mut lists = self.lists.lock().unpoison();
        let used = mem::take(&mut lists.used);
        let wanted = lists.in_flight.len() * 3 / 2 + used * ROUNDS_PER_LAP;
        if lists.count() < wanted.min(self.enough) {
            self.issue(&mut lists, service.more_tickets().into_iter());
        }
        let owned = lists.count();
        Demand { used, owned }
    }

    fn reap_locked(
        &self,
        lists: &mut Lists,
        search: Search,
        service: &impl TicketService,
    ) -> Found {
        let newly_used = lists.newly_used();
        lists.in_flight.extend(lists.issued.drain(..newly_used));
        lists.used += newly_used;
        self.next_if_idle.set(None);
        let mut finished = false;
        loop {
            let more = lists.find_finished(search, service);
            if !lists.finished.is_empty() {
                finished = true;
                service.record(self, &lists.finished);
                let mut done = mem::take(&mut lists.finished);
                done.iter().for_each(|(ticket, _)| ticket.free());
                self.issue(lists, done.iter().map(|&(ticket, _)| ticket));
                done.clear();
                lists.finished = done;
            }
            if !more || search == Search::OneBlock {
                let in_flight = !lists.in_flight.is_empty();
                let next = lists.issued.front().filter(|_| !in_flight);
                self.next_if_idle.set(next.map(|ticket| ticket.slot));
                return Found {
                    finished,
                    in_flight,
                };
            }
        }
    }

    /// Takes the free tickets away, once the queue's timer has let go of those that it had fetched.
    pub(super) fn take_free(&self, service: &impl TicketService) -> VecDeque<Ticket> {
        self.take_free_locked(&mut self.lists.lock().unpoison(), service)
    }

    fn take_free_locked(
        &self,
        lists: &mut Lists,
        service: &impl TicketService,
    ) -> VecDeque<Ticket> {
        self.reap_locked(lists, Search::Thorough, service);
        self.unfetched.lock().unpoison().clear();
        self.next_if_idle.set(None);
        lists.used = 0;
        mem::take(&mut lists.issued)
    }

    /// Takes every ticket away once the queue's timer has stopped. Returns the free tickets, and
    /// those of the packets that have not finished.
    pub(super) fn close(
        &self,
        service: &impl TicketService,
    ) -> (VecDeque<Ticket>, VecDeque<Ticket>) {
        let mut lists = self.lists.lock().unpoison();
        let free = self.take_free_locked(&mut lists, service);
        (free, mem::take(&mut lists.in_flight))
    }
}

impl Lists {
    fn count(&self) -> usize {
        self.issued.len() + self.in_flight.len()
    }

    /// How many of `issued` the timer has used. Each look takes a line out of the doorbell's cache, so
    /// this doubles its stride and then halves it. A slot that is used shows that all before it are.
    fn newly_used(&self) -> usize {
        let is_used = |count: usize| self.issued.get(count - 1).is_some_and(Ticket::is_used);
        let (mut used, mut stride) = (0, 1);
        while is_used(used + stride) {
            (used, stride) = (used + stride, 2 * stride);
        }
        while stride > 1 {
            stride /= 2;
            used += if is_used(used + stride) { stride } else { 0 };
        }
        used
    }

    /// Moves finished packets from `in_flight` to `finished`. It stops after a block of them, so that
    /// their slots are still in the cache when they are recorded, and then returns `true`.
    fn find_finished(&mut self, search: Search, service: &impl TicketService) -> bool {
        let known = |signal| service.known(signal);
        // How many unfinished packets we have gone past that would keep all later ones from starting.
        let mut blockers = 0;
        while self.finished.len() < BLOCK
            && let Some(mut ticket) = self.in_flight.pop_front()
        {
            let header = header_in(ticket.slot);
            let progress = ticket.poll(false, known);
            if progress == Progress::Running {
                // No later packet starts while a barrier waits. Nor does one start while a dispatch
                // with the barrier bit waits for an earlier packet.
                let blocks = header.kind() != Kind::KERNEL_DISPATCH
                    || header.barrier() && !self.passed.is_empty();
                blockers += usize::from(blocks);
                self.passed.push(ticket);
                // We still go past the first such packet, because it may only seem unfinished. If
                // the program reset its borrowed signal and the GPU wrote no stamps, the signal will
                // never show that it ended, and only a later packet can tell us.
                if search != Search::Thorough
                    && (blockers > 1 || self.passed.len() > MOST_OVERLAPPING)
                {
                    break;
                }
                continue;
            }
            if !self.passed.is_empty()
                && header.barrier()
                && progress != Progress::Unstamped
                && !ticket.slot.flags().contains(Flags::SHARED)
            {
                // This packet has the barrier bit and has certainly run, so every packet that we
                // went past has finished too, whatever its signal says.
                self.passed
                    .retain_mut(|earlier| match earlier.poll(true, known) {
                        Progress::Running => true,
                        done => {
                            self.finished.push((*earlier, done));
                            false
                        }
                    });
                blockers = 0;
            }
            self.finished.push((ticket, progress));
            // Later packets have likely finished too, and other cores have their slots and signals.
            if let Some(later) = self.in_flight.get(LOOK_AHEAD) {
                later.prefetch_signal();
            }
            if let Some(later) = self.in_flight.get(2 * LOOK_AHEAD) {
                later.prefetch_slot();
            }
        }
        while let Some(ticket) = self.passed.pop() {
            self.in_flight.push_front(ticket);
        }
        self.finished.len() >= BLOCK
    }
}
