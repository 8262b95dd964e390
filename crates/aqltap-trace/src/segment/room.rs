//! How much of a small `/dev/shm` the segments of all traced processes may take together.
//!
//! The program needs that memory too, and gets SIGBUS when it runs out. So the segments take only a
//! share of the space that nothing else is using.

use std::ffi::CString;
use std::fs::{self, DirEntry};
use std::mem;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// With this many bytes free, a folder is not small, and its segments are not added up.
const PLENTY: u64 = 1 << 30;
/// What the segment of an ordinary process grows to.
const USUAL_SIZE: u64 = 1 << 20;

/// What shared memory is wanted for. The more would be lost without it, the larger is the share.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A new segment that could just as well be kept by the launcher. It is let in only if all
    /// segments still have room to grow.
    OptionalSegment,
    /// Slots and buffers.
    Records,
    /// The counts from which a reader can tell how many records were lost.
    Ledger,
}

/// Whether the segments in `dir` may take `bytes` more for this purpose.
pub fn allows(dir: &Path, bytes: usize, purpose: Purpose) -> bool {
    let Some(free) = free_if_small(dir) else {
        return true;
    };
    let (percent, least_size) = match purpose {
        Purpose::OptionalSegment => (20, USUAL_SIZE),
        Purpose::Records => (30, 0),
        Purpose::Ledger => (40, 0),
    };
    let (mut taken, mut wanted) = (0, bytes as u64);
    for metadata in segments_in(dir).filter_map(|entry| entry.metadata().ok()) {
        let size = metadata.blocks() * 512;
        taken += size;
        wanted += size.max(least_size);
    }
    wanted * 100 <= (taken + free) * percent
}

/// How many bytes are free in `dir`, unless that is plenty or cannot be found out.
pub fn free_if_small(dir: &Path) -> Option<u64> {
    let dir = CString::new(dir.as_os_str().as_bytes()).ok()?;
    // SAFETY: all zeros is a valid `statfs`, which is all that the call writes to. The path ends in
    // a zero.
    let (result, space) = unsafe {
        let mut space: libc::statfs = mem::zeroed();
        (libc::statfs(dir.as_ptr(), &mut space), space)
    };
    let free = space.f_bavail.saturating_mul(space.f_bsize as u64);
    // A tmpfs with no size limit reports no blocks at all.
    (result == 0 && space.f_blocks != 0 && free < PLENTY).then_some(free)
}

/// The entries of `dir` that are named like segments.
pub fn segments_in(dir: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_str().is_some_and(super::is_name))
}
