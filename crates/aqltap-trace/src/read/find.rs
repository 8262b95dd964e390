//! Finds the traces in files and folders.

use super::{Error, Trace};
use crate::model::{Ending, Summary};
use std::collections::HashSet;
use std::fs;
use std::path::Path;

const EXTENSION: &str = "aqltap";
/// The folder for snapshots, within that of the traces.
pub const SNAPSHOTS: &str = "snapshots";
/// The file that marks such a folder, and that is locked while a snapshot is begun.
pub const SNAPSHOTS_LOCK: &str = ".aqltap-snapshots";

/// The traces found under some paths.
#[derive(Debug, Default)]
pub struct TraceSet {
    /// The traces, each once, sorted by rank, host, start time and pid. Empty if the folders hold
    /// none.
    pub traces: Vec<Trace>,
    /// The errors for the files and folders that were found but could not be opened.
    pub unreadable: Vec<Error>,
}

impl TraceSet {
    /// Opens each path that is a file, and every `*.aqltap` below each that is a folder. Below
    /// the paths themselves, links to folders are not followed, and [`SNAPSHOTS`] are left out. Of
    /// copies of a trace, the largest counts.
    ///
    /// It fails if a path itself is missing, unreadable or no trace.
    pub fn open(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, Error> {
        let mut set = Self::default();
        for path in paths {
            match path.as_ref() {
                dir if dir.is_dir() => set.add_folder(dir, true)?,
                file => set.traces.push(Trace::open(file)?),
            }
        }
        set.sort();
        Ok(set)
    }

    /// Opens only the traces that lie directly in `folder`, which may be the top of a large tree.
    pub fn directly_in(folder: &Path) -> Self {
        let mut set = Self::default();
        if let Err(error) = set.add_folder(folder, false) {
            set.unreadable.push(error);
        }
        set.sort();
        set
    }

    /// The set of these traces.
    pub fn of(traces: Vec<Trace>) -> Self {
        let unreadable = Vec::new();
        let mut set = Self { traces, unreadable };
        set.sort();
        set
    }

    fn sort(&mut self) {
        self.traces
            .sort_by(|a, b| (b.size, &a.path).cmp(&(a.size, &b.path)));
        let mut ids = HashSet::new();
        self.traces.retain(|trace| ids.insert(trace.header.id));
        self.traces.sort_by_cached_key(|trace| {
            let process = trace.process();
            (
                process.rank,
                process.host.clone(),
                process.start_ns,
                process.pid,
                trace.path.clone(),
            )
        });
        self.unreadable.sort_by(|a, b| a.path.cmp(&b.path));
    }

    /// Returns the traces of the latest job, since a folder keeps those of earlier runs too. The
    /// job is the processes that still run or that ended last, and all that overlapped them in time
    /// or had the same launcher.
    pub fn latest_job(&self) -> Vec<&Trace> {
        let traces = &self.traces;
        if traces.len() < 2 {
            return traces.iter().collect();
        }
        let end = |summary: Summary| match summary.ending {
            Ending::Running => u64::MAX,
            _ => summary.definitions.process.unix_ns(summary.as_of_ns),
        };
        let ends: Vec<_> = (traces.iter().map(|trace| trace.summary().map(end).ok())).collect();
        let mut latest_first: Vec<_> = (traces.iter().zip(&ends))
            .filter_map(|(trace, &end)| Some((end?, trace.process())))
            .collect();
        latest_first.sort_by_key(|&(end, _)| std::cmp::Reverse(end));
        let mut since = latest_first.first().map_or(0, |&(end, _)| end);
        let mut runs = HashSet::new();
        for (end, process) in latest_first {
            if end >= since || runs.contains(&process.run) {
                since = since.min(process.start_unix_ns).min(end);
                runs.extend(Some(&process.run).filter(|run| !run.is_empty()));
            }
        }
        let kept = (traces.iter().zip(ends)).filter(|(_, end)| end.is_none_or(|end| end >= since));
        kept.map(|(trace, _)| trace).collect()
    }

    fn add_folder(&mut self, top: &Path, in_depth: bool) -> Result<(), Error> {
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            let entries =
                match fs::read_dir(&folder).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
                    Ok(entries) => entries,
                    Err(error) if folder == top => return Err(Error::new(top, error)),
                    Err(error) => {
                        self.unreadable.push(Error::new(&folder, error));
                        continue;
                    }
                };
            for entry in entries {
                let path = entry.path();
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    let is_snapshots =
                        path.ends_with(SNAPSHOTS) && path.join(SNAPSHOTS_LOCK).exists();
                    folders.extend((in_depth && !is_snapshots).then_some(path));
                } else if path
                    .extension()
                    .is_some_and(|extension| extension == EXTENSION)
                {
                    match Trace::open(&path) {
                        Ok(trace) => self.traces.push(trace),
                        Err(error) => self.unreadable.push(error),
                    }
                }
            }
        }
        Ok(())
    }
}
