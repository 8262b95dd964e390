//! The doorbell's side of timing: gives each packet that is to be timed a ticket and a signal.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use aqltap_trace::model::Flags;
use aqltap_trace::os::clock::FastClock;
use aqltap_trace::slot::{Slot, Tally, state, word};
use aqltap_trace::write::Recorder;

use super::callbacks::Watch;
use super::lane::Lane;
use super::signals::{self, KnownSignal};
use super::ticket::{Spares, Ticket};
use crate::aql::{Header, Kind, Packet};
use crate::circle::prefetch;
use crate::intercept::work::{Request, Work};
use crate::queue::Writer;
use crate::runtime::log::warning_once;
use crate::runtime::session::Session;
use crate::sync::atomic::Ordering::{Relaxed, Release};
use crate::{Kernel, Queue, trace};

/// One queue's.
pub(crate) struct Timer {
    session: &'static Session,
    lane: Arc<Lane>,
    queue: u32,
    /// Free tickets, to be used in this order, from `next` on.
    tickets: Vec<Ticket>,
    next: usize,
    sequence: u64,
    dispatch_ids: Range<u64>,
    clock: FastClock,
    trace: Option<(&'static Recorder, &'static Tally)>,
}

impl Timer {
    /// `capacity` is how many packets the real queue holds.
    pub(crate) fn new(session: &'static Session, queue: Queue, capacity: u32) -> Self {
        Self {
            session,
            queue: queue.id(),
            lane: session.reaper.open_lane(queue, capacity),
            tickets: Vec::new(),
            next: 0,
            sequence: 0,
            dispatch_ids: 0..0,
            clock: FastClock::new(),
            trace: trace::recorder().zip(Spares::tally()),
        }
    }

    /// [`Self::send_any`] for a packet that has just been submitted.
    #[inline(always)]
    pub(crate) fn send(&mut self, work: &mut Work, writer: &mut Writer) {
        const DECISIVE: Flags = Flags::UNRECORDED
            .union(Flags::RECORDED)
            .union(Flags::DROPPED);
        let item = &work.item;
        // The usual case, for which `send_timed` is compiled apart.
        if let (Some((_, tally)), Some(kernel)) = (self.trace, item.kernel)
            && kernel.is_defined()
            && item.flags & DECISIVE == Flags::COUNTED | Flags::RECORDED
            && item.packet.header().kind() == Kind::KERNEL_DISPATCH
            && self.next < self.tickets.len()
        {
            self.send_timed(work, &item.packet, true, None, writer);
            return count(tally, Flags::COUNTED | Flags::RECORDED, true);
        }
        self.send_any(work, writer);
    }

    /// Writes `work.item`, timed if anyone asked for that.
    #[inline(never)]
    pub(crate) fn send_any(&mut self, work: &mut Work, writer: &mut Writer) {
        if work.item.flags.contains(Flags::REQUESTED) {
            self.serve_requests(work, writer);
        }
        if self.trace.is_none() {
            work.item.flags &= !Flags::RECORDED;
        }
        let item = &work.item;
        let timed = item.flags.intersects(Flags::RECORDED | Flags::AWAITED) && self.has_ticket();
        if timed {
            let recorded = self
                .trace
                .zip(item.kernel)
                .filter(|_| item.flags.contains(Flags::RECORDED));
            recorded.inspect(|((recorder, _), kernel)| kernel.define_in(recorder));
            let numbered = recorded.is_some() && !item.flags.contains(Flags::DROPPED);
            let (described, slot) = (item.packet.as_ordinary(), self.tickets[self.next].slot);
            self.send_timed(work, &described, numbered, work.submit_ns, writer);
            if numbered && item.flags.contains(Flags::DEFERRED) {
                writer.note_release_in(&slot.packet[word::RELEASED]);
            }
        } else {
            item.packet
                .completion_signal()
                .inspect(|&signal| signals::before_reuse(signal));
            writer.write(&item.packet);
        }
        if let (Some((_, tally)), Some(_)) = (self.trace, item.kernel) {
            count(tally, item.flags, timed);
        }
    }

    #[cold]
    fn serve_requests(&mut self, work: &mut Work, writer: &mut Writer) {
        let mut item = work.item;
        for request in work.take_requests() {
            let watch = match request {
                Request::Defer(latch) => {
                    writer.defer(latch);
                    continue;
                }
                Request::Time(member, tag) => Watch::Time {
                    member,
                    tag,
                    kernel: item.running_kernel(),
                },
                Request::Wait(latch) => {
                    // The barrier is ours, but a later interceptor may have rewritten it.
                    let place = item.packet.free_dependency();
                    let signal = place.and_then(|_| latch.signal(self.session));
                    let Some((place, signal)) = place.zip(signal) else {
                        continue;
                    };
                    item.packet.put(place, signal.to_le_bytes());
                    Watch::Keep(latch)
                }
            };
            self.lane.watches.add(self.sequence, watch);
            item.flags |= Flags::AWAITED;
        }
        work.item = item;
    }

    /// Fetches tickets if there is none. If none is to be had, the next packet's watches are ended.
    fn has_ticket(&mut self) -> bool {
        if self.next == self.tickets.len() {
            self.tickets.clear();
            self.next = 0;
            self.lane.restock(&mut self.tickets, &self.session.reaper);
        }
        if self.tickets.is_empty() {
            warning_once!(
                "some packets are not timed: too many are in flight, or the runtime has no signal left"
            );
            self.lane.watches.give_up(
                self.sequence,
                &self.lane.queue,
                &self.session.reaper.callbacks,
            );
        }
        !self.tickets.is_empty()
    }

    /// Uses the next ticket. The slot describes the packet as `described`, and gets a dispatch id
    /// if it is `numbered`. It was submitted now, unless `submit_ns` says otherwise.
    #[inline(always)]
    fn send_timed(
        &mut self,
        work: &Work,
        described: &Packet,
        numbered: bool,
        submit_ns: Option<u64>,
        writer: &mut Writer,
    ) {
        let ticket = self.tickets[self.next];
        let (slot, pooled) = (ticket.slot, ticket.handle());
        self.next += 1;
        if let Some(following) = self.tickets.get(self.next) {
            // The reaper wrote these last, so they are in another core's cache.
            prefetch::<64>(following);
            prefetch::<0>(following.slot);
            prefetch::<64>(following.slot);
        }
        self.describe(slot, work, described, numbered);
        let submit_ns = submit_ns.unwrap_or_else(|| self.clock.now());
        // Relaxed: as in `describe`.
        slot.submit_ns.store(submit_ns, Relaxed);
        let flags = work.item.flags & !(Flags::COUNTED | Flags::REQUESTED);
        let packet = writer.write(&work.item.packet);
        match work.item.packet.completion_signal() {
            None => {
                packet.set_completion_signal(pooled);
                publish(slot, flags, state::PENDING);
            }
            Some(signal) if try_borrow(signal, slot, flags) => {}
            Some(signal) => {
                if let Some(barrier) = forward(packet, signal, slot, pooled, flags) {
                    writer.write(&barrier);
                }
            }
        }
        self.session.reaper.notice();
    }

    /// Fills in the slot. The stores are relaxed, as `publish` releases them.
    #[inline(always)]
    fn describe(&mut self, slot: &Slot, work: &Work, packet: &Packet, numbered: bool) {
        let origin = &work.origin;
        for n in 0..8 {
            let word = match n {
                word::RELEASED if numbered => 0,
                word::DISPATCH_ID if numbered => self.dispatch_id(),
                word::CORRELATION => origin.correlation,
                _ => packet.u64_at(8 * n),
            };
            slot.packet[n].store(word, Relaxed);
        }
        slot.queue.store(self.queue, Relaxed);
        slot.kernel
            .store(work.item.kernel.map_or(0, Kernel::id), Relaxed);
        slot.thread.store(origin.thread, Relaxed);
        slot.stream.store(origin.stream, Relaxed);
        slot.sequence.store(self.sequence, Relaxed);
        self.sequence += 1;
        slot.range.store(origin.range, Relaxed);
    }

    /// Queues take ids in runs, so that they share no counter in the doorbell.
    #[inline(always)]
    fn dispatch_id(&mut self) -> u64 {
        const RUN: u64 = 1024;
        static NEXT: AtomicU64 = AtomicU64::new(1);
        self.dispatch_ids.next().unwrap_or_else(|| {
            // Relaxed: the runs need only differ.
            let first = NEXT.fetch_add(RUN, Relaxed);
            self.dispatch_ids = first + 1..first + RUN;
            first
        })
    }

    /// `stopped` says that the GPU will touch none of the queue's packets again.
    pub(crate) fn close(self, stopped: bool) {
        self.session.reaper.close_lane(&self.lane, stopped);
        self.trace.inspect(|(_, tally)| Spares::keep_tally(tally));
    }
}

#[inline(always)]
pub(super) fn publish(slot: &Slot, flags: Flags, state: u32) {
    slot.flags.store(flags.bits(), Relaxed);
    // Release: pairs with `Ticket::is_used`, and with readers of the live segment.
    slot.state.store(state, Release);
}

/// Publishes `slot` as a loan of the application's `signal`, unless that is counted or shared.
#[inline(always)]
fn try_borrow(signal: u64, slot: &'static Slot, flags: Flags) -> bool {
    KnownSignal::of(signal).lend(signal, slot, || {
        publish(slot, flags | Flags::BORROWED, state::LENT)
    })
}

/// Gives `packet` the `pooled` signal, and returns the barrier that completes its own `signal`.
/// A signal that the runtime did not make stays, and the packet is recorded with no times.
#[inline(never)]
fn forward(
    packet: &mut Packet,
    signal: u64,
    slot: &Slot,
    pooled: u64,
    flags: Flags,
) -> Option<Packet> {
    if !KnownSignal::of(signal).forward() {
        warning_once!("packets whose completion signals the program made by hand are not timed");
        return leave_alone(slot, pooled, flags | Flags::BORROWED | Flags::UNSTAMPED);
    }
    packet.set_completion_signal(pooled);
    // Nothing starts until a barrier is done, so only other packets need waiting for.
    let serialized = !packet.is_barrier();
    publish(
        slot,
        flags
            | if serialized {
                Flags::SERIALIZED
            } else {
                Flags::empty()
            },
        state::PENDING,
    );
    // It has no fence, as the packet keeps its own; and no dependency, which recycling would hang.
    let ordered = serialized || packet.header().barrier();
    let mut barrier = Packet::barrier(Header::new(Kind::BARRIER_AND).with_barrier(ordered));
    barrier.set_completion_signal(signal);
    Some(barrier)
}

/// For a packet that cannot be timed. It counts as finished at once, unless an interceptor waits
/// for it; then the barrier that this returns shows when it is.
fn leave_alone(slot: &Slot, pooled: u64, flags: Flags) -> Option<Packet> {
    if !flags.contains(Flags::AWAITED) {
        // Relaxed: `publish` releases them.
        slot.stamps.iter().for_each(|stamp| stamp.store(0, Relaxed));
        publish(slot, flags, state::STAMPED);
        return None;
    }
    publish(slot, flags | Flags::SERIALIZED, state::PENDING);
    let mut barrier = Packet::barrier(Header::new(Kind::BARRIER_AND).with_barrier(true));
    barrier.set_completion_signal(pooled);
    Some(barrier)
}

/// Enters a dispatch in the ledger. A tally has one writer, so no atomic addition is needed.
#[inline(always)]
fn count(tally: &Tally, flags: Flags, timed: bool) {
    if !flags.contains(Flags::COUNTED) {
        return;
    }
    if flags & (Flags::RECORDED | Flags::DROPPED) != Flags::RECORDED {
        tally
            .filtered
            .store(tally.filtered.load(Relaxed) + 1, Relaxed);
    } else if !timed {
        tally.lost.store(tally.lost.load(Relaxed) + 1, Relaxed);
    }
    // Release: a reader that sees the dispatch counted also sees what became of it.
    tally.seen.store(tally.seen.load(Relaxed) + 1, Release);
}
