//! Notices, cheaply, that a running process has stopped finishing its work.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use aqltap_trace::model::{Ending, Summary};
use aqltap_trace::read::{Follower, Trace};

use super::Place;
use super::history::by_queue;

/// Follows some processes without reading their dispatches.
pub struct Watch {
    timeout: Duration,
    /// `None` once the process has ended.
    processes: HashMap<PathBuf, Option<Watched>>,
}

struct Watched {
    follower: Follower,
    recorded: u64,
    /// The oldest packet of each queue, and the oldest copy.
    oldest: Vec<(Place, u64)>,
    since: Instant,
    reported: bool,
}

impl Watch {
    /// Watches for processes that finish nothing for `timeout`, while work is pending.
    pub fn new(timeout: Duration) -> Self {
        Self {
            timeout,
            processes: HashMap::new(),
        }
    }

    /// Looks at each trace, and says whether a process hangs that has not been [`Watch::reported`].
    pub fn poll(&mut self, traces: &[Trace]) -> bool {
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

    /// Keeps quiet about every process with work pending until it has finished some, so that ranks
    /// which stall one after another are one hang.
    pub fn reported(&mut self) {
        for watched in self.processes.values_mut().flatten() {
            watched.reported = true;
        }
    }
}

impl Watched {
    fn new(follower: Follower) -> Self {
        Self {
            follower,
            recorded: 0,
            oldest: Vec::new(),
            since: Instant::now(),
            reported: false,
        }
    }

    /// Returns whether the process still runs.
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

/// Sorted.
fn oldest(summary: &Summary) -> Vec<(Place, u64)> {
    let packets = by_queue(summary).map(|packets| packets[0].place());
    let packets = packets.map(|(queue, sequence)| (Place::Queue(queue), sequence));
    let copy = summary.in_flight.copies.first();
    packets
        .chain(copy.map(|copy| (Place::Copy(copy.id), 0)))
        .collect()
}
