//! Gathers the timeline that the HTML page draws. Each queue is a lane of bars, and neighbouring
//! kernels are merged into one bar as needed to keep the size bounded for any number of dispatches.

use aqltap_trace::model::{Definitions, Dispatch, Range};
use aqltap_trace::read::{TraceSet, Visitor, Wants};
use rustc_hash::FxHashMap;

use super::durations::Durations;
use super::machines::{Clocks, describe};
use super::names::{KernelNames, Naming, entry};
use super::ranges::RangeNames;

/// The most queues that get a lane of their own. All further queues share one more lane.
pub const MAX_LANES: usize = 512;
/// When bars first have to be merged, a merged bar may span this long.
const FIRST_GRAIN_NS: u64 = 1000;
/// The most bars in all lanes together. Each takes at most 60 bytes of the page.
const MAX_BARS: usize = 100_000;

/// A bar of the timeline, which stands for one kernel or for several consecutive kernels of one
/// queue.
#[derive(Clone, Copy, Debug)]
pub struct Bar {
    pub start: u64,
    pub end: u64,
    pub count: u64,
    /// The sum of the durations of the bar's kernels.
    pub kernel_ns: u64,
    /// The duration of the bar's longest kernel, and the index of that kernel's name.
    pub longest: (u64, usize),
}

/// The bars of all lanes. Neighbouring bars are merged as long as together they span no more than
/// `grain_ns`, which is doubled whenever there are too many bars.
#[derive(Default)]
pub struct Timeline {
    pub lanes: Vec<Vec<Bar>>,
    pub grain_ns: u64,
    bars: usize,
}

impl Bar {
    #[inline]
    fn absorb(&mut self, other: &Self, grain_ns: u64) -> bool {
        let (start, end) = (self.start.min(other.start), self.end.max(other.end));
        let fits = end - start <= grain_ns && grain_ns > 0;
        if fits {
            (self.start, self.end) = (start, end);
            self.count += other.count;
            self.kernel_ns = self.kernel_ns.saturating_add(other.kernel_ns);
            self.longest = self.longest.max(other.longest);
        }
        fits
    }
}

impl Timeline {
    /// Adds a kernel that ran for `ns` to a lane. The caller must use far fewer lanes than
    /// [`MAX_BARS`], since merging cannot leave a lane less than one bar.
    #[inline]
    pub fn add(&mut self, lane: usize, start: u64, ns: u64, name: usize) {
        let bar = Bar {
            start,
            end: start.saturating_add(ns),
            count: 1,
            kernel_ns: ns,
            longest: (ns, name),
        };
        let lane = entry(&mut self.lanes, lane);
        if !(lane.last_mut()).is_some_and(|last| last.absorb(&bar, self.grain_ns)) {
            lane.push(bar);
            self.bars += 1;
            if self.bars > MAX_BARS {
                self.coarsen();
            }
        }
    }

    #[cold]
    fn coarsen(&mut self) {
        self.sort();
        while self.bars > MAX_BARS * 3 / 4 {
            self.grain_ns = self.grain_ns.saturating_mul(2).max(FIRST_GRAIN_NS);
            for lane in &mut self.lanes {
                lane.dedup_by(|later, earlier| earlier.absorb(later, self.grain_ns));
                lane.shrink_to_fit();
            }
            self.bars = self.lanes.iter().map(Vec::len).sum();
        }
    }

    /// Sorts the bars of each lane by their start.
    pub fn sort(&mut self) {
        (self.lanes.iter_mut()).for_each(|lane| lane.sort_by_key(|bar| bar.start));
    }
}

/// Reads dispatches into a [`Timeline`] with a lane for each queue, and collects each kernel's durations.
pub struct TimelineReader {
    pub clocks: Clocks,
    shift: u64,
    pub names: KernelNames,
    ranges: RangeNames,
    pub kernels: Vec<Durations>,
    pub timeline: Timeline,
    pub lane_names: Vec<String>,
    /// The index of each queue's lane, by the queue's id in the process that is being read.
    lanes: FxHashMap<u32, usize>,
}

impl TimelineReader {
    pub fn new(set: &TraceSet, naming: Naming) -> Self {
        Self {
            clocks: Clocks::new(&set.traces),
            shift: 0,
            names: KernelNames::new(naming),
            ranges: RangeNames::default(),
            kernels: Vec::new(),
            timeline: Timeline::default(),
            lane_names: Vec::new(),
            lanes: FxHashMap::default(),
        }
    }

    #[cold]
    fn new_lane(&mut self, definitions: &Definitions, queue: u32) -> usize {
        let process = &definitions.process;
        let node = definitions.agent_of_queue(queue).map(|agent| agent.node);
        let node = node.map(|node| format!(" on node {node}"));
        let who = describe(process.rank, process.pid, &process.host);
        match self.lane_names.len() {
            ..MAX_LANES => {
                let name = format!("queue {queue}{}, {who}", node.unwrap_or_default());
                self.lane_names.push(name);
            }
            MAX_LANES => self.lane_names.push("all other queues".into()),
            _ => {}
        }
        self.lanes.insert(queue, self.lane_names.len() - 1);
        self.lane_names.len() - 1
    }
}

impl Visitor for TimelineReader {
    fn wants(&self) -> Wants {
        Wants::DISPATCHES
    }

    fn begin(&mut self, definitions: &Definitions) {
        self.shift = self.clocks.shift(&definitions.process);
        self.names.next_process();
        self.ranges.next_process();
        self.lanes.clear();
    }

    fn dispatch(&mut self, definitions: &Definitions, d: &Dispatch) {
        if d.suspect() {
            return;
        }
        let name = self.names.of(definitions, &self.ranges, d).index;
        entry(&mut self.kernels, name).add_call(d.has_times().then(|| d.duration_ns()));
        if d.untimed() {
            return;
        }
        let lane = self.lanes.get(&d.queue).copied();
        let lane = lane.unwrap_or_else(|| self.new_lane(definitions, d.queue));
        let start = d.start_ns.saturating_add(self.shift);
        self.timeline.add(lane, start, d.duration_ns(), name);
    }

    fn range_opened(&mut self, _: &Definitions, range: &Range) {
        self.ranges.open(range);
    }
}
