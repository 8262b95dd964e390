//! The memory that a group of processes holds, in a file that each of them maps.
//!
//! Each installed has a row, which only it writes while it lives, and a lock on the byte of the row's
//! number. The kernel drops that lock however the installed ends, and whoever then gets it clears the
//! row. Nobody waits for a lock, so a stopped installed holds up no other.
//!
//! Every access is `SeqCst`: of two members that each raise their row and then add up the rows, at
//! least one sees both.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use memmap2::{Advice, MmapRaw};

use crate::options::GroupName;

const GPUS: usize = 64;
const MEMBERS: usize = 256;

/// All zeros is an empty one.
#[repr(C)]
struct Table {
    /// The GPU of each column, or 0.
    gpus: [AtomicU64; GPUS],
    /// By column, then by row.
    bytes: [[AtomicU64; MEMBERS]; GPUS],
}

/// This process's place in a group.
pub struct Membership {
    path: PathBuf,
    inode: u64,
    /// It also keeps the file open, and so locked, with no descriptor for the program to close.
    map: MmapRaw,
    row: usize,
}

impl Membership {
    /// Joins the user's group of this name, which starts with its first installed.
    pub fn join(name: &GroupName) -> Result<Self, String> {
        let path = format!("/dev/shm/aqltap-limit-{}-{name}.v1", user());
        Self::at(path.as_ref())
            .map_err(|error| format!("cannot join the group in {path:?}: {error}"))
    }

    fn at(path: &Path) -> io::Result<Self> {
        let file = open(path, true)?;
        let about = file.metadata()?;
        let length = size_of::<Table>();
        if !about.is_file() || about.uid() != user() || about.mode() & 0o022 != 0 {
            return Err(io::Error::other("it is not this user's file alone"));
        }
        if ![0, length as u64].contains(&about.len()) {
            return Err(io::Error::other("it is not a group's file"));
        }
        // With the pages made now, a full folder cannot raise SIGBUS later.
        // SAFETY: the descriptor is open.
        if unsafe { libc::fallocate(file.as_raw_fd(), 0, 0, length as i64) } != 0 {
            return Err(io::Error::last_os_error());
        }
        let map = MmapRaw::map_raw(&file)?;
        if map.len() != length {
            return Err(io::Error::other("it changed meanwhile"));
        }
        // A forked child must not keep the row alive.
        map.advise(Advice::DontFork)?;
        let row = (0..MEMBERS).find(|&row| set_lock(&file, row, libc::F_WRLCK));
        let row = row.ok_or_else(|| io::Error::other(format!("it has {MEMBERS} members")))?;
        let this = Self {
            path: path.into(),
            inode: about.ino(),
            map,
            row,
        };
        this.clear(row);
        Ok(this)
    }

    fn table(&self) -> &Table {
        // SAFETY: the map is as long as a table and aligned to a page. It holds only atomics, for
        // which any bytes are valid.
        unsafe { &*self.map.as_ptr().cast() }
    }

    fn clear(&self, row: usize) {
        for column in &self.table().bytes {
            column[row].store(0, SeqCst);
        }
    }

    /// The column of the GPU that all members know by `key`, which is not 0.
    pub(super) fn column(&self, key: u64) -> Option<usize> {
        (self.table().gpus.iter()).position(|gpu| {
            let taken = gpu.compare_exchange(0, key, SeqCst, SeqCst);
            taken.err().is_none_or(|other| other == key)
        })
    }

    /// Tells the others how much this process holds.
    pub(super) fn publish(&self, column: usize, bytes: u64) {
        self.table().bytes[column][self.row].store(bytes, SeqCst);
    }

    fn others(&self, column: usize) -> impl Iterator<Item = (usize, u64)> {
        let rows = self.table().bytes[column].iter().enumerate();
        let rows = rows.map(|(row, bytes)| (row, bytes.load(SeqCst)));
        rows.filter(|&(row, bytes)| bytes != 0 && row != self.row)
    }

    /// What the others hold, with those that have ended since the last [`Self::sweep`].
    pub(super) fn held_by_others(&self, column: usize) -> u64 {
        (self.others(column)).fold(0, |sum, (_, bytes)| sum.saturating_add(bytes))
    }

    /// Gives back the shares of members that have ended.
    pub(super) fn sweep(&self, column: usize) {
        // If the file was removed or replaced, locks on it say nothing about our table.
        let is_ours = |file: &File| file.metadata().is_ok_and(|about| about.ino() == self.inode);
        let Some(file) = open(&self.path, false).ok().filter(is_ours) else {
            return;
        };
        for (row, _) in self.others(column) {
            if set_lock(&file, row, libc::F_WRLCK) {
                self.clear(row);
                set_lock(&file, row, libc::F_UNLCK);
            }
        }
    }
}

fn user() -> u32 {
    // SAFETY: it cannot fail, and touches no memory.
    unsafe { libc::geteuid() }
}

fn open(path: &Path, create: bool) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(create).mode(0o600);
    options.custom_flags(libc::O_NOFOLLOW).open(path)
}

/// Sets a lock of the open file's, without waiting. Returns whether that worked.
fn set_lock(file: &File, row: usize, kind: i32) -> bool {
    let lock = libc::flock {
        l_type: kind as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: row as i64,
        l_len: 1,
        l_pid: 0,
    };
    // SAFETY: the descriptor is open, and the command takes a `flock`.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock) == 0 }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_sweep_takes_back_only_what_former_members_held() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("group");
        let [first, second, third] = [1, 10, 100].map(|bytes| {
            let installed = Membership::at(&path).unwrap();
            installed.publish(installed.column(7).unwrap(), bytes);
            installed
        });
        assert_eq!(second.column(8), Some(1));
        drop(third);
        assert_eq!(first.held_by_others(0), 110);
        first.sweep(0);
        assert_eq!(first.held_by_others(0), 10);
        assert_eq!(first.held_by_others(1), 0);
    }

    #[test]
    fn a_file_that_is_not_the_groups_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let [text, link, open] = ["text", "link", "open"].map(|name| folder.path().join(name));
        fs::write(&text, "mine").unwrap();
        symlink(folder.path().join("elsewhere"), &link).unwrap();
        fs::write(&open, "").unwrap();
        fs::set_permissions(&open, fs::Permissions::from_mode(0o666)).unwrap();
        for path in [&text, &link, &open] {
            assert!(Membership::at(path).is_err(), "{path:?}");
        }
        assert_eq!(fs::read(&text).unwrap(), b"mine");
    }
}
