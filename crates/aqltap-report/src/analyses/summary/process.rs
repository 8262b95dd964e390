//! Describes one process for the summary, from all that its trace holds apart from the records.

use aqltap_trace::model::{self, Packet, Summary};
use aqltap_trace::read::Trace;

use super::{Counter, Ending, InFlight, Process, Report};
use crate::explain::fault_headline;
use crate::gather::names::KernelNames;
use crate::text::how_ended;

pub const RECORDS_LOST: &str = "the records were lost";

pub fn describe(trace: &Trace, summary: &Summary, names: &mut KernelNames) -> Process {
    let definitions = &summary.definitions;
    let in_flight = summary.in_flight.packets.iter().filter_map(|packet| {
        let Packet::Dispatch(dispatch) = packet else {
            return None;
        };
        Some(InFlight {
            name: names.of_kernel(definitions, dispatch.kernel).shown.clone(),
            queue: dispatch.queue,
            dispatch_id: dispatch.id,
            age_ns: summary.as_of_ns.saturating_sub(dispatch.submit_ns),
        })
    });
    let gpu_index = |node| definitions.agents.get(&node)?.gpu_index;
    let counters = summary.counters.iter().map(|counter| Counter {
        name: counter.name.clone(),
        gpu_index: counter.agent.and_then(gpu_index),
        value: counter.value,
    });
    let (process, faults) = (trace.process(), definitions.faults.iter());
    Process {
        rank: process.rank,
        pid: process.pid,
        host: process.host.clone(),
        command: process.command.clone(),
        file: trace.path().display().to_string(),
        ending: Ending::of(summary),
        how_ended: how_ended(summary.ending),
        lacks_its_end: summary.lacks_its_end(),
        ledger: summary.ledger,
        overwritten: summary.ledger.overwritten,
        ran_on: summary.ending == model::Ending::Snapshot,
        snapshot_reason: process.snapshot_reason.clone(),
        other_losses: summary.losses.by_kind().into(),
        in_flight: in_flight.collect(),
        notes: definitions.notes.iter().map(ToString::to_string).collect(),
        faults: Vec::from_iter(faults.map(|fault| fault_headline(definitions, fault))),
        counters: counters.collect(),
        damage: summary.damage.iter().map(ToString::to_string).collect(),
        ..Process::default()
    }
}

/// If no dispatch was recorded, returns the likely reason, judged by how far tracing got. `loaded`
/// says that the runtime showed us its agents, and `saw_queue` that a queue was created.
pub fn why_empty(report: &Report, loaded: bool, saw_queue: bool) -> Option<String> {
    let ledger = report.ledger;
    let noted = report.processes.iter().any(|p| !p.notes.is_empty());
    let damaged = report.processes.iter().any(|p| !p.damage.is_empty());
    let reason = match () {
        () if ledger.recorded > 0 => return None,
        () if report.window.is_some() => "the window holds none",
        () if ledger.seen > 0 && ledger.filtered == ledger.seen => {
            "every dispatch was filtered out, or came while capture was off"
        }
        () if ledger.overwritten > 0 => "they all made way for other records under --max-size",
        () if ledger.lost > 0 || report.processes.iter().any(|p| p.lacks_its_end) => RECORDS_LOST,
        () if ledger.seen > 0 => "no dispatch was seen to finish",
        () if damaged || report.processes.is_empty() => "the trace cannot be read",
        () if saw_queue => "the program created queues, but dispatched no kernel to them",
        () if loaded => "the runtime loaded aqltap, but aqltap saw no queue being created",
        () if noted => "the runtime started, but never loaded aqltap or was left alone by it",
        () => "the program never started the HSA runtime, or that found no device",
    };
    Some(reason.to_owned())
}
