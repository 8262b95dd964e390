//! Reads the live segment of another process, which may be running or dead. Nothing in the segment
//! is trusted to be valid.

use super::scan::SlotScan;
use super::{Block, ChunkBuffer, Control, MAGIC, SIZE, SlotBlock, TallyBlock, UNIT, load_text};
use crate::format::checkpoint::Checkpoint;
use crate::format::chunk::{Chunk, RecordSpan};
use crate::format::stream;
use crate::model::Ending;
use memmap2::{MmapOptions, MmapRaw};
use std::ffi::OsString;
use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Acquire, Relaxed};

#[derive(Debug)]
pub struct SegmentReader {
    file: File,
    map: MmapRaw,
}

impl SegmentReader {
    /// Opens a segment that belongs to `owner` and that nobody else can write.
    pub fn open(path: &Path, owner: u32) -> io::Result<Self> {
        let file = OpenOptions::new()
            .read(true)
            .write(true)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
            .open(path)?;
        let metadata = file.metadata()?;
        if metadata.uid() != owner || metadata.mode() & (libc::S_IWGRP | libc::S_IWOTH) != 0 {
            return Err(io::ErrorKind::InvalidData.into());
        }
        Self::of(file)
    }

    /// Opens the segment whose process sent us `file`. That descriptor shares the process's lock, so
    /// the file is opened anew.
    pub fn reopen(file: &File) -> io::Result<Self> {
        let path = format!("/proc/self/fd/{}", file.as_raw_fd());
        Self::of(OpenOptions::new().read(true).write(true).open(path)?)
    }

    fn of(file: File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        let mut magic = [0; 8];
        let sound = metadata.is_file()
            && (UNIT as u64..=SIZE as u64).contains(&metadata.len())
            && file.read_exact_at(&mut magic, 0).is_ok()
            && u64::from_le_bytes(magic) == MAGIC;
        if !sound {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let map = MmapOptions::new()
            .len(metadata.len() as usize)
            .map_raw(&file)?;
        let reader = Self { file, map };
        // Acquire: pairs with the Release store of the magic in `SegmentWriter::create`, so that we
        // see the trace's path, which was stored before it.
        reader.control().magic.load(Acquire);
        Ok(reader)
    }

    pub fn control(&self) -> &Control {
        // SAFETY: `of` checked that the mapping has at least one unit, which holds a `Control`.
        // The mapping is aligned to a page, and any bytes are a valid `Control`.
        unsafe { &*self.map.as_ptr().cast() }
    }

    /// Whether the process that writes the segment still holds its lock, as it does until it dies.
    pub fn is_locked(&self) -> bool {
        self.file.try_lock_shared().is_err()
    }

    /// Whether the segment's file still has a name. The name is removed once the trace file holds
    /// everything that the segment does.
    pub fn is_linked(&self) -> bool {
        self.file
            .metadata()
            .is_ok_and(|metadata| metadata.nlink() > 0)
    }

    /// Whether the process keeps some block of this type in private memory, where we cannot see it.
    fn hides<B: Block>(&self) -> bool {
        // Relaxed: the caller has first loaded the streams' counts with Acquire. The writer sets
        // this flag before it counts any record in a private block, so we see the flag if it
        // matters.
        self.control().partial.load(Relaxed) & 1 << B::KIND != 0
    }

    /// Whether [`Self::checkpoint`] is better than the file's. Records in private memory will reach
    /// the file if the process is `alive`. If not, they are lost, and the segment's counts say so.
    pub fn has_ledger(&self, alive: bool) -> bool {
        let hides_records = self.hides::<SlotBlock>() || self.hides::<ChunkBuffer>();
        !(self.hides::<TallyBlock>() || alive && hides_records)
    }

    pub fn trace_path(&self) -> PathBuf {
        OsString::from_vec(load_text(&self.control().trace)).into()
    }

    /// Why the process could not write to its trace file. It is empty if no write has failed.
    pub fn failure(&self) -> String {
        String::from_utf8_lossy(&load_text(&self.control().failure)).into_owned()
    }

    fn blocks<B: Block>(&self) -> impl Iterator<Item = &B> {
        let control = self.control();
        // Acquire, here and for the directory: these pair with the Release stores in
        // `SegmentWriter::allocate`, so that we touch a block only after it has its pages.
        let units = (control.units.load(Acquire) as usize).min(self.map.len() / UNIT);
        (1..(units + 1).saturating_sub(B::UNITS))
            .filter(|&unit| control.directory[unit].load(Acquire) == B::KIND)
            // SAFETY: the range of units was chosen so that the whole block lies within the
            // mapping. A unit is aligned to a page, and `Block` promises that any bytes are a valid
            // value.
            .map(|unit| unsafe { &*self.map.as_ptr().add(unit * UNIT).cast() })
    }

    /// Makes a checkpoint of the process's present state. A caller that next copies the segment's
    /// chunks and then reads the file finds every record that the checkpoint counts, unless it was
    /// lost.
    pub fn checkpoint(&self, alive: bool) -> Checkpoint {
        let control = self.control();
        let mut counts = std::array::from_fn(|stream| control.count(stream));
        if !alive {
            // The process may have died after it published a record but before it counted it, so
            // the counts are raised to what the buffers really hold.
            for (span, _) in self
                .blocks::<ChunkBuffer>()
                .filter_map(ChunkBuffer::published)
            {
                counts[span.stream] = span.end().max(counts[span.stream]);
            }
        }
        let scan = SlotScan {
            control,
            slots: self.blocks().collect(),
            tallies: self.blocks().collect(),
        };
        let mut checkpoint = scan.checkpoint(counts, usize::MAX, !alive);
        // The packets that the scan found may refer to kernels and ranges that were defined after
        // we first read the counts. So the counts of definitions and markers are read again, after
        // the scan.
        for stream in [stream::MARKERS, stream::DEFINITIONS] {
            checkpoint.counts[stream] = control.count(stream).max(counts[stream]);
        }
        if self.hides::<SlotBlock>() {
            // The scan has missed the packets in private slots, so the tallies say how many there
            // are.
            let others = [checkpoint.filtered, checkpoint.untimed];
            let accounted =
                (others.into_iter()).fold(counts[stream::DISPATCHES], u64::saturating_add);
            checkpoint.in_flight = checkpoint.seen.saturating_sub(accounted);
        }
        if !alive {
            let submitted = checkpoint.packets.iter().map(|packet| packet.submit_ns());
            // Relaxed: the process that wrote this time is dead, so there is no store left to pair
            // with.
            checkpoint.at_ns = submitted.fold(control.alive_ns.load(Relaxed), u64::max);
            if checkpoint.ending == Ending::Running {
                checkpoint.ending = Ending::CutShort;
            }
        }
        checkpoint.exact = true;
        checkpoint
    }

    /// Copies the chunks that `wanted` picks, in the order in which a file would have them.
    pub fn chunks(&self, wanted: impl Fn(RecordSpan) -> bool) -> Vec<Chunk> {
        let mut chunks: Vec<Chunk> = (self.blocks::<ChunkBuffer>())
            .filter_map(|buffer| {
                buffer.published().filter(|&(span, _)| wanted(span))?;
                let mut chunk = Chunk::default();
                buffer.copy(&mut chunk).then_some(chunk)
            })
            .collect();
        chunks.sort_by_key(|chunk| (chunk.span.stream, chunk.span.first));
        chunks
    }
}
