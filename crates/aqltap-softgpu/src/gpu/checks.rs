//! What the processor can catch by reading packets early, as hardware is free to do.

use std::collections::{HashMap, VecDeque};

use super::Violation;
use super::ring::{POISON, Ring};
use super::signal::Signal;
use crate::memory::View;
use crate::packet::{Raw, Type};

/// Refuses what no producer should put on a hardware queue.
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
/// Tools pool such signals. One that is named by more packets than its value allows for was
/// handed out again too early. Applications do share their ordinary signals in that way.
#[derive(Default)]
pub struct Promises(HashMap<u64, Vec<u32>>);

impl Promises {
    fn make(&mut self, handle: u64, value: i64, queue: u32) -> Result<(), Violation> {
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
    pub fn keep(&mut self, handle: u64, queue: u32) {
        if self.0.is_empty() {
            return;
        }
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
    /// Its dependencies that were already 0, a bit each.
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

    /// Copies what has become valid, looking at an empty slot up to `looks` times: a producer that
    /// writes the header first is caught only by a look that falls between its stores.
    pub fn advance(
        &mut self,
        queue: u32,
        ring: &Ring,
        view: View<'_>,
        promises: &mut Promises,
        looks: u32,
    ) -> Result<(), Violation> {
        loop {
            let index = self.next(ring);
            let Some(packet) = (0..looks).find_map(|_| ring.peek(index)) else {
                return Ok(());
            };
            // Bad signals are reported when the packet is reached.
            let signal = |handle| Signal::at(view, handle, "signal").ok();
            let handle = packet.completion_signal();
            if handle != 0
                && let Some(completion) = signal(handle).filter(|signal| !signal.interrupts())
            {
                promises.make(handle, completion.value(), queue)?;
            }
            let released = (packet.dependencies().enumerate())
                .filter(|&(_, handle)| signal(handle).is_some_and(|signal| signal.value() == 0))
                .fold(0, |bits, (position, _)| bits | 1 << position);
            self.0.push_back(Fetched { packet, released });
        }
    }

    /// Whether the next packet has been copied. Fails if it has changed since.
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
