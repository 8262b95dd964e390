//! The folder of snapshots, and the limits on their rate and number.
//!
//! Each snapshot is a folder named `TIME-KIND-HOST`, with the time in UTC. The names are all the state
//! there is, so the limits hold across launchers and restarts.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use aqltap_report::triggers::Kind;
use aqltap_trace::os::host_name;
use aqltap_trace::read::{SNAPSHOTS, SNAPSHOTS_LOCK};
use jiff::{Timestamp, civil, tz::TimeZone};

/// The file in a snapshot's folder that says why it was taken.
pub const REASON: &str = "reason.txt";
/// The extension of a process's file while it is being written.
pub const PARTIAL: &str = "aqltap-partial";
const TIME_FORMAT: &str = "%Y%m%dT%H%M%S%.6fZ";
/// Nobody but the owner and the group can replace a snapshot, whatever the umask.
const MODE: u32 = 0o775;

/// The snapshots of one folder of traces. Other launchers wait for as long as this lives.
pub struct Shelf {
    folder: PathBuf,
    host: String,
    _lock: File,
}

struct Stored {
    unix_ns: i128,
    kind: Kind,
    path: PathBuf,
}

impl Shelf {
    pub fn open(traces: &Path) -> Result<Self> {
        let folder = traces.join(SNAPSHOTS);
        let made = DirBuilder::new().recursive(true).mode(MODE).create(&folder);
        let mut options = File::options();
        let lock = made.and_then(|()| {
            options
                .create(true)
                .append(true)
                .open(folder.join(SNAPSHOTS_LOCK))
        });
        let lock = lock.with_context(|| format!("cannot write to {folder:?}"))?;
        // Some network file systems have no locks. Two launchers may then save the same event.
        _ = lock.lock();
        let is_odd = |c: char| !c.is_ascii_alphanumeric() && !"-._".contains(c);
        Ok(Self {
            folder,
            host: host_name().replace(is_odd, "_"),
            _lock: lock,
        })
    }

    /// Makes the folder for a snapshot that the user has asked for. No limit applies to it.
    pub fn add_by_hand(self, unix_ns: u64) -> Result<PathBuf> {
        self.make(unix_ns, "manual")
    }

    /// Makes the folder for an event's snapshot, unless this host has one of its kind from less than
    /// `apart` away. To stay within `most`, it removes the oldest of the commonest kind.
    pub fn add(
        self,
        (kind, unix_ns): (Kind, u64),
        apart: Duration,
        most: usize,
    ) -> Result<Option<PathBuf>> {
        let mut stored = self
            .stored()
            .with_context(|| format!("cannot read {:?}", self.folder))?;
        let is_near = |it: &Stored| it.unix_ns.abs_diff(unix_ns.into()) < apart.as_nanos();
        if stored.iter().any(|it| it.kind == kind && is_near(it)) {
            return Ok(None);
        }
        while stored.len() >= most {
            let count = |of: Kind| {
                stored.iter().filter(|it| it.kind == of).count() + usize::from(of == kind)
            };
            let counts = Kind::ALL.map(|it| count(it.0));
            let rank =
                |&place: &usize| (counts[stored[place].kind as usize], -stored[place].unix_ns);
            let Some(oldest) = (0..stored.len()).max_by_key(rank) else {
                break;
            };
            let path = stored.swap_remove(oldest).path;
            remove(&path).with_context(|| format!("cannot remove {path:?} to make room"))?;
        }
        self.make(unix_ns, kind.name()).map(Some)
    }

    fn make(&self, unix_ns: u64, kind: &str) -> Result<PathBuf> {
        let time = Timestamp::from_nanosecond(unix_ns.into())?.strftime(TIME_FORMAT);
        let path = self.folder.join(format!("{time}-{kind}-{}", self.host));
        (DirBuilder::new().mode(MODE).create(&path))
            .with_context(|| format!("cannot make {path:?}"))?;
        Ok(path)
    }

    /// This host's automatic snapshots. One that the user has renamed, or added a file to, is theirs.
    fn stored(&self) -> io::Result<Vec<Stored>> {
        let parse = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let (time, rest) = name.split_once('-')?;
            let (kind, host) = rest.split_once('-')?;
            let time = civil::DateTime::strptime(TIME_FORMAT, time).ok()?;
            let is_folder = entry.file_type().ok()?.is_dir();
            let is_untouched = || {
                fs::read_dir(entry.path())
                    .is_ok_and(|all| all.flatten().all(|it| is_ours(&it.path())))
            };
            (host == self.host && is_folder && is_untouched()).then_some(Stored {
                unix_ns: TimeZone::UTC.to_timestamp(time).ok()?.as_nanosecond(),
                kind: Kind::ALL.iter().find(|it| it.1 == kind)?.0,
                path: entry.path(),
            })
        };
        Ok(fs::read_dir(&self.folder)?
            .flatten()
            .filter_map(parse)
            .collect())
    }
}

/// Whether a snapshot's folder, of any host and kind, still has the name that it was given.
pub fn has_its_name(snapshot: &Path) -> bool {
    let name = snapshot.file_name().unwrap_or_default().to_string_lossy();
    let time = name.split_once('-').map(|(time, _)| time);
    time.is_some_and(|time| civil::DateTime::strptime(TIME_FORMAT, time).is_ok())
}

pub fn is_ours(file: &Path) -> bool {
    file.ends_with(REASON)
        || file
            .extension()
            .is_some_and(|it| it == "aqltap" || it == PARTIAL)
}

/// Removes a snapshot's own files, and then its folder. It is no error if another has done that.
pub fn remove(snapshot: &Path) -> io::Result<()> {
    let removed = fs::read_dir(snapshot).and_then(|entries| {
        let files = entries.flatten().map(|entry| entry.path());
        files
            .filter(|it| is_ours(it))
            .try_for_each(fs::remove_file)?;
        fs::remove_dir(snapshot)
    });
    match removed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}
