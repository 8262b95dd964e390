//! Decides where in a trace file each chunk and checkpoint goes, and writes it there.
//!
//! Without a size limit, chunks are appended. With one, the space for chunks is divided into cells
//! of equal size, which are filled one after another. When all are used, the oldest cell is
//! overwritten.

use super::checkpoint::{self, Checkpoint};
use super::chunk::{self, ChunkBuilder, ChunkHeader, RecordSpan};
use super::event::PreviousPacket;
use super::header::{CellLayout, FileHeader, FileLayout};
use super::{record, stream};
use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::Deref;
use std::os::unix::fs::FileExt;

/// These bytes follow the last chunk of a cell. They stop a reader before it reaches the stale
/// chunks from the cell's previous use.
pub const END_OF_CELL: [u8; 8] = [0; 8];
/// Cells of definitions are never overwritten, so they leave fewer and fewer cells for the other
/// records. Rather than leave those fewer than this many, the file grows past its size limit.
const MIN_RECORD_CELLS: usize = 8;
/// Under a size limit, the list of packets in flight may take at most this many chunks, since each
/// of them displaces records.
const MAX_OVERFLOW_CHUNKS: usize = 4;

/// The storage that a trace file is written to.
pub trait Disk {
    /// Returns the open file, for one operation.
    fn file(&mut self) -> io::Result<impl Deref<Target = File>>;
}

impl Disk for File {
    fn file(&mut self) -> io::Result<impl Deref<Target = File>> {
        Ok(self)
    }
}

/// Returns the bytes that a new file starts with, which are its header and a first checkpoint, and
/// the layout of the file.
pub fn beginning(header: &FileHeader, first: &Checkpoint) -> (Vec<u8>, FileLayout) {
    let mut bytes = header.encode();
    let layout = header.layout(bytes.len() as u64);
    let first = Checkpoint {
        number: 0,
        file_len: layout.data,
        ..first.clone()
    };
    bytes.extend(first.encode(layout.seed).0);
    bytes.resize(layout.data as usize, 0);
    (bytes, layout)
}

/// The file offsets of the part of a cell that has not been filled yet.
#[derive(Clone, Copy, Debug, Default)]
pub struct FreeSpace {
    pub at: u64,
    pub end: u64,
}

/// How far a trace file has been written, which is all that is needed to go on writing it.
#[derive(Debug, Default)]
pub struct Position {
    pub len: u64,
    pub next_serial: u64,
    pub last_checkpoint: u64,
    /// How many cells the file has so far.
    pub cells: u64,
    /// The indices of the cells that may be overwritten, oldest first. Cells that hold definitions
    /// are never among them.
    pub reusable: VecDeque<u64>,
    pub definitions: FreeSpace,
    pub records: FreeSpace,
}

pub struct TraceFile<D> {
    pub disk: D,
    pub layout: FileLayout,
    position: Position,
    scratch: Vec<u8>,
}

impl<D: Disk> TraceFile<D> {
    /// Starts to write to a file that holds only the bytes from [`beginning`].
    pub fn new(disk: D, layout: FileLayout) -> Self {
        Self::resume(
            disk,
            layout,
            Position {
                len: layout.data,
                ..Position::default()
            },
        )
    }

    pub fn resume(disk: D, layout: FileLayout, position: Position) -> Self {
        Self {
            disk,
            layout,
            position,
            scratch: Vec::new(),
        }
    }

    /// Writes a chunk. If that fails, the file is still valid and merely lacks the chunk.
    pub fn append(&mut self, span: RecordSpan, body: &[u8]) -> io::Result<()> {
        let seed = self.layout.seed;
        let serial = self.position.next_serial;
        let header = ChunkHeader {
            span,
            serial,
            len: body.len() as u32,
            checksum: chunk::checksum(seed, body),
        };
        self.position.next_serial += 1;
        self.scratch.clear();
        self.scratch.extend_from_slice(&header.encode(seed));
        self.scratch.extend_from_slice(body);
        if let Some(cell_layout) = self.layout.cell_layout {
            return self.put_in_cell(cell_layout, span.stream == stream::DEFINITIONS);
        }
        let file = self.disk.file()?;
        if let Err(error) = file.write_all_at(&self.scratch, self.position.len) {
            // Cut off the part of the chunk that was written. If that fails too, readers skip the
            // torn chunk because its checksum is wrong.
            let _ = file.set_len(self.position.len);
            return Err(error);
        }
        self.position.len += header.size();
        Ok(())
    }

    /// Writes the chunk in `scratch` to the current cell, or to another if it does not fit. `keep`
    /// says that the chunk holds definitions, which have cells of their own.
    fn put_in_cell(&mut self, cell_layout: CellLayout, keep: bool) -> io::Result<()> {
        let size = self.scratch.len() as u64;
        self.scratch.extend_from_slice(&END_OF_CELL);
        let mut room = *self.room(keep);
        if room.at + self.scratch.len() as u64 > room.end {
            room = self.take_cell(cell_layout, keep)?;
            *self.room(keep) = room;
        }
        // The chunk's first bytes replace the mark that ends the cell, and are written last. Until
        // then readers stop at the mark, so they see the chunk whole or not at all.
        let (head, rest) = self.scratch.split_at(END_OF_CELL.len());
        self.disk
            .file()?
            .write_all_at(rest, room.at + head.len() as u64)?;
        self.disk.file()?.write_all_at(head, room.at)?;
        self.position.len = self.position.len.max(room.at + self.scratch.len() as u64);
        self.room(keep).at += size;
        Ok(())
    }

    fn room(&mut self, keep: bool) -> &mut FreeSpace {
        if keep {
            &mut self.position.definitions
        } else {
            &mut self.position.records
        }
    }

    fn take_cell(&mut self, cell_layout: CellLayout, keep: bool) -> io::Result<FreeSpace> {
        let position = &mut self.position;
        let reuse = position.cells >= cell_layout.cells
            && position.reusable.len() >= MIN_RECORD_CELLS + usize::from(keep);
        let cell = if reuse {
            position.reusable[0]
        } else {
            position.cells
        };
        let at = self.layout.data + cell * cell_layout.cell_size;
        self.disk.file()?.write_all_at(&END_OF_CELL, at)?;
        if reuse {
            position.reusable.pop_front();
        } else {
            position.cells += 1;
        }
        if !keep {
            position.reusable.push_back(cell);
        }
        Ok(FreeSpace {
            at,
            end: at + cell_layout.cell_size,
        })
    }

    /// Gives a checkpoint its number and writes it over the older of the file's two. With
    /// `overflow`, the packets in flight that do not fit in the checkpoint are written as chunks
    /// before it.
    pub fn checkpoint(&mut self, checkpoint: &mut Checkpoint, overflow: bool) -> io::Result<()> {
        checkpoint.number = self.position.last_checkpoint + 1;
        if overflow {
            let listed = checkpoint.encode(self.layout.seed).1;
            let mut chunks = ChunkBuilder::new(stream::IN_FLIGHT, self.layout.capacity());
            let mut previous = PreviousPacket::default();
            checkpoint.packets[listed..]
                .iter()
                .for_each(|packet| record::put(&mut chunks, &mut previous, packet));
            chunks.seal();
            let most = if self.layout.cell_layout.is_some() {
                MAX_OVERFLOW_CHUNKS
            } else {
                usize::MAX
            };
            // A failure to write these chunks is ignored. The checkpoint holds the ledger, which
            // matters more than the list of packets, and it can be written even to a full disk.
            let _ = (chunks.sealed.iter().take(most)).try_for_each(|chunk| {
                self.append(
                    RecordSpan {
                        first: checkpoint.number,
                        ..chunk.span
                    },
                    &chunk.body,
                )
            });
        }
        checkpoint.file_len = self.position.len;
        let bytes = checkpoint.encode(self.layout.seed).0;
        debug_assert!(bytes.len() <= checkpoint::SIZE);
        self.disk
            .file()?
            .write_all_at(&bytes, self.layout.checkpoint(checkpoint.number))?;
        self.position.last_checkpoint = checkpoint.number;
        Ok(())
    }
}
