//! The live segment: the shared memory in which a process keeps what its file does not hold yet.
//!
//! It is a sparse file on tmpfs, made of units. The first holds the [`Control`] block, whose
//! directory says what each of the others holds. Its writer keeps it locked while it lives.

pub mod census;
pub mod owner;
pub mod viewer;

use crate::format::checkpoint::MAX_COUNTERS;
use crate::format::chunk::{CAPACITY, Chunk, Span};
use crate::format::stream;
use crate::slot::{Slot, Tally};
use std::cell::UnsafeCell;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, fence};

pub const DEFAULT_DIR: &str = "/dev/shm";
pub const NAME_PREFIX: &str = "aqltap-";
/// Its last byte is the version of this layout, which may change with any release.
const MAGIC: u64 = u64::from_le_bytes(*b"aqltseg1");
const UNIT: usize = 32 << 10;
const UNITS: usize = 8192;
const SIZE: usize = UNIT * UNITS;

pub type SlotBlock = [Slot; 256];
pub type TallyBlock = [Tally; 64];

pub fn path(dir: &Path, id: u128) -> PathBuf {
    dir.join(format!("{NAME_PREFIX}{id:032x}"))
}

/// What a unit can hold.
///
/// # Safety
/// Any bytes must be a valid value, and all that changes must be behind interior mutability.
pub unsafe trait Block: Sync + Sized + 'static {
    /// Its entry in the directory.
    const KIND: u8;
    const UNITS: usize = size_of::<Self>().div_ceil(UNIT);
}

// SAFETY: a slot is only atomic integers.
unsafe impl Block for SlotBlock {
    const KIND: u8 = 1;
}
// SAFETY: a tally is only atomic integers.
unsafe impl Block for TallyBlock {
    const KIND: u8 = 2;
}
// SAFETY: a buffer is atomic integers and bytes in a cell.
unsafe impl Block for Buffer {
    const KIND: u8 = 3;
}

/// A number with a cache line to itself.
#[repr(C, align(64))]
pub struct Padded(pub AtomicU64);

#[repr(C)]
pub struct Control {
    /// Stored last, with Release, once the segment is locked. It is 0 in a forked child.
    magic: AtomicU64,
    /// The one word that other processes write.
    pub capturing: AtomicU32,
    /// Not 0 once the process has begun to exit normally.
    pub exited: AtomicU32,
    /// Not 0 if some block is in private memory, so that the segment tells only part of the story.
    pub partial: AtomicU32,
    /// How many entries of the directory are in use.
    units: AtomicU32,
    /// How many records each stream has had, the lost ones included. Stored with Release after
    /// the record is published, for [`Control::count`].
    pub counts: [Padded; stream::COUNT],
    /// See [`census::Handover`].
    pub handover: Padded,
    /// How many dispatches were abandoned.
    pub abandoned: AtomicU64,
    /// When the process last gave a sign of life.
    pub alive_ns: AtomicU64,
    pub counters_used: AtomicU32,
    pub counters: [AtomicU64; MAX_COUNTERS],
    /// The trace's path, padded with zeros.
    trace: [AtomicU8; 4096],
    directory: [AtomicU8; UNITS],
}

const _: () = assert!(size_of::<Control>() <= UNIT && size_of::<Buffer>() == 2 * UNIT);

impl Control {
    /// Whether this is the segment itself, not the blank that stands in for it in a forked child.
    #[inline]
    pub fn is_real(&self) -> bool {
        // Relaxed: within a process the value never changes.
        self.magic.load(Relaxed) == MAGIC
    }

    pub fn count(&self, stream: usize) -> u64 {
        // Acquire: pairs with the Release that follows each record.
        self.counts[stream].0.load(Acquire)
    }
}

/// The body of a chunk, while it is filled and until it is in the file.
#[repr(C, align(64))]
pub struct Buffer {
    /// 0 if it is free, else `(first << 8 | stream) + 1`, which no other filling shares.
    tag: AtomicU64,
    /// `count << 32 | len`: what is published.
    fill: AtomicU64,
    body: UnsafeCell<[u8; CAPACITY]>,
}

// SAFETY: only a buffer's one holder writes the body, and only past what is published.
unsafe impl Sync for Buffer {}

impl Buffer {
    pub fn begin(&self, stream: usize, first: u64) {
        self.fill.store(0, Relaxed);
        // Release: `Buffer::published` must not pair this tag with the earlier fill.
        self.tag.store((first << 8 | stream as u64) + 1, Release);
        // Pairs with the fence in `Buffer::copy`: who reads a new byte then sees the new tag.
        fence(Release);
    }

    /// The bytes from `from` to `to`.
    ///
    /// # Safety
    /// The caller must be the buffer's one holder, and `from <= to <= CAPACITY`. The bytes must be
    /// unpublished.
    #[inline(always)]
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn unpublished(&self, from: usize, to: usize) -> &mut [u8] {
        // SAFETY: the range lies in the body, and nobody else uses it.
        unsafe { std::slice::from_raw_parts_mut(self.body.get().cast::<u8>().add(from), to - from) }
    }

    #[inline(always)]
    pub fn publish(&self, len: usize, count: u32) {
        // Release: pairs with `Buffer::published`, for the bytes.
        self.fill
            .store(u64::from(count) << 32 | len as u64, Release);
    }

    pub fn release(&self) {
        // Release: a reader that finds the buffer free then finds its chunk in the file.
        self.tag.store(0, Release);
    }

    /// Its records and their length, unless it is free or empty.
    pub fn published(&self) -> Option<(Span, usize)> {
        // Acquire, twice: pairs with `Buffer::begin` and `Buffer::publish`.
        let tag = self.tag.load(Acquire).checked_sub(1)?;
        let fill = self.fill.load(Acquire);
        let (count, len) = ((fill >> 32) as u32, fill as u32 as usize);
        let span = Span {
            stream: (tag & 0xff) as usize,
            first: tag >> 8,
            count,
        };
        (span.stream < stream::COUNT && (1..=len).contains(&(count as usize)) && len <= CAPACITY)
            .then_some((span, len))
    }

    /// Copies what is published into `chunk`. False if there is nothing, or if the buffer was
    /// released meanwhile.
    pub fn copy(&self, chunk: &mut Chunk) -> bool {
        let Some((span, len)) = self.published() else {
            return false;
        };
        chunk.span = span;
        chunk.body.resize(len, 0);
        // SAFETY: both have `len` bytes. Within the writing process, published bytes do not change
        // until the log thread, which is the caller, lets go of the buffer. Another process may
        // copy bytes that are changing, and then discards them below.
        unsafe {
            std::ptr::copy_nonoverlapping(
                self.body.get().cast::<u8>(),
                chunk.body.as_mut_ptr(),
                len,
            )
        };
        // Pairs with the fence in `Buffer::begin`.
        fence(Acquire);
        self.tag.load(Relaxed) == (span.first << 8 | span.stream as u64) + 1
    }
}
