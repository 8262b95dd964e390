//! A simulated program and a simulated GPU, with the real relay and chain between them.

use std::borrow::Borrow;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::actors::{self, Actor};
use super::script::Ran;
use crate::aql::Packet;
use crate::hsa::Queue;
use crate::intercept::chain::{Chain, Sink};
use crate::intercept::work::{Request, Work};
use crate::intercept::{Gate, Writer};
use crate::options::BackEnd;
use crate::os::WrappingSlice;
use crate::queue::SubmitCallback;
use crate::queue::origins::Origins;
use crate::queue::own::program::{ProgramRing, QueueMemory};
use crate::queue::own::relay::{Left, Relay};
use crate::queue::own::ring::{RealRing, RingEntry};
use crate::testing::kernels;

/// A ring that serves as either the program's queue or the real one. All its accesses are relaxed,
/// because a single thread plays the program, the relay and the GPU.
struct Ring {
    entries: Vec<RingEntry>,
    read: AtomicU64,
    write: AtomicU64,
    /// One past the last index that the doorbell was rung with.
    rung: AtomicU64,
}

impl Ring {
    fn new(size: usize) -> &'static Self {
        let entries = (0..size).map(|_| RingEntry::empty()).collect();
        Box::leak(Box::new(Self {
            entries,
            read: 0.into(),
            write: 0.into(),
            rung: 0.into(),
        }))
    }
}

impl RealRing for &Ring {
    fn entries(&self) -> WrappingSlice<&[RingEntry]> {
        WrappingSlice::of(&self.entries)
    }
    fn read_index(&self) -> u64 {
        self.read.load(Relaxed)
    }
    fn write_index(&self) -> u64 {
        self.write.load(Relaxed)
    }
    fn reserve(&self, from: u64, to: u64) -> bool {
        assert!(
            to - self.read_index() <= self.entries.len() as u64,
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

/// The interceptors' requests for each packet that has left the chain and has not run yet, oldest
/// first.
type Asked = Arc<Mutex<VecDeque<Vec<Request>>>>;

struct Callback {
    chain: Chain,
    next_index: u64,
    asked: Asked,
}

impl SubmitCallback for Callback {
    fn submit(&mut self, packet: &Packet, index: u64, writer: &mut Writer) {
        assert_eq!(index, self.next_index);
        self.next_index += 1;
        let kernel = self.chain.kernel_of(packet);
        self.chain
            .run::<false>(packet, kernel, index, |_| {}, &mut (writer, &self.asked));
    }
}

impl Sink for (&mut Writer, &Asked) {
    fn take(&mut self, work: &mut Work) {
        let requests: Vec<_> = work.take_requests().collect();
        for request in &requests {
            if let Request::Defer(wait) = request {
                self.0.defer(wait.clone());
            }
        }
        self.0.write(&work.item.packet);
        self.1.lock().unwrap().push_back(requests);
    }
}

/// One action by the program, the GPU, the poller or a tool. A test is a random list of
/// these.
#[derive(Clone, Copy, Debug)]
pub enum Turn {
    /// A producer reserves up to this many entries.
    Reserve(usize),
    /// One of the producers fills the entries that it has reserved and rings the doorbell, even if
    /// producers with earlier entries have not done so yet.
    Write(usize),
    /// The GPU runs up to this many packets.
    Gpu(usize),
    /// The poller tries the backlog again.
    Retry,
    OpenGate(usize),
}

pub struct Machine<'a> {
    stream: &'a [Packet],
    soft: &'static Ring,
    real: &'static Ring,
    program: Arc<ProgramRing<&'static Ring>>,
    relay: Relay<&'static Ring, Callback>,
    /// Whether the relay has said that work is left. Only then does the poller call it, as in
    /// a real run.
    wants_retry: bool,
    reserved: Vec<Range<u64>>,
    gates: Arc<Mutex<Vec<Gate>>>,
    asked: Asked,
    ran: Vec<Ran>,
}

impl<'a> Machine<'a> {
    pub fn new(stream: &'a [Packet], actors: &[Actor], guarded: bool, sizes: [usize; 2]) -> Self {
        let (gates, asked) = (Arc::<Mutex<_>>::default(), Asked::default());
        let stack = actors::stack(actors, guarded, &gates);
        let chain = Chain::new(
            &stack,
            Queue::fake(1, 0, BackEnd::OwnRing),
            &kernels::LOADED,
            None,
        );
        let callback = Box::new(Callback {
            chain,
            next_index: 0,
            asked: asked.clone(),
        });
        let [soft, real] = sizes.map(Ring::new);
        let memory = QueueMemory {
            entries: WrappingSlice::of(&soft.entries),
            write: &soft.write,
            read: &soft.read,
            doorbell: &soft.rung,
        };
        let program = ProgramRing::new(memory, real, Arc::new(Origins::new(1)));
        let relay = Relay::new(program.clone(), callback, Writer::default());
        Self {
            stream,
            soft,
            real,
            program,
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
                let room = self.program.read_index() + self.soft.entries.len() as u64;
                let end = (first + most as u64)
                    .min(room)
                    .min(self.stream.len() as u64);
                self.soft.write.store(end, Relaxed);
                self.reserved.extend((first < end).then_some(first..end));
            }
            Turn::Write(which) if !self.reserved.is_empty() => {
                let range = self.reserved.remove(which % self.reserved.len());
                for index in range.clone() {
                    let entries = WrappingSlice::of(&self.soft.entries);
                    let (entry, packet) = (entries.at(index), &self.stream[index as usize]);
                    assert!(!entry.first_word().is_valid(), "a free entry is empty");
                    // SAFETY: the index was reserved only once the read index had left room for it.
                    unsafe { entry.write_body(packet) };
                    entry.publish(packet);
                }
                self.wants_retry = self.relay.serve(range.end) == Left::Work;
            }
            Turn::Gpu(most) => _ = (0..most).try_for_each(|_| self.run_one()),
            Turn::Retry if self.wants_retry => self.wants_retry = self.relay.serve(0) == Left::Work,
            Turn::OpenGate(which) => {
                let mut gates = self.gates.lock().unwrap();
                if let Some(place) = which.checked_rem(gates.len()) {
                    gates.remove(place).open();
                }
            }
            Turn::Write(_) | Turn::Retry => {}
        }
    }

    /// Has the GPU run its next packet. Returns `None` if the doorbell has announced no more
    /// packets, or if the next one waits at a closed gate.
    fn run_one(&mut self) -> Option<()> {
        let index = self.real.read.load(Relaxed);
        (index < self.real.rung.load(Relaxed)).then_some(())?;
        let entries = WrappingSlice::of(&self.real.entries);
        let entry = entries.at(index);
        assert!(entry.first_word().is_valid(), "a packet that was rung for");
        // SAFETY: this function is the real ring's only consumer, and the header is valid.
        let mut ran = Ran::plain(*unsafe { entry.packet() }.borrow());
        let mut asked = self.asked.lock().unwrap();
        for request in &asked[0] {
            match request {
                Request::Time(_, tag) => ran.tags.push(*tag),
                Request::Wait(wait) if !wait.is_open() => return None,
                Request::Wait(wait) | Request::Defer(wait) => {
                    assert!(wait.is_open(), "a deferred packet reached the GPU");
                    ran.gates += 1;
                }
                _ => unreachable!("no script stops or launches"),
            }
        }
        asked.pop_front();
        // SAFETY: this function is the real ring's only consumer.
        unsafe { entry.take() };
        self.real.read.store(index + 1, Relaxed);
        self.ran.push(ran);
        Some(())
    }

    /// Opens every gate and lets the program, the poller and the GPU take turns, until no
    /// packet moves any more. Returns the packets that the GPU ran.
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
