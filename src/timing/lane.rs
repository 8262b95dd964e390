//! One queue's tickets: which are in flight, which have finished, and which the timer may use.

use std::collections::VecDeque;

use aqltap_trace::model::Flags;
use aqltap_trace::slot::Slot;

use super::callbacks::Watches;
use super::ticket::{BLOCK, Ticket, Ticks};
use crate::Queue;
use crate::aql::{Header, Kind};
use crate::sync::atomic::Ordering::Relaxed;
use crate::sync::{Mutex, Unpoison};

/// What a lane needs of the world around it.
pub(super) trait Services {
    /// Fresh tickets; none if there are no more.
    fn more_tickets(&self) -> Vec<Ticket>;
    /// Records packets that have finished. Their slots are freed afterwards.
    fn finished(&self, lane: &Lane, packets: &[(Ticket, Ticks)]);
}

/// How hard to look for finished packets behind unfinished ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Search {
    /// As far as they are likely to be.
    Quick,
    Thorough,
}

/// What a harvest found.
#[derive(Clone, Copy, Default)]
pub(super) struct Harvest {
    pub finished: bool,
    pub in_flight: bool,
}

pub(super) struct Lane {
    pub queue: Queue,
    pub watches: Watches,
    /// With this many tickets, a timer that runs out harvests before it makes more.
    ample: usize,
    books: Mutex<Books>,
    /// Free tickets that the timer has not fetched. Locked only to append or swap, so the doorbell
    /// does not wait for a harvest.
    stock: Mutex<Vec<Ticket>>,
}

#[derive(Default)]
struct Books {
    /// A copy of the timer's tickets and the stock, in the order in which they will be used.
    issued: VecDeque<Ticket>,
    /// Those seen in use, oldest first.
    in_flight: VecDeque<Ticket>,
    /// Scratch space for a harvest.
    finished: Vec<(Ticket, Ticks)>,
    passed: Vec<Ticket>,
}

/// How many unfinished packets a quick search passes, where they may all be running.
const OVERLAP: usize = 256;

fn header_in(slot: &Slot) -> Header {
    // Relaxed: `Ticket::is_used` has acquired the slot.
    Header::from_bits(slot.packet[0].load(Relaxed) as u16)
}

impl Lane {
    /// `capacity` is how many packets the real queue holds.
    pub(super) fn new(queue: Queue, capacity: u32) -> Self {
        let ample = (capacity as usize).max(4096) + BLOCK;
        Self {
            queue,
            watches: Watches::default(),
            ample,
            books: Mutex::default(),
            stock: Mutex::default(),
        }
    }

    /// Gives the timer free tickets in exchange for its `empty` vector. If none can be had, it
    /// stays empty.
    pub(super) fn restock(&self, empty: &mut Vec<Ticket>, services: &impl Services) {
        let mut fetch = || {
            std::mem::swap(empty, &mut *self.stock.lock().unpoison());
            !empty.is_empty()
        };
        if fetch() {
            return;
        }
        let mut books = self.books.lock().unpoison();
        if books.population() >= self.ample {
            self.reap(&mut books, Search::Quick, services);
        }
        if fetch() {
            return;
        }
        // The real ring and a batch are the most that can wait. More than that are running.
        if books.population() < 4 * self.ample {
            self.issue(&mut books, services.more_tickets().into_iter());
        } else {
            self.reap(&mut books, Search::Thorough, services);
        }
        fetch();
    }

    fn issue(&self, books: &mut Books, tickets: impl Iterator<Item = Ticket> + Clone) {
        books.issued.extend(tickets.clone());
        self.stock.lock().unpoison().extend(tickets);
    }

    /// Records what has finished, and returns its tickets to the timer.
    pub(super) fn harvest(&self, search: Search, services: &impl Services) -> Harvest {
        self.reap(&mut self.books.lock().unpoison(), search, services)
    }

    /// Makes tickets ahead of need, so that the doorbell does not have to.
    pub(super) fn top_up(&self, services: &impl Services) {
        let mut books = self.books.lock().unpoison();
        if books.issued.len() < books.in_flight.len() / 2 && books.population() < self.ample {
            self.issue(&mut books, services.more_tickets().into_iter());
        }
    }

    fn reap(&self, books: &mut Books, search: Search, services: &impl Services) -> Harvest {
        let Books {
            issued, in_flight, ..
        } = books;
        in_flight.extend(std::iter::from_fn(|| {
            issued.pop_front_if(|ticket| ticket.is_used())
        }));
        let mut finished = false;
        loop {
            let more = books.collect(search);
            if !books.finished.is_empty() {
                finished = true;
                services.finished(self, &books.finished);
                let mut done = std::mem::take(&mut books.finished);
                done.iter().for_each(|(ticket, _)| ticket.free());
                self.issue(books, done.iter().map(|&(ticket, _)| ticket));
                done.clear();
                books.finished = done;
            }
            if !more {
                return Harvest {
                    finished,
                    in_flight: !books.in_flight.is_empty(),
                };
            }
        }
    }

    /// Empties the lane once its timer has stopped. Returns the free tickets and the unfinished.
    pub(super) fn close(&self, services: &impl Services) -> (VecDeque<Ticket>, VecDeque<Ticket>) {
        let mut books = self.books.lock().unpoison();
        self.reap(&mut books, Search::Thorough, services);
        self.stock.lock().unpoison().clear();
        let Books {
            issued, in_flight, ..
        } = std::mem::take(&mut *books);
        (issued, in_flight)
    }
}

impl Books {
    fn population(&self) -> usize {
        self.issued.len() + self.in_flight.len()
    }

    /// Moves up to a block of finished packets to `finished`, a batch that stays in cache. Returns
    /// whether it stopped for that reason.
    fn collect(&mut self, search: Search) -> bool {
        let mut blocked = 0;
        while self.finished.len() < BLOCK
            && let Some(mut ticket) = self.in_flight.pop_front()
        {
            let header = header_in(ticket.slot);
            let Some(ticks) = ticket.poll(false) else {
                // Nothing starts after a packet that has not started, nor after a waiting barrier.
                let blocks = header.kind() != Kind::KERNEL_DISPATCH
                    || header.barrier() && !self.passed.is_empty();
                blocked += usize::from(blocks);
                self.passed.push(ticket);
                // One such is passed: a borrowed signal that is reset and unstamped hides its end.
                if search == Search::Quick && (blocked > 1 || self.passed.len() > OVERLAP) {
                    break;
                }
                continue;
            };
            // Relaxed: `poll` has acquired the slot.
            if !self.passed.is_empty()
                && header.barrier()
                && ticks.is_some_and(|ticks| ticks[1] != 0)
                && !ticket.slot.flags().contains(Flags::SHARED)
            {
                // It waited for all before it, so they have finished too.
                let finished = &mut self.finished;
                self.passed.retain_mut(|earlier| {
                    earlier
                        .poll(true)
                        .map(|ticks| finished.push((*earlier, ticks)))
                        .is_none()
                });
                blocked = 0;
            }
            self.finished.push((ticket, ticks));
        }
        while let Some(ticket) = self.passed.pop() {
            self.in_flight.push_front(ticket);
        }
        self.finished.len() >= BLOCK
    }
}
