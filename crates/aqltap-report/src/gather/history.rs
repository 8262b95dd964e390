//! Gathers what a process's finished records say about the work that it still has in flight.

use aqltap_trace::model::{
    Barrier, Call, Definitions, Dispatch, MemoryCopy, Packet, Range, Summary,
};
use aqltap_trace::read::{Error, Trace, Visitor, Wants};
use rustc_hash::FxHashMap;

use super::ranges::RangeNames;

#[derive(Default)]
pub struct History {
    /// When each queue last finished a packet, by queue id.
    pub queues: FxHashMap<u32, u64>,
    /// When any packet or copy last finished.
    pub last_end: u64,
    /// The end time and the kernel id of the dispatch that finished last.
    pub last_kernel: Option<(u64, u32)>,
    /// For each kernel id, how many of its dispatches have finished and the longest time that one
    /// took.
    pub kernels: FxHashMap<u32, (u64, u64)>,
    pub ranges: RangeNames,
    pub lookups: Lookups,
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
    let summary = trace.read(&mut history)?;
    let lookups = &mut history.lookups;
    lookups.as_of = summary.as_of_ns;
    for queue in by_queue(&summary) {
        match &queue[0] {
            Packet::Dispatch(d) => lookups.seek(d.correlation, []),
            Packet::Barrier(b) => lookups.seek(b.correlation, b.dependencies()),
        }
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

/// Returns when a packet or copy ended. If its times are suspect, the time of its submission is the
/// best that we know.
fn end_of(suspect: bool, submit_ns: u64, end_ns: u64) -> u64 {
    if suspect {
        submit_ns
    } else {
        end_ns.max(submit_ns)
    }
}

impl History {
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

    fn dispatch(&mut self, _: &Definitions, d: &Dispatch) {
        let end = end_of(d.suspect(), d.submit_ns, d.end_ns);
        self.finished(d.queue, end);
        self.last_kernel = self.last_kernel.max(Some((end, d.kernel)));
        if !d.suspect() {
            let (calls, longest) = self.kernels.entry(d.kernel).or_default();
            (*calls, *longest) = (*calls + 1, d.duration_ns().max(*longest));
        }
    }

    fn barrier(&mut self, _: &Definitions, b: &Barrier) {
        self.finished(b.queue, end_of(b.suspect(), b.submit_ns, b.end_ns));
    }

    fn copy(&mut self, _: &Definitions, copy: &MemoryCopy) {
        self.last_end = self
            .last_end
            .max(end_of(copy.suspect, copy.submit_ns, copy.end_ns));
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

    fn dispatch(&mut self, _: &Definitions, d: &Dispatch) {
        self.completed(d.signal, end_of(d.suspect(), d.submit_ns, d.end_ns));
    }

    fn barrier(&mut self, _: &Definitions, b: &Barrier) {
        self.completed(b.signal, end_of(b.suspect(), b.submit_ns, b.end_ns));
    }

    fn copy(&mut self, _: &Definitions, copy: &MemoryCopy) {
        self.completed(
            copy.signal,
            end_of(copy.suspect, copy.submit_ns, copy.end_ns),
        );
    }

    fn call(&mut self, definitions: &Definitions, call: &Call<'_>) {
        if let Some(name) = self.calls.get_mut(&call.correlation) {
            *name = definitions.api_name(call.domain, call.api).map(Into::into);
        }
    }
}
