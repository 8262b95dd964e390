//! Describes one process's work in flight, and which other work would complete the signals that it
//! waits for.

use aqltap_trace::model::{self, Barrier, BarrierKind, Flags, MemoryCopy, Summary};
use aqltap_trace::names::decode;
use rustc_hash::FxHashMap;

use super::{Cause, Completer, Kernel, Packet, PendingCopy, Process, Queue, QueueOrCopy};
use super::{Fault, PacketKind, Signal, SimilarPackets, State, Suspect, arguments, cycles, faults};
use crate::gather::history::{History, by_queue};
use crate::gather::names::{KernelNames, direction_name};
use crate::summary::Ending;
use crate::text::how_ended;

/// The most that an explanation lists of each of these: groups of packets behind a queue's oldest,
/// unfinished copies, pieces of work that would complete one signal, open ranges, and faults.
const RUNS: usize = 32;
const COPIES: usize = 256;
const COMPLETERS: usize = 256;
const OPEN_RANGES: usize = 16;
const FAULTS: usize = 64;

struct Describer<'a> {
    summary: &'a Summary,
    history: &'a History,
    names: &'a mut KernelNames,
    /// For each signal that something waits on, the work in flight that would complete it. Only the
    /// first such packet of each queue is listed.
    completers: FxHashMap<u64, Vec<CompletingWork<'a>>>,
}

/// A packet or copy in flight that would complete a signal: its queue or copy id, its sequence
/// number, and the packet itself, which is `None` for a copy.
type CompletingWork<'a> = (QueueOrCopy, u64, Option<&'a model::Packet>);

pub fn describe(
    summary: &Summary,
    history: &History,
    names: &mut KernelNames,
    timeout_ns: u64,
) -> Process {
    let (definitions, in_flight) = (&summary.definitions, &summary.in_flight);
    let mut describer = Describer::new(summary, history, names);
    let queues: Vec<_> = by_queue(summary).map(|q| describer.queue(q)).collect();
    let copies = in_flight.copies.iter().take(COPIES);
    let copies: Vec<_> = copies.map(|copy| describer.copy(copy)).collect();

    let faults = definitions.faults.iter().take(FAULTS);
    let faults = faults.map(|it| faults::describe(summary, it, |d| describer.dispatch(d).1));
    let faults = faults.collect();

    let ages = queues.iter().map(|queue| queue.stalled_ns);
    let oldest = ages.chain(copies.iter().map(|c| c.packet.age_ns)).max();
    let how_ended = how_ended(summary.ending);
    let was_stuck = how_ended.is_some() && oldest.is_some_and(|ns| ns >= timeout_ns);
    let stalled_ns = oldest.map(|age| age.min(summary.as_of_ns.saturating_sub(history.last_end)));
    let last_kernel =
        (history.last_kernel).map(|(_, kernel)| names.of_kernel(definitions, kernel).shown.clone());
    let open = &in_flight.ranges[in_flight.ranges.len().saturating_sub(OPEN_RANGES)..];
    let snapshot = definitions.process.snapshot_reason.iter();
    let snapshot = snapshot.map(|reason| format!("this is the state in a snapshot: {reason}"));
    let mut process = Process {
        rank: definitions.process.rank,
        pid: definitions.process.pid,
        host: definitions.process.host.clone(),
        state: match (Ending::of(summary), stalled_ns) {
            _ if was_stuck => State::CutShort,
            (Ending::Exited, _) => State::Exited,
            (Ending::Ended, _) => State::Ended,
            (Ending::CutShort, _) => State::CutShort,
            (Ending::Running, None) => State::Idle,
            (Ending::Running, Some(ns)) if ns < timeout_ns => State::Busy,
            (Ending::Running, Some(_)) => State::Hung,
        },
        how_ended,
        capturing: summary.capturing,
        launched: summary.ledger.seen,
        finished: summary.ledger.seen.saturating_sub(summary.ledger.in_flight),
        stalled_ns: stalled_ns.unwrap_or(0),
        last_kernel,
        faults,
        queues,
        copies,
        copies_in_flight: in_flight.copies.len(),
        cycles: Vec::new(),
        open_ranges: open.iter().map(|r| decode(&r.text).into()).collect(),
        notes: snapshot
            .chain(definitions.notes.iter().map(ToString::to_string))
            .collect(),
    };
    if process.how_ended.is_some() {
        blame_only_what_was_stuck(&mut process, timeout_ns);
    }
    blame_faults(&mut process);
    // Deadlocks are not looked for in a process that is or was still finishing packets. There, what
    // looks like a cycle is only a signal that the program reuses.
    if process.state != State::Busy && (process.how_ended.is_none() || was_stuck) {
        cycles::mark(&mut process);
    }
    process
}

/// Takes the blame off the work of an ended process that had not stood still for the timeout.
/// Whatever was running when a process ended is in flight, however healthy it was.
fn blame_only_what_was_stuck(process: &mut Process, timeout_ns: u64) {
    let queues = (process.queues.iter_mut()).map(|q| (q.stalled_ns, &mut q.cause));
    let copies = (process.copies.iter_mut()).map(|c| (c.packet.age_ns, &mut c.cause));
    for (_, cause) in queues.chain(copies).filter(|(ns, _)| *ns < timeout_ns) {
        *cause = Cause::NotSeenToFinish;
    }
}

/// Puts a queue down to a fault if that has stopped it, or if its oldest packet was running then.
fn blame_faults(process: &mut Process) {
    for queue in &mut process.queues {
        let is_oldest =
            |it: &Suspect| (it.queue, it.packet.sequence) == (queue.id, queue.oldest.sequence);
        let hit = |it: &Fault| it.queue == Some(queue.id) || it.running.iter().any(is_oldest);
        if process.faults.iter().any(hit) {
            queue.cause = Cause::Fault;
        }
    }
}

impl<'a> Describer<'a> {
    fn new(summary: &'a Summary, history: &'a History, names: &'a mut KernelNames) -> Self {
        let packets = summary.in_flight.packets.iter().map(|packet| {
            let (queue, sequence) = packet.place();
            (
                packet.signal(),
                QueueOrCopy::Queue(queue),
                sequence,
                Some(packet),
            )
        });
        let copies = summary.in_flight.copies.iter();
        let copies = copies.map(|copy| (copy.signal, QueueOrCopy::Copy(copy.id), copy.id, None));
        let mut completers = FxHashMap::<_, Vec<CompletingWork>>::default();
        for (signal, place, sequence, packet) in packets.chain(copies) {
            if history.lookups.signals.contains_key(&signal) {
                let known = completers.entry(signal).or_default();
                if known.len() < COMPLETERS && known.last().is_none_or(|last| last.0 != place) {
                    known.push((place, sequence, packet));
                }
            }
        }
        Self {
            summary,
            history,
            names,
            completers,
        }
    }

    fn since(&self, ns: u64) -> u64 {
        self.summary.as_of_ns.saturating_sub(ns)
    }

    fn name(&mut self, packet: &model::Packet) -> String {
        let definitions = &self.summary.definitions;
        match packet {
            model::Packet::Dispatch(d) => self.names.of_kernel(definitions, d.kernel).shown.clone(),
            model::Packet::Barrier(_) => "barrier".into(),
        }
    }

    fn queue(&mut self, packets: &[model::Packet]) -> Queue {
        let (id, _) = packets[0].place();
        let (cause, oldest) = match &packets[0] {
            model::Packet::Dispatch(d) => self.dispatch(d),
            model::Packet::Barrier(b) => self.barrier(b),
        };
        let kernel = |packet: &model::Packet| match packet {
            model::Packet::Dispatch(d) => Some(d.kernel),
            model::Packet::Barrier(_) => None,
        };
        let runs = packets[1..].chunk_by(|a, b| kernel(a) == kernel(b));
        let behind = runs.take(RUNS).map(|run| SimilarPackets {
            name: self.name(&run[0]),
            count: run.len() as u64,
        });
        let behind = behind.collect();
        let mut last_end = self.history.queues.get(&id).copied().unwrap_or(0);
        if let model::Packet::Dispatch(d) = &packets[0] {
            last_end = last_end.max(d.sent_ns().unwrap_or(0));
        }
        let agent = self.summary.definitions.agent_of_queue(id);
        Queue {
            id,
            gpu_index: agent.and_then(|agent| agent.gpu_index),
            depth: self.summary.in_flight.depths.get(&id).copied().unwrap_or(0),
            cause,
            stalled_ns: oldest.age_ns.min(self.since(last_end)),
            oldest,
            behind,
        }
    }

    /// Returns a description in which only the fields about the launch are filled in: how long ago
    /// it was, and its thread, API call, marker ranges and call stack.
    fn launch_fields(
        &self,
        submit_ns: u64,
        thread: u32,
        correlation: u64,
        range: u64,
        stack: u32,
    ) -> Packet {
        let stacks = &self.summary.definitions.stacks;
        let frames = |id| Vec::from_iter(stacks.frames(id).iter().map(ToString::to_string));
        let (ranges, calls) = (&self.history.ranges, &self.history.lookups.calls);
        let enclosing = ranges.enclosing(ranges.path(range)).into_iter().rev();
        Packet {
            kind: PacketKind::Other,
            sequence: 0,
            age_ns: self.since(submit_ns),
            thread,
            call: calls.get(&correlation).cloned().flatten(),
            ranges: enclosing.map(|n| ranges.names()[n].to_string()).collect(),
            caller: stacks.caller(stack).map(|caller| caller.to_string()),
            stack: frames(stack),
            captured_in: stacks.captured_in(stack).map(Into::into),
            replayed_by: stacks.replayed_by(stack).map(frames).unwrap_or_default(),
            kernel: None,
            waits_for: Vec::new(),
        }
    }

    fn dispatch(&mut self, d: &model::Dispatch) -> (Cause, Packet) {
        let earlier = self.history.kernels.get(&d.kernel);
        let (earlier_calls, longest_ns) = earlier.copied().unwrap_or_default();
        let packet = Packet {
            kind: PacketKind::Dispatch,
            sequence: d.sequence,
            kernel: Some(Kernel {
                name: self.name(&model::Packet::Dispatch(*d)),
                dispatch_id: d.id,
                grid: d.grid,
                workgroup: d.workgroup,
                earlier_calls,
                longest_ns,
                arguments: arguments::describe(&self.summary.definitions, d),
            }),
            ..self.launch_fields(d.submit_ns, d.thread, d.correlation, d.range, d.stack)
        };
        match d.sent_ns() {
            Some(_) => (Cause::Kernel, packet),
            None => (Cause::Throttled, packet),
        }
    }

    fn barrier(&mut self, b: &Barrier) -> (Cause, Packet) {
        let mut waits_for: Vec<_> = b.dependencies().map(|s| self.signal(s)).collect();
        let kind = match b.kind() {
            BarrierKind::And => PacketKind::BarrierAnd,
            BarrierKind::Or => PacketKind::BarrierOr,
            BarrierKind::Value => PacketKind::BarrierValue,
            _ => PacketKind::Other,
        };
        if let (BarrierKind::Value, [signal]) = (b.kind(), &mut waits_for[..]) {
            signal.condition = Some(condition(b));
        }
        let cause = match cause_of_wait(&waits_for, b.kind() == BarrierKind::Or) {
            Some(Cause::HostSignal) if b.flags.contains(Flags::INJECTED) => Cause::Throttled,
            Some(cause) => cause,
            None if b.flags.contains(Flags::DEFERRED) => Cause::Throttled,
            None => Cause::Queued,
        };
        let packet = Packet {
            kind,
            sequence: b.sequence,
            waits_for,
            ..self.launch_fields(b.submit_ns, b.thread, b.correlation, b.range, b.stack)
        };
        (cause, packet)
    }

    fn copy(&mut self, copy: &MemoryCopy) -> PendingCopy {
        let signals = copy.dependencies.into_iter().filter(|&signal| signal != 0);
        let waits_for: Vec<_> = signals.map(|signal| self.signal(signal)).collect();
        let met = |s: &Signal| s.completed_by.is_empty() && s.last_completed_ns.is_some();
        let waiting = cause_of_wait(&waits_for, false).filter(|_| !waits_for.iter().all(met));
        PendingCopy {
            direction: direction_name(copy.direction),
            bytes: copy.bytes,
            cause: waiting.unwrap_or(Cause::Copy),
            packet: Packet {
                kind: PacketKind::Copy,
                sequence: copy.id,
                waits_for,
                ..self.launch_fields(
                    copy.submit_ns,
                    copy.thread,
                    copy.correlation,
                    copy.range,
                    copy.stack,
                )
            },
        }
    }

    fn signal(&mut self, handle: u64) -> Signal {
        let completers = self.completers.get(&handle).cloned().unwrap_or_default();
        let completed_by = completers
            .into_iter()
            .map(|(place, sequence, packet)| Completer {
                place,
                sequence,
                name: packet.map_or("copy".into(), |packet| self.name(packet)),
            })
            .collect();
        let last = self.history.lookups.signals.get(&handle).copied().flatten();
        Signal {
            handle: format!("{handle:#x}"),
            condition: None,
            completed_by,
            last_completed_ns: last.map(|end| self.since(end)),
        }
    }
}

/// Decides whether a wait for `signals` is held up by other work in flight or by the host. `any`
/// says that one signal is enough, as for a barrier-OR.
///
/// If all signals are needed, work in flight gets the blame whenever it would complete one of them,
/// because the host may have set the others already. If any one is enough, none has been set, so
/// the host gets the blame unless work in flight would complete every one.
fn cause_of_wait(signals: &[Signal], any: bool) -> Option<Cause> {
    let mut pending = signals.iter().map(|s| !s.completed_by.is_empty());
    let on_work = match any {
        true => pending.all(|pending| pending),
        false => pending.any(|pending| pending),
    };
    let cause = match on_work {
        true => Cause::Dependency,
        false => Cause::HostSignal,
    };
    (!signals.is_empty()).then_some(cause)
}

fn condition(barrier: &Barrier) -> String {
    let [_, value, mask, test, _] = barrier.words;
    let test = ["==", "!=", "<", ">="].get(test as u32 as usize);
    let comparison = format!("{} {}", test.unwrap_or(&"?"), value as i64);
    match mask {
        u64::MAX => comparison,
        _ => format!("& {mask:#x} {comparison}"),
    }
}
