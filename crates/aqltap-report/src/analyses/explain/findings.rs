//! Picks out the root causes of a fault, a hang or a death, and lists what the traces cannot tell.

use std::collections::BTreeSet;

use aqltap_trace::model::{self, Ending, Summary};

use super::{Cause, Finding, NAME, Packet, Process, Queue, QueueOrCopy, State};
use crate::text::{count, duration, shorten};

pub fn of(processes: &[Process]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (index, process) in processes.iter().enumerate() {
        let mut add = |cause, places: &[QueueOrCopy], text| {
            let queue = |place: &QueueOrCopy| match *place {
                QueueOrCopy::Queue(id) => Some(id),
                QueueOrCopy::Copy(_) => None,
            };
            findings.push(Finding {
                cause,
                process: index,
                queues: places.iter().filter_map(queue).collect(),
                text,
            });
        };
        for fault in &process.faults {
            let queues = fault.running.iter().map(|suspect| suspect.queue);
            let queues = BTreeSet::from_iter(queues.chain(fault.queue));
            let places = Vec::from_iter(queues.into_iter().map(QueueOrCopy::Queue));
            add(Cause::Fault, &places, fault.text.clone());
        }
        if process.state < State::CutShort {
            continue;
        }
        if process.state == State::CutShort {
            let places: Vec<_> = process
                .queues
                .iter()
                .map(|q| QueueOrCopy::Queue(q.id))
                .collect();
            add(Cause::CutShort, &places, death(process));
        }
        for cycle in &process.cycles {
            let mut rest: Vec<_> = cycle[1..].iter().map(QueueOrCopy::to_string).collect();
            rest.push(cycle[0].to_string());
            let text = match cycle[..] {
                [only] => format!("Deadlock: {only} waits for work that lies behind its own wait."),
                _ => format!(
                    "Deadlock: {} waits for {}.",
                    cycle[0],
                    rest.join(", which waits for ")
                ),
            };
            add(Cause::Cycle, cycle, text);
        }
        let queues = process.queues.iter();
        let queues = queues.map(|q| (QueueOrCopy::Queue(q.id), q.cause, &q.oldest, q.stalled_ns));
        let copies = process.copies.iter().map(|copy| {
            let packet = &copy.packet;
            let place = QueueOrCopy::Copy(packet.sequence);
            (place, copy.cause, packet, packet.age_ns)
        });
        for (place, cause, packet, stalled_ns) in queues.chain(copies) {
            if let Some(text) = root_cause(place, cause, packet, stalled_ns) {
                add(cause, &[place], text);
            }
        }
    }
    findings
}

fn death(process: &Process) -> String {
    let packets = process.queues.iter().map(|queue| queue.depth);
    let packets = packets.fold(process.copies_in_flight as u64, u64::saturating_add);
    let how = process.how_ended.as_deref().unwrap_or("ended");
    match packets {
        0 => format!("The process {how}, with nothing in flight."),
        _ => format!(
            "The process {how}, with {} in flight and not seen to finish.",
            count(packets, "packet")
        ),
    }
}

fn root_cause(
    place: QueueOrCopy,
    cause: Cause,
    packet: &Packet,
    stalled_ns: u64,
) -> Option<String> {
    let time = duration(stalled_ns as f64);
    Some(match (cause, &packet.kernel) {
        (Cause::Kernel, Some(kernel)) => {
            let earlier = match kernel.earlier_calls {
                0 => "It has never finished in this process".to_owned(),
                calls if kernel.longest_ns == 0 => {
                    format!("It finished in {}, untimed", count(calls, "earlier call"))
                }
                calls => format!(
                    "It took at most {} in {}",
                    duration(kernel.longest_ns as f64),
                    count(calls, "earlier call")
                ),
            };
            let name = shorten(&kernel.name, NAME);
            format!("Kernel {name} on {place} has not finished after {time}. {earlier}.")
        }
        (Cause::Copy, _) => format!("After {time}, {place} has not finished."),
        (Cause::HostSignal, _) => {
            // Of the signals that nothing in flight completes, one that earlier work completed is
            // probably set already. So we name only those that were never completed, unless that
            // would leave none.
            let unowned = packet
                .waits_for
                .iter()
                .filter(|s| s.completed_by.is_empty());
            let fresh = unowned.clone().any(|s| s.last_completed_ns.is_none());
            let likely = unowned.filter(|s| !fresh || s.last_completed_ns.is_none());
            let handles: Vec<_> = likely.map(|signal| signal.handle.as_str()).collect();
            format!(
                "For {time}, {place} has waited for signal {}. Nothing in flight completes it: \
                 only the host can.",
                handles.join(" or ")
            )
        }
        (Cause::Throttled, _) => format!(
            "For {time}, {place} has stood at a packet that a GPU-time limit or another \
             interceptor is holding back."
        ),
        (Cause::Queued, _) => format!(
            "For {time}, {place} has stood at a barrier that waits for no signal: the GPU is not \
             serving the queue."
        ),
        _ => return None,
    })
}

/// Returns a sentence for each limit of the trace that could lead a user to misread this process's
/// description.
pub fn unknown(summary: &Summary, process: &Process) -> Vec<&'static str> {
    let packets = || {
        let queues = process.queues.iter().map(|queue| &queue.oldest);
        queues.chain(process.copies.iter().map(|copy| &copy.packet))
    };
    let running = matches!(summary.ending, Ending::Running | Ending::Snapshot);
    let is_held =
        |packet: &_| matches!(packet, model::Packet::Dispatch(d) if d.sent_ns().is_none());
    let signals = || packets().flat_map(|packet| &packet.waits_for);
    let suspects = || process.faults.iter().flat_map(|fault| &fault.running);
    let is_stuck = |queue: &Queue| queue.cause == Cause::Kernel && process.state >= State::CutShort;
    [
        (
            process.faults.iter().any(|fault| fault.queue.is_none()),
            "Whether a GPU's fault came from an untraced copy, or from a kernel that ended before the \
             driver reported it. The driver names no kernel, and only the page of an address.",
        ),
        (
            summary.definitions.stacks.is_empty()
                && (suspects().next().is_some() || process.queues.iter().any(is_stuck)),
            "The line that launched a kernel. `run --stacks` records it.",
        ),
        (
            packets().any(|packet| packet.kernel.is_some()),
            "Whether an unfinished kernel has started, or will ever end. The GPU reports only once it has.",
        ),
        (
            signals().next().is_some(),
            "A signal's value. It may be met already, and the host or another process may yet set it.",
        ),
        (
            signals().any(|signal| signal.completed_by.is_empty()),
            "Whether an untraced copy completes a signal. `run --memory-copy-trace` lists copies.",
        ),
        (
            packets().any(|packet| packet.call.is_none()),
            "The launching call, where none is named. `run --hip-trace` records calls, once they return.",
        ),
        (
            process.state == State::Idle,
            "What the host threads of an idle process are doing. A debugger shows that.",
        ),
        (
            summary.ending == Ending::CutShort,
            "Whether a process left by _exit or exec, or was killed. `aqltap run` records that for \
             its program, and from Linux 6.15 on for every process.",
        ),
        (
            process.how_ended.is_some() && packets().next().is_some(),
            "Whether a process's listed packets finished in its last moments.",
        ),
        (
            summary.ledger.filtered > 0 || running && !summary.capturing,
            "Packets that were filtered out, or came while capture was off. They may stand ahead of those listed.",
        ),
        (
            summary.in_flight.packets.iter().any(is_held),
            "What waits in the program's own ring, behind a packet that was held back. It is neither listed nor counted.",
        ),
        (
            summary.ledger.really_lost() > 0 || !summary.damage.is_empty(),
            "What was in the records that were lost.",
        ),
        (
            !summary.exact,
            "What happened after the last checkpoint, which lists only each queue's oldest packets. \
             On the process's own host, `explain` sees more.",
        ),
    ]
    .into_iter()
    .filter_map(|(applies, text)| applies.then_some(text))
    .collect()
}
