//! What a job's queues are doing, or were doing when it died, and what they wait for. The fields
//! are those of `aqltap explain --json`, and times are nanoseconds.

mod arguments;
mod buffers;
mod cycles;
mod faults;
mod findings;
mod hangs;
mod queues;
mod ranks;

use std::fmt;
use std::time::Duration;

use aqltap_trace::read::TraceSet;
use serde::Serialize;

use crate::gather::history;
use crate::gather::names::{KernelNames, Naming};

pub use arguments::{Argument, Pointer};
pub use buffers::Buffer;
pub(crate) use faults::headline as fault_headline;
pub use faults::{Fault, Suspect};
pub use hangs::HangDetector;

/// The most characters of a name that are put in a sentence.
const NAME: usize = 120;

/// What [`explain`] looks at.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// A process is hung once it has had work pending, and finished none, for this long.
    pub hang_timeout: Duration,
    /// Include processes that ended before the latest job began.
    pub all: bool,
    /// How kernels are named.
    pub naming: Naming,
}

/// The state of a job.
#[derive(Debug, Serialize)]
pub struct Explanation {
    /// The gravest of its processes' states.
    pub state: State,
    /// The threshold for [`State::Hung`].
    pub hang_timeout_ns: u64,
    /// The root causes, the most telling first. A healthy job has none.
    pub findings: Vec<Finding>,
    /// The ranks that have got least far, unless all are level.
    pub behind: Option<Behind>,
    /// The processes, sorted by rank, host and start time.
    pub processes: Vec<Process>,
    /// How many processes were left out, since they ended before this job began.
    pub earlier_processes: usize,
    /// What the traces cannot tell.
    pub unknown: Vec<&'static str>,
    /// Files that could not be read.
    pub unreadable: Vec<String>,
}

/// The state of a process or a job. The variants are in order from the least to the most serious.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum State {
    /// It left of its own accord, by `exit`, `_exit` or `exec`.
    Exited,
    /// It had no work in flight, and was stopped as a worker or ended in an unknown way.
    Ended,
    /// It runs, with no work pending.
    Idle,
    /// It has work pending, and has not waited too long.
    Busy,
    /// It was killed, or may have been and had work in flight, or left while its work was stuck.
    CutShort,
    /// It has work pending, and none has finished within the timeout.
    Hung,
}

/// What a queue, a copy or a job is held up by. The variants are in order from the most to the
/// least likely to be the root cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// The runtime reported a fault of a GPU or an error on a queue.
    Fault,
    /// Its process was cut short.
    CutShort,
    /// It waits, by way of others or not, for itself.
    Cycle,
    /// A rank has got less far than the others.
    RankBehind,
    /// A kernel has not finished.
    Kernel,
    /// A copy has not finished.
    Copy,
    /// It waits for a signal that nothing in flight will complete.
    HostSignal,
    /// A limit or another interceptor holds it back.
    Throttled,
    /// A barrier that waits for no signal has not been processed.
    Queued,
    /// It waits for another queue or a copy, which has a cause of its own.
    Dependency,
    /// Its process ended before it had waited long enough to count as stuck.
    NotSeenToFinish,
}

/// One root cause.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// Its kind.
    pub cause: Cause,
    /// The process, by its place in [`Explanation::processes`].
    pub process: usize,
    /// The queues that it is about.
    pub queues: Vec<u32>,
    /// The finding, as a sentence.
    pub text: String,
}

/// The ranks that have finished the fewest dispatches or, of those, launched the fewest.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Behind {
    pub ranks: Vec<u32>,
    pub finished: u64,
    pub launched: u64,
    /// The same two counts for the rank that has got next least far.
    pub next_finished: u64,
    pub next_launched: u64,
}

/// One process.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Process {
    pub rank: Option<u32>,
    pub pid: u32,
    pub host: String,
    pub state: State,
    /// How it ended, as the rest of a sentence about it. It is `None` if the process runs, or
    /// exited in the ordinary way.
    pub how_ended: Option<String>,
    pub capturing: bool,
    /// Dispatches that it has submitted, recorded or not.
    pub launched: u64,
    /// The dispatches that it has submitted and that are no longer in flight.
    pub finished: u64,
    /// For how long it has had work pending and finished none. 0 if none is pending.
    pub stalled_ns: u64,
    /// The kernel that finished last.
    pub last_kernel: Option<String>,
    /// The faults that the runtime reported, in order.
    pub faults: Vec<Fault>,
    /// The queues that have work pending.
    pub queues: Vec<Queue>,
    /// The oldest copies that have not finished.
    pub copies: Vec<PendingCopy>,
    /// How many copies have not finished, whether or not they are listed.
    #[serde(skip)]
    pub copies_in_flight: usize,
    /// The deadlocks. In each, every member waits for the next, and the last waits for the first.
    pub cycles: Vec<Vec<QueueOrCopy>>,
    /// The marker ranges that are open, newest last.
    pub open_ranges: Vec<String>,
    /// What the tool library wants the user to know.
    pub notes: Vec<String>,
}

/// A queue or a copy, by its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum QueueOrCopy {
    Queue(u32),
    Copy(u64),
}

impl fmt::Display for QueueOrCopy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Queue(id) => write!(f, "queue {id}"),
            Self::Copy(id) => write!(f, "copy {id}"),
        }
    }
}

/// A queue with work pending.
#[derive(Debug, Serialize)]
pub struct Queue {
    /// Its id.
    pub id: u32,
    /// Its GPU's place among those that the process sees.
    pub gpu_index: Option<u32>,
    /// How many packets are in flight.
    pub depth: u64,
    /// What holds it up.
    pub cause: Cause,
    /// For how long its oldest packet has been first in line.
    pub stalled_ns: u64,
    /// Its oldest unfinished packet.
    pub oldest: Packet,
    /// The first packets behind the oldest. Consecutive barriers, or dispatches of one kernel, are
    /// listed together.
    pub behind: Vec<SimilarPackets>,
}

/// A packet or copy that has not finished.
#[derive(Debug, Serialize)]
pub struct Packet {
    /// What it is.
    pub kind: PacketKind,
    /// Its place along its queue; for a copy, its id.
    pub sequence: u64,
    /// From its submission to now, or to the process's last sign of life.
    pub age_ns: u64,
    /// The thread that submitted it.
    pub thread: u32,
    /// The API call that launched it, if calls were traced and that one has returned.
    pub call: Option<String>,
    /// The marker ranges around its launch, outermost first.
    pub ranges: Vec<String>,
    /// The frame of the user's own code that launched it, under `--stacks`.
    pub caller: Option<String>,
    /// The call stack of its launch, innermost first. For a graph's work it is that of the capture.
    pub stack: Vec<String>,
    /// For a graph's work, the innermost range around the capture.
    pub captured_in: Option<String>,
    /// For a graph's work, the call stack that launched the graph.
    pub replayed_by: Vec<String>,
    /// What a dispatch runs.
    pub kernel: Option<Kernel>,
    /// The signals that it waits on.
    pub waits_for: Vec<Signal>,
}

/// What a [`Packet`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum PacketKind {
    Dispatch,
    BarrierAnd,
    BarrierOr,
    BarrierValue,
    Copy,
    Other,
}

/// The kernel of an unfinished dispatch.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Kernel {
    pub name: String,
    pub dispatch_id: u64,
    pub grid: [u32; 3],
    pub workgroup: [u16; 3],
    /// How often it has finished in this process, and the longest that it took, which is 0 if it
    /// was never timed.
    pub earlier_calls: u64,
    pub longest_ns: u64,
    /// Its arguments, if it was running at a fault or had stalled for a second.
    pub arguments: Option<Vec<Argument>>,
}

/// A signal that something waits on.
#[derive(Debug, Serialize)]
pub struct Signal {
    /// Its handle, in hexadecimal.
    pub handle: String,
    /// What a barrier-value packet demands of it, such as `>= 3`.
    pub condition: Option<String>,
    /// What is in flight and would complete it: the first on each queue. If nothing, only the host
    /// can.
    pub completed_by: Vec<Completer>,
    /// How long ago a packet or copy last completed it, if one has.
    pub last_completed_ns: Option<u64>,
}

/// Work in flight that completes a signal.
#[derive(Debug, Serialize)]
pub struct Completer {
    /// Where it is.
    #[serde(flatten)]
    pub place: QueueOrCopy,
    /// Its place along its queue; for a copy, its id.
    pub sequence: u64,
    /// Its kernel's name, or else `barrier` or `copy`.
    pub name: String,
}

/// Consecutive packets of a queue that are all barriers, or all dispatches of one kernel.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct SimilarPackets {
    /// The kernel's name, or `barrier`.
    pub name: String,
    pub count: u64,
}

/// A copy that has not finished.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct PendingCopy {
    pub direction: &'static str,
    pub bytes: u64,
    pub cause: Cause,
    #[serde(flatten)]
    pub packet: Packet,
}

/// Explains the latest job among some traces. It asks nothing of their processes.
pub fn explain(set: &TraceSet, options: Options) -> Explanation {
    let timeout_ns = u64::try_from(options.hang_timeout.as_nanos()).unwrap_or(u64::MAX);
    let mut unreadable: Vec<_> = set.unreadable.iter().map(ToString::to_string).collect();
    let job = match options.all {
        true => set.traces.iter().collect(),
        false => set.latest_job(),
    };
    let earlier_processes = set.traces.len() - job.len();
    let mut names = KernelNames::new(options.naming);
    let (mut processes, mut unknown) = (Vec::new(), Vec::new());
    for trace in job {
        match history::read(trace) {
            Ok((summary, history)) => {
                names.next_process();
                let process = queues::describe(&summary, &history, &mut names, timeout_ns);
                unknown.extend(findings::unknown(&summary, &process));
                processes.push(process);
            }
            Err(error) => unreadable.push(error.to_string()),
        }
    }
    // While some process is still busy, one that was killed with no unfinished work does not count
    // towards the job's state, since the job has gone on without it.
    let is_busy = processes.iter().any(|process| process.state == State::Busy);
    let states = processes
        .iter()
        .filter(|process| !(is_busy && process.queues.is_empty() && process.copies.is_empty()));
    let state = states.map(|process| process.state).max();
    let state = state.unwrap_or(State::Exited);
    let behind = ranks::behind(&processes);
    let mut findings = findings::of(&processes);
    if let Some(behind) = behind.as_ref().filter(|_| state >= State::CutShort) {
        findings.extend(ranks::finding(behind, &processes));
        unknown.push(ranks::ASSUMPTION);
    }
    findings.sort_by_key(|finding| finding.cause);
    unknown.sort_unstable();
    unknown.dedup();
    Explanation {
        state,
        hang_timeout_ns: timeout_ns,
        findings,
        behind,
        processes,
        earlier_processes,
        unknown,
        unreadable,
    }
}
