//! The option `--max-folder-size`, which removes the oldest finished traces and snapshots.
//!
//! Launchers that share a folder need no lock for this. They all remove in the same order, and each
//! counts as freed what another has removed first.

use std::cell::Cell;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use aqltap_report::text::{bytes, count};
use aqltap_trace::launcher::Shortfall;

use super::background::{Program, beside};
use super::contents::{self, Item};
use crate::say;

/// The time between two looks at the folder.
const INTERVAL: Duration = Duration::from_secs(1);

/// Keeps the traces and snapshots in one folder within a size.
pub struct Cap {
    folder: PathBuf,
    most_bytes: u64,
    /// The id of this launcher's run.
    run: String,
    /// Who owns the files that this command makes. A network file system may map the user.
    owner: u32,
    /// The user has been told that the folder is over the cap, and it still is.
    has_warned: Cell<bool>,
}

impl Cap {
    pub fn new(folder: &Path, most_bytes: u64, run: &str) -> Result<Self> {
        let own_file = tempfile::tempfile_in(folder).and_then(|file| file.metadata());
        let own_file = own_file.with_context(|| format!("cannot write to {folder:?}"))?;
        Ok(Self {
            folder: folder.into(),
            most_bytes,
            run: run.into(),
            owner: own_file.uid(),
            has_warned: Cell::new(false),
        })
    }

    /// Calls `job`, and enforces the cap before that and meanwhile.
    pub fn during<T>(&mut self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        self.enforce();
        let enforcer = move |program: Program| {
            while program.runs_after(INTERVAL) {
                self.enforce();
            }
        };
        beside("--max-folder-size", enforcer, job)
    }

    /// Removes what is finished, oldest first, until the rest fits.
    pub fn enforce(&self) {
        let items = contents::if_larger_than(&self.folder, self.most_bytes);
        let mut total: u64 = items.iter().map(Item::bytes).sum();
        // The summary, and whoever looks into a crash, need the trace that this run wrote last.
        let newest = items.iter().rposition(|item| item.is_of_run(&self.run));
        let (mut living, mut freed, mut obstacle) = (0, 0, None);
        for (index, item) in items.iter().enumerate() {
            if total <= self.most_bytes {
                break;
            }
            let path = item.path();
            if !item.is_finished() {
                living += item.bytes();
            } else if newest == Some(index) {
                obstacle.get_or_insert(format!("{path:?} is this run's newest trace, and stays"));
            } else if !item.belongs_to(self.owner) {
                obstacle.get_or_insert(format!("{path:?} belongs to another user"));
            } else {
                match item.remove() {
                    Ok(()) => freed += item.bytes(),
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    Err(error) => {
                        obstacle.get_or_insert(format!("cannot remove {path:?}: {error}"));
                        continue;
                    }
                }
                total -= item.bytes();
            }
        }
        if freed > 0 {
            say(format_args!(
                "note: --max-folder-size removed the oldest {} of finished traces and snapshots",
                bytes(freed)
            ));
        }
        let is_over = total > self.most_bytes;
        if !self.has_warned.replace(is_over) && is_over {
            let cause = obstacle.filter(|_| living <= self.most_bytes);
            let cause = cause.unwrap_or_else(|| {
                format!(
                    "the traces of living processes alone take {}\n  \
                     They are never removed. Bound each with --max-size, or raise the cap.",
                    bytes(living)
                )
            });
            say(format_args!(
                "warning: {:?} is over its --max-folder-size of {}: {cause}",
                self.folder,
                bytes(self.most_bytes)
            ));
        }
    }
}

/// Takes out of `shortfalls` the traces that were removed whole after their processes had ended.
/// Under a cap that is no loss, whichever launcher did it. Returns whether there were any.
pub fn excuse_removed(shortfalls: &mut Vec<Shortfall>) -> bool {
    let removed = shortfalls.extract_if(.., |it| it.was_removed_whole).count();
    if removed > 0 {
        say(format_args!(
            "note: the summary and any export leave out {} that --max-folder-size removed",
            count(removed as u64, "trace")
        ));
    }
    removed > 0
}
