//! Another process's segment, live or dead. Nothing in it is trusted.

use super::census::Census;
use super::{Block, Buffer, Control, MAGIC, SIZE, SlotBlock, TallyBlock, UNIT};
use crate::format::checkpoint::Checkpoint;
use crate::format::chunk::{Chunk, Span};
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
pub struct Viewer {
    file: File,
    map: MmapRaw,
}

impl Viewer {
    /// Opens a segment that belongs to `owner` and that nobody else can write.
    pub fn open(path: &Path, owner: u32) -> io::Result<Self> {
        let file = OpenOptions::new()
            .read(true)
            .write(true)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
            .open(path)?;
        let metadata = file.metadata()?;
        let mut magic = [0; 8];
        let sound = metadata.is_file()
            && metadata.uid() == owner
            && metadata.mode() & 0o022 == 0
            && (UNIT as u64..=SIZE as u64).contains(&metadata.len())
            && file.read_exact_at(&mut magic, 0).is_ok()
            && u64::from_le_bytes(magic) == MAGIC;
        if !sound {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let map = MmapOptions::new()
            .len(metadata.len() as usize)
            .map_raw(&file)?;
        let viewer = Self { file, map };
        // Acquire: pairs with `Segment::create`.
        viewer.control().magic.load(Acquire);
        Ok(viewer)
    }

    pub fn control(&self) -> &Control {
        // SAFETY: the mapping has at least a unit, and any bytes are a valid `Control`.
        unsafe { &*self.map.as_ptr().cast() }
    }

    /// Whether its writer still holds the lock.
    pub fn is_locked(&self) -> bool {
        // SAFETY: the descriptor is open.
        unsafe { libc::flock(self.file.as_raw_fd(), libc::LOCK_SH | libc::LOCK_NB) != 0 }
    }

    /// Whether it still has its name, which it loses once the file holds all.
    pub fn is_linked(&self) -> bool {
        self.file
            .metadata()
            .is_ok_and(|metadata| metadata.nlink() > 0)
    }

    /// Whether some of what the writer has is not here.
    pub fn is_partial(&self) -> bool {
        // Relaxed: ordered by the counts that were read before it.
        self.control().partial.load(Relaxed) != 0
    }

    pub fn trace_path(&self) -> PathBuf {
        // Relaxed: written before the magic.
        let bytes = self.control().trace.iter().map(|byte| byte.load(Relaxed));
        OsString::from_vec(bytes.take_while(|&byte| byte != 0).collect()).into()
    }

    fn blocks<B: Block>(&self) -> impl Iterator<Item = &B> {
        let control = self.control();
        // Acquire, twice: pairs with `Segment::allocate`.
        let units = (control.units.load(Acquire) as usize).min(self.map.len() / UNIT);
        (1..(units + 1).saturating_sub(B::UNITS))
            .filter(|&unit| control.directory[unit].load(Acquire) == B::KIND)
            // SAFETY: the block lies within the mapping, is aligned, and is valid with any bytes.
            .map(|unit| unsafe { &*self.map.as_ptr().add(unit * UNIT).cast() })
    }

    /// The state of the process. The records that it counts are in the segment or, failing that,
    /// in the file, provided that they are looked for afterwards and in that order.
    pub fn checkpoint(&self, alive: bool) -> Checkpoint {
        let control = self.control();
        let mut counts = std::array::from_fn(|stream| control.count(stream));
        if !alive {
            // It may have died between publishing a record and counting it.
            for (span, _) in self.blocks::<Buffer>().filter_map(Buffer::published) {
                counts[span.stream] = span.end().max(counts[span.stream]);
            }
        }
        let slots: Vec<&SlotBlock> = self.blocks().collect();
        let tallies: Vec<&TallyBlock> = self.blocks().collect();
        let mut checkpoint = Census {
            control,
            slots: &slots,
            tallies: &tallies,
        }
        .take(counts, usize::MAX, !alive);
        // What the packets refer to was recorded before them, so it is counted after them.
        for stream in [stream::MARKERS, stream::DEFINITIONS] {
            checkpoint.counts[stream] = control.count(stream).max(counts[stream]);
        }
        if !alive {
            let submitted = checkpoint.packets.iter().map(|packet| packet.submit_ns());
            // Relaxed: the writer is dead.
            checkpoint.at_ns = submitted.fold(control.alive_ns.load(Relaxed), u64::max);
            if checkpoint.ending == Ending::Running {
                checkpoint.ending = Ending::CutShort;
            }
        }
        checkpoint.exact = true;
        checkpoint
    }

    /// Copies the chunks that `wanted` picks, in the order in which a file would have them.
    pub fn chunks(&self, wanted: impl Fn(Span) -> bool) -> Vec<Chunk> {
        let mut chunks: Vec<Chunk> = (self.blocks::<Buffer>())
            .filter_map(|buffer| {
                let (span, _) = buffer.published().filter(|&(span, _)| wanted(span))?;
                let mut chunk = Chunk {
                    span,
                    body: Vec::new(),
                };
                buffer.copy(&mut chunk).then_some(chunk)
            })
            .collect();
        chunks.sort_by_key(|chunk| (chunk.span.stream, chunk.span.first));
        chunks
    }
}
