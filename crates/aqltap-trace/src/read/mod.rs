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

mod decode;
mod error;
mod find;
mod follow;
pub(crate) mod source;
mod visitor;

pub use error::{Error, ErrorKind};
pub use find::TraceSet;
pub use follow::Follower;
pub use visitor::{Records, Visitor, Wants};

use crate::format::header::Header;
use crate::host;
use crate::model::{Ending, Process, Summary};
use crate::segment::{self, viewer::Viewer};
use source::Source;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

/// One process's trace. It holds no open file.
#[derive(Clone, Debug)]
pub struct Trace {
    path: PathBuf,
    header: Header,
    size: u64,
}

impl Trace {
    /// Reads a trace's header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let source = Source::open(path, false).map_err(|kind| Error::new(path, kind))?;
        Ok(Self {
            path: path.to_owned(),
            header: source.header,
            size: source.len,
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

    /// Gives the visitor every record up to now. Damage is no error: the summary lists it.
    pub fn read<V: Visitor + ?Sized>(&self, visitor: &mut V) -> Result<Summary, Error> {
        let mut follower = self.follow()?;
        follower.poll(visitor)?;
        Ok(follower.into_summary())
    }

    /// The summary alone. It skips dispatches, barriers and calls, and so any damage within them.
    pub fn summary(&self) -> Result<Summary, Error> {
        self.read(&mut ())
    }

    /// Every record, in memory.
    pub fn load(&self) -> Result<(Records, Summary), Error> {
        let mut records = Records::default();
        let summary = self.read(&mut records)?;
        Ok((records, summary))
    }

    /// Starts to follow the trace from its beginning.
    pub fn follow(&self) -> Result<Follower, Error> {
        Follower::open(&self.path)
    }

    /// Switches capture in the running process, and returns what it was. Only its owner can.
    pub fn set_capturing(&self, on: bool) -> Result<bool, Error> {
        let fail = |kind| Error::new(&self.path, kind);
        let source = Source::open(&self.path, false).map_err(fail)?;
        if ![source.owner, 0].contains(&host::user()) {
            return Err(fail(ErrorKind::NotOwner));
        }
        match open_segment(&source) {
            // Relaxed, twice: neither word guards any data.
            Some(segment)
                if is_alive(&segment, &source.header)
                    && segment.control().exited.load(Relaxed) == 0 =>
            {
                Ok(segment.control().capturing.swap(on.into(), Relaxed) != 0)
            }
            None if self.summary()?.ending == Ending::Running => {
                Err(fail(ErrorKind::NoSegment(source.header.process.host)))
            }
            _ => Err(fail(ErrorKind::NotRunning)),
        }
    }
}

/// Where a trace's segment would be on this host.
pub(crate) fn segment_path(header: &Header) -> Option<PathBuf> {
    header
        .segment_dir
        .is_absolute()
        .then(|| segment::path(&header.segment_dir, header.id))
}

pub(crate) fn open_segment(source: &Source) -> Option<Viewer> {
    let path = segment_path(&source.header)?;
    // A file system that maps users gives the file another owner. Then the segment has to vouch
    // for the file, or anyone could claim it by writing its id into a file of their own.
    let vouches = |segment: &Viewer| source.is_at(&segment.trace_path());
    (Viewer::open(&path, source.owner).ok())
        .or_else(|| Viewer::open(&path, host::user()).ok().filter(vouches))
}

/// A child forked while the segment was being made has its lock too, so the pid has a say.
pub(crate) fn is_alive(segment: &Viewer, header: &Header) -> bool {
    segment.is_locked() && host::writer_exists(header) != Some(false)
}
