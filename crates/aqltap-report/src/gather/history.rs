//! Gathers what a process's finished records say about the work that it still has in flight.

use std::mem;

use aqltap_trace::make;
use aqltap_trace::model::{
    Barrier, Call, Definitions, Dispatch, Ending, Flags, MemoryCopy, Packet, Range, Summary,
};
use aqltap_trace::read::{Error, Trace, Visitor, Wants};
use rustc_hash::FxHashMap;

use super::ranges::RangeNames;

/// All its times are on the host's clock.
#[derive(Default)]
pub struct History {
    /// When each queue last finished a packet, by queue id.
    pub queues: FxHashMap<u32, u64>,
    /// When any packet or copy last finished.
    pub last_end: u64,
    /// The end time and the kernel id of the dispatch that finished last.
    pub last_kernel: Option<(u64, u32)>,
    /// For each kernel id, how many of its dispatches have finished and the longest time that one
    /// took, which is 0 if none was timed.
    pub kernels: FxHashMap<u32, (u64, u64)>,
    /// For each queue whose latest dispatch to finish was untimed, the id of that dispatch and of its
    /// kernel.
    untimed: FxHashMap<u32, (u64, u32)>,
    pub ranges: RangeNames,
    pub lookups: Lookups,
    /// In a window or a snapshot, the time that it describes, and the packets that ended only later.
    until: Option<u64>,
    ended_later: Vec<Packet>,
}

/// The calls and signals that the work in flight refers to. Which those are is known only at the
/// end of the first reading of the trace, so they are looked up in a second.
#[derive(Default)]
pub struct Lookups {
    /// For the correlation id of each call that launched work in flight, the function's name once
    /// the call's record has been found.
    pub calls: FxHashMap<u64, Option<String>>,
    /// For each signal that work in flight waits on, when a packet or a copy last completed it, if
    /// any did.
    pub signals: FxHashMap<u64, Option<u64>>,
    as_of: u64,
}

pub fn read(trace: &Trace) -> Result<(Summary, History), Error> {
    let mut history = History::default();
    let summary = history.read(trace)?;
    let lookups = &mut history.lookups;
    lookups.as_of = summary.as_of_ns;
    for queue in by_queue(&summary) {
        match &queue[0] {
            Packet::Dispatch(d) => lookups.seek(d.correlation, []),
            Packet::Barrier(b) => lookups.seek(b.correlation, b.dependencies()),
        }
    }
    for dispatch in summary.definitions.faults.iter().flat_map(|it| &it.running) {
        lookups.seek(dispatch.correlation, []);
    }
    for copy in &summary.in_flight.copies {
        lookups.seek(copy.correlation, copy.dependencies);
    }
    if !lookups.wants().is_empty() {
        trace.read(lookups)?;
    }
    Ok((summary, history))
}

/// The packets in flight on each queue that has any, oldest first.
pub fn by_queue(summary: &Summary) -> impl Iterator<Item = &[Packet]> {
    (summary.in_flight.packets).chunk_by(|a, b| a.place().0 == b.place().0)
}

/// Returns when a packet or copy ended, on the host's clock. If it has no times to use, the time of
/// its submission is the best that we know.
fn end_of(has_times: bool, submit_ns: u64, end_ns: u64, clock_offset_ns: i64) -> u64 {
    if has_times {
        end_ns.saturating_sub_signed(clock_offset_ns).max(submit_ns)
    } else {
        submit_ns
    }
}

fn end_of_dispatch(definitions: &Definitions, d: &Dispatch) -> u64 {
    let offset_ns = definitions.clock_offset_of_queue_ns(d.queue);
    end_of(d.has_times(), d.submit_ns, d.end_ns, offset_ns)
}

fn end_of_barrier(definitions: &Definitions, b: &Barrier) -> u64 {
    let offset_ns = definitions.clock_offset_of_queue_ns(b.queue);
    end_of(b.has_times(), b.submit_ns, b.end_ns, offset_ns)
}

/// The trace does not say which GPU stamped a copy. We take it to be the source, or the destination
/// if the source is no GPU.
fn end_of_copy(definitions: &Definitions, copy: &MemoryCopy) -> u64 {
    let clocks = &definitions.clocks;
    let clock = clocks.get(&copy.source).or(clocks.get(&copy.destination));
    let offset_ns = clock.map_or(0, |clock| clock.estimate_ns());
    end_of(!copy.suspect, copy.submit_ns, copy.end_ns, offset_ns)
}

impl History {
    /// Reads the finished records of a trace.
    pub fn read(&mut self, trace: &Trace) -> Result<Summary, Error> {
        if trace.window().is_some() || trace.process().snapshot_reason.is_some() {
            let summary = trace.summary()?;
            self.until = (summary.ending == Ending::Snapshot).then_some(summary.as_of_ns);
        }
        let mut summary = trace.read(self)?;
        let in_flight = &mut summary.in_flight;
        for packet in self.ended_later.drain(..) {
            *in_flight.depths.entry(packet.place().0).or_default() += 1;
            summary.ledger.in_flight += u64::from(matches!(packet, Packet::Dispatch(_)));
            in_flight.packets.push(packet);
        }
        in_flight.packets.sort_by_key(Packet::place);
        // An untimed dispatch may have ended long after its submission. Going by that alone, a queue
        // that is working through many of them would seem to be stuck.
        let (untimed, end) = (mem::take(&mut self.untimed), summary.last_untimed_end_ns);
        untimed.keys().for_each(|&queue| self.finished(queue, end));
        let last_untimed = untimed.into_values().max().map(|(_, kernel)| (end, kernel));
        self.last_kernel = self.last_kernel.max(last_untimed);
        Ok(summary)
    }

    #[inline]
    fn finished(&mut self, queue: u32, end: u64) {
        let last = self.queues.entry(queue).or_default();
        *last = end.max(*last);
        self.last_end = end.max(self.last_end);
    }
}

impl Visitor for History {
    fn wants(&self) -> Wants {
        Wants::DISPATCHES | Wants::BARRIERS
    }

    fn dispatch(&mut self, definitions: &Definitions, d: &Dispatch) {
        let end = end_of_dispatch(definitions, d);
        if self.until.is_some_and(|until| end > until) {
            let unfinished = make!(Dispatch {
                start_ns: if d.flags.contains(Flags::DEFERRED) {
                    d.start_ns
                } else {
                    0
                },
                end_ns: 0,
                ..*d
            });
            return self.ended_later.push(Packet::Dispatch(unfinished));
        }
        self.finished(d.queue, end);
        self.last_kernel = self.last_kernel.max(Some((end, d.kernel)));
        if !d.suspect() {
            let (calls, longest) = self.kernels.entry(d.kernel).or_default();
            (*calls, *longest) = (*calls + 1, d.duration_ns().max(*longest));
        }
        if d.untimed() {
            self.untimed.insert(d.queue, (d.id, d.kernel));
        } else if !self.untimed.is_empty() {
            self.untimed.remove(&d.queue);
        }
    }

    fn barrier(&mut self, definitions: &Definitions, b: &Barrier) {
        match end_of_barrier(definitions, b) {
            end if self.until.is_some_and(|until| end > until) => {
                self.ended_later.push(Packet::Barrier(*b))
            }
            end => self.finished(b.queue, end),
        }
    }

    fn copy(&mut self, definitions: &Definitions, copy: &MemoryCopy) {
        self.last_end = self.last_end.max(end_of_copy(definitions, copy));
    }

    fn range_opened(&mut self, _: &Definitions, range: &Range) {
        self.ranges.open(range);
    }
}

impl Lookups {
    fn seek(&mut self, correlation: u64, signals: impl IntoIterator<Item = u64>) {
        if correlation != 0 {
            self.calls.insert(correlation, None);
        }
        let signals = signals.into_iter().filter(|&signal| signal != 0);
        self.signals.extend(signals.map(|signal| (signal, None)));
    }

    #[inline]
    fn completed(&mut self, signal: u64, end: u64) {
        // A running process has recorded more since the first reading of its trace. Completions
        // after that reading are ignored, so that both readings describe the same instant.
        if let Some(last) = self.signals.get_mut(&signal).filter(|_| end <= self.as_of) {
            *last = Some(end).max(*last);
        }
    }
}

impl Visitor for Lookups {
    fn wants(&self) -> Wants {
        let mut wants = Wants::empty();
        wants.set(
            Wants::DISPATCHES | Wants::BARRIERS,
            !self.signals.is_empty(),
        );
        wants.set(Wants::CALLS, !self.calls.is_empty());
        wants
    }

    fn dispatch(&mut self, definitions: &Definitions, d: &Dispatch) {
        self.completed(d.signal, end_of_dispatch(definitions, d));
    }

    fn barrier(&mut self, definitions: &Definitions, b: &Barrier) {
        self.completed(b.signal, end_of_barrier(definitions, b));
    }

    fn copy(&mut self, definitions: &Definitions, copy: &MemoryCopy) {
        self.completed(copy.signal, end_of_copy(definitions, copy));
    }

    fn call(&mut self, definitions: &Definitions, call: &Call<'_>) {
        if let Some(name) = self.calls.get_mut(&call.correlation) {
            *name = definitions.api_name(call.domain, call.api).map(Into::into);
        }
    }
}
