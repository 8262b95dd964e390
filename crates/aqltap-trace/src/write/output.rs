//! The trace file as the writer reaches it: created safely, and never confused with one of the
//! application's files.

use crate::format::file::Disk;
use crate::host;
use crate::model::Process;
use std::ffi::CString;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// Well above what an application opens first, and within the kernel's smallest table.
const HIGH_DESCRIPTOR: i32 = 56;
const STICKY: u32 = 0o1000;
const OTHERS_WRITE: u32 = 0o002;

/// Makes the folder, and returns its real path and whether other users can replace files in it.
///
/// It refuses a folder or link that another user has planted in a shared place such as `/tmp`.
pub fn prepare_folder(dir: &Path) -> io::Result<(PathBuf, bool)> {
    let dir = std::path::absolute(if dir.as_os_str().is_empty() {
        Path::new(".")
    } else {
        dir
    })?;
    let dir: PathBuf = dir.components().collect();
    refuse_planted(&dir)?;
    if !dir.is_dir() {
        DirBuilder::new().recursive(true).mode(0o775).create(&dir)?;
    }
    // Again, since it may have been planted meanwhile.
    refuse_planted(&dir)?;
    let real = fs::canonicalize(&dir)?;
    let exposed = fs::metadata(&real)?.mode() & (OTHERS_WRITE | STICKY) == OTHERS_WRITE;
    Ok((real, exposed))
}

fn refuse_planted(dir: &Path) -> io::Result<()> {
    for (path, parent) in dir.ancestors().zip(dir.ancestors().skip(1)) {
        let Ok(entry) = fs::symlink_metadata(path) else {
            continue;
        };
        // A folder further up may well be a colleague's, as a checkout under /tmp is.
        let suspect =
            (path == dir || entry.is_symlink()) && entry.uid() != host::user() && entry.uid() != 0;
        if suspect
            && fs::metadata(parent).is_ok_and(|parent| {
                parent.mode() & OTHERS_WRITE != 0 && parent.uid() != entry.uid()
            })
        {
            let message = format!(
                "{path:?} belongs to user {}, who could replace the trace; choose another folder",
                entry.uid()
            );
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, message));
        }
    }
    Ok(())
}

pub fn file_name(process: &Process, id: u128) -> String {
    let host: String = process
        .host
        .chars()
        .filter(|&c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        .take(64)
        .collect();
    format!(
        "{}-{}-{:012x}.aqltap",
        host.trim_start_matches(['.', '-']),
        process.pid,
        id as u64 >> 16
    )
}

/// The log thread's way to the file.
///
/// It makes system calls directly wherever a descriptor comes or goes, because libraries that
/// interpose on those calls take all threads to share one table.
pub struct Output {
    path: CString,
    /// The device and inode.
    identity: (u64, u64),
    fd: Option<i32>,
}

impl Output {
    /// Creates the file with its first bytes. It appears under its name only once it has them.
    pub fn create(path: &Path, beginning: &[u8]) -> io::Result<Self> {
        if host::file_size_limit() < beginning.len() as u64 {
            return Err(io::Error::from_raw_os_error(libc::EFBIG));
        }
        let unfinished = path.with_extension("new");
        // `create_new` follows no link, and the name cannot be guessed.
        let mut file = OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(0o644)
            .open(&unfinished)?;
        let metadata = (file
            .write_all(beginning)
            .and_then(|()| fs::rename(&unfinished, path)))
        .and_then(|()| file.metadata())
        .inspect_err(|_| drop(fs::remove_file(&unfinished)))?;
        let path = CString::new(path.as_os_str().as_bytes())?;
        Ok(Self {
            path,
            identity: (metadata.dev(), metadata.ino()),
            fd: None,
        })
    }

    /// Gives the calling thread an empty descriptor table of its own (Linux 5.9), where the
    /// application can neither close the file nor have its own take the same number.
    pub fn isolate(&mut self) {
        // SAFETY: with this flag the call closes only the new table's copies, or does nothing.
        unsafe {
            libc::syscall(
                libc::SYS_close_range,
                0_u32,
                u32::MAX,
                libc::CLOSE_RANGE_UNSHARE,
            )
        };
        // Opened at once, since the application may give up the right to. A failure recurs later.
        let _ = self.descriptor();
    }

    /// How many names the descriptor's file has, if it is ours.
    fn links(&self, fd: i32) -> Option<u64> {
        let mut stat = MaybeUninit::<libc::stat>::zeroed();
        // SAFETY: `stat` has the kernel's layout on 64-bit Linux, and is valid when zeroed.
        let (result, stat) = unsafe {
            (
                libc::syscall(libc::SYS_fstat, fd, stat.as_mut_ptr()),
                stat.assume_init(),
            )
        };
        (result == 0 && (stat.st_dev, stat.st_ino) == self.identity).then_some(stat.st_nlink as _)
    }

    /// A descriptor that is the file's at this moment.
    fn descriptor(&mut self) -> io::Result<i32> {
        match self.fd.map(|fd| (fd, self.links(fd))) {
            Some((_, Some(0))) => return Err(io::Error::other("it has been deleted")),
            Some((fd, Some(_))) => return Ok(fd),
            // It was closed, and the number may be the application's by now.
            _ => self.fd = None,
        }
        let flags =
            libc::O_WRONLY | libc::O_CLOEXEC | libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY;
        // SAFETY: the path ends in a zero. The calls touch only the descriptors that they open.
        let fd = unsafe {
            let low = libc::syscall(libc::SYS_openat, libc::AT_FDCWD, self.path.as_ptr(), flags);
            if low < 0 {
                return Err(io::Error::last_os_error());
            }
            let high = libc::syscall(libc::SYS_fcntl, low, libc::F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
            if high >= 0 {
                libc::syscall(libc::SYS_close, low);
            }
            (if high >= 0 { high } else { low }) as i32
        };
        if self.links(fd).is_none() {
            // SAFETY: we have just opened it.
            unsafe { libc::syscall(libc::SYS_close, fd) };
            return Err(io::Error::other("another file has taken its place"));
        }
        self.fd = Some(fd);
        Ok(fd)
    }
}

impl Disk for Output {
    fn write_at(&mut self, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
        while !bytes.is_empty() {
            let fd = self.descriptor()?;
            // SAFETY: the pointer and length are those of a slice.
            let written =
                unsafe { libc::pwrite(fd, bytes.as_ptr().cast(), bytes.len(), offset as i64) };
            match usize::try_from(written).map_err(|_| io::Error::last_os_error()) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => (bytes, offset) = (&bytes[written..], offset + written as u64),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn truncate(&mut self, len: u64) -> io::Result<()> {
        // SAFETY: the descriptor is the file's.
        match unsafe { libc::ftruncate(self.descriptor()?, len as i64) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}
