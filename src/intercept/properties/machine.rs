//! An application and a GPU, with a relay between them.

use std::borrow::Borrow;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::actors::{self, Actor};
use super::script::Ran;
use crate::aql::Packet;
use crate::circle::Circle;
use crate::ffi::scripted::Way;
use crate::intercept::chain::{Chain, Sink};
use crate::intercept::work::{Request, Work};
use crate::queue::own::relay::{Left, Relay};
use crate::queue::own::ring::{Destination, RingSlot, Source};
use crate::queue::{SubmitCallback, Writer};
use crate::runtime::kernels;
use crate::testing::fake_queue;
use crate::{BackEnd, Gate, Kernel};

/// A ring of either end. Relaxed throughout: one thread plays every part.
struct Ring {
    slots: Vec<RingSlot>,
    read: AtomicU64,
    write: AtomicU64,
    /// One past the last index that the doorbell was rung with.
    rung: AtomicU64,
}

impl Ring {
    fn new(size: usize) -> Arc<Self> {
        let slots = (0..size).map(|_| RingSlot::empty()).collect();
        Arc::new(Self {
            slots,
            read: 0.into(),
            write: 0.into(),
            rung: 0.into(),
        })
    }
}

impl Source for Arc<Ring> {
    fn slots(&self) -> Circle<&[RingSlot]> {
        Circle::of(&self.slots)
    }
    fn write_index(&self) -> u64 {
        self.write.load(Relaxed)
    }
    fn set_read_index(&self, index: u64) {
        self.read.store(index, Relaxed);
    }
}

impl Destination for Arc<Ring> {
    fn slots(&self) -> Circle<&[RingSlot]> {
        Circle::of(&self.slots)
    }
    fn read_index(&self) -> u64 {
        self.read.load(Relaxed)
    }
    fn write_index(&self) -> u64 {
        self.write.load(Relaxed)
    }
    fn reserve(&self, from: u64, to: u64) -> bool {
        assert!(
            to - self.read_index() <= self.slots.len() as u64,
            "the ring is overrun"
        );
        self.write
            .compare_exchange(from, to, Relaxed, Relaxed)
            .is_ok()
    }
    fn ring_doorbell(&self, last_index: u64) {
        assert_eq!(last_index + 1, self.write.load(Relaxed));
        self.rung.store(last_index + 1, Relaxed);
    }
}

/// What was asked for each packet that has been written and has not run.
type Asked = Arc<Mutex<VecDeque<Vec<Request>>>>;

struct Callback {
    chain: Chain,
    kernel: &'static Kernel,
    next_index: u64,
    asked: Asked,
}

impl SubmitCallback for Callback {
    fn submit(&mut self, packets: &[Packet], index: u64, writer: &mut Writer) {
        assert_eq!(index, self.next_index);
        for packet in packets {
            let kernel = packet.as_dispatch().map(|_| self.kernel);
            self.chain.run(
                packet,
                kernel,
                self.next_index,
                |_| {},
                &mut (&mut *writer, &self.asked),
            );
            self.next_index += 1;
        }
    }
    fn close(self: Box<Self>, _: bool) {}
}

impl Sink for (&mut Writer, &Asked) {
    fn take(&mut self, work: &mut Work) {
        let requests: Vec<_> = work.take_requests().collect();
        for request in &requests {
            if let Request::Defer(latch) = request {
                self.0.defer(latch.clone());
            }
        }
        self.0.write(&work.item.packet);
        self.1.lock().unwrap().push_back(requests);
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Turn {
    /// A producer reserves up to this many slots.
    Reserve(usize),
    /// One of the producers fills its slots and rings, whether or not earlier ones have.
    Write(usize),
    /// The GPU runs up to this many packets.
    Gpu(usize),
    /// The pump tries the backlog again.
    Retry,
    OpenGate(usize),
}

pub struct Machine<'a> {
    stream: &'a [Packet],
    soft: Arc<Ring>,
    real: Arc<Ring>,
    relay: Relay<Arc<Ring>, Arc<Ring>, Callback>,
    /// Whether the relay asked for another turn. It gets none otherwise, save from a doorbell.
    wants_retry: bool,
    reserved: Vec<Range<u64>>,
    gates: Arc<Mutex<Vec<Gate>>>,
    asked: Asked,
    ran: Vec<Ran>,
}

impl<'a> Machine<'a> {
    pub fn new(
        stream: &'a [Packet],
        kernel: &'static Kernel,
        actors: &[Actor],
        way: Way,
        sizes: [usize; 2],
    ) -> Self {
        let (gates, asked) = (Arc::<Mutex<_>>::default(), Asked::default());
        let stack = actors::stack(actors, way, &gates);
        let chain = Chain::new(&stack, fake_queue(1, 0, BackEnd::OwnRing), kernels::at);
        let callback = Box::new(Callback {
            chain,
            kernel,
            next_index: 0,
            asked: asked.clone(),
        });
        let [soft, real] = sizes.map(Ring::new);
        let relay = Relay::new(soft.clone(), real.clone(), callback);
        Self {
            stream,
            soft,
            real,
            relay,
            wants_retry: false,
            reserved: Vec::new(),
            gates,
            asked,
            ran: Vec::new(),
        }
    }

    pub fn take(&mut self, turn: Turn) {
        match turn {
            Turn::Reserve(most) => {
                let first = self.soft.write.load(Relaxed);
                let room = self.soft.read.load(Relaxed) + self.soft.slots.len() as u64;
                let end = (first + most as u64)
                    .min(room)
                    .min(self.stream.len() as u64);
                self.soft.write.store(end, Relaxed);
                self.reserved.extend((first < end).then_some(first..end));
            }
            Turn::Write(which) if !self.reserved.is_empty() => {
                let range = self.reserved.remove(which % self.reserved.len());
                for index in range.clone() {
                    let slots = Circle::of(&self.soft.slots);
                    let (slot, packet) = (slots.at(index), &self.stream[index as usize]);
                    slot.write_body(packet);
                    slot.publish(packet);
                }
                self.wants_retry = self.relay.serve(range.end) == Left::Work;
            }
            Turn::Gpu(most) => _ = (0..most).try_for_each(|_| self.run_one()),
            Turn::Retry if self.wants_retry => self.wants_retry = self.relay.serve(0) == Left::Work,
            Turn::OpenGate(which) => {
                let mut gates = self.gates.lock().unwrap();
                let count = gates.len();
                which
                    .checked_rem(count)
                    .inspect(|&place| gates.remove(place).open());
            }
            Turn::Write(_) | Turn::Retry => {}
        }
    }

    fn run_one(&mut self) -> Option<()> {
        let index = self.real.read.load(Relaxed);
        (index < self.real.rung.load(Relaxed)).then_some(())?;
        let slots = Circle::of(&self.real.slots);
        let slot = slots.at(index);
        // SAFETY: we are the real ring's one consumer, and copy the packet at once.
        let packet = unsafe { slot.packet() }.map(|packet| *packet.borrow());
        let mut ran = Ran::plain(packet.expect("a packet that was rung for is valid"));
        let mut asked = self.asked.lock().unwrap();
        for request in &asked[0] {
            match request {
                Request::Time(_, tag) => ran.tags.push(*tag),
                Request::Wait(latch) if !latch.is_open() => return None,
                Request::Wait(latch) | Request::Defer(latch) => {
                    assert!(latch.is_open(), "a deferred packet reached the GPU");
                    ran.gates += 1;
                }
            }
        }
        asked.pop_front();
        slot.invalidate();
        self.real.read.store(index + 1, Relaxed);
        self.ran.push(ran);
        Some(())
    }

    /// Gives everyone turns, and opens every gate, until nothing moves.
    pub fn finish(mut self) -> Vec<Ran> {
        loop {
            let state = |this: &Self| {
                let indices = [
                    &this.soft.read,
                    &this.soft.write,
                    &this.real.read,
                    &this.real.write,
                ];
                (
                    indices.map(|index| index.load(Relaxed)),
                    this.reserved.len(),
                )
            };
            let before = state(&self);
            self.gates.lock().unwrap().clear();
            for turn in [
                Turn::Reserve(64),
                Turn::Write(0),
                Turn::Retry,
                Turn::Gpu(usize::MAX),
            ] {
                self.take(turn);
            }
            if state(&self) == before {
                return self.ran;
            }
        }
    }
}
