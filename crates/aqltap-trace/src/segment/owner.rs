//! The segment as its writer sees it: created, locked, grown, and kept from forked children.
//!
//! The writer holds no descriptor of it, so the application has none to close. The mapping alone
//! keeps the open file, and with it the lock, until the process dies or calls `exec`.

use super::{Block, Control, MAGIC, SIZE, UNIT, UNITS};
use crate::host;
use std::ffi::c_void;
use std::fs::{self, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;
const PRIVATE: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
const PAGE: usize = 4096;

/// A segment that is never unmapped.
pub struct Segment {
    base: *mut c_void,
    /// `None` if all of it is private memory.
    pub path: Option<PathBuf>,
    next_unit: AtomicUsize,
}

// SAFETY: the pointer is to memory that lives for ever and is only handed out as `Block`s.
unsafe impl Send for Segment {}
// SAFETY: as above; a `Block` is `Sync`.
unsafe impl Sync for Segment {}

impl Segment {
    /// Creates the segment at `path`, or in private memory if that fails.
    pub fn create(path: PathBuf, trace: &Path) -> io::Result<Self> {
        let (base, path) = match map_shared(&path) {
            Ok(base) => (base, Some(path)),
            Err(_) => {
                let base = map(libc::PROT_NONE, PRIVATE, -1)?;
                if !make_private(base, UNIT) {
                    return Err(io::Error::last_os_error());
                }
                (base, None)
            }
        };
        blank_in_children(base);
        let segment = Self {
            base,
            path,
            next_unit: AtomicUsize::new(1),
        };
        let control = segment.control();
        // Relaxed: the store of the magic publishes it.
        control
            .trace
            .iter()
            .zip(trace.as_os_str().as_bytes())
            .for_each(|(to, &byte)| to.store(byte, Relaxed));
        // Release: pairs with `Viewer::open`.
        control.magic.store(MAGIC, Release);
        Ok(segment)
    }

    #[inline]
    pub fn control(&self) -> &'static Control {
        // SAFETY: the first unit is mapped for ever, and any bytes are a valid `Control`.
        unsafe { &*self.base.cast() }
    }

    /// A zeroed block whose pages are present: shared if tmpfs has room, and otherwise private.
    pub fn allocate<B: Block>(&self) -> &'static B {
        let control = self.control();
        // Relaxed: the count only has to give each caller different units.
        let unit = self.next_unit.fetch_add(B::UNITS, Relaxed);
        if unit + B::UNITS <= UNITS && control.is_real() {
            let at = self.base.wrapping_byte_add(unit * UNIT);
            let shared = self.path.is_some() && commit(at, B::UNITS * UNIT, size_of::<B>());
            if shared {
                // Release, twice: pairs with `Viewer::blocks`, which must not touch absent pages.
                control.directory[unit].store(B::KIND, Release);
                control.units.fetch_max((unit + B::UNITS) as u32, Release);
            } else {
                control.partial.store(1, Relaxed);
            }
            if shared || make_private(at, B::UNITS * UNIT) {
                // SAFETY: the units are ours alone, zeroed, aligned and mapped for ever.
                return unsafe { &*at.cast() };
            }
        }
        // Relaxed, here and above: readers look at it after counts that are stored with Release.
        control.partial.store(1, Relaxed);
        // SAFETY: any bytes are a valid `Block`.
        Box::leak(unsafe { Box::<B>::new_zeroed().assume_init() })
    }

    /// Removes the segment's name. The memory stays.
    pub fn unlink(&self) {
        if let Some(path) = &self.path {
            let _ = fs::remove_file(path);
        }
    }
}

fn map(protection: i32, flags: i32, fd: i32) -> io::Result<*mut c_void> {
    // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
    let base = unsafe { libc::mmap(ptr::null_mut(), SIZE, protection, flags, fd, 0) };
    if base == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    keep_to_ourselves(base, SIZE);
    Ok(base)
}

/// A core dump would fill the holes, and a child's mapping would hold the lock.
fn keep_to_ourselves(at: *mut c_void, len: usize) {
    for advice in [libc::MADV_DONTFORK, libc::MADV_DONTDUMP] {
        // SAFETY: the range is our own mapping, and neither advice changes its contents.
        unsafe { libc::madvise(at, len, advice) };
    }
}

fn map_shared(path: &Path) -> io::Result<*mut c_void> {
    // `create_new` follows no link, and the name cannot be guessed.
    let file = OpenOptions::new()
        .read(true)
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)?;
    let mapped = (|| {
        // SAFETY: the descriptor is open.
        if unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) } != 0 {
            return Err(io::Error::last_os_error());
        }
        file.set_len(host::file_size_limit().min(SIZE as u64) / UNIT as u64 * UNIT as u64)?;
        // Inaccessible until it is used, so that `mlockall` does not fill it.
        let base = map(libc::PROT_NONE, libc::MAP_SHARED, file.as_raw_fd())?;
        if commit(base, UNIT, size_of::<Control>()) {
            return Ok(base);
        }
        // SAFETY: nothing refers to the mapping yet.
        unsafe { libc::munmap(base, SIZE) };
        Err(io::ErrorKind::StorageFull.into())
    })();
    mapped.inspect_err(|_| drop(fs::remove_file(path)))
}

/// Opens `len` unused bytes of the segment, and gives the first `used` their pages. The kernel does
/// the touching, so a full tmpfs gives an error where a store of ours would give SIGBUS.
fn commit(at: *mut c_void, len: usize, used: usize) -> bool {
    // SAFETY: the range is an unused part of our mapping.
    unsafe {
        if libc::mprotect(at, len, READ_WRITE) != 0 {
            return false;
        }
        if libc::madvise(at, used.next_multiple_of(PAGE), libc::MADV_POPULATE_WRITE) == 0 {
            return true;
        }
    }
    // Before Linux 5.14 there is no such advice, but any call that writes to a page will do.
    (0..used).step_by(PAGE).all(|offset| {
        let page = at.wrapping_byte_add(offset).cast::<libc::timespec>();
        // SAFETY: the page is unused and writable, and present once the call has succeeded.
        unsafe {
            let present = libc::syscall(libc::SYS_clock_getres, libc::CLOCK_MONOTONIC, page) == 0;
            if present {
                page.write_bytes(0, 1);
            }
            present
        }
    })
}

/// Replaces an unused part of the segment by private memory.
fn make_private(at: *mut c_void, len: usize) -> bool {
    // SAFETY: the range is an unused part of our mapping.
    let done = unsafe {
        libc::mmap(
            at,
            len,
            READ_WRITE,
            PRIVATE | libc::MAP_FIXED | libc::MAP_POPULATE,
            -1,
            0,
        )
    } == at;
    keep_to_ourselves(at, len);
    done
}

struct Mapping {
    base: *mut c_void,
    next: *const Mapping,
}

static MAPPINGS: AtomicPtr<Mapping> = AtomicPtr::new(ptr::null_mut());

/// A forked child does not inherit the mapping, but may still hold references into it. It gets
/// zeroed memory of its own at the same address.
fn blank_in_children(base: *mut c_void) {
    extern "C" fn in_child() {
        // Acquire: pairs with the update below.
        let mut next = MAPPINGS.load(Acquire).cast_const();
        // SAFETY: entries are never freed or changed once they are in the list.
        while let Some(mapping) = unsafe { next.as_ref() } {
            // SAFETY: without MAP_FIXED the call replaces nothing; the address is free, so it is used.
            unsafe {
                libc::mmap(
                    mapping.base,
                    SIZE,
                    READ_WRITE,
                    PRIVATE | libc::MAP_FIXED_NOREPLACE,
                    -1,
                    0,
                )
            };
            next = mapping.next;
        }
    }

    let entry = Box::into_raw(Box::new(Mapping {
        base,
        next: ptr::null(),
    }));
    // AcqRel: publishes the entry, and those before it, to `in_child`.
    let previous = MAPPINGS.fetch_update(AcqRel, Acquire, |next| {
        // SAFETY: the entry is ours alone until the update succeeds.
        unsafe { (*entry).next = next };
        Some(entry)
    });
    if previous.is_ok_and(<*mut Mapping>::is_null) {
        // SAFETY: the handler makes only system calls.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}
