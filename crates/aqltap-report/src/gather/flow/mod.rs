//! Follows one process's kernels in the order of time, beside what its threads were doing.
//!
//! Records arrive only roughly in order, and those of calls and kernels in alternating runs. So the
//! kernels wait in a window, and are dealt with in batches once all that happened in their time has
//! arrived. A *lane* is the process's work on one GPU.

mod lane;
mod run;
mod tally;
mod waste;

use aqltap_trace::model::Definitions;

use super::grids::Grids;
use super::host::HostLog;
use super::steps::Marks;
pub use lane::{Collective, LaneTotals};
use lane::{Lane, Surroundings};
pub use run::{Role, Run};
pub use tally::Tally;
pub use waste::{Cause, Place};

/// The most kernels that wait in the window. A batch takes three quarters of them.
const WINDOW: usize = 1 << 17;
/// When the log of the host is full, a batch is taken early if at least this many kernels wait.
/// Steps could hardly be found in a smaller one.
const SMALLEST_WINDOW: usize = 1 << 14;
/// The most calls of collectives that are remembered, over all processes.
const MAX_COLLECTIVES: usize = 1 << 20;

/// The window of the process that is being read, and the totals of all that have been.
#[derive(Default)]
pub struct Flow {
    pub host: HostLog,
    /// The ranges that may mark the process's steps, which must be read before its dispatches are.
    pub marks: Marks,
    pub grids: Grids,
    /// How many processes there are to read.
    pub processes: usize,
    lanes: Vec<Lane>,
    waiting: usize,
}

impl Flow {
    /// Begins the process with this index in the report. It has a lane for each of `nodes`.
    pub fn begin(
        &mut self,
        definitions: &Definitions,
        process: usize,
        nodes: impl Iterator<Item = u32>,
    ) {
        let lane = |node| {
            let agent = definitions.agents.get(&node);
            Lane::new(LaneTotals {
                process,
                node,
                gpu_index: agent.and_then(|agent| agent.gpu_index),
                compute_units: agent.and_then(|a| a.property("cu_count")).unwrap_or(0),
                clock_offset_ns: definitions.clock_offset_ns(node),
                ..LaneTotals::default()
            })
        };
        self.lanes = nodes.map(lane).collect();
        (self.host, self.waiting) = (HostLog::new(definitions), 0);
    }

    #[inline]
    pub fn add(&mut self, lane: usize, run: Run) {
        self.lanes[lane].push(run);
        self.waiting += 1;
        if self.waiting >= WINDOW {
            self.take_batch(false);
        }
    }

    /// Keeps the log of the host within its size. Call it after adding to that.
    #[inline]
    pub fn relieve_host(&mut self) {
        if self.host.is_full() {
            if self.waiting >= SMALLEST_WINDOW {
                self.take_batch(false);
            }
            self.host.make_room();
        }
    }

    #[cold]
    fn take_batch(&mut self, is_last: bool) {
        self.lanes.iter_mut().for_each(Lane::sort);
        let waiting = self.lanes.iter().map(|lane| &lane.waiting);
        let until = match waiting.max_by_key(|runs| runs.len()) {
            Some(runs) if !is_last => runs[runs.len() * 3 / 4].start,
            _ => u64::MAX,
        };
        self.host.prepare();
        let mut around = Surroundings {
            host: &self.host,
            marks: &self.marks,
            grids: &mut self.grids,
            most_collectives: MAX_COLLECTIVES / self.processes.max(1),
        };
        // A lane still needs all that the host did since its waiting kernels were launched, and the
        // main things since its last launch before those.
        let (mut main_since, mut all_since) = (until, until);
        for lane in &mut self.lanes {
            let count = lane.waiting.partition_point(|run| run.start <= until);
            lane.take(count, is_last, &mut around);
            lane.waiting.shrink_to(2 * (count + lane.waiting.len()));
            self.waiting -= count;
            all_since = all_since.min(lane.first_submit().unwrap_or(u64::MAX));
            main_since = main_since.min(lane.last_submit.unwrap_or(0));
        }
        self.host.forget(main_since.min(all_since)..all_since);
    }

    /// Ends the process, and returns its lanes in the order in which `begin` was given them.
    pub fn end(&mut self) -> Vec<LaneTotals> {
        self.take_batch(true);
        let evidence = std::mem::take(&mut self.host).evidence;
        let lanes = self.lanes.drain(..);
        lanes.map(|lane| lane.finish(evidence)).collect()
    }
}
