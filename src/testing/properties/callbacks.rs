//! The model of what a submit callback in C should make of a stream.

use super::c_tools::{Extra, Plan, Treat, own_barrier};
use super::script::{BARRIER_AND, BARRIER_BIT, Ran, SIGNAL_AT, barrier, skip, tag};
use crate::aql::Packet;

/// Predicts what the C tool at `place` in the chain makes of `stream`, if it follows `plans`.
pub fn model(stream: Vec<Ran>, place: usize, plans: &[Plan]) -> Vec<Ran> {
    let (mut out, mut off) = (Vec::new(), false);
    for (seen, mut ran) in stream.into_iter().enumerate() {
        let plan = &plans[seen % plans.len()];
        off |= plan.throws;
        if off {
            out.push(ran);
            continue;
        }
        let mut tags = (0..).map(|write| tag(place, seen, write));
        let mut before = Vec::from_iter(plan.before.iter().zip(&mut tags).filter_map(extra));
        let (tag, mut bytes) = (tags.next().unwrap(), *ran.packet.as_bytes());
        let mut after = Vec::new();
        match plan.treat {
            Treat::Forward | Treat::Copy => {}
            Treat::Order => bytes[1] |= BARRIER_BIT,
            Treat::MoveSignal => {
                let mut barrier = own_barrier(tag);
                barrier[SIGNAL_AT..].swap_with_slice(&mut bytes[SIGNAL_AT..]);
                after.push(Ran::plain(Packet::from_bytes(barrier)));
            }
            Treat::Time => ran.tags.push(tag),
            // The library leaves an empty barrier in place of a packet that the callback did not
            // write. That barrier comes ahead of everything that the callback did write.
            Treat::Swallow if bytes[SIGNAL_AT..] == [0; 8] => {
                bytes[0] = BARRIER_AND;
                bytes[2..].fill(0);
                after.append(&mut before);
            }
            Treat::Skip | Treat::Swallow => skip(&mut bytes),
        }
        ran.packet = Packet::from_bytes(bytes);
        after.extend(plan.after.iter().zip(tags).filter_map(extra));
        out.extend(before.into_iter().chain([ran]).chain(after));
    }
    out
}

fn extra((extra, tag): (&Extra, u64)) -> Option<Ran> {
    let own = Packet::from_bytes(own_barrier(tag));
    match extra {
        Extra::Barrier => Some(Ran::plain(own)),
        Extra::TimedBarrier => Some(Ran::timed(own, tag)),
        Extra::TimingPacket => Some(Ran::timed(barrier(BARRIER_BIT), tag)),
        Extra::Gate => Some(Ran::gate()),
        Extra::Nothing => None,
    }
}
