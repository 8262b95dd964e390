//! Lock files, by which several `aqltap run` that share a folder wait for each other.
//!
//! The kernel releases the lock of a command that is killed. On a file system that has no locks,
//! each command acts as if it were alone.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

/// How often a command that waits for the others looks whether they have ended.
const INTERVAL: Duration = Duration::from_millis(50);

/// Opens the file at `path` and has `lock` lock it. The holder of an exclusive lock removes the file
/// when it is done, so whoever waited for that file starts again with a new one.
fn locked(path: &Path, lock: fn(&File) -> std::io::Result<()>) -> Option<File> {
    let mut options = OpenOptions::new();
    options.read(true).append(true).create(true);
    options.custom_flags(libc::O_NOFOLLOW);
    loop {
        let file = options.open(path).ok()?;
        if lock(&file).is_err() {
            return None;
        }
        if is_at(&file, path) != Some(false) {
            return Some(file);
        }
    }
}

/// Whether `path` still leads to `file`, if that can be told.
fn is_at(file: &File, path: &Path) -> Option<bool> {
    match fs::metadata(path) {
        Ok(there) => Some(file.metadata().is_ok_and(|ours| ours.ino() == there.ino())),
        Err(error) => (error.kind() == std::io::ErrorKind::NotFound).then_some(false),
    }
}

/// A lock file, which is removed when it is dropped unless it was replaced meanwhile.
pub struct Exclusive {
    lock: Option<File>,
    path: PathBuf,
}

impl Exclusive {
    /// Waits until no other command holds the lock called `name`, and takes it.
    pub fn take(folder: &Path, name: &str) -> Self {
        let path = folder.join(format!(".{name}.lock"));
        let lock = locked(&path, File::lock);
        Self { lock, path }
    }
}

impl Drop for Exclusive {
    fn drop(&mut self) {
        if (self.lock.as_ref()).is_none_or(|lock| is_at(lock, &self.path) == Some(true)) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// One rank's shared lock on its job's lock file, which shows the other ranks that it still runs.
pub struct Member {
    lock: Option<File>,
    path: PathBuf,
}

impl Member {
    /// Takes a shared lock on the file called `name`, before this rank's program starts.
    pub fn join(folder: &Path, name: &str) -> Self {
        let path = folder.join(format!(".{name}.lock"));
        let lock = locked(&path, File::lock_shared);
        Self { lock, path }
    }

    /// Releases this rank's lock, and waits for the others to release theirs, for at most `patience`
    /// if that is given. If they have, returns the lock that keeps later ranks from starting.
    pub fn leave(self, patience: Option<Duration>) -> Option<Exclusive> {
        let (Self { lock, path }, began) = (self, Instant::now());
        if let Some(lock) = &lock {
            let _ = lock.unlock();
            while let Err(TryLockError::WouldBlock) = lock.try_lock() {
                if patience.is_some_and(|most| began.elapsed() >= most) {
                    return None;
                }
                thread::sleep(INTERVAL);
            }
        }
        Some(Exclusive { lock, path })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_rank_to_leave_gets_the_lock() {
        let folder = tempfile::tempdir().unwrap();
        let [first, killed, last] = [(); 3].map(|()| Member::join(folder.path(), "job"));
        assert!(first.leave(Some(Duration::ZERO)).is_none());
        drop(killed);
        assert!(last.leave(Some(Duration::ZERO)).is_some());
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }
}
