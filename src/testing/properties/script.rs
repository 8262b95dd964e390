//! Interceptors in Rust that follow a script, and the model of what they should make of a stream.

use std::panic;
use std::sync::{Arc, Mutex};

use crate::aql::{Packet, Scope};
use crate::{Barrier, Gate, Interceptor, Submission};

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

/// The steps for each packet that an interceptor sees, repeated when they run out.
pub type Script = Vec<Vec<Step>>;

/// A packet at the GPU, with what had been asked for it.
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

/// A tag that says which interceptor asked, for which of its packets, in which step.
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

/// What the interceptor at `place` makes of the whole stream. The models work on bytes, as the HSA
/// specification lays them out, and share no code with the chain.
pub fn model(stream: Vec<Ran>, place: usize, script: &Script) -> Vec<Ran> {
    let (mut out, mut off) = (Vec::new(), false);
    for (seen, mut ran) in stream.into_iter().enumerate() {
        let steps = &script[seen % script.len()];
        off |= steps.contains(&Step::Panic);
        let mut after = Vec::new();
        for (n, step) in steps.iter().enumerate().filter(|_| !off) {
            let (tag, mut bytes) = (tag(place, seen, n), *ran.packet.as_bytes());
            match step {
                Step::Order => bytes[1] |= 1,
                Step::Fence => bytes[1] = bytes[1] & 1 | (bytes[1] & 0b110).max(0b010) | 0b10000,
                Step::Skip => skip(&mut bytes),
                Step::Before => out.push(Ran::timed(barrier(1), tag)),
                Step::After => after.push(Ran::timed(barrier(1), tag)),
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
    let is_barrier = matches!(bytes[..3], [3 | 5, _, _] | [0, _, 2]);
    if !is_barrier {
        bytes[0] = 3;
        bytes[2..56].fill(0);
    }
}

pub fn barrier(barrier_bit: u8) -> Packet {
    let mut bytes = [0; 64];
    bytes[..2].copy_from_slice(&[3, barrier_bit]);
    Packet::from_bytes(bytes)
}
