//! The trace file as the log thread writes it. The file is created safely, and its descriptor is
//! never confused with one of the program's.

use crate::format::file::Disk;
use crate::os::host;
use std::ffi::CString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Deref;
use std::os::fd::FromRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

/// The trace file's descriptor is moved to this number or above. That is well above the numbers
/// that a program is given first, yet within the kernel's smallest table of descriptors.
const HIGH_DESCRIPTOR: i32 = 56;

/// The log thread's handle on the trace file.
///
/// It opens and closes descriptors by direct system calls. Libraries that interpose on the C
/// library's functions assume that all threads share one descriptor table, and the log thread has
/// its own.
pub struct LogFile {
    path: CString,
    /// The device and inode of the trace file, by which we check that a descriptor still refers to
    /// it.
    identity: (u64, u64),
    fd: Option<i32>,
    /// Why the file could not be made, if it could not.
    refusal: Option<String>,
}

impl LogFile {
    /// Creates the file with the bytes in `beginning`. The file gets its real name only once it has
    /// them, so that no reader finds a trace without a header.
    pub fn create(path: &Path, beginning: &[u8]) -> io::Result<Self> {
        if host::file_size_limit() < beginning.len() as u64 {
            return Err(io::Error::from_raw_os_error(libc::EFBIG));
        }
        let unfinished = path.with_extension("new");
        // Nobody can redirect this write: `create_new` follows no link, and the name cannot be
        // guessed.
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
            refusal: None,
        })
    }

    /// Stands in for a file that could not be made. Every write fails for the same reason.
    pub fn refused(reason: String) -> Self {
        Self {
            path: CString::default(),
            identity: (0, 0),
            fd: None,
            refusal: Some(reason),
        }
    }

    /// Gives the calling thread an empty descriptor table of its own, so that the program can
    /// neither close the trace file nor open another file under the same number. Before Linux 5.9
    /// the thread goes on sharing the program's table.
    pub fn isolate(&mut self) {
        // SAFETY: with `CLOSE_RANGE_UNSHARE`, the call first gives this thread a copy of the
        // descriptor table and closes descriptors only in that copy. A kernel without the call does
        // nothing.
        unsafe {
            libc::syscall(
                libc::SYS_close_range,
                0_u32,
                u32::MAX,
                libc::CLOSE_RANGE_UNSHARE,
            )
        };
        // The file is opened now, because the program may later drop the privileges that are needed
        // to open it. If that fails, the first write tries again and reports the error.
        let _ = self.descriptor();
    }

    /// Returns how many names the trace file has, which is 0 once it has been deleted. Returns
    /// `None` if `fd` is closed or refers to another file.
    fn links(&self, fd: i32) -> Option<u64> {
        let mut stat = MaybeUninit::<libc::stat>::zeroed();
        // SAFETY: on 64-bit Linux, `libc::stat` has the layout that the kernel writes. All zeros is
        // a valid value of it, so it is initialised even if the call fails.
        let (result, stat) = unsafe {
            (
                libc::syscall(libc::SYS_fstat, fd, stat.as_mut_ptr()),
                stat.assume_init(),
            )
        };
        (result == 0 && (stat.st_dev, stat.st_ino) == self.identity).then_some(stat.st_nlink as _)
    }

    /// Returns a descriptor that refers to the trace file at this moment, opening the file if
    /// necessary.
    fn descriptor(&mut self) -> io::Result<i32> {
        if let Some(reason) = &self.refusal {
            return Err(io::Error::other(reason.clone()));
        }
        // If the descriptor is no longer the file's, the program has closed it and may have been
        // given its number for a file of its own. So we forget it, and do not close it.
        if let Some(fd) = self.fd {
            match self.links(fd) {
                Some(0) => return Err(io::Error::other("it has been deleted")),
                Some(_) => return Ok(fd),
                None => self.fd = None,
            }
        }
        let flags =
            libc::O_WRONLY | libc::O_CLOEXEC | libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY;
        // SAFETY: the path is a `CString`, so it ends in a zero. The calls duplicate and close only
        // the descriptor that they have just opened.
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
            // SAFETY: this function has just opened the descriptor, and nothing else knows of it.
            unsafe { libc::syscall(libc::SYS_close, fd) };
            return Err(io::Error::other("another file has taken its place"));
        }
        self.fd = Some(fd);
        Ok(fd)
    }
}

impl Disk for LogFile {
    fn file(&mut self) -> io::Result<impl Deref<Target = File>> {
        let fd = self.descriptor()?;
        // SAFETY: `descriptor` has just checked that `fd` is open and is the trace file's, and
        // `ManuallyDrop` keeps the `File` from closing it.
        Ok(ManuallyDrop::new(unsafe { File::from_raw_fd(fd) }))
    }
}
