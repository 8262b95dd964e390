//! Describes the faults that the runtime reported, and tells which kernel raised each as far as that
//! can be told. The runtime names no kernel, so the suspects are those that were running.

use aqltap_trace::model::{self, Definitions, Dispatch, FaultKind, Flags, Summary};
use serde::Serialize;

use super::buffers::{self, Buffer};
use super::{NAME, Packet};
use crate::text::{count, shorten};

/// The driver gives the address of a memory fault only to a page of this many bytes.
const PAGE: u64 = 4096;

/// An error that the runtime reported of a GPU or of a queue.
#[derive(Debug, Serialize)]
pub struct Fault {
    /// `memory`, `queue`, `reset` or `unknown`.
    pub kind: &'static str,
    /// Why it happened, in a few words.
    pub reason: String,
    /// The runtime's number for that reason.
    pub code: u32,
    /// The GPU's place among those that the process sees.
    pub gpu_index: Option<u32>,
    /// The queue that was stopped, if it is the error of one queue.
    pub queue: Option<u32>,
    /// For a memory fault, the start of the page that was touched, in hexadecimal.
    pub address: Option<String>,
    /// The buffer that the address lies in or beside.
    pub buffer: Option<Buffer>,
    /// How many recorded kernels were running. It is `None` if the process could not tell in time.
    pub running_count: Option<u32>,
    /// The first of those kernels, the likeliest first.
    pub running: Vec<Suspect>,
    /// All this in a few sentences.
    pub text: String,
}

/// A kernel that was running at a fault.
#[derive(Debug, Serialize)]
pub struct Suspect {
    /// Its queue.
    pub queue: u32,
    /// One of its arguments points into the fault's buffer or page.
    pub points_there: bool,
    /// Its dispatch. Its age is that at the fault.
    #[serde(flatten)]
    pub packet: Packet,
}

/// `packet` describes a dispatch.
pub fn describe(
    summary: &Summary,
    fault: &model::Fault,
    mut packet: impl FnMut(&Dispatch) -> Packet,
) -> Fault {
    let definitions = &summary.definitions;
    let suspect = |dispatch: &Dispatch| Suspect {
        queue: dispatch.queue,
        points_there: (definitions.arguments_of(dispatch))
            .is_some_and(|arguments| points_there(arguments, fault)),
        packet: Packet {
            age_ns: fault.at_ns.saturating_sub(dispatch.submit_ns),
            ..packet(dispatch)
        },
    };
    let mut running: Vec<_> = fault.running.iter().map(suspect).collect();
    running.sort_by_key(|suspect| !suspect.points_there);
    let buffer = (fault.pointee.as_ref())
        .map(|pointee| buffers::describe(definitions, pointee, fault.at_ns));

    let mut text = headline(definitions, fault);
    text += &blame(definitions, fault, &running);
    text += &other_suspects(summary, fault);
    if let Some(buffer) = &buffer {
        text += &format!(" The address is {}.", buffer.text);
    } else if fault.kind == FaultKind::Memory && fault.running_count.is_some() {
        text += match fault.address < PAGE {
            true => " The address is that of a null pointer.",
            false => " The address is near no buffer that aqltap knows of.",
        };
    }
    Fault {
        kind: match fault.kind {
            FaultKind::Memory => "memory",
            FaultKind::Queue => "queue",
            FaultKind::Reset => "reset",
            _ => "unknown",
        },
        reason: reason(fault),
        code: fault.code,
        gpu_index: gpu_index(definitions, fault),
        queue: (fault.queue != 0).then_some(fault.queue),
        address: (fault.kind == FaultKind::Memory).then(|| format!("{:#x}", fault.address)),
        buffer,
        running_count: fault.running_count,
        running,
        text,
    }
}

fn gpu_index(definitions: &Definitions, fault: &model::Fault) -> Option<u32> {
    definitions.agents.get(&fault.agent)?.gpu_index
}

/// What happened and where, as the start of a sentence.
pub fn headline(definitions: &Definitions, fault: &model::Fault) -> String {
    let gpu = gpu_index(definitions, fault).map_or("a GPU".into(), |index| format!("GPU {index}"));
    let what = match (fault.kind, fault.queue) {
        (FaultKind::Memory, _) => format!("Memory fault at {:#x} on {gpu}", fault.address),
        (FaultKind::Queue, 0) => format!("Error on an untraced queue of {gpu}"),
        (FaultKind::Queue, queue) => format!("Error on queue {queue} of {gpu}"),
        (FaultKind::Reset, _) => format!("Reset of {gpu}"),
        _ => format!("Fault on {gpu}"),
    };
    format!("{what} ({})", reason(fault))
}

/// `HSA_STATUS_ERROR_INVALID_PACKET_FORMAT`.
const INVALID_PACKET: u32 = 0x1009;

fn reason(fault: &model::Fault) -> String {
    /// The bits of `hsa_amd_memory_fault_reason_t`.
    const MEMORY: [(u32, &str); 8] = [
        (0, "page not present"),
        (1, "write to a read-only page"),
        (2, "page not executable"),
        (3, "page for the host only"),
        (4, "ECC error in DRAM"),
        (6, "ECC error in SRAM"),
        (31, "the GPU hung"),
        (5, "the address may not be exact"),
    ];
    let known = match (fault.kind, fault.code) {
        (FaultKind::Memory, mask) => {
            let set = MEMORY.iter().filter(|(bit, _)| mask >> bit & 1 != 0);
            &Vec::from_iter(set.map(|(_, words)| *words)).join(", ")
        }
        (FaultKind::Queue, 0x1001) => "workgroup too large",
        (FaultKind::Queue, 0x1003) => "too much LDS",
        (FaultKind::Queue, 0x1008) => "no memory for scratch",
        (FaultKind::Queue, INVALID_PACKET) => "invalid packet",
        (FaultKind::Queue, 0x100d) => "invalid dimensions",
        (FaultKind::Queue, 0x100f | 45) => "too many registers",
        (FaultKind::Queue, 0x1010) => "invalid code",
        (FaultKind::Queue, 0x1016) => "a trap or exception, as from a failed assert",
        (FaultKind::Queue, 41) => "access beyond the largest legal address",
        (FaultKind::Queue, 42) => "illegal instruction",
        (FaultKind::Queue, 43) => "memory fault",
        (FaultKind::Reset, 1) => "it hung",
        (FaultKind::Reset, 2) => "ECC error",
        _ => "",
    };
    match known {
        "" => format!("code {:#x}", fault.code),
        known => known.into(),
    }
}

fn points_there(arguments: &model::Arguments, fault: &model::Fault) -> bool {
    let identity = |it: &model::Pointee| (it.buffer.address, it.buffer.allocated_ns);
    let buffer = fault.pointee.as_ref().map(identity);
    let leads_there = |value: &model::Argument| {
        let pointer = value.bytes[..].try_into().ok().filter(|_| value.is_pointer);
        pointer.is_some_and(|it| u64::from_le_bytes(it) / PAGE == fault.address / PAGE)
            || (value.pointees.iter()).any(|pointee| Some(identity(pointee)) == buffer)
    };
    fault.kind == FaultKind::Memory && arguments.values.iter().any(leads_there)
}

/// The rest of the sentence that [`headline`] begins, which names the kernels.
fn blame(definitions: &Definitions, fault: &model::Fault, running: &[Suspect]) -> String {
    let Some(all) = fault.running_count else {
        return ". The process could not tell in time what was running.".into();
    };
    let was_read = |dispatch| {
        let arguments = definitions.arguments_of(dispatch);
        arguments.is_some_and(|it| it.values.iter().all(|value| !value.bytes.is_empty()))
    };
    let all_known = all as usize == running.len() && fault.running.iter().all(was_read);
    let kernels = count(all.into(), "kernel");
    match running {
        [] => ", while no recorded kernel was running.".into(),
        [only] => format!(", in kernel {}.", with_launch(only)),
        [first, second, ..] if all_known && first.points_there && !second.points_there => format!(
            ", probably in kernel {}: of the {kernels} that were running, only it has an argument \
             that points there. Also running: {}.",
            with_launch(first),
            list(&running[1..], all - 1)
        ),
        _ => format!(
            ", in one of the {kernels} that were running: {}.",
            list(running, all)
        ),
    }
}

fn name(suspect: &Suspect) -> String {
    let kernel = suspect.packet.kernel.as_ref();
    kernel.map_or_else(String::new, |kernel| shorten(&kernel.name, NAME).into())
}

fn with_launch(suspect: &Suspect) -> String {
    let (packet, mut text) = (&suspect.packet, name(suspect));
    if let Some(caller) = &packet.caller {
        text += &format!(", launched at {}", shorten(caller, NAME));
    }
    if let Some(range) = packet.captured_in.as_ref().or(packet.ranges.last()) {
        text += &format!(", inside {}", shorten(range, NAME));
    }
    text
}

/// The names of `suspects`, each once. `all` is how many kernels they stand for.
fn list(suspects: &[Suspect], all: u32) -> String {
    let mut names = Vec::new();
    for name in suspects.iter().map(name) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    if let more @ 1.. = (all as usize).saturating_sub(suspects.len()) {
        names.push(format!("and {more} more"));
    }
    names.join("; ")
}

/// A sentence on what else can have raised the fault, or nothing.
fn other_suspects(summary: &Summary, fault: &model::Fault) -> String {
    let shares = |dispatch: &Dispatch| dispatch.flags.contains(Flags::SHARED);
    let others = [
        (
            summary.ledger.filtered > 0 || summary.ledger.really_lost() > 0,
            "a kernel that was not recorded",
        ),
        (
            fault.kind == FaultKind::Queue && fault.code == INVALID_PACKET,
            "a packet that is no dispatch",
        ),
        (
            fault.running.iter().any(shares),
            "a kernel that shares a completion signal with one of these",
        ),
        (
            fault.kind != FaultKind::Queue && !summary.in_flight.copies.is_empty(),
            "a copy that was in flight",
        ),
    ];
    let others = others.iter().filter(|other| other.0).map(|other| other.1);
    match Vec::from_iter(others).join(", or ").as_str() {
        "" => String::new(),
        others => format!(" It may also have been {others}."),
    }
}
