//! The folder of snapshots, and the limits on their rate and number.
//!
//! Each snapshot is a folder named `TIME-KIND-HOST`, with the time in UTC. The names are all the state
//! there is, so the limits hold across launchers and restarts.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown, lchown};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use aqltap_report::triggers::Kind;
use aqltap_trace::os::host_name;
use aqltap_trace::read::{SNAPSHOTS, SNAPSHOTS_LOCK, Trace};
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

/// The answer to a request for an event's snapshot.
pub enum Admission {
    /// Its folder.
    Made(PathBuf),
    /// There is one of its kind from this time, in nanoseconds since 1970.
    TooNear(u64),
}

struct Stored {
    unix_ns: i128,
    kind: Kind,
    path: PathBuf,
}

impl Shelf {
    pub fn open(traces: &Path) -> Result<Self> {
        let folder = traces.join(SNAPSHOTS);
        let lock =
            open_lock(traces, &folder).with_context(|| format!("cannot write to {folder:?}"))?;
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
    ) -> Result<Admission> {
        let mut stored = self
            .stored()
            .with_context(|| format!("cannot read {:?}", self.folder))?;
        let is_near = |it: &Stored| it.unix_ns.abs_diff(unix_ns.into()) < apart.as_nanos();
        if let Some(near) = stored.iter().find(|it| it.kind == kind && is_near(it)) {
            return Ok(Admission::TooNear(near.unix_ns as u64));
        }
        if stored.len() >= most {
            stored.retain(|it| is_untouched(&it.path));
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
        self.make(unix_ns, kind.name()).map(Admission::Made)
    }

    fn make(&self, unix_ns: u64, kind: &str) -> Result<PathBuf> {
        let time = Timestamp::from_nanosecond(unix_ns.into())?.strftime(TIME_FORMAT);
        let path = self.folder.join(format!("{time}-{kind}-{}", self.host));
        (DirBuilder::new().mode(MODE).create(&path))
            .with_context(|| format!("cannot make {path:?}"))?;
        Ok(path)
    }

    /// This host's automatic snapshots.
    fn stored(&self) -> io::Result<Vec<Stored>> {
        let ours = |entry: fs::DirEntry| {
            let name = entry.file_name();
            let (unix_ns, kind, host) = parse(name.to_str()?)?;
            (host == self.host && entry.file_type().ok()?.is_dir()).then_some(Stored {
                unix_ns,
                kind: Kind::ALL.iter().find(|it| it.1 == kind)?.0,
                path: entry.path(),
            })
        };
        Ok(Vec::from_iter(
            fs::read_dir(&self.folder)?.flatten().filter_map(ours),
        ))
    }
}

/// Makes the folder and its lock file if they are missing. They go to the owner of the traces, so that a
/// snapshot that root takes does not shut the job's launcher out.
fn open_lock(traces: &Path, folder: &Path) -> io::Result<File> {
    let is_new = match DirBuilder::new().mode(MODE).create(folder) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => false,
        made => made.map(|()| true)?,
    };
    let mut options = File::options();
    options
        .create(true)
        .append(true)
        .custom_flags(libc::O_NOFOLLOW);
    let lock = options.open(folder.join(SNAPSHOTS_LOCK))?;
    if is_new {
        let owner = traces.metadata()?;
        // Only root may give files away, and nobody else needs to.
        _ = fchown(&lock, Some(owner.uid()), Some(owner.gid()));
        _ = lchown(folder, Some(owner.uid()), Some(owner.gid()));
    }
    Ok(lock)
}

/// Whether a snapshot, of any host and kind, is as it was written. One that has been renamed, or has had
/// a file added, is the user's. Each of its traces has the folder's name as its run.
pub fn is_untouched(snapshot: &Path) -> bool {
    let name = snapshot.file_name().unwrap_or_default().to_string_lossy();
    let is_its_own = |entry: fs::DirEntry| {
        let path = entry.path();
        let is_its_trace = || match Trace::open(&path) {
            Ok(trace) => trace.process().run == name,
            // Another launcher is removing it.
            Err(_) => !path.exists(),
        };
        entry.file_type().is_ok_and(|it| it.is_file())
            && is_ours(&path)
            && (path.extension().is_none_or(|it| it != "aqltap") || is_its_trace())
    };
    parse(&name).is_some() && fs::read_dir(snapshot).is_ok_and(|all| all.flatten().all(is_its_own))
}

/// The time, the kind and the host in a snapshot's name.
fn parse(name: &str) -> Option<(i128, &str, &str)> {
    let (time, rest) = name.split_once('-')?;
    let (kind, host) = rest.split_once('-')?;
    let time = TimeZone::UTC.to_timestamp(civil::DateTime::strptime(TIME_FORMAT, time).ok()?);
    Some((time.ok()?.as_nanosecond(), kind, host))
}

fn is_ours(file: &Path) -> bool {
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
