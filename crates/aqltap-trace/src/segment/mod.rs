//! The live segment: the shared memory in which a process keeps what its trace file does not hold
//! yet.
//!
//! It is a sparse file on tmpfs, divided into units of equal size. The first unit holds the
//! [`Control`] block, whose directory says what each of the others holds: slots, tallies or a
//! buffer of records. The traced process holds a lock on the file for as long as it lives.
//!
//! Other processes read the segment while it is being written. They take no lock, so a reader can
//! never hold up the program, and the program can die at any instruction without blocking a reader.
//! In return, a reader must expect a slot or a buffer to be reused while it copies it. Both carry
//! an identity that never repeats; the reader loads it before and after the copy, and discards the
//! copy if it has changed. [`ChunkBuffer`] and `scan::in_flight` give the details.

pub mod reader;
pub mod room;
pub mod scan;
pub mod writer;

use crate::format::checkpoint::MAX_COUNTERS;
use crate::format::chunk::{CAPACITY, Chunk, RecordSpan};
use crate::format::stream;
use crate::slot::{Slot, Tally};
use std::cell::UnsafeCell;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, fence};

pub const DEFAULT_DIR: &str = "/dev/shm";
const NAME_PREFIX: &str = "aqltap-";
/// The first eight bytes of a segment. The last of them is the version of the segment's layout,
/// which may change with any release.
const MAGIC: u64 = u64::from_le_bytes(*b"aqltseg3");
const UNIT: usize = 32 << 10;
const UNITS: usize = 8192;
const SIZE: usize = UNIT * UNITS;

pub type SlotBlock = [Slot; 256];
pub type TallyBlock = [Tally; 64];

pub fn path(dir: &Path, id: u128) -> PathBuf {
    dir.join(format!("{NAME_PREFIX}{id:032x}"))
}

/// Whether [`path`] could have made a file of this name.
pub fn is_name(name: &str) -> bool {
    let is_id = |id: &str| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.strip_prefix(NAME_PREFIX).is_some_and(is_id)
}

/// Packs the number of a record and its stream into one word, so that one store publishes both.
#[inline(always)]
pub fn pack(number: u64, stream: usize) -> u64 {
    number << u8::BITS | stream as u64
}

/// Returns the record number and the stream that [`pack`] put into `word`.
fn unpack(word: u64) -> (u64, usize) {
    (word >> u8::BITS, usize::from(word as u8))
}

/// Stores as much of `text` as fits in a field of [`Control`].
fn store_text(field: &[AtomicU8], text: &[u8]) {
    // Relaxed: a text publishes no other data. The trace's path is published by the magic, and a
    // failure is read when the process or the run has ended.
    (field.iter().zip(text)).for_each(|(to, &byte)| to.store(byte, Relaxed));
}

fn load_text(field: &[AtomicU8]) -> Vec<u8> {
    // Relaxed: see `store_text`.
    let bytes = field.iter().map(|byte| byte.load(Relaxed));
    bytes.take_while(|&byte| byte != 0).collect()
}

/// A type that can be allocated in the segment, where it takes one or more whole units.
///
/// # Safety
/// Any bytes must be a valid value of the type, and every part of it that changes must have
/// interior mutability.
pub unsafe trait Block: Sync + Sized + 'static {
    /// The byte that stands for this type in the segment's directory.
    const KIND: u8;
    const UNITS: usize = size_of::<Self>().div_ceil(UNIT);
}

// SAFETY: a slot consists only of atomic integers, for which any bytes are valid.
unsafe impl Block for SlotBlock {
    const KIND: u8 = 1;
}
// SAFETY: a tally consists only of atomic integers, for which any bytes are valid.
unsafe impl Block for TallyBlock {
    const KIND: u8 = 2;
}
// SAFETY: a buffer consists of atomic integers and of plain bytes in an `UnsafeCell`, and any bytes
// are valid for both.
unsafe impl Block for ChunkBuffer {
    const KIND: u8 = 3;
}

/// An atomic number on a cache line of its own, so that threads that write neighbouring numbers do
/// not slow each other down.
#[repr(C, align(64))]
pub struct Padded(pub AtomicU64);

/// The start of the segment: the process's counts and switches, and the directory of the other
/// units.
#[repr(C)]
pub struct Control {
    /// Holds `MAGIC` once the segment is locked and set up. A forked child sees 0 here, because it
    /// gets blank memory in place of the segment.
    magic: AtomicU64,
    /// Not 0 while capture is on. This is the only word of the segment that other processes write.
    pub capturing: AtomicU32,
    /// Not 0 once the process has begun to exit normally.
    pub exited: AtomicU32,
    /// Has the bit `1 << Block::KIND` for each type of which a block had to be allocated in the
    /// process's private memory, where readers cannot see it.
    pub partial: AtomicU32,
    /// How many entries of the directory are in use.
    units: AtomicU32,
    /// How many records each stream has been given, including those that were lost. A count is
    /// stored with Release after its record is published, and [`Control::count`] loads it with
    /// Acquire.
    pub counts: [Padded; stream::COUNT],
    /// The stream and the number, [packed](pack), of the record that is being made for the packet
    /// with `Flags::LEAVING`. A reader uses it to tell whether that record exists yet, and so
    /// counts the packet once even if the process died in the middle. `write/packets.rs` describes
    /// the steps.
    pub leaving_to: Padded,
    /// How many dispatches were still in flight when their queue was destroyed.
    pub abandoned: AtomicU64,
    /// The latest time at which the process is known to have been alive. After a kill, readers take
    /// this for the time of its death.
    pub alive_ns: AtomicU64,
    pub counters_used: AtomicU32,
    pub counters: [AtomicU64; MAX_COUNTERS],
    /// Why a write to the trace file first failed, padded with zeros. The file may be unable to
    /// hold a note that says so.
    failure: [AtomicU8; 128],
    /// The path of the trace file that this segment belongs to, padded with zeros.
    trace: [AtomicU8; libc::PATH_MAX as usize],
    /// For each unit, the `Block::KIND` of the block that starts there, or 0.
    directory: [AtomicU8; UNITS],
}

const _: () = assert!(size_of::<Control>() <= UNIT && size_of::<ChunkBuffer>() == 2 * UNIT);

impl Control {
    /// Whether this is the segment itself, not the blank that stands in for it in a forked child.
    #[inline]
    pub fn is_real(&self) -> bool {
        // Relaxed: the magic is stored before any other thread is given the segment, and never
        // changes afterwards within one process.
        self.magic.load(Relaxed) == MAGIC
    }

    pub fn set_failure(&self, text: &str) {
        store_text(&self.failure, text.as_bytes());
    }

    pub fn count(&self, stream: usize) -> u64 {
        // Acquire: pairs with the Release in `StreamWriter::count_one`, so that the caller sees
        // every record that the count includes.
        self.counts[stream].0.load(Acquire)
    }
}

/// Holds the records of one chunk while they are being added, and until the chunk is in the file.
///
/// One thread at a time appends to `body` and then publishes the new length in `fill`. Published
/// bytes do not change until the buffer is reused for another chunk, and reuse changes `tag` first.
///
/// A reader in another process therefore works as with a sequence lock. It loads the tag and the
/// fill, copies the published bytes, and loads the tag again. If the tag is the same, the buffer
/// was not reused and the copy is good. If it differs, the reader discards the copy. That loses
/// nothing, because a buffer is reused only after its chunk was written to the file or given up,
/// and readers look at the file after the segment.
#[repr(C, align(64))]
pub struct ChunkBuffer {
    /// 0 if the buffer is free. Otherwise it is one more than the [packed](pack) number and stream
    /// of the buffer's first record, a value that no other use of any buffer has.
    tag: AtomicU64,
    /// What has been published: the count of records in the high 32 bits, and their length in bytes
    /// in the low 32.
    fill: AtomicU64,
    body: UnsafeCell<[u8; CAPACITY]>,
}

// SAFETY: only the one `StreamWriter` that holds a buffer writes to its body, and only past the
// published length. Other threads read only the published bytes.
unsafe impl Sync for ChunkBuffer {}

impl ChunkBuffer {
    /// Starts to use the buffer for a chunk of `stream` whose first record has the number `first`.
    pub fn begin(&self, stream: usize, first: u64) {
        // Relaxed: the Release store of the tag, next, publishes the emptied fill.
        self.fill.store(0, Relaxed);
        // Release: pairs with the Acquire load of the tag in `published`, so that a reader that
        // sees the new tag cannot see the fill from the buffer's previous use.
        self.tag.store(pack(first, stream) + 1, Release);
        // This fence keeps the new tag ahead of the new chunk's bytes. It pairs with the Acquire
        // fence in `copy`: a reader that copied any byte of the new chunk then sees that the tag
        // has changed.
        fence(Release);
    }

    /// Returns the bytes of the body from `from` to `to`, to encode records into.
    ///
    /// # Safety
    /// The caller must be the only writer of the buffer, `from <= to <= CAPACITY` must hold, and
    /// none of the bytes may have been published.
    #[inline(always)]
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn unpublished(&self, from: usize, to: usize) -> &mut [u8] {
        // SAFETY: the caller promises that the range lies within the body, that no other thread
        // writes to the buffer, and that the bytes are unpublished, so no thread of this process
        // reads them.
        unsafe { std::slice::from_raw_parts_mut(self.body.get().cast::<u8>().add(from), to - from) }
    }

    #[inline(always)]
    pub fn publish(&self, len: usize, count: u32) {
        // Release: pairs with the Acquire load of the fill in `published`, so that a reader that
        // sees this length also sees the bytes up to it.
        self.fill
            .store(u64::from(count) << 32 | len as u64, Release);
    }

    pub fn release(&self) {
        // Release: pairs with the Acquire load of the tag in `published`. The chunk was written
        // before this store, so a reader that finds the buffer free then finds the chunk in the
        // file.
        self.tag.store(0, Release);
    }

    /// Returns which records the buffer holds and their length in bytes. Returns `None` if the
    /// buffer is free or empty, or if its fields make no sense.
    pub fn published(&self) -> Option<(RecordSpan, usize)> {
        // Acquire, twice: the load of the tag pairs with the Release in `begin`, and the load of
        // the fill pairs with the Release in `publish`.
        let (first, stream) = unpack(self.tag.load(Acquire).checked_sub(1)?);
        let fill = self.fill.load(Acquire);
        let (count, len) = ((fill >> 32) as u32, fill as u32 as usize);
        let span = RecordSpan {
            stream,
            first,
            count,
        };
        (span.stream < stream::COUNT && (1..=len).contains(&(count as usize)) && len <= CAPACITY)
            .then_some((span, len))
    }

    /// Copies the published records into `chunk`. Returns false if there are none, or if the buffer
    /// was freed or reused during the copy.
    pub fn copy(&self, chunk: &mut Chunk) -> bool {
        let Some((span, len)) = self.published() else {
            return false;
        };
        chunk.span = span;
        chunk.body.resize(len, 0);
        // SAFETY: `published` checked that the body has `len` bytes, and `chunk.body` was just
        // resized to `len`. Within the traced process the caller is the log thread, and published
        // bytes do not change until that thread frees the buffer. A reader in another process may
        // copy bytes that are changing, but then finds below that the tag has changed, and discards
        // them.
        unsafe {
            std::ptr::copy_nonoverlapping(
                self.body.get().cast::<u8>(),
                chunk.body.as_mut_ptr(),
                len,
            )
        };
        // This fence keeps the copy ahead of the second load of the tag, which can therefore be
        // Relaxed. It pairs with the Release fence in `begin`: if we copied any byte of a later
        // chunk, we see its tag.
        fence(Acquire);
        self.tag.load(Relaxed) == pack(span.first, span.stream) + 1
    }
}
