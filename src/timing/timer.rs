//! The doorbell's side of timing: gives each packet that is to be timed a ticket and a signal.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use aqltap_trace::clock::FastClock;
use aqltap_trace::slot::{Slot, Tally, flag, state, word};
use aqltap_trace::write::Recorder;

use super::borrow;
use super::callbacks::Watch;
use super::lane::Lane;
use super::signals::{self, KnownSignal};
use super::ticket::{Spares, Ticket};
use crate::aql::{Header, Kind, Packet};
use crate::intercept::work::{Request, Work, private};
use crate::queue::Writer;
use crate::runtime::log::warning_once;
use crate::runtime::session::Session;
use crate::runtime::signal::SignalMemory;
use crate::sync::atomic::Ordering::{Relaxed, Release};
use crate::{Queue, trace};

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

    /// Writes `work.item`, timed if anyone asked for that.
    #[inline(always)]
    pub(crate) fn send(&mut self, work: &mut Work, writer: &mut Writer) {
        if work.item.flags & private::REQUESTED != 0 {
            self.serve_requests(work, writer);
        }
        if self.trace.is_none() {
            work.item.flags &= !flag::RECORDED;
        }
        let timed = work.item.flags & (flag::RECORDED | private::WATCHED) != 0
            && self.send_timed(work, writer);
        if !timed {
            work.item
                .packet
                .completion_signal()
                .inspect(|&signal| signals::before_reuse(signal));
            writer.write(work.item.packet);
        }
        if let (Some((_, tally)), Some(_)) = (self.trace, work.item.kernel) {
            count(tally, work.item.flags, timed);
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
                    kernel: item.kernel,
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
            item.flags |= private::WATCHED;
        }
        work.item = item;
    }

    /// Returns `false`, having written nothing, if there is no ticket to be had.
    #[inline(always)]
    fn send_timed(&mut self, work: &Work, writer: &mut Writer) -> bool {
        let sequence = self.sequence;
        self.sequence += 1;
        let Some(ticket) = self.ticket() else {
            self.lane
                .watches
                .give_up(sequence, &self.lane.queue, &self.session.reaper.callbacks);
            return false;
        };
        self.describe(ticket.slot, sequence, work);
        let mut packet = work.item.packet;
        let flags = work.item.flags & !(private::COUNTED | private::REQUESTED);
        match packet.completion_signal() {
            None => {
                publish(ticket.slot, flags, state::PENDING);
                packet.set_completion_signal(ticket.handle());
                writer.write(packet);
            }
            Some(signal) => send_signalled(packet, signal, ticket, flags, writer),
        }
        self.session.reaper.notice();
        true
    }

    #[inline(always)]
    fn ticket(&mut self) -> Option<Ticket> {
        if self.next == self.tickets.len() {
            self.restock();
        }
        let ticket = *self.tickets.get(self.next)?;
        self.next += 1;
        if let Some(following) = self.tickets.get(self.next) {
            prefetch(following.slot);
        }
        Some(ticket)
    }

    #[cold]
    fn restock(&mut self) {
        self.tickets.clear();
        self.next = 0;
        self.lane.restock(&mut self.tickets, &self.session.reaper);
        if self.tickets.is_empty() {
            warning_once!(
                "some packets are not timed: too many are in flight, or the runtime has no signal left"
            );
        }
    }

    /// Fills in the slot. The stores are relaxed, as `publish` releases them.
    #[inline(always)]
    fn describe(&mut self, slot: &Slot, sequence: u64, work: &Work) {
        let (item, origin) = (&work.item, &work.origin);
        let fill = |packet: &Packet| {
            (0..8).for_each(|n| slot.packet[n].store(packet.u64_at(8 * n), Relaxed))
        };
        if item.packet.header().kind() == Kind::VENDOR {
            fill(&item.packet.as_ordinary());
        } else {
            fill(&item.packet);
        }
        let mut kernel_id = 0;
        if let Some(kernel) = item.kernel {
            kernel_id = kernel.id();
            if let Some((recorder, _)) = self.trace.filter(|_| item.flags & flag::RECORDED != 0) {
                kernel.define_in(recorder);
                if item.flags & flag::DROPPED == 0 {
                    slot.packet[word::DISPATCH_ID].store(self.dispatch_id(), Relaxed);
                }
            }
        }
        slot.packet[word::CORRELATION].store(origin.correlation, Relaxed);
        slot.queue.store(self.queue, Relaxed);
        slot.kernel.store(kernel_id, Relaxed);
        slot.thread.store(origin.thread, Relaxed);
        slot.stream.store(origin.stream, Relaxed);
        slot.sequence.store(sequence, Relaxed);
        slot.range.store(origin.range, Relaxed);
        slot.submit_ns.store(self.clock.now(), Relaxed);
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
fn publish(slot: &Slot, flags: u32, state: u32) {
    slot.flags.store(flags, Relaxed);
    // Release: pairs with `Ticket::is_used`, and with readers of the live segment.
    slot.state.store(state, Release);
}

#[inline]
fn send_signalled(
    mut packet: Packet,
    signal: u64,
    ticket: Ticket,
    flags: u32,
    writer: &mut Writer,
) {
    let known = KnownSignal::of(signal);
    // SAFETY: a packet's signal must live until the packet is done, and this one has not begun.
    let memory = unsafe { SignalMemory::of(signal) };
    if known.prepare(signal) && memory.value() == 1 {
        borrow::begin(ticket.slot, memory);
        publish(ticket.slot, flags | flag::BORROWED, state::LENT);
        known.lend(signal, ticket.slot);
        return writer.write(packet);
    }
    // Nothing starts until a barrier is done, so only other packets need waiting for.
    let serialized = !packet.is_barrier();
    known.forward();
    publish(
        ticket.slot,
        flags | if serialized { flag::SERIALIZED } else { 0 },
        state::PENDING,
    );
    packet.set_completion_signal(ticket.handle());
    writer.write(packet);
    // It has no fence, as the packet keeps its own; and no dependency, which recycling would hang.
    let mut barrier = Packet::barrier(Header::new(Kind::BARRIER_AND).with_barrier(serialized));
    barrier.set_completion_signal(signal);
    writer.write(barrier);
}

/// Enters a dispatch in the ledger. A tally has one writer, so no atomic addition is needed.
#[inline(always)]
fn count(tally: &Tally, flags: u32, timed: bool) {
    if flags & private::COUNTED == 0 {
        return;
    }
    if flags & (flag::RECORDED | flag::DROPPED) != flag::RECORDED {
        tally
            .filtered
            .store(tally.filtered.load(Relaxed) + 1, Relaxed);
    } else if !timed {
        tally.lost.store(tally.lost.load(Relaxed) + 1, Relaxed);
    }
    // Release: a reader that sees the dispatch counted also sees what became of it.
    tally.seen.store(tally.seen.load(Relaxed) + 1, Release);
}

/// The reaper wrote the slot last, so it is in another core's cache.
#[inline(always)]
fn prefetch(slot: &Slot) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch changes no state, and processors that lack this one ignore it.
    unsafe {
        std::arch::asm!("prefetchw [{0}]", "prefetchw [{0} + 64]", in(reg) slot, options(nostack, preserves_flags, readonly));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = slot;
}
