//! Decides which track each record is drawn on and which arrows connect them, for the formats that
//! timeline viewers read.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use aqltap_trace::model::{Barrier, BarrierKind, Dispatch, Domain, Hip, Named};
use rustc_hash::FxHashMap;

use super::details::{self, Detail, Value};
use super::operations::Operations;
use super::records::{
    ExportTotals, ExportedCopy, ExportedDispatch, Exporter, ProcessAgent, ProcessStart,
    RecordGroup, Region, RegionKind,
};
use super::shapes::Encodings;
use super::sites::Site;
use super::tools::ToolRow;
use super::tracks::TrackChooser;
use super::{AgentIndex, Options};
use crate::gather::machines::describe;
use crate::gather::names::direction_name;

/// Ids that we make up for tracks and processes start here, above every id that Linux gives to a
/// real process or thread.
const FIRST_MADE_UP_ID: u32 = 5_000_000;

/// A horizontal line of the timeline. Viewers identify it by a process id and a thread id.
#[derive(Clone, Copy)]
pub struct Track {
    pub pid: u32,
    /// The id of the real thread whose calls the track shows, or a made-up id for any other track.
    pub tid: u32,
}

impl Track {
    /// Whether the track belongs to a real thread, and not to a made-up id.
    pub fn is_thread(self) -> bool {
        self.tid < FIRST_MADE_UP_ID
    }
}

/// Says whether an arrow starts or ends at a slice, and gives the arrow's id. Arrows lead from a
/// launch on the host to its work on the GPU.
#[derive(Clone, Copy)]
pub enum Arrow {
    None,
    From(u64),
    To(u64),
}

/// What many slices may have in common, which a format encodes once.
#[derive(Default)]
pub struct Style<'a> {
    pub category: &'static str,
    pub name: &'a str,
    pub details: &'a [Detail<'a>],
    /// Where the work was launched.
    pub site: Option<&'a Site>,
}

pub struct Slice<'a> {
    pub track: Track,
    pub start_ns: u64,
    /// When the slice ends, or `None` if it marks an instant.
    pub end_ns: Option<u64>,
    /// The dispatch that it shows, if any, which gives it details beyond its style's.
    pub dispatch: Option<&'a Dispatch>,
    pub arrow: Arrow,
}

impl Slice<'_> {
    /// Gives `put` the details that are not its style's.
    #[inline(always)]
    pub fn own_details(&self, put: impl FnMut(&'static str, Value<'static>)) {
        if let (Some(dispatch), Some(end_ns)) = (self.dispatch, self.end_ns) {
            details::of_dispatch(dispatch, (self.start_ns, end_ns), put);
        }
    }
}

/// A track that shows a number of bytes over time.
pub struct Counter {
    pub track: Track,
    pub name: String,
}

/// Writes the processes, tracks and slices of a timeline in one viewer's file format.
pub trait TimelineFormat {
    /// The category by which the format's readers find kernels.
    const KERNEL_CATEGORY: &'static str;

    fn process(&mut self, pid: u32, name: &str) -> Result<()>;
    fn track(&mut self, track: Track, name: &str) -> Result<()>;
    /// Encodes a style, for slices to use.
    fn style(&mut self, style: &Style<'_>) -> Result<Vec<u8>>;
    fn slice(&mut self, style: &[u8], slice: &Slice<'_>) -> Result<()>;
    /// Lets the format forget what it holds for its styles. Returns whether it did, in which case
    /// none of them may be used again.
    fn make_room(&mut self) -> Result<bool> {
        Ok(false)
    }
    /// Gives a counter a value from `at_ns` on. `is_new` says that the track has had none before.
    fn counter(&mut self, counter: &Counter, is_new: bool, at_ns: u64, value: u64) -> Result<()>;
    fn finish(self) -> Result<()>;
}

/// A set of slices that are shown together under one name. It takes several tracks if its slices
/// overlap.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TrackGroup {
    Kernels { gpu: u32, queue: u32 },
    // A stream has the export's id for it, and its process's `own`.
    StreamKernels { gpu: u32, stream: u32, own: u32 },
    StreamCopies { gpu: u32, stream: u32, own: u32 },
    Barriers { gpu: u32, queue: u32 },
    Tools { gpu: u32, queue: u32 },
    Copies { gpu: u32 },
    Thread(u32),
    Ranges(u32),
    DetachedRanges,
}

impl TrackGroup {
    /// The thread, stream or GPU whose name, if the program gave it one, follows the group's own.
    fn owner(self) -> Option<Named> {
        match self {
            Self::Kernels { gpu, .. }
            | Self::Barriers { gpu, .. }
            | Self::Tools { gpu, .. }
            | Self::Copies { gpu } => Some(Named::Gpu(gpu)),
            Self::Thread(thread) | Self::Ranges(thread) => Some(Named::Thread(thread)),
            Self::StreamKernels { own, .. } | Self::StreamCopies { own, .. } => {
                Some(Named::Stream(own))
            }
            Self::DetachedRanges => None,
        }
    }

    fn name(self) -> String {
        match self {
            Self::Kernels { gpu, queue } => format!("GPU {gpu} queue {queue}"),
            Self::StreamKernels { gpu, stream, .. } => format!("GPU {gpu} stream {stream}"),
            Self::StreamCopies { gpu, stream, .. } => format!("GPU {gpu} stream {stream} copies"),
            Self::Barriers { gpu, queue } => format!("GPU {gpu} queue {queue} barriers"),
            Self::Tools { gpu, queue } => format!("GPU {gpu} queue {queue} tools"),
            Self::Copies { gpu } => format!("GPU {gpu} copies"),
            Self::Thread(thread) => format!("thread {thread}"),
            Self::Ranges(thread) => format!("thread {thread} ranges"),
            Self::DetachedRanges => "ranges".to_owned(),
        }
    }
}

pub struct TimelineExporter<C> {
    format: C,
    kernel_styles: Encodings<1>,
    launch_style: Option<Vec<u8>>,
    agent_index: AgentIndex,
    group_by_queue: bool,
    operations: Operations,
    /// The process and thread ids that the export has used so far. Processes on two hosts may have
    /// the same id, and viewers would merge them, so the second gets a made-up id.
    pids: HashSet<u32>,
    tids: HashSet<u32>,
    last_made_up: u32,
    arrows: u64,
    pid: u32,
    /// Whether the process recorded the HIP calls that launch kernels.
    has_launch_calls: bool,
    /// Whether the process's work goes on the tracks of its streams, where those are known.
    by_stream: bool,
    /// The names that the process gave through roctx.
    given_names: BTreeMap<Named, String>,
    groups: FxHashMap<TrackGroup, (TrackChooser, Vec<Track>)>,
    /// For each thread id, the API calls whose arrow already leads to a kernel.
    used_arrows: FxHashMap<u32, UsedArrows>,
    /// The counter of each agent's memory, by logical node.
    counters: FxHashMap<u32, Counter>,
}

/// How many of one thread's calls are remembered as having used their arrow.
const MAX_USED_ARROWS: usize = 1 << 16;

/// The correlation ids of one thread's latest API calls whose arrow already leads to a
/// kernel.
#[derive(Default)]
struct UsedArrows(BTreeSet<u64>);

impl UsedArrows {
    /// Claims the arrow of the call with this correlation id, and returns whether it was free.
    /// Kernels finish in any order, so the call may be older than all that we remember; its arrow
    /// then counts as taken.
    fn take(&mut self, correlation: u64) -> bool {
        let is_new = self.0.insert(correlation);
        let is_too_old = self.0.len() > MAX_USED_ARROWS && self.0.pop_first() == Some(correlation);
        is_new && !is_too_old
    }
}

fn gpu(device: &ProcessAgent) -> u32 {
    device.agent.gpu_index.unwrap_or(0)
}

impl<C: TimelineFormat> TimelineExporter<C> {
    pub fn new(format: C, options: &Options) -> Self {
        Self {
            format,
            kernel_styles: Encodings::default(),
            launch_style: None,
            agent_index: options.agent_index,
            group_by_queue: options.group_by_queue,
            operations: Operations::new(),
            pids: HashSet::new(),
            tids: HashSet::new(),
            last_made_up: FIRST_MADE_UP_ID,
            arrows: 0,
            pid: 0,
            has_launch_calls: false,
            by_stream: false,
            given_names: BTreeMap::new(),
            groups: FxHashMap::default(),
            used_arrows: FxHashMap::default(),
            counters: FxHashMap::default(),
        }
    }

    /// Returns the track that `choose` picks within `group`, and first declares the track to the
    /// format if it is new.
    fn track(
        &mut self,
        group: TrackGroup,
        choose: impl FnOnce(&mut TrackChooser) -> usize,
    ) -> Result<Track> {
        // A look-up is much quicker than `entry`, and nearly all groups are known.
        let (chooser, tracks) = match self.groups.get_mut(&group) {
            Some(known) => known,
            None => self.groups.entry(group).or_default(),
        };
        let index = choose(chooser);
        while tracks.len() <= index {
            let tid = match group {
                TrackGroup::Thread(tid @ 1..FIRST_MADE_UP_ID) if self.tids.insert(tid) => tid,
                _ => {
                    self.last_made_up += 1;
                    self.last_made_up
                }
            };
            let track = Track { pid: self.pid, tid };
            let given = group.owner().and_then(|it| self.given_names.get(&it));
            let given = given.map(|name| format!(" ({name})")).unwrap_or_default();
            self.format.track(track, &(group.name() + &given))?;
            tracks.push(track);
        }
        Ok(tracks[index])
    }

    fn make_room(&mut self) -> Result<()> {
        if self.format.make_room()? {
            self.kernel_styles.clear();
            self.launch_style = None;
        }
        Ok(())
    }

    /// Draws a slice that shares its style with no other.
    fn draw(&mut self, style: &Style<'_>, slice: &Slice<'_>) -> Result<()> {
        self.make_room()?;
        let style = self.format.style(style)?;
        self.format.slice(&style, slice)
    }

    /// Returns the end of an arrow that leads to some work from where it was submitted. The arrow
    /// starts at the launching API call if possible, and otherwise at an instant that is added for
    /// the purpose.
    fn launch(&mut self, thread: u32, at_ns: u64, correlation: u64) -> Result<Arrow> {
        // Only one arrow can start at a call, but a graph launch has many kernels, so only the
        // first of them gets the call's arrow. The ids of calls' arrows are even, and those of
        // added instants are odd.
        if self.has_launch_calls
            && correlation != 0
            && self
                .used_arrows
                .entry(thread)
                .or_default()
                .take(correlation)
        {
            return Ok(Arrow::To(correlation << 1));
        }
        let track = self.track(TrackGroup::Thread(thread), |_| 0)?;
        self.arrows += 1;
        let id = self.arrows << 1 | 1;
        let style = match &mut self.launch_style {
            Some(style) => style,
            none => none.insert(self.format.style(&Style {
                category: "launch",
                name: "launch",
                ..Style::default()
            })?),
        };
        let slice = Slice {
            track,
            start_ns: at_ns,
            end_ns: None,
            dispatch: None,
            arrow: Arrow::From(id),
        };
        self.format.slice(style, &slice)?;
        Ok(Arrow::To(id))
    }
}

/// Returns the start and end at which to draw a packet or copy. One without times is drawn at its
/// submission, and one that ends before it starts is given no length.
pub fn extent(submit_ns: u64, start_ns: u64, end_ns: u64) -> (u64, u64) {
    match start_ns {
        0 => (submit_ns, submit_ns),
        _ => (start_ns, end_ns.max(start_ns)),
    }
}

impl<C: TimelineFormat> Exporter for TimelineExporter<C> {
    fn begin(&mut self, source: &ProcessStart<'_>) -> Result<()> {
        let (process, apis) = (&source.definitions.process, &source.definitions.apis);
        self.given_names.clone_from(&source.definitions.names);
        self.kernel_styles.clear();
        self.groups.clear();
        self.counters.clear();
        self.used_arrows.clear();
        self.has_launch_calls = apis
            .keys()
            .any(|&(domain, _)| domain == Domain::HIP_RUNTIME);
        self.by_stream = !self.group_by_queue && source.definitions.hip != Hip::Absent;
        self.pid = process.pid;
        if !(1..FIRST_MADE_UP_ID).contains(&self.pid) || !self.pids.insert(self.pid) {
            self.last_made_up += 1;
            self.pid = self.last_made_up;
        }
        let program = process
            .command
            .first()
            .and_then(|path| path.rsplit('/').next());
        let who = describe(process.rank, process.pid, &process.host);
        let name = format!("{}, {who}", program.unwrap_or("process"));
        self.format.process(self.pid, &name)
    }

    fn kernel(&mut self, row: &ExportedDispatch<'_>) -> Result<()> {
        let (d, gpu) = (row.dispatch, gpu(row.device));
        let (start_ns, end_ns) = extent(d.submit_ns, d.start_ns, d.end_ns);
        let arrow = self.launch(d.thread, d.submit_ns, d.correlation)?;
        let group = match row.stream.filter(|_| self.by_stream) {
            Some(stream) => TrackGroup::StreamKernels {
                gpu,
                stream,
                own: d.stream,
            },
            None => TrackGroup::Kernels {
                gpu,
                queue: d.queue,
            },
        };
        let track = self.track(group, |chooser| chooser.beside(start_ns, end_ns))?;
        self.make_room()?;
        let [style] = self.kernel_styles.of(row, || {
            let style = Style {
                category: C::KERNEL_CATEGORY,
                name: &row.name.shown,
                details: &details::of_shape(row, self.agent_index),
                site: row.site,
            };
            Ok([self.format.style(&style)?])
        })?;
        let slice = Slice {
            track,
            start_ns,
            end_ns: Some(end_ns),
            dispatch: Some(d),
            arrow,
        };
        self.format.slice(style, &slice)
    }

    fn barrier(&mut self, barrier: &Barrier, device: &ProcessAgent) -> Result<()> {
        let waits: Vec<_> = barrier
            .dependencies()
            .map(|signal| format!("{signal:#x}"))
            .collect();
        let timed = barrier.start_ns != 0;
        if !timed && waits.is_empty() {
            return Ok(());
        }
        let (start_ns, end_ns) = extent(barrier.submit_ns, barrier.start_ns, barrier.end_ns);
        let group = TrackGroup::Barriers {
            gpu: gpu(device),
            queue: barrier.queue,
        };
        let choose = |chooser: &mut TrackChooser| {
            if timed {
                chooser.beside(start_ns, end_ns)
            } else {
                0
            }
        };
        let track = self.track(group, choose)?;
        let style = Style {
            category: "barrier",
            name: match barrier.kind() {
                BarrierKind::And => "barrier-AND",
                BarrierKind::Or => "barrier-OR",
                BarrierKind::Value => "barrier-value",
                _ => "vendor packet",
            },
            details: &[
                ("waits_on", Value::Text(&waits.join(" "))),
                ("signal", Value::Text(&format!("{:#x}", barrier.signal))),
            ],
            site: None,
        };
        let slice = Slice {
            track,
            start_ns,
            end_ns: timed.then_some(end_ns),
            dispatch: None,
            arrow: Arrow::None,
        };
        self.draw(&style, &slice)
    }

    fn region(&mut self, row: &Region<'_>) -> Result<()> {
        let Region {
            thread,
            start_ns,
            end_ns,
            correlation,
            ..
        } = *row;
        let around = |chooser: &mut TrackChooser| chooser.around(start_ns, end_ns);
        let track = match row.kind {
            RegionKind::Call(_) => self.track(TrackGroup::Thread(thread), around),
            RegionKind::Mark => self.track(TrackGroup::Ranges(thread), |_| 0),
            RegionKind::Nested => self.track(TrackGroup::Ranges(thread), around),
            RegionKind::Detached => self.track(TrackGroup::DetachedRanges, |chooser| {
                chooser.beside(start_ns, end_ns)
            }),
        }?;
        let may_launch = row.kind.group() == RecordGroup::Hip && correlation != 0;
        let style = Style {
            category: row.kind.group().stem(),
            name: row.name,
            details: &details::of_region(row, self.operations.of_region(row)),
            site: None,
        };
        let slice = Slice {
            track,
            start_ns,
            end_ns: (row.kind != RegionKind::Mark).then_some(end_ns),
            dispatch: None,
            arrow: if may_launch {
                Arrow::From(correlation << 1)
            } else {
                Arrow::None
            },
        };
        self.draw(&style, &slice)
    }

    fn copy(&mut self, row: &ExportedCopy<'_>) -> Result<()> {
        let copy = &row.copy;
        let (start_ns, end_ns) = extent(copy.submit_ns, copy.start_ns, copy.end_ns);
        // A copy's arrow always starts at an added instant, because the call that made the copy may
        // also have launched a kernel, which needs the call's one arrow.
        let arrow = self.launch(copy.thread, copy.submit_ns, 0)?;
        let gpu = row.destination.agent.gpu_index.unwrap_or(gpu(row.source));
        let group = match row.stream.filter(|_| self.by_stream) {
            Some(stream) => TrackGroup::StreamCopies {
                gpu,
                stream,
                own: copy.stream,
            },
            None => TrackGroup::Copies { gpu },
        };
        let track = self.track(group, |chooser| chooser.beside(start_ns, end_ns))?;
        let style = Style {
            category: "memory_copy",
            name: direction_name(copy.direction),
            details: &details::of_copy(row, (start_ns, end_ns), self.agent_index),
            site: row.site,
        };
        let slice = Slice {
            track,
            start_ns,
            end_ns: Some(end_ns),
            dispatch: None,
            arrow,
        };
        self.draw(&style, &slice)
    }

    fn tool_action(&mut self, row: &ToolRow<'_>) -> Result<()> {
        let (gpu, queue) = (gpu(row.device), row.queue);
        let track = self.track(TrackGroup::Tools { gpu, queue }, |_| 0)?;
        let style = Style {
            category: "tool",
            name: row.action.name(),
            details: &[
                ("kernel", Value::Text(row.name)),
                ("detail", Value::Text(row.detail)),
                ("value", Value::Text(&row.value.to_string())),
                ("dispatch_id", Value::Number(row.dispatch)),
            ],
            site: None,
        };
        let slice = Slice {
            track,
            start_ns: row.start_ns,
            end_ns: None,
            dispatch: None,
            arrow: Arrow::None,
        };
        self.draw(&style, &slice)
    }

    fn memory_held(&mut self, device: &ProcessAgent, at_ns: u64, bytes: u64) -> Result<()> {
        let (node, pid) = (device.agent.logical_node, self.pid);
        let is_new = !self.counters.contains_key(&node);
        let counter = self.counters.entry(node).or_insert_with(|| {
            self.last_made_up += 1;
            let tid = self.last_made_up;
            let name = match device.agent.gpu_index {
                Some(gpu) => format!("GPU {gpu} memory"),
                None => format!("CPU {node} memory"),
            };
            let track = Track { pid, tid };
            Counter { track, name }
        });
        self.format.counter(counter, is_new, at_ns, bytes)
    }

    fn finish(self: Box<Self>, _: &ExportTotals<'_>) -> Result<()> {
        self.format.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forgotten_call_gets_no_second_arrow() {
        let mut used_arrows = UsedArrows::default();
        assert!((1..=2 * MAX_USED_ARROWS as u64).all(|call| used_arrows.take(call)));
        assert_eq!(used_arrows.0.len(), MAX_USED_ARROWS);
        assert!(!used_arrows.take(1));
    }
}
