//! Interceptors in Rust that follow a script, and the model of what they should make of a stream.

use std::panic;
use std::sync::{Arc, Mutex};

use crate::aql::{Packet, Scope};
use crate::intercept::{Barrier, Gate, Interceptor, Submission};

// The models spell out the layout of a packet for themselves, so that they share no mistake with
// the code under test. A packet's first byte is its type.
const VENDOR: u8 = 0;
pub const BARRIER_AND: u8 = 3;
const BARRIER_OR: u8 = 5;
// A packet's second byte holds its barrier bit and the scopes of its fences.
pub const BARRIER_BIT: u8 = 1;
const ACQUIRE_MASK: u8 = 0b110;
const ACQUIRE_AGENT: u8 = 0b010;
const RELEASE_SYSTEM: u8 = 0b10000;
/// The third byte of a vendor packet has this value if the packet is AMD's barrier-value packet.
const BARRIER_VALUE: u8 = 2;
/// The byte offset of a packet's completion signal, which is its last field.
pub const SIGNAL_AT: usize = 56;

/// One thing that a scripted interceptor does to a packet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Order,
    Fence,
    Skip,
    Before,
    After,
    Time,
    Hold,
    Defer,
    Panic,
}

/// The steps that an interceptor takes for each packet in turn. The list starts again when it runs
/// out.
pub type Script = Vec<Vec<Step>>;

/// A packet as it reached the GPU, with the tags that it was timed with and the number of gates
/// that it waited at.
#[derive(Clone, Debug, PartialEq)]
pub struct Ran {
    pub packet: Packet,
    pub tags: Vec<u64>,
    pub gates: usize,
}

impl Ran {
    pub fn plain(packet: Packet) -> Self {
        Self {
            packet,
            tags: Vec::new(),
            gates: 0,
        }
    }

    pub fn timed(packet: Packet, tag: u64) -> Self {
        Self {
            tags: vec![tag],
            ..Self::plain(packet)
        }
    }

    /// The barrier that waits at a gate.
    pub fn gate() -> Self {
        Self {
            gates: 1,
            ..Self::plain(barrier(0))
        }
    }
}

/// A tag for a timed packet. It encodes the interceptor's place in the chain, how many packets that
/// interceptor had seen before, and which step of its script asked for the timing.
pub fn tag(place: usize, seen: usize, step: usize) -> u64 {
    (place << 32 | seen << 8 | step) as u64
}

pub struct Scripted {
    pub place: usize,
    pub script: Script,
    pub gates: Arc<Mutex<Vec<Gate>>>,
}

impl Interceptor<usize> for Scripted {
    fn on_packet(&self, packet: &mut Submission<usize>) {
        let seen = *packet.state();
        *packet.state() += 1;
        let gate = || self.gates.lock().unwrap().push_mut(Gate::new()).clone();
        for (n, step) in self.script[seen % self.script.len()].iter().enumerate() {
            let tag = tag(self.place, seen, n);
            match step {
                Step::Order => packet.set_barrier(),
                Step::Fence => packet.widen_fences(Scope::Agent, Scope::System),
                Step::Skip => packet.skip(),
                Step::Before => packet.insert_before(Barrier::new().timed(tag)),
                Step::After => packet.insert_after(Barrier::new().timed(tag)),
                Step::Time => packet.time(tag),
                Step::Hold => packet.hold(&gate()),
                Step::Defer => packet.defer(&gate()).unwrap(),
                Step::Panic => panic::resume_unwind(Box::new("as scripted")),
            }
        }
    }
}

/// Predicts what the interceptor at `place` in the chain makes of `stream`, if it follows `script`.
/// The models work on bytes, as the HSA specification lays them out, and share no code with the
/// chain.
pub fn model(stream: Vec<Ran>, place: usize, script: &Script) -> Vec<Ran> {
    let (mut out, mut off) = (Vec::new(), false);
    for (seen, mut ran) in stream.into_iter().enumerate() {
        let steps = &script[seen % script.len()];
        off |= steps.contains(&Step::Panic);
        let mut after = Vec::new();
        for (n, step) in steps.iter().enumerate().filter(|_| !off) {
            let (tag, mut bytes) = (tag(place, seen, n), *ran.packet.as_bytes());
            match step {
                Step::Order => bytes[1] |= BARRIER_BIT,
                Step::Fence => {
                    let acquire = (bytes[1] & ACQUIRE_MASK).max(ACQUIRE_AGENT);
                    bytes[1] = bytes[1] & BARRIER_BIT | acquire | RELEASE_SYSTEM;
                }
                Step::Skip => skip(&mut bytes),
                Step::Before => out.push(Ran::timed(barrier(BARRIER_BIT), tag)),
                Step::After => after.push(Ran::timed(barrier(BARRIER_BIT), tag)),
                Step::Time => ran.tags.push(tag),
                Step::Hold => out.push(Ran::gate()),
                Step::Defer => ran.gates += 1,
                Step::Panic => unreachable!("the interceptor is off"),
            }
            ran.packet = Packet::from_bytes(bytes);
        }
        out.push(ran);
        out.extend(after);
    }
    out
}

pub fn skip(bytes: &mut [u8; 64]) {
    let is_barrier = matches!(
        bytes[..3],
        [BARRIER_AND | BARRIER_OR, _, _] | [VENDOR, _, BARRIER_VALUE]
    );
    if !is_barrier {
        bytes[0] = BARRIER_AND;
        bytes[2..SIGNAL_AT].fill(0);
    }
}

pub fn barrier(barrier_bit: u8) -> Packet {
    let mut bytes = [0; 64];
    bytes[..2].copy_from_slice(&[BARRIER_AND, barrier_bit]);
    Packet::from_bytes(bytes)
}
