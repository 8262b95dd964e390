//! Lists the traces and snapshots that aqltap has written into an output folder, and removes them.
//! Links are never followed.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use aqltap_trace::fold;
use aqltap_trace::read::{SNAPSHOTS, Trace};

use crate::snapshot::shelf::{self, PARTIAL};

/// If nothing says that a trace or a snapshot is finished, it is taken to be once it has not been
/// written for this long. A process on another host writes every few seconds, but not while it is
/// stopped or has shut its runtime down.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

type File = (PathBuf, Metadata);

/// What is removed as a whole.
pub enum Item {
    Trace(Box<(Trace, File)>),
    Snapshot(PathBuf, Vec<File>),
}

/// The traces directly in `folder` and its snapshots, the one that was written longest ago first.
/// If their sizes show that they cannot take more than `bytes`, none is opened or returned.
pub fn if_larger_than(folder: &Path, bytes: u64) -> Vec<Item> {
    let inside = entries(folder);
    let is_snapshots = |(path, it): &&File| it.is_dir() && path.ends_with(SNAPSHOTS);
    let snapshots = inside.iter().filter(is_snapshots);
    let snapshots = (snapshots.flat_map(|(path, _)| entries(path))).filter(|(_, it)| it.is_dir());
    let snapshots = Vec::from_iter(snapshots.map(|(path, _)| (entries(&path), path)));
    let traces = Vec::from_iter(inside.into_iter().filter(may_be_trace));

    let in_snapshots = snapshots.iter().flat_map(|(files, _)| files);
    if size(traces.iter().chain(in_snapshots)) <= bytes {
        return Vec::new();
    }
    let traces = traces.into_iter().filter_map(Item::trace);
    let snapshots = (snapshots.into_iter()).filter_map(|(files, path)| Item::snapshot(path, files));
    let mut items = Vec::from_iter(traces.chain(snapshots));
    items.sort_by_cached_key(|item| (item.written(), item.began_ns(), item.path().to_owned()));
    items
}

/// What can be seen in a folder, from which others may be removing files.
fn entries(folder: &Path) -> Vec<File> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    Vec::from_iter(entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))))
}

fn size<'a>(files: impl IntoIterator<Item = &'a File>) -> u64 {
    files.into_iter().map(|(_, file)| file.len()).sum()
}

fn may_be_trace((path, file): &File) -> bool {
    file.is_file() && path.extension().is_some_and(|it| it == "aqltap")
}

fn is_partial((path, _): &File) -> bool {
    path.extension().is_some_and(|it| it == PARTIAL)
}

impl Item {
    /// A trace that has been renamed is wanted by somebody.
    fn trace(file: File) -> Option<Self> {
        let trace = Trace::open(&file.0).ok()?;
        (file.0.ends_with(trace.original_name())).then(|| Self::Trace(Box::new((trace, file))))
    }

    fn snapshot(path: PathBuf, files: Vec<File>) -> Option<Self> {
        (!files.is_empty() && shelf::is_untouched(&path)).then_some(Self::Snapshot(path, files))
    }

    fn files(&self) -> &[File] {
        match self {
            Self::Trace(trace) => std::slice::from_ref(&trace.1),
            Self::Snapshot(_, files) => files,
        }
    }

    fn written(&self) -> SystemTime {
        let times = self.files().iter().flat_map(|(_, file)| file.modified());
        times.max().unwrap_or(UNIX_EPOCH)
    }

    /// A launcher gives all its traces one date as it ends, so that this decides their order.
    fn began_ns(&self) -> u64 {
        match self {
            Self::Trace(trace) => trace.0.process().start_unix_ns,
            Self::Snapshot(..) => 0,
        }
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Trace(trace) => trace.0.path(),
            Self::Snapshot(path, _) => path,
        }
    }

    pub fn bytes(&self) -> u64 {
        size(self.files())
    }

    pub fn belongs_to(&self, user: u32) -> bool {
        self.files().iter().all(|(_, file)| file.uid() == user)
    }

    /// Whether this is a trace of the run with this id.
    pub fn is_of_run(&self, id: &str) -> bool {
        matches!(self, Self::Trace(trace) if trace.0.process().run.starts_with(id))
    }

    /// Whether nothing more will be written to it.
    pub fn is_finished(&self) -> bool {
        let known = match self {
            Self::Trace(trace) => match trace.0.has_ended() {
                Ok(known) => known,
                Err(_) => Some(trace.0.path().try_exists().is_ok_and(|is_there| !is_there)),
            },
            Self::Snapshot(_, files) => {
                (files.iter().any(may_be_trace) && !files.iter().any(is_partial)).then_some(true)
            }
        };
        known.unwrap_or_else(|| (self.written().elapsed()).is_ok_and(|age| age >= ABANDONED_AFTER))
    }

    pub fn remove(&self) -> io::Result<()> {
        match self {
            Self::Trace(trace) => {
                // Without its file, a segment would stay in shared memory for an hour.
                fold::fold(trace.0.path());
                fs::remove_file(trace.0.path())
            }
            Self::Snapshot(folder, _) => shelf::remove(folder),
        }
    }
}
