//! Loads traces into memory, and compares them with the software GPU's log of what it ran.

use std::collections::BTreeMap;
use std::path::Path;

use aqltap_softgpu::log;
use aqltap_testbed::Outcome;
use aqltap_trace::model::{Barrier, Dispatch, Flags, Summary};
use aqltap_trace::read::{Records, Trace, TraceSet};

const TOLERANCE_NS: u64 = 1000;

/// One process's whole trace, in memory. Its dispatches and barriers are sorted by queue, and then
/// by their position in the queue.
pub struct Traced {
    pub records: Records,
    pub summary: Summary,
}

impl Traced {
    /// Loads every trace in `dir`, in the order in which their processes started.
    #[track_caller]
    pub fn all(dir: &Path) -> Vec<Self> {
        let set = TraceSet::open([dir]).expect("there is a trace folder");
        assert!(set.unreadable.is_empty(), "{:?}", set.unreadable);
        let load = |trace: &Trace| {
            let (mut records, summary) = trace.load().expect("the trace is readable");
            records.dispatches.sort_by_key(|d| (d.queue, d.sequence));
            records.barriers.sort_by_key(|b| (b.queue, b.sequence));
            Self { records, summary }
        };
        let mut all: Vec<_> = set.traces.iter().map(load).collect();
        all.sort_by_key(|trace| trace.summary.definitions.process.start_ns);
        all
    }

    /// Loads a run's trace, and panics unless the run left exactly one.
    #[track_caller]
    pub fn of(outcome: &Outcome) -> Self {
        let mut all = Self::all(&outcome.trace_dir());
        assert_eq!(all.len(), 1, "traces in the folder");
        all.remove(0)
    }

    pub fn dispatches(&self) -> &[Dispatch] {
        &self.records.dispatches
    }

    pub fn barriers(&self) -> &[Barrier] {
        &self.records.barriers
    }

    /// The mangled name of a dispatch's kernel.
    pub fn name(&self, dispatch: &Dispatch) -> String {
        let kernel = &self.summary.definitions.kernels[&dispatch.kernel];
        String::from_utf8_lossy(&kernel.name).into_owned()
    }

    /// The width of each dispatch's grid, by which many test programs number their dispatches.
    pub fn widths(&self) -> Vec<u32> {
        self.dispatches().iter().map(|d| d.grid[0]).collect()
    }

    /// How many dispatches have `flag`, and how many barriers.
    pub fn flagged(&self, flag: Flags) -> [usize; 2] {
        let dispatches = self.dispatches().iter().filter(|d| d.flags.contains(flag));
        let barriers = self.barriers().iter().filter(|b| b.flags.contains(flag));
        [dispatches.count(), barriers.count()]
    }

    /// The dispatches of the kernels whose mangled names contain `text`.
    pub fn named(&self, text: &str) -> Vec<&Dispatch> {
        let matches = |dispatch: &&Dispatch| self.name(dispatch).contains(text);
        self.dispatches().iter().filter(matches).collect()
    }

    fn assert_complete(&self) {
        let (ledger, count) = (self.summary.ledger, self.dispatches().len() as u64);
        assert!(ledger.balances(), "{ledger:?}");
        assert_eq!((ledger.seen, ledger.recorded), (count, count), "{ledger:?}");
        assert!(self.summary.damage.is_empty(), "{:?}", self.summary.damage);

        let mut ids: Vec<_> = self.dispatches().iter().map(|d| d.id).collect();
        ids.sort_unstable();
        ids.dedup();
        assert_eq!(ids.len() as u64, count, "dispatch ids repeat");
    }

    fn assert_queue_equals(&self, recorded: &[Dispatch], ran: &[&log::Packet]) {
        let agent = self.summary.definitions.agent_of_queue(recorded[0].queue);
        let gpu = agent.expect("the queue's agent is defined").node - 1;
        for (place, (ours, truth)) in recorded.iter().zip(ran).enumerate() {
            let context = || format!("dispatch {place} of its queue\n{ours:?}\n{truth:?}");
            assert_eq!(
                (
                    gpu,
                    &self.name(ours),
                    ours.header,
                    ours.grid,
                    ours.workgroup
                ),
                (
                    truth.gpu,
                    &truth.name,
                    truth.header,
                    truth.grid,
                    truth.workgroup
                ),
                "{}",
                context()
            );
            assert_eq!(
                (ours.lds, ours.scratch),
                (truth.group_segment_size, truth.private_segment_size),
                "{}",
                context()
            );
            let error_ns = stamp_error_ns(truth, ours.start_ns, ours.end_ns);
            assert!(error_ns <= TOLERANCE_NS, "{error_ns} ns off: {}", context());
            assert!(!ours.suspect(), "suspect times: {}", context());
        }
        assert_eq!(recorded.len(), ran.len(), "dispatches recorded and run");
        assert!(
            recorded.is_sorted_by_key(|d| d.id),
            "ids fall along a queue"
        );
    }
}

/// Checks that the run's traces hold exactly the dispatches that the software GPU ran for the
/// program: the same names, GPUs, sizes and order in each queue, times within a microsecond, and
/// nothing lost or left in flight. Returns the first trace.
#[track_caller]
pub fn assert_trace_equals_gpu_log(outcome: &Outcome) -> Traced {
    // The trace and the GPU's log both number queues in the order of their creation, but the log
    // also counts the runtime's internal queues. Queues are therefore matched by their order, and
    // not by their numbers.
    let logs = outcome.gpu_logs();
    let mut ran: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for process in &logs {
        for queue in process.queues.iter().filter(|queue| !queue.internal) {
            assert_eq!(queue.assumed_rings, 0, "a doorbell was missed: {queue:?}");
        }
        // In a long test, a later process may get the same pid.
        let began_ns = process.packets.first().map(|packet| packet.start_ns);
        for packet in process.application_dispatches() {
            ran.entry((process.pid, began_ns, packet.queue))
                .or_default()
                .push(packet);
        }
    }
    assert!(!ran.is_empty(), "the software GPU ran no kernel");

    let mut traces = Traced::all(&outcome.trace_dir());
    let mut recorded = Vec::new();
    for trace in &traces {
        trace.assert_complete();
        let queues = trace.dispatches().chunk_by(|a, b| a.queue == b.queue);
        recorded.extend(queues.map(|queue| (trace, queue)));
    }
    recorded.sort_by_key(|(trace, _)| trace.summary.definitions.process.pid);

    assert_eq!(
        recorded.len(),
        ran.len(),
        "queues with dispatches, recorded and run"
    );
    for ((trace, queue), ((pid, ..), ran)) in recorded.iter().zip(&ran) {
        assert_eq!(trace.summary.definitions.process.pid, *pid);
        trace.assert_queue_equals(queue, ran);
    }
    traces.remove(0)
}

/// By how much a start or an end time differs from the one in the software GPU's log, at most.
pub fn stamp_error_ns(truth: &log::Packet, start_ns: u64, end_ns: u64) -> u64 {
    let at_start = start_ns.abs_diff(truth.start_ns);
    at_start.max(end_ns.abs_diff(truth.end_ns))
}

/// The one trace in `dir`, which may still be being written.
pub fn only_trace(dir: &Path) -> Trace {
    let mut traces = TraceSet::open([dir]).expect("there is a folder").traces;
    assert_eq!(traces.len(), 1, "traces in the folder");
    traces.remove(0)
}
