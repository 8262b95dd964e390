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

mod error;
mod visitor;

pub use error::{Error, ErrorKind};
pub use visitor::{Records, Visitor, Wants};

use crate::model::{Process, Summary};
use std::path::{Path, PathBuf};

/// The traces found under some paths.
#[derive(Debug, Default)]
pub struct TraceSet {
    /// By rank, host, start time and pid, each once. Empty if the folders hold none.
    pub traces: Vec<Trace>,
    /// What lies in the folders and could not be opened.
    pub unreadable: Vec<Error>,
}

impl TraceSet {
    /// Opens each path that is a file, and every `*.aqltap` below each that is a folder.
    ///
    /// It fails if a path itself is missing, unreadable or no trace.
    pub fn open(_paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, Error> {
        unimplemented!()
    }
}

/// One process's trace. It holds no open file.
#[derive(Clone, Debug)]
pub struct Trace {
    path: PathBuf,
    process: Process,
}

impl Trace {
    /// Reads a trace's header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Err(Error::new(path.as_ref(), ErrorKind::NotATrace))
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The process that wrote it.
    pub fn process(&self) -> &Process {
        &self.process
    }

    /// The file's size when it was opened.
    pub fn size(&self) -> u64 {
        unimplemented!()
    }

    /// Gives the visitor every record up to now. Damage is no error: the summary lists it.
    pub fn read<V: Visitor + ?Sized>(&self, _visitor: &mut V) -> Result<Summary, Error> {
        unimplemented!()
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
        unimplemented!()
    }

    /// Switches capture in the running process, and returns what it was. Only its owner can.
    pub fn set_capturing(&self, _on: bool) -> Result<bool, Error> {
        unimplemented!()
    }
}

/// Reads a growing trace a little at a time.
#[derive(Debug)]
pub struct Follower {}

impl Follower {
    /// Gives the visitor the records that are new since the last call. Poll with `&mut ()` to skip.
    pub fn poll<V: Visitor + ?Sized>(&mut self, _visitor: &mut V) -> Result<&Summary, Error> {
        unimplemented!()
    }
}
