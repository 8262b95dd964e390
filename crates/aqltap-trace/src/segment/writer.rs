//! Creates the traced process's live segment, locks it, allocates from it, and keeps it from forked
//! children.
//!
//! We keep no descriptor of the segment's file, so there is none that the program could close. The
//! mapping alone keeps the file open, and with it the lock, until the process dies or calls `exec`.

use super::room::{self, Purpose};
use super::{Block, Control, MAGIC, SIZE, TallyBlock, UNIT, UNITS, store_text};
use crate::os::host::{self, PAGE};
use std::ffi::c_void;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;
const PRIVATE: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;

/// This process's live segment. It is never unmapped, so references into it are `'static`.
pub struct SegmentWriter {
    base: *mut c_void,
    /// The segment's name, or why it could not be given one.
    pub path: io::Result<PathBuf>,
    /// Whether the segment is a file, with a name or not. Otherwise it is all private memory.
    pub is_shared: bool,
    next_unit: AtomicUsize,
}

// SAFETY: `base` points to a mapping that is never unmapped and that belongs to no particular
// thread.
unsafe impl Send for SegmentWriter {}
// SAFETY: the memory behind `base` is handed out only as a `Control` or a `Block`, both of which
// are `Sync`, and an atomic counter keeps any two blocks from overlapping.
unsafe impl Sync for SegmentWriter {}

impl SegmentWriter {
    /// Creates the segment at `path`, and returns its file too. If that fails, the segment is a file
    /// with no name if there is a launcher to keep that, and otherwise private memory.
    pub fn create(
        path: PathBuf,
        trace: &Path,
        has_launcher: bool,
    ) -> io::Result<(Self, Option<File>)> {
        // A child may get here before its fork handler has run. Its segment must not take the place
        // of its parent's, to which it may still hold references.
        blank_inherited();
        let purpose = match has_launcher {
            true => Purpose::OptionalSegment,
            false => Purpose::Ledger,
        };
        let (shared, path) = match map_named(&path, purpose) {
            Ok(shared) => (Some(shared), Ok(path)),
            Err(error) => (has_launcher.then(map_nameless).flatten(), Err(error)),
        };
        let (base, file) = match shared {
            Some((base, file)) => (base, Some(file)),
            None => {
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
            is_shared: file.is_some(),
            next_unit: AtomicUsize::new(1),
        };
        let control = segment.control();
        store_text(&control.trace, trace.as_os_str().as_bytes());
        // Release: pairs with the Acquire in `SegmentReader::of`, so that a reader that sees the
        // magic also sees the trace's path.
        control.magic.store(MAGIC, Release);
        Ok((segment, file))
    }

    #[inline]
    pub fn control(&self) -> &'static Control {
        // SAFETY: the segment's first unit is large enough for a `Control`, is readable and
        // writable, and is never unmapped. Any bytes are a valid `Control`.
        unsafe { &*self.base.cast() }
    }

    /// Allocates a zeroed block whose pages are already present, so that using it causes no page
    /// fault. The block is in shared memory if that has room, and otherwise in private memory.
    pub fn allocate<B: Block>(&self) -> &'static B {
        let control = self.control();
        // Relaxed: the counter only has to give each caller different units, and publishes no other
        // data.
        let unit = self.next_unit.fetch_add(B::UNITS, Relaxed);
        if unit + B::UNITS <= UNITS && control.is_real() {
            let at = self.base.wrapping_byte_add(unit * UNIT);
            let shared = self.has_room_for::<B>() && commit(at, B::UNITS * UNIT, size_of::<B>());
            if shared {
                // Release, twice: these pair with the Acquire loads in `SegmentReader::blocks`. A
                // reader must not see the block before it has its pages, since touching a hole in a
                // full tmpfs raises SIGBUS.
                control.directory[unit].store(B::KIND, Release);
                control.units.fetch_max((unit + B::UNITS) as u32, Release);
            } else {
                control.partial.fetch_or(1 << B::KIND, Relaxed);
            }
            if shared || make_private(at, B::UNITS * UNIT) {
                // SAFETY: the counter gave these units to this call alone. They are aligned to a
                // page, zeroed, writable and never unmapped, and any bytes are a valid `Block`.
                return unsafe { &*at.cast() };
            }
        }
        // Relaxed, in both changes to `partial`: a reader loads the flag after it has acquired the
        // streams' counts, and any record in this block is counted later, with Release.
        control.partial.fetch_or(1 << B::KIND, Relaxed);
        // SAFETY: `Block` promises that any bytes, and so all zeros, are a valid value.
        Box::leak(unsafe { Box::<B>::new_zeroed().assume_init() })
    }

    fn has_room_for<B: Block>(&self) -> bool {
        let purpose = match B::KIND {
            TallyBlock::KIND => Purpose::Ledger,
            _ => Purpose::Records,
        };
        match self.path.as_ref().ok().and_then(|path| path.parent()) {
            Some(dir) => room::allows(dir, size_of::<B>(), purpose),
            None => self.is_shared,
        }
    }

    /// Removes the name of the segment's file. The memory stays mapped and usable.
    pub fn unlink(&self) {
        if let Ok(path) = &self.path {
            let _ = fs::remove_file(path);
        }
    }
}

fn map(protection: i32, flags: i32, fd: i32) -> io::Result<*mut c_void> {
    // SAFETY: the kernel chooses a free address for the new mapping, so no existing memory is
    // affected.
    let base = unsafe { libc::mmap(ptr::null_mut(), SIZE, protection, flags, fd, 0) };
    if base == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    keep_to_ourselves(base, SIZE);
    Ok(base)
}

/// Keeps a part of the segment out of core dumps and out of forked children. A core dump would
/// allocate every unused page of the sparse file. A child's mapping would keep the file locked, so
/// the parent would seem alive after its death.
fn keep_to_ourselves(at: *mut c_void, len: usize) {
    for advice in [libc::MADV_DONTFORK, libc::MADV_DONTDUMP] {
        // SAFETY: the range lies in the segment's mapping, and neither kind of advice changes its
        // contents.
        unsafe { libc::madvise(at, len, advice) };
    }
}

fn map_named(path: &Path, purpose: Purpose) -> io::Result<(*mut c_void, File)> {
    // Nobody can redirect the segment: `create_new` follows no link, and the name cannot be
    // guessed.
    let file = OpenOptions::new()
        .read(true)
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)?;
    // Room is asked for only once the file exists, so that processes which start together count
    // each other.
    let has_room = |dir| room::allows(dir, size_of::<Control>(), purpose);
    let mapped = match path.parent().is_some_and(has_room) {
        true => map_shared(file),
        false => Err(io::Error::other("too little of it is free")),
    };
    mapped.inspect_err(|_| drop(fs::remove_file(path)))
}

fn map_nameless() -> Option<(*mut c_void, File)> {
    // SAFETY: the name ends in a zero.
    let fd = unsafe { libc::memfd_create(c"aqltap".as_ptr(), libc::MFD_CLOEXEC) };
    // SAFETY: the descriptor has just been made, and nothing else owns it.
    let file = (fd >= 0).then(|| unsafe { File::from_raw_fd(fd) })?;
    map_shared(file).ok()
}

fn map_shared(file: File) -> io::Result<(*mut c_void, File)> {
    file.try_lock()?;
    file.set_len(host::file_size_limit().min(SIZE as u64) / UNIT as u64 * UNIT as u64)?;
    // The mapping is inaccessible until a part of it is allocated, so that a program that calls
    // `mlockall` does not make the kernel allocate all of its pages.
    let base = map(libc::PROT_NONE, libc::MAP_SHARED, file.as_raw_fd())?;
    if commit(base, UNIT, size_of::<Control>()) {
        return Ok((base, file));
    }
    // SAFETY: this function has just made the mapping, and has given out no reference into it.
    unsafe { libc::munmap(base, SIZE) };
    Err(io::ErrorKind::StorageFull.into())
}

/// Makes `len` unused bytes of the segment accessible, and gives the first `used` of them their
/// pages. Returns whether that worked. We have the kernel touch the pages, so that a full tmpfs
/// gives an error where a store of our own would raise SIGBUS.
fn commit(at: *mut c_void, len: usize, used: usize) -> bool {
    // SAFETY: the range is a part of the segment's mapping that nothing uses yet, so changing its
    // protection and populating it affect nothing else.
    unsafe {
        if libc::mprotect(at, len, READ_WRITE) != 0 {
            return false;
        }
        if libc::madvise(at, used.next_multiple_of(PAGE), libc::MADV_POPULATE_WRITE) == 0 {
            return true;
        }
    }
    // `MADV_POPULATE_WRITE` does not exist before Linux 5.14. Any system call that writes to a page
    // allocates it just as safely, so we have `clock_getres` write to each page and then erase
    // that.
    (0..used).step_by(PAGE).all(|offset| {
        let page = at.wrapping_byte_add(offset).cast::<libc::timespec>();
        // SAFETY: the page is writable and nothing uses it yet. We write to it ourselves only after
        // the kernel has done so, which shows that it is present.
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
    // SAFETY: `MAP_FIXED` replaces only this range, which is a part of the segment's mapping that
    // nothing uses yet.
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

/// An entry in the list of this process's segments, which a fork handler walks without a lock.
struct Mapping {
    base: *mut c_void,
    next: *const Mapping,
}

static MAPPINGS: AtomicPtr<Mapping> = AtomicPtr::new(ptr::null_mut());

/// Puts zeroed private memory at the address of each segment that a fork has left unmapped. A child
/// does not inherit a segment's mapping, but may still hold references into it.
extern "C" fn blank_inherited() {
    // Acquire: pairs with the update of the list in `blank_in_children`, so that we see the contents
    // of every entry.
    let mut next = MAPPINGS.load(Acquire).cast_const();
    // SAFETY: `next` is null or points to an entry of the list, and entries are never freed or
    // changed once they are in it.
    while let Some(mapping) = unsafe { next.as_ref() } {
        let flags = PRIVATE | libc::MAP_FIXED_NOREPLACE;
        // SAFETY: `MAP_FIXED_NOREPLACE` never replaces an existing mapping. A kernel that does not
        // know the flag takes the address as a hint, and what it maps elsewhere is ours to unmap.
        unsafe {
            let made = libc::mmap(mapping.base, SIZE, READ_WRITE, flags, -1, 0);
            if made != mapping.base && made != libc::MAP_FAILED {
                libc::munmap(made, SIZE);
            }
        }
        next = mapping.next;
    }
}

/// Has [`blank_inherited`] run in every forked child, unless that has been arranged.
pub fn register_fork_handler() {
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    // Relaxed: the swap only picks the one thread that registers the handler.
    if !IS_REGISTERED.swap(true, Relaxed) {
        // SAFETY: the handler takes no lock and only maps memory, so it can run in the child of a
        // process with several threads.
        unsafe { libc::pthread_atfork(None, None, Some(blank_inherited)) };
    }
}

/// Arranges for a forked child to get zeroed private memory in place of the segment at `base`.
fn blank_in_children(base: *mut c_void) {
    let entry = Box::into_raw(Box::new(Mapping {
        base,
        next: ptr::null(),
    }));
    // AcqRel: pairs with the Acquire in `blank_inherited`, and publishes both this entry and the earlier
    // ones that it links to.
    _ = MAPPINGS.fetch_update(AcqRel, Acquire, |next| {
        // SAFETY: the entry was just allocated, and no other thread can reach it until the update
        // succeeds.
        unsafe { (*entry).next = next };
        Some(entry)
    });
    register_fork_handler();
}
