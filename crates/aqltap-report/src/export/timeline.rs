//! What goes on which track, for the formats that timeline viewers read.

use std::collections::{HashSet, VecDeque};

use anyhow::Result;
use aqltap_trace::model::{Barrier, BarrierKind, Domain};
use rustc_hash::FxHashMap;

use super::lanes::Lanes;
use super::rows::{CopyRow, Family, KernelRow, Place, Region, RegionKind, Sink, Source, Totals};
use crate::machines::describe;
use crate::names::direction_name;

/// Above every id that Linux gives a process or a thread.
const FIRST_MADE_UP_ID: u32 = 5_000_000;

/// A row of the timeline.
#[derive(Clone, Copy)]
pub struct Track {
    pub pid: u32,
    /// A real thread's id, or a made-up one.
    pub tid: u32,
}

impl Track {
    /// Whether it is a real thread's.
    pub fn is_thread(self) -> bool {
        self.tid < FIRST_MADE_UP_ID
    }
}

pub enum Value {
    Number(u64),
    Text(String),
}

/// An end of an arrow.
#[derive(Clone, Copy)]
pub enum Arrow {
    None,
    From(u64),
    To(u64),
}

pub struct Slice<'a> {
    pub track: Track,
    pub category: &'static str,
    pub name: &'a str,
    pub start_ns: u64,
    /// `None` for an instant.
    pub end_ns: Option<u64>,
    pub details: &'a [(&'static str, Value)],
    pub arrow: Arrow,
}

/// A timeline format.
pub trait Canvas {
    fn process(&mut self, pid: u32, name: &str) -> Result<()>;
    fn track(&mut self, track: Track, name: &str) -> Result<()>;
    fn slice(&mut self, slice: &Slice<'_>) -> Result<()>;
    fn finish(self) -> Result<()>;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Row {
    Kernels { gpu: u32, queue: u32 },
    Barriers { gpu: u32, queue: u32 },
    Copies { gpu: u32 },
    Thread(u32),
    Ranges(u32),
    DetachedRanges,
}

impl Row {
    fn name(self) -> String {
        match self {
            Self::Kernels { gpu, queue } => format!("GPU {gpu} queue {queue}"),
            Self::Barriers { gpu, queue } => format!("GPU {gpu} queue {queue} barriers"),
            Self::Copies { gpu } => format!("GPU {gpu} copies"),
            Self::Thread(thread) => format!("thread {thread}"),
            Self::Ranges(thread) => format!("thread {thread} ranges"),
            Self::DetachedRanges => "ranges".to_owned(),
        }
    }
}

pub struct Timeline<C> {
    canvas: C,
    /// Viewers merge processes and threads that have the same id, as they may on two hosts.
    pids: HashSet<u32>,
    tids: HashSet<u32>,
    last_made_up: u32,
    arrows: u64,
    pid: u32,
    /// Whether the process recorded the HIP calls that launch kernels.
    has_launch_calls: bool,
    rows: FxHashMap<Row, (Lanes, Vec<Track>)>,
    /// By thread.
    launches: FxHashMap<u32, Launches>,
}

/// How many of a thread's launching calls are remembered.
const LAUNCHES: usize = 1 << 16;

/// The latest of a thread's calls whose arrows are taken, sorted.
#[derive(Default)]
struct Launches(VecDeque<u64>);

impl Launches {
    /// Takes a call's arrow, if it is known to be free. Kernels finish in any order.
    fn take(&mut self, correlation: u64) -> bool {
        let place = match self.0.back() {
            Some(&last) if last >= correlation => self.0.binary_search(&correlation),
            _ => Err(self.0.len()),
        };
        let Err(mut place) = place else {
            return false;
        };
        if self.0.len() == LAUNCHES {
            if place == 0 {
                return false;
            }
            self.0.pop_front();
            place -= 1;
        }
        self.0.insert(place, correlation);
        true
    }
}

fn gpu(place: &Place) -> u32 {
    place.agent.gpu_index.unwrap_or(0)
}

fn triple<T: std::fmt::Display>([x, y, z]: [T; 3]) -> Value {
    Value::Text(format!("{x}x{y}x{z}"))
}

impl<C: Canvas> Timeline<C> {
    pub fn new(canvas: C) -> Self {
        Self {
            canvas,
            pids: HashSet::new(),
            tids: HashSet::new(),
            last_made_up: FIRST_MADE_UP_ID,
            arrows: 0,
            pid: 0,
            has_launch_calls: false,
            rows: FxHashMap::default(),
            launches: FxHashMap::default(),
        }
    }

    /// The track of the lane that `choose` picks in `row`.
    fn track(&mut self, row: Row, choose: impl FnOnce(&mut Lanes) -> usize) -> Result<Track> {
        let (lanes, tracks) = self.rows.entry(row).or_default();
        let lane = choose(lanes);
        while tracks.len() <= lane {
            let tid = match row {
                Row::Thread(tid @ 1..FIRST_MADE_UP_ID) if self.tids.insert(tid) => tid,
                _ => {
                    self.last_made_up += 1;
                    self.last_made_up
                }
            };
            let track = Track { pid: self.pid, tid };
            self.canvas.track(track, &row.name())?;
            tracks.push(track);
        }
        Ok(tracks[lane])
    }

    /// Starts an arrow where work was submitted: at its call, or else at a mark made for it.
    fn launch(&mut self, thread: u32, at_ns: u64, correlation: u64) -> Result<Arrow> {
        // A call has one arrow, but a graph launch has many kernels.
        if self.has_launch_calls
            && correlation != 0
            && self.launches.entry(thread).or_default().take(correlation)
        {
            return Ok(Arrow::To(correlation << 1));
        }
        let track = self.track(Row::Thread(thread), |_| 0)?;
        self.arrows += 1;
        let id = self.arrows << 1 | 1;
        self.canvas.slice(&Slice {
            track,
            category: "launch",
            name: "launch",
            start_ns: at_ns,
            end_ns: None,
            details: &[],
            arrow: Arrow::From(id),
        })?;
        Ok(Arrow::To(id))
    }
}

/// Where to draw work, even if the GPU gave it no times or put its end before its start.
fn extent(submit_ns: u64, start_ns: u64, end_ns: u64) -> (u64, u64) {
    match start_ns {
        0 => (submit_ns, submit_ns),
        _ => (start_ns, end_ns.max(start_ns)),
    }
}

impl<C: Canvas> Sink for Timeline<C> {
    fn begin(&mut self, source: &Source<'_>) -> Result<()> {
        let (process, apis) = (&source.definitions.process, &source.definitions.apis);
        self.rows.clear();
        self.launches.clear();
        self.has_launch_calls = apis
            .keys()
            .any(|&(domain, _)| domain == Domain::HIP_RUNTIME);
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
        self.canvas.process(self.pid, &name)
    }

    fn kernel(&mut self, row: &KernelRow<'_>) -> Result<()> {
        let (d, gpu) = (&row.dispatch, gpu(row.place));
        let (start_ns, end_ns) = extent(d.submit_ns, d.start_ns, d.end_ns);
        let arrow = self.launch(d.thread, d.submit_ns, d.correlation)?;
        let queue = Row::Kernels {
            gpu,
            queue: d.queue,
        };
        let track = self.track(queue, |lanes| lanes.beside(start_ns, end_ns))?;
        let details = [
            ("dispatch_id", Value::Number(d.id)),
            ("correlation", Value::Number(d.correlation)),
            ("device", Value::Number(gpu.into())),
            ("stream", Value::Number(d.stream.into())),
            ("grid", triple(d.grid)),
            ("workgroup", triple(d.workgroup)),
            ("lds", Value::Number(d.lds.into())),
            ("scratch", Value::Number(d.scratch.into())),
            ("suspect", Value::Number(1)),
        ];
        self.canvas.slice(&Slice {
            track,
            category: "kernel",
            name: &row.name.shown,
            start_ns,
            end_ns: Some(end_ns),
            details: &details[..details.len() - usize::from(!d.suspect())],
            arrow,
        })
    }

    fn barrier(&mut self, barrier: &Barrier, place: &Place) -> Result<()> {
        let waits: Vec<_> = barrier
            .dependencies()
            .map(|signal| format!("{signal:#x}"))
            .collect();
        let timed = barrier.start_ns != 0;
        if !timed && waits.is_empty() {
            return Ok(());
        }
        let (start_ns, end_ns) = extent(barrier.submit_ns, barrier.start_ns, barrier.end_ns);
        let row = Row::Barriers {
            gpu: gpu(place),
            queue: barrier.queue,
        };
        let lane = |lanes: &mut Lanes| {
            if timed {
                lanes.beside(start_ns, end_ns)
            } else {
                0
            }
        };
        let track = self.track(row, lane)?;
        self.canvas.slice(&Slice {
            track,
            category: "barrier",
            name: match barrier.kind() {
                BarrierKind::And => "barrier-AND",
                BarrierKind::Or => "barrier-OR",
                BarrierKind::Value => "barrier-value",
                _ => "vendor packet",
            },
            start_ns,
            end_ns: timed.then_some(end_ns),
            details: &[
                ("waits_on", Value::Text(waits.join(" "))),
                ("signal", Value::Text(format!("{:#x}", barrier.signal))),
            ],
            arrow: Arrow::None,
        })
    }

    fn region(&mut self, row: &Region<'_>) -> Result<()> {
        let Region {
            thread,
            start_ns,
            end_ns,
            correlation,
            ..
        } = *row;
        let around = |lanes: &mut Lanes| lanes.around(start_ns, end_ns);
        let track = match row.kind {
            RegionKind::Call(_) => self.track(Row::Thread(thread), around),
            RegionKind::Mark => self.track(Row::Ranges(thread), |_| 0),
            RegionKind::Nested => self.track(Row::Ranges(thread), around),
            RegionKind::Detached => {
                self.track(Row::DetachedRanges, |lanes| lanes.beside(start_ns, end_ns))
            }
        }?;
        let may_launch = row.kind.family() == Family::Hip && correlation != 0;
        self.canvas.slice(&Slice {
            track,
            category: row.kind.family().stem(),
            name: row.name,
            start_ns,
            end_ns: (row.kind != RegionKind::Mark).then_some(end_ns),
            details: &[("correlation", Value::Number(correlation))],
            arrow: if may_launch {
                Arrow::From(correlation << 1)
            } else {
                Arrow::None
            },
        })
    }

    fn copy(&mut self, row: &CopyRow<'_>) -> Result<()> {
        let copy = &row.copy;
        let (start_ns, end_ns) = extent(copy.submit_ns, copy.start_ns, copy.end_ns);
        // A mark, since the call's own arrow may go to a kernel.
        let arrow = self.launch(copy.thread, copy.submit_ns, 0)?;
        let gpu = row.destination.agent.gpu_index.unwrap_or(gpu(row.source));
        let track = self.track(Row::Copies { gpu }, |lanes| lanes.beside(start_ns, end_ns))?;
        let details = [
            ("bytes", Value::Number(copy.bytes)),
            ("correlation", Value::Number(copy.correlation)),
            ("stream", Value::Number(copy.stream.into())),
            ("suspect", Value::Number(1)),
        ];
        self.canvas.slice(&Slice {
            track,
            category: "memory_copy",
            name: direction_name(copy.direction),
            start_ns,
            end_ns: Some(end_ns),
            details: &details[..details.len() - usize::from(!copy.suspect)],
            arrow,
        })
    }

    fn finish(self: Box<Self>, _: &Totals<'_>) -> Result<()> {
        self.canvas.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forgotten_call_gets_no_second_arrow() {
        let mut launches = Launches::default();
        assert!((1..=2 * LAUNCHES as u64).all(|call| launches.take(call)));
        assert_eq!(launches.0.len(), LAUNCHES);
        assert!(!launches.take(1));
    }
}
