//! Checks for mistakes by a queue's producer. Most rely on reading packets before their doorbell
//! rings, as hardware is free to do.

use std::collections::{HashMap, VecDeque};

use super::Violation;
use super::ring::{POISON, Ring};
use super::signal::Signal;
use crate::memory::View;
use crate::packet::{Raw, Type};

/// Refuses a packet that no producer should ever put on a hardware queue.
#[inline]
pub fn well_formed(packet: &Raw) -> Result<(), Violation> {
    let problem = match packet.packet_type() {
        Type::Marker => "a marker packet reached a hardware queue",
        Type::BarrierOr if packet.dependencies().next().is_none() => {
            "a barrier-OR with no dependency would never end"
        }
        Type::BarrierValue if packet.is_met_by(0).is_none() => {
            "a barrier-value has an unknown condition"
        }
        Type::Unsupported | Type::UnknownVendor => return Ok(()),
        _ if packet.completion_signal() == POISON => {
            "header valid before the body: the body was not written"
        }
        _ if !packet.reserved_fields_are_zero() => "non-zero reserved field in a barrier",
        _ if packet.header() >> 9 & 3 == 3 || packet.header() >> 11 & 3 == 3 => {
            "a fence has no valid scope"
        }
        _ => return Ok(()),
    };
    Err(Violation::Protocol(format!("{problem}: {:x?}", packet.0)))
}

/// For each signal without interrupts, the queues of the unfinished packets that will complete it.
///
/// Tracing tools reuse signals of this kind. If more unfinished packets name a signal than its
/// value allows for, a tool has reused it too early. Signals with interrupts are not checked,
/// because programs do share those between packets.
#[derive(Default)]
pub struct PendingCompletions(HashMap<u64, Vec<u32>>);

impl PendingCompletions {
    fn add(&mut self, handle: u64, value: i64, queue: u32) -> Result<(), Violation> {
        let queues = self.0.entry(handle).or_default();
        queues.push(queue);
        if value > 0 && queues.len() as i64 > value {
            return Err(Violation::Protocol(format!(
                "signal recycled while a queued packet names it: {handle:#x} has the value {value}, \
                 but {} unfinished packets will complete it",
                queues.len()
            )));
        }
        Ok(())
    }

    #[inline]
    pub fn remove(&mut self, handle: u64, queue: u32) {
        if let Some(queues) = self.0.get_mut(&handle)
            && let Some(position) = queues.iter().position(|&other| other == queue)
        {
            queues.swap_remove(position);
            if queues.is_empty() {
                self.0.remove(&handle);
            }
        }
    }

    pub fn forget_queue(&mut self, queue: u32) {
        self.0.retain(|_, queues| {
            queues.retain(|&other| other != queue);
            !queues.is_empty()
        });
    }
}

struct Fetched {
    packet: Raw,
    /// A bit for each of the packet's dependency signals that was already 0 when the packet was
    /// copied.
    released: u8,
}

/// Copies of the packets from the read index on, taken as soon as each header was valid.
#[derive(Default)]
pub struct Prefetch(VecDeque<Fetched>);

impl Prefetch {
    /// The index of the first packet not yet copied.
    pub fn next(&self, ring: &Ring) -> u64 {
        ring.read() + self.0.len() as u64
    }

    /// Copies the packets whose headers have become valid. An empty slot is read up to `attempts`
    /// times, because a producer that writes the header before the body is caught only by a read
    /// that falls between those stores.
    pub fn advance(
        &mut self,
        queue: u32,
        ring: &Ring,
        view: View<'_>,
        pending_completions: &mut PendingCompletions,
        attempts: u32,
    ) -> Result<(), Violation> {
        loop {
            let index = self.next(ring);
            let Some(packet) = (0..attempts).find_map(|_| ring.peek(index)) else {
                return Ok(());
            };
            // An invalid signal is skipped here, and is reported when its packet comes to run.
            let signal = |handle| Signal::at(view, handle, "signal").ok();
            let handle = packet.completion_signal();
            if handle != 0
                && let Some(completion) = signal(handle).filter(|signal| !signal.interrupts())
            {
                pending_completions.add(handle, completion.value(), queue)?;
            }
            let released = (packet.dependencies().enumerate())
                .filter(|&(_, handle)| signal(handle).is_some_and(|signal| signal.value() == 0))
                .fold(0, |bits, (position, _)| bits | 1 << position);
            self.0.push_back(Fetched { packet, released });
        }
    }

    /// Whether the packet that is about to run has been copied earlier. Fails if `packet`, its
    /// present contents, differs from that copy.
    pub fn confirms(&self, packet: &Raw) -> Result<bool, Violation> {
        match self.0.front() {
            Some(fetched) if fetched.packet != *packet => Err(Violation::Protocol(format!(
                "header valid before the body: the packet was {:x?} when its header became valid, \
                 and is now {:x?}",
                fetched.packet.0, packet.0
            ))),
            fetched => Ok(fetched.is_some()),
        }
    }

    /// Whether the next packet's dependency at `position` was 0 when the packet was copied.
    pub fn was_released(&self, position: usize) -> bool {
        self.0
            .front()
            .is_some_and(|fetched| fetched.released >> position & 1 != 0)
    }

    pub fn consume(&mut self) {
        self.0.pop_front();
    }
}
