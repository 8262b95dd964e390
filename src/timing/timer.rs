//! The doorbell's side of timing: gives each packet that is to be timed a ticket and a signal.

use std::sync::Arc;

use aqltap_trace::make;
use aqltap_trace::model::{Annotation, Flags};
use aqltap_trace::slot::{Slot, state, word};
use aqltap_trace::write::Recorder;

use super::Reaper;
use super::completions::{Verdict, Waiter};
use super::queue_tickets::QueueTickets;
use super::signals::KnownSignal;
use super::ticket::Ticket;
use crate::aql::{Header, Kind, Packet, Signal, at};
use crate::hsa::{Kernel, Queue, Runtime};
use crate::intercept::stop::Job;
use crate::intercept::work::{Request, Work};
use crate::intercept::{Side, Writer};
use crate::os::clock::FastClock;
use crate::os::reentry::holding_locks;
use crate::os::sync::atomic::Ordering::Relaxed;
use crate::os::{Nanos, prefetch};
use crate::trace::slots::{SlotFiller, publish};
use crate::trace::{QueueTally, warning_once};

/// A fetch from a distant core takes as long as this many dispatches.
const LOOK_AHEAD: usize = 3;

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
    /// The program's signals that are to be completed after the current submission's last packet.
    held: Vec<Signal>,
    /// The signal that is to be held so, whichever of the submission's packets has it.
    to_hold: Option<Signal>,
    /// Whether a tool has launched a kernel on the queue.
    has_launched: bool,
}

/// What interceptors want done behind a packet.
#[derive(Default)]
struct Sequel {
    /// What runs in a stop there.
    jobs: Vec<Job>,
    /// Whether a barrier of ours is to complete the packet's signal.
    holds_signal: bool,
    /// Whether that barrier comes after the whole submission.
    signals_last: bool,
    /// The keys and values to record with the packet.
    annotations: Vec<(Box<str>, i64)>,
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
            held: Vec::new(),
            to_hold: None,
            has_launched: false,
        }
    }

    /// Writes the packet in `work` to `writer`, timed if a tracer or an interceptor asked for that.
    #[inline(always)]
    pub(crate) fn send(&mut self, work: &mut Work, writer: &mut Writer) {
        // Nearly every packet is an ordinary dispatch that only the tracer has marked, of a kernel
        // that has run before. Compiling that case apart saves an eighth of a dispatch's instructions.
        const ONLY_TRACED: Flags = Flags::COUNTED.union(Flags::RECORDED);
        let (item, kernel) = (&work.item, work.defined_id());
        if item.flags == ONLY_TRACED
            && item.packet.header().kind() == Kind::KERNEL_DISPATCH
            && kernel != 0
            && work.announced.is_none()
            && self.next < self.free.len()
        {
            self.send_timed(work, (&item.packet, kernel), true, None, false, writer);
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
        if work.item.flags.contains(Flags::REQUESTED) || self.has_launched || self.to_hold.is_some()
        {
            self.send_requested(work, writer);
        } else {
            self.send_packet(work, false, writer);
        }
    }

    /// Writes a packet for which interceptors have asked something, with all that this takes.
    #[cold]
    #[inline(never)]
    fn send_requested(&mut self, work: &mut Work, writer: &mut Writer) {
        let mut sequel = self.serve_requests(work, writer);
        if self.has_launched && work.item.packet.header().barrier() {
            self.adopt_orphans(work);
        }
        if self
            .to_hold
            .take_if(|it| work.item.packet.signal() == Some(*it))
            .is_some()
        {
            let sequel = sequel.get_or_insert_default();
            (sequel.holds_signal, sequel.signals_last) = (true, true);
        }
        let Some(sequel) = sequel else {
            return self.send_packet(work, false, writer);
        };
        let held = work.item.packet.signal().filter(|_| sequel.holds_signal);
        if held.is_some() {
            // The packet is timed, because the program may ask its signal for the times.
            work.item.flags |= Flags::AWAITED;
        }
        let sequence = self.filler.sequence;
        self.send_packet(work, held.is_some(), writer);
        if self.filler.sequence != sequence {
            self.annotate(work, sequence, sequel.annotations);
        }
        self.reaper.stops.write(&work.queue, sequel.jobs, writer);
        match held {
            Some(signal) if sequel.signals_last => self.held.push(signal),
            Some(signal) => writer.write_follower(&completing(signal, true)),
            None => {}
        }
    }

    /// Has the memory of launches whose ends we could not see kept until the packet in `work` is
    /// done. That has the barrier bit, so they are done by then too.
    fn adopt_orphans(&mut self, work: &mut Work) {
        let orphans = holding_locks(|| self.tickets.waiters.take_orphans());
        if !orphans.is_empty() {
            (self.tickets.waiters).add(self.filler.sequence, Waiter::Memory(orphans));
            work.item.flags |= Flags::AWAITED;
        }
    }

    /// Records the annotations of the packet that has just been written as number `sequence`.
    fn annotate(&self, work: &Work, sequence: u64, annotations: Vec<(Box<str>, i64)>) {
        let is_recorded = work.item.flags.contains(Flags::RECORDED);
        let Some((recorder, _)) = self.trace.as_ref().filter(|_| is_recorded) else {
            return;
        };
        let dispatch = (work.item.running_kernel()).map(|_| self.filler.last_dispatch_id());
        for (key, value) in annotations {
            recorder.annotation(&make!(Annotation {
                queue: work.queue.id(),
                sequence,
                dispatch: dispatch.unwrap_or(0),
                kernel: work.item.kernel.map_or(0, Kernel::id),
                at_ns: Nanos::now().0,
                key: key.into(),
                value,
            }));
        }
    }

    /// Writes the barriers for the signals that were held back until the end of a submission, or
    /// `only` for one that a tool waits for.
    #[inline]
    pub(crate) fn complete_held_signals(&mut self, only: Option<u64>, writer: &mut Writer) {
        let is_due = |signal: &mut Signal| only.is_none_or(|only| only == signal.handle());
        self.to_hold.take_if(is_due);
        for signal in self.held.extract_if(.., is_due) {
            writer.write_follower(&completing(signal, true));
        }
    }

    /// Writes the packet in `work` alone. If it `holds_signal`, the caller completes that.
    #[inline(always)]
    fn send_packet(&mut self, work: &mut Work, holds_signal: bool, writer: &mut Writer) {
        if self.trace.is_none() {
            work.item.flags -= Flags::RECORDED;
        }
        if work
            .item
            .flags
            .intersects(Flags::INJECTED | Flags::REPLACED)
        {
            credit_the_tool(work);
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
                (
                    &item.packet.as_ordinary(),
                    item.kernel.map_or(0, Kernel::id),
                ),
                numbered,
                submitted,
                holds_signal,
                writer,
            );
            if numbered && item.flags.contains(Flags::DEFERRED) {
                writer.note_release_in(&slot.packet[word::RELEASED]);
            }
        } else {
            if let Some(signal) = item.packet.signal() {
                self.reaper.signals.before_reuse(signal);
            }
            let packet = writer.write(&item.packet);
            if holds_signal {
                packet.put(at::COMPLETION_SIGNAL, [0; 8]);
            }
        }
        if let (Some((_, tally)), Some(_)) = (&mut self.trace, item.kernel) {
            tally.count(item.flags, timed);
        }
    }

    /// Sets up the gates, the completions and the stop that interceptors asked for ahead of the packet
    /// in `work`, and returns what they want behind it.
    #[inline(always)]
    fn serve_requests(&mut self, work: &mut Work, writer: &mut Writer) -> Option<Sequel> {
        let mut item = work.item;
        let (mut ahead, mut sequel) = (Vec::new(), None::<Sequel>);
        for request in work.take_requests() {
            let waiter = match request {
                Request::Defer(wait) => {
                    self.reaper.watch(&wait);
                    writer.defer(wait);
                    continue;
                }
                Request::Annotate(key, value) => {
                    (sequel.get_or_insert_default().annotations).push((key, value));
                    continue;
                }
                Request::Stop(Side::Before, job) => {
                    ahead.push(job);
                    continue;
                }
                Request::Stop(Side::After, job) => {
                    let sequel = sequel.get_or_insert_default();
                    sequel.jobs.push(job);
                    sequel.holds_signal = true;
                    continue;
                }
                Request::SignalLast(signal) => {
                    self.to_hold = Signal::new(signal).or(self.to_hold);
                    continue;
                }
                Request::Keep(memory) => {
                    self.has_launched = true;
                    Waiter::Memory(memory)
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
                    self.reaper.watch(&wait);
                    Waiter::Gate(wait)
                }
            };
            self.tickets.waiters.add(self.filler.sequence, waiter);
            item.flags |= Flags::AWAITED;
        }
        work.item = item;
        if !ahead.is_empty() {
            self.reaper.stops.write(&work.queue, ahead, writer);
        }
        sequel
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
    /// The slot describes the packet as `described`, of the kernel with the id `kernel`. It gets a
    /// dispatch id if it is `numbered`. The packet counts as submitted now, unless `submitted`
    /// gives an earlier time. If it `holds_signal`, the caller completes that.
    #[inline(always)]
    fn send_timed(
        &mut self,
        work: &Work,
        (described, kernel): (&Packet, u32),
        numbered: bool,
        submitted: Option<Nanos>,
        holds_signal: bool,
        writer: &mut Writer,
    ) -> &'static Slot {
        let ticket = self.free[self.next];
        let (slot, ours) = (ticket.slot, ticket.signal.signal());
        self.next += 1;
        if let Some(following) = self.free.get(self.next + LOOK_AHEAD) {
            // The reaper was the last to write the coming tickets and their slots, so they are in
            // another core's cache. Fetching them now hides the delay from a later packet.
            prefetch::<128>(following);
            following.prefetch_slot();
        }
        ticket.keep_arguments(described);
        (self.filler).fill(slot, described, kernel, &work.origin, numbered);
        let submitted = submitted.unwrap_or_else(|| Nanos(self.clock.now()));
        // Relaxed: publishing the slot releases this store with those of its other fields.
        slot.submit_ns.store(submitted.0, Relaxed);
        let flags = work.item.flags;
        let packet = writer.write(&work.item.packet);
        if let Some(theirs) = work.item.packet.signal() {
            let known = self.reaper.signals.entry(theirs);
            if holds_signal {
                self.reaper.signals.before_reuse(theirs);
                take_signal(packet, known, [theirs, ours], slot, flags);
            } else if !known.lend(theirs, slot, flags, || may_overlap(packet))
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
        self.reaper.stops.close(&self.tickets.queue, stopped);
        holding_locks(|| self.reaper.remove_queue(&self.tickets, stopped));
        if stopped {
            drop(self.tickets.waiters.take_orphans());
        }
    }
}

/// Has the trace name the kernel of a dispatch that a tool has made or changed apart from the program's.
#[cold]
fn credit_the_tool(work: &mut Work) {
    let item = &mut work.item;
    if let Some(kernel) = (item.running_kernel()).filter(|_| item.flags.contains(Flags::RECORDED)) {
        let replaced = work.replaced.filter(|_| item.id == 0);
        item.kernel = Some(kernel.as_run_by_a_tool(replaced));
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
    flags: Flags,
) -> Option<Packet> {
    let has_barrier_bit = packet.header().barrier();
    if may_overlap(packet) {
        known.leave_alone(theirs, slot, flags);
        return None;
    }
    take_signal(packet, known, [theirs, ours], slot, flags);
    // No packet starts until a barrier ahead of it is done, so after one, ours needs no barrier bit
    // of its own.
    Some(completing(theirs, has_barrier_bit))
}

/// Gives a packet our signal in place of the program's, and publishes its slot.
fn take_signal(
    packet: &mut Packet,
    known: &KnownSignal,
    [theirs, ours]: [Signal; 2],
    slot: &Slot,
    mut flags: Flags,
) {
    flags.set(Flags::SERIALIZED, !packet.is_barrier());
    packet.set_signal(ours);
    known.forward(theirs, slot, flags);
}

/// A barrier that completes the program's signal in place of an earlier packet.
///
/// It has no fences, because that packet keeps its own. It does not name that packet's new signal as
/// a dependency: the reaper may reset the signal before the GPU looks, and the barrier would then wait
/// for ever.
fn completing(signal: Signal, has_barrier_bit: bool) -> Packet {
    let mut barrier = Packet::barrier(Header::new(Kind::BARRIER_AND).with_barrier(has_barrier_bit));
    barrier.set_signal(signal);
    barrier
}
