//! The doorbell's side of timing: gives each packet that is to be timed a ticket and a signal.

use std::sync::Arc;

use aqltap_trace::model::Flags;
use aqltap_trace::slot::{Slot, state, word};
use aqltap_trace::write::Recorder;

use super::Reaper;
use super::completions::{Verdict, Waiter};
use super::queue_tickets::QueueTickets;
use super::signals::KnownSignal;
use super::ticket::Ticket;
use crate::aql::{Header, Kind, Packet, Signal};
use crate::hsa::{Kernel, Queue, Runtime};
use crate::intercept::Writer;
use crate::intercept::work::{Request, Work};
use crate::os::clock::FastClock;
use crate::os::reentry::holding_locks;
use crate::os::sync::atomic::Ordering::Relaxed;
use crate::os::{Nanos, prefetch};
use crate::trace::slots::{SlotFiller, publish};
use crate::trace::{QueueTally, warning_once};

/// Takes one queue's packets as they leave the interceptors, and does what those asked for.
pub(crate) struct Timer {
    runtime: &'static Runtime,
    reaper: &'static Reaper,
    tickets: Arc<QueueTickets>,
    /// Free tickets, which must be used in this order. Those before `next` have been.
    free: Vec<Ticket>,
    next: usize,
    filler: SlotFiller,
    clock: FastClock,
    /// `None` if the process has no trace.
    trace: Option<(&'static Recorder, QueueTally)>,
}

impl Timer {
    /// `capacity` is how many packets the program's ring holds.
    pub(crate) fn new(
        runtime: &'static Runtime,
        reaper: &'static Reaper,
        queue: Queue,
        capacity: u32,
    ) -> Self {
        Self {
            runtime,
            reaper,
            filler: SlotFiller::new(queue.id()),
            tickets: reaper.add_queue(queue, capacity),
            free: Vec::new(),
            next: 0,
            clock: FastClock::new(),
            trace: (reaper.recorder).map(|recorder| (recorder, QueueTally::new(recorder))),
        }
    }

    /// Writes the packet in `work` to `writer`, timed if a tracer or an interceptor asked for that.
    #[inline(always)]
    pub(crate) fn send(&mut self, work: &mut Work, writer: &mut Writer) {
        // Nearly every packet is an ordinary dispatch that only the tracer has marked, of a kernel
        // that has run before. Compiling that case apart saves an eighth of a dispatch's instructions.
        const ONLY_TRACED: Flags = Flags::COUNTED.union(Flags::RECORDED);
        let item = &work.item;
        if item.flags == ONLY_TRACED
            && item.packet.header().kind() == Kind::KERNEL_DISPATCH
            && item.kernel.is_some_and(Kernel::is_defined)
            && work.announced.is_none()
            && self.next < self.free.len()
        {
            self.send_timed(work, &item.packet, true, None, writer);
            if let Some((_, tally)) = &mut self.trace {
                tally.count(ONLY_TRACED, true);
            }
        } else {
            self.send_any(work, writer);
        }
    }

    /// Does the work of [`Self::send`] for a packet of any kind, with any flags.
    #[inline(never)]
    fn send_any(&mut self, work: &mut Work, writer: &mut Writer) {
        if work.item.flags.contains(Flags::REQUESTED) {
            self.serve_requests(work, writer);
        }
        if self.trace.is_none() {
            work.item.flags -= Flags::RECORDED;
        }
        let item = &work.item;
        let timed = item.flags.intersects(Flags::RECORDED | Flags::AWAITED) && self.has_ticket();
        if timed {
            let recorded = item.kernel.filter(|_| item.flags.contains(Flags::RECORDED));
            if let (Some(kernel), Some((recorder, _))) = (recorded, &self.trace) {
                kernel.define_in(recorder);
            }
            let numbered = recorded.is_some() && !item.flags.contains(Flags::DROPPED);
            let submitted = work.announced.map(|announced| announced.at);
            let slot = self.send_timed(
                work,
                &item.packet.as_ordinary(),
                numbered,
                submitted,
                writer,
            );
            if numbered && item.flags.contains(Flags::DEFERRED) {
                writer.note_release_in(&slot.packet[word::RELEASED]);
            }
        } else {
            if let Some(signal) = item.packet.signal() {
                self.reaper.signals.before_reuse(signal);
            }
            writer.write(&item.packet);
        }
        if let (Some((_, tally)), Some(_)) = (&mut self.trace, item.kernel) {
            tally.count(item.flags, timed);
        }
    }

    /// Sets up the gates and the completions that interceptors asked for the packet in `work`.
    #[cold]
    fn serve_requests(&mut self, work: &mut Work, writer: &mut Writer) {
        let mut item = work.item;
        for request in work.take_requests() {
            let waiter = match request {
                Request::Defer(wait) => {
                    writer.defer(wait);
                    continue;
                }
                Request::Time(installed, tag) => Waiter::Interceptor {
                    installed,
                    tag,
                    kernel: item.running_kernel(),
                },
                Request::Wait(wait) => {
                    // We made this barrier with room for the gate's signal. A later interceptor may
                    // have rewritten it so that there is none, and then it does not wait.
                    let place = item.packet.free_dependency();
                    let signal = place.and_then(|_| wait.signal(self.runtime));
                    let Some((place, signal)) = place.zip(signal) else {
                        continue;
                    };
                    item.packet.put(place, signal.handle().to_le_bytes());
                    Waiter::Gate(wait)
                }
            };
            self.tickets.waiters.add(self.filler.sequence, waiter);
            item.flags |= Flags::AWAITED;
        }
        work.item = item;
    }

    #[inline(always)]
    fn has_ticket(&mut self) -> bool {
        self.next < self.free.len() || self.refill()
    }

    /// Fetches more tickets, and returns whether it got any. If it did not, the next packet goes to
    /// the GPU untimed, and whatever waits for that packet is told so at once.
    #[cold]
    fn refill(&mut self) -> bool {
        self.free.clear();
        self.next = 0;
        holding_locks(|| self.tickets.refill(&mut self.free, self.reaper));
        if self.free.is_empty() {
            warning_once!(
                "some packets are not timed: too many are in flight, or the runtime has no signal left"
            );
            let verdict = Verdict {
                submitted: Nanos::now(),
                times: None,
                may_still_run: true,
            };
            let QueueTickets { queue, waiters, .. } = &*self.tickets;
            waiters.tell(
                self.filler.sequence,
                verdict,
                queue,
                self.reaper.completions,
            );
        }
        !self.free.is_empty()
    }

    /// Writes the packet in `work` with the next ticket, and returns the ticket's slot.
    ///
    /// The slot describes the packet as `described`, and gets a dispatch id if it is `numbered`. The
    /// packet counts as submitted now, unless `submitted` gives an earlier time.
    #[inline(always)]
    fn send_timed(
        &mut self,
        work: &Work,
        described: &Packet,
        numbered: bool,
        submitted: Option<Nanos>,
        writer: &mut Writer,
    ) -> &'static Slot {
        let ticket = self.free[self.next];
        let (slot, ours) = (ticket.slot, ticket.signal.signal());
        self.next += 1;
        if let Some(following) = self.free.get(self.next) {
            // The reaper was the last to write the next ticket and its slot, so they are in another
            // core's cache. Fetching them now hides the delay from the next packet.
            prefetch::<64>(following);
            prefetch::<0>(following.slot);
            prefetch::<64>(following.slot);
        }
        ticket.keep_arguments(described);
        let kernel = work.item.kernel.map_or(0, Kernel::id);
        (self.filler).fill(slot, described, kernel, &work.origin, numbered);
        let submitted = submitted.unwrap_or_else(|| Nanos(self.clock.now()));
        // Relaxed: publishing the slot releases this store with those of its other fields.
        slot.submit_ns.store(submitted.0, Relaxed);
        let flags = work.item.flags;
        let packet = writer.write(&work.item.packet);
        if let Some(theirs) = work.item.packet.signal() {
            let known = self.reaper.signals.entry(theirs);
            if !known.lend(theirs, slot, flags, || may_overlap(packet))
                && let Some(barrier) = forward(packet, known, [theirs, ours], slot, flags)
            {
                writer.write_follower(&barrier);
            }
        } else {
            packet.set_signal(ours);
            publish(slot, flags, state::PENDING);
        }
        self.reaper.unpark();
        slot
    }

    /// Makes the queue's free tickets spare ones. Its next packet has to fetch new ones.
    pub(crate) fn give_back_tickets(&mut self) {
        (self.free, self.next) = (Vec::new(), 0);
        self.reaper.take_free_tickets(&self.tickets);
    }

    /// Stops timing the queue. `stopped` says that the GPU will touch none of its packets again.
    pub(crate) fn close(self, stopped: bool) {
        holding_locks(|| self.reaper.remove_queue(&self.tickets, stopped));
    }
}

/// Whether no barrier of ours may follow `packet`. One would hold up all later packets until this one
/// is done. A program that leaves out the barrier bit wants its kernels to overlap, and they may even
/// wait for each other.
fn may_overlap(packet: &Packet) -> bool {
    !packet.header().barrier() && !packet.is_barrier()
}

/// Deals with a packet whose signal cannot be borrowed, and publishes its slot. If it can be timed,
/// it gets our signal, and the result is a barrier to write after it, which completes the program's.
#[inline(never)]
fn forward(
    packet: &mut Packet,
    known: &KnownSignal,
    [theirs, ours]: [Signal; 2],
    slot: &Slot,
    mut flags: Flags,
) -> Option<Packet> {
    let has_barrier_bit = packet.header().barrier();
    if may_overlap(packet) {
        known.leave_alone(theirs, slot, flags);
        return None;
    }
    flags.set(Flags::SERIALIZED, !packet.is_barrier());
    packet.set_signal(ours);
    known.forward(theirs, slot, flags);
    // No packet starts until a barrier ahead of it is done, so after one, ours needs no barrier bit
    // of its own. It has no fences, because the packet ahead of it keeps its own. It does not name
    // that packet's signal as a dependency: the reaper may reset the signal before the GPU looks,
    // and the barrier would then wait for ever.
    let mut barrier = Packet::barrier(Header::new(Kind::BARRIER_AND).with_barrier(has_barrier_bit));
    barrier.set_signal(theirs);
    Some(barrier)
}
