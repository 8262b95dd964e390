//! Finds queues and copies that wait for each other.

use std::collections::{BTreeMap, BTreeSet};

use super::{Cause, Packet, PacketKind, Process, QueueOrCopy, Signal};

type Blocked<'a> = BTreeMap<QueueOrCopy, &'a Packet>;

/// Finds the process's deadlocks, lists them in `process.cycles`, and sets the cause of every queue
/// and copy in one to [`Cause::Cycle`].
pub fn mark(process: &mut Process) {
    let queues = (process.queues.iter()).map(|queue| (QueueOrCopy::Queue(queue.id), &queue.oldest));
    let copies = (process.copies.iter()).map(|c| (QueueOrCopy::Copy(c.packet.sequence), &c.packet));
    let mut blocked: Blocked = queues.chain(copies).collect();
    // Repeatedly remove every queue or copy that could finish without help from those that remain.
    // What is left in the end is either in a cycle or waits for one.
    loop {
        let free = |(&place, packet): (&QueueOrCopy, &&Packet)| {
            obstacle(packet, &blocked).is_none().then_some(place)
        };
        let free: Vec<_> = blocked.iter().filter_map(free).collect();
        if free.is_empty() {
            break;
        }
        free.iter().for_each(|place| _ = blocked.remove(place));
    }

    let mut visited = BTreeSet::new();
    for &start in blocked.keys() {
        let (mut path, mut next) = (Vec::new(), Some(start));
        while let Some(place) = next.filter(|&place| visited.insert(place)) {
            path.push(place);
            next = obstacle(blocked[&place], &blocked);
        }
        if let Some(entry) = path.iter().position(|&place| Some(place) == next) {
            process.cycles.push(path.split_off(entry));
        }
    }

    let members: BTreeSet<_> = process.cycles.iter().flatten().collect();
    let queues = (process.queues.iter_mut()).map(|q| (QueueOrCopy::Queue(q.id), &mut q.cause));
    let copies =
        (process.copies.iter_mut()).map(|c| (QueueOrCopy::Copy(c.packet.sequence), &mut c.cause));
    for (place, cause) in queues.chain(copies) {
        if members.contains(&place) {
            *cause = Cause::Cycle;
        }
    }
}

/// Returns one of the `blocked` queues or copies that must make progress before `packet` can
/// finish, or `None` if something else could let the packet finish.
fn obstacle(packet: &Packet, blocked: &Blocked) -> Option<QueueOrCopy> {
    let held_by = |signal: &Signal| {
        let mut places = signal.completed_by.iter().map(|completer| completer.place);
        let first = places.clone().next();
        first.filter(|_| places.all(|place| blocked.contains_key(&place)))
    };
    let mut held = packet.waits_for.iter().map(held_by);
    match packet.kind {
        PacketKind::BarrierOr => held.reduce(|first, other| other.and(first))?,
        _ => held.find_map(|place| place),
    }
}
