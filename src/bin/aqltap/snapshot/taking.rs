//! Writes one snapshot: a trace for each process, and the reason.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use aqltap_trace::build::Snapshot;
use aqltap_trace::read::TraceSet;

use super::shelf::{PARTIAL, REASON, remove};
use crate::say;

/// A snapshot that is being written. If it is dropped unfinished, its folder is removed.
pub struct Taking {
    folder: PathBuf,
    /// Each process's snapshot, with the name that it has until it is finished.
    files: Vec<(Snapshot, PathBuf)>,
    is_finished: bool,
}

impl Taking {
    /// Copies what the windows of the traces hold so far into an empty folder. A process that cannot
    /// be saved draws a warning, and the others still are.
    pub fn begin(folder: PathBuf, set: &TraceSet, reason: &str) -> Result<Self> {
        let mut taking = Self {
            folder,
            files: Vec::new(),
            is_finished: false,
        };
        let folder = &taking.folder;
        fs::write(folder.join(REASON), format!("{reason}\n"))
            .with_context(|| format!("cannot write to {folder:?}"))?;
        let run = folder.file_name().unwrap_or_default().to_string_lossy();
        let mut failures = Vec::from_iter(set.unreadable.iter().map(ToString::to_string));
        for trace in &set.traces {
            let path = folder
                .join(trace.path().file_name().unwrap_or_default())
                .with_extension(PARTIAL);
            let begun = Snapshot::begin(trace, &path, &run, reason).and_then(|snapshot| {
                fs::set_permissions(&path, trace.path().metadata()?.permissions())?;
                Ok(snapshot)
            });
            match begun {
                Ok(snapshot) => taking.files.push((snapshot, path)),
                Err(error) => {
                    _ = fs::remove_file(path);
                    failures.push(format!("cannot save {:?}: {error}", trace.path()));
                }
            }
        }
        if taking.files.is_empty() {
            bail!(
                "no process could be saved in {folder:?}: {}",
                failures.join("; ")
            );
        }
        (failures.iter()).for_each(|failure| {
            say(format_args!(
                "warning: the snapshot lacks a process: {failure}"
            ))
        });
        Ok(taking)
    }

    /// Copies the records that are new. What fails here fails again in [`Self::finish`], which reports it.
    pub fn catch_up(&mut self) {
        self.files.iter_mut().for_each(|it| _ = it.0.catch_up());
    }

    /// Returns the snapshot's folder.
    pub fn finish(mut self) -> Result<PathBuf> {
        for (snapshot, path) in std::mem::take(&mut self.files) {
            let finished = snapshot.finish();
            (finished.and_then(|()| fs::rename(&path, path.with_extension("aqltap"))))
                .with_context(|| format!("cannot write {path:?}"))?;
        }
        self.is_finished = true;
        Ok(self.folder.clone())
    }
}

impl Drop for Taking {
    fn drop(&mut self) {
        if !self.is_finished {
            _ = remove(&self.folder);
        }
    }
}
