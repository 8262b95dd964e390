//! Reads traces, in bounded memory, whether their processes are running, finished or dead.
//!
//! ```no_run
//! use aqltap_trace::model::{Definitions, Dispatch};
//! use aqltap_trace::read::{TraceSet, Visitor};
//!
//! struct Busy(u64);
//! impl Visitor for Busy {
//!     fn dispatch(&mut self, _: &Definitions, dispatch: &Dispatch) {
//!         self.0 += dispatch.duration_ns();
//!     }
//! }
//!
//! for trace in TraceSet::open(["aqltap-out"])?.traces {
//!     let mut busy = Busy(0);
//!     let summary = trace.read(&mut busy)?;
//!     println!("{}: {} ns, {:?}", trace.process().pid, busy.0, summary.ledger);
//! }
//! # Ok::<(), aqltap_trace::read::Error>(())
//! ```

mod counting;
mod decode;
mod definitions;
mod error;
pub(crate) mod file;
mod find;
mod follow;
mod open_ranges;
mod poll_input;
pub(crate) mod resume;
mod summarize;
mod visitor;
mod waypoints;
mod window;

pub use error::{Error, ErrorKind};
pub use find::{SNAPSHOTS, SNAPSHOTS_LOCK, TraceSet};
pub use follow::Follower;
pub use visitor::{Records, Visitor, Wants};
pub use window::{Index, Narrowed};

use crate::format::header::FileHeader;
use crate::model::{Ending, Process, Summary};
use crate::os::fate::{self, Fate};
use crate::os::host::{self, Liveness};
use crate::segment::{self, reader::SegmentReader};
use crate::totals::Totals;
use file::FileReader;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// One process's trace. It holds no open file.
#[derive(Clone, Debug)]
pub struct Trace {
    path: PathBuf,
    header: FileHeader,
    size: u64,
    window: Option<Arc<window::Window>>,
    /// Where it stands among the traces that it was found with, if a window has left some out.
    pub placement: Option<Placement>,
}

/// Where a trace stands on the clock that all hosts of its job share.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// What to add to its times.
    pub shift_ns: u64,
    /// When the job's first trace began.
    pub first_start_ns: u64,
}

impl Trace {
    /// Reads a trace's header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let reader = FileReader::open(path, false).map_err(|kind| Error::new(path, kind))?;
        Ok(Self {
            path: path.to_owned(),
            header: reader.header,
            size: reader.len,
            window: None,
            placement: None,
        })
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The process that wrote it.
    pub fn process(&self) -> &Process {
        &self.header.process
    }

    /// The file's size when it was opened.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The name that its process gave the file.
    pub fn original_name(&self) -> String {
        self.header.file_name()
    }

    /// The size limit that it is recorded under.
    pub fn max_size(&self) -> Option<u64> {
        self.header.max_size
    }

    /// Lists its chunks, which is the first step to reading a [window](Index::window) of it.
    pub fn index(&self) -> Result<Index<'_>, Error> {
        Index::of(self).map_err(|kind| Error::new(&self.path, kind))
    }

    /// The span of time to which all reading is confined.
    pub fn window(&self) -> Option<&RangeInclusive<u64>> {
        self.window.as_ref().map(|window| &window.span)
    }

    /// Adds up the dispatches since the process began, overwritten ones included.
    pub fn totals(&self) -> Result<Totals, Error> {
        let mut follower = self.follow()?;
        follower.look_up_symbols(false);
        Ok(follower.poll_totals(&mut ())?.0.clone())
    }

    /// Gives the visitor every record up to now. Damage is no error: the summary lists it.
    pub fn read<V: Visitor + ?Sized>(&self, visitor: &mut V) -> Result<Summary, Error> {
        let mut follower = self.follow()?;
        follower.poll(visitor)?;
        Ok(follower.into_summary())
    }

    /// Reads only the summary. This skips the chunks of dispatches, barriers and calls, so it does
    /// not notice damage within them.
    pub fn summary(&self) -> Result<Summary, Error> {
        self.read(&mut ())
    }

    /// Reads every record into memory.
    pub fn load(&self) -> Result<(Records, Summary), Error> {
        let mut records = Records::default();
        let summary = self.read(&mut records)?;
        Ok((records, summary))
    }

    /// Starts to follow the trace from its beginning.
    pub fn follow(&self) -> Result<Follower, Error> {
        let follower = Follower::open(&self.path)?;
        Ok(match &self.window {
            Some(window) => follower.within(window),
            None => follower,
        })
    }

    /// Whether the process has ended, without reading any record. It is `None` if the trace does
    /// not say so and the process cannot be checked from here, as on another host.
    pub fn has_ended(&self) -> Result<Option<bool>, Error> {
        let fail = |kind| Error::new(&self.path, kind);
        let reader = FileReader::open(&self.path, false).map_err(fail)?;
        if let Some(segment) = open_segment(&reader) {
            return Ok(Some(!is_alive(&segment, &reader.header)));
        }
        let stored = reader.checkpoint().map_err(|error| fail(error.into()))?;
        if stored.is_some_and(|stored| stored.ending != Ending::Running) {
            return Ok(Some(true));
        }
        Ok(match writer_liveness(&reader.header) {
            Liveness::Unknown => None,
            known => Some(known == Liveness::Dead),
        })
    }

    /// Switches capture in the running process, and returns what it was. Only its owner can.
    pub fn set_capturing(&self, on: bool) -> Result<bool, Error> {
        let fail = |kind| Error::new(&self.path, kind);
        let reader = FileReader::open(&self.path, false).map_err(fail)?;
        if ![reader.owner, host::ROOT].contains(&host::user()) {
            return Err(fail(ErrorKind::NotOwner));
        }
        match open_segment(&reader) {
            // Relaxed, twice: neither the flag for the exit nor the capture switch publishes other
            // data.
            Some(segment)
                if is_alive(&segment, &reader.header)
                    && segment.control().exited.load(Relaxed) == 0 =>
            {
                Ok(segment.control().capturing.swap(on.into(), Relaxed) != 0)
            }
            None if self.summary()?.ending == Ending::Running => {
                Err(fail(ErrorKind::NoSegment(reader.header.process.host)))
            }
            _ => Err(fail(ErrorKind::NotRunning)),
        }
    }

    /// Whether the process runs, or ran, on this host since it last booted.
    pub fn is_from_this_host(&self) -> bool {
        self.process().boot_id == host::boot_id()
    }
}

/// Returns the path that a trace's live segment has if it is on this host, or `None` for a trace
/// that never had one.
pub(crate) fn segment_path(header: &FileHeader) -> Option<PathBuf> {
    header
        .segment_dir
        .is_absolute()
        .then(|| segment::path(&header.segment_dir, header.id))
}

pub(crate) fn open_segment(reader: &FileReader) -> Option<SegmentReader> {
    let path = segment_path(&reader.header)?;
    // The segment normally has the same owner as the trace file. On a file system that maps users,
    // the file has another owner, so we also accept a segment of our own user. That segment must
    // name this very file as its trace, or anyone could read it by putting its id in a file of
    // their own.
    let vouches = |segment: &SegmentReader| reader.is_at(&segment.trace_path());
    (SegmentReader::open(&path, reader.owner).ok()).or_else(|| {
        SegmentReader::open(&path, host::user())
            .ok()
            .filter(vouches)
    })
}

/// Whether the process that writes a segment still runs. The segment's lock nearly always tells,
/// but a child that was forked while the segment was being created holds the lock too, so the pid
/// is checked as well.
pub(crate) fn is_alive(segment: &SegmentReader, header: &FileHeader) -> bool {
    segment.is_locked() && writer_liveness(header) != Liveness::Dead
}

/// How a process ended, as far as any reader can tell once its segment is no longer locked. A
/// process that has let go of the lock and still runs has called `exec`.
pub(crate) fn apparent_ending(header: &FileHeader) -> Ending {
    match writer_fate(header) {
        Some(Fate::Running) => Ending::Replaced,
        _ => Ending::CutShort,
    }
}

/// Whether the process that wrote a trace still runs, judging by its pid.
pub(crate) fn writer_liveness(header: &FileHeader) -> Liveness {
    match pid_is_ours(header) {
        true => host::liveness(header.process.pid, header.start_ticks),
        false => Liveness::Unknown,
    }
}

pub(crate) fn writer_fate(header: &FileHeader) -> Option<Fate> {
    pid_is_ours(header).then(|| fate::of(header.process.pid, header.start_ticks))
}

/// A trace's pid means something only on the same host, since the same boot, and in the same pid
/// namespace.
fn pid_is_ours(header: &FileHeader) -> bool {
    let process = &header.process;
    let same_boot = !process.boot_id.is_empty() && process.boot_id == host::boot_id();
    same_boot && header.pid_namespace != 0 && header.pid_namespace == host::pid_namespace()
}
