//! Model checks of how a packet's slot and signal pass between the doorbell, the GPU, the program
//! and the reaper. loom runs the real code for tickets and borrowed signals under every
//! interleaving.

use std::iter;
use std::sync::Mutex;

use aqltap_trace::model::Flags;
use aqltap_trace::slot::{Slot, state, word};
use loom::thread;

use super::borrow;
use super::queue_tickets::{QueueTickets, Search, TicketService};
use super::signals::KnownSignal;
use super::ticket::{Progress, Ticket};
use crate::aql::{Header, Kind, Signal};
use crate::hsa::Queue;
use crate::hsa::signal::{SignalMemory, Ticks};
use crate::options::BackEnd;
use crate::os::Span;
use crate::os::sync::atomic::Ordering::{Relaxed, Release};
use crate::os::sync::model_check;
use crate::trace::slots::publish;

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

fn signal() -> &'static SignalMemory {
    let signal = leak(SignalMemory::default());
    signal.set(1);
    signal
}

fn stamped(start: u64, end: u64) -> Progress {
    let [start, end] = [start, end].map(Ticks);
    Progress::Stamped(Span { start, end })
}

/// Does what the GPU does when a packet ends: writes the two stamps, and then decrements the
/// signal.
fn complete(signal: &SignalMemory, ticks: [u64; 2]) {
    signal.stamps[0].store(ticks[0], Relaxed);
    signal.stamps[1].store(ticks[1], Relaxed);
    // Release: pairs with the load in `SignalMemory::value`, and publishes the two stamps to it.
    signal.value.fetch_sub(1, Release);
}

/// One queue with a fixed number of tickets, and the records made of its packets.
struct ModelQueue {
    queue: QueueTickets,
    /// The program's one signal.
    signal: &'static SignalMemory,
    known: &'static KnownSignal,
    unissued: Mutex<Vec<Ticket>>,
    records: Mutex<Vec<(u64, Progress, Flags)>>,
}

impl TicketService for ModelQueue {
    fn more_tickets(&self) -> Vec<Ticket> {
        std::mem::take(&mut self.unissued.lock().unwrap())
    }

    fn known(&self, _: Signal) -> &'static KnownSignal {
        self.known
    }

    fn record(&self, _: &QueueTickets, packets: &[(Ticket, Progress)]) {
        for (ticket, progress) in packets {
            let (sequence, flags) = (ticket.slot.sequence.load(Relaxed), ticket.slot.flags());
            self.records
                .lock()
                .unwrap()
                .push((sequence, *progress, flags));
        }
    }
}

impl ModelQueue {
    fn new(tickets: usize) -> &'static Self {
        let ticket = || Ticket::new(leak(Slot::default()), signal());
        let known = leak(KnownSignal::default());
        known.note_created();
        leak(Self {
            signal: signal(),
            known,
            queue: QueueTickets::new(Queue::fake(1, 0, BackEnd::OwnRing), 64),
            unissued: Mutex::new(iter::repeat_with(ticket).take(tickets).collect()),
            records: Mutex::default(),
        })
    }

    /// Takes the queue's free tickets, as the timer does when it has run out.
    fn tickets(&self) -> Vec<Ticket> {
        let mut tickets = Vec::new();
        self.queue.refill(&mut tickets, self);
        tickets
    }

    /// Submits a packet with the program's signal and no barrier bit, as the timer does. Returns
    /// whether the packet borrowed the signal.
    fn submit(&self, slot: &'static Slot, sequence: u64) -> bool {
        let signal = self.signal.signal();
        describe(slot, sequence, signal.handle());
        let borrowed = self.known.lend(signal, slot, Flags::empty(), || true);
        if !borrowed {
            self.known.leave_alone(signal, slot, Flags::empty());
        }
        borrowed
    }

    fn reaper(&'static self) -> thread::JoinHandle<()> {
        thread::spawn(move || _ = self.queue.reap(Search::Quick, self))
    }

    /// Makes a last search for finished packets, and returns the records of all packets in the
    /// order of their submission.
    fn records(&self) -> Vec<(u64, Progress, Flags)> {
        assert!(!self.queue.reap(Search::Thorough, self).in_flight);
        let mut records = self.records.lock().unwrap().clone();
        records.sort_unstable();
        records
    }
}

/// Fills in `slot` as the timer does for a dispatch. The stores are relaxed, because publishing the
/// slot afterwards releases them.
fn describe(slot: &Slot, sequence: u64, signal: u64) {
    slot.packet[0].store(Header::new(Kind::KERNEL_DISPATCH).bits().into(), Relaxed);
    slot.packet[word::SIGNAL].store(signal, Relaxed);
    slot.sequence.store(sequence, Relaxed);
}

/// Submits a packet that completes the ticket's own signal.
fn submit_pooled(ticket: Ticket, sequence: u64) {
    assert_eq!(ticket.signal.value(), 1, "the signal was not made ready");
    describe(ticket.slot, sequence, 0);
    publish(ticket.slot, Flags::empty(), state::PENDING);
}

const UNTIMED: Flags = Flags::BORROWED.union(Flags::SHARED);

#[test]
fn a_ticket_comes_back_only_after_its_packet_is_recorded_with_its_own_stamps() {
    model_check(|| {
        let model = ModelQueue::new(1);
        let first = model.tickets()[0];
        let reaper = model.reaper();
        submit_pooled(first, 1);
        let gpu = thread::spawn(move || complete(first.signal, [10, 11]));
        let mut expected = vec![(1, stamped(10, 11), Flags::empty())];
        if let Some(&again) = model.tickets().first() {
            submit_pooled(again, 2);
            complete(again.signal, [20, 21]);
            expected.push((2, stamped(20, 21), Flags::empty()));
        }
        gpu.join().unwrap();
        reaper.join().unwrap();
        assert_eq!(model.records(), expected);
    });
}

#[test]
fn a_borrowed_signal_that_is_reset_and_resubmitted_at_once_gives_each_packet_its_own_stamps() {
    model_check(|| {
        let model = ModelQueue::new(2);
        let tickets = model.tickets();
        assert!(model.submit(tickets[0].slot, 1));
        let reaper = model.reaper();
        complete(model.signal, [10, 11]);
        model.signal.set(1);
        assert!(model.submit(tickets[1].slot, 2));
        complete(model.signal, [20, 21]);
        reaper.join().unwrap();
        assert_eq!(
            model.records(),
            [
                (1, stamped(10, 11), Flags::BORROWED),
                (2, stamped(20, 21), Flags::BORROWED)
            ]
        );
    });
}

/// Has the program destroy its signal, and overwrites the memory as its next owner might.
fn destroy(model: &ModelQueue) {
    model.known.before_destruction(model.signal.signal());
    complete(model.signal, [666, 667]);
}

#[test]
fn a_borrowed_signal_is_not_read_after_it_is_destroyed() {
    model_check(|| {
        let model = ModelQueue::new(1);
        model.submit(model.tickets()[0].slot, 1);
        let reaper = model.reaper();
        complete(model.signal, [10, 11]);
        destroy(model);
        reaper.join().unwrap();
        assert_eq!(model.records(), [(1, stamped(10, 11), Flags::BORROWED)]);
    });
}

#[test]
fn a_signal_given_to_a_second_packet_in_flight_leaves_both_untimed_and_in_flight() {
    model_check(|| {
        let model = ModelQueue::new(2);
        let tickets = model.tickets();
        assert!(model.submit(tickets[0].slot, 1));
        let reaper = model.reaper();
        assert!(!model.submit(tickets[1].slot, 2));
        reaper.join().unwrap();
        assert!(model.records.lock().unwrap().is_empty());
        destroy(model);
        let untimed = |sequence| (sequence, Progress::Unstamped, UNTIMED);
        assert_eq!(model.records(), [untimed(1), untimed(2)]);
    });
}

#[test]
fn two_threads_that_submit_one_signal_at_once_never_get_each_others_stamps() {
    // In the second run, one of them gets the slot that had the signal's last loan.
    for reuse in [false, true] {
        model_check(move || {
            let model = ModelQueue::new(2);
            let mut slots: Vec<_> = model.tickets().iter().map(|ticket| ticket.slot).collect();
            if reuse {
                model.submit(slots.remove(0), 0);
                complete(model.signal, [1, 2]);
                model.records();
                model.records.lock().unwrap().clear();
                model.signal.set(1);
                slots.push(model.tickets()[0].slot);
            }
            let second = slots[1];
            let other = thread::spawn(move || {
                model.submit(second, 2);
                complete(model.signal, [20, 21]);
                model.queue.reap(Search::Quick, model);
            });
            model.submit(slots[0], 1);
            other.join().unwrap();
            model.known.before_destruction(model.signal.signal());
            let records = model.records();
            assert_eq!(records[0].1, Progress::Unstamped);
            assert!([stamped(20, 21), Progress::Unstamped].contains(&records[1].1));
        });
    }
}

#[test]
fn settling_a_slot_that_went_to_another_signal_leaves_that_loan_alone() {
    model_check(|| {
        let (model, other) = (ModelQueue::new(1), signal());
        let slot = model.tickets()[0].slot;
        model.submit(slot, 1);
        let reaper = model.reaper();
        let stale =
            thread::spawn(move || borrow::settle(slot, other.signal(), || panic!("shared")));
        complete(model.signal, [10, 11]);
        stale.join().unwrap();
        reaper.join().unwrap();
        assert_eq!(model.records(), [(1, stamped(10, 11), Flags::BORROWED)]);
    });
}
