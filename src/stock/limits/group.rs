//! How the processes of a group tell each other how much GPU memory they hold.
//!
//! Every member maps the same file, which holds a table of byte counts with one column for each GPU
//! and one row for each member. A member claims row N by taking a file lock on byte N of the file,
//! and while it lives no other process writes to that row. Linux drops the lock however the member
//! ends, even by `SIGKILL`. So a process that can take a row's lock knows that the row's owner is
//! gone, and clears the row. Nobody ever waits for a lock, so a member that has been stopped holds
//! up no other.
//!
//! Every atomic access is `SeqCst`, so that each member's store to its own row pairs with the other
//! members' loads of it. If two members each raise their own count and then add up the column, at
//! least one of them sees both new counts. They therefore cannot both take the last of the budget.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use memmap2::{Advice, MmapRaw};

use crate::options::GroupName;

const MOST_GPUS: usize = 64;
const MOST_MEMBERS: usize = 256;
/// The bits of a file's mode that let users other than its owner write to it.
const WRITABLE_BY_OTHERS: u32 = libc::S_IWGRP | libc::S_IWOTH;

/// The contents of a group's file. All zeros is a valid table with no GPUs and no members, so a new
/// file needs no setting up.
#[repr(C)]
struct GroupTable {
    /// For each column, the key of the GPU that it stands for, or 0 while the column is unused.
    gpus: [AtomicU64; MOST_GPUS],
    /// How many bytes each process that shares the memory limit holds on each GPU. The first index
    /// is the GPU's place in the shared file, and the second is the process's.
    bytes: [[AtomicU64; MOST_MEMBERS]; MOST_GPUS],
}

/// This process's membership of a group of processes that share one memory limit.
pub struct Membership {
    path: PathBuf,
    inode: u64,
    /// The mapping of the group's file. It also keeps the file open, and so keeps our row locked,
    /// without a descriptor that the program might close.
    map: MmapRaw,
    /// The row of the table that this process has claimed.
    row: usize,
}

impl Membership {
    /// Joins this user's group of the given name, and creates the group if it does not exist yet.
    pub fn join(name: &GroupName) -> Result<Self, String> {
        let path = format!("/dev/shm/aqltap-limit-{}-{name}.v1", user());
        Self::at(path.as_ref())
            .map_err(|error| format!("cannot join the group in {path:?}: {error}"))
    }

    /// Opens or creates the group's file at `path`, checks that it can be trusted, and claims a
    /// row.
    fn at(path: &Path) -> io::Result<Self> {
        let file = open(path, true)?;
        let about = file.metadata()?;
        let length = size_of::<GroupTable>();
        if !about.is_file() || about.uid() != user() || about.mode() & WRITABLE_BY_OTHERS != 0 {
            return Err(io::Error::other("it is not this user's file alone"));
        }
        if ![0, length as u64].contains(&about.len()) {
            return Err(io::Error::other("it is not a group's file"));
        }
        // We allocate the file's pages now. Otherwise, if the file system filled up, a later write
        // through the mapping would kill the program with `SIGBUS`.
        // SAFETY: `file` keeps the descriptor open, and the call takes no pointer.
        if unsafe { libc::fallocate(file.as_raw_fd(), 0, 0, length as i64) } != 0 {
            return Err(io::Error::last_os_error());
        }
        let map = MmapRaw::map_raw(&file)?;
        if map.len() != length {
            return Err(io::Error::other("it changed meanwhile"));
        }
        // A forked child must not inherit the mapping, which would keep our row locked after we
        // end.
        map.advise(Advice::DontFork)?;
        let row = (0..MOST_MEMBERS).find(|&row| set_lock(&file, row, libc::F_WRLCK));
        let row = row.ok_or_else(|| io::Error::other(format!("it has {MOST_MEMBERS} members")))?;
        let this = Self {
            path: path.into(),
            inode: about.ino(),
            map,
            row,
        };
        this.clear(row);
        Ok(this)
    }

    fn table(&self) -> &GroupTable {
        // SAFETY: the map is as long as a table and aligned to a page. It holds only atomics, for
        // which any bytes are valid.
        unsafe { &*self.map.as_ptr().cast() }
    }

    fn clear(&self, row: usize) {
        for column in &self.table().bytes {
            column[row].store(0, SeqCst);
        }
    }

    /// Finds the column of the GPU with this `key`, which must not be 0, or claims an unused column
    /// for it. Returns `None` if other GPUs have taken every column.
    pub(super) fn column(&self, key: u64) -> Option<usize> {
        (self.table().gpus.iter()).position(|gpu| {
            let taken = gpu.compare_exchange(0, key, SeqCst, SeqCst);
            taken.err().is_none_or(|other| other == key)
        })
    }

    /// Tells the other members how many bytes this process holds on the GPU of `column`.
    pub(super) fn publish(&self, column: usize, bytes: u64) {
        self.table().bytes[column][self.row].store(bytes, SeqCst);
    }

    /// The row and the byte count of each other member that holds memory on the GPU of `column`.
    fn others(&self, column: usize) -> impl Iterator<Item = (usize, u64)> {
        let rows = self.table().bytes[column].iter().enumerate();
        let rows = rows.map(|(row, bytes)| (row, bytes.load(SeqCst)));
        rows.filter(|&(row, bytes)| bytes != 0 && row != self.row)
    }

    /// How many bytes the other members hold on the GPU of `column`. A member that has ended still
    /// counts until some process calls [`Self::clear_ended_members`].
    pub(super) fn held_by_others(&self, column: usize) -> u64 {
        (self.others(column)).fold(0, |sum, (_, bytes)| sum.saturating_add(bytes))
    }

    /// Clears the rows of members that ended while they held memory on the GPU of `column`, so that
    /// the others can use that memory.
    pub(super) fn clear_ended_members(&self, column: usize) {
        // We open the file again to try its locks. If it has been removed or replaced since we
        // joined, the locks of what is now at that path say nothing about the members in our table.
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
    // SAFETY: `geteuid` takes no arguments, cannot fail, and touches none of our memory.
    unsafe { libc::geteuid() }
}

fn open(path: &Path, create: bool) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(create).mode(0o600);
    options.custom_flags(libc::O_NOFOLLOW).open(path)
}

/// Takes or drops the lock that stands for `row`, without waiting, and returns whether that worked.
/// The lock belongs to the open file and not to the process, so closing another descriptor for the
/// same file does not drop it.
fn set_lock(file: &File, row: usize, kind: i32) -> bool {
    let lock = libc::flock {
        l_type: kind as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: row as i64,
        l_len: 1,
        l_pid: 0,
    };
    // SAFETY: `file` keeps the descriptor open, and `F_OFD_SETLK` takes a pointer to a `flock`.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock) == 0 }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn clearing_takes_back_only_what_former_members_held() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("group");
        let [first, second, third] = [1, 10, 100].map(|bytes| {
            let member = Membership::at(&path).unwrap();
            member.publish(member.column(7).unwrap(), bytes);
            member
        });
        assert_eq!(second.column(8), Some(1));
        drop(third);
        assert_eq!(first.held_by_others(0), 110);
        first.clear_ended_members(0);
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
