//! Notices that a running process has stopped finishing its work. It reads only the counts and the
//! packets in flight, so it is cheap enough to run throughout a job.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use aqltap_trace::model::{Ending, Summary};
use aqltap_trace::read::{Follower, Trace};

use super::QueueOrCopy;
use crate::gather::history::by_queue;

/// Follows some processes without reading their dispatches.
pub struct HangDetector {
    timeout: Duration,
    /// What is known of each process, by the path of its trace. The entry is `None` once the
    /// process has ended, or if its trace could not be opened.
    processes: HashMap<PathBuf, Option<Watched>>,
}

struct Watched {
    follower: Follower,
    recorded: u64,
    /// The oldest packet of each queue and the oldest copy, at the last poll. If one of them is
    /// gone at the next poll, the process has made progress.
    oldest: Vec<(QueueOrCopy, u64)>,
    since: Instant,
    reported: bool,
}

impl HangDetector {
    /// Watches for processes that finish nothing for `timeout`, while work is pending.
    pub fn new(timeout: Duration) -> Self {
        Self {
            timeout,
            processes: HashMap::new(),
        }
    }

    /// Looks at each trace, and says whether a process hangs that has not been [`HangDetector::reported`].
    pub fn poll(&mut self, traces: &[Trace]) -> bool {
        let present = HashSet::<_>::from_iter(traces.iter().map(Trace::path));
        self.processes.retain(|path, _| present.contains(&**path));
        let mut news = false;
        for trace in traces {
            let entry = self.processes.entry(trace.path().to_owned());
            let entry = entry.or_insert_with(|| trace.follow().ok().map(Watched::new));
            entry.take_if(|watched| !watched.update());
            news |= entry
                .as_ref()
                .is_some_and(|watched| !watched.reported && watched.hangs(self.timeout));
        }
        news
    }

    /// Says that a hang has been reported. No process that has work pending is reported again until
    /// it has finished some, so that ranks that stall one after another count as one hang.
    pub fn reported(&mut self) {
        for watched in self.processes.values_mut().flatten() {
            watched.reported = true;
        }
    }
}

impl Watched {
    fn new(mut follower: Follower) -> Self {
        follower.look_up_symbols(false);
        Self {
            follower,
            recorded: 0,
            oldest: Vec::new(),
            since: Instant::now(),
            reported: false,
        }
    }

    /// Polls the process's trace, and restarts the timeout if the process has finished work or had
    /// none pending. Returns whether the process still runs.
    fn update(&mut self) -> bool {
        let Ok(summary) = self.follower.poll(&mut ()) else {
            return true;
        };
        let oldest = oldest(summary);
        let gone = |was| oldest.binary_search(was).is_err();
        let finished = summary.ledger.recorded != self.recorded || self.oldest.iter().any(gone);
        if finished || self.oldest.is_empty() {
            (self.since, self.reported) = (Instant::now(), false);
        }
        (self.recorded, self.oldest) = (summary.ledger.recorded, oldest);
        summary.ending == Ending::Running
    }

    fn hangs(&self, timeout: Duration) -> bool {
        !self.oldest.is_empty() && self.since.elapsed() >= timeout
    }
}

/// Returns the oldest packet of each queue with its sequence number, and then the oldest copy. The
/// list is sorted, so it can be searched by bisection.
fn oldest(summary: &Summary) -> Vec<(QueueOrCopy, u64)> {
    let packets = by_queue(summary).map(|packets| packets[0].place());
    let packets = packets.map(|(queue, sequence)| (QueueOrCopy::Queue(queue), sequence));
    let copy = summary.in_flight.copies.first();
    packets
        .chain(copy.map(|copy| (QueueOrCopy::Copy(copy.id), 0)))
        .collect()
}
